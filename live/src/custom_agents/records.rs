//! Writing what a custom agent has reported to its registry entry and its session's log.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::custom::{Definition, Event, REGISTRY, SESSIONS, State};
use paneward_engine::{Process, SessionId};
use paneward_support::files::{entries, read_small, write_atomically};
use serde::{Deserialize, Serialize};

use super::session_files::{Naming, SessionFiles, remove_old_sessions};
use crate::StateDir;
use crate::clock::wall_time;
use crate::sys::RunningProcess;

pub(crate) enum Report<'a> {
    /// From `paneward report`.
    Hook { id: Option<&'a str>, state: Option<State> },
    /// From a status sequence in the agent's output.
    Status(State),
    /// From a resume sequence in its output: the command's launch record, or `None` to withdraw it.
    Command(Option<&'a [u8]>),
}

/// `PID.json`, in the form of any agent's registry.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    pid: u32,
    proc_start: String,
    session_id: Option<SessionId>,
    /// Only a hook sets this. The engine gets a status in the output from the pane's host.
    status: Option<String>,
    /// When the status last changed, by which the turns of a second process in the session are told from this one's.
    status_updated_at: Option<i64>,
    is_in_turn: bool,
    /// From then on its command line is out of date.
    has_had_session: bool,
    /// What the settings said at the first report. A later mistake in them must not lose a report.
    definition: Option<Definition>,
}

struct Recorder<'a> {
    home: Utf8PathBuf,
    definition: &'a Definition,
    process: Process,
    entry: Entry,
}

pub(crate) fn record(state: &StateDir, definition: &Definition, process: Process, report: Report) -> io::Result<()> {
    let home = state.reports(definition.kind);
    let registry = home.join(REGISTRY);
    DirBuilder::new().recursive(true).mode(0o700).create(&registry)?;
    // Hooks may run at the same time.
    let lock = File::open(&registry)?;
    lock.lock()?;

    let entry = match read_entry(&entry_path(&home, process.pid)) {
        Some(entry) if entry.proc_start == process.start.to_string() => entry,
        _ => {
            remove_ended_processes(&registry)?;
            remove_old_sessions(&home)?;
            Entry { pid: process.pid, proc_start: process.start.to_string(), ..Entry::default() }
        }
    };
    let entry = Entry { definition: Some(definition.clone()), ..entry };
    let mut recorder = Recorder { home, definition, process, entry };
    match report {
        Report::Hook { id, state } => {
            recorder.take_id(id)?;
            if let Some(state) = state {
                if recorder.entry.status.replace(state.status().into()).as_deref() != Some(state.status()) {
                    recorder.entry.status_updated_at = Some(wall_time().0);
                }
                recorder.take_state(state)?;
            }
        }
        // Output is read later than a hook runs, so the same turn would be logged twice.
        Report::Status(_) if recorder.entry.status.is_some() => {}
        Report::Status(state) => {
            recorder.take_id(None)?;
            recorder.take_state(state)?;
        }
        Report::Command(Some(launch)) => recorder.take_command(launch)?,
        Report::Command(None) => recorder.withdraw_command()?,
    }
    // An entry without a session would say that the agent is in none.
    let has_news = recorder.entry.session_id.is_some() || recorder.entry.status.is_some();
    if has_news { recorder.save() } else { Ok(()) }
}

/// The definition under which this process has reported before.
pub(crate) fn earlier_definition(state: &StateDir, process: Process) -> Option<Definition> {
    let entries = entries(&state.all_reports()).filter_map(|home| read_entry(&entry_path(&home, process.pid)));
    entries.filter(|entry| entry.proc_start == process.start.to_string()).find_map(|entry| entry.definition)
}

