//! `paneward top --fleet`: the panes of every machine, live. It shows no screens, as each look would be a use of control.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use paneward_fleet::membership::Membership;
use paneward_fleet::reading::{self, News, Scope};
use paneward_fleet_engine::MachineName;
use paneward_fleet_engine::view::{Fleet, Input, MachineView};
use paneward_fleet_engine::wire::PaneSummary;
use paneward_live::StateDir;
use paneward_support::text::{count, safe};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Cell, Row, Table, TableState};
use ratatui::{DefaultTerminal, Frame};

use crate::cli::Sharing;
use crate::commands::fleet::{attach_command, describe_offline};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::urgency::Urgency;

const LOOK_FOR_NEWS_EVERY: Duration = Duration::from_millis(100);
/// A machine goes offline without any news.
const DRAW_AT_LEAST_EVERY: Duration = Duration::from_secs(1);
const MAX_QUEUED_NEWS: usize = 4096;
const PAGE_ROWS: isize = 10;

/// A pane, or a machine that has none.
struct Entry<'a> {
    machine: &'a MachineView<'a>,
    pane: Option<&'a PaneSummary>,
}

type EntryName = (MachineName, Option<String>);

impl Entry<'_> {
    fn name(&self) -> EntryName {
        (self.machine.name.clone(), self.pane.map(|pane| pane.name.clone()))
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
        let of_pane = self.pane.into_iter().flat_map(|pane| [&pane.name, &pane.agent, &pane.project]).cloned();
        let mut fields = of_pane.chain([self.machine.name.to_string(), self.state()]);
        lowercase_text.is_empty() || fields.any(|field| field.to_lowercase().contains(lowercase_text))
    }
}

#[derive(Default)]
struct Model {
    fleet: Fleet,
    has_listed: bool,
    /// Why the server cannot be read.
    outage: Option<String>,
    /// What the latest key has led to.
    notice: Option<String>,
    /// Kept by name, so that the selection stays on its pane when the order changes.
    selected: Option<EntryName>,
    /// The entries of the latest frame, so that a key means what the user saw.
    drawn: Vec<EntryName>,
    table: TableState,
    filter: String,
    is_filtering: bool,
}

pub fn run(state: &StateDir) -> Result<Exit> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::usage("top needs a terminal", "`paneward status --fleet` prints the same once"));
    }
    Membership::load(state)?;
    let (sender, news) = mpsc::sync_channel(MAX_QUEUED_NEWS);
    let own_state = state.clone();
    let read = move || {
        let mut pass_on = |news| sender.send(news).map_err(|_| io::ErrorKind::BrokenPipe.into());
        reading::read(&own_state, Scope::Panes, true, &mut pass_on)
    };
    let reader = std::thread::Builder::new().spawn(read).map_err(paneward_live::Error::io("start a thread"))?;

    let mut terminal = ratatui::try_init()?;
    let result = run_loop(state, &mut terminal, &news, reader);
    // Dropping the terminal shows the cursor again. One that has closed cannot be given back.
    drop(terminal);
    let _ = ratatui::try_restore();
    result.map(|()| Exit::Ok)
}

fn run_loop(
    state: &StateDir,
    terminal: &mut DefaultTerminal,
    news: &Receiver<News>,
    reader: JoinHandle<std::result::Result<(), paneward_live::Error>>,
) -> Result<()> {
    let mut model = Model::default();
    let mut drawn_at: Option<Instant> = None;
    loop {
        for _ in 0..MAX_QUEUED_NEWS {
            match news.try_recv() {
                Ok(news) => model.take(news),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return Ok(reader.join().expect("the reader does not panic")?),
            }
            drawn_at = None;
        }
        if drawn_at.is_none_or(|time| time.elapsed() >= DRAW_AT_LEAST_EVERY) {
            model.fleet.step(&reading::event(Input::Tick));
            terminal.draw(|frame| model.draw(frame))?;
            drawn_at = Some(Instant::now());
        }
        if !event::poll(LOOK_FOR_NEWS_EVERY)? {
            continue;
        }
        drawn_at = None;
        if let Event::Key(key) = event::read()? {
            match model.press(key) {
                ControlFlow::Break(()) => return Ok(()),
                ControlFlow::Continue(Some(entry)) => model.notice = attach(state, terminal, &entry)?,
                ControlFlow::Continue(None) => {}
            }
        }
    }
}

