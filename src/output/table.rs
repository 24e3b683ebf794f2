//! A table whose columns are aligned with spaces.

use std::io::{self, Write};

use anstyle::Style;
use paneward_support::text;

use super::style::{DIM, PLAIN};

/// The text may be untrusted, and is made safe when the table is written.
pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn plain(text: impl ToString) -> Self {
        Self::styled(text, PLAIN)
    }

    pub fn styled(text: impl ToString, style: Style) -> Self {
        Self { text: text.to_string(), style }
    }

    /// A dash stands for a value that is missing.
    pub fn or_dash(text: Option<impl ToString>) -> Self {
        match text {
            Some(text) => Self::plain(text),
            None => Self::plain("-"),
        }
    }
}

pub struct Table<const COLUMNS: usize> {
    /// The first row is the header.
    rows: Vec<[Cell; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(header: [&str; COLUMNS]) -> Self {
        Self { rows: vec![header.map(|title| Cell::styled(title, DIM))] }
    }

    pub fn push(&mut self, row: [Cell; COLUMNS]) {
        self.rows.push(row);
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.lines().iter().try_for_each(|line| writeln!(out, "{line}"))
    }

    /// The header and each row, styled and safe to print.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut texts: Vec<Vec<String>> = Vec::new();
        for row in &self.rows {
            texts.push(row.iter().map(|cell| cell.text.clone()).collect());
        }
        for (row, padded_texts) in self.rows.iter().zip(text::table(&texts)) {
            let mut columns = Vec::new();
            for (column, padded) in padded_texts.iter().enumerate() {
                let text = if column + 1 == COLUMNS { padded.trim_end() } else { padded };
                let style = row[column].style;
                columns.push(format!("{style}{text}{style:#}"));
            }
            lines.push(columns.join("  "));
        }
        lines
    }
}
