//! `paneward send`, `wait`, `read`, `reply` and `answer` with `--on`.

use std::ops::ControlFlow;
use std::time::Duration;

use paneward_engine::{Millis, PaneName, Time};
use paneward_fleet::asking::{self, Failure, Interrupted, JobResult};
use paneward_fleet_engine::MachineName;
use paneward_fleet_engine::gate::MAX_JOBS;
use paneward_fleet_engine::requests::{Action, Job, Output, Refusal};
use paneward_live::StateDir;
use paneward_live::fleet::boot_time;
use paneward_support::text::quote;
use serde::Serialize;

use super::relay;
use crate::cli::{self, Format, YesOrNo};
use crate::commands::scripting;
use crate::error::{Error, Problem, Result};
use crate::exit::Exit;
use crate::output;

/// A shell reports a command that a signal has ended as this plus the signal's number.
const SIGNAL_EXIT_BASE: u8 = 128;

#[derive(Serialize)]
struct StoppedJson<'a> {
    machine: &'a MachineName,
    pane: &'a PaneName,
    reason: &'a str,
    stopped: &'static str,
}

pub fn send(state: &StateDir, machine: &MachineName, options: &cli::Send) -> Result<Exit> {
    let deadline = deadline_after(options.timeout);
    let cli::Send { raw, wait, through_blocked, settled, .. } = *options;
    let text = scripting::read_prompt_in_time(options)?.text().to_owned();
    let job = new_job(&options.name, options.format, Action::Send { text, raw, wait, through_blocked, settled });
    run(state, machine, &[job], deadline, false)
}

/// Each pane has a job of its own, so that each result is printed as it comes.
pub fn wait(state: &StateDir, machine: &MachineName, options: &cli::Wait) -> Result<Exit> {
    let cli::Wait { after, through_blocked, settled, .. } = *options;
    let mut jobs = Vec::new();
    for name in &options.names {
        let job = new_job(name, options.format, Action::Wait { after, through_blocked, settled });
        if !jobs.contains(&job) {
            jobs.push(job);
        }
    }
    if jobs.len() > MAX_JOBS {
        let problem = format!("a machine runs at most {MAX_JOBS} waits for others");
        return Err(Error::usage(problem, "follow `paneward events --fleet --follow --json` instead"));
    }
    run(state, machine, &jobs, deadline_after(options.timeout), options.any)
}

pub fn read(
    state: &StateDir,
    machine: &MachineName,
    pane: &str,
    lines: usize,
    ansi: bool,
    format: Format,
) -> Result<Exit> {
    run(state, machine, &[new_job(pane, format, Action::Read { lines, ansi })], None, false)
}

pub fn reply(state: &StateDir, machine: &MachineName, pane: &str, seq: Option<u64>, format: Format) -> Result<Exit> {
    run(state, machine, &[new_job(pane, format, Action::Reply { seq })], None, false)
}

pub fn answer(
    state: &StateDir,
    machine: &MachineName,
    pane: &str,
    answer: YesOrNo,
    id: Option<String>,
) -> Result<Exit> {
    let action = Action::Answer { yes: matches!(answer, YesOrNo::Yes), id };
    run(state, machine, &[new_job(pane, Format::default(), action)], None, false)
}

fn new_job(pane: &str, format: Format, action: Action) -> Job {
    Job { pane: pane.into(), json: format.json, action }
}

fn deadline_after(timeout: Option<Duration>) -> Option<Time> {
    Some(boot_time() + Millis::try_from(timeout?.as_millis()).ok()?)
}

