//! The verdict on each pane between two snapshots. It depends on nothing but those snapshots.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::restore::Obstacle;
pub use crate::model::snapshot::{PaneSnapshot, SNAPSHOT_VERSION, Snapshot};
pub use crate::model::verdict::{Gap, Verdict};
use crate::model::{Doubt, Messages, PaneView, ProofCheck};

/// A verdict, with what it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub before: PaneSnapshot,
    pub after: Option<PaneSnapshot>,
    /// Why the latest restore did not bring the pane back.
    pub obstacle: Option<Obstacle>,
}

impl Judgement {
    pub(crate) fn new(before: PaneSnapshot, after: Option<PaneSnapshot>, obstacle: Option<Obstacle>) -> Self {
        let verdict = match &after {
            Some(after) => verdict(&before, after),
            None => Verdict::Missing,
        };
        Self { verdict, before, after, obstacle }
    }

    /// For a pane that was to come back as `view` shows it, and no longer exists.
    pub fn of_missing(view: &PaneView) -> Self {
        let before = PaneSnapshot {
            name: view.name.clone(),
            agent: view.agent,
            cwd: view.cwd.clone(),
            running: true,
            parked: false,
            session: view.resumes.clone(),
            evidence: view.evidence,
            untouched: view.untouched,
            home: view.home.clone(),
            messages: None,
            set_aside: None,
            missing: 0,
            unproven: None,
            may_have_left: false,
            history: None,
        };
        Self::new(before, None, None)
    }

    /// For a pane that comes back as it was `before`, and loads the `counted` history. `None` is one that has no count.
    pub fn of_return(before: PaneSnapshot, counted: Option<(Messages, ProofCheck)>) -> Self {
        let mut after = PaneSnapshot {
            running: true,
            messages: None,
            set_aside: None,
            missing: 0,
            unproven: None,
            history: None,
            ..before.clone()
        };
        if let Some((messages, check)) = counted {
            after.set_messages(messages);
            after.history = Some(check);
        }
        Self::new(before, Some(after), None)
    }

    /// Whether the verdict rests on a binding that was only inferred.
    pub fn is_inferred(&self) -> bool {
        self.before.has_inferred_binding() || self.after.as_ref().is_some_and(PaneSnapshot::has_inferred_binding)
    }

    /// Whether the session lacks messages that it had, even if another verdict comes first.
    pub fn shows_loss(&self) -> bool {
        let before = &self.before;
        self.after.as_ref().is_some_and(|after| after.session == before.session && has_lost_history(before, after))
    }

    /// The reason for the verdict `UNPROVEN`.
    pub fn doubt(&self) -> Option<Doubt> {
        if self.verdict != Verdict::Unproven {
            return None;
        }
        doubt(&self.before, self.after.as_ref()?)
    }

    /// Whether the earlier snapshot names a session, and says nothing of its messages.
    pub fn is_identity_only(&self) -> bool {
        self.before.is_identity_only()
    }
}

/// Judges each pane that was running, was parked or had a session in `before`, in that snapshot's order.
pub fn compare(before: &Snapshot, after: &Snapshot) -> Vec<Judgement> {
    let later_by_name: BTreeMap<_, _> = after.panes.iter().map(|pane| (&pane.name, pane)).collect();
    let mut judgements = Vec::new();
    for earlier in &before.panes {
        if earlier.is_running_or_parked() || earlier.session.is_some() {
            let later = later_by_name.get(&earlier.name).copied();
            judgements.push(Judgement::new(earlier.clone(), later.cloned(), None));
        }
    }
    judgements
}

fn verdict(before: &PaneSnapshot, after: &PaneSnapshot) -> Verdict {
    let had_session = before.session.is_some();
    if before.lacks_identity() {
        Verdict::NoCapturedIdentity
    } else if had_session && after.session.is_none() {
        Verdict::Fresh
    } else if before.agent != after.agent || (had_session && before.session != after.session) {
        Verdict::RePointed
    } else if before.is_running_or_parked() && !after.is_running_or_parked() {
        Verdict::NotRespawned
    } else if has_lost_history(before, after) {
        Verdict::HistoryLost
    } else if doubt(before, after).is_some() {
        Verdict::Unproven
    } else {
        Verdict::Ok
    }
}

fn has_lost_history(before: &PaneSnapshot, after: &PaneSnapshot) -> bool {
    // A proof that was in doubt may be of a file that was cut already. Putting the cut part back breaks that proof too.
    let may_be_mended = before.unproven.is_some() && after.accounted_for() > before.expected();
    if after.missing > 0 || (after.lacks_history_of(before) && !may_be_mended) {
        return true;
    }
    match (before.expected(), after.accounted_for()) {
        (Some(expected), Some(present)) => present < expected,
        _ => false,
    }
}

/// Why two snapshots of the same session, which show no loss, still do not prove that there was none.
fn doubt(before: &PaneSnapshot, after: &PaneSnapshot) -> Option<Doubt> {
    if before.unproven.is_some() {
        return before.unproven;
    }
    // A shell or an untouched agent had nothing to lose.
    before.session.as_ref()?;
    if before.has_guessed_binding() || after.has_guessed_binding() {
        return Some(Doubt::Guessed);
    }
    if before.cwd.path() != after.cwd.path() {
        return Some(Doubt::OtherDirectory);
    }
    if before.is_identity_only() {
        return after.unproven.filter(|doubt| doubt.is_about_identity());
    }
    if after.unproven.is_none() && after.messages.is_none() {
        return Some(Doubt::Uncounted);
    }
    if after.unproven.is_none() && after.is_uncompared_with(before) {
        return Some(Doubt::Uncompared);
    }
    after.unproven
}
