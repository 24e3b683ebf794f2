//! The lines with which a user leaves a session or quits, in a form that each agent fills in.

use crate::model::Switch;

/// The commands of one agent. A command is the first word of a line.
pub struct Commands {
    /// Commands that start an empty session.
    pub new_session: &'static [&'static str],
    /// Commands that go on in a copy of the session.
    pub fork: &'static [&'static str],
    /// Commands that open an earlier session if an argument names it.
    pub resume_by_name: &'static [&'static str],
    /// Commands that, without an argument, open a list of sessions from which the next Enter picks.
    pub open_picker: &'static [&'static str],
    /// Whole lines that quit the agent, although they have no slash.
    pub quit: &'static [&'static str],
}

/// What a submitted line does, if it is one of an agent's [`Commands`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CommandEffect {
    Switch(Switch),
    OpenPicker,
    Quit,
}

impl Commands {
    pub const NONE: Self = Self { new_session: &[], fork: &[], resume_by_name: &[], open_picker: &[], quit: &[] };

    /// Whether any command makes the agent leave its session for another.
    pub fn can_switch(&self) -> bool {
        [self.new_session, self.fork, self.resume_by_name, self.open_picker].iter().any(|list| !list.is_empty())
    }

    /// What a submitted line does. `line` must have no white space at either end.
    pub(super) fn effect_of(&self, line: &[u8]) -> Option<CommandEffect> {
        let mut words = line.split(u8::is_ascii_whitespace);
        let command = words.next()?;
        let has_argument = words.next().is_some();
        let is_in = |list: &[&str]| list.iter().any(|known| known.as_bytes() == command);

        if is_in(self.new_session) {
            Some(CommandEffect::Switch(Switch::ToEmpty))
        } else if is_in(self.fork) || (has_argument && is_in(self.resume_by_name)) {
            Some(CommandEffect::Switch(Switch::ToEarlier))
        } else if !has_argument && is_in(self.open_picker) {
            Some(CommandEffect::OpenPicker)
        } else if !has_argument && is_in(self.quit) {
            Some(CommandEffect::Quit)
        } else {
            None
        }
    }
}
