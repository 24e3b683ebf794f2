//! Random output for the tests.

use fastrand::Rng;

use crate::pane_link::wire::Size;

const NARROW_TEXT: [&str; 6] = ["a", "word-", "some.longer.run.of.text", "д", "e\u{301}", "\x1b(0lqk\x1b(B"];
const WIDE_TEXT: [&str; 2] = ["中", "文字"];
const STYLES: [&str; 12] =
    ["0", "", "1", "2;3", "4", "4:3", "7;9", "22;24", "31", "94;42", "38;5;200;49", "48;2;1;2;3;39"];
const OTHER_SEQUENCES: [&str; 22] = [
    "\t",
    "\x08",
    "\x0e",
    "\x0f",
    "\x1b)0",
    "\x1b[6n",
    "\x1b[c",
    "\x1b]2;",
    "\x07",
    "\x1bP",
    "\x1b\\",
    "\x1b[",
    "\x1b",
    "\x1b7",
    "\x1b8",
    "\x1bc",
    "\x1b[!p",
    "\x1b[2J",
    "\x1b[?7l",
    "\x1b[?7h",
    "\x1b[?47h",
    "\x1b[?1049l",
];

fn pick(random: &mut Rng, choices: &[&str]) -> String {
    choices[random.usize(..choices.len())].to_owned()
}

fn style(random: &mut Rng) -> String {
    format!("\x1b[{}m", pick(random, &STYLES))
}

/// What a shell's commands print: lines in colours, of which some wrap.
pub(super) fn lines(random: &mut Rng, has_wide_text: bool) -> String {
    let mut output = String::new();
    for _ in 0..random.usize(1..120) {
        output += &match random.u8(..10) {
            0..3 => "\x1b[49m\r\n".into(),
            3 => style(random),
            4 if has_wide_text => pick(random, &WIDE_TEXT),
            _ => pick(random, &NARROW_TEXT),
        };
    }
    output
}

/// What a full-screen program draws. Terminals differ on a cursor that is about to wrap, so each step begins with a move.
pub(super) fn drawing(random: &mut Rng, size: Size) -> String {
    let mut output = String::new();
    for _ in 0..random.usize(1..60) {
        let (row, column) = (random.u16(1..=size.rows), random.u16(1..size.columns));
        let count = random.u16(0..4);
        output += &format!("\x1b[{row};{column}{}", pick(random, &["H", "f"]));
        output += &match random.u8(..16) {
            0..3 => format!("\x1b[{count}{}", pick(random, &["A", "B", "C", "D", "E", "F", "G", "d", "Z", "X", "P"])),
            3 => format!("\x1b[{}{}", count % 3, pick(random, &["K", "K", "J"])),
            4 => format!("\x1b[{count}{}", pick(random, &["S", "T"])),
            5 => format!("\x1b[r\x1b[{row}H\x1b[{}", pick(random, &["L", "M", "2M", "@"])),
            6 => format!("\x1b[{};{}r", count.max(1), row),
            7 => pick(random, &["\n", "\x1bM", "\x1bD", "\x1bE", "\t", "\x1bH", "\x1b[g"]),
            8 => format!("=\x1b[{}b", count * 7),
            9 => format!("\x1b[s\x1b[H{}x\x1b[u", style(random)),
            10 => pick(random, &["\x1b[?1049h", "\x1b[?1049h\x1b[Hx\x1b[?1049l"]),
            11 => "\x1b[4hi\x1b[4l\r".into(),
            12 => style(random),
            _ => String::new(),
        };
        output += &pick(random, &NARROW_TEXT);
    }
    output
}

/// All of that, cut anywhere by other sequences. Each output has its own share of those.
pub(super) fn anything(random: &mut Rng) -> String {
    let others_in_100 = random.u8(0..6);
    let mut output = String::new();
    for character in
        [drawing(random, Size { rows: 7, columns: 30, ..Size::DEFAULT }), lines(random, true)].concat().chars()
    {
        if random.u8(..100) < others_in_100 {
            output += &pick(random, &OTHER_SEQUENCES);
            output += &pick(random, &WIDE_TEXT);
        }
        output.push(character);
    }
    if random.bool() {
        output += &format!("\x1b[r\x1b[?1049l{}{}", lines(random, true), lines(random, true));
    }
    output
}
