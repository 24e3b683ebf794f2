//! Adding up the tokens that every agent's conversations have used.

use std::collections::BTreeMap;
use std::time::SystemTime;

use paneward_engine::formats::usage::{ModelCall, Total, count_each_once};
use paneward_engine::{AgentKind, Millis, Time};
use rayon::prelude::*;

use super::catalog::{self, Conversation, Extent};
use super::filter::Filter;
use super::index::{Index, Upkeep};
use super::metering::{read_calls, read_database};
use super::progress::Progress;
use crate::stores::Scope;

const DAY: Millis = 86_400_000;
/// The key of calls whose records lack what is grouped by.
const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    /// In UTC.
    Day,
    Project,
    Agent,
    Model,
    Conversation,
}

/// The totals in the order of their keys. The filter's times are those of the calls.
pub fn usage(
    scope: &Scope,
    filter: &Filter,
    grouping: Grouping,
    progress: &dyn Progress,
) -> (Vec<(String, Total)>, Upkeep) {
    let (conversations, index) = rayon::join(|| catalog::list(scope, progress), || Index::open(scope));
    let view = index.compare(&conversations, Extent::Everything, true);
    let calls = read_missing(&conversations, view.calls(), progress);

    let needs_origins = filter.names_project() || matches!(grouping, Grouping::Project | Grouping::Conversation);
    let origins =
        conversations.par_iter().map(|conversation| Origin::read(conversation, filter, needs_origins, progress));
    let mut sessions: Vec<_> = origins.zip(calls).collect();
    // Some forks copy the first record too, and then only the files tell which is the original.
    sessions.sort_by_key(|(origin, _calls)| (origin.created, origin.born));
    let (origins, calls): (Vec<_>, Vec<_>) = sessions.into_iter().unzip();
    let roots = roots_of(&origins);

    // Days are grouped by their numbers, since writing out a date for each call is slow.
    let mut by_day: BTreeMap<i64, Total> = BTreeMap::new();
    let mut by_name: BTreeMap<String, Total> = BTreeMap::new();
    count_each_once(&calls, |session, call| {
        let root = &origins[roots[session]];
        if !root.is_in_project || !filter.has_time(call.at) {
            return;
        }
        let name = match (grouping, call.at) {
            (Grouping::Day, Some(at)) => {
                return by_day.entry(at.0.div_euclid(DAY)).or_default().add(call.tokens, call.cost);
            }
            (Grouping::Day, None) => None,
            (Grouping::Project, _) => root.project.as_deref(),
            (Grouping::Agent, _) => Some(root.agent.name()),
            (Grouping::Model, _) => call.model.as_deref(),
            (Grouping::Conversation, _) => Some(root.session.as_str()),
        };
        by_name.entry(name.unwrap_or(UNKNOWN).to_owned()).or_default().add(call.tokens, call.cost);
    });
    catalog::drop_later((conversations, origins, calls));
    let days = by_day.into_iter().map(|(day, total)| (date_of(day), total));
    (days.chain(by_name).collect(), view.upkeep())
}

fn date_of(day: i64) -> String {
    let midnight = Time(day.saturating_mul(DAY)).to_string();
    midnight.split('T').next().unwrap_or_default().to_owned()
}

/// Reads the calls of each conversation that the index lacks.
fn read_missing(
    conversations: &[Conversation],
    mut known: Vec<Option<Vec<ModelCall>>>,
    progress: &dyn Progress,
) -> Vec<Vec<ModelCall>> {
    let mut databases = BTreeMap::new();
    for (conversation, calls) in conversations.iter().zip(&mut known) {
        if let Some(database) = conversation.database() {
            let read = || read_database(conversation.agent(), database, &mut |error| progress.skip(&error));
            let sessions = databases.entry(database).or_insert_with(read);
            *calls = Some(sessions.remove(conversation.session().as_str()).unwrap_or_default());
        }
    }

    progress.expect(known.iter().filter(|calls| calls.is_none()).count());
    let read = |conversation: &Conversation| {
        progress.step();
        read_calls(conversation, &mut |error| progress.skip(&error))
    };
    conversations
        .par_iter()
        .zip(known)
        .map(|(conversation, calls)| calls.unwrap_or_else(|| read(conversation)))
        .collect()
}

/// Where a conversation comes from.
struct Origin {
    agent: AgentKind,
    session: String,
    parent: Option<String>,
    /// Its directory, or else the name of its project's folder.
    project: Option<String>,
    is_in_project: bool,
    created: Option<Time>,
    born: Option<SystemTime>,
}

impl Origin {
    /// Only the agent and the id are known unless `is_needed`.
    fn read(conversation: &Conversation, filter: &Filter, is_needed: bool, progress: &dyn Progress) -> Self {
        let mut origin = Self {
            agent: conversation.agent(),
            session: conversation.session().to_string(),
            parent: None,
            project: None,
            is_in_project: !filter.names_project(),
            created: None,
            born: None,
        };
        if is_needed {
            origin.born = conversation.path().metadata().and_then(|file| file.created()).ok();
            let described = conversation.describe(|description| {
                origin.project = description.about.cwd.clone().or_else(|| description.project());
                origin.is_in_project = filter.has_project_of(&description);
                origin.created = description.created;
                origin.parent = description.about.parent;
                Ok(())
            });
            if let Err(error) = described {
                progress.skip(&error);
            }
        }
        origin
    }
}

/// For each conversation, the position of the one that it counts towards: its own, unless it is a sub-agent's.
fn roots_of(origins: &[Origin]) -> Vec<usize> {
    /// A longer chain of parents is a loop.
    const MAX_NESTING: usize = 64;
    let positions: BTreeMap<_, _> = origins
        .iter()
        .enumerate()
        .map(|(position, origin)| ((origin.agent, origin.session.as_str()), position))
        .collect();
    let parent_of = |&position: &usize| {
        let origin: &Origin = &origins[position];
        positions.get(&(origin.agent, origin.parent.as_deref()?)).copied()
    };
    let root_of =
        |position| std::iter::successors(Some(position), parent_of).take(MAX_NESTING).last().unwrap_or(position);
    (0..origins.len()).map(root_of).collect()
}
