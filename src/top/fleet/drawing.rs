//! The screen: a summary, the table or a page, a remark, and a line on the keys.

use paneward_engine::formats::screen::CUT_MARK;
use paneward_fleet_engine::view::MachineView;
use paneward_fleet_engine::wire::PaneSummary;
use paneward_support::text::{count, safe};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Cell, Paragraph, Row, Table, TableState, Wrap};

use super::model::{Mode, Model, Page, RowName};
use crate::commands::fleet::describe_offline;
use crate::urgency::Urgency;

/// A pane, or a machine that has none.
struct Entry<'a> {
    machine: &'a MachineView<'a>,
    pane: Option<&'a PaneSummary>,
}

impl Entry<'_> {
    fn name(&self) -> RowName {
        RowName { machine: self.machine.name.clone(), pane: self.pane.map(|pane| pane.name.clone()) }
    }

    fn state(&self) -> String {
        match (self.machine.online, self.pane.map(Urgency::of_summary)) {
            (true, Some(urgency)) => urgency.word().to_owned(),
            (true, None) => "no panes".to_owned(),
            (false, Some(urgency)) => format!("unknown, was {}", urgency.word()),
            (false, None) => "offline".to_owned(),
        }
    }

    /// `None` unless this is a pane whose state is known.
    fn urgency(&self) -> Option<Urgency> {
        self.pane.filter(|_| self.machine.online).map(Urgency::of_summary)
    }

    fn mentions(&self, lowercase_text: &str) -> bool {
        if lowercase_text.is_empty() {
            return true;
        }
        let of_pane = self.pane.into_iter().flat_map(|pane| [&pane.name, &pane.agent, &pane.project]).cloned();
        let mut fields = of_pane.chain([self.machine.name.to_string(), self.state()]);
        fields.any(|field| field.to_lowercase().contains(lowercase_text))
    }
}

pub fn draw(model: &mut Model, table_state: &mut TableState, is_working: bool, frame: &mut Frame) {
    let [header, body, note, footer] = Layout::vertical([Length(1), Fill(1), Length(2), Length(1)]).areas(frame.area());
    draw_footer(model, is_working, frame, footer);
    if let Mode::Reading(page) = &model.mode {
        draw_page(page, frame, header, body.union(note));
        return;
    }

    let machines = model.fleet.machines();
    let mut entries = Vec::new();
    for machine in &machines {
        entries.extend(machine.panes.iter().map(|pane| Entry { machine, pane: Some(pane) }));
        entries.extend(machine.panes.is_empty().then_some(Entry { machine, pane: None }));
    }
    let headline = if model.has_listed { summary(&machines, &entries) } else { "Reading the fleet…".into() };
    let filter = model.filter.to_lowercase();
    entries.retain(|entry| entry.mentions(&filter));
    entries.sort_by_key(|entry| (entry.urgency().is_none(), entry.urgency()));
    model.drawn = entries.iter().map(Entry::name).collect();
    let selected = model.selected_index();
    table_state.select(Some(selected));

    let remark = model.notice.clone().or_else(|| model.outage.clone()).or_else(|| remark(entries.get(selected)?));
    frame.render_widget(Line::raw(headline).bold(), header);
    frame.render_stateful_widget(table(&entries), body, table_state);
    frame.render_widget(Paragraph::new(safe(&remark.unwrap_or_default())).wrap(Wrap { trim: true }).bold(), note);
}

fn draw_page(page: &Page, frame: &mut Frame, header: Rect, body: Rect) {
    let what = if page.ask_id.is_some() { "asks" } else { "showed" };
    let title = format!("{} on {} {what}:", safe(&page.target.pane), page.target.machine);
    frame.render_widget(Line::raw(title).bold(), header);
    let text: Text = page.text.lines().map(|line| Line::raw(safe(line))).collect();
    // Wrapping at words may take a row more than the widths say.
    let rows: usize = text.iter().map(|line| line.width() / usize::from(body.width.max(2) / 2) + 1).sum();
    if rows > usize::from(body.height) {
        frame.render_widget(Line::raw("↓ there may be more").right_aligned().bold(), header);
    }
    frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: false }).scroll((page.scroll, 0)), body);
}

