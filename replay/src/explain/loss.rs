//! When the engine first knew that a pane's session lacked messages. A replay has it judge the pane at each step.

use paneward_engine::verify::{Judgement, PaneSnapshot};
use paneward_engine::{Engine, Input, Time};
use paneward_support::text::count;
use serde::Serialize;

use crate::causes::{Grounds, Mention, mention_of};
use crate::playback::{Observer, Playback, Step};
use crate::source::Source;
use crate::text::clock;
use crate::when::Moment;
use crate::{Entry, Error};

#[derive(Serialize)]
pub struct Loss {
    /// When it was first seen, and in which event.
    pub at: Time,
    pub event: u64,
    /// What is known of it, in order of time.
    pub sentences: Vec<String>,
}

/// An event after which the pane was judged, with the messages that it then had and those that it should have had.
struct Look {
    mention: Mention,
    found: u64,
    expected: u64,
}

/// The signs since the latest count that showed no loss.
#[derive(Default)]
struct Signs {
    last_whole: Option<Look>,
    log_lost: Option<Mention>,
    first_seen: Option<Look>,
    /// The engine's state had the loss before any event showed it.
    is_in_starting_state: bool,
}

struct LossWatcher<'a> {
    /// What the verdict took the pane for.
    before: &'a PaneSnapshot,
    /// When that was captured, if it is from a snapshot.
    captured_at: Option<Time>,
    signs: Signs,
    /// The latest loss that was seen and then no longer showed, with the count that ended it.
    made_up: Option<(Signs, Look)>,
}

impl Observer for LossWatcher<'_> {
    fn step(&mut self, step: &Step, engine: &Engine) -> Result<(), Error> {
        let (input, name) = (&step.event.input, Some(&self.before.name));
        let is_of_session = input.session() == self.before.session.as_ref() && step.ignored.is_none();
        let is_of_pane = input.pane() == name || step.made.iter().any(|made| made.decision.pane.as_ref() == name);
        let Some(mention) = mention_of(step).filter(|_| is_of_session || is_of_pane) else { return Ok(()) };
        if is_of_session && matches!(input, Input::LogLost { .. }) && self.signs.first_seen.is_none() {
            self.signs.log_lost.get_or_insert_with(|| mention.clone());
        }

        let Some(judgement) = self.judge(engine) else { return Ok(()) };
        let Some(after) = &judgement.after else { return Ok(()) };
        let Some(found) = after.accounted_for() else { return Ok(()) };
        let expected = judgement.before.expected().max(after.expected()).unwrap_or(found);
        if judgement.shows_loss() {
            self.signs.first_seen.get_or_insert(Look { mention, found, expected });
        } else if input.count().is_some() {
            let look = || Look { mention: mention.clone(), found, expected };
            let earlier = std::mem::replace(&mut self.signs, Signs { last_whole: Some(look()), ..Signs::default() });
            if earlier.first_seen.is_some() {
                self.made_up = Some((earlier, look()));
            }
        }
        Ok(())
    }

    fn entry(&mut self, _number: u64, entry: &Entry) -> Result<(), Error> {
        if let Entry::State(state) = entry
            && self.signs.first_seen.is_none()
        {
            self.signs.is_in_starting_state = self.judge(state).is_some_and(|judgement| judgement.shows_loss());
        }
        Ok(())
    }
}

impl LossWatcher<'_> {
    /// `None` while the pane is not in the verdict's session. The judgement's verdict is that of the journal alone.
    fn judge(&self, engine: &Engine) -> Option<Judgement> {
        let mut judgement = engine.review(std::slice::from_ref(&self.before.name)).pop()?;
        if self.captured_at.is_some_and(|at| at <= engine.now()) && !judgement.shows_loss() {
            judgement.before = self.before.clone();
        }
        (judgement.after.as_ref()?.session == self.before.session).then_some(judgement)
    }
}

/// The loss behind the verdict that is on record as `n`, if the recording shows one. Its events are added to `grounds`.
pub(super) fn find_loss(
    source: Source,
    judgement: &Judgement,
    captured_at: Option<Time>,
    n: u64,
    grounds: &mut Grounds,
) -> Result<Option<Loss>, Error> {
    let mut watcher = LossWatcher { before: &judgement.before, captured_at, signs: Signs::default(), made_up: None };
    Playback { until: Some(Moment::Decision(n)), observer: Some(&mut watcher), blessing: None }.run(source)?;
    let (signs, made_up) = match watcher.made_up {
        Some((signs, look)) if watcher.signs.first_seen.is_none() => (signs, Some(look)),
        _ => (watcher.signs, None),
    };
    grounds.reaches_before_start |= signs.is_in_starting_state;
    let Some(first_seen) = signs.first_seen.filter(|_| !signs.is_in_starting_state) else { return Ok(None) };
    let (at, event) = (first_seen.mention.event.at, first_seen.mention.number);

    let mut told = Vec::new();
    if let Some(Look { mention, found, .. }) = signs.last_whole {
        told.push((mention, format!("a count showed {}, and no loss", count(found, "message"))));
    }
    if let Some(mention) = signs.log_lost
        && let Input::LogLost { reason, .. } = &mention.event.input
    {
        told.push((mention.clone(), format!("its log was lost: {reason}")));
    }
    let Look { mention, found, expected } = first_seen;
    let lack = if found < expected {
        format!("it had {found} of its {}", count(expected, "message"))
    } else {
        format!("it had {}, and not all the earlier ones among them", count(found, "message"))
    };
    told.push((mention, format!("the loss was first seen: {lack}")));
    if let Some(Look { mention, found, .. }) = made_up {
        told.push((mention, format!("a count showed {} again, which may be other ones", count(found, "message"))));
    }

    let sentence = |(mention, text): &(Mention, String)| {
        format!("At {} (event {}), {text}.", clock(mention.event.at), mention.number)
    };
    let sentences = told.iter().map(sentence).collect();
    grounds.add(told.into_iter().map(|(mention, _text)| mention).collect());
    Ok(Some(Loss { at, event, sentences }))
}
