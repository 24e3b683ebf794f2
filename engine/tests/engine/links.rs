//! Pairing file writes.

use paneward_engine::agents::writing_agents;
use paneward_engine::filing::{Filing, Loss};
use paneward_engine::formats::writes::{WriteContext, WriteReader};
use paneward_engine::links::{Gate, Match, WINDOW, Worktree};
use paneward_engine::{DecisionKind, Engine, Event, Input, Location, Millis, Request, Write};
use proptest::prelude::*;
use serde_json::json;

use crate::world::{START, World};

/// A write that was made `ago` before the start. The session's first letter is its agent.
fn write(session: &str, ago: Millis, path: &str) -> Write {
    Write {
        agent: session[..1].into(),
        session: session.into(),
        at: Some(START - ago),
        path: path.into(),
        position: ago.cast_unsigned(),
        ..Write::default()
    }
}

/// The same write, from a log that names this branch and works in the file's directory.
fn on(branch: &str, write: Write) -> Write {
    let directory = write.path.path().parent().unwrap();
    Write { branch: Some(branch.into()), cwd: Some(directory.as_str().into()), ..write }
}

/// The roots and branches of one repository's worktrees. Any other directory is outside git.
const WORKTREES: [(&str, Option<&str>); 4] =
    [("/main", Some("main")), ("/same", Some("main")), ("/feature", Some("feature")), ("/detached", None)];

fn worktree_of(directory: &Location) -> Option<Worktree> {
    let (root, branch) = WORKTREES.into_iter().find(|(root, _)| directory.path().starts_with(root))?;
    Some(Worktree { root: root.into(), repository: "/main/.git".into(), branch: branch.map(String::from) })
}

/// Feeds an engine, answers its lookups of worktrees at once, and collects what it files.
#[derive(Default)]
struct Reader {
    engine: Engine,
    matches: Vec<Match>,
    losses: Vec<Loss>,
    lookups: usize,
    warnings: usize,
}

impl Reader {
    fn feed(&mut self, after: Millis, input: Input) -> &mut Self {
        let effects = self.engine.step(Event { at: START + after, input });
        for decision in &effects.decisions {
            if matches!(decision.kind, DecisionKind::Warning { .. }) {
                self.warnings += 1;
            }
        }
        for request in effects.requests {
            match request {
                Request::File(_, filing) => match *filing {
                    Filing::Match(found) => self.matches.push(found),
                    Filing::Loss(loss) => self.losses.push(loss),
                    Filing::Span(_) => {}
                },
                Request::Locate(directory) => {
                    self.lookups += 1;
                    let worktree = worktree_of(&directory);
                    self.feed(after, Input::Located { directory, worktree });
                }
                _ => {}
            }
        }
        self
    }

    /// How many pairs of writes have matched.
    fn count(&self) -> u64 {
        self.matches.iter().map(|found| found.count).sum()
    }
}

#[test]
fn writes_match_if_two_agents_made_them_to_one_file_on_one_branch_within_the_window() {
    for (one, other, count) in [
        (write("c1", WINDOW, "/main/a"), write("o1", 0, "/main/a"), 1),
        (write("c1", WINDOW + 1, "/main/a"), write("o1", 0, "/main/a"), 0),
        (write("c1", 0, "/main/a"), write("c2", 0, "/main/a"), 0),
        (write("c1", 0, "/main/a"), write("o1", 0, "/main/sub/a"), 0),
        (write("c1", 0, "/main/a"), write("o1", 0, "/same/a"), 1),
        (write("c1", 0, "/main/a"), write("o1", 0, "/feature/a"), 0),
        (write("c1", 0, "/main/a"), write("o1", 60_001, "/same/a"), 0),
        (write("c1", 0, "/main/a"), on("main", write("o1", 60_001, "/feature/a")), 1),
        (write("c1", 0, "/main/a"), on("old", write("o1", 0, "/main/a")), 0),
        (
            write("c1", 0, "/main/a"),
            Write { cwd: Some("/feature".into()), ..on("feature", write("o1", 0, "/main/a")) },
            1,
        ),
        (write("c1", 0, "/detached/a"), write("o1", 0, "/detached/a"), 1),
        (write("c1", 0, "/detached/a"), write("o1", 0, "/main/a"), 0),
        (write("c1", 0, "/plain/a"), write("o1", 0, "/plain/a"), 1),
        (write("c1", 0, "/plain/a"), write("o1", -10 * WINDOW, "/plain/a"), 1),
        (write("c1", 100 * WINDOW, "/plain/a"), write("o1", 100 * WINDOW, "/plain/a"), 0),
    ] {
        for writes in [vec![one.clone(), other.clone()], vec![other.clone(), one.clone()]] {
            assert_eq!(Reader::default().feed(0, Input::Wrote(writes)).count(), count, "{one:?} {other:?}");
        }
    }
}

