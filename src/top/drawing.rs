//! The screen. Colour only repeats what words and marks say.

use paneward_engine::{AgentKind, Millis, PaneState, PaneView, Time};
use paneward_replay::text::short;
use paneward_support::text::{count, safe};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Cell, Paragraph, Row, Table, Wrap};

use super::{Mode, Top};
use crate::output;

/// The timeline covers the oldest pane's life, within these bounds.
const SPANS: [Millis; 4] = [60_000, 300_000, 1_800_000, 3_600_000];

fn colour(top: &Top, state: PaneState) -> Style {
    let colour = match state {
        PaneState::Idle => Color::Green,
        PaneState::Busy => Color::Cyan,
        PaneState::Blocked => Color::Yellow,
        PaneState::Down => Color::Red,
    };
    if top.has_colour { Style::new().fg(colour) } else { Style::new() }
}

/// Each cell shows the most notable state of its stretch of time.
fn timeline(top: &Top, pane: &PaneView, span: Millis, cells: u16) -> Line<'static> {
    let (now, step) = (top.now(), span / i64::from(cells));
    let cell = |back: i64| {
        let (from, to) = (now - (back + 1) * step, now - back * step);
        let ends = pane.spells.iter().skip(1).map(|(end, _)| *end).chain([Time(i64::MAX)]);
        let during: Vec<_> = pane
            .spells
            .iter()
            .zip(ends)
            .filter(|((start, _), end)| *start <= to && *end > from)
            .map(|((_, state), _)| *state)
            .collect();
        let marks = [(PaneState::Blocked, "!"), (PaneState::Busy, "█"), (PaneState::Down, "x"), (PaneState::Idle, "·")];
        marks
            .into_iter()
            .find(|(state, _)| during.contains(state))
            .map_or(Span::raw(" "), |(state, mark)| Span::styled(mark, colour(top, state)))
    };
    (0..i64::from(cells)).rev().map(cell).collect()
}

fn row<'a>(top: &'a Top, pane: &'a PaneView, span: Millis, cells: u16) -> Row<'a> {
    let (title, branch) = top.captions.of(pane);
    let state = match pane.urgency() {
        2 if pane.signal_lost.is_some() => "lost",
        3 => "done",
        _ => pane.state.name(),
    };
    let age = pane.spells.last().map(|(since, _)| top.now() - *since).unwrap_or(0);
    let age = if age < 10_000 { format!("{}s", age.max(0) / 1000) } else { output::span(age) };
    let project = pane.cwd.path().file_name().unwrap_or("/");
    let name = Span::raw(safe(pane.name.as_str()));
    Row::new([
        Cell::from(["!", "!", "!", "*"].get(usize::from(pane.urgency())).copied().unwrap_or("")),
        Cell::from(if pane.urgency() <= 3 { name.bold() } else { name }),
        Cell::from(pane.agent.name()),
        Cell::from(format!("{state} {age}")).style(colour(top, pane.state)),
        Cell::from(Text::from(pane.turns.to_string()).right_aligned()),
        match top.risks.get(&pane.name) {
            Some(risk) if risk.comes_back => Cell::from("?").style(colour(top, PaneState::Blocked)),
            Some(_) => Cell::from("NO").style(colour(top, PaneState::Down)),
            None => Cell::from(if pane.running { "yes" } else { "-" }),
        },
        Cell::from(timeline(top, pane, span, cells)),
        Cell::from(safe(&format!("{project}{}{branch}", if branch.is_empty() { "" } else { ":" })).into_owned()),
        Cell::from(safe(title)),
    ])
}

fn summary(top: &Top) -> String {
    let count_of_kind = |(urgencies, word): (&[u8], &str)| {
        Some(top.panes.iter().filter(|pane| urgencies.contains(&pane.urgency())).count())
            .filter(|&n| n > 0)
            .map(|n| format!("{n} {word}"))
    };
    let kinds: [(&[u8], _); 6] =
        [(&[0], "blocked"), (&[1], "down"), (&[2], "in trouble"), (&[3], "done"), (&[4], "busy"), (&[5], "idle")];
    format!(
        "{}: {}",
        count(top.panes.len() as u64, "pane"),
        kinds.into_iter().filter_map(count_of_kind).collect::<Vec<_>>().join(", ")
    )
}

