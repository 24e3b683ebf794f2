//! Runs a what-if for the `replay` command, and shows it to an observer as a replay would be shown.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use camino::Utf8Path;
use paneward_engine::{Decision, Input, RULES_VERSION};

use super::changes::Changes;
use super::difference::{content_of, pair_up};
use super::recording::Recording;
use super::run::Run;
use crate::playback::{Made, Mark, Observer, Played, Step};
use crate::{Entry, Error, corpus};

/// Returns the result, and what the recording could not answer.
pub(crate) fn play(
    directory: &Utf8Path,
    changes: &Changes,
    observer: Option<&mut dyn Observer>,
) -> Result<(Played, Vec<String>), Error> {
    let recording = Recording::load(directory)?;
    let recorded = corpus::decisions(directory)?.collect::<Result<Vec<_>, _>>()?;
    let mut played = Played::default();
    note_remarks(&recording, changes, &mut played)?;

    let mut run = Run::new(&recording, changes, false);
    let mut made = Vec::new();
    while run.advance() {
        for taken in run.taken.drain(..) {
            played.events += 1;
            if let (Some(_), Some(index)) = (taken.effects.ignored, taken.index) {
                played.ignored.push(recording.items[index].number);
            }
            made.extend(taken.effects.decisions);
        }
    }

    let counterparts = pair_up(&recorded, &made, content_of);
    let kept: BTreeSet<usize> = counterparts.iter().flatten().copied().collect();
    let removed: VecDeque<&Decision> =
        recorded.iter().enumerate().filter(|(index, _)| !kept.contains(index)).map(|(_, decision)| decision).collect();
    for decision in &removed {
        played.removed.push((*decision).clone());
    }
    for (decision, _) in made.iter().zip(&counterparts).filter(|(_, counterpart)| counterpart.is_none()) {
        played.added.push(decision.clone());
    }
    played.decisions = made.len() as u64;
    played.engine = run.progress.engine;

    // Which decisions differ is known only at the end, so the story takes a second run.
    if let Some(observer) = observer {
        let recorded_numbers = counterparts.iter().map(|counterpart| counterpart.map(|index| recorded[index].n));
        tell(&recording, changes, recorded_numbers, removed, observer)?;
    }
    Ok((played, run.unknown.into_iter().collect()))
}

fn note_remarks(recording: &Recording, changes: &Changes, played: &mut Played) -> Result<(), Error> {
    for number in changes.events() {
        let index = recording.index_of(number).ok_or(Error::UnknownEvent(number))?;
        if *recording.input(index) == Input::Tick {
            played.warnings.push(format!("event {number} is a tick, which is made anew, so changing it does nothing"));
        } else if changes.move_of(number) != 0 && !matches!(recording.input(index), Input::Host(_)) {
            played.warnings.push(format!("event {number} is no report of a host's, so --move only shifts it"));
        }
    }
    for (number, remark) in &recording.remarks {
        match remark {
            Entry::Warning(warning) => played.warnings.push(warning.clone()),
            Entry::Fault(fault) => played.warnings.push(format!("events are missing at line {number}: {fault}")),
            Entry::Rules(rules) if *rules != RULES_VERSION => drop(played.other_rules.insert(*rules)),
            _ => {}
        }
    }
    Ok(())
}

/// `recorded_numbers` has an item for each decision of the run: its `n` on record, if it is on record.
fn tell(
    recording: &Recording,
    changes: &Changes,
    mut recorded_numbers: impl Iterator<Item = Option<u64>>,
    mut removed: VecDeque<&Decision>,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let mut remarks = recording.remarks.iter().peekable();
    let mut run = Run::new(recording, changes, true);
    while run.advance() {
        for taken in std::mem::take(&mut run.taken) {
            let Some(event) = taken.event else { continue };
            let number = taken.index.map(|index| recording.items[index].number);
            while let Some(decision) = removed.pop_front_if(|decision| decision.at < event.at) {
                observer.removed(decision)?;
            }
            while let Some((line, remark)) = remarks.next_if(|(line, _)| Some(*line) < number) {
                observer.entry(*line, remark)?;
            }

            let mut made = Vec::new();
            for (mut decision, why) in taken.effects.decisions.into_iter().zip(taken.effects.reasons) {
                let recorded_n = recorded_numbers.next().flatten();
                decision.n = recorded_n.unwrap_or(decision.n);
                let mark = if recorded_n.is_some() { Mark::AsRecorded } else { Mark::Added };
                made.push(Made { decision, mark, why: Some(why) });
            }
            let step = Step {
                number,
                event: Rc::new(event),
                ignored: taken.effects.ignored,
                made,
                unannounced: taken.effects.unannounced,
            };
            observer.step(&step, &run.progress.engine)?;
        }
    }
    removed.into_iter().try_for_each(|decision| observer.removed(decision))
}
