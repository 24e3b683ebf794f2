//! All that the picker shows.

use paneward_live::search::Found;
use paneward_live::stores::Scope;

use super::workers::{self, Preview, Results, Worker};
use crate::cli::Search;
use crate::commands::find::search_for;
use crate::commands::stored::scope;

const MAX_QUERY_CHARS: usize = 500;

pub struct Model<'a> {
    pub options: &'a Search,
    pub query: String,
    pub results: Results,
    /// More conversations match than the limit.
    pub has_more: bool,
    pub selected: usize,
    pub preview: Preview,
    pub searcher: Worker<Results>,
    previewer: Worker<Preview>,
}

impl<'a> Model<'a> {
    pub fn new(options: &'a Search) -> Self {
        let mut model = Self {
            options,
            query: options.words.iter().map(|word| quote_phrase(word)).collect::<Vec<_>>().join(" "),
            results: Results::default(),
            has_more: false,
            selected: 0,
            preview: Preview::default(),
            searcher: Worker::new(),
            previewer: Worker::new(),
        };
        model.edit(|_query| {});
        model
    }

    /// Changes the query, and has it searched for.
    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.query);
        self.query =
            self.query.chars().take(MAX_QUERY_CHARS).map(|it| if it.is_control() { ' ' } else { it }).collect();
        let (scope, search) = (scope(&self.options.stores), search_for(self.options, words_of(&self.query)));
        self.searcher.ask(move |counters| workers::search(&scope, search, counters));
    }

    pub fn move_selection(&mut self, rows: isize) {
        self.selected = self.selected.saturating_add_signed(rows).min(self.results.found.len().saturating_sub(1));
        self.preview = Preview::default();
        let Some(found) = self.selected() else { return self.previewer.cancel() };
        let (target, shows_tools) = (target_of(found), self.options.tools || self.options.keyword.is_some());
        let scope = Scope { agent: Some(found.description.transcript.agent), ..Scope::default() };
        let terms = self.results.terms.clone();
        self.previewer.ask(move |counters| workers::preview(&target, &scope, &terms, shows_tools, counters));
    }

    pub fn selected(&self) -> Option<&Found> {
        self.results.found.get(self.selected)
    }

    /// Takes what the workers have finished.
    pub fn collect(&mut self) {
        if let Some(mut results) = self.searcher.poll() {
            self.has_more = results.found.len() > self.options.limit;
            results.found.truncate(self.options.limit);
            self.results = results;
            self.move_selection(isize::MIN);
        }
        if let Some(preview) = self.previewer.poll() {
            self.preview = preview;
        }
    }

    pub fn is_loading(&self) -> bool {
        self.searcher.is_busy() || self.previewer.is_busy()
    }

    /// Ends the workers, and returns the selected conversation.
    pub fn finish(self) -> Option<Found> {
        self.searcher.stop();
        self.previewer.stop();
        self.results.found.into_iter().nth(self.selected)
    }
}

/// What names the conversation to `show` and `resume`. Only its path tells it from another with its id.
pub fn target_of(found: &Found) -> String {
    let description = &found.description;
    match description.session() {
        Some(session) if description.is_only_copy || description.transcript.is_in_database() => session.to_string(),
        _ => description.transcript.entry.to_string(),
    }
}

fn quote_phrase(word: &str) -> String {
    if word.contains(' ') { format!("\"{word}\"") } else { word.to_owned() }
}

/// What stands between double quotes is one word.
fn words_of(query: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (position, stretch) in query.split('"').enumerate() {
        if position % 2 == 0 {
            words.extend(stretch.split_whitespace());
        } else if !stretch.is_empty() {
            words.push(stretch);
        }
    }
    words
}
