//! What must hold for every agent in the list, checked on its samples. No test here names an agent.

#![allow(clippy::unwrap_used)]
#![allow(clippy::disallowed_methods, reason = "the samples are files")]

mod samples;

use std::fs;

use paneward_engine::agents::variables::{Keep, what_to_keep};
use paneward_engine::agents::{self, Store, recognize_command};
use paneward_engine::formats::scan::{Context, Scanner};
use paneward_engine::formats::transcript::{About, Diagnosis, Examiner, LastMessage, NoRewind, TurnStarts};
use paneward_engine::formats::writes::{WriteContext, WriteReader};
use paneward_engine::json::{Json, Tape};
use paneward_engine::{Fact, Outcome, Time, TurnList};

use samples::Sample;

/// The working directory of every sample.
const PROJECT: &str = "/home/user/project";

fn for_each_record(lines: &[u8], mut visit: impl FnMut(Json)) {
    let mut tape = Tape::new(8);
    for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        visit(tape.parse(line).expect("a sample's line is JSON"));
    }
}

/// `None` if the agent has no repair capability, or the sample no transcript.
fn examine(sample: &Sample) -> Option<Examiner> {
    let mut examiner = Examiner::new(sample.agent.repair()?);
    examiner.feed(&sample.transcript()?);
    examiner.finish();
    Some(examiner)
}

fn diagnose(sample: &Sample) -> Diagnosis {
    examine(sample).unwrap().diagnose().unwrap()
}

#[test]
fn every_log_gives_its_session_and_its_turns_wherever_reads_end() {
    for sample in samples::all() {
        let log = sample.log();
        for piece_bytes in [7, 1000, usize::MAX] {
            let mut scanner = Scanner::new(sample.agent, Context::default());
            let mut turns = TurnList::<Time>::default();
            for piece in log.chunks(piece_bytes) {
                scanner.feed(piece, &mut |fact, at| turns.push(fact, at));
            }
            let turns = turns.finish();
            let outcomes: Vec<_> = turns.iter().map(|turn| turn.outcome.map_or("open", Outcome::name)).collect();
            assert_eq!(outcomes, sample.turns, "{}", sample.name);
            assert!(turns.iter().all(|turn| turn.began_at.is_some()), "{} has an undated turn", sample.name);
            assert_eq!(scanner.session(), Some(&sample.session), "{}", sample.name);
            assert_eq!(scanner.take_malformed(), 0, "{}", sample.name);
        }
    }
}

#[test]
fn the_log_or_the_metadata_says_in_which_directory_a_session_is() {
    for sample in samples::two_turns() {
        let mut facts = Vec::new();
        Scanner::new(sample.agent, Context::default()).feed(&sample.log(), &mut |fact, _| facts.push(fact));
        if let (Store::Files(layout), Some(metadata)) = (sample.agent.store(), sample.metadata()) {
            facts.extend(layout.read_metadata(metadata));
        }
        let names_project =
            |fact: &Fact| matches!(fact, Fact::Header { cwd: Some(cwd), child: false, .. } if cwd.as_str() == PROJECT);
        assert!(facts.iter().any(names_project), "{}: {facts:?}", sample.name);
    }
}

#[test]
fn no_agent_takes_another_agents_records_for_its_own() {
    for sample in samples::all() {
        for_each_record(&sample.transcript().unwrap_or_default(), |record| {
            for (kind, other) in agents::profiles() {
                assert!(kind == sample.kind || !other.owns(record), "{kind} claims a record of {}", sample.name);
            }
        });
    }
}

#[test]
fn a_transcript_gives_its_description_and_its_last_reply() {
    for sample in samples::two_turns() {
        let mut about = About::default();
        if let Some(metadata) = sample.metadata() {
            about.take(sample.agent, Tape::new(8).parse(metadata).unwrap());
        }
        let mut reply = LastMessage::default();
        for_each_record(&sample.transcript().unwrap(), |record| {
            about.take(sample.agent, record);
            reply.take(sample.agent, record);
        });
        assert_eq!(about.id(), Some(sample.session), "{}", sample.name);
        assert_eq!(about.directory(), Some(PROJECT.into()), "{}", sample.name);
        assert!(about.is_complete() && about.created_at().is_some() && !about.is_child, "{}: {about:?}", sample.name);
        assert!(reply.finish().is_some(), "{} has no reply", sample.name);
    }
}

#[test]
fn an_agent_recognizes_the_commands_that_start_and_resume_it() {
    for sample in samples::two_turns() {
        for session in [None, Some(&sample.session)] {
            let command = agents::command(sample.kind, session).unwrap();
            let words: Vec<&str> = command.iter().map(String::as_str).collect();
            let (kind, launch) = recognize_command(&words).unwrap_or_else(|| panic!("{command:?} is not recognized"));
            assert_eq!(kind, sample.kind);
            assert_eq!(launch.session, session.map(ToString::to_string), "{command:?}");
            assert_eq!(launch.resumes, session.is_some(), "{command:?}");
            assert_eq!(launch.prompt, None, "{command:?}");
            assert_eq!(sample.agent.relaunch(&words[1..], session), words[1..], "a second restore changes the command");
        }
    }
}