/// Hands the terminal over until the attachment ends. Returns what went wrong, if anything did.
fn attach(state: &StateDir, terminal: &mut DefaultTerminal, (machine, pane): &EntryName) -> Result<Option<String>> {
    let mut command = attach_command(state, machine, pane.as_deref(), Sharing { read_only: false, exclusive: false })?;
    ratatui::try_restore()?;
    terminal.show_cursor()?;
    let status = command.status();
    *terminal = ratatui::try_init()?;
    Ok(match status {
        Ok(status) if status.success() => None,
        Ok(status) => Some(format!("The attachment ended with {status}. `paneward attach --on {machine}` says why.")),
        Err(error) => Some(format!("Cannot start ssh: {error}")),
    })
}

impl Model {
    fn take(&mut self, news: News) {
        match news {
            // A summary that cannot be read shows in its machine's view.
            News::Event(event) => drop(self.fleet.step(&event)),
            News::Complete => (self.has_listed, self.outage) = (true, None),
            News::Interrupted(error) => self.outage = Some(error.to_string()),
        }
    }

    /// Continues with the pane to attach to, if the key asks for that.
    fn press(&mut self, key: KeyEvent) -> ControlFlow<(), Option<EntryName>> {
        self.notice = None;
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return ControlFlow::Break(()),
            KeyCode::Char(character) if self.is_filtering => self.filter.push(character),
            KeyCode::Backspace if self.is_filtering => drop(self.filter.pop()),
            KeyCode::Enter if self.is_filtering => self.is_filtering = false,
            KeyCode::Esc => (self.filter, self.is_filtering) = (String::new(), false),
            KeyCode::Char('/') => self.is_filtering = true,
            KeyCode::Char('q') => return ControlFlow::Break(()),
            KeyCode::Down | KeyCode::Char('j') => self.move_selection(1),
            KeyCode::Up | KeyCode::Char('k') => self.move_selection(-1),
            KeyCode::PageDown => self.move_selection(PAGE_ROWS),
            KeyCode::PageUp => self.move_selection(-PAGE_ROWS),
            KeyCode::Enter => {
                let entry = self.drawn.get(self.selected_index()).filter(|(_machine, pane)| pane.is_some());
                return ControlFlow::Continue(entry.cloned());
            }
            _ => {}
        }
        ControlFlow::Continue(None)
    }

    fn selected_index(&self) -> usize {
        self.drawn.iter().position(|name| Some(name) == self.selected.as_ref()).unwrap_or(0)
    }

    fn move_selection(&mut self, rows: isize) {
        let index = self.selected_index().saturating_add_signed(rows);
        self.selected = self.drawn.get(index).or(self.drawn.last()).cloned();
    }

    fn draw(&mut self, frame: &mut Frame) {
        let machines = self.fleet.machines();
        let mut entries = Vec::new();
        for machine in &machines {
            entries.extend(machine.panes.iter().map(|pane| Entry { machine, pane: Some(pane) }));
            entries.extend(machine.panes.is_empty().then_some(Entry { machine, pane: None }));
        }
        let headline = if self.has_listed { summary(&machines, &entries) } else { "Reading the fleet…".into() };
        let filter = self.filter.to_lowercase();
        entries.retain(|entry| entry.mentions(&filter));
        entries.sort_by_key(|entry| (entry.urgency().is_none(), entry.urgency()));
        self.drawn = entries.iter().map(Entry::name).collect();
        let selected = self.selected_index();
        self.table.select(Some(selected));

        let remark = self.notice.clone().or_else(|| self.outage.clone()).or_else(|| remark(entries.get(selected)?));
        let keys = match self.filter.as_str() {
            filter if self.is_filtering => format!("Filter: {filter}_"),
            "" => "↑↓ select  Enter attach  / filter  q quit".into(),
            filter => format!("/{filter}  Esc show all  Enter attach  q quit"),
        };
        let [header, body, note, footer] =
            Layout::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(frame.area());
        frame.render_widget(Line::raw(headline).bold(), header);
        frame.render_stateful_widget(table(&entries), body, &mut self.table);
        frame.render_widget(Line::raw(safe(&remark.unwrap_or_default())).bold(), note);
        frame.render_widget(Line::raw(safe(&keys)).dim(), footer);
    }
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
