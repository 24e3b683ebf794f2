//! Copies that version 1 of the format has written are put back whole.

use std::fs;

use paneward_engine::AgentKind;

use super::setup::{Setup, project_file, write};
use super::{amplifier, opencode};
use crate::copies::Version;

fn with_golden_copy(name: &str, agent: AgentKind, session: &str) -> Setup {
    let setup = Setup::new(agent, session);
    let golden = project_file("replay/tests/golden").join(name);
    write(&setup.folder().path_of(Version::Current), fs::read(golden).unwrap());
    setup
}

#[test]
fn a_golden_copy_of_files_is_put_back_whole() {
    let setup = with_golden_copy("copy-of-files-1.copy", AgentKind::Amplifier, amplifier::SESSION);
    assert_eq!(setup.put_back().messages, 4);
    assert!(setup.files() == amplifier::with_two_turns().files());
}

#[test]
fn a_golden_copy_of_rows_is_put_back_whole() {
    let setup = with_golden_copy("copy-of-rows-1.copy", AgentKind::OpenCode, opencode::SESSION);
    assert_eq!(setup.put_back().messages, 4);
    assert_eq!(opencode::rows(&setup), opencode::rows(&opencode::recorded("two-turns")));
    // The stored link still stands for these messages.
    assert!(setup.put_back().paths.is_empty());
}
