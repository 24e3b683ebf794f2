//! `paneward send`.

use std::io::{self, IsTerminal, Write};

use paneward_engine::{Decision, Outcome, PaneName};
use paneward_live::StateDir;
use paneward_live::scripting::{self, Holdup, NoReply, Prompt, PromptError, SendNotice, SendRequest, Sent, TimedOut};
use paneward_replay::text::describe;
use paneward_support::text::{quote, safe};
use serde::Serialize;

use super::failure::{report, start_timeout};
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

#[derive(Serialize)]
struct EndedJson<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    reply: Option<&'a str>,
}

pub fn send(state: &StateDir, options: &cli::Send) -> Result<Exit> {
    let timeout = start_timeout(options.timeout, options.format)?;
    timeout.begin_step(TimedOut::ReadingPrompt);
    let prompt = read_prompt(options)?;

    let request = SendRequest { pane: options.name.as_str().into(), prompt, waits_for_reply: options.wait };
    match scripting::send(state, &request, timeout, &mut |notice| print_notice(&request.pane, notice)) {
        Ok(Sent::Taken { seq }) => {
            if options.format.json {
                output::sorted_json(&TakenJson { kind: "send.taken", pane: &request.pane, seq })?;
            }
            Ok(Exit::Ok)
        }
        Ok(Sent::Ended { end, reply }) => {
            let is_completed = end.outcome == Outcome::Completed;
            let text = reply.as_deref().ok();
            if options.format.json {
                output::sorted_json(&EndedJson { decision: &end.decision, reply: text })?;
            } else {
                print_reply(text.unwrap_or_default())?;
                if !is_completed {
                    output::warn(&describe(&end.decision.kind));
                }
            }
            if let Err(no_reply) = &reply {
                warn_of_no_reply(no_reply);
            }
            Ok(Exit::ok_if(is_completed))
        }
        Err(error) => Ok(report(&error, options.format)),
    }
}

fn read_prompt(options: &cli::Send) -> Result<Prompt> {
    let prompt = match options.text.as_str() {
        "-" => Prompt::read(io::stdin(), options.raw),
        text => Prompt::new(text, options.raw),
    };
    prompt.map_err(|error| {
        let hint = match error {
            PromptError::Unreadable(_) | PromptError::InputTooLong => "give at most 128 KiB of UTF-8",
            PromptError::Refused(_) => {
                "nothing was sent; --raw lets a command through, and a long text can go in a file that the prompt names"
            }
        };
        Error::usage(error, hint)
    })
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

/// Line ends and tabs are kept, and every other control character is escaped.
fn print_reply(reply: &str) -> io::Result<()> {
    let mut out = output::plain_stdout();
    for line in reply.lines() {
        let between_tabs: Vec<_> = line.split('\t').map(safe).collect();
        writeln!(out, "{}", between_tabs.join("\t"))?;
    }
    Ok(())
}

fn warn_of_no_reply(no_reply: &NoReply) {
    let reason = match no_reply {
        NoReply::NoMessage => no_reply.to_string(),
        NoReply::UnknownPosition => format!("{no_reply}; read the reply in the pane"),
        NoReply::Unreadable(error) => format!("{error}; {}", error.hint()),
    };
    output::warn(&format!("no reply: {reason}"));
}
