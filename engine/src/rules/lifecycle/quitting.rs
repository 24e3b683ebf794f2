//! Whether the user quit an agent. Only then is its pane closed rather than kept for a restore.
//!
//! A shutdown may end an agent with exit code 0 just after a key. That key shows nothing if it had another purpose.

use crate::model::{Ended, Key, Millis, SubmitKind, Time};
use crate::state::{AgentRun, Binding, DaemonTimes, EARLY, Pane, TypedLine};

/// An exit with code 0 this soon after a key is the user quitting.
const QUIT_AFTER_KEY: Millis = 5_000;
/// Two presses of Ctrl-C this close together quit an agent.
const DOUBLE_PRESS: Millis = 2_000;
/// A host reads its clock once for a key's report and once for the key's age, and the two may differ by this much.
const SAME_KEY: Millis = 10;

/// Call this before the key has any other effect. `last_end` is the pane's latest end of a turn.
pub(super) fn note_purpose_of_key(run: &mut AgentRun, key: &Key, at: Time, last_end: Option<Ended>) {
    let has_other_purpose = match key {
        Key::Submit(submit) => match submit.kind {
            SubmitKind::Prompt => true,
            SubmitKind::Command => submit.switch.is_some(),
            // In mid-turn it answers a dialog.
            SubmitKind::Choice => may_have_been_at_work(run, at, last_end),
        },
        // One Ctrl-C interrupts a turn, and a second one quits.
        Key::Interrupt => {
            let [_, previous_press] = run.turns.interrupts();
            let has_typed_since = run.lines.iter().any(|line| line.is_prompt() && line.at >= previous_press);
            let has_turn_begun_since = run.turns.open_turn().is_some_and(|turn| turn.announced > previous_press);
            let is_second_press = at - previous_press <= DOUBLE_PRESS && !has_typed_since && !has_turn_begun_since;
            may_have_been_at_work(run, at, last_end) && !is_second_press
        }
    };
    let is_choice = matches!(key, Key::Submit(submit) if submit.kind == SubmitKind::Choice);
    run.ending.note_key(at, is_choice, has_other_purpose);
}

fn may_have_been_at_work(run: &AgentRun, key_at: Time, last_end: Option<Ended>) -> bool {
    let is_at_work = run.turns.is_open() || run.status.is_busy() || run.lines.iter().any(TypedLine::is_prompt);
    // The key's report may come after the end of the turn that it was pressed in.
    let has_stopped_since = run.status.has_changed_after(key_at) || last_end.is_some_and(|end| end.at >= key_at);
    let has_unknown_turns = run.unobserved.has_missed_keys()
        || run.signal.is_lost()
        || run.signal.may_have_lost_turn()
        || run.identity.binding().map_or(!run.is_untouched(), Binding::is_guess);
    is_at_work || has_stopped_since || has_unknown_turns
}

/// Whether a clean exit of the pane's program, at `at`, was the user's wish or the end of a job.
pub(super) fn was_exit_wanted(daemon: &DaemonTimes, pane: &Pane, key_age: Option<Millis>, at: Time) -> bool {
    // If only the pane's record tells of an agent there, the purpose of the keys is not known.
    let has_recorded_agent = pane.killed_run().is_some_and(|run| run.unobserved.has_damaged_record())
        || (daemon.has_found_damage() && pane.records.has_found_agent());
    if pane.run().is_none() && has_recorded_agent {
        return false;
    }
    let is_job = pane.run().is_none() && pane.departed_run().is_none() && !pane.recovery.awaits_proof();
    is_job || key_age.is_some_and(|age| may_key_have_quit(daemon, pane.run(), age, at))
}

/// For an agent that ended in a shell, where no exit code confirms it. An Enter on an empty line seldom quits an agent.
pub(super) fn was_quit_in_shell(daemon: &DaemonTimes, run: &AgentRun, key_age: Millis, ended_at: Time) -> bool {
    let pressed_at = ended_at - key_age;
    let was_choice = run.ending.last_choice_at().is_some_and(|choice_at| pressed_at <= choice_at + SAME_KEY);
    // An earlier key went to the shell, as the Enter that started the agent did.
    let was_for_agent = pressed_at > run.started();
    was_for_agent && !was_choice && may_key_have_quit(daemon, Some(run), key_age, ended_at)
}

/// Whether the last key, pressed `key_age` before the end, can have caused it. `run` is `None` in a shell.
fn may_key_have_quit(daemon: &DaemonTimes, run: Option<&AgentRun>, key_age: Millis, ended_at: Time) -> bool {
    if key_age > QUIT_AFTER_KEY {
        return false;
    }
    let Some(other_key) = run.and_then(|run| run.ending.key_with_other_purpose()) else { return true };
    let alive_at = if other_key.is_from_earlier_daemon && ended_at < daemon.last_start() {
        // The key's time has been moved past the outage, so the end's must be too. Its report may have been on its way
        // as that daemon died.
        ended_at.min(daemon.last_outage() - EARLY) + daemon.outage_length()
    } else {
        ended_at
    };
    // Keys such as Ctrl-D are not reported, so a later key than the reported one may have quit the agent.
    alive_at - key_age > other_key.at + SAME_KEY
}
