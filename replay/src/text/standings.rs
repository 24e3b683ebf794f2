//! How a candidate stands, why a turn is passed over, and what the engine waits for, in words.

use paneward_engine::{Exclusion, Lateness, Missed, Overrun, PassedOver, Standing, Unannounced, Wait};
use paneward_support::text::count;

use super::ids::short;
use super::labels::Labels;
use super::times::{clock, describe_span};

pub(crate) fn describe_standing(standing: &Standing, labels: &Labels) -> String {
    match standing {
        Standing::Unread => "has not been read yet".into(),
        Standing::TooRecent => "has a turn that is too recent to judge, as its Enter may be yet to be reported".into(),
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
        Exclusion::TooEarly(overrun) => format!("its turn began {}", describe_overrun(*overrun, "before")),
        Exclusion::TooLate(lateness) => describe_lateness(*lateness),
        Exclusion::WrittenAfterEnd => {
            "it was written to after the agent had ended, so its turn may be another's".into()
        }
        Exclusion::Overtaken => "a later line of this pane's has shown up in another conversation".into(),
        Exclusion::FitsOtherPaneBetter => "it fits what another pane typed better".into(),
        Exclusion::FitsWorseThan(other) => format!("{} fits better", short(other)),
        Exclusion::BornEarlier => "this pane shows no keys, and it was not born since the agent started".into(),
    }
}

fn describe_overrun(Overrun { span, limit }: Overrun, side: &str) -> String {
    // Once it is rounded, a long span would read the same as its excess.
    let excess = if span < 10 * limit { describe_span(span - limit) } else { "far".into() };
    format!("{} {side} the Enter, which is {excess} over the limit of {}", describe_span(span), describe_span(limit))
}

fn describe_lateness(Lateness { missed, has_same_text }: Lateness) -> String {
    let time = match missed {
        Missed::Birth(overrun) => format!("it was created {}", describe_overrun(overrun, "after")),
        Missed::Turn(overrun) => format!("its turn began {}", describe_overrun(overrun, "after")),
        Missed::Undated => "its turn was read too late to be dated, it was not created just after the Enter".into(),
    };
    if has_same_text {
        format!("{time}; the same text alone is not enough, as people repeat prompts")
    } else {
        format!("{time}, and no text links the two")
    }
}

/// Which turns are not announced, and why.
pub(crate) fn describe_unannounced(unannounced: &Unannounced, labels: &Labels) -> String {
    let Unannounced { session, turns, reason, .. } = unannounced;
    let (they_were, them) = if *turns == 1 { ("it was", "it") } else { ("they were", "them") };
    let history =
        |why: &str| format!("{they_were} already there when the log was first read for this agent, and {why}");
    let why = match reason {
        PassedOver::NoLine => history("no Enter was waiting for a turn"),
        PassedOver::NoKeys => history("this pane's host reports no keys"),
        PassedOver::Misfit(exclusion) => {
            history(&format!("that conversation fits no Enter here ({})", describe_exclusion(exclusion, labels)))
        }
        PassedOver::BeforeOwnTurn => history("came before the first turn that fits an Enter here"),
        PassedOver::ReadBefore => {
            format!("{they_were} in a log that is read again, and nothing shows {them} to be new")
        }
        PassedOver::LostWithJournal => format!("{they_were} probably announced in steps that the journal has lost"),
        PassedOver::OtherWriter => format!("{they_were} written while this pane's agent was at rest"),
    };
    let taken_for = if *reason == PassedOver::OtherWriter { "another program's" } else { "history" };
    format!("{} of {}, taken for {taken_for}: {why}", count(*turns as u64, "turn"), short(session))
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
