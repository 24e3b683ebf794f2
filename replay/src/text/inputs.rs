//! One sentence for each input that a timeline shows.

use paneward_engine::{
    Activity, Batch, Command, Engine, Fact, Input, Key, LockKind, PaneName, Report, SessionLock, SubmitKind,
};
use paneward_support::text::count;

use super::ids::short;

/// The pane under whose name an input is shown.
pub(super) fn pane_of_input<'a>(input: &'a Input, engine: &'a Engine) -> Option<&'a PaneName> {
    match input {
        Input::RecordFound(record) => Some(&record.pane),
        Input::Host(event) => Some(&event.pane),
        Input::Read(batch) => engine.pane_of(&batch.session),
        Input::Claimed { pane, .. }
        | Input::Locked { pane, .. }
        | Input::ClaimLost { pane }
        | Input::Command(Command::Close { pane } | Command::Park { pane, .. }) => Some(pane),
        _ => None,
    }
}

/// `None` for an input that is routine, or that its decision describes well enough.
pub(super) fn describe_input(input: &Input) -> Option<String> {
    let sentence = match input {
        Input::DriverStarted => "the daemon starts".into(),
        Input::RecordFound(_) => "a record of it is found outside the journal".into(),
        Input::Host(event) => describe_report(&event.report)?,
        Input::Listed { sessions, .. } if !sessions.is_empty() => {
            format!("a listing shows {}", count(sessions.len() as u64, "conversation"))
        }
        Input::Sighted { sighting, .. } => format!("conversation {} appears", short(&sighting.session)),
        Input::Read(batch) => describe_batch(batch)?,
        Input::Claimed { claim, .. } => {
            let session = claim.session.as_ref().map_or("no conversation".into(), short);
            match claim.activity {
                Some(activity) => format!("its process reports {session}, {}", activity_name(activity)),
                None => format!("its process reports {session}"),
            }
        }
        Input::Locked { locks, .. } => {
            let locks: Vec<String> = locks.iter().map(describe_lock).collect();
            format!("its process has locked {}", locks.join(", "))
        }
        Input::ClaimLost { .. } => "its process no longer says which conversation it shows".into(),
        Input::Wrote(writes) => match &writes[..] {
            [write] => format!("{} {} writes {}", write.agent, write.session, write.path),
            _ => format!("logs show {}", count(writes.len() as u64, "file write")),
        },
        Input::LedgerLine(line) => {
            let id = line.session_id.as_deref().unwrap_or("no id");
            match &line.supersedes {
                Some(target) => format!("a ledger line for {id}, superseding {target}"),
                None => format!("a ledger line for {id}"),
            }
        }
        Input::Command(Command::Close { .. }) => "asked to close".into(),
        Input::Command(Command::Park { .. }) => "asked to park".into(),
        _ => return None,
    };
    Some(sentence)
}

fn describe_lock(lock: &SessionLock) -> String {
    let session = short(&lock.session);
    match lock.kind {
        LockKind::Main => session,
        LockKind::Unlogged => format!("{session} (no log)"),
        LockKind::Child => format!("{session} (a sub-agent or side conversation)"),
    }
}

fn describe_report(report: &Report) -> Option<String> {
    let sentence = match report {
        Report::Key(Key::Submit(submit)) => match submit.kind {
            SubmitKind::Prompt => "Enter, on a prompt".into(),
            SubmitKind::Command => "Enter, on a command".into(),
            SubmitKind::Choice => "Enter, on a choice".into(),
        },
        Report::Typed { is_typed: true, .. } => "a sent prompt is typed".into(),
        Report::WorkShown => "the agent seems to set to work".into(),
        Report::Ready => "the agent takes input".into(),
        Report::Departed { .. } => "the agent ends".into(),
        Report::Parking => "its holder ends the agent".into(),
        Report::WentOn => "the user goes on working".into(),
        Report::Key(Key::Interrupt) => "Ctrl-C".into(),
        Report::Status(activity) => format!("the agent reports {}", activity_name(*activity)),
        _ => return None,
    };
    Some(sentence)
}

fn activity_name(activity: Activity) -> &'static str {
    match activity {
        Activity::Idle => "idle",
        Activity::Finished => "done",
        Activity::Working => "working",
        Activity::Blocked => "waiting",
        Activity::Browsing => "at a list of conversations",
    }
}

/// `None` if no turn starts or ends in the batch.
fn describe_batch(batch: &Batch) -> Option<String> {
    if let Some(Fact::ContinuedIn { session }) = batch.facts.last() {
        return Some(format!("the log of {} says that it goes on as {}", short(&batch.session), short(session)));
    }
    let last_edge = batch.facts.iter().rfind(|fact| matches!(fact, Fact::End(_)) || fact.is_start())?;
    let prompts = batch.facts.iter().filter(|fact| fact.is_start() && **fact != Fact::Opening).count() as u64;
    let shown = match last_edge {
        Fact::End(outcome) if prompts == 0 => format!("an end ({})", outcome.name()),
        Fact::End(outcome) => format!("{}, then an end ({})", count(prompts, "prompt"), outcome.name()),
        _ if prompts == 0 => "a turn's start".into(),
        _ => count(prompts, "prompt"),
    };
    Some(format!("the log of {} shows {shown}", short(&batch.session)))
}
