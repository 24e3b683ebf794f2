//! The index never changes a result, whatever happens to it or to the conversations.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use camino::Utf8PathBuf;
use fastrand::Rng;
use paneward_support::files::entries;
use serde_json::{Value, json};

use super::{id, numbers, prompt, record, tool_output};
use crate::rig::{Rig, append, mode, read, succeed, wait_for};

/// Those in a pair have the same length in bytes, and none is within another.
const WORDS: [[&str; 2]; 4] = [["zeppelin", "airships"], ["Ärger", "Öfter"], ["倉庫", "東京"], ["ox", "qi"]];

fn index_files(rig: &Rig) -> Vec<Utf8PathBuf> {
    let mut files: Vec<_> = entries(&rig.state().join("index")).collect();
    files.sort();
    files
}

/// What the test has written to one conversation.
#[derive(Default)]
struct Written {
    said: Vec<&'static str>,
    in_tools: Vec<&'static str>,
    input_tokens: u64,
}

struct Home {
    rig: Rig,
    rng: Rng,
    conversations: BTreeMap<usize, Written>,
}

impl Home {
    fn any_word(&mut self) -> &'static str {
        WORDS[self.rng.usize(..WORDS.len())][self.rng.usize(..2)]
    }

    fn append(&mut self, number: usize) {
        let (said, in_tools) = (self.any_word(), self.any_word());
        let usage = json!({"id": self.rng.u64(..).to_string(), "content": [], "usage": {"input_tokens": 5}});
        // Some outputs fill more than one block of the index.
        let filler = "0123456 ".repeat(if self.rng.u8(..6) == 0 { 40_000 } else { 1 });
        let records = [prompt(number, said), tool_output(number, &filler), tool_output(number, in_tools)];
        if !self.conversations.contains_key(&number) {
            self.rig.store(number, &[]);
        }
        append(self.rig.claude_transcript(&id(number)), records.concat() + &record(number, "assistant", usage));
        let written = self.conversations.entry(number).or_default();
        written.said.push(said);
        written.in_tools.push(in_tools);
        written.input_tokens += 5;
    }

    /// Keeps the file's inode, its size and its time of modification.
    fn rewrite(&mut self, number: usize) {
        let Some(written) = self.conversations.get_mut(&number) else { return };
        let old = written.said[0];
        let new = WORDS.iter().find(|pair| pair.contains(&old)).unwrap().iter().find(|word| **word != old).unwrap();
        for word in written.said.iter_mut().chain(&mut written.in_tools).filter(|word| **word == old) {
            *word = new;
        }
        let path = self.rig.claude_transcript(&id(number));
        let modified = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, read(&path).replace(&format!("\"{old}\""), &format!("\"{new}\""))).unwrap();
        File::open(&path).unwrap().set_modified(modified).unwrap();
    }

    fn kill_an_update(&mut self) {
        let mut update = self.rig.command(&["index"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(self.rng.u64(..120)));
        update.kill().unwrap();
        update.wait().unwrap();
    }

    fn damage_the_index(&mut self) {
        let Some(file) = self.rng.choice(index_files(&self.rig)) else { return };
        let Ok(mut bytes) = fs::read(&file) else { return };
        let position = self.rng.usize(..=bytes.len());
        match self.rng.u8(..3) {
            0 => bytes.truncate(position),
            1 => bytes[position..].fill(0),
            _ => bytes.iter_mut().skip(position).take(1).for_each(|byte| *byte ^= 1),
        }
        fs::write(file, bytes).unwrap();
    }

    fn change_something(&mut self) {
        let number = self.rng.usize(..6);
        match self.rng.u8(..10) {
            0..3 => self.append(number),
            3 => self.rewrite(number),
            4 => {
                self.rewrite(number);
                self.append(number);
            }
            5 if self.conversations.remove(&number).is_some() => {
                fs::remove_file(self.rig.claude_transcript(&id(number))).unwrap();
            }
            5 | 6 => {
                self.append(number);
                self.kill_an_update();
            }
            7 => self.damage_the_index(),
            _ => drop(self.rig.ok(&["index"])),
        }
    }

    fn check(&mut self, case: &str) {
        let (words, has_tools) = ([self.any_word(), self.any_word()], self.rng.bool());
        let words = &words[..self.rng.usize(1..=2)];
        let has =
            |written: &Written, word| written.said.contains(word) || (has_tools && written.in_tools.contains(word));
        let matching =
            self.conversations.iter().rev().filter(|(_, written)| words.iter().all(|word| has(written, word)));
        let wanted: Vec<usize> = matching.map(|(number, _written)| *number).collect();

        let args = [&["find", "--json"], words, &["--tools"][..usize::from(has_tools)]].concat();
        let indexed = self.rig.ok(&args);
        let mut scan = self.rig.command(&args);
        scan.env("XDG_CONFIG_HOME", self.rig.home.join("off")).env("PANEWARD_HOME", self.rig.home.join("other"));
        assert_eq!(indexed, succeed(&mut scan), "{case}: {args:?}");
        assert_eq!(numbers(&serde_json::from_str(&indexed).unwrap()), wanted, "{case}: {args:?}");

        let used: u64 = self.conversations.values().map(|written| written.input_tokens).sum();
        let rows: Value = self.rig.json(&["usage", "--by", "agent"]);
        assert_eq!(rows[0]["input"].as_u64().unwrap_or(0), used, "{case}");
    }
}

