//! Tests of the screen by itself, and beside tmux.

mod beside_tmux;
mod output;

use super::reference::compare_with_bytewise;
use super::{Screen, Size};

/// The most that one read from a PTY gives.
const READ_BYTES: usize = 4095;

fn size(rows: u16, columns: u16) -> Size {
    Size { rows, columns, ..Size::DEFAULT }
}

fn screen_after(output: &str, size: Size, scrollback_rows: usize) -> Screen {
    let mut screen = Screen::new(size, scrollback_rows);
    for read in output.as_bytes().chunks(READ_BYTES) {
        screen.write(read);
    }
    screen
}

fn scrollback(screen: &mut Screen) -> Vec<String> {
    screen.draw_backlog();
    screen.emulator.scrollback.rows().iter().map(|row| row.text.clone()).collect()
}

fn redrawn(screen: &mut Screen) -> String {
    String::from_utf8_lossy(&screen.redraw(true)).into_owned()
}

#[test]
fn skipping_changes_no_screen_and_delays_no_reply() {
    let mut random = fastrand::Rng::with_seed(2026);
    for _ in 0..500 {
        let output = output::anything(&mut random);
        let size = size(random.u16(2..7), random.u16(2..30));
        compare_with_bytewise(size, output.as_bytes().chunks(random.usize(1..80)));
    }
}

#[test]
fn a_redraw_after_any_output_and_resize_gives_another_screen_the_same_rows() {
    let mut random = fastrand::Rng::with_seed(2027);
    for _ in 0..500 {
        let mut screen = Screen::new(size(random.u16(0..7), random.u16(0..30)), 5);
        screen.write(output::anything(&mut random).as_bytes());
        let size = size(random.u16(0..7), random.u16(0..30));
        screen.resize(size);
        screen.write(output::anything(&mut random).as_bytes());

        let mut copy = Screen::new(size, 5);
        copy.write(&screen.redraw(false));
        copy.draw_backlog();
        for number in 0..screen.emulator.rows() {
            let [copied, original] =
                [&copy, &screen].map(|screen| super::row::plain_text(screen.emulator.cells(number)));
            assert_eq!(copied, original);
        }
        assert_eq!(copy.emulator.position(), screen.emulator.position());
    }
}

#[test]
fn a_flood_leaves_its_last_lines_in_the_colours_that_skipped_lines_set() {
    let lines: String = (0..20_000).map(|number| format!("{number}\r\n")).collect();
    let mut screen = screen_after(&format!("\x1b[1m{lines}"), size(4, 20), 100);
    let kept: Vec<String> = (19_897..19_997).map(|number| format!("\x1b[0;1m{number}\x1b[0m")).collect();
    assert_eq!(scrollback(&mut screen), kept);
    assert!(screen.emulator.scrollback.pushed() < 2000, "the flood was drawn");
}

#[test]
fn the_scrollback_is_bounded_in_bytes_too() {
    let line = format!("{}\r\n", "\x1b[38;2;1;2;3ma\x1b[38;2;4;5;6mb".repeat(100));
    let kept = scrollback(&mut screen_after(&line.repeat(50), size(2, 200), 40));
    assert!((1..=40 * 512).contains(&kept.concat().len()));
}

#[test]
fn a_program_can_erase_the_scrollback_and_the_alternate_screen_adds_none() {
    let output = "old\r\n\r\n\x1b[3Jnew\r\n\r\n\x1b[?1049ha\r\nb\r\nc\r\nd";
    assert_eq!(scrollback(&mut screen_after(output, size(2, 20), 10)), ["", "new"]);
}

#[test]
fn counts_reach_no_further_than_the_screen() {
    let mut screen = screen_after("\x1b[65535Sx\x1b[65535b", size(3, 5), 100);
    assert_eq!(screen.around_cursor().before, "xxxxx");
    assert_eq!(scrollback(&mut screen).len(), 3);

    let marks = format!("e{}", "\u{301}".repeat(1000));
    assert_eq!(screen_after(&marks, size(3, 5), 0).around_cursor().before.chars().count(), 9);
}

#[test]
fn an_endless_control_string_is_neither_kept_nor_shown() {
    let mut screen = screen_after(&format!("a\x1b]52;c;{}", "x".repeat(1 << 20)), size(3, 5), 0);
    assert!(screen.redraw(true).len() < 70_000);
    screen.write(b"\x07b");
    assert_eq!(screen.around_cursor().before, "ab");
}

#[test]
fn links_and_erased_colours_are_redrawn() {
    let mut screen = screen_after("\x1b]8;id=1;http://a/;b\x07link\x1b]8;;\x07\x1b[44m\x1b[K", size(3, 9), 0);
    assert!(redrawn(&mut screen).contains("\x1b]8;;http://a/;b\x1b\\link\x1b]8;;\x1b\\\x1b[0;44m\x1b[K"));
}

#[test]
fn whatever_looks_at_the_screen_sees_the_backlog() {
    let waiting = || screen_after(&format!("{}\x1b[31mlast> ", "y\r\n".repeat(3000)), Size::DEFAULT, 10);
    assert_eq!(waiting().around_cursor().before, "last> ");
    assert!(redrawn(&mut waiting()).contains("last> "));
    assert_eq!(waiting().reset(), b"\x1b[0m");
    let mut narrowed = waiting();
    narrowed.resize(size(24, 4));
    assert_eq!(narrowed.around_cursor().nearby, "y\ny\ny\nlast> ");
}

#[test]
fn a_character_cut_in_two_does_not_cost_the_next_one() {
    let mut screen = Screen::new(Size::DEFAULT, 0);
    let text = "д д";
    screen.write(&text.as_bytes()[..1]);
    assert!(screen.redraw(true).ends_with(&text.as_bytes()[..1]));
    screen.write(&text.as_bytes()[1..]);
    assert_eq!(screen.around_cursor().before, text);
}

#[test]
fn the_main_screen_outlasts_a_resize_behind_the_alternate_one() {
    let mut screen = screen_after("abcdef\x1b[?1049h\x1b[Hfull screen", size(3, 20), 10);
    screen.resize(size(5, 4));
    assert_eq!(screen.around_cursor().nearby, "full");
    screen.resize(size(5, 9));
    screen.write(b"\x1b[?1049lg");
    assert_eq!(screen.around_cursor().before, "abcdefg");
}
