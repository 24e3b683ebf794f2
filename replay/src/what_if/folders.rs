//! Lists watched folders, as far as the recording shows what was in them.

use paneward_engine::{Input, SessionFolder, SessionId, SessionStat};

use super::run::Run;
use super::topics::Topic;

impl Run<'_> {
    /// Delivers a recorded listing or sighting. One that is late shows the folder as it is by then.
    pub(super) fn deliver_sightings(&mut self, folder: &SessionFolder, index: usize) {
        let Some(&is_listed) = self.progress.folders.get(folder) else { return };
        let mut input = self.recording.input(index).clone();
        let is_as_recorded = self.is_on_time(index) && (is_listed || self.recording.items[index].is_answer);
        match &mut input {
            Input::Listed { sessions, .. } => {
                self.progress.folders.insert(folder.clone(), true);
                if !is_as_recorded && !is_listed {
                    *sessions = self.sessions_now(folder);
                } else if !is_as_recorded {
                    sessions.iter_mut().for_each(|stat| self.bring_up_to_date(stat));
                }
            }
            Input::Sighted { sighting, .. } if !self.is_on_time(index) => self.bring_up_to_date(sighting),
            _ => {}
        }
        self.feed(Some(index), input);
    }

    /// Lists a folder at a time when the recording did not.
    pub(super) fn list_folder_now(&mut self, folder: &SessionFolder) {
        let Some(is_listed) = self.progress.folders.get_mut(folder) else { return };
        let was_listed = std::mem::replace(is_listed, true);
        let topic = Topic::Folder(folder.clone());
        if !self.was_observed(&topic) {
            self.unknown.insert(format!("which conversations were in {} while it was not watched", folder.folder));
        }
        let mut sessions = self.sessions_now(folder);
        sessions.retain(|stat| !self.progress.followed.contains_key(&stat.session));
        if was_listed && sessions.is_empty() {
            return;
        }

        let listings = self.recording.answers_on(&topic);
        let nearest = listings.iter().rfind(|index| **index < self.progress.next).or(listings.first());
        let outsiders = match nearest.map(|index| self.recording.input(*index)) {
            Some(Input::Listed { outsiders, .. }) => *outsiders,
            _ => None,
        };
        self.feed(None, Input::Listed { place: folder.clone(), sessions, outsiders });
    }

    /// The folder's sessions that had been seen by now, or that a later sighting dates to before now.
    fn sessions_now(&self, folder: &SessionFolder) -> Vec<SessionStat> {
        let mut stats = Vec::new();
        for (session, sightings) in self.recording.sightings.get(folder).into_iter().flatten() {
            let mut kept = sightings.iter().copied().filter(|index| !self.is_dropped(*index));
            let past = kept.clone().rfind(|index| *index < self.progress.next);
            let Some(stat) = past.or(kept.next()).and_then(|index| self.stat_in(index, session)) else { continue };
            if past.is_some() || stat.born.unwrap_or(stat.modified) <= self.now {
                let mut stat = SessionStat { modified: stat.modified.min(self.now), ..stat.clone() };
                self.bring_up_to_date(&mut stat);
                stats.push(stat);
            }
        }
        stats
    }

    fn stat_in(&self, index: usize, session: &SessionId) -> Option<&SessionStat> {
        match self.recording.input(index) {
            Input::Listed { sessions, .. } => sessions.iter().find(|stat| stat.session == *session),
            Input::Sighted { sighting, .. } => Some(sighting),
            _ => None,
        }
    }

    /// Takes the size and the date from the latest read of the session's log.
    fn bring_up_to_date(&self, stat: &mut SessionStat) {
        let latest = self.recording.log(&stat.session).iter().rfind(|event| event.index < self.progress.next);
        if let Some(batch) = latest.and_then(|event| self.recording.batch(event.index))
            && let Some(cursor) = &batch.cursor
            && batch.modified >= stat.modified
        {
            stat.modified = batch.modified;
            stat.size = cursor.offset;
        }
    }
}
