//! Which rule takes each input.

use super::restart;
use crate::model::{Attention, Command, DecisionKind, Ignored, Input, PaneName, Rule};
use crate::rules::lifecycle::{closing, intake, rival_search};
use crate::rules::restore::{planning, rival_scope, snapshots};
use crate::rules::tracking::{binder, claims, folders, locks, log_reads};
use crate::rules::{commands, counting, ledger, links, pane_records, parking, renaming, sending};
use crate::state::Step;
use crate::verify;

pub(super) fn route(step: &mut Step, input: Input) {
    match input {
        // A tick only moves the time on, so that timers expire.
        Input::Tick => {}
        Input::DriverStarted => restart::ask_again(step),
        Input::Warning(reason) => step.announce(DecisionKind::Warning { reason }, Rule::DriverWarned),
        Input::Command(command) => route_command(step, command),

        Input::Host(event) => intake::take_report(step, event),
        Input::HolderLost { pane, holder } => intake::take_holder_loss(step, pane, holder),
        Input::RecordFound(record) => pane_records::take_found(step, record),
        Input::RecordsDamaged => pane_records::note_damage(step),

        Input::Listed { place, sessions, outsiders } => folders::take_listing(step, &place, sessions, outsiders),
        Input::Sighted { place, sighting } => folders::take_stat(step, &place, sighting),
        Input::Read(batch) => log_reads::take_batch(step, batch),
        Input::LogLost { session, attachment, reason } => log_reads::take_loss(step, &session, attachment, &reason),
        Input::Claimed { pane, claim } => {
            step.with_run(&pane, |step, pane, run| claims::take_claim(step, pane, run, claim))
        }
        Input::Locked { pane, process, locks } => {
            step.with_run(&pane, |step, pane, run| locks::take_locks(step, pane, run, process, &locks))
        }
        Input::ClaimLost { pane } => step.with_run(&pane, claims::take_loss),
        Input::Rested { pane, since } => step.with_run(&pane, |_, _, run| run.status.note_rest(since)),
        Input::Tasks { pane, are_running } => step.with_run(&pane, |_, _, run| run.status.note_tasks(are_running)),
        Input::Checked { pane, asked } => step.with_pane(&pane, |step, pane| {
            if !pane.reads.note_answer(asked) {
                step.ignore(Ignored::NotAsked);
            }
        }),
        Input::Counted { session, messages } => counting::take_answer(step, &session, messages, None),
        Input::Examined { session, messages, check } => {
            counting::take_answer(step, &session, Some(messages), Some(*check));
        }
        Input::Searched { pane, since, found } => {
            step.with_pane(&pane, |step, pane| rival_search::take_answer(step, pane, since, found.as_deref()));
        }

        Input::ParkAfter(after) => parking::attempt::take_setting(step, after),
        Input::SurveyedForParking { pane, asked, refusal } => {
            step.with_pane(&pane, |step, pane| parking::attempt::take_survey(step, pane, asked, refusal));
        }

        Input::Filed(up_to) => step.state.outbox.acknowledge(up_to),
        Input::Wrote(writes) => links::take_writes(step, writes),
        Input::Located { directory, worktree } => links::take_worktree(step, directory, worktree),
        Input::LedgerLine(fields) => ledger::take_line(step, fields),
        Input::LedgerEnded => ledger::finish(step),
    }
}

fn route_command(step: &mut Step, command: Command) {
    // The driver has told the user of the refusal. A corpus may still hold such a command.
    if commands::admit(step.state, &command).is_err() {
        return step.ignore(Ignored::Refused);
    }
    match command {
        Command::Bind { pane, session } => {
            step.with_pane(&pane, |step, pane| binder::bind_by_hand(step, pane, session))
        }
        Command::Close { pane } => step.with_pane(&pane, closing::close_by_hand),
        Command::Rename { pane, to } => renaming::rename(step, &pane, &to),
        Command::SetFocus { pane, is_focused } => step.with_pane(&pane, |step, pane| {
            pane.focus.note_attention(if is_focused { Attention::Focused } else { Attention::Away });
            step.request(pane.show_request());
        }),
        Command::MarkRead { pane } => step.with_pane(&pane, |step, pane| {
            pane.focus.mark_read();
            step.request(pane.show_request());
        }),
        Command::NoteRemote { pane, action, by } => {
            step.decide(&pane, DecisionKind::RemoteAsked { action, by }, Rule::RemoteAsked);
        }
        Command::Park { pane, idle_for } => {
            step.with_pane(&pane, |step, pane| parking::attempt::request(step, pane, idle_for));
        }

        Command::Send { pane, ticket, is_command } => {
            step.with_pane(&pane, |step, pane| sending::queue(step, pane, ticket, is_command));
        }
        Command::Unsend { pane, ticket } => step.with_pane(&pane, |_, pane| pane.sends.remove(ticket)),

        Command::Recount => recount(step, step.state.panes.keys().cloned().collect()),
        Command::RecountPanes { panes } => recount(step, panes),
        Command::Expect { proofs } => snapshots::expect(step.state, proofs),
        Command::Capture => snapshots::capture(step),
        Command::Verify { before } => {
            let judgements = verify::compare(&before, &snapshots::of_all_panes(step.state));
            snapshots::announce_verdicts(step, &judgements);
        }
        Command::Review { panes } => {
            let judgements = snapshots::review(step.state, &panes);
            snapshots::announce_verdicts(step, &judgements);
        }

        Command::Restore { surveys, is_dry_run } => planning::plan(step, surveys, is_dry_run),
        Command::Relaunch { pane } => step.with_pane(&pane, |step, pane| planning::begin_launch(step, pane, false)),
        Command::HandOver { pane } => step.with_pane(&pane, |step, pane| planning::begin_launch(step, pane, true)),
        Command::NoteShortfall { pane, session } => {
            step.with_pane(&pane, |_, pane| pane.recovery.note_shortfall(session));
        }
        Command::Relocate { pane, cwd } => step.with_pane(&pane, |_, pane| planning::relocate(pane, cwd)),
        Command::Hold { pane, obstacle } => step.with_pane(&pane, |step, pane| planning::hold(step, pane, obstacle)),
    }
}

/// Before a verdict: counts each pane's session from its start and searches for its rivals, trusting no notification.
fn recount(step: &mut Step, names: Vec<PaneName>) {
    for name in names {
        step.with_pane(&name, |_, pane| {
            let shows_keys = pane.shows_keys();
            if let Some(run) = pane.run_mut() {
                run.messages.want_fresh_count();
                rival_scope::search_while_running(run, shows_keys);
            }
        });
    }
}
