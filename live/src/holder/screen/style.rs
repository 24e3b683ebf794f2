//! A cell's colours, attributes and link: reading them from sequences, and writing the sequences that set them.

use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi::{Color, NamedColor, Rgb};
use alacritty_terminal::vte::{Params, ParamsIter};

/// The cells of a longer link are kept without it.
const MAX_LINK_BYTES: usize = 1024;
/// Each attribute, and the parameter that sets it.
const ATTRIBUTES: [(Flags, &str); 11] = [
    (Flags::BOLD, "1"),
    (Flags::DIM, "2"),
    (Flags::ITALIC, "3"),
    (Flags::UNDERLINE, "4"),
    (Flags::DOUBLE_UNDERLINE, "4:2"),
    (Flags::UNDERCURL, "4:3"),
    (Flags::DOTTED_UNDERLINE, "4:4"),
    (Flags::DASHED_UNDERLINE, "4:5"),
    (Flags::INVERSE, "7"),
    (Flags::HIDDEN, "8"),
    (Flags::STRIKEOUT, "9"),
];
/// The flags that say where a cell is in a character or a line, and nothing of its style.
const LAYOUT: Flags =
    Flags::WRAPLINE.union(Flags::WIDE_CHAR).union(Flags::WIDE_CHAR_SPACER).union(Flags::LEADING_WIDE_CHAR_SPACER);
/// The colours that have parameters of their own. A terminal may show bold text in them otherwise than in an indexed one.
const NAMED_COLOURS: [NamedColor; 16] = [
    NamedColor::Black,
    NamedColor::Red,
    NamedColor::Green,
    NamedColor::Yellow,
    NamedColor::Blue,
    NamedColor::Magenta,
    NamedColor::Cyan,
    NamedColor::White,
    NamedColor::BrightBlack,
    NamedColor::BrightRed,
    NamedColor::BrightGreen,
    NamedColor::BrightYellow,
    NamedColor::BrightBlue,
    NamedColor::BrightMagenta,
    NamedColor::BrightCyan,
    NamedColor::BrightWhite,
];
// The first parameter of each range of colours.
const FOREGROUND: u16 = 30;
const BACKGROUND: u16 = 40;

/// Carries out an SGR sequence on `pen`, the style of what is written next.
pub(super) fn apply(pen: &mut Cell, parameters: &Params) {
    let named = |index: u16| Color::Named(NAMED_COLOURS[usize::from(index)]);
    let mut parameters = parameters.iter();
    while let Some(parameter) = parameters.next() {
        match *parameter {
            [0] => {
                // A link is no attribute, and outlasts a reset.
                let link = pen.hyperlink();
                *pen = Cell::default();
                pen.set_hyperlink(link);
            }
            [1] => pen.flags.insert(Flags::BOLD),
            [2] => pen.flags.insert(Flags::DIM),
            [3] => pen.flags.insert(Flags::ITALIC),
            [4, 0] | [24] => underline(pen, Flags::empty()),
            [4, 2] | [21] => underline(pen, Flags::DOUBLE_UNDERLINE),
            [4, 3] => underline(pen, Flags::UNDERCURL),
            [4, 4] => underline(pen, Flags::DOTTED_UNDERLINE),
            [4, 5] => underline(pen, Flags::DASHED_UNDERLINE),
            [4, ..] => underline(pen, Flags::UNDERLINE),
            [7] => pen.flags.insert(Flags::INVERSE),
            [8] => pen.flags.insert(Flags::HIDDEN),
            [9] => pen.flags.insert(Flags::STRIKEOUT),
            [22] => pen.flags.remove(Flags::DIM_BOLD),
            [23] => pen.flags.remove(Flags::ITALIC),
            [27] => pen.flags.remove(Flags::INVERSE),
            [28] => pen.flags.remove(Flags::HIDDEN),
            [29] => pen.flags.remove(Flags::STRIKEOUT),
            [number @ 30..=37] => pen.fg = named(number - 30),
            [number @ 40..=47] => pen.bg = named(number - 40),
            [number @ 90..=97] => pen.fg = named(number - 90 + 8),
            [number @ 100..=107] => pen.bg = named(number - 100 + 8),
            [38, ..] => pen.fg = read_colour(parameter, &mut parameters).unwrap_or(pen.fg),
            [48, ..] => pen.bg = read_colour(parameter, &mut parameters).unwrap_or(pen.bg),
            [58, ..] => pen.set_underline_color(read_colour(parameter, &mut parameters)),
            [39] => pen.fg = Color::Named(NamedColor::Foreground),
            [49] => pen.bg = Color::Named(NamedColor::Background),
            [59] => pen.set_underline_color(None),
            _ => {}
        }
    }
}

