//! The screen: a summary, the table of panes, the selected pane with what it asks and shows, and a line on the keys.

use paneward_engine::formats::screen::PermissionDialog;
use paneward_engine::{AgentKind, PaneName, PaneState, PaneView};
use paneward_replay::text::short;
use paneward_support::text::{count, safe};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Paragraph, TableState, Wrap};

use super::model::{Mode, Model, Purpose};
use super::{help, rows};
use crate::output;
use crate::urgency::Urgency;

/// From this width on, the selected pane is beside the list, and not below it.
const SIDE_BY_SIDE_FROM: u16 = 140;
const LIST_WIDTH: u16 = 80;
/// The titles of the columns, a pane, and a blank row.
const MIN_LIST_ROWS: u16 = 3;

/// What the latest frame has, so that a click or a key means what the user saw.
#[derive(Default)]
pub struct Drawn {
    /// The table's scroll position is kept from one frame to the next.
    table: TableState,
    rows: Vec<(Rect, PaneName)>,
    /// Empty unless it has the keys.
    pub footer: Rect,
    /// All of what the selected pane asks has fitted.
    pub has_whole_ask: bool,
}

impl Drawn {
    pub fn pane_at(&self, position: Position) -> Option<&PaneName> {
        self.rows.iter().find(|(row, _pane)| row.contains(position)).map(|(_row, pane)| pane)
    }
}

pub fn draw(model: &Model, drawn: &mut Drawn, frame: &mut Frame) {
    *drawn = Drawn { table: std::mem::take(&mut drawn.table), ..Drawn::default() };
    let [header, body, footer] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    draw_footer(model, drawn, frame, footer);

    let page = match &model.mode {
        Mode::Reading { report, scroll } => Some((report, scroll)),
        Mode::Reviewing { ask, scroll, .. } => Some((&ask.text, scroll)),
        _ => None,
    };
    if let Some((text, scroll)) = page {
        let text: Text = text.lines().map(|line| Line::raw(safe(line))).collect();
        frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: false }).scroll((*scroll, 0)), header.union(body));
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

    let [list, details] = if body.width >= SIDE_BY_SIDE_FROM {
        Layout::horizontal([Length(LIST_WIDTH), Fill(1)]).spacing(1).areas(body)
    } else {
        let wanted = u16::try_from(model.panes.len() + 2).unwrap_or(u16::MAX);
        Layout::vertical([Length(wanted.min(body.height / 2).max(MIN_LIST_ROWS)), Fill(1)]).areas(body)
    };
    drawn.table.select(Some(selected));
    frame.render_stateful_widget(rows::table(model, &shown, list.width), list, &mut drawn.table);
    let names = shown.iter().skip(drawn.table.offset()).map(|pane| pane.name.clone());
    drawn.rows = list.rows().skip(1).zip(names).collect();
    if let Some(pane) = shown.get(selected) {
        drawn.has_whole_ask = draw_selected(model, pane, frame, details);
    }
}

/// Returns whether all of what the pane asks is shown.
fn draw_selected(model: &Model, pane: &PaneView, frame: &mut Frame, area: Rect) -> bool {
    let block = Block::new().borders(Borders::TOP).title(safe(&identity_line(model, pane)).into_owned());
    let inner = block.inner(area);
    frame.render_widget(block, area);

    let preview = model.previews.of(pane);
    let remark = match preview.and_then(|preview| Some(&preview.ask.as_ref()?.permission.as_ref()?.text)) {
        Some(asked) => format!("Asks: {asked}"),
        None => remark_line(model, pane, preview.and_then(|preview| preview.error.as_deref())),
    };
    let mut lines = wrap(&remark, inner.width);
    let is_whole = lines.len() <= usize::from(inner.height);
    if !is_whole {
        lines.truncate(usize::from(inner.height).saturating_sub(1));
        lines.push("… and more".into());
    }
    let [top, screen] = Layout::vertical([Length(lines.len() as u16), Fill(1)]).areas(inner);
    frame.render_widget(Text::from_iter(lines).bold(), top);

    // The newest output is at the bottom, and empty rows would take the little room that there is.
    let mut rows: Vec<&String> = preview.iter().flat_map(|preview| &preview.rows).collect();
    if rows.len() > usize::from(screen.height) {
        rows.retain(|row| !row.is_empty());
    }
    let last_rows = &rows[rows.len().saturating_sub(usize::from(screen.height))..];
    frame.render_widget(Text::from_iter(last_rows.iter().map(|row| safe(row))), screen);
    is_whole
}

/// Breaks the text at the edge, so that the number of its rows is known.
fn wrap(text: &str, width: u16) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.lines() {
        let (mut row, mut row_width) = (String::new(), 0);
        for character in safe(line).chars() {
            let character_width = Span::raw(character.to_string()).width();
            if row_width + character_width > usize::from(width) {
                rows.push(std::mem::take(&mut row));
                row_width = 0;
            }
            row.push(character);
            row_width += character_width;
        }
        rows.push(row);
    }
    rows
}

fn draw_footer(model: &Model, drawn: &mut Drawn, frame: &mut Frame, area: Rect) {
    let text = match (&model.mode, model.notice) {
        (_, Some(notice)) => notice.into(),
        (Mode::Filtering, _) => format!("Filter: {}_", model.filter),
        (Mode::Typing { pane, purpose: Purpose::Prompt, text }, _) => format!("Prompt for {pane}: {text}_"),
        (Mode::Typing { pane, purpose: Purpose::Name, text }, _) => format!("New name of {pane}: {text}_"),
        (Mode::ConfirmingClose(pane), _) => format!("Close {pane}, and end its program? y/n"),
        (Mode::Reviewing { ask, .. }, _) if ask.permission.as_ref().is_some_and(PermissionDialog::is_cut) => {
            "A PART IS NOT SHOWN, and y allows that too.  n no  any other key returns".into()
        }
        (Mode::Reviewing { pane, .. }, _) => {
            format!("{pane} asks this.  y yes  n no  ↑↓ scroll  any other key returns")
        }
        (Mode::Reading { .. }, _) => "↑↓ scroll  any other key returns".into(),
        (Mode::Browsing, _) => {
            drawn.footer = area;
            help::footer() + if model.jobs.is_working() { "  …" } else { "" }
        }
    };
    // A text that is being typed shows its end.
    let line = Line::raw(safe(&text));
    let is_typing = matches!(model.mode, Mode::Typing { .. } | Mode::Filtering);
    let line = if is_typing && line.width() > usize::from(area.width) { line.right_aligned() } else { line };
    frame.render_widget(if drawn.footer.is_empty() { line } else { line.dim() }, area);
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
    let parts = [pane.name.as_str(), &output::directory(&pane.cwd), branch, &session].map(str::to_owned);
    parts.iter().filter(|part| !part.is_empty()).map(|part| format!("{part}  ")).collect()
}

/// What is wrong with the pane, or else its title.
fn remark_line(model: &Model, pane: &PaneView, error: Option<&str>) -> String {
    if pane.state == PaneState::Down && !pane.is_parked {
        return "It is down. Press r to restore it, or a to restore all.".into();
    }
    if pane.state == PaneState::Blocked {
        return "It waits at a dialog. Press Enter to go there.".into();
    }
    if let Some(error) = error {
        return format!("Failed: {}", error.lines().next().unwrap_or_default());
    }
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
