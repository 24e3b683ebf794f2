//! Which background job a viewer's terminal shows.

use paneward_engine::agents::viewer::{Attachment, JobSurvey, Shown, Viewer, read_attachment};
use paneward_engine::agents::{RegistryEntry, read_registry_entry};
use paneward_engine::{LastClaim, Process, SessionId, Time};
use serde_json::{Value, json};

const VIEWER: Process = Process { pid: 1, start: 1 };
const OTHER_VIEWER: Process = Process { pid: 2, start: 1 };
const NOW: Time = Time(100_000);
const LONG_AGO: Time = Time(1_000);

fn entry(mut fields: Value) -> RegistryEntry {
    fields["pid"] = 1.into();
    fields["procStart"] = "1".into();
    read_registry_entry(fields.to_string().as_bytes()).unwrap()
}

/// An idle job in its first session, which is named `ID-1`.
fn job(id: &str, is_watched: bool) -> RegistryEntry {
    entry(json!({"jobId": id, "sessionId": format!("{id}-1"), "status": "idle", "unwatched": !is_watched}))
}

fn attached(viewer: Process, started: Time) -> Attachment {
    Attachment { id: "g".into(), viewer, started, is_from_command_line: false }
}

/// A viewer whose pane was last known to be in this session, at this time.
fn viewer(session: &str, at: Time) -> Viewer {
    Viewer::new(VIEWER, LastClaim { process: VIEWER, at, session: SessionId::parse(session) })
}

/// What is shown by a viewer that has handed the session `old` to the job `a`.
fn look(viewer: &mut Viewer, has_log: bool, jobs: &[RegistryEntry], attachments: &[Attachment]) -> String {
    let own_entry = entry(json!({"sessionId": "old", "status": "busy", "parkedJobId": "a"}));
    let stored_successor = SessionId::parse("a-1").filter(|_| has_log);
    let survey =
        JobSurvey { now: NOW, own_entry: Some(&own_entry), stored_successor, jobs, attachments: Some(attachments) };
    match viewer.look(&survey) {
        Shown::Session { claim, .. } => format!("{} {:?}", claim.session.unwrap(), claim.activity.unwrap()),
        other => format!("{other:?}"),
    }
}

#[test]
fn the_earlier_id_is_claimed_until_the_job_has_a_log() {
    let viewer = &mut viewer("old", LONG_AGO);
    assert_eq!(look(viewer, false, &[], &[]), "old Browsing");
    assert_eq!(look(viewer, false, &[job("a", false)], &[]), "old Browsing");
    assert_eq!(look(viewer, false, &[job("a", true)], &[attached(VIEWER, NOW)]), "old Idle");
    assert_eq!(look(viewer, true, &[job("a", true)], &[attached(VIEWER, NOW)]), "a-1 Idle");
}

#[test]
fn a_job_is_followed_through_its_own_switches_and_after_it_has_stopped() {
    let viewer = &mut viewer("old", LONG_AGO);
    let cleared = entry(json!({"jobId": "a", "sessionId": "cleared", "status": "busy"}));
    assert_eq!(look(viewer, true, &[cleared], &[attached(VIEWER, NOW)]), "cleared Working");
    assert_eq!(look(viewer, true, &[], &[]), "cleared Browsing");
}

#[test]
fn a_job_that_worked_and_stopped_unseen_is_found_by_its_log() {
    assert_eq!(look(&mut viewer("old", LONG_AGO), true, &[], &[]), "a-1 Browsing");
}

#[test]
fn beside_another_viewer_the_job_is_the_one_that_has_just_become_watched() {
    let viewer = &mut viewer("a-1", LONG_AGO);
    let theirs = attached(OTHER_VIEWER, LONG_AGO);
    let both = [theirs.clone(), attached(VIEWER, NOW)];
    let before = [job("a", false), job("b", false), job("theirs", true)];
    assert_eq!(look(viewer, true, &before, &[theirs]), "a-1 Browsing");
    assert_eq!(look(viewer, true, &before, &both), "a-1 Browsing");
    assert_eq!(look(viewer, true, &[job("a", false), job("b", true), job("theirs", true)], &both), "b-1 Idle");
}

#[test]
fn after_an_outage_only_an_attachment_from_before_it_tells_two_viewers_apart() {
    let jobs = [job("a", true), job("b", true)];
    let attachments = [attached(OTHER_VIEWER, LONG_AGO), attached(VIEWER, Time(50_000))];
    assert_eq!(look(&mut viewer("b-1", Time(60_000)), true, &jobs, &attachments), "b-1 Idle");
    assert_eq!(look(&mut viewer("b-1", Time(40_000)), true, &jobs, &attachments), "Ambiguous");
}

#[test]
fn an_attachment_file_names_its_viewer() {
    let file = br#"{"gestureId":"g","surface":"bg_cli","startedAtEpochMs":1000,"attempt":1,"pid":1,"procStart":"1"}"#;
    assert_eq!(read_attachment(file), Some(Attachment { is_from_command_line: true, ..attached(VIEWER, LONG_AGO) }));
    assert_eq!(read_attachment(b"{\"pid\":1}"), None);
}

#[test]
fn an_attachment_keeps_its_job_while_other_viewers_come_and_go() {
    let viewer = &mut viewer("old", LONG_AGO);
    assert_eq!(look(viewer, true, &[job("a", true)], &[attached(VIEWER, NOW)]), "a-1 Idle");
    // A wall clock's time is not the same event time at every reading.
    let both = [attached(VIEWER, NOW - 1), attached(OTHER_VIEWER, NOW)];
    assert_eq!(look(viewer, true, &[job("a", true), job("b", true)], &both), "a-1 Idle");
}

#[test]
fn a_spare_worker_that_starts_as_the_viewer_attaches_is_not_its_job() {
    let spare = entry(json!({"jobId": "s", "sessionId": "s-1", "spare": true}));
    assert!(spare.role == job("s", false).role);
}
