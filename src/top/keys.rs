//! What each key, each click and a paste do.

use std::time::Duration;

use paneward_engine::sending::MAX_TEXT_BYTES;
use paneward_engine::{PaneName, PaneState};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::drawing::Drawn;
use super::help;
use super::jobs::Job;
use super::model::{Mode, Model, Purpose};
use crate::cli::YesOrNo;

const ROWS_PER_PAGE: usize = 15;
/// A key that comes sooner after an ask has appeared was meant for whatever was there before.
const TIME_TO_READ: Duration = Duration::from_millis(500);

/// What a key asks for beyond a change to the model.
pub enum Action {
    Quit,
    Attach(PaneName),
    Run(Job, PaneName),
}

pub fn press(model: &mut Model, drawn: &Drawn, key: KeyEvent) -> Option<Action> {
    model.notice = None;
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        match (key.code, &mut model.mode) {
            (KeyCode::Char('c'), _) => return Some(Action::Quit),
            (KeyCode::Char('u'), Mode::Typing { text, .. }) => text.clear(),
            _ => {}
        }
        return None;
    }
    // Most keys end a mode. One that does not puts it back.
    match (std::mem::replace(&mut model.mode, Mode::Browsing), key.code) {
        (Mode::Browsing, key) => return press_while_browsing(model, drawn, key),
        (Mode::Filtering, key) => {
            model.mode = Mode::Filtering;
            press_while_filtering(model, key);
        }
        (Mode::ConfirmingClose(pane), KeyCode::Char('y')) => return Some(Action::Run(Job::Close, pane)),
        (Mode::Typing { pane, purpose, text }, KeyCode::Enter) => return submit(model, pane, purpose, text),
        (Mode::Typing { pane, purpose, mut text }, key) if key != KeyCode::Esc => {
            edit(&mut text, key);
            model.mode = Mode::Typing { pane, purpose, text };
        }
        (Mode::Reviewing { pane, ask, .. }, KeyCode::Char(letter @ ('y' | 'n'))) => {
            let word = if letter == 'y' { YesOrNo::Yes } else { YesOrNo::No };
            return Some(Action::Run(Job::Answer(word, ask.id), pane));
        }
        (Mode::Reviewing { pane, ask, scroll }, key) => {
            model.mode = Mode::Reviewing { pane, ask, scroll: scrolled(scroll, key)? };
        }
        (Mode::Reading { report, scroll }, key) => {
            model.mode = Mode::Reading { report, scroll: scrolled(scroll, key)? }
        }
        (Mode::ConfirmingClose(_) | Mode::Typing { .. }, _) => {}
    }
    None
}

pub fn click(model: &mut Model, drawn: &Drawn, mouse: MouseEvent) -> Option<Action> {
    let position = Position::new(mouse.column, mouse.row);
    let key = match mouse.kind {
        MouseEventKind::ScrollDown => KeyCode::Down,
        MouseEventKind::ScrollUp => KeyCode::Up,
        MouseEventKind::Down(MouseButton::Left) => match model.mode {
            Mode::Browsing if drawn.footer.contains(position) => help::key_in_footer(mouse.column)?,
            Mode::Browsing => {
                model.choose(drawn.pane_at(position)?.clone());
                return None;
            }
            Mode::Reading { .. } => KeyCode::Esc,
            _ => return None,
        },
        _ => return None,
    };
    press(model, drawn, key.into())
}

