//! `paneward send`.

use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use paneward_engine::sending::{MAX_TEXT_BYTES, Send, Stage, Stop, check_text, is_command};
use paneward_engine::{Decision, HolderId, PaneName, PaneView, Time, TurnPosition, What};
use paneward_live::client::StoppedProcess;
use paneward_live::subscription::PaneSubscription;
use paneward_live::transcripts::Transcript;
use paneward_live::{Error, StateDir, new_ticket};
use paneward_replay::journal;
use paneward_replay::text::describe;
use paneward_support::text::{quote, safe};
use serde_json::json;

use super::timeout::Timeout;
use super::{DAEMON_HINT, Ending, Failure, ending, exit_code, stop_reason};
use crate::cli;
use crate::exit_code::OK;
use crate::output::{self, DIM};

/// After this long, a person is told what a send is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(3);
const WITHDRAWN: &str = "the prompt was not typed, and is withdrawn";

pub fn send(state: &StateDir, options: &cli::Send) -> Result<u8> {
    let timeout = Timeout::start(options.timeout, Failure::timed_out("reading the text", "nothing was sent"))?;
    let text = read_text(options)?;
    let name = PaneName::from(options.name.as_str());

    // The daemon must answer before it is given the text, so that a time-out up to here is sure to have sent nothing.
    timeout.begin_step(Failure::timed_out("waiting for the daemon", &format!("nothing was sent; {DAEMON_HINT}")));
    let mut subscription = PaneSubscription::for_script(state)?;
    let status = subscription.peek(std::slice::from_ref(&name))?;
    let holder = status.pane(&name)?.holder.clone();

    let ticket = new_ticket()?;
    let mut sender = Sender { state, options, name, holder, ticket, started: status.now, timeout, subscription };
    let failure = match sender.submit(&text)? {
        Ok(Taken { seq: Some(seq), position }) if options.wait => match sender.wait_for_end(seq)? {
            Ok(end) => return sender.print_reply(&end, position.as_ref()),
            Err(failure) => failure,
        },
        Ok(Taken { seq, .. }) => {
            sender.timeout.disarm();
            if options.format.json {
                output::json(&json!({"kind": "send.taken", "pane": sender.name, "seq": seq}))?;
            }
            return Ok(OK);
        }
        Err(failure) => failure,
    };
    sender.timeout.disarm();
    Ok(failure.report())
}

fn read_text(options: &cli::Send) -> Result<String> {
    let mut text = options.text.clone();
    if text == "-" {
        // Twice the limit leaves room for CRLF. A text that is cut here must be refused, and not sent in part.
        let limit = 2 * MAX_TEXT_BYTES + 1;
        let hint = "give at most 128 KiB of UTF-8";
        text = io::read_to_string(io::stdin().take(limit as u64))
            .map_err(|error| Error::usage(format!("cannot read the text: {error}"), hint))?;
        if text.len() == limit {
            return Err(Error::usage("the text is longer than 128 KiB", hint).into());
        }
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end_matches('\n').to_owned();
    let hint = "nothing was sent; --raw lets a command through, and a long text can go in a file that the prompt names";
    check_text(&text, options.raw).map_err(|problem| Error::usage(format!("the text {problem}"), hint))?;
    Ok(text)
}

/// A prompt that the agent has taken.
struct Taken {
    /// `None` for a command that started no turn.
    seq: Option<u64>,
    position: Option<TurnPosition>,
}

struct Sender<'a> {
    state: &'a StateDir,
    options: &'a cli::Send,
    name: PaneName,
    holder: HolderId,
    ticket: u64,
    /// On the daemon's clock.
    started: Time,
    timeout: Timeout,
    subscription: PaneSubscription<'a>,
}

