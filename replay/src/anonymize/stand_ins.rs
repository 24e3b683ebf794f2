//! Chooses what stands in for each string, by its type. The same text always gets the same stand-in, so the engine's
//! comparisons come out as before.

use std::collections::{BTreeMap, BTreeSet};

use paneward_engine::{AgentKind, SessionId, Time, agents};

use super::messages::{self, Piece};
use super::serializer::Place;

/// Words of a path that are kept, because the engine builds paths from them or they help a reader and reveal nothing.
const KEPT_WORDS: [&str; 6] = ["home", "projects", "sessions", "worktrees", "db", "git"];
/// No sentence of paneward's nests deeper.
const MAX_NESTING: usize = 4;

#[derive(Default)]
pub(super) struct StandIns {
    panes: BTreeMap<String, String>,
    /// The ids of sessions, which are kept wherever they are.
    ids: BTreeSet<String>,
    holders: BTreeMap<String, String>,
    /// For each word of a path.
    words: BTreeMap<String, String>,
    /// For each run of characters in a path that are not ASCII.
    foreign_words: BTreeMap<String, String>,
    texts: BTreeMap<String, String>,
    writing_agents: Vec<&'static str>,
}

enum Kind {
    Kept,
    Session,
    Pane,
    Holder,
    Path,
    Version,
    Text,
}

/// Whatever is not listed here is a `Text`, and so is hidden.
fn kind_of(place: Place) -> Kind {
    match (place.newtype, place.owner, place.field) {
        ("Time" | "Digest", ..) | (_, "DecisionKind", "kind") => Kind::Kept,
        ("SessionId", ..) | (_, "Write" | "WriteSeries", "session" | "parent") => Kind::Session,
        ("PaneName", ..) => Kind::Pane,
        ("HolderId", ..) => Kind::Holder,
        ("Location", ..) | (_, "Index", "files") => Kind::Path,
        (_, "header" | "Claim" | "FollowedLog", "version") => Kind::Version,
        _ => Kind::Text,
    }
}

fn is_default_name(name: &str) -> bool {
    name.rsplit_once('-')
        .is_some_and(|(agent, number)| agent.parse::<AgentKind>().is_ok() && number.parse::<u8>().is_ok())
}

fn numbered(known: &mut BTreeMap<String, String>, prefix: &str, text: &str) -> String {
    let next = known.len() + 1;
    known.entry(text.into()).or_insert_with(|| format!("{prefix}{next}")).clone()
}

impl StandIns {
    /// Call this for every string, before any is replaced.
    pub(super) fn note(&mut self, place: Place, text: &str) {
        match kind_of(place) {
            Kind::Pane if !self.panes.contains_key(text) => drop(self.panes.insert(text.into(), String::new())),
            Kind::Session if SessionId::parse(text).is_some() => drop(self.ids.insert(text.into())),
            _ => {}
        }
    }

    /// Gives the panes names that sort as the real ones do, because decisions come in the order of the names.
    ///
    /// A name such as `claude-1` is kept, since the engine may make it up for a pane that it finds.
    pub(super) fn finish_noting(&mut self) {
        self.panes.remove("");
        let digits = self.panes.len().to_string().len();
        let kept: Vec<String> = self.panes.keys().filter(|name| is_default_name(name)).cloned().collect();
        let mut number = 0;
        for (name, stand_in) in &mut self.panes {
            let Err(position) = kept.binary_search(name) else {
                stand_in.clone_from(name);
                continue;
            };
            number += 1;
            let plain = format!("pane-{number:0digits$}");
            let (below, above) = (kept[..position].last(), kept.get(position));
            *stand_in = match below {
                _ if below < Some(&plain) && above.is_none_or(|above| plain < *above) => plain,
                Some(below) => format!("{below}-{plain}"),
                None => format!("a-{plain}"),
            };
        }
        self.writing_agents = agents::writing_agents(&|_| None).iter().map(|agent| agent.name).collect();
    }

    pub(super) fn replace(&mut self, place: Place, text: &str) -> String {
        self.replace_as(kind_of(place), text, 0)
    }

    fn replace_as(&mut self, kind: Kind, text: &str, depth: usize) -> String {
        let is_release_number =
            || text.split('.').count() <= 3 && text.split('.').all(|part| part.parse::<u16>().is_ok());
        match kind {
            _ if text.is_empty() => String::new(),
            Kind::Kept => text.into(),
            Kind::Version if is_release_number() => text.into(),
            Kind::Pane if self.panes.contains_key(text) => self.panes[text].clone(),
            Kind::Holder => numbered(&mut self.holders, "holder-", text),
            Kind::Path => self.replace_path(text),
            Kind::Session | Kind::Pane | Kind::Version | Kind::Text => self.replace_text(text, depth),
        }
    }

    fn replace_text(&mut self, text: &str, depth: usize) -> String {
        let is_harmless = self.ids.contains(text)
            || text.parse::<AgentKind>().is_ok()
            || self.writing_agents.contains(&text)
            || text.parse::<Time>().is_ok_and(|time| time.to_string() == text)
            || messages::is_system_error(text);
        if is_harmless {
            return text.into();
        }
        let Some(pieces) = messages::split(text).filter(|_| depth < MAX_NESTING) else {
            return numbered(&mut self.texts, "text-", text);
        };
        let mut sentence = String::new();
        for piece in pieces {
            sentence += &match piece {
                Piece::Own(words) => words.to_owned(),
                Piece::Slot("pane", text) => self.replace_as(Kind::Pane, text, depth + 1),
                Piece::Slot("path", text) => self.replace_as(Kind::Path, text, depth + 1),
                Piece::Slot("version", text) => self.replace_as(Kind::Version, text, depth + 1),
                Piece::Slot(_, text) => self.replace_text(text, depth + 1),
            };
        }
        sentence
    }

    /// Replaces each word, and keeps the punctuation between them. An agent's folder for a directory is spelled from
    /// the same words, so it still fits.
    fn replace_path(&mut self, path: &str) -> String {
        let class = |character: &char| (character.is_ascii(), character.is_ascii_alphanumeric());
        let characters: Vec<char> = path.chars().collect();
        let mut replaced = String::new();
        for run in characters.chunk_by(|left, right| class(left) == class(right)) {
            let word: String = run.iter().collect();
            replaced += &match class(&run[0]) {
                (false, _) => self.replace_foreign_word(word),
                (true, true) if !KEPT_WORDS.contains(&&*word) && word.parse::<AgentKind>().is_err() => {
                    numbered(&mut self.words, "w", &word)
                }
                _ => word,
            };
        }
        replaced
    }

    /// The stand-in is not ASCII either, and is as long in UTF-16, since Claude Code puts a dash for each such unit.
    fn replace_foreign_word(&mut self, word: String) -> String {
        const IDEOGRAPHS: std::ops::Range<u32> = 0x4e00..0x9fa0;
        let mut number = self.foreign_words.len();
        let length = word.encode_utf16().count();
        let next_digit = |_| {
            let digit = number % IDEOGRAPHS.len();
            number /= IDEOGRAPHS.len();
            char::from_u32(IDEOGRAPHS.start + digit as u32)
        };
        self.foreign_words.entry(word).or_insert_with(|| (0..length).filter_map(next_digit).collect()).clone()
    }
}
