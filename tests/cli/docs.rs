//! Every `paneward` command in a shell block of the docs is run, page by page, and so is each page's TOML.

use std::process::Command;

use serde_json::json;

use crate::rig::Window;
use crate::rig::{BINARY, ID, Rig, project_file};

/// These stay until the user leaves them, and show this.
const INTERACTIVE: [(&str, &str); 2] = [("paneward run --", ">"), ("paneward top", "q quit")];

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn run_page(page: &str) -> usize {
    let rig = Rig::new();
    std::os::unix::fs::symlink(BINARY, rig.home.join("bin/paneward")).expect("a link");
    rig.write(rig.amplifier_file(ID, "transcript.jsonl").as_str(), "{\"role\":\"user\",\"content\":\"one\"}\n");
    for settings in blocks(page, "toml") {
        rig.write(rig.home.join(".config/paneward/config.toml").as_str(), settings);
        assert_eq!(rig.json(&["doctor"])["ok"], json!(true), "{settings}");
    }
    let lines = blocks(page, "sh")
        .into_iter()
        .flat_map(str::lines)
        .filter(|line| line.contains("paneward ") && !line.starts_with("cargo"));
    let run = |line: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &line.replace(" ID", &format!(" {ID}"))])
            .env_clear()
            .envs(&rig.environment)
            .current_dir(&rig.project);
        if let Some((_, shown)) = INTERACTIVE.iter().find(|(start, _)| line.starts_with(start)) {
            return drop(Window::open(&shell, "").see(shown).raw());
        }
        let output = shell.output().expect("a shell");
        assert!(output.status.success(), "{line}: {output:?}");
    };
    lines.map(run).count()
}

#[test]
fn the_commands_in_the_docs_work() {
    let pages = project_file("docs")
        .read_dir_utf8()
        .unwrap()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension() == Some("md"));
    let commands: usize =
        pages.chain([project_file("README.md")]).map(|path| run_page(&std::fs::read_to_string(path).unwrap())).sum();
    assert!(commands > 15);
}