#[test]
fn a_new_session_is_looked_for_where_stored_ones_are_listed() {
    let only_home = |name: &str| if name == "HOME" { Some("/home/user".to_owned()) } else { None };
    for sample in samples::two_turns() {
        let home = sample.agent.home(&only_home).unwrap();
        assert!(home.starts_with("/home/user"), "{home}");
        assert_eq!(sample.agent.home(&|_| None), None, "{} guesses a home", sample.kind);

        let Store::Files(layout) = sample.agent.store() else { continue };
        let mut sessions = agents::session_folder(sample.kind, &home.clone().into(), &PROJECT.into()).unwrap();
        sessions.folder = layout.resolve_folder(&home, sessions.folder.path(), &|_| None).into();
        for folder in layout.folders_at(&sessions, "2026-07-25T09:00:00Z".parse().unwrap()) {
            let relative = folder.strip_prefix(&home).unwrap().as_str();
            assert!(layout.folders().iter().any(|pattern| matches_pattern(relative, pattern)), "{folder}");
        }
        if let Some(entry) = layout.entry_of(&sample.session) {
            assert_eq!(layout.session_of(&entry), Some(sample.session));
        }
    }
}

fn matches_pattern(path: &str, pattern: &str) -> bool {
    path.split('/').count() == pattern.split('/').count()
        && path.split('/').zip(pattern.split('/')).all(|(name, wanted)| wanted == "*" || wanted == name)
}

#[test]
fn an_agents_settings_are_stored_and_its_markers_are_not() {
    for (kind, agent) in agents::profiles() {
        let variables = agent.variables();
        for setting in variables.settings {
            assert_eq!(what_to_keep(kind, setting, "plain", &[]), Keep::Value, "{setting}");
            assert!(!(variables.is_credential)(setting, &|_| Some("1".into())), "{setting} would be stored");
        }
        for marker in variables.markers {
            let (name, value) = marker.split_once('=').unwrap_or((marker, "1"));
            assert_eq!(what_to_keep(kind, name, value, &[]), Keep::Nothing, "{marker}");
        }
    }
}

#[test]
fn a_repair_leaves_every_sample_healthy_with_all_its_messages() {
    for mut sample in samples::all() {
        let Some(examiner) = examine(&sample) else { continue };
        let before = examiner.diagnose().unwrap();
        sample.apply(examiner.repair(Some(&sample.session)));
        let after = diagnose(&sample);
        assert_eq!(after.messages, before.messages, "{}", sample.name);
        assert!(after.is_healthy(), "{}: {after:?}", sample.name);
    }
}

#[test]
fn a_rewind_to_the_first_of_two_turns_keeps_one_prompt_and_its_reply() {
    for mut sample in samples::two_turns() {
        let Some(examiner) = examine(&sample) else { continue };
        assert_eq!(diagnose(&sample).messages.loaded, 4, "{}", sample.name);
        let mut turns = TurnStarts::new(sample.agent);
        turns.feed(&sample.log());
        let turns = turns.finish();

        assert_eq!(examiner.rewind(&turns, None), Ok(None), "{}", sample.name);
        assert_eq!(examiner.rewind(&turns, Some(2)), Ok(None), "{}", sample.name);
        assert_eq!(examiner.rewind(&turns, Some(3)), Err(NoRewind::NoSuchTurn(2)), "{}", sample.name);
        let rewind = examiner.rewind(&turns, Some(1)).unwrap().unwrap();
        assert_eq!((rewind.kept_turns, rewind.dropped_turns), (1, 1), "{}", sample.name);

        sample.apply(rewind.edit);
        let after = diagnose(&sample);
        assert!(after.is_healthy() && after.messages.loaded == 2, "{}: {after:?}", sample.name);
    }
}

#[test]
fn a_write_parser_finds_the_file_that_its_sample_writes() {
    for agent in agents::writing_agents(&|_| None) {
        let folder = samples::folder_of(agent.name);
        let dump = folder.join("write-file.sql");
        let records = match (agent.parser.rows(), agent.name.parse()) {
            (Some(rows), _) if dump.exists() => {
                samples::query_lines(&samples::open_dump(&dump), rows.records, (0, 0), 3)
            }
            (_, Ok(kind)) => samples::named(kind, "write-file").log(),
            // An agent that does not run in panes has no `expected.json`.
            (_, Err(_)) => fs::read(folder.join("write-file.jsonl"))
                .unwrap_or_else(|error| panic!("{} needs a sample called write-file: {error}", agent.name)),
        };

        let mut reader = WriteReader::new(agent.name, agent.parser);
        let mut context = WriteContext::default();
        let mut paths = Vec::new();
        for line in records.split(|&byte| byte == b'\n') {
            for write in reader.read(line, "session", 0, &mut context) {
                paths.push(write.path.to_string());
            }
        }
        paths.dedup();
        assert_eq!(paths, [format!("{PROJECT}/notes.txt")], "{}", agent.name);
        assert_eq!(reader.unreadable_lines, 0, "{}", agent.name);
    }
}
