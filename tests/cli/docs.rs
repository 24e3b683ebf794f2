//! The docs' examples work: each `paneward` command in a shell block is run, and each TOML block is loaded.
//! The tests that the docs name exist.

use camino::Utf8Path;

use crate::rig::{ID, Rig, Window, project_file, read, succeed, words};

/// The commands that stay until the user leaves them, each with text that shows that it is up.
const INTERACTIVE: [(&str, &str); 4] = [
    ("paneward find --pick", "Esc quits"),
    ("paneward run --", ">"),
    ("paneward attach", ">"),
    ("paneward top", "q quit"),
];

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
    rig.write(rig.amplifier_file(ID, "events.jsonl"), "{\"event\":\"session:start\"}\n");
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

/// The text of every Rust and Python file below a directory.
fn sources_in(directory: &Utf8Path) -> String {
    let mut sources = String::new();
    for entry in directory.read_dir_utf8().unwrap() {
        let path = entry.unwrap().into_path();
        if path.is_dir() {
            sources += &sources_in(&path);
        } else if matches!(path.extension(), Some("rs" | "py")) {
            sources += &read(path);
        }
    }
    sources
}

#[test]
fn each_field_report_names_tests_that_exist() {
    let sources = sources_in(&project_file("tests")) + &sources_in(&project_file("engine/tests"));
    let page = read(project_file("docs/field-reports.md"));
    let rows: Vec<&str> =
        page.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Situation")).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let last_cell = row.rsplit('|').nth(1).unwrap();
        for test in last_cell.split(',') {
            let name = test.split('`').nth(1).unwrap_or_else(|| panic!("no test is named in {row}"));
            let keyword = if test.contains("*real*") { "def" } else { "fn" };
            assert!(sources.contains(&format!("{keyword} {name}(")), "there is no test {name}");
        }
    }
}

/// In a console block, a line with `…` stands for any lines.
#[test]
fn the_hunt_in_the_manual_prints_what_it_shows() {
    let rig = Rig::new();
    std::os::unix::fs::symlink(project_file("corpus"), rig.project.join("corpus")).unwrap();
    let page = read(project_file("docs/replay.md"));
    let examples: Vec<&str> =
        code_blocks(&page, "console").iter().flat_map(|block| block.split("$ paneward ").skip(1)).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap();
        let printed = rig.run(&words(command)).out;
        let mut rest = printed.as_str();
        for stretch in shown.split("…\n") {
            rest =
                rest.split_once(stretch).unwrap_or_else(|| panic!("{command} prints\n{printed}\nwithout\n{stretch}")).1;
        }
    }
}