fn underline(pen: &mut Cell, kind: Flags) {
    pen.flags.remove(Flags::ALL_UNDERLINES);
    pen.flags.insert(kind);
}

/// A colour's numbers follow within its parameter after colons, or else as further parameters.
fn read_colour(parameter: &[u16], further: &mut ParamsIter) -> Option<Color> {
    match *parameter {
        [_] => colour_from(further.filter_map(|numbers| numbers.first().copied())),
        [_, 2, _colour_space, red, green, blue] => colour_from([2, red, green, blue].into_iter()),
        _ => colour_from(parameter.iter().skip(1).copied()),
    }
}

fn colour_from(mut numbers: impl Iterator<Item = u16>) -> Option<Color> {
    let mut next = || u8::try_from(numbers.next()?).ok();
    match next()? {
        2 => Some(Color::Spec(Rgb { r: next()?, g: next()?, b: next()? })),
        5 => Some(Color::Indexed(next()?)),
        _ => None,
    }
}

/// An empty address ends the link.
pub(super) fn set_link(pen: &mut Cell, address: &[u8]) {
    let is_kept = (1..=MAX_LINK_BYTES).contains(&address.len()) && address.iter().all(u8::is_ascii_graphic);
    let address = String::from_utf8_lossy(address);
    pen.set_hyperlink(is_kept.then(|| Hyperlink::new(Some(""), address.into_owned())));
}

/// Adds the sequences that take a terminal from one cell's style to another's.
#[inline]
pub(super) fn push_change(output: &mut String, from: &Cell, to: &Cell) {
    let looks_the_same = from.fg == to.fg && from.bg == to.bg && from.flags - LAYOUT == to.flags - LAYOUT;
    if looks_the_same && from.extra.is_none() && to.extra.is_none() {
        return;
    }
    if !looks_the_same || from.underline_color() != to.underline_color() {
        push_attributes(output, to);
    }
    let link = to.hyperlink();
    if from.hyperlink() != link {
        *output += &format!("\x1b]8;;{}\x1b\\", link.as_ref().map_or("", Hyperlink::uri));
    }
}

fn push_attributes(output: &mut String, cell: &Cell) {
    *output += "\x1b[0";
    for (flag, parameter) in ATTRIBUTES {
        if cell.flags.contains(flag) {
            output.push(';');
            *output += parameter;
        }
    }
    push_colour(output, FOREGROUND, cell.fg);
    push_colour(output, BACKGROUND, cell.bg);
    // With colons, a terminal that does not know the colour of underlines passes over all its numbers.
    match cell.underline_color() {
        Some(Color::Indexed(index)) => *output += &format!(";58:5:{index}"),
        Some(Color::Spec(Rgb { r, g, b })) => *output += &format!(";58:2::{r}:{g}:{b}"),
        Some(Color::Named(_)) | None => {}
    }
    output.push('m');
}

fn push_colour(output: &mut String, first: u16, colour: Color) {
    *output += &match colour {
        Color::Named(name) => match name as u16 {
            index @ 0..8 => format!(";{}", first + index),
            index @ 8..16 => format!(";{}", first + 60 + index - 8),
            _default => return,
        },
        Color::Indexed(index) => format!(";{};5;{index}", first + 8),
        Color::Spec(Rgb { r, g, b }) => format!(";{};2;{r};{g};{b}", first + 8),
    };
}
