//! Where Codex keeps its sessions: `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`, whatever their directory.

use camino::{Utf8Path, Utf8PathBuf};

use super::Codex;
use crate::agents::store::{Layout, ScreenIndex, Table};
use crate::model::{Millis, SessionFolder, SessionId, Time};

const DAY: Millis = 86_400_000;
const UUID_CHARS: usize = 36;
/// A version 7 UUID starts with its time in milliseconds, as in `01a2aca2-68cb`.
const UUID_TIME_CHARS: usize = 13;

static SCREEN_INDEX: ScreenIndex = ScreenIndex {
    file: "thread_history_1.sqlite",
    folder_variable: "CODEX_SQLITE_HOME",
    folder_setting: ("config.toml", "sqlite_home"),
    progress: "SELECT next_rollout_byte_offset, next_rollout_ordinal FROM thread_history_projection_state WHERE thread_id = ?1",
    tables: &[
        Table { name: "thread_history_projection_state", key_column: "thread_id" },
        Table { name: "thread_turns", key_column: "thread_id" },
        Table { name: "thread_items", key_column: "thread_id" },
    ],
};

/// What the name `rollout-TIME-ID[_PART].jsonl[.zst]` says.
pub(super) struct FileName<'a> {
    pub session: &'a str,
    /// Empty for a session's first file.
    part: &'a str,
}

impl<'a> FileName<'a> {
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        let uncompressed = name.strip_suffix(".zst").unwrap_or(name);
        let stem = uncompressed.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
        let (time_and_id, part) = stem.split_once('_').unwrap_or((stem, ""));
        let id_start = time_and_id.len().checked_sub(UUID_CHARS)?;
        Some(Self { session: time_and_id.get(id_start..)?, part })
    }
}

/// A worktree is `worktrees/ID/CHECKOUT`, and Codex works in the subdirectory of it that it was started in.
pub(super) fn is_worktree_of(worktree: &Utf8Path, cwd: &Utf8Path, home: &Utf8Path) -> bool {
    // The home may be a link, which Codex resolves.
    let below_worktrees = match worktree.strip_prefix(home.join("worktrees")) {
        Ok(below) => below.as_str(),
        Err(_) => worktree.as_str().split_once("/worktrees/").unwrap_or_default().1,
    };
    below_worktrees.split_once('/').is_some_and(|(_id, checkout)| cwd.ends_with(checkout))
}

/// The date of a time in UTC, as a path such as `2026/07/25`.
fn date_path(time: Time) -> String {
    let stamp = time.to_string();
    let date = stamp.split('T').next().unwrap_or_default();
    date.replace('-', "/")
}

impl Layout for Codex {
    fn folders(&self) -> &'static [&'static str] {
        &["sessions/*/*/*", "archived_sessions"]
    }

    fn folder(&self, home: &Utf8Path, _cwd: &Utf8Path) -> Utf8PathBuf {
        home.join("sessions")
    }

    /// Folders are named by the local date. The time zone is not known here, so the adjacent days count too.
    fn folders_at(&self, sessions: &SessionFolder, time: Time) -> Vec<Utf8PathBuf> {
        let mut folders = Vec::new();
        for day in [time - DAY, time, time + DAY] {
            folders.push(sessions.folder.path().join(date_path(day)));
        }
        folders
    }

    fn session_of(&self, entry: &str) -> Option<SessionId> {
        SessionId::parse_uuid(FileName::parse(entry)?.session)
    }

    /// A file's name holds its creation time too, so the id alone does not give it.
    fn entry_of(&self, _session: &SessionId) -> Option<String> {
        None
    }

    /// After a rewind, Codex goes on in a new file, whose name adds a UUID that sorts by time.
    fn part<'a>(&self, entry: &'a str) -> &'a str {
        match FileName::parse(entry) {
            Some(name) => name.part,
            None => "",
        }
    }

    fn may_be_child_entry(&self, _session: Option<&SessionId>) -> bool {
        true
    }

    fn screen_index(&self) -> Option<&'static ScreenIndex> {
        Some(&SCREEN_INDEX)
    }

    fn began(&self, session: &SessionId) -> Option<Time> {
        let (time, rest) = session.as_str().split_at_checked(UUID_TIME_CHARS)?;
        let is_version_7 = rest.starts_with("-7");
        if !is_version_7 {
            return None;
        }
        // An id that is not hexadecimal encodes no time.
        let millis = i64::from_str_radix(&time.replace('-', ""), 16).ok()?;
        Some(Time(millis))
    }
}
