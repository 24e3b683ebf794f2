//! Tests of sharing a terminal, on virtual time.

use std::time::Instant;

use paneward_engine::{Exit, Secret};

use super::client::{FULL_BYTES, MAX_LAG_BYTES, PICTURE_EVERY};
use super::{AttachMode, ClientId, ClientOptions, Effect, Multiplexer, STALL_TIMEOUT, Size};

const DETACH_KEY: u8 = 0x1c;
const SMALL: Size = Size { rows: 3, columns: 10, ..Size::DEFAULT };

struct Pane {
    multiplexer: Multiplexer,
    now: Instant,
}

impl Pane {
    fn new() -> Self {
        Self { multiplexer: Multiplexer::new(Size::DEFAULT, 100, Secret::default()), now: Instant::now() }
    }

    fn attach(&mut self, size: Size, mode: AttachMode) -> ClientId {
        let options = ClientOptions { size: Some(size), detach_key: Some(DETACH_KEY), to_terminal: true, mode };
        self.multiplexer.attach(options, self.now)
    }

    fn print(&mut self, output: &str) {
        self.multiplexer.on_output(output.as_bytes(), self.now);
        self.multiplexer.advance(self.now);
    }

    fn send(&mut self, client: ClientId, input: &str) {
        self.multiplexer.on_input(client, input.as_bytes(), self.now);
    }

    /// Has the client take all that waits for it.
    fn shown(&mut self, client: ClientId) -> String {
        let output = String::from_utf8_lossy(self.multiplexer.output(client)).into_owned();
        self.multiplexer.on_shown(client, output.len(), self.now);
        self.multiplexer.advance(self.now);
        output
    }

    /// The effects since the last call, in a word or two each.
    fn effects(&mut self) -> Vec<String> {
        self.multiplexer.advance(self.now);
        let words = |effect| match effect {
            Effect::Resize(size) => format!("{}x{}", size.columns, size.rows),
            Effect::Keys(_, bytes) => format!("keys {}", String::from_utf8_lossy(&bytes)),
            Effect::Answer(bytes) => format!("answer {}", String::from_utf8_lossy(&bytes)),
            Effect::Attention(attention) => format!("{attention:?}"),
            Effect::Send(client, message) => format!("{} {message:?}", client.0),
            Effect::Close { client, at_once } => format!("{} {}", client.0, if at_once { "cut" } else { "closed" }),
            Effect::Continue => "continue".into(),
        };
        std::iter::from_fn(|| self.multiplexer.next_effect()).map(words).collect()
    }
}

#[test]
fn the_last_to_type_sets_the_size_and_the_one_before_takes_over_when_it_leaves() {
    let mut pane = Pane::new();
    let large = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.send(large, "a");
    let small = pane.attach(SMALL, AttachMode::Shared);
    assert_eq!(pane.effects(), ["Visited", "keys a", "Visited"]);

    pane.send(small, "\x1b");
    pane.send(large, "\x1b[<35;1;1M");
    assert_eq!(pane.effects(), ["10x3", "keys \x1b"]);
    pane.send(large, "\x1b[<0;1;1M");
    pane.send(small, "b");
    pane.multiplexer.on_lost(small, pane.now);
    assert_eq!(pane.effects(), ["80x24", "keys \x1b[<0;1;1M", "10x3", "keys b", "Away", "80x24", "3 cut"]);
}

#[test]
fn a_query_gets_one_answer_whoever_is_attached() {
    let mut pane = Pane::new();
    let onlooker = pane.attach(Size::DEFAULT, AttachMode::ReadOnly);
    pane.print("\x1b[6n");
    pane.send(onlooker, "\x1b[7;7R");
    assert_eq!(pane.effects(), ["answer \x1b[1;1R"]);

    let first = pane.attach(Size::DEFAULT, AttachMode::Shared);
    let second = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.print("\x1b[6n");
    pane.send(first, "\x1b[8;8R\x1b]11;rgb:0/0/0\x1b\\");
    pane.send(second, "\x1b[9;9R");
    assert_eq!(pane.effects(), ["Visited", "Visited", "keys \x1b[9;9R"]);
}

#[test]
fn an_onlooker_changes_nothing_and_leaves_with_ctrl_c() {
    let mut pane = Pane::new();
    let onlooker = pane.attach(SMALL, AttachMode::ReadOnly);
    pane.shown(onlooker);
    pane.send(onlooker, "rm\r\x1b[I");
    assert_eq!(pane.effects(), [""; 0]);
    pane.send(onlooker, "x\x03");
    assert_eq!(pane.effects(), ["1 Detached { taken_over: false }", "1 closed"]);
}

