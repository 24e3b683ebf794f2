//! What each key does.

use paneward_fleet_engine::requests::Action;
use paneward_live::scripting::Prompt;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::model::{Mode, Model, Page, Target};

const PAGE_ROWS: isize = 10;

/// What the event loop has to do.
pub enum Task {
    Quit,
    Attach(Target),
    Ask(Target, Action),
}

pub fn press(model: &mut Model, key: KeyEvent) -> Option<Task> {
    model.notice = None;
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return (key.code == KeyCode::Char('c')).then_some(Task::Quit);
    }
    match std::mem::take(&mut model.mode) {
        Mode::Browsing => browse(model, key.code),
        Mode::Fetching(_) => None,
        Mode::Reading(page) => read(model, page, key.code),
        Mode::Filtering => {
            match key.code {
                KeyCode::Enter => {}
                KeyCode::Esc => model.filter.clear(),
                code => {
                    edit(&mut model.filter, code);
                    model.mode = Mode::Filtering;
                }
            }
            None
        }
        Mode::Typing { target, mut prompt } => match key.code {
            KeyCode::Enter => submit(model, target, &prompt),
            KeyCode::Esc => None,
            code => {
                edit(&mut prompt, code);
                model.mode = Mode::Typing { target, prompt };
                None
            }
        },
    }
}

/// A pasted text is never taken for keys.
pub fn paste(model: &mut Model, text: &str) {
    match &mut model.mode {
        Mode::Typing { prompt, .. } => prompt.push_str(&text.replace("\r\n", "\n").replace('\r', "\n")),
        Mode::Filtering => model.filter.push_str(text),
        Mode::Browsing | Mode::Fetching(_) | Mode::Reading(_) => {}
    }
}

fn browse(model: &mut Model, code: KeyCode) -> Option<Task> {
    match code {
        KeyCode::Char('q') => return Some(Task::Quit),
        KeyCode::Enter => return model.selected_pane().map(Task::Attach),
        KeyCode::Char('v') => {
            let target = model.selected_pane()?;
            model.mode = Mode::Fetching(target.clone());
            return Some(Task::Ask(target, Action::Read { lines: 0, ansi: false }));
        }
        KeyCode::Char('s') => model.mode = Mode::Typing { target: model.selected_pane()?, prompt: String::new() },
        KeyCode::Char('/') => model.mode = Mode::Filtering,
        KeyCode::Esc => model.filter.clear(),
        KeyCode::Down | KeyCode::Char('j') => model.move_selection(1),
        KeyCode::Up | KeyCode::Char('k') => model.move_selection(-1),
        KeyCode::PageDown => model.move_selection(PAGE_ROWS),
        KeyCode::PageUp => model.move_selection(-PAGE_ROWS),
        _ => {}
    }
    None
}

/// Only the dialog that is on the page is answered.
fn read(model: &mut Model, mut page: Page, code: KeyCode) -> Option<Task> {
    match code {
        KeyCode::Char(answer @ ('y' | 'n')) if page.ask_id.is_some() => {
            return Some(Task::Ask(page.target, Action::Answer { yes: answer == 'y', id: page.ask_id }));
        }
        KeyCode::Down => page.scroll = page.scroll.saturating_add(1),
        KeyCode::Up => page.scroll = page.scroll.saturating_sub(1),
        _ => return None,
    }
    model.mode = Mode::Reading(page);
    None
}

fn submit(model: &mut Model, target: Target, text: &str) -> Option<Task> {
    match Prompt::new(text, true) {
        Ok(prompt) => {
            let text = prompt.text().to_owned();
            Some(Task::Ask(
                target,
                Action::Send { text, raw: true, wait: false, through_blocked: false, settled: false },
            ))
        }
        Err(error) => {
            model.notice = Some(format!("Nothing was sent: {error}"));
            None
        }
    }
}

fn edit(text: &mut String, code: KeyCode) {
    match code {
        KeyCode::Char(character) => text.push(character),
        KeyCode::Backspace => {
            text.pop();
        }
        _ => {}
    }
}