#[test]
fn a_workspace_is_asked_for_once_a_minute_and_a_hit_renews_nothing() {
    let mut reader = Reader::default();
    for (after, lookups) in [(0, 1), (59_999, 1), (60_000, 2)] {
        reader.feed(after, Input::Wrote(vec![write("c1", -after, "/main/a")]));
        assert_eq!(reader.lookups, lookups, "after {after} ms");
    }
}

#[test]
fn a_full_index_says_so_and_makes_room_once_the_window_has_moved_on() {
    let mut reader = Reader::default();
    reader.feed(0, Input::Wrote(vec![write("c1", 0, "/plain/a")]));
    reader.feed(0, Input::Wrote((0..100_010).map(|n| write("c1", 0, &format!("/plain/{n}"))).collect()));
    assert_eq!((reader.warnings, &reader.losses[..]), (1, &[Loss::IndexFull][..]));
    reader.feed(2 * WINDOW, Input::Wrote(["c1", "o1"].map(|session| write(session, -2 * WINDOW, "/plain/a")).into()));
    assert_eq!(reader.count(), 1);
}

#[test]
fn the_writes_of_one_event_give_one_match_for_each_pair() {
    let mut reader = Reader::default();
    reader.feed(0, Input::Wrote(vec![write("c1", 9, "/plain/a"), write("c1", 8, "/plain/b")]));
    reader.feed(
        0,
        Input::Wrote(vec![write("o1", 1, "/plain/a"), write("o1", 3, "/plain/b"), write("o1", 2, "/plain/a")]),
    );
    let [found] = &reader.matches[..] else { panic!("{:?}", reader.matches) };
    assert_eq!((found.count, found.first, found.last, found.path.as_str()), (3, START - 3, START - 1, "/plain/b"));
}

#[test]
fn matches_that_are_never_stored_file_their_loss_and_leave_room_for_history() {
    let mut reader = Reader::default();
    let sessions = (0..330).flat_map(|n| [format!("c{n}"), format!("o{n}")]);
    reader.feed(0, Input::Wrote(sessions.map(|session| write(&session, 0, "/plain/a")).collect()));
    assert_eq!((reader.matches.len(), &reader.losses[..]), (50_000, &[Loss::MatchesUnfiled][..]));

    let mut world = World::new();
    world.engine = reader.engine;
    world.starts_claude("a", "cA").types("a", "go").turn("cA", "go");
    let is_span =
        |request: &Request| matches!(request, Request::File(_, filing) if matches!(**filing, Filing::Span(_)));
    assert!(world.requests.iter().any(is_span));
}

/// Distinct writes of two agents, near enough in time and place that many of them match.
fn any_writes() -> impl Strategy<Value = Vec<Write>> {
    prop::collection::btree_set(("[co]1", 0..6_i64, "/(main|same|plain)/[ab]"), 0..12).prop_map(|choices| {
        let mut writes = Vec::new();
        for (session, half_windows_ago, path) in choices {
            let mark = writes.len() as u32;
            writes.push(Write { mark, ..on("main", write(&session, half_windows_ago * WINDOW / 2, &path)) });
        }
        writes
    })
}

