//! One sentence for each input.

use paneward_engine::{
    Activity, Attention, Batch, Command, Engine, Fact, Input, Key, LockKind, Messages, Occupancy, PaneName, Report,
    SessionLock, SessionStat, Submit, SubmitKind, Switch, Time,
};
use paneward_support::text::{count, to_json};

use super::exits::describe_exit;
use super::ids::short;
use super::labels::Labels;
use super::obstacles::describe_obstacle;
use super::times::{clock, describe_span};

/// A report or a record that is heard of this much later than it happened says so.
const NOTABLY_LATE: i64 = 100;
/// A sentence names at most this many sessions or records.
const MAX_NAMED: usize = 6;

/// The pane under whose name an input is shown.
pub(crate) fn pane_of_input<'a>(input: &'a Input, engine: &'a Engine) -> Option<&'a PaneName> {
    input.pane().or_else(|| engine.pane_of(input.session()?))
}

/// Whether a story leaves the input out, as routine or as described well enough by its decision.
pub(crate) fn is_routine(input: &Input) -> bool {
    match input {
        Input::Host(event) => !matches!(
            event.report,
            Report::Key(_)
                | Report::Status(_)
                | Report::Typed { is_typed: true, .. }
                | Report::Ready
                | Report::Departed { .. }
                | Report::WentOn
                | Report::WorkShown
                | Report::Parking
                | Report::KeysMissed
                | Report::LaunchSaved(false)
        ),
        Input::Listed { sessions, .. } => sessions.is_empty(),
        Input::Read(batch) => batch.malformed == 0 && batch.facts.iter().all(is_routine_fact),
        Input::Command(command) => !matches!(
            command,
            Command::Close { .. } | Command::Bind { .. } | Command::Send { .. } | Command::Park { .. }
        ),
        Input::Counted { messages, .. } => messages.is_some(),
        Input::Examined { check, .. } => check.lacks.is_empty(),
        Input::Searched { found, .. } => found.is_some(),
        Input::Tick
        | Input::Checked { .. }
        | Input::HolderLost { .. }
        | Input::Warning(_)
        | Input::Filed(_)
        | Input::ParkAfter(_)
        | Input::SurveyedForParking { refusal: None, .. }
        | Input::Located { .. }
        | Input::LedgerEnded
        | Input::Tasks { .. }
        | Input::Rested { .. } => true,
        _ => false,
    }
}

fn is_routine_fact(fact: &Fact) -> bool {
    matches!(fact, Fact::Header { child: false, .. } | Fact::Progress | Fact::Spoke)
}

