//! The picker's keys, and what becomes of the conversation that is chosen.

use std::io::{self, IsTerminal};
use std::time::Duration;

use paneward_engine::PaneState;
use paneward_live::search::Found;
use paneward_live::{StateDir, client, tmux};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEvent, KeyModifiers,
};
use ratatui::crossterm::execute;
use ratatui::widgets::TableState;

use super::drawing::draw;
use super::model::{Model, target_of};
use crate::cli::{Restore, Search, Sharing};
use crate::commands::{panes, restore};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output::Console;

const FRAME_WHILE_LOADING: Duration = Duration::from_millis(15);
const FRAME_AT_REST: Duration = Duration::from_secs(20);
const ROWS_OF_PAGE: isize = 10;

#[derive(PartialEq)]
enum Ending {
    Chosen,
    Quit,
}

pub fn run(state: &StateDir, options: &Search) -> Result<Exit> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::usage("--pick needs a terminal", "`paneward find WORD` prints the same once"));
    }
    let mut model = Model::new(options);
    let mut terminal = ratatui::try_init()?;
    let ending = execute!(io::stdout(), EnableBracketedPaste).and_then(|()| take_keys(&mut model, &mut terminal));
    // Dropping the terminal shows the cursor again. One that has closed cannot be given back.
    drop(terminal);
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    let _ = ratatui::try_restore();
    match (ending?, model.finish()) {
        (Ending::Chosen, Some(found)) => open(state, &found),
        _ => Ok(Exit::Ok),
    }
}

fn take_keys(model: &mut Model, terminal: &mut DefaultTerminal) -> io::Result<Ending> {
    let mut table = TableState::default();
    // An Enter means the list for all that was typed before it, so it waits for that search.
    let mut has_chosen = false;
    loop {
        model.collect();
        if has_chosen && !model.searcher.is_busy() {
            if model.selected().is_some() {
                return Ok(Ending::Chosen);
            }
            has_chosen = false;
        }
        terminal.draw(|frame| draw(model, &mut table, frame))?;
        if !event::poll(if model.is_loading() { FRAME_WHILE_LOADING } else { FRAME_AT_REST })? {
            continue;
        }
        let ending = match event::read()? {
            Event::Key(key) => press(model, key),
            Event::Paste(text) => {
                model.edit(|query| query.push_str(&text));
                None
            }
            _ => continue,
        };
        if ending == Some(Ending::Quit) {
            return Ok(Ending::Quit);
        }
        has_chosen = ending.is_some();
    }
}

fn press(model: &mut Model, key: KeyEvent) -> Option<Ending> {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Enter, _) => return Some(Ending::Chosen),
        (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Some(Ending::Quit),
        (KeyCode::Up, _) | (KeyCode::Char('p'), true) => model.move_selection(-1),
        (KeyCode::Down, _) | (KeyCode::Char('n'), true) => model.move_selection(1),
        (KeyCode::PageUp, _) => model.move_selection(-ROWS_OF_PAGE),
        (KeyCode::PageDown, _) => model.move_selection(ROWS_OF_PAGE),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => model.edit(|query| {
            query.pop();
        }),
        (KeyCode::Char('u'), true) => model.edit(String::clear),
        (KeyCode::Char('w'), true) => {
            model.edit(|query| query.truncate(query.trim_end().rfind(' ').map_or(0, |space| space + 1)));
        }
        (KeyCode::Char(character), false) => model.edit(|query| query.push(character)),
        _ => {}
    }
    None
}

/// Goes to the pane that holds the conversation, after restoring it if it is down, or else resumes it in a new one.
fn open(state: &StateDir, found: &Found) -> Result<Exit> {
    let holder = || -> Result<_> {
        let panes = client::status(state)?.panes;
        Ok(panes.into_iter().find(|pane| Some(&pane.name) == found.pane.as_ref()))
    };
    if let Some(pane) = holder()?.filter(|pane| pane.state == PaneState::Down && !pane.is_parked) {
        let options = Restore { names: vec![pane.name.to_string()], ..Restore::default() };
        let exit = Console::standard(|console| restore::run(state, &options, console))?;
        if exit != Exit::Ok {
            return Ok(exit);
        }
    }
    match holder()? {
        Some(pane) if tmux::switch_to(state, &pane)? => Ok(Exit::Ok),
        Some(pane) => panes::attach(state, &pane.name, Sharing::default()),
        None => panes::resume(state, &target_of(found), None, None, false),
    }
}
