//! Answering a dialog for a permission.
//!
//! A key goes to whichever dialog is open when it arrives. So it is pressed only straight after a second look has found
//! the same dialog, and it is never pressed twice.

use std::fs::File;
use std::time::{Duration, Instant};

use paneward_engine::{HolderId, PaneName, PaneView};

use super::ask::Ask;
use crate::tmux::TmuxLocation;
use crate::{Error, StateDir, client, panes};

/// A dialog must stay the same for this long. An agent draws well within it, so one that it has closed is gone by then.
const STEADY_FOR: Duration = Duration::from_millis(200);
const TAKEN_WITHIN: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
}

/// Each text completes a sentence whose subject is the pane. Only `Unconfirmed` comes after a key was pressed.
#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    #[error("has no dialog open")]
    NoDialog,
    #[error("shows another dialog now")]
    Replaced,
    #[error("is at a dialog that is not known as one for a permission")]
    NoPermission,
    #[error("has no key that allows this just once, as its dialog stands")]
    NoKey,
    #[error("shows only a part of its dialog, so in tmux that cannot be told from another")]
    Cut,
    #[error("is being answered by another command")]
    Contended,
    #[error("was given the key, and has not shown that it took it")]
    Unconfirmed,
    #[error(transparent)]
    Other(#[from] Error),
}

/// With an `id`, only that dialog is answered. Returns once the agent has gone on.
pub fn answer(state: &StateDir, name: &PaneName, answer: Answer, id: Option<&str>) -> Result<(), AnswerError> {
    let view = client::status(state)?.pane(name)?.clone();
    // A second answer must not wait its turn, since it would then go to the next dialog.
    let _lock = lock(state, &view.holder)?;
    answer_in(&mut RunningPane { state, view }, answer, id)
}

fn lock(state: &StateDir, holder: &HolderId) -> Result<File, AnswerError> {
    let path = state.holder(holder).answer_lock();
    let file = File::create(&path).map_err(Error::io(format!("create {path}")))?;
    file.try_lock().map_err(|_| AnswerError::Contended)?;
    Ok(file)
}

trait Terminal {
    /// `None` if the agent is not blocked.
    fn look(&mut self) -> Result<Option<Ask>, Error>;
    fn press(&mut self, key: &str) -> Result<(), Error>;
    /// Whether a key that the user presses there gives the dialog a new id.
    fn shows_keys(&self) -> bool;
}

struct RunningPane<'a> {
    state: &'a StateDir,
    view: PaneView,
}

impl Terminal for RunningPane<'_> {
    fn look(&mut self) -> Result<Option<Ask>, Error> {
        let status = client::status(self.state)?;
        let Some(view) = status.panes.into_iter().find(|view| view.holder == self.view.holder && view.running) else {
            return Err(Error::failed(format!("pane {} is not running", self.view.name), "see `paneward status`"));
        };
        self.view = view;
        Ask::of_pane(self.state, &self.view)
    }

    fn press(&mut self, key: &str) -> Result<(), Error> {
        panes::press_keys(self.state, &self.view, &[key.into()])
    }

    fn shows_keys(&self) -> bool {
        TmuxLocation::of(self.state, &self.view.holder).is_none()
    }
}

fn answer_in(terminal: &mut impl Terminal, answer: Answer, id: Option<&str>) -> Result<(), AnswerError> {
    let ask = terminal.look()?.ok_or(AnswerError::NoDialog)?;
    if id.is_some_and(|id| id != ask.id) {
        return Err(AnswerError::Replaced);
    }
    let dialog = ask.permission.as_ref().ok_or(AnswerError::NoPermission)?;
    let key = match answer {
        Answer::Yes if id.is_some() && dialog.is_cut() && !terminal.shows_keys() => return Err(AnswerError::Cut),
        Answer::Yes => dialog.yes.ok_or(AnswerError::NoKey)?,
        Answer::No => dialog.no,
    };

    std::thread::sleep(STEADY_FOR);
    if terminal.look()?.ok_or(AnswerError::NoDialog)? != ask {
        return Err(AnswerError::Replaced);
    }
    terminal.press(key)?;

    let deadline = Instant::now() + TAKEN_WITHIN;
    let mut may_need_confirmation = answer == Answer::No;
    while Instant::now() < deadline {
        match terminal.look().map_err(|_| AnswerError::Unconfirmed)? {
            None => return Ok(()),
            Some(Ask { refusal_confirmation: Some(key), .. }) if may_need_confirmation => {
                may_need_confirmation = false;
                terminal.press(key).map_err(|_| AnswerError::Unconfirmed)?;
            }
            // The key itself has changed the id, so that shows nothing.
            Some(next) if (next.since, &next.text) != (ask.since, &ask.text) && next.permission.is_some() => {
                return Ok(());
            }
            Some(_) => std::thread::sleep(LOOK_EVERY),
        }
    }
    Err(AnswerError::Unconfirmed)
}