/// `at` is when the engine got the input. An input that has no words yet is shown as JSON.
#[allow(unreachable_patterns, reason = "the last arm is for inputs that are added later")]
pub(crate) fn describe_input(input: &Input, at: Time, labels: &Labels) -> String {
    match input {
        Input::Tick => "a timer expires".into(),
        Input::DriverStarted => "the daemon starts".into(),
        Input::Warning(warning) => format!("the daemon reports: {warning}"),
        Input::RecordFound(_) => "a record of it is found outside the journal".into(),
        Input::RecordsDamaged => "steps are missing from the journal".into(),
        Input::Command(command) => describe_command(command),

        Input::Host(event) => describe_report(&event.report, labels) + &lateness("it happened", at - event.at),
        Input::HolderLost { .. } => "its holder is gone, and left no report".into(),

        Input::Listed { sessions, outsiders, .. } => {
            let listing = format!("a listing shows {}", describe_stats(sessions));
            match outsiders {
                Some(outsiders @ 1..) => {
                    format!("{listing}; {} outside any pane", count(u64::from(*outsiders), "agent"))
                }
                _ => listing,
            }
        }
        Input::Sighted { sighting, .. } => {
            format!("conversation {} appears{}", short(&sighting.session), lateness("written", at - sighting.modified))
        }
        Input::Read(batch) => describe_batch(batch, at, labels),
        Input::LogLost { session, reason, .. } => format!("the log of {} is lost: {reason}", short(session)),
        Input::Checked { asked, .. } => format!("all that was on disk at {} has been read", clock(*asked)),
        Input::Counted { session, messages } => format!("{} {}", short(session), describe_count(*messages)),
        Input::Examined { session, messages, check } => {
            let loss = if check.lacks.is_empty() { "" } else { ", and no longer begins with those that it had" };
            format!("{} {}{loss}", short(session), describe_count(Some(*messages)))
        }
        Input::Searched { found: Some(found), .. } => format!("a search for rivals finds {}", describe_stats(found)),
        Input::Searched { found: None, .. } => "a search for rivals fails".into(),

        Input::Claimed { claim, .. } => {
            let session = claim.session.as_ref().map_or("no conversation".into(), short);
            match claim.activity {
                Some(activity) => format!("its process reports {session}, {}", activity_name(activity)),
                None => format!("its process reports {session}"),
            }
        }
        Input::Locked { locks, .. } if locks.is_empty() => "its process holds no lock".into(),
        Input::Locked { locks, .. } => format!("its process has locked {}", list(locks.iter().map(describe_lock))),
        Input::ClaimLost { .. } => "its process no longer says which conversation it shows".into(),
        Input::Tasks { are_running: true, .. } => "its agent has a sub-agent or a command running".into(),
        Input::Tasks { are_running: false, .. } => "its agent has no sub-agent or command running".into(),
        Input::Rested { since, .. } => format!("its agent has done no work since {}", clock(*since)),

        Input::Filed(number) => format!("history and links are stored up to filing {number}"),
        Input::Located { directory, worktree: Some(worktree) } => format!("{directory} is in {}", worktree.root),
        Input::Located { directory, worktree: None } => format!("{directory} is in no repository"),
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
        Input::ParkAfter(None) => "no pane is parked for being idle".into(),
        Input::ParkAfter(Some(span)) => format!("a pane is parked once it has been idle for {}", describe_span(*span)),
        Input::SurveyedForParking { refusal: None, .. } => {
            "nothing on disk or among its processes speaks against parking".into()
        }
        Input::SurveyedForParking { refusal: Some(refusal), .. } => {
            format!("it cannot be parked: {}", to_json(refusal))
        }
        Input::LedgerEnded => "the ledger ends".into(),
        other => to_json(other),
    }
}

fn lateness(verb: &str, late_by: i64) -> String {
    if late_by < NOTABLY_LATE { String::new() } else { format!(" ({verb} {} earlier)", describe_span(late_by)) }
}

/// Joins the items, and of many only the last few.
fn list(items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    match items.len().saturating_sub(MAX_NAMED) {
        0 => items.join(", "),
        left_out => format!("{}, then {}", count(left_out as u64, "other"), items[left_out..].join(", ")),
    }
}

fn describe_stats(stats: &[SessionStat]) -> String {
    let number = count(stats.len() as u64, "conversation");
    if stats.is_empty() { number } else { format!("{number}: {}", list(stats.iter().map(|stat| short(&stat.session)))) }
}

fn describe_count(messages: Option<Messages>) -> String {
    let Some(messages) = messages else { return "cannot be counted".into() };
    let mut text = format!("has {}", count(messages.loaded, "message"));
    if messages.set_aside > 0 {
        text += &format!(", and {} set aside on record", messages.set_aside);
    }
    if messages.hidden > 0 {
        text += &format!(", and {} hidden by damage", messages.hidden);
    }
    text
}

fn describe_lock(lock: &SessionLock) -> String {
    let session = short(&lock.session);
    match lock.kind {
        LockKind::Main => session,
        LockKind::Unlogged => format!("{session} (no log)"),
        LockKind::Child => format!("{session} (a sub-agent or side conversation)"),
    }
}

