//! What the engine learns of a launch: where its agent works, and which word of its command line was the prompt.

use paneward_engine::{
    Activity, AgentKind, Amendment, Claim, Command, Digest, Fact, Input, LaunchPrompt, PossiblePrompt, Prompt, Report,
    Request, Secret, Switch,
};

use crate::world::{CWD, DONE, Launch, World, claude_with_one_turn, prompt};

const CODEX_WORKTREE: &str = "/home/user/.codex/worktrees/a4fe/api";

fn digest(text: &str) -> Digest {
    Secret::default().digest_text(text.as_bytes())
}

fn header(directory: &str) -> Fact {
    Fact::Header { cwd: Some(directory.into()), child: false, version: None }
}

impl World {
    /// The latest amendment of a launch.
    fn amendment(&self) -> &Amendment {
        let mut amendments = self.requests.iter().filter_map(|request| match request {
            Request::Amend(amendment) => Some(&**amendment),
            _ => None,
        });
        amendments.next_back().expect("an agent has started")
    }

    /// The registry entry of pane `a` shows this directory.
    fn works_in(&mut self, directory: &str) -> &mut Self {
        let claim = Claim { cwd: Some(directory.into()), activity: Some(Activity::Idle), ..self.claim("a", &["S"]) };
        self.feed(Input::Claimed { pane: "a".into(), claim });
        self.wait(10)
    }

    /// A restore starts Claude Code, which then works in this directory.
    fn returns_in(&mut self, directory: &str) -> &mut Self {
        self.begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
        self.works_in(directory).report("a", Report::Ready).wait(3000)
    }

    /// Codex is on its shared server, so its process names no session.
    fn starts_codex_on_server(&mut self, pane: &str) -> &mut Self {
        self.opens_pane(pane).launches(pane, AgentKind::Codex, Launch::Fresh).wait(100)
    }

    fn is_born_in(&mut self, session: &str, directory: &str, text: &str) -> &mut Self {
        self.logs(session, &[header(directory)]).turn(session, text)
    }

    /// The pane's session and directory, as in `S in /srv`.
    fn whereabouts(&self, pane: &str) -> String {
        let view = self.view(pane);
        format!("{} in {}", view.session.as_ref().map_or("nothing", |session| session.as_str()), view.cwd)
    }
}

#[test]
fn an_agent_that_has_moved_must_come_back_where_it_went() {
    for (directory, wanted) in [("/srv/other", "OK"), (CWD, "OtherDirectory")] {
        let mut world = claude_with_one_turn();
        world.works_in("/srv/other");
        assert_eq!(world.amendment().moved_to, Some("/srv/other".into()));
        world.crashes("a").returns_in(directory);
        assert_eq!(world.verdict_or_doubt(), wanted);
    }
}

#[test]
fn a_tools_cd_moves_no_pane() {
    let mut world = claude_with_one_turn();
    world.works_in(CWD).logs("S", &[header("/srv/other")]).asks("two");
    assert_eq!(world.whereabouts("a"), format!("S in {CWD}"));
    assert_eq!(world.amendment().moved_to, None);
}

#[test]
fn a_worktree_counts_as_a_move_even_if_the_host_first_saw_the_agent_there() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Fresh);
    world.report("a", Report::MakesWorktree).works_in(CWD);
    assert_eq!(world.amendment().moved_to, Some(CWD.into()));
}

#[test]
fn a_wrappers_cd_is_no_move_of_its_agents() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).works_in("/srv/other");
    let mut closer_look = world.occupancy("a", AgentKind::Claude, Launch::Fresh);
    closer_look.cwd = "/srv/other".into();
    world.report("a", Report::Occupied(closer_look)).wait(10);
    assert_eq!(world.amendment().moved_to, None);
}

#[test]
fn a_new_daemon_is_told_of_a_move_and_the_panes_next_agent_does_not_inherit_it() {
    let mut world = claude_with_one_turn();
    world.works_in("/srv/other").kill_daemon().requests.clear();
    world.start_daemon().wait(10);
    assert_eq!(world.amendment().moved_to, Some("/srv/other".into()));
    world.report("a", Report::Vacated).wait(10).launches("a", AgentKind::Claude, Launch::Fresh).wait(10);
    assert_eq!(world.amendment().moved_to, None);
}

#[test]
fn a_pane_whose_project_has_moved_is_judged_by_the_new_directory() {
    for (directory, wanted) in [("/srv/moved", "OK"), (CWD, "OtherDirectory")] {
        let mut world = claude_with_one_turn();
        world.crashes("a").command(Command::Relocate { pane: "a".into(), cwd: "/srv/moved".into() });
        assert_eq!(world.returns_in(directory).verdict_or_doubt(), wanted);
    }
}

#[test]
fn a_session_in_a_new_worktree_is_only_that_of_the_pane_that_asked_for_one() {
    let mut world = World::new();
    world.starts_codex_on_server("a").report("a", Report::MakesWorktree).starts_codex_on_server("b");
    world.types("a", "same").types("b", "same");
    world.is_born_in("S", CODEX_WORKTREE, "same").is_born_in("T", CWD, "same");
    world.is_born_in("U", "/home/user/.codex/worktrees/77aa/web", "same").wait(5000);
    assert_eq!(world.whereabouts("a"), format!("S in {CODEX_WORKTREE}"));
    assert_eq!(world.whereabouts("b"), format!("T in {CWD}"));
}

