//! The picker's screen: the query, the list, a preview of the selected conversation, and a line on the keys.

use paneward_engine::formats::search::Term;
use paneward_engine::formats::transcript::PassageKind;
use paneward_live::search::Found;
use paneward_live::wall_time;
use paneward_support::text::{count, safe};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table, TableState, Wrap};

use super::model::Model;
use super::workers::PreviewLine;
use crate::commands::find::{id_to_show, pieces};
use crate::output;

pub fn draw(model: &Model, table: &mut TableState, frame: &mut Frame) {
    let [query, list, preview, footer] = Layout::vertical([Length(1), Fill(2), Fill(3), Length(1)]).areas(frame.area());
    let status = Line::raw(format!(" {}", safe(&status(model)))).dim();
    let [typed, tally] = Layout::horizontal([Fill(1), Length(status.width() as u16)]).areas(query);
    let line = Line::raw(format!("Find: {}_", safe(&model.query))).bold();
    // A long query shows its end.
    frame.render_widget(if line.width() > usize::from(typed.width) { line.right_aligned() } else { line }, typed);
    frame.render_widget(status, tally);

    let rows = model.results.found.iter().map(|found| row(found, &model.results.terms));
    let widths = [Length(9), Length(8), Length(10), Fill(1), Fill(4)];
    table.select(Some(model.selected));
    let header = Row::new(["AGENT", "ACTIVE", "PANE", "PROJECT", "MATCH OR TITLE"]).dim();
    let widget = Table::new(rows, widths).header(header).row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(widget, list, table);

    let mut keys = "↑↓ choose  Esc quits".to_owned();
    if let Some(found) = model.selected() {
        draw_preview(model, found, frame, preview);
        keys += if found.pane.is_some() { "  Enter attaches" } else { "  Enter resumes" };
    }
    frame.render_widget(Line::raw(keys).dim(), footer);
}

fn status(model: &Model) -> String {
    if let Some((done, expected)) = model.searcher.steps() {
        return format!("searching {done}/{expected}");
    }
    let found = count(model.results.found.len() as u64, "conversation");
    let found = if model.has_more { format!("the newest {found}") } else { found };
    model.results.problem.as_ref().map_or(found.clone(), |problem| format!("{found}; {problem}"))
}

fn row<'a>(found: &'a Found, terms: &[Term]) -> Row<'a> {
    let about = &found.description.about;
    let project = about.directory().and_then(|cwd| cwd.path().file_name().map(str::to_owned));
    let text = |text: Option<String>| Cell::from(safe(&text.unwrap_or_default()).into_owned());
    Row::new([
        Cell::from(found.description.transcript.agent.to_string()),
        text(found.last_active.map(|time| output::ago(wall_time() - time))),
        text(found.pane.as_ref().map(ToString::to_string)),
        text(project),
        found.snippet.as_ref().map_or_else(|| text(about.title()), |snippet| Cell::from(marked(snippet, terms))),
    ])
}

fn marked<'a>(text: &'a str, terms: &[Term]) -> Line<'a> {
    let span =
        |(piece, is_match)| if is_match { Span::raw(safe(piece)).bold().underlined() } else { Span::raw(safe(piece)) };
    pieces(text, terms).into_iter().map(span).collect()
}

fn draw_preview(model: &Model, found: &Found, frame: &mut Frame, area: Rect) {
    let title = format!("{}  {} ", id_to_show(&found.description), found.description.about.title().unwrap_or_default());
    let block = Block::new().borders(Borders::TOP).title(safe(&title).into_owned());
    let inner = block.inner(area);
    frame.render_widget(block, area);

    let lines = model.preview.lines.iter().map(|line| preview_line(line, &model.results.terms));
    if model.preview.starts_at_match {
        return frame.render_widget(Paragraph::new(Text::from_iter(lines)).wrap(Wrap { trim: false }), inner);
    }
    let earlier = model.preview.lines.len().saturating_sub(usize::from(inner.height));
    frame.render_widget(Text::from_iter(lines.skip(earlier)), inner);
}

fn preview_line<'a>(line: &'a PreviewLine, terms: &[Term]) -> Line<'a> {
    let mut marked = marked(&line.text, terms);
    marked.spans.insert(0, Span::raw(if line.kind == PassageKind::Prompt { "> " } else { "  " }));
    if line.kind.is_said() { marked } else { marked.dim() }
}
