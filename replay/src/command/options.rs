//! The options of the `replay` command.

use camino::Utf8PathBuf;
use paneward_engine::Time;

#[derive(clap::Args, Default)]
pub struct Options {
    /// The corpus [default for `paneward replay`: the journal]
    pub dir: Option<Utf8PathBuf>,
    /// Print only a summary, as JSON
    #[arg(long)]
    pub json: bool,
    /// Print nothing unless the decisions differ
    #[arg(long)]
    pub quiet: bool,
    /// Tell only this pane's story
    #[arg(long, value_name = "NAME")]
    pub pane: Option<String>,
    /// Stop at this time (RFC 3339), and show the panes as they were
    #[arg(long, value_name = "TIME")]
    pub until: Option<Time>,
    /// Accept what the engine decides now as the corpus's decisions
    #[arg(long, requires = "dir", conflicts_with = "until")]
    pub bless: bool,
}