/// What the selected pane's row has no room for.
fn details(top: &Top, pane: &PaneView) -> [String; 2] {
    let (title, branch) = top.captions.of(pane);
    let session = pane.session.as_ref().map(short).filter(|_| pane.agent != AgentKind::Shell).unwrap_or_default();
    let trouble = pane.conflicts.first().map(|it| format!("Conflict: {} also wrote {}", it.with, it.path));
    let trouble = pane
        .signal_lost
        .clone()
        .or(trouble)
        .or(top.risks.get(&pane.name).map(|risk| format!("It {}", risk.sentence())));
    [format!("{}  {}  {branch}  {session}", pane.name, output::directory(&pane.cwd)), trouble.unwrap_or(title.into())]
}

pub fn draw(top: &mut Top, frame: &mut Frame) {
    let [head, body, detail, foot] = Layout::vertical([Length(1), Fill(1), Length(2), Length(1)]).areas(frame.area());
    let (shown, position) = (top.shown(), top.position());
    let keys = match &top.mode {
        Mode::Filtering => format!("Filter: {}_", top.filter),
        Mode::Closing(pane) => format!("Close {pane}, and end its program? y/n"),
        Mode::Reading(..) => "↑↓ scroll  any other key returns".into(),
        Mode::Browsing if top.running > 0 => "Working…".into(),
        Mode::Browsing => "enter attach  / filter  e explain  r restore  x close  q quit".into(),
    };
    frame.render_widget(Line::raw(safe(&keys)).dim(), foot);
    if let Mode::Reading(text, line) = &top.mode {
        let text: Text = text.lines().map(|line| Line::raw(safe(line))).collect();
        return frame.render_widget(
            Paragraph::new(text).wrap(Wrap { trim: false }).scroll((*line, 0)),
            head.union(body).union(detail),
        );
    }
    if top.panes.is_empty() {
        return frame
            .render_widget("No panes. Start one with `paneward run -- claude`, or `paneward tmux adopt`.", head);
    }
    let place = format!(
        "{}{}/{}",
        if top.filter.is_empty() { String::new() } else { format!("/{}  ", top.filter) },
        (position + 1).min(shown.len()),
        shown.len()
    );
    frame.render_widget(Line::raw(summary(top)).bold(), head);
    frame.render_widget(Line::raw(safe(&place)).right_aligned(), head);
    let lines = shown.get(position).map(|pane| details(top, pane)).unwrap_or_default();
    frame.render_widget(Text::from_iter(lines.iter().map(|line| safe(line))), detail);

    let oldest =
        top.panes.iter().filter_map(|pane| pane.spells.first()).map(|(since, _)| top.now() - *since).max().unwrap_or(0);
    let span = SPANS.into_iter().find(|&span| span >= oldest).unwrap_or(SPANS[3]);
    let (cells, spare) = (if body.width >= 120 { 20 } else { 8 }, body.width.saturating_sub(80) / 6);
    let name_width = shown
        .iter()
        .map(|pane| pane.name.as_str().chars().count())
        .max()
        .unwrap_or(0)
        .clamp(4, 10 + usize::from(spare));
    let widths = [
        Length(1),
        Length(name_width as u16),
        Length(8),
        Length(12),
        Length(5),
        Length(4),
        Length(cells),
        Fill(2),
        Fill(3),
    ];
    let header =
        ["", "NAME", "AGENT", "STATE", "TURNS", "SAFE", &format!("LAST {}m", span / 60_000), "PROJECT", "TITLE"]
            .map(String::from);
    let table = Table::new(shown.iter().map(|pane| row(top, pane, span, cells)), widths).header(Row::new(header).dim());
    let mut state = top.table.with_selected(Some(position));
    frame.render_stateful_widget(table.row_highlight_style(Style::new().reversed()), body, &mut state);
    top.table = state;
}