#[test]
fn a_session_in_another_directory_takes_a_command_and_the_same_text() {
    let (earlier, new) = (true, false);
    let cases = [
        (Some(Switch::ToEarlier), "/srv/other", earlier, "one", true),
        (Some(Switch::ToEarlier), "/srv/other", earlier, "other", false),
        (Some(Switch::ToEarlier), "/srv/other", new, "one", false),
        (Some(Switch::ToEmpty), "/srv/other", new, "one", false),
        (Some(Switch::ToEmpty), CODEX_WORKTREE, new, "one", true),
        (None, "/srv/other", new, "one", false),
    ];
    for (switch, directory, is_earlier, logged, wanted) in cases {
        let mut world = World::new();
        world.starts_codex_on_server("a");
        if is_earlier {
            world.is_born_in("S", directory, "a stranger's").wait(60_000);
        }
        if let Some(switch) = switch {
            world.switches("a", switch).wait(5000);
        }
        world.pastes("a", "one");
        if is_earlier {
            world.turn("S", logged).wait(5000);
        } else {
            world.is_born_in("S", directory, logged).wait(5000);
        }
        assert_eq!(world.whereabouts("a") == format!("S in {directory}"), wanted, "{switch:?} {directory} {logged}");
    }
}

#[test]
fn a_session_that_a_command_forks_into_another_directory_is_followed() {
    let mut world = World::new();
    world.starts_codex_on_server("a").switches("a", Switch::ToEarlier).wait(3000);
    world.is_born_in("S", "/srv/other", "copied").wait(5000);
    world.pastes("a", "one").turn("S", "one").wait(5000);
    assert_eq!(world.whereabouts("a"), "S in /srv/other");
}

#[test]
fn a_session_in_the_panes_own_directory_beats_one_elsewhere_with_the_same_text() {
    let mut world = World::new();
    world.starts_codex_on_server("a").switches("a", Switch::ToEmpty).wait(5000).types("a", "yes");
    world.is_born_in("S", "/srv/other", "yes").is_born_in("T", CWD, "yes").wait(5000);
    assert_eq!(world.whereabouts("a"), format!("T in {CWD}"));
}

#[test]
fn a_session_that_is_resumed_elsewhere_takes_its_pane_along() {
    let mut world = World::new();
    world.is_born_in("S", "/srv/old", "one").logs("S", &[Fact::Directory { cwd: "/srv/new".into() }]).wait(5000);
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Resume("S")).wait(100);
    assert_eq!(world.whereabouts("a"), "S in /srv/new");
}

#[test]
fn only_a_first_turn_that_nobody_typed_can_be_the_command_lines() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(100).turn("S", "given").wait(3000).turn("S", "later").wait(3000);
    let wanted = LaunchPrompt { digests: vec![digest("given")], is_untyped: true, ..LaunchPrompt::default() };
    assert_eq!(world.amendment().prompt, wanted);

    let mut world = claude_with_one_turn();
    world.turn("S", "later").wait(3000);
    assert_eq!(world.amendment().prompt, LaunchPrompt::default());
}

#[test]
fn a_key_that_is_reported_after_the_first_turn_shows_that_it_was_typed() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(100).turn("S", "value").wait(10);
    assert_eq!(world.amendment().prompt.digests, [digest("value")]);
    world.types("a", "value").wait(3000);
    assert_eq!(world.amendment().prompt, LaunchPrompt { was_typed: true, ..LaunchPrompt::default() });

    // The key of a second turn says nothing about the first.
    let mut world = World::new();
    world.starts_claude("a", "S").wait(100).turn("S", "given").wait(3000);
    world.turn("S", "second").wait(10).types("a", "second").wait(3000);
    assert_eq!(world.amendment().prompt.digests, [digest("given")]);
}

#[test]
fn a_cd_casts_doubt_on_the_session_until_the_agent_has_named_it_in_the_new_directory() {
    for (directory, wanted) in [("/srv/other", "OK"), (CWD, "MayHaveLeft")] {
        let mut world = claude_with_one_turn();
        world.switches("a", Switch::ToEarlier).wait(100).works_in(directory);
        assert_eq!(world.crashes("a").returns_in(directory).verdict_or_doubt(), wanted);
    }
}

#[test]
fn a_first_prompt_that_is_logged_after_its_turn_has_begun_is_noted() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).has_open("a", &["S"]);
    world.logs("S", &[Fact::Opening]).wait(100);
    let said = Prompt { digest: Some(digest("given")), exact: true, automatic: false };
    world.logs("S", &[Fact::Unmarked(said), DONE]).wait(100);
    assert_eq!(world.amendment().prompt.digests, [digest("given")]);
}

#[test]
fn a_prompt_from_before_a_pane_was_adopted_is_found_in_the_history() {
    let mut world = World::new();
    world.logs("S", &[prompt("given"), DONE]).saves("S").wait(60_000);
    world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).report("a", Report::KeysMissed);
    world.claims("a", "S", Activity::Idle).wait(100);
    assert_eq!(world.amendment().prompt.digests, [digest("given")]);
}

#[test]
fn which_word_was_the_prompt() {
    let word = |text: &str| PossiblePrompt {
        digest: if text == "secret" { None } else { Some(digest(text)) },
        is_command: text.starts_with('/'),
    };
    for (words, logged, is_rewritten, is_untyped, wanted) in [
        (["value", "fix"], "fix", false, false, Some(1)),
        (["fix", "value"], "fix", false, true, Some(0)),
        (["one", "two"], "from a hook", false, true, None),
        (["value", "/review"], "<command>", true, false, Some(1)),
        (["value", "fix"], "redacted", true, true, Some(1)),
        (["one", "two"], "<typed in tmux>", true, false, None),
        (["value", "secret"], "use this key", false, true, Some(1)),
        (["value", "secret"], "typed in tmux", false, false, None),
    ] {
        let prompt = LaunchPrompt { digests: vec![digest(logged)], is_rewritten, is_untyped, was_typed: false };
        assert_eq!(prompt.find_among(&words.map(word)), wanted, "{words:?} {logged}");
    }
}
