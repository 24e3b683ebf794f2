//! What is left of a command line that an agent has overwritten with its name: its length.

use std::env::split_paths;
use std::ffi::OsString;
use std::path::Path;

use super::invocation::Invocation;

/// The first word of the command line of a script that starts with `#!/usr/bin/env node`.
const INTERPRETER: &str = "node";

#[derive(Clone, Copy)]
pub(crate) struct ErasedCommand {
    /// With a NUL after each word.
    bytes: usize,
}

impl ErasedCommand {
    /// `None` unless the name is followed by padding, which reads as empty words.
    pub(super) fn of(argv: &[OsString]) -> Option<Self> {
        let (name, padding) = argv.split_first()?;
        let is_erased = !padding.is_empty() && padding.iter().all(|word| word.is_empty());
        is_erased.then_some(Self { bytes: name.len() + argv.len() })
    }

    /// Whether this script and its interpreter left no room for an argument.
    pub(crate) fn had_only(self, script: &Path) -> bool {
        self.bytes == INTERPRETER.len() + script.as_os_str().len() + 2
    }

    /// Like [`Self::had_only`], for a script in any directory of the command's `PATH`. This does not use the disk.
    pub(super) fn may_have_had_no_arguments(self, command: &Invocation) -> bool {
        let Some(search_path) = command.environment.get("PATH") else { return false };
        split_paths(search_path).any(|directory| self.had_only(&directory.join(&command.argv[0])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn erase(command_line: &str) -> Option<ErasedCommand> {
        let mut argv = vec![OsString::from("pi")];
        argv.resize(command_line.len() - 1, OsString::new());
        ErasedCommand::of(&argv)
    }

    #[test]
    fn the_padding_shows_whether_there_were_arguments() {
        let script = Path::new("/usr/bin/pi");
        assert!(erase("node /usr/bin/pi").unwrap().had_only(script));
        assert!(!erase("node /usr/bin/pi -c").unwrap().had_only(script));
        assert!(ErasedCommand::of(&["pi".into(), "-c".into()]).is_none());
    }
}
