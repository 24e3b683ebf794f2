//! The cells and the cursor, in a terminal of the alacritty_terminal crate.
//!
//! That terminal's own history takes 24 bytes for each cell, used or not. So it is given none, and whatever can scroll
//! goes through this file, which first moves the top rows to the [`Scrollback`]. Rows and columns count from 0.

use std::ops::Range;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::{Cursor, Dimensions, Grid};
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{CharsetIndex, ClearMode, Handler, StandardCharset};
use unicode_width::UnicodeWidthChar;

use super::modes::{AUTO_WRAP, Modes};
use super::row::{self, Row};
use super::scrollback::Scrollback;
use crate::pane_link::wire::Size;

/// A wide character needs two columns, and wrapping two rows.
const MIN_CELLS_ACROSS: u16 = 2;
const MAX_CELLS_ACROSS: u16 = 1000;
/// Further combining marks on one character are dropped.
const MAX_MARKS: usize = 8;
const TAB_WIDTH: usize = 8;

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.rows.clamp(MIN_CELLS_ACROSS, MAX_CELLS_ACROSS).into()
    }

    fn columns(&self) -> usize {
        self.columns.clamp(MIN_CELLS_ACROSS, MAX_CELLS_ACROSS).into()
    }
}

pub(super) struct Emulator {
    pub term: Term<VoidListener>,
    pub scrollback: Scrollback,
    pub modes: Modes,
    /// The answers to queries, until they are taken.
    pub replies: String,
    /// The parser sets this at an escape, and whatever ends a sequence clears it.
    pub is_in_sequence: bool,
    /// In ascending order.
    pub tab_stops: Vec<usize>,
    /// Positions count from the top of the scrolling region.
    pub is_origin_mode: bool,
    pub is_insert_mode: bool,
    region: Range<usize>,
    charset: CharsetIndex,
    /// ASCII text that has yet to be written. A run of it is much faster than a character at a time.
    text: Vec<u8>,
    last_printed: Option<char>,
}

pub(super) fn default_tab_stops(columns: usize) -> Vec<usize> {
    (TAB_WIDTH..columns).step_by(TAB_WIDTH).collect()
}

/// A row's number is at most [`MAX_CELLS_ACROSS`].
pub(super) fn line(row: usize) -> Line {
    Line(row as i32)
}

pub(super) fn position_of(cursor: &Cursor<Cell>) -> (usize, usize) {
    (cursor.point.line.0 as usize, cursor.point.column.0)
}

pub(super) fn row_of(grid: &Grid<Cell>, number: usize) -> Row {
    let next = (number + 1 < grid.screen_lines()).then(|| &grid[line(number + 1)][..]);
    Row::new(&grid[line(number)][..], next)
}

