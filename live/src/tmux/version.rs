//! Releases of tmux, and the ways in which they differ.

/// The releases that the tests have been run with, oldest first.
pub(crate) const TESTED_VERSIONS: [&str; 4] = ["3.3a", "3.6a", "3.7c", "3.8"];

/// A release's two numbers. The letter of a patch release changes nothing that paneward uses.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Version(u32, u32);

impl Version {
    /// Stands for a build without a number, which comes from tmux's main branch.
    pub(super) const UNRELEASED: Self = Self(u32::MAX, 0);

    /// Reads what `tmux -V` prints, such as `tmux 3.3a`, `tmux next-3.9` or `tmux 3.7-rc2`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(|character: char| !character.is_ascii_digit() && character != '.');
        let (major, minor) = numbers.find_map(|number| number.split_once('.'))?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }

    pub(crate) fn is_supported(self) -> bool {
        self >= Self(3, 3)
    }

    /// Whether `paste-buffer` turns control bytes into visible text unless it is given `-S`, which earlier releases
    /// refuse.
    pub(super) fn escapes_pastes(self) -> bool {
        self >= Self(3, 7)
    }

    /// Whether a name with a control character is refused.
    pub(super) fn refuses_control_characters(self) -> bool {
        self >= Self(3, 7)
    }

    /// Whether a session's name may be empty, or hold `:` and `.`.
    pub(super) fn keeps_any_session_name(self) -> bool {
        self >= Self(3, 7)
    }

    /// Whether the size and the position that `new-pane` takes include the pane's border.
    pub(super) fn counts_floating_borders(self) -> bool {
        self >= Self(3, 8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_candidates_and_development_builds_have_their_numbers() {
        assert_eq!(Version::parse("tmux 3.3a\n"), Some(Version(3, 3)));
        assert_eq!(Version::parse("tmux 3.7-rc2"), Some(Version(3, 7)));
        assert_eq!(Version::parse("tmux next-3.10"), Some(Version(3, 10)));
        assert_eq!(Version::parse("tmux master"), None);
        assert!(Version(3, 10).escapes_pastes() && !Version(3, 6).escapes_pastes());
    }
}
