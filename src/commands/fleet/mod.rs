//! `paneward fleet`, and the commands with `--fleet` or `--on`.

mod attach;
mod events;
mod job;
mod recording;
mod relay;
mod remote;
mod serve;
mod setup;
mod status;

use paneward_live::StateDir;

pub use self::attach::{attach, attach_command};
pub use self::events::events;
pub use self::remote::{answer, read, reply, run_quietly, send, wait};
pub use self::status::{describe_offline, status};
use crate::cli::Fleet;
use crate::error::Result;
use crate::exit::Exit;

pub fn run(command: Fleet) -> Result<Exit> {
    let state = StateDir::from_environment;
    match command {
        Fleet::Serve(options) => serve::serve(&state()?, &options),
        Fleet::ServerLog { when_ready } => serve::relay_log(&when_ready),
        Fleet::Join(options) => setup::join(&state()?, options),
        Fleet::Leave => setup::leave(&state()?),
        Fleet::Status { format } => setup::link_status(&state()?, format),
        Fleet::Forget { machine } => setup::forget(&state()?, &machine),
        Fleet::Record { out, follow } => recording::record(&state()?, &out, follow),
        Fleet::Replay { file, format } => recording::replay(&file, format),
        Fleet::Job => job::run(&state()?),
        Fleet::Bridge => {
            paneward_fleet::bridge::run(&state()?)?;
            Ok(Exit::Ok)
        }
    }
}