/// Pasted text is only ever text, and never a series of keys.
pub fn paste(model: &mut Model, pasted: &str) {
    if let Mode::Typing { text, .. } = &mut model.mode {
        if text.len() + pasted.len() > MAX_TEXT_BYTES {
            model.notice = Some("That is too long to paste.");
        } else {
            text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }
}

/// `None` for a key that does not scroll.
fn scrolled(scroll: u16, key: KeyCode) -> Option<u16> {
    match key {
        KeyCode::Down | KeyCode::Char('j') => Some(scroll.saturating_add(1)),
        KeyCode::Up | KeyCode::Char('k') => Some(scroll.saturating_sub(1)),
        _ => None,
    }
}

fn edit(text: &mut String, key: KeyCode) {
    match key {
        KeyCode::Char(character) if text.len() < MAX_TEXT_BYTES => text.push(character),
        KeyCode::Backspace => {
            text.pop();
        }
        _ => {}
    }
}

fn submit(model: &mut Model, pane: PaneName, purpose: Purpose, text: String) -> Option<Action> {
    if text.is_empty() {
        return None;
    }
    let job = match purpose {
        Purpose::Prompt => Job::Send(text),
        Purpose::Name => Job::Rename(text.as_str().into()),
    };
    // The pane is about to move in the list, and stays the chosen one.
    model.choose(pane.clone());
    Some(Action::Run(job, pane))
}

fn press_while_filtering(model: &mut Model, key: KeyCode) {
    match key {
        KeyCode::Enter => model.mode = Mode::Browsing,
        KeyCode::Esc => {
            model.filter.clear();
            model.mode = Mode::Browsing;
        }
        key => edit(&mut model.filter, key),
    }
}

fn press_while_browsing(model: &mut Model, drawn: &Drawn, key: KeyCode) -> Option<Action> {
    match key {
        KeyCode::Char('q') => return Some(Action::Quit),
        KeyCode::Char('/') => model.mode = Mode::Filtering,
        KeyCode::Char('?') => model.mode = Mode::Reading { report: help::ALL_KEYS.into(), scroll: 0 },
        KeyCode::Char('y') => return answer(model, drawn, YesOrNo::Yes),
        KeyCode::Char('n') => return answer(model, drawn, YesOrNo::No),
        KeyCode::Esc => model.filter.clear(),
        KeyCode::Enter | KeyCode::Char('a' | 'e' | 'p' | 'r' | 'x' | 's' | 'R') => return act_on_selected(model, key),
        _ => move_selection(model, key),
    }
    None
}

fn act_on_selected(model: &mut Model, key: KeyCode) -> Option<Action> {
    if model.selection_moved_at.is_some_and(|moved_at| moved_at.elapsed() < TIME_TO_READ) {
        model.notice = Some("Another pane has only just been chosen. Look, and press again.");
        return None;
    }
    let view = model.selected_pane()?;
    let pane = view.name.clone();
    model.mode = match key {
        KeyCode::Enter if view.running || view.is_parked => return Some(Action::Attach(pane)),
        KeyCode::Enter | KeyCode::Char('e') => return Some(Action::Run(Job::Explain, pane)),
        KeyCode::Char('p') => return Some(Action::Run(Job::Park, pane)),
        KeyCode::Char('r') => return Some(Action::Run(Job::Restore, pane)),
        KeyCode::Char('a') => return Some(Action::Run(Job::RestoreAll, pane)),
        KeyCode::Char('x') => Mode::ConfirmingClose(pane),
        KeyCode::Char('s') => Mode::Typing { pane, purpose: Purpose::Prompt, text: String::new() },
        KeyCode::Char('R') => Mode::Typing { pane, purpose: Purpose::Name, text: String::new() },
        _ => return None,
    };
    None
}

/// Answers only the ask that is on the screen, by its id.
fn answer(model: &mut Model, drawn: &Drawn, word: YesOrNo) -> Option<Action> {
    let view = model.selected_pane()?;
    let pane = view.name.clone();
    let Some(ask) = model.previews.of(view).and_then(|preview| preview.ask.clone()) else {
        let is_blocked = view.state == PaneState::Blocked;
        model.notice = Some(if is_blocked { "What it asks has not been read." } else { "This pane asks nothing." });
        return None;
    };
    if model.previews.ask_shown_for() < TIME_TO_READ {
        model.notice = Some("That has only just appeared. Read it, and press again.");
        return None;
    }
    if word == YesOrNo::Yes && ask.permission.as_ref().is_some_and(|dialog| dialog.is_cut() || !drawn.has_whole_ask) {
        model.mode = Mode::Reviewing { pane, ask, scroll: 0 };
        return None;
    }
    Some(Action::Run(Job::Answer(word, ask.id), pane))
}

fn move_selection(model: &mut Model, key: KeyCode) {
    let shown = model.shown_panes();
    let Some(last) = shown.len().checked_sub(1) else { return };
    let index = model.selected_index(&shown);
    let new_index = match key {
        KeyCode::Down | KeyCode::Char('j') => index + 1,
        KeyCode::Up | KeyCode::Char('k') => index.saturating_sub(1),
        KeyCode::PageDown => index + ROWS_PER_PAGE,
        KeyCode::PageUp => index.saturating_sub(ROWS_PER_PAGE),
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => last,
        _ => return,
    };
    model.choose(shown[new_index.min(last)].name.clone());
}