/// Counts the matches by comparing every write with every other.
fn count_by_brute_force(writes: &[Write]) -> u64 {
    let file_of = |write: &Write| write.path.as_str().replace("same", "main");
    let mut count = 0;
    for one in writes {
        for other in writes {
            let gap = one.at.unwrap() - other.at.unwrap();
            if one.session < other.session && gap.abs() <= WINDOW && file_of(one) == file_of(other) {
                count += 1;
            }
        }
    }
    count
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_same_writes_give_the_same_pair_in_any_order_and_however_often(writes in any_writes()) {
        let summary = |reader: &Reader| {
            let first = reader.matches.iter().map(|found| (found.first, found.path.clone())).min();
            let last = reader.matches.iter().map(|found| found.last).max();
            (reader.count(), first, last)
        };
        let mut forwards = Reader::default();
        forwards.feed(0, Input::Wrote(writes.clone()));
        let mut backwards_then_again = Reader::default();
        backwards_then_again.feed(0, Input::Wrote(writes.iter().rev().chain(&writes).cloned().collect()));

        prop_assert_eq!(summary(&forwards), summary(&backwards_then_again));
        prop_assert_eq!(forwards.count(), count_by_brute_force(&writes));
    }
}

#[test]
fn two_running_panes_conflict_once_for_each_file_even_if_bound_later() {
    let mut world = World::new();
    world.starts_claude("a", "cA").starts_amplifier("b").types("b", "go").turn("cB", "go");
    let wrote = |world: &mut World, ago| {
        world.feed(Input::Wrote(["cA", "cB", "cStranger"].map(|session| write(session, ago, "/plain/a")).into()));
        world.feed(Input::Located { directory: "/plain".into(), worktree: None });
    };
    wrote(&mut world, 0);
    assert_eq!(world.wait(3000).summary("b"), "cB by prompt, conflict, began, 1 completed");
    wrote(&mut world, 1);
    assert_eq!((world.summary("b").matches("conflict").count(), world.view("a").conflicts.len()), (1, 1));
}

/// The path of each write in a log.
fn paths(agent: &str, log: &str) -> Vec<String> {
    let agent = writing_agents(&|_| None).into_iter().find(|known| known.name == agent).unwrap();
    let mut reader = WriteReader::new(agent.name, agent.parser);
    let mut context = WriteContext::default();
    let mut paths = Vec::new();
    for line in log.lines() {
        for write in reader.read(line.as_bytes(), "s", 0, &mut context) {
            paths.push(write.path.to_string());
        }
    }
    paths
}

#[test]
fn each_agents_writes_are_seen_once() {
    const NOTES: &str = "/home/user/project/notes.txt";
    assert_eq!(
        paths("amplifier", include_str!("../../../tests/samples/amplifier/write-file/events.jsonl")),
        [NOTES; 2]
    );
    assert_eq!(paths("claude", include_str!("../../../tests/samples/claude/write-file.jsonl")).len(), 1);
    assert_eq!(paths("codex", include_str!("../../../tests/samples/codex/write-file.jsonl")), [NOTES]);
    assert_eq!(paths("codex", include_str!("../../../tests/samples/codex/write-file-direct.jsonl")).len(), 1);
}

#[test]
fn a_patch_writes_each_file_that_it_names_and_other_tools_write_none() {
    let call = |name: &str, arguments| json!({"type": "toolCall", "name": name, "arguments": arguments});
    let patch = "*** Begin Patch\n*** Update File: b\n*** Move to: /c\n+*** Add File: no\n*** Delete File: d";
    let calls = [
        call("write", json!({"path": "./a"})),
        call("create_issue", json!({"path": "no"})),
        call("apply_patch", json!({"input": patch})),
    ];
    let log = format!(
        "{}\n{}",
        json!({"type": "session", "cwd": "/r"}),
        json!({"type": "message", "message": {"role": "assistant", "content": calls}})
    );
    assert_eq!(paths("openclaw", &log), ["/r/a", "/r/b", "/c", "/r/d"]);
}

#[test]
fn a_notebook_edit_is_a_write() {
    let call = json!({"type": "tool_use", "name": "NotebookEdit", "input": {"notebook_path": "n"}});
    let notebook = json!({"type": "assistant", "cwd": "/r", "message": {"content": [call]}});
    assert_eq!(paths("claude", &notebook.to_string()), ["/r/n"]);
}

#[test]
fn the_gate_needs_ten_labels_and_fewer_than_five_percent_false() {
    for (labelled, false_positives, is_ok) in [(9, 0, false), (10, 0, true), (20, 1, false), (21, 1, true)] {
        assert_eq!(Gate::new(labelled, false_positives).ok, is_ok, "{false_positives} of {labelled}");
    }
    assert_eq!(Gate::new(20, 1).interval.unwrap().map(|bound| (bound * 10_000.0).round()), [89.0, 2361.0]);
}
