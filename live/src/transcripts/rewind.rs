//! Rewinding a transcript: dropping its turns from some turn on.

use paneward_engine::formats::transcript::{Edit, NoRewind, Piece, Rewind};

use super::editor::{Operation, TranscriptEditor};
use super::examination::Examination;
use super::plan::{Action, Plan};
use super::staging::cannot_change;
use super::transcript::Transcript;
use crate::Error;

impl TranscriptEditor<'_> {
    /// Keeps the first `keep` turns, or else those before the first fault.
    pub fn rewind(&self, transcript: &Transcript, keep: Option<usize>) -> Result<Operation, Error> {
        let _lock = self.lock(transcript)?;
        // This error waits until the version is needed, because `examine` words a missing file better.
        let version = transcript.version();
        let Examination { examiner, diagnosis, .. } = transcript.examine()?;

        // The user counts turns over all of the session's files, and the examiner only within this one.
        let earlier_turns = transcript.earlier_turns()?;
        let turn_starts = transcript.turn_starts()?;
        let keep_in_file = match keep {
            Some(keep) if keep < earlier_turns => return Err(turn_is_in_earlier_file(earlier_turns)),
            Some(keep) => Some(keep - earlier_turns),
            None => None,
        };
        let rewind = examiner
            .rewind(&turn_starts, keep_in_file)
            .map_err(|reason| explain_refusal(reason, transcript, earlier_turns))?;
        // The examiner's outline may be large, and the rehearsal builds another.
        drop(examiner);

        let mut operation = Operation::new(diagnosis);
        let Some(Rewind { edit, kept_turns, dropped_turns, log_cut }) = rewind else { return Ok(operation) };
        refuse_breaking_fork(transcript, &edit)?;
        operation.turns = Some((kept_turns + earlier_turns, dropped_turns));
        let plan = Plan {
            action: Action::Rewind,
            edit: Some(edit),
            source: transcript.path().to_owned(),
            log_cut,
            clears_index: !transcript.screen_indexes().is_empty(),
        };
        let version = version.map_err(cannot_change(transcript.path()))?;
        self.apply(transcript, version, &plan, &mut operation)?;
        Ok(operation)
    }
}

/// Fails if the edit cuts the file short of what a fork inherits.
fn refuse_breaking_fork(transcript: &Transcript, edit: &Edit) -> Result<(), Error> {
    if let Edit::File(pieces) = edit
        && let [Piece::Keep(kept)] = &pieces[..]
        && let Some(fork) = transcript.fork_beyond(kept.end)
    {
        let problem = format!("{} continues from a later turn, and would no longer open", fork.entry);
        return Err(Error::failed(problem, "choose a later turn, or go back inside the agent"));
    }
    Ok(())
}

fn turn_is_in_earlier_file(earlier_turns: usize) -> Error {
    Error::failed(
        format!("its first {earlier_turns} turns are in an earlier file, from which the agent has itself rewound"),
        format!("choose turn {earlier_turns} or a later one"),
    )
}

fn explain_refusal(reason: NoRewind, transcript: &Transcript, earlier_turns: usize) -> Error {
    match reason {
        NoRewind::NoSuchTurn(turns_in_file) => Error::usage(
            format!("the conversation's last turn is {}", turns_in_file + earlier_turns),
            "`paneward turns` lists them",
        ),
        NoRewind::WouldBeEmpty => Error::failed(
            format!("no turn would be left, and {} cannot resume an empty conversation", transcript.agent),
            "`paneward repair` keeps every turn",
        ),
        NoRewind::UnknownFormat => Error::failed(
            "paneward cannot tell the turns in a custom agent's transcript",
            "use the agent's own command",
        ),
        NoRewind::NeedsRepair => {
            Error::failed("the damage is in no turn that could be dropped", "use `paneward repair`")
        }
    }
}