#[test]
fn a_terminal_of_another_size_gets_pictures_until_it_types() {
    let mut pane = Pane::new();
    let large = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.send(large, "a");
    let small = pane.attach(SMALL, AttachMode::Shared);
    pane.shown(small);
    pane.print("\x1b[?2004htop\x1b[9;1H0123456789cropped");
    assert_eq!(pane.shown(small), "");

    assert_eq!(pane.multiplexer.deadline(), Some(pane.now + PICTURE_EVERY));
    pane.now += PICTURE_EVERY;
    pane.multiplexer.advance(pane.now);
    let picture = pane.shown(small);
    assert!(picture.starts_with("\x1b[?2004h") && picture.contains("\x1b[3;1H0123456789\x1b"), "{picture:?}");
    assert!(!picture.contains("top"));
    assert_eq!(pane.multiplexer.deadline(), None);

    pane.send(small, "b");
    pane.shown(small);
    pane.print("\x1b[6n");
    assert_eq!(pane.shown(small), "\x1b[6n");
    assert!(!pane.shown(large).contains("\x1b[6n"));
}

#[test]
fn a_slow_client_holds_up_no_other_and_is_redrawn_later() {
    let mut pane = Pane::new();
    let fast = pane.attach(Size::DEFAULT, AttachMode::ReadOnly);
    let slow = pane.attach(Size::DEFAULT, AttachMode::Shared);
    let lines = "y\r\n".repeat(10_000);
    for _ in 0..2 * MAX_LAG_BYTES / lines.len() {
        assert!(pane.multiplexer.wants_output());
        pane.print(&lines);
        assert_eq!(pane.shown(fast), lines);
    }
    pane.print("last");
    assert!(pane.shown(slow).len() <= MAX_LAG_BYTES + lines.len());
    assert!(pane.shown(slow).contains("last"));
}

#[test]
fn the_program_waits_a_while_for_its_only_terminal_and_never_for_an_onlooker() {
    for (mode, waits) in [(AttachMode::Shared, true), (AttachMode::ReadOnly, false)] {
        let mut pane = Pane::new();
        pane.attach(Size::DEFAULT, mode);
        pane.print(&"\r".repeat(FULL_BYTES));
        assert_eq!(pane.multiplexer.wants_output(), !waits);
        pane.now += STALL_TIMEOUT;
        pane.multiplexer.advance(pane.now);
        assert!(pane.multiplexer.wants_output());
    }
}

#[test]
fn an_exclusive_client_detaches_the_rest_once_their_modes_are_reset() {
    let mut pane = Pane::new();
    let first = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.attach(Size::DEFAULT, AttachMode::ReadOnly);
    pane.print("\x1b[?25l");
    pane.attach(Size::DEFAULT, AttachMode::Exclusive);
    assert_eq!(pane.effects(), ["Visited", "Away", "Visited"]);
    assert_eq!(pane.shown(first), "\x1b[?25l\x1b[?25h");
    assert_eq!(pane.effects(), ["1 Detached { taken_over: true }", "1 closed"]);
    pane.now += STALL_TIMEOUT;
    assert_eq!(pane.effects(), ["2 Detached { taken_over: true }", "2 cut"]);
}

#[test]
fn only_the_controller_is_waited_for_at_the_exit() {
    let mut pane = Pane::new();
    pane.attach(Size::DEFAULT, AttachMode::Shared);
    let controller = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.print("bye");
    pane.effects();
    pane.multiplexer.on_exit(Exit::Code(0), pane.now);
    pane.now += 100 * STALL_TIMEOUT;
    assert_eq!(pane.effects(), ["1 Exited(Code(0))", "1 cut"]);
    assert_eq!(pane.shown(controller), "bye");
    assert_eq!(pane.effects(), ["2 Exited(Code(0))", "2 closed"]);
}

#[test]
fn the_user_is_there_while_any_terminal_has_the_focus() {
    let mut pane = Pane::new();
    let first = pane.attach(Size::DEFAULT, AttachMode::Shared);
    let second = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.effects();
    pane.send(first, "\x1b[I");
    pane.send(second, "\x1b[O");
    pane.send(first, "\x1b[O");
    assert_eq!(pane.effects(), ["Focused", "Focused", "keys \x1b[O", "Away"]);
}

#[test]
fn typing_elsewhere_continues_a_program_that_one_client_has_suspended() {
    let mut pane = Pane::new();
    let other = pane.attach(Size::DEFAULT, AttachMode::Shared);
    let suspended = pane.attach(Size::DEFAULT, AttachMode::Shared);
    pane.effects();
    pane.multiplexer.on_suspended(pane.now);
    assert_eq!(pane.effects(), ["2 Suspended"]);
    assert!(!pane.multiplexer.wants_input(suspended));
    pane.send(other, "a");
    assert_eq!(pane.effects(), ["continue", "keys a"]);
}