#[cfg(test)]
mod tests {
    use paneward_engine::formats::screen::PermissionDialog;

    use super::*;

    /// Shows the next of its screens at each look.
    struct Scripted {
        screens: std::vec::IntoIter<Option<Ask>>,
        pressed: Vec<String>,
    }

    impl Terminal for Scripted {
        fn look(&mut self) -> Result<Option<Ask>, Error> {
            self.screens.next().ok_or_else(|| Error::failed("the pane has ended", ""))
        }

        fn press(&mut self, key: &str) -> Result<(), Error> {
            self.pressed.push(key.into());
            Ok(())
        }

        fn shows_keys(&self) -> bool {
            false
        }
    }

    fn asking(command: &str, yes: Option<&'static str>) -> Option<Ask> {
        let permission = Some(PermissionDialog { text: command.into(), yes, no: "Escape" });
        Some(Ask {
            id: command.into(),
            text: command.into(),
            permission,
            refusal_confirmation: None,
            since: Default::default(),
        })
    }

    /// The result of saying yes, and the keys that were pressed.
    fn approve(screens: &[&Option<Ask>]) -> String {
        give(Answer::Yes, None, screens)
    }

    fn give(answer: Answer, id: Option<&str>, screens: &[&Option<Ask>]) -> String {
        let screens: Vec<_> = screens.iter().map(|&screen| screen.clone()).collect();
        let mut terminal = Scripted { screens: screens.into_iter(), pressed: Vec::new() };
        format!("{:?} {:?}", answer_in(&mut terminal, answer, id), terminal.pressed)
    }

    #[test]
    fn a_dialog_that_changes_between_the_look_and_the_key_gets_no_key() {
        let first = asking("ls", Some("Enter"));
        assert_eq!(approve(&[&first, &asking("rm", Some("Enter"))]), "Err(Replaced) []");
        assert_eq!(approve(&[&first, &asking("ls", None)]), "Err(Replaced) []", "the selection has moved");
        assert_eq!(approve(&[&first, &None]), "Err(NoDialog) []");
    }

    #[test]
    fn without_keys_a_cut_dialog_is_not_approved_by_its_id() {
        let cut = asking("ls\n…", Some("1"));
        assert_eq!(give(Answer::Yes, Some("ls\n…"), &[&cut, &cut, &None]), "Err(Cut) []");
        assert_eq!(give(Answer::No, Some("ls\n…"), &[&cut, &cut, &None]), r#"Ok(()) ["Escape"]"#);
    }

    #[test]
    fn only_a_refusal_is_confirmed_and_only_once() {
        let first = asking("ls", Some("1"));
        let second = first.clone().map(|ask| Ask { permission: None, refusal_confirmation: Some("Enter"), ..ask });
        let screens = [&first, &first, &second, &second, &None];
        assert_eq!(give(Answer::No, None, &screens), r#"Ok(()) ["Escape", "Enter"]"#);
        assert_eq!(approve(&screens), r#"Ok(()) ["1"]"#);
    }

    #[test]
    fn the_key_is_pressed_once_whatever_follows() {
        let first = asking("ls", Some("1"));
        assert_eq!(approve(&[&first, &first, &first, &None]), r#"Ok(()) ["1"]"#);
        assert_eq!(approve(&[&first, &first, &asking("rm", Some("1"))]), r#"Ok(()) ["1"]"#);
        assert_eq!(approve(&[&first, &first, &first]), r#"Err(Unconfirmed) ["1"]"#);
    }
}
