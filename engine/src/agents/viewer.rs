//! Works out which session a terminal shows, when its process is only a viewer of jobs that run in the background.
//!
//! No record ties a viewer to a job. Each viewer that shows a job has an attachment file, and each job says whether
//! any viewer shows it. So the job is the one that became watched as the attachment appeared, or the only one.

use serde::Deserialize;

use super::self_report::{RegistryEntry, Role};
use crate::model::{Activity, Claim, LastClaim, Millis, Process, SessionId, Time};

/// A job says that it is watched within this long of the start of an attachment.
const WATCHED_WITHIN: Millis = 2_000;

/// The record of one viewer's showing one job. It is removed when the viewer goes back to the list of jobs.
#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub id: String,
    pub viewer: Process,
    pub started: Time,
    /// The viewer's command line named the job.
    pub is_from_command_line: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AttachmentFile {
    gesture_id: String,
    pid: u32,
    proc_start: String,
    started_at_epoch_ms: i64,
    surface: Option<String>,
}

/// Reads an attachment file, whose time is by the wall clock. `None` if it is not understood.
pub fn read_attachment(bytes: &[u8]) -> Option<Attachment> {
    let file: AttachmentFile = serde_json::from_slice(bytes).ok()?;
    Some(Attachment {
        id: file.gesture_id,
        viewer: Process { pid: file.pid, start: file.proc_start.parse().ok()? },
        started: Time(file.started_at_epoch_ms),
        is_from_command_line: file.surface.as_deref() == Some("bg_cli"),
    })
}

/// What the agent's files say at one moment.
pub struct JobSurvey<'a> {
    pub now: Time,
    /// The viewer's own entry. One that was started as a viewer has none.
    pub own_entry: Option<&'a RegistryEntry>,
    /// The session of the job that the viewer handed its own to, once that has a log.
    pub stored_successor: Option<SessionId>,
    /// The entries of all jobs, the latest to change first.
    pub jobs: &'a [RegistryEntry],
    /// Those of all viewers. `None` if the agent keeps no such records.
    pub attachments: Option<&'a [Attachment]>,
}

/// What a viewer's terminal shows.
#[derive(Debug, PartialEq)]
pub enum Shown {
    /// The claim that the viewer would make. Its job has had its present activity since `activity_since`.
    Session { claim: Claim, activity_since: Option<Time> },
    /// It shows one of several jobs.
    Ambiguous,
    /// There is nothing to say yet.
    Nothing,
}

/// Follows one viewer from job to job.
pub struct Viewer {
    process: Process,
    /// What the engine knew when this viewer was first looked at.
    last_claim: LastClaim,
    /// The job that was shown last.
    job: Option<String>,
    /// The id of the attachment that led to that job.
    attachment: Option<String>,
    /// The jobs that other viewers showed when this one's job was last known.
    watched_by_others: Option<Vec<String>>,
    /// The session that was claimed last.
    session: Option<SessionId>,
}

fn job_id(entry: &RegistryEntry) -> Option<&String> {
    if let Role::Job { id, .. } = &entry.role { Some(id) } else { None }
}

fn is_watched(entry: &RegistryEntry) -> bool {
    matches!(entry.role, Role::Job { is_watched: true, .. })
}

impl JobSurvey<'_> {
    /// The job that the viewer handed its own session to.
    fn parked_job(&self) -> Option<&String> {
        if let Role::Viewer { job } = &self.own_entry?.role { Some(job) } else { None }
    }

    fn entry_of(&self, job: &String) -> Option<&RegistryEntry> {
        self.jobs.iter().find(|entry| job_id(entry) == Some(job))
    }

    fn watched_jobs(&self) -> Vec<String> {
        self.jobs.iter().filter(|entry| is_watched(entry)).filter_map(job_id).cloned().collect()
    }

    fn own_session(&self) -> Option<&SessionId> {
        self.own_entry?.claim.session.as_ref()
    }
}

impl Viewer {
    pub fn new(process: Process, last_claim: LastClaim) -> Self {
        let session = last_claim.session.clone();
        Self { process, last_claim, job: None, attachment: None, watched_by_others: None, session }
    }

