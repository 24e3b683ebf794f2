//! A pane's rows as text, as a holder, tmux or a saved screen gives them, and making that text safe to print.

use alacritty_terminal::vte::ansi::StandardCharset;
use alacritty_terminal::vte::{Params, Parser, Perform};
use paneward_engine::Time;
use paneward_support::text::safe;
use serde::{Deserialize, Serialize};

/// Whether text keeps its colours and attributes, as SGR sequences.
#[derive(Clone, Copy, PartialEq)]
pub enum Styles {
    Drop,
    Keep,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ScreenText {
    /// How many of the rows are above the screen.
    pub scrollback_rows: usize,
    /// A line for each row. It may have any control sequence.
    pub text: String,
    /// When a key was last pressed in the pane, on the boot clock. Only a holder knows.
    #[serde(skip)]
    pub last_key_at: Option<Time>,
}

impl ScreenText {
    /// The screen after at most `scrollback_rows` of scrollback, without the blank rows at its end.
    pub(crate) fn printable(&self, scrollback_rows: usize, styles: Styles) -> String {
        let mut filter = Filter { styles, output: String::new(), row_end: 0, text_end: 0, is_line_drawing: false };
        let mut skipped_bytes = 0;
        for (index, row) in self.text.split('\n').enumerate() {
            // A sequence that one row leaves open must not swallow the next.
            Parser::new().advance(&mut filter, row.as_bytes());
            filter.end_row();
            if index < self.scrollback_rows.saturating_sub(scrollback_rows) {
                skipped_bytes = filter.output.len();
            }
        }
        let mut output = filter.output.get(skipped_bytes..filter.text_end).unwrap_or_default().to_owned();
        if output.contains('\x1b') {
            output.insert_str(output.len() - 1, "\x1b[0m");
        }
        output
    }
}

/// Passes on characters and SGR sequences, and nothing else.
struct Filter {
    styles: Styles,
    output: String,
    /// Where the last character or sequence of `output` ends, apart from spaces.
    row_end: usize,
    /// Where the last row with any text ends.
    text_end: usize,
    /// tmux gives line drawing as letters, between the characters SO and SI.
    is_line_drawing: bool,
}

impl Filter {
    fn end_row(&mut self) {
        let row_start = self.output.rfind('\n').map_or(0, |end| end + 1);
        self.output.truncate(self.row_end.max(row_start));
        self.output.push('\n');
        if self.text_end > row_start {
            self.text_end = self.output.len();
        }
    }
}

impl Perform for Filter {
    fn print(&mut self, character: char) {
        let charset =
            if self.is_line_drawing { StandardCharset::SpecialCharacterAndLineDrawing } else { StandardCharset::Ascii };
        self.output += &safe(charset.map(character).encode_utf8(&mut [0; 4]));
        if character != ' ' {
            self.row_end = self.output.len();
            self.text_end = self.output.len();
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            0x0e => self.is_line_drawing = true,
            0x0f => self.is_line_drawing = false,
            // Later releases of tmux keep tabs.
            b'\t' => self.output.push('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, marks: &[u8], _is_too_long: bool, final_byte: char) {
        if self.styles == Styles::Keep && marks.is_empty() && final_byte == 'm' {
            let numbers = |parameter: &[u16]| parameter.iter().map(u16::to_string).collect::<Vec<_>>().join(":");
            self.output += &format!("\x1b[{}m", parameters.iter().map(numbers).collect::<Vec<_>>().join(";"));
            self.row_end = self.output.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_and_styles_get_through() {
        let text =
            "old\nnew\x1b]52;c;open\n\x1b[1;38:5:2ma\x1b[2J\x1b[>4;2m\u{9b}\u{202e}\x07\x0eq\x0f  \n\nb\n\x1b[m\n  ";
        let screen = ScreenText { scrollback_rows: 2, text: text.into(), last_key_at: None };
        assert_eq!(screen.printable(1, Styles::Drop), "new\na\\u{202e}─\n\nb\n");
        assert_eq!(screen.printable(0, Styles::Keep), "\x1b[1;38:5:2ma\\u{202e}─\n\nb\x1b[0m\n");
    }
}
