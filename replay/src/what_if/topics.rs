//! What an event or a request is about, so that an answer can be matched to a request that was made at another time.

use paneward_engine::{Command, Engine, Input, Location, PaneName, Report, Request, SessionFolder, SessionId};

/// What a request asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Check(PaneName),
    Search(PaneName),
    ParkingSurvey(PaneName),
    Count(SessionId),
    Log(SessionId),
    Folder(SessionFolder),
    Directory(Location),
}

impl Topic {
    /// `None` for a request that has no answer, or whose answers come whether or not it is made.
    pub(super) fn of_request(request: &Request) -> Option<Self> {
        Some(match request {
            Request::Check { pane, .. } => Self::Check(pane.clone()),
            Request::Search { pane, .. } => Self::Search(pane.clone()),
            Request::SurveyForParking { pane, .. } => Self::ParkingSurvey(pane.clone()),
            Request::Count { session, .. } => Self::Count(session.clone()),
            Request::Follow { session, .. } => Self::Log(session.clone()),
            Request::WatchPlace(folder) => Self::Folder(folder.clone()),
            Request::Locate(directory) => Self::Directory(directory.clone()),
            _ => return None,
        })
    }

    /// What the request calls off.
    pub(super) fn ended_by(request: &Request) -> Option<Self> {
        match request {
            Request::Unfollow(session) => Some(Self::Log(session.clone())),
            Request::UnwatchPlace(folder) => Some(Self::Folder(folder.clone())),
            _ => None,
        }
    }

    pub(super) fn of_answer(input: &Input) -> Option<Self> {
        Some(match input {
            Input::Checked { pane, .. } => Self::Check(pane.clone()),
            Input::Searched { pane, .. } => Self::Search(pane.clone()),
            Input::SurveyedForParking { pane, .. } => Self::ParkingSurvey(pane.clone()),
            Input::Counted { session, .. } | Input::Examined { session, .. } => Self::Count(session.clone()),
            Input::Read(batch) => Self::Log(batch.session.clone()),
            Input::LogLost { session, .. } => Self::Log(session.clone()),
            Input::Listed { place, .. } => Self::Folder(place.clone()),
            Input::Located { directory, .. } => Self::Directory(directory.clone()),
            _ => return None,
        })
    }

    /// Whether each request gets an answer of its own. Otherwise a request takes the place of the one before it.
    pub(super) fn is_answered_in_turn(&self) -> bool {
        matches!(self, Self::Search(_) | Self::Count(_))
    }
}

/// A sender whose events cannot overtake each other.
#[derive(PartialEq)]
pub(super) enum Sender<'a> {
    Host(&'a PaneName),
    Process(&'a PaneName),
    Log(&'a SessionId),
    Folder(&'a SessionFolder),
    Counter(&'a SessionId),
}

impl<'a> Sender<'a> {
    pub(super) fn of(input: &'a Input) -> Option<Self> {
        Some(match input {
            Input::Host(event) => Self::Host(&event.pane),
            Input::HolderLost { pane, .. } => Self::Host(pane),
            Input::Claimed { pane, .. }
            | Input::Locked { pane, .. }
            | Input::ClaimLost { pane }
            | Input::Tasks { pane, .. }
            | Input::Rested { pane, .. } => Self::Process(pane),
            Input::Read(batch) => Self::Log(&batch.session),
            Input::LogLost { session, .. } => Self::Log(session),
            Input::Listed { place, .. } | Input::Sighted { place, .. } => Self::Folder(place),
            Input::Counted { session, .. } | Input::Examined { session, .. } => Self::Counter(session),
            _ => return None,
        })
    }
}

/// Whether the event reaches the daemon from another thread or process, and so may be held up.
pub(crate) fn can_be_late(input: &Input) -> bool {
    Sender::of(input).is_some() || Topic::of_answer(input).is_some()
}

/// Whether the event may have come only because of all that came before it, so that nothing can be delayed past it.
pub(crate) fn is_barrier(input: &Input) -> bool {
    match input {
        Input::Host(event) => matches!(event.report, Report::Typed { .. } | Report::Parking | Report::NotParked(_)),
        _ => matches!(input, Input::Command(_) | Input::DriverStarted | Input::RecordFound(_) | Input::RecordsDamaged),
    }
}

/// Whether the daemon gives the engine this input only once that is settled, if it can wait.
pub(super) fn waits_for_answers(input: &Input) -> bool {
    let Input::Command(command) = input else { return false };
    matches!(
        command,
        Command::Recount
            | Command::RecountPanes { .. }
            | Command::Capture
            | Command::Verify { .. }
            | Command::Review { .. }
            | Command::Restore { .. }
    )
}

/// Whether every read and count has been answered, and every restore has its verdict.
pub(super) fn is_settled(engine: &Engine) -> bool {
    engine.is_settled() && engine.is_counted() && !engine.holders().any(|(pane, _)| engine.is_restoring(pane))
}
