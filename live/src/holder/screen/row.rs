//! A row of cells as the output that draws it.

use alacritty_terminal::term::cell::{Cell, Flags};

use super::style;

pub(super) const ERASE_TO_END: &str = "\x1b[K";

#[derive(Clone, Default)]
pub(super) struct Row {
    /// This begins and ends in the default style.
    pub text: String,
    /// The text fills the row, and its line goes on in the next.
    pub wraps: bool,
}

impl Row {
    /// `next` is the row below, if there is one.
    pub(super) fn new(cells: &[Cell], next: Option<&[Cell]>) -> Self {
        // A terminal wraps only when it is given more text.
        if let Some(next) = next
            && wraps(cells)
            && !trim_end(next).is_empty()
        {
            let has_gap = next[0].flags.contains(Flags::WIDE_CHAR) && has_flag(cells, Flags::LEADING_WIDE_CHAR_SPACER);
            return Self { text: styled_text(&cells[..cells.len() - usize::from(has_gap)]), wraps: true };
        }
        Self { text: last_row_text(cells), wraps: false }
    }
}

fn has_flag(cells: &[Cell], flag: Flags) -> bool {
    cells.last().is_some_and(|last| last.flags.contains(flag))
}

pub(super) fn wraps(cells: &[Cell]) -> bool {
    has_flag(cells, Flags::WRAPLINE)
}

/// Leaves out the cells at the end that erasing would leave, all in one background colour.
pub(super) fn trim_end(cells: &[Cell]) -> &[Cell] {
    let Some(last) = cells.last() else { return cells };
    let erased = Cell::from(last.bg);
    let length = cells.iter().rposition(|cell| *cell != erased).map_or(0, |index| index + 1);
    &cells[..length]
}

/// The text of a row with which a line ends. Its coloured rest is erased and not filled, so that it fits any width.
pub(super) fn last_row_text(cells: &[Cell]) -> String {
    let text_cells = trim_end(cells);
    let mut text = styled_text(text_cells);
    if let Some(erased) = cells.get(text_cells.len())
        && *erased != Cell::default()
    {
        style::push_change(&mut text, &Cell::default(), erased);
        text += ERASE_TO_END;
        style::push_change(&mut text, erased, &Cell::default());
    }
    text
}

pub(super) fn styled_text(cells: &[Cell]) -> String {
    let default = Cell::default();
    let mut text = String::with_capacity(cells.len());
    let mut previous = &default;
    for cell in cells.iter().filter(|cell| !is_second_half(cell)) {
        style::push_change(&mut text, previous, cell);
        push_characters(&mut text, cell);
        previous = cell;
    }
    style::push_change(&mut text, previous, &default);
    text
}

pub(super) fn plain_text(cells: &[Cell]) -> String {
    let mut text = String::new();
    for cell in cells.iter().filter(|cell| !is_second_half(cell)) {
        push_characters(&mut text, cell);
    }
    text
}

pub(super) fn is_second_half(cell: &Cell) -> bool {
    cell.flags.contains(Flags::WIDE_CHAR_SPACER)
}

fn push_characters(text: &mut String, cell: &Cell) {
    text.push(cell.c);
    if let Some(marks) = cell.zerowidth() {
        text.extend(marks);
    }
}