#[allow(unreachable_patterns, reason = "the last arm is for commands that are added later")]
fn describe_command(command: &Command) -> String {
    match command {
        Command::Bind { session, .. } => format!("asked to bind {}", short(session)),
        Command::Close { .. } => "asked to close".into(),
        Command::Capture => "asked for a snapshot".into(),
        Command::Verify { before } => format!("verify, against the snapshot of {}", before.captured_at),
        Command::Review { .. } => "verify, against the journal".into(),
        Command::Recount => "asked to count every conversation afresh".into(),
        Command::RecountPanes { panes } => format!("asked to count {} afresh", count(panes.len() as u64, "pane")),
        Command::Expect { proofs } => format!("asked to check {} of a snapshot", count(proofs.len() as u64, "proof")),
        Command::Restore { surveys, .. } => format!("asked to restore {}", count(surveys.len() as u64, "pane")),
        Command::Relaunch { .. } => "about to be launched again".into(),
        Command::HandOver { .. } => "its host is told to launch it again".into(),
        Command::Hold { obstacle, .. } => format!("could not be launched: {}", describe_obstacle(obstacle)),
        Command::Relocate { cwd, .. } => format!("asked to come back in {cwd}"),
        Command::Rename { to, .. } => format!("asked to take the name {to}"),
        Command::SetFocus { is_focused: true, .. } => "tmux shows it".into(),
        Command::SetFocus { is_focused: false, .. } => "tmux does not show it".into(),
        Command::NoteRemote { action, by, .. } => format!("{by} asks for `{}`", action.words()),
        Command::NoteShortfall { session, .. } => format!("resumed {} without proof of its history", short(session)),
        Command::MarkRead { .. } => "the user has seen it".into(),
        Command::Park { .. } => "asked to park".into(),
        Command::Send { .. } => "a script sends a prompt".into(),
        Command::Unsend { .. } => "the script that sent a prompt has left".into(),
        other => to_json(other),
    }
}

#[allow(unreachable_patterns, reason = "the last arm is for reports that are added later")]
fn describe_report(report: &Report, labels: &Labels) -> String {
    match report {
        Report::Started { pid, cwd, shows_keys: true } => format!("pid {pid} starts in {cwd}"),
        Report::Started { pid, cwd, shows_keys: false } => format!("pid {pid} starts in {cwd}; its host shows no keys"),
        Report::Occupied(occupancy) => describe_occupancy(occupancy),
        Report::Key(Key::Submit(submit)) => describe_submit(submit, labels),
        Report::Key(Key::Interrupt) => "Ctrl-C".into(),
        Report::Status(activity) => format!("the agent reports {}", activity_name(*activity)),
        Report::Ready => "the agent takes input".into(),
        Report::InterfaceUp => "the agent puts up its interface".into(),
        Report::Typed { is_typed: true, .. } => "a sent prompt is typed".into(),
        Report::Typed { is_typed: false, .. } => "a sent prompt is not typed, as a draft is in the way".into(),
        Report::Exited { exit, key_age, hung_up } => {
            let key = key_age.map_or(String::new(), |age| format!(", {} after a key", describe_span(age)));
            format!("its program {}{key}{}", describe_exit(*exit), if *hung_up { ", on a hang-up" } else { "" })
        }
        Report::Vacated | Report::Departed { .. } => "the agent ends".into(),
        Report::Left { outlived_by } => format!("its host has outlived the agent by {}", describe_span(*outlived_by)),
        Report::LastKey { age } => format!("the last key was {} before the agent's end", describe_span(*age)),
        Report::MakesWorktree => "the agent is going to work in a worktree of its own".into(),
        Report::Parking => "its holder ends the agent".into(),
        Report::Output => "the agent draws something".into(),
        Report::WorkShown => "the agent seems to set to work".into(),
        Report::WentOn => "the user goes on working".into(),
        Report::KeysMissed => "the agent ran before its host saw it, so keys were missed".into(),
        Report::Unwatched => "its host has had no daemon for some seconds".into(),
        Report::LaunchSaved(true) => "its launch record is on disk".into(),
        Report::LaunchSaved(false) => "its launch record cannot be written".into(),
        Report::Attention(Attention::Focused) => "the user looks at it".into(),
        Report::Attention(Attention::Away) => "the user looks away".into(),
        Report::Attention(Attention::Visited) => "the user has been there".into(),
        other => to_json(other),
    }
}