impl Recorder<'_> {
    fn files(&self) -> Option<SessionFiles> {
        Some(SessionFiles::of(&self.home, self.entry.session_id.as_ref()?))
    }

    fn take_id(&mut self, id: Option<&str>) -> io::Result<()> {
        let Some(process) = RunningProcess::find(self.process) else { return Ok(()) };
        let cwd = process.cwd().unwrap_or_default();
        match id {
            Some(id) => match self.definition.session(Some(id), &cwd) {
                Some(session) => self.enter(session, Naming { id: Some(id.into()), is_by_agent: true }),
                None => Ok(()),
            },
            None if !self.entry.has_had_session => self.enter_implied_session(&process.argv(), &cwd),
            None => Ok(()),
        }
    }

    /// An agent that gives no id is in the session that its command line or its directory stands for.
    fn enter_implied_session(&mut self, argv: &[String], cwd: &Utf8Path) -> io::Result<()> {
        let words: Vec<&str> = argv.iter().map(String::as_str).collect();
        let arguments = &words[self.definition.arguments_start(&words, false).unwrap_or(0)..];
        let id = self.definition.id_in(arguments);
        let session = match self.definition.resume {
            Some(_) => self.definition.session(id.as_deref(), cwd),
            None => self.find_session(|files| files.is_resumed_by(arguments, cwd)),
        };
        // An agent that has given this id before would give it again, had it opened that session.
        match session.filter(|session| !SessionFiles::of(&self.home, session).naming().is_by_agent) {
            Some(session) => self.enter(session, Naming { id, is_by_agent: false }),
            None => Ok(()),
        }
    }

    fn find_session(&self, is_wanted: impl Fn(&SessionFiles) -> bool) -> Option<SessionId> {
        let mut sessions = entries(&self.home.join(SESSIONS)).filter_map(|path| SessionId::parse(path.file_name()?));
        sessions.find(|session| is_wanted(&SessionFiles::of(&self.home, session)))
    }

    fn enter(&mut self, session: SessionId, naming: Naming) -> io::Result<()> {
        if self.entry.session_id.as_ref() != Some(&session) {
            self.leave()?;
        } else if SessionFiles::of(&self.home, &session).naming() == naming {
            return Ok(());
        }
        let process = RunningProcess::find(self.process);
        let cwd = process.as_ref().and_then(RunningProcess::cwd).unwrap_or_default();
        let variables = process.and_then(|process| process.environment()).unwrap_or_default();
        let home = variables.get(std::ffi::OsStr::new("HOME")).and_then(|home| home.to_str()).map(Utf8Path::new);
        let transcript =
            self.definition.transcript_path(naming.id.as_deref(), &cwd, home).filter(|path| path.is_absolute());
        SessionFiles::of(&self.home, &session).open(naming, &cwd, transcript.as_deref())?;
        self.entry.session_id = Some(session);
        self.entry.has_had_session = true;
        Ok(())
    }

    /// Turns need a log even while the agent has not said which session they are in.
    fn enter_unnamed(&mut self) -> io::Result<()> {
        self.enter(format!("unnamed-{}-{}", self.process.pid, wall_time().0).as_str().into(), Naming::default())
    }

    fn leave(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.entry.is_in_turn)
            && let Some(files) = self.files()
        {
            files.log(Event::Interrupted)?;
        }
        self.entry.session_id = None;
        Ok(())
    }

    fn take_state(&mut self, state: State) -> io::Result<()> {
        let Some(event) = state.event(self.entry.is_in_turn) else { return Ok(()) };
        if self.entry.session_id.is_none() {
            self.enter_unnamed()?;
        }
        self.entry.is_in_turn = event == Event::Began;
        // A turn that begins while its agent says that it is idle would pass for another program's.
        if self.entry.is_in_turn {
            self.save()?;
        }
        self.files().map_or(Ok(()), |files| files.log(event))
    }

    /// The same command stands for the same session. A new one names the present session, unless that has its own.
    fn take_command(&mut self, launch: &[u8]) -> io::Result<()> {
        let has_launch =
            |files: &SessionFiles| read_small(&files.reported_launch()).is_some_and(|known| known == launch);
        if let Some(session) = self.find_session(has_launch) {
            let naming = SessionFiles::of(&self.home, &session).naming();
            return self.enter(session, naming);
        }
        if self.files().is_none_or(|files| files.reported_launch().exists() && files.naming().id.is_none()) {
            self.enter_unnamed()?;
        }
        self.files().map_or(Ok(()), |files| write_atomically(&files.reported_launch(), launch).map(drop))
    }

    fn withdraw_command(&mut self) -> io::Result<()> {
        if self.files().is_some_and(|files| files.reported_launch().exists() && files.naming().id.is_none()) {
            self.leave()?;
            self.save()?;
        }
        Ok(())
    }

    /// The entry means nothing after a power cut, so it is not synced.
    fn save(&self) -> io::Result<()> {
        let path = entry_path(&self.home, self.process.pid);
        let unfinished = path.with_extension("new");
        fs::write(&unfinished, serde_json::to_vec(&self.entry)?)?;
        fs::rename(unfinished, path)
    }
}

fn entry_path(home: &Utf8Path, pid: u32) -> Utf8PathBuf {
    home.join(REGISTRY).join(format!("{pid}.json"))
}

fn read_entry(path: &Utf8Path) -> Option<Entry> {
    serde_json::from_slice(&read_small(path)?).ok()
}

/// An entry stays for a day after its process, since a daemon that starts later reads its last session there.
fn remove_ended_processes(registry: &Utf8Path) -> io::Result<()> {
    for path in entries(registry) {
        let is_old = path.metadata()?.modified()?.elapsed().is_ok_and(|age| age.as_secs() > 24 * 3600);
        let process =
            read_entry(&path).and_then(|entry| Some(Process { pid: entry.pid, start: entry.proc_start.parse().ok()? }));
        if is_old && process.and_then(RunningProcess::find).is_none() {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}
