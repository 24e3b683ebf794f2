//! The docs' examples work: each `paneward` command in a shell block is run, and each TOML block is loaded.

use crate::rig::{ID, Rig, Window, project_file, read, succeed};

/// The commands that stay until the user leaves them, each with text that shows that it is up.
const INTERACTIVE: [(&str, &str); 2] = [("paneward run --", ">"), ("paneward top", "q quit")];

/// The contents of a Markdown page's fenced blocks of one language.
fn code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let mut blocks = Vec::new();
    // Every second piece is between fences.
    for fenced in page.split("```").skip(1).step_by(2) {
        if let Some(code) = fenced.strip_prefix(&format!("{language}\n")) {
            blocks.push(code);
        }
    }
    blocks
}

fn run_command(rig: &Rig, line: &str) {
    let mut shell = rig.external("sh");
    shell.args(["-c", &line.replace(" ID", &format!(" {ID}"))]);
    for (start, sign) in INTERACTIVE {
        if line.starts_with(start) {
            Window::open(&shell, "").see(sign);
            return;
        }
    }
    succeed(&mut shell);
}

/// Runs a page's examples in order, in one home. Returns how many commands there were.
fn run_page(page: &str) -> usize {
    let rig = Rig::new();
    rig.put_paneward_on_path();
    rig.write(rig.amplifier_file(ID, "transcript.jsonl"), "{\"role\":\"user\",\"content\":\"one\"}\n");
    for settings in code_blocks(page, "toml") {
        rig.write_settings(settings);
        assert_eq!(rig.json(&["doctor"])["ok"], true, "{settings}");
    }
    let mut commands = 0;
    for block in code_blocks(page, "sh") {
        for line in block.lines() {
            if line.contains("paneward ") && !line.starts_with("cargo") {
                run_command(&rig, line);
                commands += 1;
            }
        }
    }
    commands
}

#[test]
fn the_commands_in_the_docs_work() {
    let mut commands = run_page(&read(project_file("README.md")));
    for entry in project_file("docs").read_dir_utf8().unwrap() {
        let path = entry.unwrap().into_path();
        if path.extension() == Some("md") {
            commands += run_page(&read(path));
        }
    }
    assert!(commands > 15);
}