fn describe_occupancy(occupancy: &Occupancy) -> String {
    let session = match &occupancy.session {
        Some(session) => format!("with {} on its command line", short(session)),
        None if occupancy.fresh => "in a new conversation".into(),
        None => "in some earlier conversation".into(),
    };
    format!("{} is found in {}, {session}", occupancy.agent, occupancy.cwd)
}

pub(crate) fn describe_submit(submit: &Submit, labels: &Labels) -> String {
    let text = labels.name(submit.digest.as_ref());
    match (submit.kind, submit.switch) {
        (_, Some(Switch::ToEmpty)) => "Enter, on a command for a new conversation".into(),
        (_, Some(Switch::ToEarlier)) => "Enter, on a command for an earlier conversation".into(),
        (SubmitKind::Prompt, None) if submit.plain => format!("Enter, on {text}"),
        (SubmitKind::Prompt, None) => format!("Enter, on {text} (pasted or edited)"),
        (SubmitKind::Command, None) => "Enter, on a command".into(),
        (SubmitKind::Choice, None) => "Enter, on a choice".into(),
    }
}

fn activity_name(activity: Activity) -> &'static str {
    match activity {
        Activity::Idle => "idle",
        Activity::Finished => "done",
        Activity::Failed => "failed",
        Activity::Working => "working",
        Activity::Blocked => "waiting",
        Activity::Browsing => "at a list of conversations",
        Activity::Background => "idle, with a command in the background",
    }
}

fn describe_batch(batch: &Batch, at: Time, labels: &Labels) -> String {
    let session = short(&batch.session);
    if batch.cursor.is_none() {
        return format!("{session} has no log yet");
    }
    let mut records: Vec<String> = batch.facts.iter().map(|fact| describe_fact(fact, labels)).collect();
    records.dedup();
    if batch.malformed > 0 {
        records.push(count(batch.malformed, "malformed line"));
    }
    if records.is_empty() {
        return format!("the log of {session} shows nothing new");
    }
    format!("the log of {session} shows {}{}", list(records.into_iter()), lateness("written", at - batch.modified))
}

#[allow(unreachable_patterns, reason = "the last arm is for facts that are added later")]
fn describe_fact(fact: &Fact, labels: &Labels) -> String {
    match fact {
        Fact::Header { child: true, .. } => "a sub-agent's header".into(),
        Fact::Header { .. } => "its header".into(),
        Fact::Start(prompt) | Fact::Unmarked(prompt) | Fact::Joining(prompt) if prompt.automatic => {
            "a prompt of the agent's own".into()
        }
        Fact::Start(prompt) | Fact::Unmarked(prompt) | Fact::Joining(prompt) => {
            format!("a prompt with {}", labels.name(prompt.digest.as_ref()))
        }
        Fact::Tentative(_) => "a command".into(),
        Fact::Opening => "a turn's start".into(),
        Fact::Progress | Fact::Spoke => "output".into(),
        Fact::Directory { cwd } => format!("that it works in {cwd}"),
        Fact::Answered => "an answer".into(),
        Fact::End(outcome) => format!("an end ({})", outcome.name()),
        Fact::Unsupported { version } => format!("a record of unknown format ({version})"),
        Fact::ContinuedIn { session } => format!("that it goes on as {}", short(session)),
        Fact::ChangedAfterRecords { .. } => "a later write that is no record".into(),
        Fact::Branch => "a branch".into(),
        Fact::Halted(outcome) => format!("a halt ({})", outcome.name()),
        Fact::Asking(true) => "a dialog".into(),
        Fact::Asking(false) => "the end of a dialog".into(),
        other => to_json(other),
    }
}
