//! Tests that skipping output which only scrolls by changes nothing that can be seen.

use super::reference::compare;
use super::{MAX_BACKLOG_BYTES, Screen, Size};

const PLAIN: [&str; 20] = [
    "a",
    "word ",
    "a longer run of text",
    "д",
    "中",
    "e\u{301}",
    "\u{301}",
    "\t",
    "\x08",
    "\r",
    "\n",
    "\x0b",
    "\x1b[31m",
    "\x1b[1m",
    "\x1b[39m",
    "\x1b[38:2:1:2:3m",
    "\x1b[44m",
    "\x1b[0m",
    "\x1b[m",
    "\x1b[K",
];
const OTHER: [&str; 19] = [
    "\x1b[6n",
    "\x1b[c",
    "\x1b[H",
    "\x1b[99H",
    "\x1b[2A",
    "\x1b[1;2r",
    "\x1b[2;4r",
    "\x1b[r",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[>4;2m",
    "\x1b]2;",
    "\x07",
    "\x1bP",
    "\x1b\\",
    "\x1b[",
    "\x1b",
    "\x1b7",
    "\x1b8",
];

/// The most that one read from a PTY gives.
const READ_BYTES: usize = 4095;

fn flooded(line: &str, times: usize) -> Screen {
    let mut screen = Screen::new(Size::DEFAULT);
    for read in line.repeat(times).as_bytes().chunks(READ_BYTES) {
        screen.write(read);
    }
    screen
}

/// Each output has its own share of line ends, and of sequences that are not plain.
fn random_output(random: &mut fastrand::Rng) -> String {
    let line_end_below = random.u8(20..120);
    let other_below = random.u8(0..12);
    let mut output = String::new();
    for _ in 0..300 {
        output += match random.u8(..) {
            roll if roll < other_below => OTHER[random.usize(..OTHER.len())],
            roll if roll < line_end_below => "\r\n",
            _ => PLAIN[random.usize(..PLAIN.len())],
        };
    }
    output
}

#[test]
fn skipping_changes_no_screen_and_delays_no_reply() {
    let mut random = fastrand::Rng::with_seed(2026);
    let mut cases_with_backlog = 0;
    for _ in 0..2000 {
        let output = random_output(&mut random);
        let size = Size { rows: random.u16(2..7), columns: random.u16(2..30), ..Size::DEFAULT };
        if compare(size, output.as_bytes().chunks(random.usize(1..80))) {
            cases_with_backlog += 1;
        }
    }
    assert!(cases_with_backlog > 1000);
}

#[test]
fn a_flood_is_skipped_and_leaves_its_last_lines_and_colours() {
    let lines = (0..20_000).map(|number| format!("\x1b[3{}m{number} compiling\x1b[39m\r\n", number % 8));
    let output = format!("{}\x1b[1m{}", "first\r\n".repeat(2000), lines.collect::<String>());
    assert!(output.len() > 3 * MAX_BACKLOG_BYTES);
    assert!(compare(Size::DEFAULT, output.as_bytes().chunks(READ_BYTES)));
}

#[test]
fn lines_below_a_scrolling_region_overwrite_each_other_and_are_all_drawn() {
    let output = format!("\x1b[1;5r\x1b[99H\r\na long line\r\n{}", "short\r\n".repeat(100));
    assert!(!compare(Size::DEFAULT, output.as_bytes().chunks(16)));
}

#[test]
fn a_query_with_a_line_end_inside_is_answered_at_once() {
    for reads in [["\x1b[99H\r\n", "x\x1b[6\r\n", "n"], ["\x1b[99Hx\x1b[6", "\r\n", "n"]] {
        assert!(!compare(Size::DEFAULT, reads.into_iter().map(str::as_bytes)));
    }
}

#[test]
fn the_backlog_is_bounded_with_line_ends_or_without() {
    let mut screen = flooded("y\r\n", 100_000);
    assert!((1..=MAX_BACKLOG_BYTES).contains(&screen.backlog_bytes()));
    for _ in 0..100 {
        screen.write(&[b'x'; READ_BYTES]);
        assert!(screen.backlog_bytes() <= MAX_BACKLOG_BYTES);
    }
}

#[test]
fn whatever_looks_at_the_screen_sees_the_backlog() {
    let waiting = || {
        let mut screen = flooded("y\r\n", 3000);
        screen.write(b"\x1b[31mlast> ");
        assert!(screen.backlog_bytes() > 0);
        screen
    };
    assert_eq!(waiting().around_cursor().before, "last> ");
    assert!(String::from_utf8_lossy(&waiting().redraw()).contains("last> "));
    assert_eq!(waiting().reset(), b"\x1b[m");
    let mut narrowed = waiting();
    narrowed.resize(Size { columns: 4, ..Size::DEFAULT });
    assert_eq!(narrowed.around_cursor().nearby, "y\ny\ny\ny\nlast");
}

#[test]
fn a_character_cut_in_two_does_not_cost_the_next_one() {
    let mut screen = Screen::new(Size::DEFAULT);
    let text = "д д";
    screen.write(&text.as_bytes()[..1]);
    screen.write(&text.as_bytes()[1..]);
    assert_eq!(screen.around_cursor().before, text);
}

#[test]
fn half_a_character_drawn_on_half_a_wide_one_costs_the_cells_and_keeps_the_modes() {
    let mut screen = Screen::new(Size::DEFAULT);
    screen.write("\x1b[?2004habc中".as_bytes());
    screen.resize(Size { columns: 4, ..Size::DEFAULT });
    screen.write(b"\x1b[1;4H\xd7");
    screen.write(b"\xa1");
    screen.write(b"\rok");
    assert_eq!(screen.around_cursor().nearby, "ok");
    assert_eq!(screen.reset(), b"\x1b[?2004l");
}
