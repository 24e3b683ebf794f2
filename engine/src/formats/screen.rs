//! A terminal's screen as an agent's dialogs are read from it. It never reaches [`crate::Engine`].

/// A dialog in which an agent asks for permission. Keys have the names that tmux gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct PermissionDialog {
    /// What is asked, without the choices. It has a line [`CUT_MARK`] where the screen may lack a part.
    pub text: String,
    /// The key that allows it this once. `None` if no single key does at present.
    pub yes: Option<&'static str>,
    pub no: &'static str,
}

pub const CUT_MARK: &str = "…";

impl PermissionDialog {
    pub fn is_cut(&self) -> bool {
        self.text.lines().any(|line| line == CUT_MARK)
    }
}

pub struct Screen {
    rows: Vec<Row>,
}

#[derive(Default)]
struct Row {
    text: String,
    /// Each background colour, in SGR's numbers, with the offset in `text` from which it holds.
    backgrounds: Vec<(usize, Vec<u16>)>,
}

impl Screen {
    /// `drawn` has one line for each row, and no control sequence but SGR.
    pub fn parse(drawn: &str) -> Self {
        let mut rows = Vec::new();
        let mut background = Vec::new();
        for line in drawn.lines() {
            let mut pieces = line.split("\x1b[");
            let text = pieces.next().unwrap_or_default().to_owned();
            let mut row = Row { text, backgrounds: vec![(0, background.clone())] };
            for piece in pieces {
                let (parameters, text) = piece.split_once('m').unwrap_or(("", piece));
                apply_style(parameters, &mut background);
                row.backgrounds.push((row.text.len(), background.clone()));
                row.text.push_str(text);
            }
            rows.push(row);
        }
        Self { rows }
    }

    /// The text of each row, down to the last that has any.
    pub fn rows(&self) -> Vec<&str> {
        let mut rows: Vec<&str> = self.rows.iter().map(|row| row.text.trim_end()).collect();
        while rows.last() == Some(&"") {
            rows.pop();
        }
        rows
    }

    /// The background colour where `label` begins in a row.
    pub(crate) fn background_of(&self, row: usize, label: &str) -> Option<&[u16]> {
        let row = self.rows.get(row)?;
        let offset = row.text.find(label)?;
        let (_start, background) = row.backgrounds.iter().rfind(|(start, _)| *start <= offset)?;
        Some(background)
    }
}

fn apply_style(parameters: &str, background: &mut Vec<u16>) {
    let number = |text: &str| text.parse::<u16>().unwrap_or(0);
    let mut parameters = parameters.split(';');
    while let Some(parameter) = parameters.next() {
        let mut numbers: Vec<u16> = parameter.split(':').map(number).collect();
        // An indexed or a direct colour may go on in further parameters.
        if let [38 | 48 | 58] = numbers[..] {
            let length = if parameters.next() == Some("2") { 3 } else { 1 };
            numbers.extend(parameters.by_ref().take(length).map(number));
        }
        match numbers.first() {
            Some(0 | 49) => background.clear(),
            Some(40..=48 | 100..=107) => *background = numbers,
            _ => {}
        }
    }
}

/// The rows as one text, without their margins and without those that are empty or only a rule.
pub fn text_of_rows(rows: &[&str]) -> String {
    let is_rule = |row: &str| row.chars().all(|character| matches!(character, '─' | '╌'));
    let lines: Vec<&str> = rows.iter().map(|row| row.trim()).filter(|row| !is_rule(row)).collect();
    lines.join("\n")
}

/// The label of a choice such as `❯ 1. Yes`, if the row is the choice with this number.
pub(crate) fn choice(row: &str, number: usize) -> Option<&str> {
    row.trim_start_matches([' ', '❯', '›']).strip_prefix(&format!("{number}. "))
}
