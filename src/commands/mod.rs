//! Each command returns its exit code.

mod diagnosis;
mod events;
mod explain;
mod find;
mod ledger;
mod links;
mod manual;
mod panes;
mod recording;
mod repair;
mod restore;
mod scripting;
mod setup;
mod snapshots;
mod status;
mod turns;
mod verdicts;

use std::io::{self, Write};

use anyhow::Result;
use paneward_live::{StateDir, holder, host};

use crate::cli::Command;
use crate::exit_code::OK;

pub fn run(command: Command) -> Result<u8> {
    // Looked up only by the commands that need it.
    let state = StateDir::from_environment;
    match command {
        Command::Run { detach, name, program } => panes::run(&state()?, name.as_deref(), panes::spec(program, !detach)),
        Command::Attach { name } => panes::attach(&state()?, &name.as_str().into()),
        Command::Close { names } => panes::close(&state()?, &names),
        Command::Bind { name, id } => panes::bind(&state()?, &name.as_str().into(), &id),
        Command::Status { format } => status::run(&state()?, format.json),
        Command::Events { format, follow, since } => events::run(&state()?, format.json, follow, since),
        Command::Explain { name } => explain::run(&state()?, &name.as_str().into()),
        Command::Turns { conversation, agent, format } => turns::run(&conversation, agent, format.json),
        Command::Diagnose(conversation) => diagnosis::with(&conversation, diagnosis::diagnose),
        Command::Repair { conversation, dry_run } => {
            diagnosis::with(&conversation, |it, json| repair::repair(&state()?, it, dry_run, json))
        }
        Command::Rewind { conversation, to, dry_run } => {
            diagnosis::with(&conversation, |it, json| repair::rewind(&state()?, it, to, dry_run, json))
        }
        Command::Undo { conversation, dry_run } => {
            diagnosis::with(&conversation, |it, json| repair::undo(&state()?, it, dry_run, json))
        }
        Command::Info(conversation) => diagnosis::with(&conversation, find::info),
        Command::Find(search) => find::find(&search),
        Command::Skill => repair::skill(),
        Command::Capture { out, allow_uncovered } => snapshots::capture(&state()?, &out, allow_uncovered),
        Command::Verify { before, after, format } => {
            snapshots::verify(before.as_deref(), after.as_deref(), format.json)
        }
        Command::Restore(options) => restore::run(&state()?, &options),
        Command::Revive { relaunch } => Ok(paneward_live::restore::run_shell_relaunch(&relaunch, &state()?)?),
        Command::Tmux { socket, action } => setup::tmux(&state()?, socket, action),
        Command::ShellInit { shell } => setup::shell_init(shell),
        Command::Exec { command } => Err(paneward_live::plugins::exec(&state()?, &command).into()),
        Command::Service(action) => setup::service(&state()?, &action),
        Command::Ledger(options) => ledger::ledger(&options),
        Command::History { format } => ledger::history(&state()?, format.json),
        Command::LinkCandidates { session, limit, .. } => links::candidates(&state()?, session.as_deref(), limit),
        Command::LinkLabel { a, b, verdict } => links::label(&state()?, &a, &b, verdict),
        Command::LinkGate { format } => links::gate(&state()?, format.json),
        Command::Send(options) => scripting::send(&state()?, &options),
        Command::Wait(options) => scripting::wait(&state()?, &options),
        Command::Resume { id, detach, name } => panes::resume(&state()?, &id, name.as_deref(), !detach),
        Command::Top => crate::top::run(&state()?),
        Command::Doctor { format } => manual::doctor(&state()?, format.json),
        Command::Demo => manual::demo(),
        Command::Completions { shell } => manual::completions(&shell),
        Command::Man { out } => manual::man(out.as_deref()),
        Command::Serve { schema: true, .. } => Ok(writeln!(io::stdout(), "{}", host::schema()).map(|()| OK)?),
        Command::Serve { .. } => Ok(host::serve(&state()?, io::stdin().lock(), io::stdout()).map(|()| OK)?),
        Command::Record { out, since, anonymize } => recording::record(&state()?, &out, since, anonymize),
        Command::Replay(options) => recording::replay(&options),
        Command::Shrink { dir, out, keep } => recording::shrink(&dir, &out, keep.as_deref()),
        Command::Simulate(options) => recording::simulate(&options),
        Command::Daemon { spawn, detached } => panes::daemon(spawn, detached),
        Command::Stop => panes::stop(&state()?),
        Command::Hold { name, id, attached, agent } => {
            holder::run(
                &state()?,
                name.as_str().into(),
                &id.as_str().into(),
                &holder::Spec::of_holder(agent, attached)?,
            )?;
            Ok(OK)
        }
    }
}
