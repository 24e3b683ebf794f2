//! What a crash would put at stake in a run, and why its restore could not be called `OK`.

use super::agent_run::AgentRun;
use super::binding::Binding;
use super::identity::Fallback;
use crate::model::{Doubt, Evidence, SessionId};

impl AgentRun {
    /// Whether the evidence shows that the agent has had no prompt, and so has nothing to lose in a crash.
    pub(crate) fn is_untouched(&self) -> bool {
        let identity = &self.identity;
        if self.usage.has_prompt() || identity.fallback().is_some() || !identity.ambiguous().is_empty() {
            return false;
        }
        if !identity.is_bound() && identity.claims_no_session() {
            return true;
        }
        // A submitted line may have been a prompt, unless the agent names its session and that has been read.
        let is_named_and_read = identity.claim().is_some() && !self.awaits_first_read();
        self.usage.is_fresh() && (is_named_and_read || !self.usage.has_submit())
    }

    /// Whether only the first read of its session will tell if that is blank, as it is after `/clear`.
    pub(crate) fn may_be_untouched(&self) -> bool {
        !self.usage.has_prompt() && self.usage.is_fresh() && self.identity.claim().is_some() && self.awaits_first_read()
    }

    fn awaits_first_read(&self) -> bool {
        self.identity.binding().is_some_and(|binding| !binding.is_read())
    }

    /// Whether the agent had a prompt, or the evidence that it had none is in doubt.
    pub(crate) fn may_have_had_work(&self) -> bool {
        !self.is_untouched() || self.identity_doubt().is_some()
    }

    /// The binding, unless its session has nothing to lose.
    pub(crate) fn binding_at_stake(&self) -> Option<&Binding> {
        let binding = self.identity.binding()?;
        if self.is_untouched() { None } else { Some(binding) }
    }

    /// The fallback, unless a binding has taken its place.
    pub(crate) fn fallback_at_stake(&self) -> Option<&Fallback> {
        if self.identity.is_bound() { None } else { self.identity.fallback() }
    }

    /// The session that a restore would bring back.
    pub(crate) fn session_at_stake(&self) -> Option<&SessionId> {
        match self.binding_at_stake() {
            Some(binding) => Some(binding.session()),
            None => Some(&self.fallback_at_stake()?.session),
        }
    }

    pub(crate) fn doubt(&self) -> Option<Doubt> {
        self.identity_doubt().or_else(|| self.history_doubt())
    }

    /// Why the agent may be in another session than the one at stake.
    pub(crate) fn identity_doubt(&self) -> Option<Doubt> {
        if self.unobserved.has_damaged_record() {
            return Some(Doubt::DamagedRecord);
        }
        if self.identity.may_have_left {
            return Some(Doubt::MayHaveLeft);
        }
        if let Some(fallback) = self.fallback_at_stake() {
            if fallback.doubt.is_some() {
                return fallback.doubt;
            }
            if self.usage.has_prompt() || self.identity.claims_no_session() {
                return Some(Doubt::MayHaveLeft);
            }
        }
        if let Some(binding) = self.binding_at_stake() {
            // A command line counts for nothing if the process itself says that it has no session.
            let is_denied = binding.evidence() == Evidence::Assigned && self.identity.claims_no_session();
            if binding.is_guess() || is_denied {
                return Some(Doubt::Guessed);
            }
            if !self.identity.ambiguous().is_empty() {
                return Some(Doubt::Rival);
            }
            if binding.has_foreign_last_turn() {
                return Some(Doubt::SecondWriter);
            }
        }
        let is_blank_unproven = self.unobserved.may_have_had_prompt() && self.is_untouched();
        self.rivals.doubt(self.is_retired()).or(is_blank_unproven.then_some(Doubt::MayHaveLeft))
    }

    /// Why the session at stake may have lost messages that no count shows.
    fn history_doubt(&self) -> Option<Doubt> {
        self.session_at_stake()?;
        if self.signal.has_unlogged_work() {
            return Some(Doubt::UnknownFormat);
        }
        // A first prompt that is yet to be stored cannot be told from one that was cut.
        let is_empty = self.messages.latest().is_some_and(|messages| messages.held() == 0);
        if (self.usage.has_prompt() || self.names_only_used_sessions())
            && is_empty
            && !self.messages.history.is_broken()
        {
            return Some(Doubt::Uncounted);
        }
        self.messages.doubt(self.status.is_at_work())
    }

    /// The pane is being taken back to this run, but the `later` run may have done work that nobody saw.
    pub(crate) fn inherit_doubts(&mut self, later: &Self) {
        let is_same_session = later.session_at_stake() == self.session_at_stake();
        // The later run is the only one to know of messages that somebody else has added.
        let has_lost_additions =
            later.signal.may_have_lost_turn() && later.messages.expected() > self.messages.expected();
        // Putting the expected history back would take out the one that the user has gone on with.
        let has_used_other_history = later.usage.has_submit() && self.messages.history.is_broken();
        if is_same_session && (later.messages.may_have_been_cut() || has_lost_additions || has_used_other_history) {
            self.messages.note_possible_cut();
        }

        if is_same_session {
            self.messages.expect_additions(&later.messages);
        }

        // A resume that has only failed leaves the agent bound to a blank session, in which nothing was submitted.
        let is_used_elsewhere = !is_same_session && (later.usage.has_submit() || !later.identity.is_bound());
        let is_used_without_session = later.usage.has_submit() && later.identity.claims_no_session();
        let has_left_for_other_work = later.usage.has_prompt()
            && (is_used_elsewhere || is_used_without_session || later.fallback_at_stake().is_some());
        // An agent that is ready without the session would have taken a prompt into a new one.
        let is_on_blank_screen = later.identity.claims_no_session()
            && later.status.ready_at().is_some()
            && self.session_at_stake().is_some();
        if has_left_for_other_work
            || is_on_blank_screen
            || later.identity.may_have_left
            || later.signal.has_unlogged_work()
        {
            self.identity.may_have_left = true;
        }

        self.unobserved.may_have_had_prompt |= later.unobserved.may_have_had_prompt();

        // That work may also be in another session, or may be yet to come if the later run has outlived its host.
        let has_shown_nothing = !later.identity.is_bound() && later.identity.claim().is_none();
        let may_have_worked = later.usage.has_prompt() || later.unobserved.may_outlive_host() || has_shown_nothing;
        if may_have_worked && self.rivals.inherit_search(&later.rivals) {
            self.unobserved.may_outlive_host |= later.unobserved.may_outlive_host;
        }
    }
}
