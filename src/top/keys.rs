//! What each key does.

use paneward_engine::PaneName;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{Mode, Top};

const PAGE: usize = 15;

pub enum Action {
    Quit,
    Attach(PaneName),
    Run(&'static str, PaneName),
}

pub fn press(top: &mut Top, key: KeyEvent) -> Option<Action> {
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return (key.code == KeyCode::Char('c')).then_some(Action::Quit);
    }
    match (std::mem::replace(&mut top.mode, Mode::Browsing), key.code) {
        (Mode::Closing(pane), KeyCode::Char('y')) => return Some(Action::Run("close", pane)),
        (Mode::Reading(text, line), KeyCode::Down | KeyCode::Char('j')) => {
            top.mode = Mode::Reading(text, line.saturating_add(1))
        }
        (Mode::Reading(text, line), KeyCode::Up | KeyCode::Char('k')) => {
            top.mode = Mode::Reading(text, line.saturating_sub(1))
        }
        (Mode::Closing(_) | Mode::Reading(..), _) | (Mode::Filtering, KeyCode::Enter) => {}
        (Mode::Filtering | Mode::Browsing, KeyCode::Esc) => top.filter.clear(),
        (Mode::Filtering, code) => {
            top.filter.extend(code.as_char());
            (code == KeyCode::Backspace).then(|| top.filter.pop());
            top.mode = Mode::Filtering;
        }
        (Mode::Browsing, KeyCode::Char('q')) => return Some(Action::Quit),
        (Mode::Browsing, KeyCode::Char('/')) => top.mode = Mode::Filtering,
        (Mode::Browsing, code) => return on_selected(top, code),
    }
    None
}

fn on_selected(top: &mut Top, code: KeyCode) -> Option<Action> {
    let (shown, position) = (top.shown(), top.position());
    let (name, is_running) = shown.get(position).map(|pane| (pane.name.clone(), pane.running))?;
    let next = match code {
        KeyCode::Enter if is_running => return Some(Action::Attach(name)),
        KeyCode::Enter | KeyCode::Char('e') => return Some(Action::Run("explain", name)),
        KeyCode::Char('r') => return Some(Action::Run("restore", name)),
        KeyCode::Char('x') => {
            top.mode = Mode::Closing(name);
            return None;
        }
        KeyCode::Down | KeyCode::Char('j') => position + 1,
        KeyCode::Up | KeyCode::Char('k') => position.saturating_sub(1),
        KeyCode::PageDown => position + PAGE,
        KeyCode::PageUp => position.saturating_sub(PAGE),
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => usize::MAX,
        _ => return None,
    };
    top.selected = shown.get(next).or(shown.last()).map(|pane| pane.name.clone());
    None
}
