//! Pairing file writes.

use paneward_engine::agents::writing_agents;
use paneward_engine::filing::{Filing, Loss};
use paneward_engine::formats::writes::{WriteContext, WriteReader};
use paneward_engine::links::{Gate, Match, WINDOW, Worktree};
use paneward_engine::{Engine, Event, Input, Millis, Request, What, Write};
use proptest::prelude::*;
use serde_json::json;

use crate::world::{START, World};

fn write(session: &str, ago: Millis, path: &str) -> Write {
    let (agent, session) = (session[..1].into(), session.into());
    Write {
        agent,
        session,
        at: Some(START - ago),
        path: path.into(),
        position: ago.cast_unsigned(),
        ..Write::default()
    }
}

fn on(branch: &str, write: Write) -> Write {
    Write { branch: Some(branch.into()), cwd: Some(write.path.path().parent().unwrap().as_str().into()), ..write }
}

/// `/main`, `/same` and `/feature` are worktrees of one repository.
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
        self.warnings += effects.decisions.iter().filter(|it| matches!(it.what, What::Warning { .. })).count();
        for request in effects.requests {
            match request {
                Request::File(_, filing) => match *filing {
                    Filing::Match(found) => self.matches.push(found),
                    Filing::Loss(loss) => self.losses.push(loss),
                    Filing::Stint(_) => {}
                },
                Request::Locate(directory) => {
                    let trees = [
                        ("/main", Some("main")),
                        ("/same", Some("main")),
                        ("/feature", Some("feature")),
                        ("/detached", None),
                    ];
                    let tree = trees.into_iter().find(|(root, _)| directory.path().starts_with(root));
                    let worktree = tree.map(|(root, branch)| Worktree {
                        root: root.into(),
                        repository: "/main/.git".into(),
                        branch: branch.map(Into::into),
                    });
                    self.lookups += 1;
                    self.feed(after, Input::Located { directory, worktree });
                }
                _ => {}
            }
        }
        self
    }

    fn count(&self) -> u64 {
        self.matches.iter().map(|found| found.count).sum()
    }
}

#[test]
fn what_matches() {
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
    let lookups =
        [0, 59_999, 60_000].map(|after| reader.feed(after, Input::Wrote(vec![write("c1", -after, "/main/a")])).lookups);
    assert_eq!(lookups, [1, 1, 2]);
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
    world.claude("a", "cA").types("a", "go").turn("cA", "go");
    let is_stint = |request: &Request| matches!(request, Request::File(_, it) if matches!(**it, Filing::Stint(_)));
    assert!(world.requests.iter().any(is_stint));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_same_writes_give_the_same_pair_in_any_order_and_however_often(
        writes in prop::collection::btree_set(("[co]1", 0..6_i64, "/(main|same|plain)/[ab]"), 0..12)
            .prop_map(|all| all.iter().map(|(session, ago, path)| on("main", write(session, ago * WINDOW / 2, path))).collect::<Vec<_>>()),
    ) {
        let summary = |reader: &Reader| {
            let first = reader.matches.iter().map(|it| (it.first, it.path.clone())).min();
            (reader.count(), first, reader.matches.iter().map(|it| it.last).max())
        };
        let is_match = |a: &Write, b: &Write| {
            a.session < b.session && (a.at.unwrap() - b.at.unwrap()).abs() <= WINDOW && a.path.as_str().replace("same", "main") == b.path.as_str().replace("same", "main")
        };
        let writes: Vec<_> = writes.into_iter().zip(0..).map(|(write, mark)| Write { mark, ..write }).collect();
        let (mut forwards, mut backwards) = (Reader::default(), Reader::default());
        forwards.feed(0, Input::Wrote(writes.clone()));
        backwards.feed(0, Input::Wrote(writes.iter().rev().chain(&writes).cloned().collect()));
        prop_assert_eq!(summary(&forwards), summary(&backwards));
        prop_assert_eq!(forwards.count(), writes.iter().flat_map(|a| writes.iter().filter(move |b| is_match(a, b))).count() as u64);
    }
}

#[test]
fn two_running_panes_conflict_once_for_each_file_even_if_bound_later() {
    let mut world = World::new();
    world.claude("a", "cA").amplifier("b").types("b", "go").turn("cB", "go");
    let wrote = |world: &mut World, ago| {
        world.feed(Input::Wrote(["cA", "cB", "cStranger"].map(|session| write(session, ago, "/plain/a")).into()));
        world.feed(Input::Located { directory: "/plain".into(), worktree: None });
    };
    wrote(&mut world, 0);
    assert_eq!(world.wait(3000).told("b"), "cB by prompt, conflict, began, 1 completed");
    wrote(&mut world, 1);
    assert_eq!((world.told("b").matches("conflict").count(), world.view("a").conflicts.len()), (1, 1));
}

fn paths(agent: &str, log: &str) -> Vec<String> {
    let agent = writing_agents(&|_| None).into_iter().find(|known| known.name == agent).unwrap();
    let (mut reader, mut surroundings) = (WriteReader::new(agent.name, agent.parser), WriteContext::default());
    log.lines()
        .flat_map(|line| reader.read(line.as_bytes(), "s", 0, &mut surroundings))
        .map(|write| write.path.to_string())
        .collect()
}

#[test]
fn each_agent_s_writes_are_seen_once() {
    const NOTES: &str = "/home/user/project/notes.txt";
    assert_eq!(
        paths("amplifier", include_str!("../../../tests/samples/amplifier/write-file/events.jsonl")),
        [NOTES; 2]
    );
    assert_eq!(paths("claude", include_str!("../../../tests/samples/claude/write-file.jsonl")).len(), 1);
    assert_eq!(paths("codex", include_str!("../../../tests/samples/codex/write-file.jsonl")), [NOTES]);
    assert_eq!(paths("codex", include_str!("../../../tests/samples/codex/write-file-direct.jsonl")).len(), 1);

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
    let notebook = json!({"type": "assistant", "cwd": "/r", "message": {"content": [{"type": "tool_use", "name": "NotebookEdit", "input": {"notebook_path": "n"}}]}});
    assert_eq!(paths("claude", &notebook.to_string()), ["/r/n"]);
}

#[test]
fn the_gate() {
    assert_eq!(
        [(9, 0), (10, 0), (20, 1), (21, 1)].map(|(labelled, wrong)| Gate::new(labelled, wrong).ok),
        [false, true, false, true]
    );
    assert_eq!(Gate::new(20, 1).interval.unwrap().map(|bound| (bound * 10_000.0).round()), [89.0, 2361.0]);
}
