//! Calling the function behind each command.

use paneward_live::StateDir;

use crate::cli::{self, Command, On};
use crate::commands::{
    answer, close, copies, diagnosis, doctor, events, explain, find, fleet, history, index, info, ledger, links,
    manual, naming, next, panes, parking, processes, recording, repair, restore, screen, scripting, service, show,
    snapshots, status, stored, tmux, turns, usage,
};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::Console;
use crate::{picker, top};

pub fn run(command: Command) -> Result<Exit> {
    // This is a function, because some commands must work where there can be no state directory.
    let state = StateDir::from_environment;
    match command {
        // Other machines.
        Command::Fleet(command) => fleet::run(command),
        Command::Status { fleet: true, format, .. } => fleet::status(&state()?, format),
        Command::Top { fleet: true } => top::fleet::run(&state()?),
        Command::Events { fleet: true, follow, format, .. } => fleet::events(&state()?, follow, format),
        Command::Attach { on: On { machine: Some(machine) }, name, sharing } => {
            fleet::attach(&state()?, &machine, name.as_deref(), sharing)
        }
        Command::Read { on: On { machine: Some(machine) }, name, lines, ansi, format } => {
            fleet::read(&state()?, &machine, &name, lines, ansi, format)
        }
        Command::Answer { on: On { machine: Some(machine) }, name, answer, id } => {
            fleet::answer(&state()?, &machine, &name, answer, id)
        }
        Command::Reply { on: On { machine: Some(machine) }, name, seq, format } => {
            fleet::reply(&state()?, &machine, &name, seq, format)
        }
        Command::Send(ref options @ cli::Send { on: On { machine: Some(ref machine) }, .. }) => {
            fleet::send(&state()?, machine, options)
        }
        Command::Wait(ref options @ cli::Wait { on: On { machine: Some(ref machine) }, .. }) => {
            fleet::wait(&state()?, machine, options)
        }

        // Panes.
        Command::Run { detach, name, cwd, program } => {
            panes::run(&state()?, name.as_deref(), cwd.as_deref(), program, detach)
        }
        Command::Resume { id, cwd, detach, name } => {
            panes::resume(&state()?, &naming::conversation(&id)?, name.as_deref(), cwd.as_deref(), detach)
        }
        Command::Attach { name, sharing, .. } => {
            panes::attach(&state()?, &naming::pane_to_attach(&state()?, name.as_deref())?, sharing)
        }
        Command::Next => next::run(&state()?),
        Command::Bind { name, id, format } => {
            panes::bind(&state()?, &name.as_str().into(), &naming::conversation(&id)?, format)
        }
        Command::Read { name, lines, ansi, format, .. } => {
            screen::read(&state()?, &naming::pane(&state()?, &name)?, lines, ansi, format)
        }
        Command::Keys { name, keys } => screen::keys(&state()?, &name.as_str().into(), &keys),
        Command::Answer { name, answer, id, .. } => {
            answer::run(&state()?, &name.as_str().into(), answer, id.as_deref())
        }
        Command::Report { session, state } => {
            paneward_live::reporting::report(session.as_deref(), state)?;
            Ok(Exit::Ok)
        }
        Command::Rename { old, new } => panes::rename(&state()?, &old.as_str().into(), &new.as_str().into()),
        Command::Close { names } => Console::standard(|console| close::run(&state()?, &names, console)),
        Command::Park(options) => Console::standard(|console| parking::park(&state()?, &options, console)),
        Command::Wake { names, format } => {
            Console::standard(|console| parking::wake(&state()?, names, format, console))
        }
        Command::Send(options) => scripting::send(&state()?, &options),
        Command::Wait(options) => scripting::wait(&state()?, &options, scripting::Replies::Read),
        Command::Reply { name, seq, format, .. } => scripting::reply(&state()?, &name.as_str().into(), seq, format),

        // Looking on.
        Command::Status { line: true, .. } => status::line(&state()?),
        Command::Status { line: false, format, .. } => status::run(&state()?, format),
        Command::Top { fleet: false } => top::run(&state()?),
        Command::Events { format, follow: true, since, .. } => events::follow(&state()?, since, format),
        Command::Events { format, follow: false, since, .. } => events::list(&state()?, since, format),
        Command::Explain(options) => explain::run(&options),

        // Stored sessions.
        Command::Turns { conversation, agent, format } => {
            turns::run(&naming::conversation(&conversation)?, agent, format)
        }
        Command::Diagnose(conversation) => stored::with_transcript(&conversation, diagnosis::run),
        Command::Repair { conversation, dry_run } => stored::with_transcript(&conversation, |transcript, format| {
            repair::Edit { state: &state()?, transcript, dry_run, format }.repair()
        }),
        Command::Rewind { conversation, to, dry_run } => {
            stored::with_transcript(&conversation, |transcript, format| {
                repair::Edit { state: &state()?, transcript, dry_run, format }.rewind(to)
            })
        }
        Command::Undo { conversation, dry_run } => stored::with_transcript(&conversation, |transcript, format| {
            repair::Edit { state: &state()?, transcript, dry_run, format }.undo()
        }),
        Command::Info(conversation) => stored::with_transcript(&conversation, info::run),
        Command::Find(search) if search.pick => picker::run(&state()?, &search),
        Command::Find(search) => find::run(&search),
        Command::Show(options) => show::run(&options),
        Command::Usage(options) => usage::run(&options),
        Command::Index { background, format } => index::run(background, format),

        // Copies.
        Command::Copies { format } => copies::list(&state()?, format),
        Command::Recover { conversation, from, dry_run, format } => {
            copies::recover(&state()?, &naming::conversation(&conversation)?, from, dry_run, format)
        }
        Command::Forget { targets, format, .. } => copies::forget(&state()?, &targets, format),

        // Restarts.
        Command::Capture { out, allow_uncovered, format } => {
            snapshots::capture(&state()?, &out, allow_uncovered, format)
        }
        Command::Verify { before, after, format } => snapshots::verify(before.as_deref(), after.as_deref(), format),
        Command::Restore(options) => Console::standard(|console| restore::run(&state()?, &options, console)),

        // Ledgers and links.
        Command::Ledger(options) => ledger::run(&options),
        Command::History { format } => history::run(&state()?, format),
        Command::LinkCandidates { session, limit, .. } => {
            let session = session.as_deref().map(naming::conversation).transpose()?;
            links::candidates(&state()?, session.as_deref(), limit)
        }
        Command::LinkLabel { one, other, verdict } => {
            links::label(&state()?, &naming::conversation(&one)?, &naming::conversation(&other)?, verdict)
        }
        Command::LinkGate { format } => links::gate(&state()?, format),

        // Recordings.
        Command::Record(options) => recording::record(&options),
        Command::Replay(options) => recording::replay(&options),
        Command::Races(options) => recording::races(&options),
        Command::Shrink { dir, out, keep, decision } => recording::shrink(&dir, &out, keep.as_deref(), decision),
        Command::Simulate(options) => recording::simulate(&options),
        Command::Demo => recording::demo(),

        // Setting up.
        Command::Tmux { socket, action } => tmux::run(&state()?, socket, action),
        Command::Service(action) => service::run(&state()?, &action),
        Command::Doctor { format } => doctor::run(&state()?, format),
        Command::ShellInit { shell } => manual::shell_init(shell.as_deref()),
        Command::Completions { shell } => manual::completions(&shell),
        Command::Man { out } => manual::man(out.as_deref()),
        Command::Skill => manual::skill(),
        Command::Serve { schema: true, .. } => manual::host_schema(),

        // paneward's own processes.
        Command::Serve { schema: false, .. } => processes::serve(&state()?),
        Command::Daemon { spawn, detached } => processes::daemon(spawn, detached),
        Command::Stop => processes::stop(&state()?),
        Command::Hold { name, id, attached, agent } => processes::hold(&state()?, &name, &id, agent, attached),
        Command::Revive { relaunch } => processes::revive(&state()?, &relaunch),
        Command::Exec { command } => processes::exec(&state()?, &command),
    }
}
