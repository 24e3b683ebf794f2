//! The table of panes.

use paneward_engine::{PaneState, PaneView};
use paneward_live::restore::Fate;
use paneward_support::text::safe;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Span, Text};
use ratatui::widgets::{Cell, Row, Table};

use super::model::Model;
use super::timeline::Timeline;
use crate::output;
use crate::urgency::{Urgency, has_unread_turn_in_background, state_word};

/// The table fits a screen this wide, and a wider one has room for longer names.
const NARROW_SCREEN: u16 = 80;
/// From this width on, the timeline has more cells.
const WIDE_SCREEN: u16 = 120;

pub fn table<'a>(model: &'a Model, shown: &[&'a PaneView], screen_width: u16) -> Table<'a> {
    let timeline = Timeline::new(model, if screen_width >= WIDE_SCREEN { 20 } else { 8 });
    let columns = [
        ("", Length(1)),
        ("NAME", Length(name_width(shown, screen_width))),
        ("AGENT", Length(8)),
        ("STATE", Length(14)),
        ("TURNS", Length(5)),
        ("CTX", Length(5)),
        ("SAFE", Length(4)),
        (&timeline.title(), Length(timeline.cells)),
        ("PROJECT", Fill(2)),
        ("TITLE", Fill(3)),
    ];
    let header = Row::new(columns.map(|(title, _width)| title.to_owned())).dim();
    let widths = columns.map(|(_title, width)| width);
    let rows = shown.iter().map(|pane| row(model, pane, &timeline));
    Table::new(rows, widths).header(header).row_highlight_style(Style::new().reversed())
}

fn name_width(shown: &[&PaneView], screen_width: u16) -> u16 {
    let longest = shown.iter().map(|pane| pane.name.as_str().chars().count()).max().unwrap_or(0);
    let limit = 10 + screen_width.saturating_sub(NARROW_SCREEN) / 6;
    longest.clamp("NAME".len(), usize::from(limit)) as u16
}

fn row<'a>(model: &'a Model, pane: &'a PaneView, timeline: &Timeline) -> Row<'a> {
    let caption = model.captions.of(pane);
    let mark = Urgency::of(pane).mark().or(has_unread_turn_in_background(pane).then_some("*"));
    let name = Span::raw(safe(pane.name.as_str()));
    Row::new([
        Cell::from(mark.unwrap_or_default()),
        Cell::from(if mark.is_some() { name.bold() } else { name }),
        Cell::from(pane.agent.name()),
        state_cell(model, pane),
        Cell::from(Text::from(pane.turns.to_string()).right_aligned()),
        Cell::from(Text::from(caption.context.as_str()).right_aligned()),
        safety_cell(model, pane),
        Cell::from(timeline.line(model, pane)),
        project_cell(pane, &caption.branch),
        Cell::from(safe(&caption.title)),
    ])
}

fn state_cell(model: &Model, pane: &PaneView) -> Cell<'static> {
    let state = match Urgency::of(pane) {
        Urgency::InTrouble if pane.signal_lost.is_some() => "lost",
        _ if pane.is_parked => "parked",
        Urgency::Unread => "done",
        _ => state_word(pane),
    };
    let millis = model.time_in_state(pane).unwrap_or(0);
    // The screen is drawn once a second, so tenths of a second would mislead.
    let age = if millis < 10_000 { format!("{}s", millis.max(0) / 1000) } else { output::span(millis) };
    Cell::from(format!("{state} {age}")).style(model.style_of(pane.state))
}

/// Whether the pane would come back after a restart.
fn safety_cell(model: &Model, pane: &PaneView) -> Cell<'static> {
    match model.risks.get(&pane.name).map(|risk| risk.fate) {
        Some(Fate::Recovered) => Cell::from("yes"),
        Some(Fate::Unproven) => Cell::from("?").style(model.style_of(PaneState::Blocked)),
        Some(Fate::Incomplete | Fate::Held) => Cell::from("NO").style(model.style_of(PaneState::Down)),
        None if pane.running || pane.is_parked => Cell::from("yes"),
        None => Cell::from("-"),
    }
}

fn project_cell(pane: &PaneView, branch: &str) -> Cell<'static> {
    let project = pane.cwd.path().file_name().unwrap_or("/");
    let text = if branch.is_empty() { project.to_owned() } else { format!("{project}:{branch}") };
    Cell::from(safe(&text).into_owned())
}