#[test]
fn results_are_those_of_a_plain_scan_through_changes_kills_and_damage() {
    for seed in 0..3 {
        let mut home = Home { rig: Rig::new(), rng: Rng::with_seed(seed), conversations: BTreeMap::new() };
        home.rig.write(home.rig.home.join("off/paneward/config.toml"), "[search]\nindex = false\n");
        for step in 0..30 {
            home.change_something();
            home.check(&format!("seed {seed}, step {step}"));
        }
    }
}

#[test]
#[ignore = "needs strace"]
fn a_search_opens_only_the_conversations_that_may_match_or_have_changed() {
    let rig = Rig::new();
    for number in 1..=3 {
        rig.store(number, &[prompt(number, if number == 1 { "zeppelin" } else { "hello" })]);
    }
    assert_eq!(rig.json(&["index"])["added"], 3);
    append(rig.claude_transcript(&id(2)), prompt(2, "more"));

    let trace = rig.home.join("trace");
    succeed(rig.external("strace").args([
        "-f",
        "-e",
        "openat",
        "-o",
        trace.as_str(),
        crate::rig::BINARY,
        "find",
        "zeppelin",
    ]));
    let opened = |number: &usize| read(&trace).contains(&format!("{}.jsonl", id(*number)));
    assert_eq!([1, 2, 3].map(|number| opened(&number)), [true, true, false]);
    assert_eq!(rig.json(&["index"])["added"], 0);
}

#[test]
fn it_is_private_has_no_words_and_loses_a_conversation_at_the_next_search() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "hello")]);
    let path = rig.store(2, &[prompt(2, "canaryhunter2")]);
    rig.ok(&["index"]);
    assert_eq!(mode(&rig.state().join("index")), 0o700);
    let first_files = index_files(&rig);
    assert_eq!(first_files.iter().map(|file| mode(file)).collect::<Vec<_>>(), [0o600; 2]);
    assert_eq!(rig.state_files_containing("cana"), [""; 0]);

    fs::remove_file(path).unwrap();
    assert_eq!(rig.found(&["anything", "--agent", "codex"]), [0; 0]);
    assert!(first_files.iter().all(|file| !file.exists()));
    assert_eq!(rig.found(&["hello"]), [1]);
    assert_eq!((index_files(&rig).len(), rig.state_files_containing(&id(2))), (2, Vec::new()));

    rig.write_settings("[search]\nindex = false\n");
    assert_eq!(rig.found(&["hello"]), [1]);
    assert!(!rig.state().join("index").exists());
}

#[test]
fn a_search_leaves_a_large_update_to_the_background_and_does_not_need_it() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "zeppelin"), tool_output(1, &" ".repeat(3 << 20))]);
    assert_eq!(rig.found(&["zeppelin"]), [1]);
    wait_for("a segment", || index_files(&rig).iter().any(|file| file.extension() == Some("list")));
    assert_eq!(rig.json(&["index"])["added"], 0);

    // This stands for an update that is stuck.
    let lock = File::open(rig.state().join("index")).unwrap();
    lock.lock().unwrap();
    append(rig.claude_transcript(&id(1)), prompt(1, "airship"));
    assert_eq!(rig.found(&["airship"]), [1]);
}

#[test]
fn small_segments_do_not_pile_up() {
    let rig = Rig::new();
    for number in 0..12 {
        rig.store(number, &[prompt(number, "hello")]);
        assert_eq!(rig.json(&["index"])["conversations"], number + 1);
    }
    assert_eq!(index_files(&rig).len(), 2 * 4);
}