/// The state.
impl Emulator {
    pub(super) fn new(size: Size, scrollback: Scrollback) -> Self {
        Self {
            term: Term::new(Config { scrolling_history: 0, ..Config::default() }, &size, VoidListener),
            scrollback,
            modes: Modes::default(),
            replies: String::new(),
            is_in_sequence: false,
            tab_stops: default_tab_stops(size.columns()),
            is_origin_mode: false,
            is_insert_mode: false,
            region: 0..size.screen_lines(),
            charset: CharsetIndex::G0,
            text: Vec::new(),
            last_printed: None,
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.term.screen_lines()
    }

    pub(super) fn columns(&self) -> usize {
        self.term.columns()
    }

    pub(super) fn cells(&self, row: usize) -> &[Cell] {
        &self.term.grid()[line(row)][..]
    }

    /// How many rows there are down to the last with any text.
    pub(super) fn used_rows(&self) -> usize {
        (0..self.rows()).rfind(|&number| !row::trim_end(self.cells(number)).is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn cursor(&self) -> &Cursor<Cell> {
        &self.term.grid().cursor
    }

    pub(super) fn cursor_mut(&mut self) -> &mut Cursor<Cell> {
        &mut self.term.grid_mut().cursor
    }

    /// The cursor's row and column.
    pub(super) fn position(&self) -> (usize, usize) {
        position_of(self.cursor())
    }

    /// The last column has been written, so the next character begins a new row.
    pub(super) fn is_wrap_pending(&self) -> bool {
        self.cursor().input_needs_wrap
    }

    /// The rows that scroll.
    pub(super) fn region(&self) -> Range<usize> {
        self.region.clone()
    }

    pub(super) fn has_region(&self) -> bool {
        self.region != (0..self.rows())
    }

    pub(super) fn is_alternate(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    pub(super) fn scrolls_whole_screen(&self) -> bool {
        !self.has_region() && !self.is_alternate()
    }

    pub(super) fn charset(&self) -> CharsetIndex {
        self.charset
    }

    pub(super) fn set_charset(&mut self, charset: CharsetIndex) {
        self.charset = charset;
        self.term.set_active_charset(charset);
    }

    /// Lends the main screen's cells, also while the alternate screen is shown.
    pub(super) fn with_main_screen<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        if !self.is_alternate() {
            return look(self);
        }
        // Entering the alternate screen erases it, so its cells are set aside meanwhile.
        let alternate = std::mem::replace(self.term.grid_mut(), Grid::new(2, 2, 0));
        self.term.swap_alt();
        let seen = look(self);
        self.term.swap_alt();
        *self.term.grid_mut() = alternate;
        seen
    }

    pub(super) fn main_cursor(&mut self) -> Cursor<Cell> {
        self.with_main_screen(|main| main.cursor().clone())
    }

    /// DECSTR, which leaves the cells and the cursor's position as they are.
    pub(super) fn soft_reset(&mut self) {
        let point = self.cursor().point;
        self.is_origin_mode = false;
        self.is_insert_mode = false;
        self.set_region(0..self.rows());
        self.set_charset(CharsetIndex::G0);
        self.modes.soft_reset();
        *self.cursor_mut() = Cursor { point, ..Cursor::default() };
    }

    /// RIS. The scrollback stays.
    pub(super) fn reset(&mut self) {
        self.soft_reset();
        self.switch_screen(false);
        self.erase_screen();
        self.term.reset_state();
        self.modes = Modes::default();
        self.tab_stops = default_tab_stops(self.columns());
    }

    pub(super) fn switch_screen(&mut self, to_alternate: bool) {
        if to_alternate != self.is_alternate() {
            self.term.swap_alt();
        }
    }
}

/// Writing text.
impl Emulator {
    /// Call [`Self::flush_text`] before anything else.
    #[inline]
    pub(super) fn queue_character(&mut self, character: char) {
        if matches!(character, ' '..='~') {
            self.text.push(character as u8);
        } else {
            self.flush_text();
            self.write_character(character);
        }
    }

    pub(super) fn flush_text(&mut self) {
        let Some(&last) = self.text.last() else { return };
        let mut text = std::mem::take(&mut self.text);
        if self.is_insert_mode || self.cursor().charsets[self.charset] != StandardCharset::Ascii {
            for &byte in &text {
                self.write_character(byte.into());
            }
        } else {
            self.write_ascii(&text);
            self.last_printed = Some(last.into());
        }
        text.clear();
        self.text = text;
    }

    fn write_ascii(&mut self, mut text: &[u8]) {
        while !text.is_empty() {
            if self.is_wrap_pending() {
                self.wrap();
            }
            let (row, start) = self.position();
            let (run, rest) = text.split_at(text.len().min(self.columns() - start));
            let end = start + run.len();
            let pen = self.cursor().template.clone();
            for (cell, &byte) in self.cells_to_replace(row, start..end).iter_mut().zip(run) {
                *cell = Cell { c: byte.into(), ..pen.clone() };
            }
            self.move_to(row, end);
            self.cursor_mut().input_needs_wrap = end == self.columns();
            text = rest;
        }
    }

    fn write_character(&mut self, character: char) {
        let width = match character.width() {
            Some(0) => return self.add_mark(character),
            Some(width) => width.min(2),
            None => return,
        };
        if self.is_wrap_pending() {
            self.wrap();
        }
        if self.position().1 + width > self.columns() {
            if !self.modes.is_on(AUTO_WRAP) {
                return;
            }
            let gap = self.term.grid_mut().cursor_cell();
            gap.flags.set(Flags::LEADING_WIDE_CHAR_SPACER, gap.c == ' ' && !row::is_second_half(gap));
            self.wrap();
        }
        if self.is_insert_mode {
            self.insert_cells(width);
        }
        let (row, column) = self.position();
        self.cells_to_replace(row, column..column + width).fill(Cell::default());
        self.term.input(character);
        self.last_printed = Some(character);
    }

    fn add_mark(&mut self, mark: char) {
        let (row, column) = self.position();
        let before_cursor = &self.cells(row)[..column + usize::from(self.is_wrap_pending())];
        let Some(base) = before_cursor.iter().rfind(|cell| !row::is_second_half(cell)) else { return };
        if base.zerowidth().map_or(0, <[char]>::len) < MAX_MARKS {
            self.term.input(mark);
        }
    }

    /// REP, which stops at the end of the row as in tmux.
    pub(super) fn repeat(&mut self, count: usize) {
        let Some(character) = self.last_printed else { return };
        let room = self.columns() - self.position().1 - usize::from(self.is_wrap_pending());
        for _ in 0..count.min(room) {
            self.queue_character(character);
        }
    }

    fn wrap(&mut self) {
        self.cursor_mut().input_needs_wrap = false;
        if self.modes.is_on(AUTO_WRAP) {
            self.term.grid_mut().cursor_cell().flags.insert(Flags::WRAPLINE);
            self.term.carriage_return();
            self.line_feed();
        }
    }

    /// Blanks a wide character whose halves are about to be parted at this column.
    fn split_at(&mut self, row: usize, column: usize) {
        if column > 0 && self.cells(row).get(column).is_some_and(row::is_second_half) {
            let cells = &mut self.term.grid_mut()[line(row)];
            cells[Column(column - 1)].clear_wide();
            cells[Column(column)].flags.remove(Flags::WIDE_CHAR_SPACER);
        }
    }

    fn cells_to_replace(&mut self, row: usize, columns: Range<usize>) -> &mut [Cell] {
        self.split_at(row, columns.start);
        self.split_at(row, columns.end);
        &mut self.term.grid_mut()[line(row)][Column(columns.start)..Column(columns.end)]
    }
}

/// Moving the cursor, and scrolling.
impl Emulator {
    /// A position beyond the screen is taken as its edge.
    pub(super) fn move_to(&mut self, row: usize, column: usize) {
        let point = Point::new(line(row.min(self.rows() - 1)), Column(column.min(self.columns() - 1)));
        let cursor = self.cursor_mut();
        cursor.point = point;
        cursor.input_needs_wrap = false;
    }

    /// Moves to a position as the program counts it.
    pub(super) fn address(&mut self, row: usize, column: usize) {
        let rows = if self.is_origin_mode { self.region() } else { 0..self.rows() };
        self.move_to((rows.start + row).min(rows.end - 1), column);
    }

    /// The cursor does not cross a margin of the scrolling region on its way out.
    pub(super) fn move_up(&mut self, count: usize, column: usize) {
        let (row, _column) = self.position();
        let top = if row >= self.region.start { self.region.start } else { 0 };
        self.move_to(row.saturating_sub(count).max(top), column);
    }

    pub(super) fn move_down(&mut self, count: usize, column: usize) {
        let (row, _column) = self.position();
        let end = if row < self.region.end { self.region.end } else { self.rows() };
        self.move_to((row + count).min(end - 1), column);
    }

    pub(super) fn tab_forward(&mut self, count: usize) {
        let (row, column) = self.position();
        let stop = self.tab_stops.iter().filter(|&&stop| stop > column).nth(count - 1);
        if !self.is_wrap_pending() {
            self.move_to(row, stop.copied().unwrap_or(usize::MAX));
        }
    }

    pub(super) fn tab_back(&mut self, count: usize) {
        let (row, column) = self.position();
        let stop = self.tab_stops.iter().rev().filter(|&&stop| stop < column).nth(count - 1);
        self.move_to(row, stop.copied().unwrap_or(0));
    }

    pub(super) fn set_tab_stop(&mut self, is_set: bool) {
        let (_row, column) = self.position();
        match self.tab_stops.binary_search(&column) {
            Err(index) if is_set => self.tab_stops.insert(index, column),
            Ok(index) if !is_set => {
                self.tab_stops.remove(index);
            }
            _ => {}
        }
    }

    /// A region of less than two rows is refused.
    pub(super) fn set_region(&mut self, rows: Range<usize>) {
        let rows = rows.start..rows.end.min(self.rows());
        if rows.len() >= 2 {
            self.term.set_scrolling_region(rows.start + 1, Some(rows.end));
            self.region = rows;
            self.address(0, 0);
        }
    }

    pub(super) fn line_feed(&mut self) {
        if self.position().0 + 1 == self.region.end {
            self.scroll_up(1);
        } else {
            self.term.linefeed();
        }
    }

    pub(super) fn scroll_up(&mut self, count: usize) {
        let count = count.min(self.region.len());
        if self.region.start == 0 {
            self.keep_top_rows(count);
        }
        self.term.scroll_up(count);
    }

    fn keep_top_rows(&mut self, count: usize) {
        if !self.is_alternate() {
            for number in 0..count {
                self.scrollback.push(row_of(self.term.grid(), number));
            }
        }
    }
}

/// Erasing, inserting and deleting.
impl Emulator {
    pub(super) fn erase_cells(&mut self, columns: Range<usize>) {
        let (row, _column) = self.position();
        let columns = columns.start..columns.end.min(self.columns());
        let background = self.cursor().template.bg;
        self.cells_to_replace(row, columns).fill_with(|| Cell::from(background));
    }

    pub(super) fn erase_to_end_of_row(&mut self) {
        if !self.is_wrap_pending() {
            self.erase_cells(self.position().1..self.columns());
        }
    }

    pub(super) fn erase_rows(&mut self, rows: Range<usize>) {
        if !rows.is_empty() {
            self.term.grid_mut().reset_region(line(rows.start)..line(rows.end));
        }
    }

    /// What the main screen showed goes to the scrollback, as in most terminals.
    pub(super) fn erase_screen(&mut self) {
        if self.is_alternate() {
            return self.term.clear_screen(ClearMode::All);
        }
        self.keep_top_rows(self.used_rows());
        self.scrollback.note_cleared_screen();
        self.erase_rows(0..self.rows());
    }

    pub(super) fn insert_cells(&mut self, count: usize) {
        let (row, column) = self.position();
        let count = count.min(self.columns() - column);
        self.split_at(row, column);
        self.split_at(row, self.columns() - count);
        self.term.insert_blank(count);
    }

    pub(super) fn delete_cells(&mut self, count: usize) {
        let (row, column) = self.position();
        let count = count.min(self.columns() - column);
        self.split_at(row, column);
        self.split_at(row, column + count);
        self.term.delete_chars(count);
    }
}
