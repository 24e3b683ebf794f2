//! The bytes that a terminal sends for keys, named as tmux names them.

const ESCAPE: &str = "\x1b";
// The bits of xterm's parameter for modifiers, which is their sum plus one.
const SHIFT: u8 = 1;
const META: u8 = 2;
const CTRL: u8 = 4;

/// Keys that send one character.
const CHARACTER_KEYS: [(&str, char); 5] =
    [("enter", '\r'), ("escape", '\x1b'), ("tab", '\t'), ("space", ' '), ("bspace", '\x7f')];
/// Keys that send `CSI` or `SS3`, and a letter.
const CURSOR_KEYS: [(&str, char); 6] =
    [("up", 'A'), ("down", 'B'), ("right", 'C'), ("left", 'D'), ("home", 'H'), ("end", 'F')];
/// Keys that send `SS3` and a letter.
const FIRST_FUNCTION_KEYS: [(&str, char); 4] = [("f1", 'P'), ("f2", 'Q'), ("f3", 'R'), ("f4", 'S')];
/// Keys that send `CSI`, a number and `~`.
const NUMBERED_KEYS: [(&str, u8); 18] = [
    ("ic", 2),
    ("insert", 2),
    ("dc", 3),
    ("delete", 3),
    ("ppage", 5),
    ("pageup", 5),
    ("pgup", 5),
    ("npage", 6),
    ("pagedown", 6),
    ("pgdn", 6),
    ("f5", 15),
    ("f6", 17),
    ("f7", 18),
    ("f8", 19),
    ("f9", 20),
    ("f10", 21),
    ("f11", 23),
    ("f12", 24),
];

/// A word that names no key is typed as it is. A program that has asked for `application_cursor` keys gets those.
pub(crate) fn encode(names: &[String], application_cursor: bool) -> String {
    names.iter().map(|name| encode_key(name, application_cursor).unwrap_or_else(|| name.clone())).collect()
}

fn encode_key(name: &str, application_cursor: bool) -> Option<String> {
    let (modifiers, key) = split_modifiers(name);
    if let Some(letter) = find(&CURSOR_KEYS, key).or(find(&FIRST_FUNCTION_KEYS, key)) {
        return Some(match modifiers {
            0 if application_cursor || find(&CURSOR_KEYS, key).is_none() => format!("\x1bO{letter}"),
            0 => format!("\x1b[{letter}"),
            _ => format!("\x1b[1;{}{letter}", modifiers + 1),
        });
    }
    if let Some(number) = find(&NUMBERED_KEYS, key) {
        return Some(if modifiers == 0 {
            format!("\x1b[{number}~")
        } else {
            format!("\x1b[{number};{}~", modifiers + 1)
        });
    }

    let meta = if modifiers & META == 0 { "" } else { ESCAPE };
    if key.eq_ignore_ascii_case("btab") || (key.eq_ignore_ascii_case("tab") && modifiers & SHIFT != 0) {
        return Some(format!("{meta}\x1b[Z"));
    }
    let character = find(&CHARACTER_KEYS, key).or(key.parse().ok())?;
    let character = match (character, modifiers & !META) {
        (_, 0) => character,
        ('a'..='z', SHIFT) => character.to_ascii_uppercase(),
        ('?', CTRL) => '\x7f',
        ('/' | '-', CTRL) => '\x1f',
        (' ' | '@'..='_' | 'a'..='z', CTRL) => char::from(character as u8 & 0x1f),
        // Keys such as Shift-Enter have only the sequence of the kitty keyboard protocol.
        _ => return Some(format!("\x1b[{};{}u", u32::from(character), modifiers + 1)),
    };
    Some(format!("{meta}{character}"))
}

fn split_modifiers(mut name: &str) -> (u8, &str) {
    let mut modifiers = 0;
    loop {
        let (modifier, length) = match name.as_bytes() {
            [b'C' | b'c', b'-', _, ..] => (CTRL, 2),
            [b'M' | b'm', b'-', _, ..] => (META, 2),
            [b'S' | b's', b'-', _, ..] => (SHIFT, 2),
            [b'^', _, ..] => (CTRL, 1),
            _ => return (modifiers, name),
        };
        modifiers |= modifier;
        name = &name[length..];
    }
}

fn find<T: Copy>(keys: &[(&str, T)], wanted: &str) -> Option<T> {
    keys.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|&(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sent_as_xterm_sends_them_and_other_words_as_text() {
        let cases = [
            ("Enter escape BSpace y é", "\r\x1b\x7fyé"),
            ("C-c ^D C-Space M-x C-M-a S-a", "\x03\x04\0\x1bx\x1b\x01A"),
            ("Up C-Left F1 F12 S-PgUp", "\x1b[A\x1b[1;5D\x1bOP\x1b[24~\x1b[5;2~"),
            ("BTab S-Tab S-Enter M-Enter", "\x1b[Z\x1b[Z\x1b[13;2u\x1b\r"),
            ("hello C- c-section ^", "helloC-c-section^"),
        ];
        for (names, bytes) in cases {
            assert_eq!(encode(&names.split(' ').map(String::from).collect::<Vec<_>>(), false), bytes);
        }
        assert_eq!(encode(&["Up".into()], true), "\x1bOA");
    }
}
