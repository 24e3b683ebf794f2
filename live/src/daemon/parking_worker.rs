//! The thread that surveys panes which are to be parked, and reads the setting `[park] after`.

use std::process::Stdio;

use crossbeam_channel::{Receiver, Sender};
use paneward_engine::{Input, Millis, PaneName, Time};

use super::message::{Message, post};
use super::threads::start_thread;
use crate::config::Config;
use crate::parking::{self, Subject};
use crate::state_dir::HOME_VARIABLE;
use crate::sys::{command_with_original_limit, own_program};
use crate::{Error, StateDir};

pub(super) enum ParkingJob {
    /// Answered with `ParkAfter`, if the setting has changed.
    ReadSetting,
    /// Answered with `SurveyedForParking`.
    Survey {
        subject: Box<Subject>,
        asked: Time,
    },
    Wake(PaneName),
}

/// `park_after` is the value of the setting that the engine has.
pub(super) fn run(
    jobs: &Receiver<ParkingJob>,
    state: &StateDir,
    mut park_after: Option<Millis>,
    daemon: &Sender<Message>,
) {
    while let Ok(job) = jobs.recv() {
        // Reading it before a survey too keeps a setting that was just removed from parking one more pane. If the file
        // is faulty, no setting applies, and `status` says so.
        let setting = Config::load().ok().and_then(|config| config.park.after);
        if setting != park_after {
            park_after = setting;
            post(daemon, Message::Input(Input::ParkAfter(setting)));
        }

        match job {
            ParkingJob::ReadSetting => {}
            ParkingJob::Survey { subject, asked } => {
                let refusal = parking::survey(state, &subject).err();
                post(daemon, Message::Input(Input::SurveyedForParking { pane: subject.pane.name, asked, refusal }));
            }
            ParkingJob::Wake(pane) => {
                if let Err(error) = start_waking(state, &pane) {
                    let warning = format!("pane {pane} stays parked, with a turn cut off: {error}");
                    post(daemon, Message::Input(Input::Warning(warning)));
                }
            }
        }
    }
}

/// Another process runs the restore, so that the daemon is not the new holder's parent and sees no secret.
fn start_waking(state: &StateDir, pane: &PaneName) -> Result<(), Error> {
    let mut command = command_with_original_limit(&own_program()?.to_string_lossy());
    command.args(["wake", "--", pane.as_str()]).env(HOME_VARIABLE, state.path());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(Error::io("start `paneward wake`"))?;
    // The engine records the result, so the exit is only collected.
    start_thread(move || drop(child.wait()))
}
