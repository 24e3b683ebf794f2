//! Takes the engine's requests, and fits recorded answers to them or makes new ones.

use paneward_engine::{Input, PaneName, Report, Request, SessionFolder, SessionId, SessionStat, Start, Time};

use super::logs::Followed;
use super::run::{ANSWER_WITHIN, Job, Run};
use super::topics::{Sender, Topic};

impl Run<'_> {
    /// `cause` is the recorded event that has led to the request.
    pub(super) fn take_request(&mut self, request: Request, cause: Option<usize>) {
        let Some(topic) = Topic::of_request(&request) else { return self.put_in_force(request) };
        let is_from_cursor = matches!(request, Request::Follow { start: Start::At(_), .. });
        self.put_in_force(request);

        let soon = self.now + ANSWER_WITHIN;
        let (past, _) = self.recording.asked_around(&topic, self.progress.next);
        let answer_at = match past.last() {
            None => soon,
            // Such a request is answered only if the log has grown, which the recording shows if it made it now too.
            Some(asked) if is_from_cursor => {
                if cause == Some(asked.index) && self.is_on_time(asked.index) {
                    return;
                }
                soon
            }
            Some(asked) => match (asked.answer, asked.end) {
                (Some(answer), _) if self.is_yet_to_come(answer) => return,
                (None, Some(end)) if end >= self.progress.next => self.recording.items[end].event.at + ANSWER_WITHIN,
                // The daemon ended before it answered.
                (None, None) if cause == Some(asked.index) && self.is_on_time(asked.index) => return,
                _ => soon,
            },
        };
        self.schedule(answer_at, Job::Answer(topic));
    }

    pub(super) fn put_in_force(&mut self, request: Request) {
        let progress = &mut self.progress;
        match request {
            Request::Follow { place, session, attachment, start } => {
                progress.followed.insert(session, Followed::new(place, attachment, &start));
            }
            Request::Unfollow(session) => {
                progress.followed.remove(&session);
            }
            Request::WatchPlace(folder) => {
                progress.folders.insert(folder, false);
            }
            Request::UnwatchPlace(folder) => {
                progress.folders.remove(&folder);
            }
            Request::WatchProcess { pane, process, .. } => {
                progress.processes.insert(pane.clone(), process);
                let is_of_pane = |index: &mut usize| self.recording.input(*index).pane() == Some(&pane);
                for index in progress.held.extract_if(.., is_of_pane).collect::<Vec<_>>() {
                    self.schedule(self.now + ANSWER_WITHIN, Job::Deliver(index));
                }
            }
            Request::UnwatchProcess(pane) => {
                progress.processes.remove(&pane);
            }
            Request::Check { .. } | Request::SurveyForParking { .. } => {
                let topic = Topic::of_request(&request);
                progress.open.retain(|open| Topic::of_request(open) != topic);
                progress.open.push(request);
            }
            Request::Count { .. } | Request::Search { .. } | Request::Locate(_) | Request::Type { .. } => {
                progress.open.push(request);
            }
            _ => {}
        }
    }

    pub(super) fn is_on_time(&self, index: usize) -> bool {
        self.now <= self.recording.items[index].event.at || (index + 1 == self.progress.next && self.changes.is_empty())
    }

    /// An answer that the user has dropped is one that never comes.
    fn is_yet_to_come(&self, index: usize) -> bool {
        let is_waiting = self.progress.jobs.iter().any(|(_, job)| *job == Job::Deliver(index));
        let is_brought_forward = self.changes.delay_of(self.recording.items[index].number) < 0;
        (index >= self.progress.next && !is_brought_forward) || is_waiting || self.is_dropped(index)
    }

    fn take_open(&mut self, topic: &Topic) -> Option<Request> {
        let position = self.progress.open.iter().position(|open| Topic::of_request(open).as_ref() == Some(topic))?;
        Some(self.progress.open.remove(position))
    }

    /// Gives the engine a recorded event, in the form that it would have now.
    pub(super) fn deliver(&mut self, index: usize) {
        let item = &self.recording.items[index];
        let input = &item.event.input;
        match input {
            Input::Checked { .. }
            | Input::Counted { .. }
            | Input::Examined { .. }
            | Input::Searched { .. }
            | Input::Located { .. }
            | Input::SurveyedForParking { .. }
                if item.is_answer =>
            {
                if let Some(request) = Topic::of_answer(input).and_then(|topic| self.take_open(&topic)) {
                    self.fit_answer(index, request);
                }
            }
            _ if item.was_ignored => self.feed(Some(index), input.clone()),
            Input::Read(batch) => self.deliver_read(&batch.session, index),
            Input::LogLost { session, .. } => self.deliver_loss(session, index, Some(index)),
            Input::Listed { place, .. } | Input::Sighted { place, .. } => self.deliver_sightings(place, index),
            Input::Host(_) => self.deliver_report(index),
            _ => match Sender::of(input) {
                Some(Sender::Process(pane)) if !self.is_watched_as_then(pane, index) => self.progress.held.push(index),
                _ => self.feed(Some(index), input.clone()),
            },
        }
    }

    fn is_watched_as_then(&self, pane: &PaneName, index: usize) -> bool {
        let then = self.recording.items[index].watched;
        then.is_none() || self.progress.processes.get(pane) == then.as_ref()
    }

    fn deliver_report(&mut self, index: usize) {
        let item = &self.recording.items[index];
        let Input::Host(mut event) = item.event.input.clone() else { return };
        event.at = event.at + self.changes.move_of(item.number);
        if let Report::Typed { ticket, .. } = event.report {
            let is_asked = |open: &Request| matches!(open, Request::Type { ticket: asked, .. } if *asked == ticket);
            match self.progress.open.iter().position(is_asked) {
                Some(position) => drop(self.progress.open.remove(position)),
                None if self.changes.is_empty() => {}
                None => {
                    self.unknown.insert(format!(
                        "what {} would have logged, had a sent prompt not been typed then",
                        event.pane
                    ));
                }
            }
        }
        self.feed(Some(index), Input::Host(event));
    }

    fn fit_answer(&mut self, index: usize, request: Request) {
        let input = match (self.recording.input(index).clone(), request) {
            (_, Request::Check { pane, asked, session, place }) => {
                self.deliver_delayed_for(&pane, session.as_ref(), place.as_ref());
                Input::Checked { pane, asked }
            }
            // The engine takes no answer that starts later than it asked, so what such a one lacks must be told.
            (Input::Searched { pane, since: then, found }, Request::Search { since, .. }) if since != then => {
                self.searched(pane, since, then, found)
            }
            (Input::SurveyedForParking { pane, refusal, .. }, Request::SurveyForParking { asked, .. }) => {
                Input::SurveyedForParking { pane, asked, refusal }
            }
            (_, Request::Count { proofs, .. }) => self.count_against(index, &proofs),
            (input, _) => input,
        };
        self.feed(Some(index), input);
    }

    fn searched(
        &mut self,
        pane: PaneName,
        since: Time,
        searched_since: Time,
        found: Option<Vec<SessionStat>>,
    ) -> Input {
        if since < searched_since - self.slack() {
            self.unknown.insert(format!("which conversations a wider search for rivals of {pane} would have found"));
        }
        let is_in_scope = |stat: &SessionStat| stat.modified >= since && stat.born.is_none_or(|born| born <= self.now);
        Input::Searched { pane, since, found: found.map(|stats| stats.into_iter().filter(is_in_scope).collect()) }
    }

    /// A forced read finds all that a late notification has yet to tell.
    fn deliver_delayed_for(&mut self, pane: &PaneName, session: Option<&SessionId>, folder: Option<&SessionFolder>) {
        let watched = folder.filter(|folder| self.progress.folders.contains_key(folder));
        loop {
            let is_found = |job: &Job| {
                let Job::Deliver(index) = job else { return false };
                match Sender::of(self.recording.input(*index)).filter(|_| *index < self.progress.next) {
                    Some(Sender::Process(other)) => other == pane,
                    Some(Sender::Folder(other)) => Some(other) == watched,
                    Some(Sender::Log(other)) => Some(other) == session || self.is_followed_in(other, watched),
                    Some(Sender::Host(_) | Sender::Counter(_)) | None => false,
                }
            };
            let position = self.progress.jobs.iter().position(|(_, job)| is_found(job));
            let Some((_, Job::Deliver(index))) = position.and_then(|position| self.progress.jobs.remove(position))
            else {
                return;
            };
            self.deliver(index);
        }
    }

    /// Answers a request that the recording has no answer to at this time.
    pub(super) fn answer(&mut self, topic: &Topic) {
        match topic {
            Topic::Log(session) => return self.read_log_now(session),
            Topic::Folder(folder) => return self.list_folder_now(folder),
            _ => {}
        }
        let input = match self.take_open(topic) {
            Some(Request::Check { pane, asked, session, place }) => {
                self.deliver_delayed_for(&pane, session.as_ref(), place.as_ref());
                self.read_everything_now(session.as_ref(), place.as_ref());
                Input::Checked { pane, asked }
            }
            Some(Request::Count { session, proofs, .. }) => self.count_now(session, &proofs),
            Some(Request::Search { pane, since, .. }) => match self.nearest_answer(topic) {
                Some(Input::Searched { since: then, found, .. }) => self.searched(pane, since, then, found),
                _ => {
                    self.unknown.insert(format!("what a search for rivals of {pane} would have found"));
                    Input::Searched { pane, since, found: None }
                }
            },
            Some(Request::SurveyForParking { pane, asked, .. }) => match self.nearest_answer(topic) {
                Some(Input::SurveyedForParking { refusal, .. }) => Input::SurveyedForParking { pane, asked, refusal },
                _ => {
                    self.unknown.insert(format!("whether {pane} could have been parked"));
                    return;
                }
            },
            Some(Request::Locate(directory)) => self.nearest_answer(topic).unwrap_or_else(|| {
                self.unknown.insert(format!("which repository {directory} is in"));
                Input::Located { directory, worktree: None }
            }),
            _ => return,
        };
        self.feed(None, input);
    }

    fn nearest_answer(&self, topic: &Topic) -> Option<Input> {
        let distance = |index: &&usize| (self.recording.items[**index].event.at - self.now).abs();
        let nearest = self.recording.answers_on(topic).iter().min_by_key(distance)?;
        Some(self.recording.input(*nearest).clone())
    }

    /// Whether the recording had the log followed or the folder watched at about this time.
    pub(super) fn was_observed(&self, topic: &Topic) -> bool {
        let is_near = |index: usize| (self.recording.items[index].event.at - self.now).abs() <= self.slack();
        let (past, future) = self.recording.asked_around(topic, self.progress.next);
        let was_in_force = match past.last() {
            Some(asked) => asked.end.is_none_or(|end| end >= self.progress.next || is_near(end)),
            // It may have been in force in the starting state.
            None => self
                .recording
                .answers_on(topic)
                .first()
                .is_some_and(|first| future.first().is_none_or(|asked| *first <= asked.index)),
        };
        was_in_force || future.first().is_some_and(|asked| is_near(asked.index))
    }
}
