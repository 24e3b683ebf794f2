//! Replaying the journal or a corpus, as it is or with changes.

use std::collections::VecDeque;
use std::io::{ErrorKind, Write};
use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::{Decision, Event, PaneName};

use super::options::Options;
use super::report::Report;
use crate::corpus::{self, JsonLinesFile};
use crate::page::Page;
use crate::playback::{Blessing, Observer, Playback, Played};
use crate::source::Source;
use crate::story::{Selection, Story};
use crate::when::{Moment, When};
use crate::{Entry, Error, what_if};

/// How many inputs are shown before a difference.
const INPUTS_BEFORE_DIFFERENCE: usize = 8;

/// Replays, with the story on `out` and warnings and the summary on `notes`. Returns whether the recording was whole
/// and the decisions matched.
pub fn run(options: &Options, journal: &Utf8Path, out: &mut dyn Write, notes: &mut dyn Write) -> Result<bool, Error> {
    if options.schema {
        return writeln!(out, "{}", corpus::schema()).and_then(|()| out.flush()).map(|()| true).map_err(Error::Print);
    }
    let source = options.dir.as_deref().map_or(Source::Journal(journal), Source::Corpus);
    source.require()?;
    let pane = options.pane.as_deref().map(PaneName::from);
    if let Some(pane) = &pane {
        source.outline()?.require_pane(pane)?;
    }
    let since = options.since.map(|since| since.in_recording(source)).transpose()?;
    let selection = Selection { pane, since, is_complete: options.all };

    let (mut played, unknown) = if let Some(path) = &options.html {
        let mut page = Page::new(selection);
        let (played, unknown) = play(options, source, Some(&mut page))?;
        let title = options.dir.as_deref().and_then(Utf8Path::file_name).unwrap_or("The journal");
        page.write(path, title, &played)?;
        (played, unknown)
    } else if options.json || options.quiet {
        // No story is told, which would have noticed that the recording lacks this decision.
        if let Some(Moment::Decision(_)) = since {
            Playback { until: since, ..Playback::default() }.run(source)?;
        }
        play(options, source, None)?
    } else {
        let mut story = Story::new(&mut *out, selection);
        let (played, unknown) = play(options, source, Some(&mut story))?;
        story.finish(&played.engine, options.until.is_some())?;
        (played, unknown)
    };
    if let Some(difference) = &mut played.first_difference {
        difference.inputs = inputs_up_to(source, difference.event)?;
    }

    let ok = !played.is_damaged && (options.bless || !played.has_differed());
    // If the reader has left, the exit code still gives the result.
    match (Report { options, played: &played, unknown: &unknown, ok }).write(out, notes) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Print(error)),
        _ => Ok(ok),
    }
}

/// Returns the result, and what the recording could not answer.
fn play(
    options: &Options,
    source: Source,
    observer: Option<&mut dyn Observer>,
) -> Result<(Played, Vec<String>), Error> {
    if let Source::Corpus(directory) = source
        && !options.changes.is_empty()
    {
        let (mut played, unknown) = what_if::play(directory, &options.changes, observer)?;
        if Playback::default().run(source)?.has_differed() {
            let warning = "the corpus does not replay as recorded even without these changes, so some differences may not be theirs";
            played.warnings.push(warning.into());
        }
        return Ok((played, unknown));
    }
    let until = options.until.map(|until| When::in_recording(until, source)).transpose()?;
    let mut blessed = match source {
        Source::Corpus(directory) if options.bless => Some(JsonLinesFile::create(directory.join(corpus::DECISIONS))?),
        _ => None,
    };
    let mut bless = blessed.as_mut().map(|file| |decision: &Decision| file.write(decision));
    let blessing = bless.as_mut().map(|bless| bless as Blessing);
    let observer = observer.map(|observer| observer as &mut dyn Observer);
    let played = Playback { until, observer, blessing }.run(source)?;

    if let (Some(file), Source::Corpus(directory)) = (blessed, source) {
        file.commit()?;
        if !played.other_rules.is_empty() {
            corpus::name_present_rules(directory)?;
        }
    }
    Ok((played, Vec::new()))
}

/// The last few events up to the one with this number. Reading the recording again after a difference costs less than
/// copying every event during the replay.
fn inputs_up_to(source: Source, last: u64) -> Result<Vec<Event>, Error> {
    let mut recent = VecDeque::new();
    source.visit(|number, entry| {
        if number > last {
            return Ok(ControlFlow::Break(()));
        }
        if let Entry::Step(event, _) = entry {
            if recent.len() == INPUTS_BEFORE_DIFFERENCE {
                recent.pop_front();
            }
            recent.push_back(event);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(recent.into())
}