impl Sender<'_> {
    /// `None` once the pane is closed, even if another has taken its name.
    fn peek(&mut self) -> Result<Option<PaneView>, Error> {
        let pane = self.subscription.peek(std::slice::from_ref(&self.name))?.panes.pop();
        Ok(pane.filter(|pane| pane.holder == self.holder || self.own_send(pane).is_some()))
    }

    fn own_send<'p>(&self, pane: &'p PaneView) -> Option<&'p Send> {
        pane.sends.iter().find(|send| send.ticket == self.ticket)
    }

    fn stopped(&self, stop: Stop, reason: &str) -> Failure {
        Failure::stopped(&self.name, stop, reason, self.options.format.json)
    }

    fn unconfirmed(&self, cause: &str) -> Failure {
        let mut failure = self.stopped(Stop::Unconfirmed, &format!("the prompt is unconfirmed: {cause}"));
        failure.hint = format!("it may have been typed, so {} before you send it again", failure.hint);
        failure
    }

    fn begin_step_with_daemon(&self) {
        self.timeout.begin_step(self.unconfirmed("timed out waiting for the daemon"));
    }

    /// Queues the text, and waits until the agent has taken it.
    fn submit(&mut self, text: &str) -> Result<Result<Taken, Failure>> {
        self.begin_step_with_daemon();
        let submitted = match self.subscription.send(&self.name, self.ticket, text, self.timeout.deadline()) {
            Err(error @ Error::Refused(_)) => return Err(error.into()),
            Ok(()) => self.wait_until_taken(is_command(text)),
            Err(error) => Err(error),
        };
        // The daemon may have had the text, so no error shows that it was not typed.
        Ok(submitted.unwrap_or_else(|error| Err(self.unconfirmed(&error.to_string()))))
    }

    fn wait_until_taken(&mut self, is_command: bool) -> Result<Result<Taken, Failure>, Error> {
        let mut explain_at = Some(Instant::now() + EXPLAIN_AFTER);
        loop {
            self.begin_step_with_daemon();
            let Some(pane) = self.peek()? else { return self.pane_closed(is_command) };
            let send = self.own_send(&pane);
            if let Some(result) = send.and_then(|send| self.result_of(send, &pane)) {
                return Ok(result);
            }
            let stage = send.map(|send| send.stage);
            if self.timeout.has_passed() {
                return self.withdraw(&pane, stage);
            }
            // A stopped holder is said to a script too, as nothing but the user ends that wait.
            if explain_at.take_if(|time| *time <= Instant::now()).is_some()
                && (io::stderr().is_terminal() || StoppedProcess::of_holder(self.state, &pane.holder).is_some())
            {
                let why = self.holdup(&pane, stage);
                output::note(format_args!("{DIM}Waiting for {}: {why}.{DIM:#}", safe(self.name.as_str())));
            }
            self.subscription.wait(self.timeout.remaining().min(EXPLAIN_AFTER))?;
        }
    }

    /// `None` while the send is under way.
    fn result_of(&self, send: &Send, pane: &PaneView) -> Option<Result<Taken, Failure>> {
        match send.stage {
            Stage::Taken { seq } => {
                if send.has_other_text {
                    let name = quote(self.name.as_str());
                    output::warn(&format!(
                        "the agent logged another prompt than the one sent, which it may have rewritten or joined to \
                         something half-written; see `paneward attach {name}`"
                    ));
                }
                Some(Ok(Taken { seq, position: send.position.clone() }))
            }
            Stage::Failed(Stop::Unconfirmed) if send.is_unanswered => {
                Some(Err(self.unconfirmed(&self.holdup(pane, Some(Stage::Typing)))))
            }
            Stage::Failed(stop) => {
                let mut reason = stop_reason(stop, Some(pane));
                if send.may_be_typed && stop != Stop::Unconfirmed {
                    reason.push_str("; the prompt may have been typed");
                }
                Some(Err(self.stopped(stop, &reason)))
            }
            Stage::Waiting { .. } | Stage::Typing | Stage::Typed { .. } => None,
        }
    }

    /// A command such as `/exit` closes its pane. The engine fails every send but a typed command as a pane closes.
    fn pane_closed(&self, is_command: bool) -> Result<Result<Taken, Failure>, Error> {
        let (mut is_on_record, mut has_failed) = (false, false);
        if is_command && !self.options.wait {
            journal::decisions(&self.state.journal(), &mut |decision| {
                if decision.pane.as_ref() == Some(&self.name) && decision.at >= self.started {
                    is_on_record |= decision.what == What::PaneClosed;
                    has_failed |= matches!(decision.what, What::SendFailed { reason: Stop::Gone });
                }
                Ok(())
            })?;
        }
        if is_on_record && !has_failed {
            return Ok(Ok(Taken { seq: None, position: None }));
        }
        Ok(Err(self.stopped(Stop::Gone, "it was closed, and whether the prompt was typed is unknown")))
    }

    /// The time is up. Only the daemon can say that the prompt was not typed and never will be.
    fn withdraw(&mut self, pane: &PaneView, stage: Option<Stage>) -> Result<Result<Taken, Failure>, Error> {
        self.begin_step_with_daemon();
        let Some(send) = self.subscription.withdraw(&self.name, self.ticket)? else {
            return Ok(Err(self.unconfirmed("timed out, and the daemon no longer knows of it")));
        };
        if let Some(result) = self.result_of(&send, pane) {
            return Ok(result);
        }
        if matches!(send.stage, Stage::Waiting { .. }) {
            // A request that is declined at the deadline looks like a draft, so an earlier wait says more.
            let waited = stage.filter(|stage| matches!(stage, Stage::Waiting { .. })).unwrap_or(send.stage);
            let why = self.holdup(pane, Some(waited));
            return Ok(Err(Failure::timed_out(&format!("on pane {}: {why}", self.name), WITHDRAWN)));
        }
        Ok(Err(self.unconfirmed(&format!("timed out, and {}", self.holdup(pane, Some(send.stage))))))
    }

    fn holdup(&self, pane: &PaneView, stage: Option<Stage>) -> String {
        if let Some(holder) = StoppedProcess::of_holder(self.state, &pane.holder) {
            return format!("its holder is stopped ({})", holder.hint());
        }
        let why = match stage {
            None => "the daemon is starting again",
            Some(Stage::Waiting { has_draft: true }) => "something is half-written in it, or its agent is suspended",
            Some(Stage::Waiting { .. }) if !pane.is_ready => "its agent is not ready, and may be showing a dialog",
            Some(Stage::Waiting { .. }) => "it is busy",
            Some(Stage::Typing) => "its holder has not answered the request to type",
            Some(_) => "the agent's record does not show what was typed yet",
        };
        why.to_owned()
    }

    fn timed_out_in_turn(&self, seq: u64) -> Failure {
        let name = quote(self.name.as_str());
        let hint = format!("`paneward wait {name} --after {}` goes on waiting", seq.saturating_sub(1));
        Failure::timed_out(&format!("in turn {seq} of pane {}", self.name), &hint)
    }

    fn wait_for_end(&mut self, seq: u64) -> Result<Result<Decision, Failure>> {
        loop {
            self.timeout.begin_step(self.timed_out_in_turn(seq));
            let pane = self.peek()?;
            let pane = pane.as_ref();
            if pane.and_then(|pane| self.own_send(pane)).is_some_and(|send| send.is_abandoned) {
                return Ok(Err(match pane.and_then(PaneView::stop) {
                    Some(stop) => self.stopped(stop, &stop_reason(stop, pane)),
                    None => Failure::abandoned_turn(&self.name, self.options.format.json),
                }));
            }
            match ending(self.state, &self.name, pane, seq, self.started)? {
                Some(Ending::Turn(decision)) => return Ok(Ok(decision)),
                Some(Ending::Stopped(stop)) => return Ok(Err(self.stopped(stop, &stop_reason(stop, pane)))),
                None if self.timeout.has_passed() => return Ok(Err(self.timed_out_in_turn(seq))),
                None => self.subscription.wait(self.timeout.remaining())?,
            }
        }
    }

    fn print_reply(&self, end: &Decision, position: Option<&TurnPosition>) -> Result<u8> {
        let what = format!("reading the reply, after {} in pane {}", describe(&end.what), self.name);
        self.timeout.begin_step(Failure::timed_out(&what, "read the reply in the pane"));
        let reply = match (position, &end.what) {
            (Some(position), &What::TurnEnded { outcome, .. }) => {
                match Transcript::sent_reply(self.state, position, outcome, self.timeout.deadline()) {
                    Ok(Some(reply)) => Ok(reply),
                    Ok(None) => Err("the agent has stored no message of the model's in that turn".to_owned()),
                    Err(error) => Err(format!("{error}; {}", error.hint())),
                }
            }
            _ => Err("where that turn is in the agent's store is unknown; read the reply in the pane".to_owned()),
        };
        self.timeout.disarm();

        if self.options.format.json {
            let mut object = json!(end);
            object["reply"] = json!(reply.as_ref().ok());
            output::json(&object)?;
        } else {
            for line in reply.as_deref().unwrap_or_default().lines() {
                writeln!(output::plain_stdout(), "{}", line.split('\t').map(safe).collect::<Vec<_>>().join("\t"))?;
            }
            if exit_code(end) != OK {
                output::warn(&describe(&end.what));
            }
        }
        if let Err(reason) = reply {
            output::warn(&format!("no reply: {reason}"));
        }
        Ok(exit_code(end))
    }
}
