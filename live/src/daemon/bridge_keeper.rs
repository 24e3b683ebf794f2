//! Keeping the fleet's bridge running, on a machine that has joined a fleet. Any other has no thread for this.
//!
//! The bridge ends when its standard input does. So it never outlives its daemon, and an upgrade replaces both.

use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::threads::start_thread;
use crate::sys::own_program;
use crate::{Error, StateDir, fleet};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// The pause before a restart doubles up to this, while each bridge ends sooner than this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Shared {
    /// Counts the restarts that were asked for. The thread of an earlier one ends.
    generation: u64,
    bridge_input: Option<ChildStdin>,
}

#[derive(Clone, Default)]
pub(super) struct BridgeKeeper(Arc<Mutex<Shared>>);

impl BridgeKeeper {
    /// Ends any bridge, and starts one if the machine is in a fleet now.
    pub(super) fn restart(&self, state: &StateDir) {
        let generation = {
            let mut shared = self.lock();
            shared.bridge_input = None;
            shared.generation += 1;
            shared.generation
        };
        if !fleet::membership_path(state).exists() {
            return;
        }
        let (keeper, state) = (self.clone(), state.clone());
        if let Err(error) = start_thread(move || keeper.keep_running(&state, generation)) {
            tracing::warn!(%error, "cannot start the fleet's bridge");
        }
    }

    fn keep_running(&self, state: &StateDir, generation: u64) {
        let mut pause = FIRST_PAUSE;
        while self.lock().generation == generation && fleet::membership_path(state).exists() {
            let started = Instant::now();
            if let Err(error) = self.run_bridge(generation) {
                tracing::warn!(%error, "cannot run the fleet's bridge");
            }
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn run_bridge(&self, generation: u64) -> Result<(), Error> {
        let mut command = Command::new(own_program()?);
        command.args(["fleet", "bridge"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut bridge = command.spawn().map_err(Error::io("start it"))?;
        {
            let mut shared = self.lock();
            if shared.generation == generation {
                shared.bridge_input = bridge.stdin.take();
            }
        }
        // If the input was not taken, this closes it first.
        let status = bridge.wait().map_err(Error::io("wait for it"))?;
        tracing::info!(%status, "the fleet's bridge has ended");
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
