//! Judging a history that no agent has loaded yet against what its session is known to have held.

use paneward_engine::verify::{Judgement, PaneSnapshot, Verdict};
use paneward_engine::{Doubt, Messages, Proof, ProofCheck, SessionId};

use super::calls::peek_verdicts;
use crate::transcripts::{Count, MessageCounter, Transcript};
use crate::{Error, StateDir, copies, last_proofs};

/// Why a history is not proven to be whole.
pub enum Shortfall {
    /// It has `found` of the `expected` messages.
    Fewer {
        found: u64,
        expected: u64,
    },
    /// It does not begin with the messages that it had.
    Altered,
    Unproven(Doubt),
}

impl Shortfall {
    /// Judges the stored session against each pane that went down in it, and against the last pane that held it.
    ///
    /// `None` if it is whole, or no pane is known to have held it.
    pub(super) fn of_stored(
        state: &StateDir,
        transcript: &Transcript,
        session: &SessionId,
    ) -> Result<Option<Self>, Error> {
        let mut panes: Vec<_> = peek_verdicts(state, &[])?.into_iter().map(|judgement| judgement.before).collect();
        panes.retain(|pane| pane.session.as_ref() == Some(session));
        let kept = last_proofs::load(state, session);
        if panes.is_empty() && matches!(kept, Ok(None)) {
            return Ok(None);
        }

        let mut proofs = proofs_of(&panes);
        proofs.extend(kept.iter().flatten().cloned());
        let counted = count(state, transcript, session, &proofs)?;
        let of_kept = match (kept, &counted) {
            (Ok(None), _) => None,
            // The journal has the proof of a pane that is down, so a power cut may well have taken this one.
            (Err(_), _) if !panes.is_empty() => None,
            (Err(_), _) => Some(Self::Unproven(Doubt::DamagedRecord)),
            (Ok(Some(_)), None) => Some(Self::Unproven(Doubt::Uncounted)),
            (Ok(Some(proof)), Some((_, check))) => match check.has(&proof) {
                Some(true) => None,
                Some(false) => Some(Self::Altered),
                None => Some(Self::Unproven(Doubt::Uncompared)),
            },
        };
        Ok(worst(Self::against(panes, counted).into_iter().chain(of_kept)))
    }

    /// The worst verdict that these panes would get if they came back with the `counted` history.
    pub(super) fn against(panes: Vec<PaneSnapshot>, counted: Option<(Messages, ProofCheck)>) -> Option<Self> {
        worst(panes.into_iter().filter_map(|pane| Self::of_judgement(&Judgement::of_return(pane, counted.clone()))))
    }

    fn of_judgement(judgement: &Judgement) -> Option<Self> {
        if judgement.verdict != Verdict::HistoryLost {
            return judgement.doubt().map(Self::Unproven);
        }
        let found = judgement.after.as_ref().and_then(PaneSnapshot::accounted_for);
        match (found, judgement.before.expected()) {
            (Some(found), Some(expected)) if found < expected => Some(Self::Fewer { found, expected }),
            _ => Some(Self::Altered),
        }
    }
}

/// A loss is worse than a doubt.
fn worst(shortfalls: impl Iterator<Item = Shortfall>) -> Option<Shortfall> {
    shortfalls.min_by_key(|shortfall| matches!(shortfall, Shortfall::Unproven(_)))
}

pub(super) fn proofs_of(panes: &[PaneSnapshot]) -> Vec<Proof> {
    panes.iter().filter_map(|pane| Some(pane.history.as_ref()?.proof.clone())).collect()
}

/// Counts as the daemon does for a verdict. `None` if the messages cannot be counted.
fn count(
    state: &StateDir,
    transcript: &Transcript,
    session: &SessionId,
    proofs: &[Proof],
) -> Result<Option<(Messages, ProofCheck)>, Error> {
    let Some(place) = transcript.place() else { return Ok(None) };
    let secret = state.secret()?;
    let mut counter = MessageCounter::default();
    loop {
        match counter.count(state, &place, session, proofs, &secret) {
            Count::Known(messages, mut check) => {
                copies::check_deletions(state, &place, session, proofs, &mut check);
                return Ok(Some((messages, check)));
            }
            Count::Unknown => return Ok(None),
            Count::Unfinished => {}
        }
    }
}
