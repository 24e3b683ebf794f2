//! The `record` command: a new corpus from the journal or from another corpus, whole or in part.

mod excerpt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{PaneName, Time};
use tempfile::TempDir;

pub(crate) use self::excerpt::excerpt;
use crate::Error;
use crate::anonymize::anonymize;
use crate::corpus::{EVENTS, Exported, Exporter};
use crate::explain::trace;
use crate::playback::Playback;
use crate::source::Source;
use crate::when::{Moment, When};

#[derive(clap::Args, Default)]
pub struct Options {
    #[arg(long, value_name = "DIR")]
    pub out: Utf8PathBuf,
    /// Copy this corpus, and not the journal
    #[arg(long, value_name = "DIR")]
    pub from: Option<Utf8PathBuf>,
    /// Leave out what came before this time or decision
    #[arg(long, value_name = "WHEN")]
    pub since: Option<When>,
    /// Keep only this pane, and those that could be taken for it
    #[arg(long, value_name = "NAME")]
    pub pane: Option<String>,
    /// Replace names, paths and all free text, each always by the same stand-in
    #[arg(long)]
    pub anonymize: bool,
}

/// A directory for corpora on the way, which is deleted with this value.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self(tempfile::tempdir().map_err(Error::io("create", Utf8Path::new("a temporary directory")))?))
    }

    pub(crate) fn path(&self, name: &str) -> Utf8PathBuf {
        Utf8Path::new(self.0.path().to_string_lossy().as_ref()).join(name)
    }
}

pub fn record(options: &Options, journal: &Utf8Path) -> Result<Exported, Error> {
    if options.out.join(EVENTS).exists() {
        return Err(Error::Exists(options.out.clone()));
    }
    let source = options.from.as_deref().map_or(Source::Journal(journal), Source::Corpus);
    let since = match options.since.map(|since| since.in_recording(source)).transpose()? {
        Some(Moment::Time(time)) => Some(time),
        Some(Moment::Decision(n)) => Some(trace(source, n)?.0.decision.at),
        Some(Moment::Before(_)) | None => None,
    };
    if options.pane.is_none() && !options.anonymize {
        return export(source, &options.out, since);
    }

    let scratch = Scratch::new()?;
    let whole = scratch.path("whole");
    let mut exported = export(source, &whole, since)?;
    let mut chosen = whole.clone();
    if let Some(pane) = &options.pane {
        chosen = if options.anonymize { scratch.path("part") } else { options.out.clone() };
        exported = Exported { faults: exported.faults, ..excerpt(&whole, &PaneName::from(pane.as_str()), &chosen)? };
    }
    if options.anonymize {
        anonymize(&chosen, &options.out)?;
    }
    if differs(&options.out)? && !differs(&whole)? {
        exported.faults.push("the copy does not replay as recorded, although the original does".into());
    }
    Ok(exported)
}

fn differs(corpus: &Utf8Path) -> Result<bool, Error> {
    Ok(Playback::default().run(Source::Corpus(corpus))?.has_differed())
}

/// Copies the recording from `since` on, starting with the engine's state at that time.
pub fn export(source: Source, directory: &Utf8Path, since: Option<Time>) -> Result<Exported, Error> {
    source.require()?;
    let mut exporter = Exporter::new(directory, since)?;
    source.visit(|_number, entry| exporter.add(entry))?;
    if let Source::Corpus(corpus) = source {
        exporter.add_decisions_of(corpus)?;
    }
    exporter.finish()
}
