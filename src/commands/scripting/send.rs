//! `paneward send`.

use std::io::{self, IsTerminal};

use paneward_engine::{Outcome, PaneName, Time};
use paneward_live::StateDir;
use paneward_live::scripting::{
    self, Holdup, Patience, Prompt, PromptError, SendNotice, SendRequest, Sent, TimedOut, Timeout,
};
use paneward_support::text::{quote, safe};
use serde::Serialize;

use super::failure::{problem, report, start_timeout};
use super::reply::{EndedJson, describe_end, print_text, warn_if_missing, warn_if_unsettled};
use crate::cli;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;
use crate::output::style::DIM;

#[derive(Serialize)]
struct TakenJson<'a> {
    kind: &'static str,
    pane: &'a PaneName,
    seq: Option<u64>,
}

pub fn send(state: &StateDir, options: &cli::Send) -> Result<Exit> {
    let timeout = start_timeout(options.timeout, options.format)?;
    timeout.begin_step(TimedOut::ReadingPrompt);
    let prompt = read_prompt(options)?;
    send_prompt(state, options, prompt, timeout, None)
}

/// For another machine. Its text is never `-` for standard input, and is not typed after `not_after` on the boot clock.
pub fn send_text(state: &StateDir, options: &cli::Send, not_after: Option<Time>) -> Result<Exit> {
    let prompt = Prompt::new(&options.text, options.raw).map_err(refusal_of_prompt)?;
    send_prompt(state, options, prompt, start_timeout(options.timeout, options.format)?, not_after)
}

/// Exits if `--timeout` passes before the text is read.
pub fn read_prompt_in_time(options: &cli::Send) -> Result<Prompt> {
    let timeout = start_timeout(options.timeout, options.format)?;
    timeout.begin_step(TimedOut::ReadingPrompt);
    read_prompt(options)
}

fn send_prompt(
    state: &StateDir,
    options: &cli::Send,
    prompt: Prompt,
    timeout: Timeout,
    not_after: Option<Time>,
) -> Result<Exit> {
    let patience = Patience { through_blocked: options.through_blocked, until_settled: options.settled };
    let request =
        SendRequest { pane: options.name.as_str().into(), prompt, waits_for_reply: options.wait, patience, not_after };
    match scripting::send(state, &request, timeout, &mut |notice| print_notice(&request.pane, notice)) {
        Ok(Sent::Taken { seq }) => {
            if options.format.json {
                output::sorted_json(&TakenJson { kind: "send.taken", pane: &request.pane, seq })?;
            }
            Ok(Exit::Ok)
        }
        Ok(Sent::Ended { end, reply }) => {
            if options.format.json {
                output::sorted_json(&EndedJson::new(&end, &reply))?;
            } else {
                print_text(&reply)?;
                if end.outcome != Outcome::Completed {
                    output::warn(&describe_end(end.seq, end.outcome, &reply));
                }
            }
            warn_if_missing(&reply);
            warn_if_unsettled(&end, request.patience);
            Ok(Exit::ok_if(end.outcome == Outcome::Completed))
        }
        Err(error) => Ok(report(&error, options.format)),
    }
}

/// Returns once the agent has taken the prompt, or a command, and prints nothing.
pub fn submit(state: &StateDir, pane: &PaneName, text: &str) -> Result<Exit> {
    let prompt = Prompt::new(text, true).map_err(|error| Error::usage(error, "nothing was sent"))?;
    let request = SendRequest {
        pane: pane.clone(),
        prompt,
        waits_for_reply: false,
        patience: Patience::default(),
        not_after: None,
    };
    let no_limit = start_timeout(None, cli::Format::default())?;
    scripting::send(state, &request, no_limit, &mut |_notice| {}).map_err(|error| Error::Problem(problem(&error)))?;
    Ok(Exit::Ok)
}

fn read_prompt(options: &cli::Send) -> Result<Prompt> {
    let prompt = match options.text.as_str() {
        "-" => Prompt::read(io::stdin(), options.raw),
        text => Prompt::new(text, options.raw),
    };
    prompt.map_err(refusal_of_prompt)
}

fn refusal_of_prompt(error: PromptError) -> Error {
    let hint = match error {
        PromptError::Unreadable(_) | PromptError::InputTooLong => "give at most 128 KiB of UTF-8",
        PromptError::Refused(_) => {
            "nothing was sent; --raw lets a command through, and a long text can go in a file that the prompt names"
        }
    };
    Error::usage(error, hint)
}

fn print_notice(pane: &PaneName, notice: SendNotice) {
    match notice {
        SendNotice::HeldUp(holdup) => {
            // A script is told only of a stopped holder, because nothing but the user ends that wait.
            if io::stderr().is_terminal() || matches!(holdup, Holdup::HolderStopped(_)) {
                output::note(&format!("{DIM}Waiting for {}: {holdup}.{DIM:#}", safe(pane.as_str())));
            }
        }
        SendNotice::LoggedOtherText => output::warn(&format!(
            "the agent logged another prompt than the one sent, which it may have rewritten or joined to \
             something half-written; see `paneward attach {}`",
            quote(pane.as_str())
        )),
    }
}
