//! The options of the commands that find, show and count conversations.

use clap::{Args, ValueEnum};
use paneward_engine::{Time, parse_span};
use paneward_live::wall_time;

use super::options::{Conversation, Format, Stores};

#[derive(Args)]
pub struct Search {
    /// Only those in which all of these were said, in any case; each may be the start of a word
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Look for the words in tool calls, their output and sub-agents' logs too
    #[arg(long)]
    pub tools: bool,
    /// Only those with this text anywhere in a message or a tool call, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub keyword: Option<String>,
    /// Narrow the list as you type; Enter attaches or resumes
    #[arg(long, conflicts_with_all = ["json", "sessions_root"])]
    pub pick: bool,
    #[command(flatten)]
    pub stores: Stores,
    /// Only those begun after this date or time (no zone means UTC), or within this long, such as 2d or 3h
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub after: Option<Time>,
    /// Only those begun before this date or time, or longer ago than this
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub before: Option<Time>,
    /// Only those with this diagnosis
    #[arg(long)]
    pub status: Option<Health>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub limit: usize,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Health {
    Healthy,
    Broken,
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    pub conversation: Conversation,
    /// Only this turn, as `turns` numbers them
    #[arg(long, value_name = "N")]
    pub turn: Option<usize>,
    /// Also show tool calls and their output
    #[arg(long)]
    pub tools: bool,
}

#[derive(Args)]
pub struct Usage {
    /// What each row stands for; days are in UTC
    #[arg(long, value_name = "WHAT", default_value = "day")]
    pub by: UsageKey,
    #[command(flatten)]
    pub stores: Stores,
    /// Only replies after this date or time (no zone means UTC), or within this long, such as 2d or 3h
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub after: Option<Time>,
    /// Only replies before this date or time, or longer ago than this
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub before: Option<Time>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum UsageKey {
    Day,
    Project,
    Agent,
    Model,
    Conversation,
}

/// A date or a time, or else a length of time before now.
fn moment(text: &str) -> Result<Time, String> {
    Time::parse_loosely(text).or_else(|problem| match parse_span(text) {
        Some(span) => Ok(wall_time() - span),
        None => Err(format!("{problem}, or a length of time such as 2d or 3h")),
    })
}