fn run(
    state: &StateDir,
    machine: &MachineName,
    jobs: &[Job],
    deadline: Option<Time>,
    ends_at_first: bool,
) -> Result<Exit> {
    let mut exit = Exit::Ok;
    let interrupted = asking::run_all(state, machine, jobs, deadline, &mut |job, result| {
        // As on one machine, a wait goes on after a turn that has failed, and not after an error.
        let is_error =
            result.as_ref().map_or(true, |printed| printed.err.lines().any(|line| line.starts_with("Error:")));
        let job_exit = report(machine, job, result).unwrap_or_else(|error| error.into_problem().report());
        if job_exit != Exit::Ok {
            exit = job_exit;
        }
        if is_error || ends_at_first { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let Some(Interrupted { signal_number, are_jobs_ended }) = interrupted else { return Ok(exit) };
    if let Some(job) = jobs.iter().find(|job| job.action.types_keys() && !are_jobs_ended) {
        let pane = quote(job.pane.as_str());
        let text = format!("{machine} cannot be reached, so what was sent is not withdrawn");
        let hint = format!("it may be typed for up to 15 s more; see `paneward read --on {machine} {pane}` after that");
        Problem::new(Exit::Finding, text, hint).report();
    }
    Ok(Exit::Program(SIGNAL_EXIT_BASE.saturating_add(u8::try_from(signal_number).unwrap_or(0))))
}

/// For `top`. Returns the command's output, or why it has failed in one line that is not yet safe to print.
pub fn run_quietly(state: &StateDir, machine: &MachineName, job: Job) -> std::result::Result<String, String> {
    let problem = match asking::run_one(state, machine, &job) {
        Ok(Ok(Output { code: Some(0), out, .. })) => return Ok(out),
        Ok(Ok(Output { code: Some(1..=3), err, .. })) => {
            return Err(format!("On {machine}: {}", err.replace('\n', " ")));
        }
        Ok(Ok(_cut_off)) if job.action.types_keys() => problem(machine, &job, &Failure::Unconfirmed),
        Ok(Ok(_cut_off)) => return Err(format!("The command was cut off on {machine}.")),
        Ok(Err(failure)) => problem(machine, &job, &failure),
        Err(error) => Problem::of_library(&error),
    };
    Err(format!("{}; {}", problem.text, problem.hint))
}

fn report(machine: &MachineName, job: &Job, result: JobResult) -> Result<Exit> {
    let failure = match result {
        Ok(printed) => {
            relay::print(machine, job, &printed)?;
            match printed.code {
                Some(0) => return Ok(Exit::Ok),
                Some(1) => return Ok(Exit::Finding),
                Some(2) => return Ok(Exit::Usage),
                Some(3) => return Ok(Exit::TimedOut),
                _ if job.action.types_keys() => Failure::Unconfirmed,
                _ => return Err(Error::failed(format!("the command was cut off on {machine}"), "run it again")),
            }
        }
        Err(failure) => failure,
    };
    let problem = problem(machine, job, &failure);
    let stopped = match failure {
        Failure::Unconfirmed => Some("unconfirmed"),
        Failure::Offline => Some("offline"),
        Failure::Refused(Refusal::Late) | Failure::TimedOut | Failure::UnknownMachine => None,
        Failure::Refused(_) | Failure::TooLarge => Some("refused"),
    };
    if let Some(stopped) = stopped.filter(|_| job.json) {
        output::json(&StoppedJson { machine, pane: &job.pane, reason: &problem.text, stopped })?;
    }
    Err(Error::Problem(problem))
}

fn problem(machine: &MachineName, job: &Job, failure: &Failure) -> Problem {
    let nothing = if job.action.types_keys() { "nothing was typed; " } else { "" };
    let failed = |text: String, hint: &str| Problem::new(Exit::Finding, text, format!("{nothing}{hint}"));
    match failure {
        Failure::UnknownMachine => {
            Problem::new(Exit::Usage, format!("no machine is named {machine}"), "`paneward status --fleet` lists them")
        }
        Failure::Offline => failed(format!("{machine} does not answer"), "see `paneward fleet status`, here and there"),
        Failure::TimedOut | Failure::Refused(Refusal::Late) => {
            let hint = format!("{nothing}`paneward status --fleet` shows whether it is online");
            Problem::new(Exit::TimedOut, format!("timed out waiting for {machine}"), hint)
        }
        Failure::TooLarge => {
            failed("the server takes no message that long".into(), "send less, or raise its max_payload")
        }
        Failure::Refused(Refusal::WatchOnly) => {
            failed(format!("{machine} may only be watched"), "its user can join again with --allow-control")
        }
        Failure::Refused(Refusal::ServerIsOpen) => {
            failed("the server lets anyone in, so it carries no control".into(), "start it with authentication")
        }
        Failure::Refused(Refusal::TooManyJobs) => {
            failed(format!("{machine} runs too many commands for other machines"), "try again when some have ended")
        }
        Failure::Refused(Refusal::Unreadable) => {
            failed(format!("{machine} does not understand the request"), "install the same paneward on both")
        }
        Failure::Unconfirmed => {
            let pane = quote(job.pane.as_str());
            Problem::new(
                Exit::Finding,
                format!("lost contact with {machine}, so what was sent to pane {} is unconfirmed", job.pane),
                format!(
                    "it may have been typed, so see `paneward read --on {machine} {pane}` before you send it again"
                ),
            )
        }
    }
}
