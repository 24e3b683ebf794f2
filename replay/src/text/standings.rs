//! How a candidate stands, and what the engine waits for, in words.

use paneward_engine::{Exclusion, Standing, Wait};
use paneward_support::text::count;

use super::ids::short;
use super::labels::Labels;
use super::times::{clock, describe_span};

pub(crate) fn describe_standing(standing: &Standing, labels: &Labels) -> String {
    match standing {
        Standing::Unread => "has not been read yet".into(),
        Standing::Fits { by_text, by_time, is_tied } => {
            let how = match (by_text, by_time) {
                (0, 0) => "it was born after an Enter, though late".into(),
                (0, _) => format!("{} began just after an Enter", count(u64::from(*by_time), "turn")),
                _ => format!("it has the text of {}", count(u64::from(*by_text), "typed line")),
            };
            if *is_tied {
                format!("is tied: {how}, and another pane or conversation fits as well")
            } else {
                format!("fits best: {how}")
            }
        }
        Standing::Newborn { has_other_creator: false } => "fits: only this pane's agent can have made it".into(),
        Standing::Newborn { has_other_creator: true } => {
            "is tied: it was born since the agent started, and another agent there may have made it".into()
        }
        Standing::RuledOut(exclusion) => format!("is ruled out: {}", describe_exclusion(exclusion, labels)),
    }
}

pub(crate) fn describe_exclusion(exclusion: &Exclusion, labels: &Labels) -> String {
    match exclusion {
        Exclusion::HeldBy(pane) => format!("pane {pane} holds it"),
        Exclusion::SubAgent => "it is a sub-agent's, or a side conversation".into(),
        Exclusion::NotOpen => "the agent's process does not have it open".into(),
        Exclusion::OtherDirectory(cwd) => format!("it belongs to another directory, {cwd}"),
        Exclusion::NothingTyped => "no line of this pane's is waiting for its turn".into(),
        Exclusion::NoNewTurn => "it has had no new turn".into(),
        Exclusion::OnlySwitch => "the line before its turn only asked for another conversation".into(),
        Exclusion::OtherText { logged, typed } => {
            format!("it shows {}, and {} was typed", labels.name(logged.as_ref()), labels.name(typed.as_ref()))
        }
        Exclusion::TooEarly(span) => format!("its turn began {} before the Enter", describe_span(*span)),
        Exclusion::TooLate(span) => {
            format!(
                "its turn is dated {} after the Enter, and neither its text nor its birth is evidence",
                describe_span(*span)
            )
        }
        Exclusion::Overtaken => "a later line of this pane's has shown up in another conversation".into(),
        Exclusion::FitsOtherPaneBetter => "it fits what another pane typed better".into(),
        Exclusion::FitsWorseThan(other) => format!("{} fits better", short(other)),
        Exclusion::BornEarlier => "this pane shows no keys, and it was not born since the agent started".into(),
    }
}

/// The rest of a sentence that starts "It waits".
pub(crate) fn describe_wait(wait: &Wait) -> String {
    let outcome = describe_outcome(wait);
    match wait.until {
        Some(until) => format!("until {}, when {outcome}.", clock(until)),
        None => format!("until {outcome}."),
    }
}

/// What will be true when the wait is over, as a clause.
pub(crate) fn describe_outcome(wait: &Wait) -> String {
    let mut characters = wait.outcome.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}
