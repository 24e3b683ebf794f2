//! Turns the steps of a replay into the lines of a story. The terminal and the page show the same lines.

use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{Cause, DecisionKind, Engine, Exclusion, Input, PaneName, SessionId, Standing, Why};

use crate::playback::{Made, Step};
use crate::recent::RecentMap;
use crate::text::{
    Labels, describe, describe_comparison, describe_input, describe_standing, describe_unannounced, is_routine,
    pane_of_input, short,
};

#[derive(Default)]
pub(crate) struct Narrator {
    pub labels: Labels,
    /// The latest count of each session's messages.
    counts: RecentMap<SessionId, u64>,
    /// What was last said of each pane's candidate.
    standings: RecentMap<(PaneName, SessionId), Option<Standing>>,
}

/// What there is to say of an event.
pub(crate) struct EventLine<'a> {
    pub pane: Option<&'a PaneName>,
    pub text: String,
    pub is_routine: bool,
}

impl Narrator {
    /// Call this for every step, in order.
    pub(crate) fn event_line<'a>(&mut self, step: &'a Step, engine: &'a Engine) -> EventLine<'a> {
        let input = &step.event.input;
        self.labels.see(input);
        let mut text = describe_input(input, step.event.at, &self.labels);
        let mut is_routine = is_routine(input);

        if let Some((session, Some(messages))) = input.count() {
            let count = messages.accounted_for();
            let earlier = std::mem::replace(self.counts.get_or_insert_with(session, || 0), count);
            if earlier > count {
                text += &format!("; it had {earlier}");
                is_routine = false;
            }
        }
        if let Some(ignored) = step.ignored {
            text += &format!("  [ignored: {}]", ignored.reason());
        }
        EventLine { pane: pane_of_input(input, engine), text, is_routine }
    }

    /// Says why turns are not announced, and why a pane that has had an Enter is not bound if that has changed.
    pub(crate) fn reasons_why_not(&mut self, step: &Step, engine: &Engine) -> Vec<(PaneName, String)> {
        let mut lines = Vec::new();
        for unannounced in &step.unannounced {
            let text = describe_unannounced(unannounced, &self.labels);
            lines.push((unannounced.pane.clone(), format!("not announced: {text}")));
        }
        if !matches!(step.event.input, Input::Read(_) | Input::Host(_) | Input::Checked { .. }) {
            return lines;
        }
        for pane in engine.seekers() {
            for (session, standing) in engine.inspect(pane).candidates {
                if !is_worth_telling(&standing) {
                    continue;
                }
                let told = self.standings.get_or_insert_with(&(pane.clone(), session.clone()), || None);
                if told.as_ref() != Some(&standing) {
                    lines.push((
                        pane.clone(),
                        format!("{} {}", short(&session), describe_standing(&standing, &self.labels)),
                    ));
                    *told = Some(standing);
                }
            }
        }
        lines
    }
}

/// A folder may have hundreds of idle sessions, and one that fits is told by its binding.
pub(crate) fn is_worth_telling(standing: &Standing) -> bool {
    match standing {
        Standing::Unread | Standing::TooRecent => false,
        Standing::Fits { is_tied, .. } => *is_tied,
        Standing::Newborn { has_other_creator } => *has_other_creator,
        Standing::RuledOut(exclusion) => !matches!(
            exclusion,
            Exclusion::HeldBy(_) | Exclusion::NothingTyped | Exclusion::NoNewTurn | Exclusion::BornEarlier
        ),
    }
}

/// The decision in words. A verdict comes with what was compared, where that adds to it.
pub(crate) fn describe_made(made: &Made) -> String {
    let sentence = describe(&made.decision.kind);
    match made.why.as_ref().and_then(|why| comparison(&made.decision.kind, why)) {
        Some((verdict, detail)) if !matches!(verdict, Verdict::Ok | Verdict::NoCapturedIdentity) => {
            format!("{sentence} ({detail})")
        }
        _ => sentence,
    }
}

/// For a verdict: what its rule compared.
pub(crate) fn judgement_of(kind: &DecisionKind, why: &Why) -> Option<Judgement> {
    let (DecisionKind::VerifyJudged { verdict }
    | DecisionKind::RestoreEnded { verdict }
    | DecisionKind::PaneWoken { verdict }) = kind
    else {
        return None;
    };
    why.causes.iter().find_map(|cause| match cause {
        Cause::Comparison(snapshots) => {
            let (before, after) = (**snapshots).clone();
            Some(Judgement { verdict: *verdict, before, after, obstacle: None })
        }
        _ => None,
    })
}

/// For a verdict: what its rule compared, in words.
pub(crate) fn comparison(kind: &DecisionKind, why: &Why) -> Option<(Verdict, String)> {
    judgement_of(kind, why).map(|judgement| (judgement.verdict, describe_comparison(&judgement)))
}
