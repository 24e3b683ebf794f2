//! What each key does.

use paneward_engine::PaneName;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::jobs::Job;
use super::model::{Mode, Model};

const ROWS_PER_PAGE: usize = 15;

/// What a key asks for beyond a change to the model.
pub enum Action {
    Quit,
    Attach(PaneName),
    Run(Job, PaneName),
}

pub fn press(model: &mut Model, key: KeyEvent) -> Option<Action> {
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return if key.code == KeyCode::Char('c') { Some(Action::Quit) } else { None };
    }
    match &mut model.mode {
        Mode::Browsing => return press_while_browsing(model, key.code),
        Mode::Filtering => press_while_filtering(model, key.code),
        Mode::ConfirmingClose(pane) => {
            let pane = pane.clone();
            model.mode = Mode::Browsing;
            if key.code == KeyCode::Char('y') {
                return Some(Action::Run(Job::Close, pane));
            }
        }
        Mode::Reading { scroll, .. } => match key.code {
            KeyCode::Down | KeyCode::Char('j') => *scroll = scroll.saturating_add(1),
            KeyCode::Up | KeyCode::Char('k') => *scroll = scroll.saturating_sub(1),
            _ => model.mode = Mode::Browsing,
        },
    }
    None
}

fn press_while_filtering(model: &mut Model, key: KeyCode) {
    match key {
        KeyCode::Char(character) => model.filter.push(character),
        KeyCode::Backspace => {
            model.filter.pop();
        }
        KeyCode::Enter => model.mode = Mode::Browsing,
        KeyCode::Esc => {
            model.filter.clear();
            model.mode = Mode::Browsing;
        }
        _ => {}
    }
}

fn press_while_browsing(model: &mut Model, key: KeyCode) -> Option<Action> {
    match key {
        KeyCode::Char('q') => return Some(Action::Quit),
        KeyCode::Char('/') => model.mode = Mode::Filtering,
        KeyCode::Esc => model.filter.clear(),
        KeyCode::Enter | KeyCode::Char('e' | 'p' | 'r' | 'x') => return act_on_selected(model, key),
        _ => move_selection(model, key),
    }
    None
}

fn act_on_selected(model: &mut Model, key: KeyCode) -> Option<Action> {
    let shown = model.shown_panes();
    let pane = shown.get(model.selected_index(&shown))?;
    let name = pane.name.clone();
    match key {
        KeyCode::Enter if pane.running || pane.is_parked => Some(Action::Attach(name)),
        KeyCode::Enter | KeyCode::Char('e') => Some(Action::Run(Job::Explain, name)),
        KeyCode::Char('p') => Some(Action::Run(Job::Park, name)),
        KeyCode::Char('r') => Some(Action::Run(Job::Restore, name)),
        KeyCode::Char('x') => {
            model.mode = Mode::ConfirmingClose(name);
            None
        }
        _ => None,
    }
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
    model.selected = Some(shown[new_index.min(last)].name.clone());
}