fn draw_footer(model: &Model, is_working: bool, frame: &mut Frame, area: Rect) {
    let text = match &model.mode {
        Mode::Filtering => format!("Filter: {}_", model.filter),
        Mode::Typing { target, prompt } => format!("Prompt for {} on {}: {prompt}_", target.pane, target.machine),
        Mode::Fetching(target) => format!("Reading {} on {}…  any key returns", target.pane, target.machine),
        Mode::Reading(Page { ask_id: None, .. }) => "↑↓ scroll  any other key returns".into(),
        Mode::Reading(page) if page.text.lines().any(|line| line == CUT_MARK) => {
            "A PART IS NOT SHOWN, and y allows that too.  n no  any other key returns".into()
        }
        Mode::Reading(_) => "y yes  n no  ↑↓ scroll  any other key returns".into(),
        Mode::Browsing => {
            let filter = if model.filter.is_empty() { "/ filter" } else { "Esc show all" };
            format!("Enter attach  v view or answer  s send  {filter}  q quit{}", if is_working { "  …" } else { "" })
        }
    };
    // A text that is being typed shows its end.
    let line = Line::raw(safe(&text));
    let is_typing = matches!(model.mode, Mode::Typing { .. } | Mode::Filtering);
    frame.render_widget(
        if is_typing && line.width() > usize::from(area.width) { line.right_aligned() } else { line },
        area,
    );
}

/// As in "2 of 3 machines online: 1 blocked, 2 idle, 4 unknown".
fn summary(machines: &[MachineView], entries: &[Entry]) -> String {
    let mut counts = Vec::new();
    for urgency in Urgency::ALL.map(Some).into_iter().chain([None]) {
        let panes = entries.iter().filter(|entry| entry.pane.is_some() && entry.urgency() == urgency).count();
        if panes > 0 {
            counts.push(format!("{panes} {}", urgency.map_or("unknown", Urgency::word)));
        }
    }
    let online = machines.iter().filter(|machine| machine.online).count();
    let panes = if counts.is_empty() { "no panes".into() } else { counts.join(", ") };
    format!("{online} of {} online: {panes}", count(machines.len() as u64, "machine"))
}

fn remark(entry: &Entry) -> Option<String> {
    match describe_offline(entry.machine) {
        Some(text) => Some(format!("{} {text}", entry.machine.name)),
        None => entry.pane?.signal_lost.clone(),
    }
}

fn table<'a>(entries: &[Entry<'a>]) -> Table<'a> {
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let rows = entries.iter().map(|entry| {
        let text = |field: fn(&PaneSummary) -> &String| safe(entry.pane.map_or("", |pane| field(pane)));
        let row = Row::new([
            Cell::from(entry.urgency().and_then(Urgency::mark).unwrap_or_default()),
            Cell::from(entry.machine.name.as_str()),
            Cell::from(text(|pane| &pane.name)),
            Cell::from(text(|pane| &pane.agent)),
            Cell::from(entry.state()).fg(entry.urgency().filter(|_| has_colour).map_or(Color::Reset, colour_of)),
            Cell::from(Text::from(entry.pane.map(|pane| pane.turns.to_string()).unwrap_or_default()).right_aligned()),
            Cell::from(text(|pane| &pane.project)),
        ]);
        if entry.machine.online { row } else { row.dim() }
    });
    let header = Row::new(["", "MACHINE", "NAME", "AGENT", "STATE", "TURNS", "PROJECT"]).dim();
    let widths = [Length(1), Fill(1), Fill(1), Length(9), Length(23), Length(5), Fill(1)];
    Table::new(rows, widths).header(header).row_highlight_style(Style::new().reversed())
}

fn colour_of(urgency: Urgency) -> Color {
    match urgency {
        Urgency::Blocked | Urgency::InTrouble => Color::Yellow,
        Urgency::Down | Urgency::Failed => Color::Red,
        Urgency::Busy | Urgency::Background => Color::Cyan,
        Urgency::Unread | Urgency::Idle | Urgency::Parked => Color::Green,
    }
}
