//! The screen: a summary, the table of panes, two lines on the selected pane, and a line on the keys.

use paneward_engine::{AgentKind, PaneView};
use paneward_replay::text::short;
use paneward_support::text::{count, safe};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};
use ratatui::widgets::{Paragraph, TableState, Wrap};

use super::model::{Mode, Model};
use super::rows;
use crate::output;
use crate::urgency::Urgency;

/// `table_state` keeps the table's scroll position from one frame to the next.
pub fn draw(model: &Model, table_state: &mut TableState, frame: &mut Frame) {
    let layout = Layout::vertical([Length(1), Fill(1), Length(2), Length(1)]);
    let [header, body, details, footer] = layout.areas(frame.area());
    frame.render_widget(Line::raw(safe(&key_help(model))).dim(), footer);

    if let Mode::Reading { report, scroll } = &model.mode {
        let text: Text = report.lines().map(|line| Line::raw(safe(line))).collect();
        let paragraph = Paragraph::new(text).wrap(Wrap { trim: false }).scroll((*scroll, 0));
        frame.render_widget(paragraph, header.union(body).union(details));
        return;
    }
    if model.panes.is_empty() {
        frame.render_widget("No panes. Start one with `paneward run -- claude`, or `paneward tmux adopt`.", header);
        return;
    }

    let shown = model.shown_panes();
    let selected = model.selected_index(&shown);
    frame.render_widget(Line::raw(summary(model)).bold(), header);
    frame.render_widget(Line::raw(safe(&position(model, selected, shown.len()))).right_aligned(), header);
    if let Some(pane) = shown.get(selected) {
        let lines = [identity_line(model, pane), remark_line(model, pane)];
        frame.render_widget(Text::from_iter(lines.iter().map(|line| safe(line))), details);
    }
    table_state.select(Some(selected));
    frame.render_stateful_widget(rows::table(model, &shown, body.width), body, table_state);
}

fn key_help(model: &Model) -> String {
    match &model.mode {
        Mode::Filtering => format!("Filter: {}_", model.filter),
        Mode::ConfirmingClose(pane) => format!("Close {pane}, and end its program? y/n"),
        Mode::Reading { .. } => "↑↓ scroll  any other key returns".into(),
        Mode::Browsing if model.jobs.is_working() => "Working…".into(),
        Mode::Browsing => "enter attach  / filter  e explain  p park  r restore  x close  q quit".into(),
    }
}

/// As in "3 panes: 1 blocked, 2 idle".
fn summary(model: &Model) -> String {
    let mut counts = Vec::new();
    for urgency in Urgency::ALL {
        let panes = model.panes.iter().filter(|pane| Urgency::of(pane) == urgency).count();
        if panes > 0 {
            counts.push(format!("{panes} {}", urgency.word()));
        }
    }
    format!("{}: {}", count(model.panes.len() as u64, "pane"), counts.join(", "))
}

/// The filter, and the selection's place among the panes that pass it.
fn position(model: &Model, selected: usize, shown: usize) -> String {
    let place = format!("{}/{shown}", (selected + 1).min(shown));
    if model.filter.is_empty() { place } else { format!("/{}  {place}", model.filter) }
}

fn identity_line(model: &Model, pane: &PaneView) -> String {
    let branch = &model.captions.of(pane).branch;
    let session = match &pane.session {
        Some(session) if pane.agent != AgentKind::Shell => short(session),
        _ => String::new(),
    };
    format!("{}  {}  {branch}  {session}", pane.name, output::directory(&pane.cwd))
}

/// What is wrong with the pane, or else its title.
fn remark_line(model: &Model, pane: &PaneView) -> String {
    if let Some(reason) = &pane.signal_lost {
        return reason.clone();
    }
    if let Some(conflict) = pane.conflicts.first() {
        return format!("Conflict: {} also wrote {}", conflict.with, conflict.path);
    }
    match model.risks.get(&pane.name) {
        Some(risk) => format!("It {}", risk.sentence()),
        None => model.captions.of(pane).title.clone(),
    }
}
