//! Whether the last key before an agent's end can have quit it.
//!
//! A shutdown may end an agent with exit code 0 just after a key. That key shows nothing if it had another purpose.

use serde::{Deserialize, Serialize};

use crate::identity::EARLY;
use crate::pane::Occupant;
use crate::reducer::Step;
use crate::{Activity, Ended, Key, Millis, SubmitKind, Time};

/// An exit with code 0 this soon after a key is the user quitting.
const QUIT_AFTER_KEY: Millis = 5_000;
/// Two Ctrl-C this close together quit an agent.
const DOUBLE_PRESS: Millis = 2_000;
/// A host reads its clock once for a key's report and once for the key's age.
const SAME_KEY: Millis = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct KeyWithOtherPurpose {
    /// When it was pressed, put later by the length of each outage since. The clock may jump between two daemons, so
    /// only the time that one of them saw pass is certain.
    at: Time,
    is_from_earlier_daemon: bool,
}

impl KeyWithOtherPurpose {
    pub(crate) fn skip_outage(&mut self, length: Millis) {
        self.at = self.at + length;
        self.is_from_earlier_daemon = true;
    }
}

impl Occupant {
    /// Call it before the key has any other effect.
    pub(crate) fn note_purpose_of_key(&mut self, key: &Key, at: Time, last_end: Option<Ended>) {
        let may_be_at_work = self.turn.is_some()
            || self.is(Activity::Working)
            || self.is(Activity::Blocked)
            || self.has_missed_keys
            // The key's report may come after the end of the turn that it was pressed in.
            || self.activity.is_some_and(|(_, since)| since > at)
            || last_end.is_some_and(|end| end.at >= at)
            || self.binding.is_none() && !self.is_untouched()
            || self.typed.iter().any(|typed| typed.submit.kind == SubmitKind::Prompt);
        let has_other_purpose = match key {
            Key::Submit(submit) => match submit.kind {
                SubmitKind::Prompt => true,
                SubmitKind::Command => submit.switch.is_some(),
                // In mid-turn it answers a dialog.
                SubmitKind::Choice => may_be_at_work,
            },
            // One Ctrl-C interrupts a turn, and a second one quits.
            Key::Interrupt => may_be_at_work && at - self.interrupts[1] > DOUBLE_PRESS,
        };
        let is_choice = matches!(key, Key::Submit(submit) if submit.kind == SubmitKind::Choice);
        self.last_choice_at = is_choice.then_some(at);
        self.key_with_other_purpose =
            has_other_purpose.then_some(KeyWithOtherPurpose { at, is_from_earlier_daemon: false });
    }
}

impl Step<'_> {
    /// An Enter on an empty line seldom quits an agent, and in a shell there is no exit code to confirm it.
    pub(crate) fn was_quit_in_shell(&self, occupant: &Occupant, key_age: Millis, ended_at: Time) -> bool {
        let was_choice = occupant.last_choice_at.is_some_and(|at| ended_at - key_age <= at + SAME_KEY);
        !was_choice && self.may_have_quit(Some(occupant), key_age, ended_at)
    }
    /// `occupant` is `None` in a shell.
    pub(crate) fn may_have_quit(&self, occupant: Option<&Occupant>, key_age: Millis, ended_at: Time) -> bool {
        let Some(other_key) = occupant.and_then(|occupant| occupant.key_with_other_purpose) else {
            return key_age <= QUIT_AFTER_KEY;
        };
        let (last_outage, last_start) = (self.engine.last_outage, self.engine.last_start);
        let alive_at = if other_key.is_from_earlier_daemon && ended_at < last_start {
            // The report of the end may have been on its way as that daemon died.
            ended_at.min(last_outage - EARLY) + (last_start - last_outage)
        } else {
            ended_at
        };
        key_age <= QUIT_AFTER_KEY && alive_at - key_age > other_key.at + SAME_KEY
    }
}
