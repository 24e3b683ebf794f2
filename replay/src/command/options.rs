//! The options of the `replay` command.

use camino::Utf8PathBuf;

use crate::what_if::Changes;
use crate::when::When;

const CHANGES: [&str; 3] = ["dropped", "shifted", "moved"];

#[derive(clap::Args, Default)]
#[command(group(clap::ArgGroup::new("what_if").args(CHANGES).multiple(true).requires("dir").conflicts_with("until")))]
pub struct Options {
    /// The corpus [default for `paneward replay`: the journal]
    pub dir: Option<Utf8PathBuf>,
    /// Print only a summary, as JSON
    #[arg(long)]
    pub json: bool,
    /// Leave out the story: print only what differs, or a what-if's answer
    #[arg(long)]
    pub quiet: bool,
    /// Tell only this pane's story
    #[arg(long, value_name = "NAME")]
    pub pane: Option<String>,
    /// Tell the story from here: a time such as 09:00:01.500 or 2026-07-25T09:00:00Z, or a decision such as '#12'
    #[arg(long, value_name = "WHEN")]
    pub since: Option<When>,
    /// Stop there, and show the panes as they were
    #[arg(long, value_name = "WHEN")]
    pub until: Option<When>,
    /// Also tell of ticks, checks and counts, and name the rule of each decision
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub changes: Changes,
    /// Write the story as one web page, which needs no network
    #[arg(long, value_name = "FILE")]
    pub html: Option<Utf8PathBuf>,
    /// Accept what the engine decides now as the corpus's decisions, and show what that changes
    #[arg(long, requires = "dir", conflicts_with_all = ["until", "what_if"])]
    pub bless: bool,
    /// Print the JSON Schema of a corpus's events
    #[arg(long, exclusive = true)]
    pub schema: bool,
}