    pub fn look(&mut self, survey: &JobSurvey) -> Shown {
        let watched = survey.watched_jobs();
        let attachment = survey.attachments.unwrap_or_default().iter().find(|known| known.viewer == self.process);
        let Some(attachment) = attachment else {
            self.job = self.job.take().or_else(|| self.job_of_last_claim(survey));
            // Where attachments are not recorded, only the job says whether it is shown.
            let is_shown = survey.attachments.is_none() && self.job.as_ref().is_some_and(|job| watched.contains(job));
            self.watched_by_others = Some(watched);
            return self.describe(survey, is_shown);
        };

        let is_same_attachment = self.attachment.as_ref() == Some(&attachment.id);
        if !is_same_attachment {
            match self.find_job(survey, attachment, &watched) {
                Some(job) => self.job = Some(job),
                None if is_recent(survey, attachment) => return self.describe(survey, false),
                None => return Shown::Ambiguous,
            }
            self.attachment = Some(attachment.id.clone());
        }
        self.watched_by_others = Some(watched.into_iter().filter(|job| Some(job) != self.job.as_ref()).collect());
        self.describe(survey, true)
    }

    /// The job that a new attachment leads to. `None` if that cannot be told.
    fn find_job(&self, survey: &JobSurvey, attachment: &Attachment, watched: &[String]) -> Option<String> {
        let all_attachments = survey.attachments.unwrap_or_default();
        let others: Vec<&Attachment> = all_attachments.iter().filter(|other| other.viewer != self.process).collect();

        let is_known_to_engine = attachment.started < self.last_claim.at || attachment.is_from_command_line;
        if is_known_to_engine
            && let Some(job) = self.job_of_last_claim(survey)
            && watched.contains(&job)
        {
            return Some(job);
        }
        if let Some(earlier) = &self.watched_by_others {
            let newly_watched: Vec<&String> = watched.iter().filter(|job| !earlier.contains(job)).collect();
            let is_simultaneous = |other: &&Attachment| (other.started - attachment.started).abs() < WATCHED_WITHIN;
            if let [job] = newly_watched[..]
                && is_recent(survey, attachment)
                && !others.iter().any(is_simultaneous)
            {
                return Some(job.clone());
            }
        }
        // Just after an attachment, the only watched job may still be another viewer's.
        match watched {
            [job] if others.is_empty() || !is_recent(survey, attachment) => Some(job.clone()),
            _ => None,
        }
    }

    /// The job of the session that the pane was bound to.
    fn job_of_last_claim(&self, survey: &JobSurvey) -> Option<String> {
        let session = self.last_claim.session.as_ref();
        if let Some(entry) = survey.jobs.iter().find(|entry| entry.claim.session.as_ref() == session) {
            return job_id(entry).cloned();
        }
        let is_from_before_move = session.is_none() || session == survey.own_session();
        let is_parked_job = is_from_before_move || session == survey.stored_successor.as_ref();
        if is_parked_job { survey.parked_job().cloned() } else { None }
    }

    /// `is_shown` is false while the terminal has the list of jobs.
    fn describe(&mut self, survey: &JobSurvey, is_shown: bool) -> Shown {
        let entry = self.job.as_ref().and_then(|job| survey.entry_of(job));
        let mut session = entry.and_then(|entry| entry.claim.session.clone()).or_else(|| self.session.clone());

        // A job writes its log only once it has work. Until then, only the earlier id can be resumed.
        if let Some(job) = survey.parked_job()
            && self.job.as_ref() == Some(job)
            && session.as_ref().is_none_or(|id| id.as_str().starts_with(job) || Some(id) == survey.own_session())
        {
            session = survey.stored_successor.clone().or_else(|| survey.own_session().cloned());
        }
        if session.is_none() {
            return Shown::Nothing;
        }
        self.session.clone_from(&session);

        let activity = match entry.and_then(|entry| entry.claim.activity) {
            Some(activity) if is_shown || !matches!(activity, Activity::Idle | Activity::Background) => activity,
            _ => Activity::Browsing,
        };
        let source = entry.or(survey.own_entry).map(|entry| &entry.claim);
        let claim = Claim {
            process: self.process,
            session,
            others: Vec::new(),
            cwd: source.and_then(|claim| claim.cwd.clone()),
            activity: Some(activity),
            version: source.and_then(|claim| claim.version.clone()),
        };
        Shown::Session { claim, activity_since: entry.and_then(|entry| entry.activity_since) }
    }
}

fn is_recent(survey: &JobSurvey, attachment: &Attachment) -> bool {
    survey.now - attachment.started < WATCHED_WITHIN
}
