//! Why a pane has not come back, and the next step.

use paneward_engine::PaneName;
use paneward_engine::restore::{CommandFault, Obstacle, READY_WITHIN};
use paneward_support::text::quote;

use super::exits::describe_exit;

pub fn describe_obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::NoIdentity => "its conversation is not known".into(),
        Obstacle::HeldBy(other) => format!("pane {other} holds its conversation"),
        Obstacle::NoLaunchRecord => "there is no record of how it was launched".into(),
        Obstacle::MissingDirectory(path) => format!("its directory {path} is gone"),
        Obstacle::MissingProgram(program) => format!("its program {program} is gone"),
        Obstacle::MissingSecrets(names) => {
            format!("it was launched with {}, which is not set here", names.join(" and "))
        }
        Obstacle::MissingConversation => "the agent's store has nothing to resume under its id".into(),
        Obstacle::EmptyConversation => "its conversation has no message left".into(),
        Obstacle::Unrepairable => "its conversation is damaged beyond repair".into(),
        Obstacle::Failed(reason) => reason.clone(),
        Obstacle::Exited(None) => "it ended before it was ready".into(),
        Obstacle::Exited(exit) => format!("it {} before it was ready", describe_exit(*exit)),
        Obstacle::NotReady => format!("it was not ready after {} s", READY_WITHIN / 1000),
        Obstacle::HandedOver => "another host has just been told to resume it".into(),
        Obstacle::NeedsCommand(CommandFault::Secret) => "its command held a credential, which was not stored".into(),
        Obstacle::NeedsCommand(CommandFault::Unresumable) => {
            "the settings lack its agent or its `resume`, or it has not reported its id or its command".into()
        }
        Obstacle::NeedsCommand(CommandFault::Erased) => "its agent hid the arguments that it was started with".into(),
        Obstacle::NeedsCommand(CommandFault::Wrapper) => {
            "it ran under a wrapper that may not pass the resume option on".into()
        }
    }
}

/// What the user can do about the obstacle.
pub fn next_step(name: &PaneName, obstacle: &Obstacle) -> String {
    let name = quote(name.as_str());
    let restore = format!("`paneward restore {name}`");
    let close = format!("`paneward close {name}`");
    match obstacle {
        Obstacle::NoIdentity => format!("`paneward bind {name} ID` picks one, and then {restore}"),
        Obstacle::HeldBy(_) => format!("{close} gives this one up"),
        Obstacle::MissingDirectory(_) => {
            format!("put it back and {restore}, add --cwd DIR if it has moved, or {close}")
        }
        Obstacle::MissingProgram(_) => format!("put it on PATH and {restore}, or {close}"),
        Obstacle::MissingSecrets(_) => format!("export it and {restore}, or pass --without-secrets"),
        Obstacle::MissingConversation | Obstacle::EmptyConversation | Obstacle::Unrepairable => {
            format!("put it back from a backup and {restore}, or {close}")
        }
        Obstacle::NoLaunchRecord | Obstacle::NeedsCommand(_) => {
            format!("`paneward restore {name} -- CMD…` gives it its command, with the option that resumes it")
        }
        Obstacle::HandedOver => format!("wait for that host, or {restore} in {} s", READY_WITHIN / 1000),
        Obstacle::Exited(_) => {
            format!("`paneward explain {name}` gives the command to start it by hand")
        }
        Obstacle::Failed(_) => format!("mend that, and {restore}"),
        Obstacle::NotReady => format!("it may be showing a dialog: `paneward attach {name}`"),
    }
}
