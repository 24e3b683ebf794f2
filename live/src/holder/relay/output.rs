//! The way from the program to the clients: output is given to the multiplexer, and searched for an agent's signals.

use std::time::Instant;

use super::Relay;
use super::orders::BELL_AFTER;

impl Relay {
    /// Reads from the program once, and returns whether there was any output.
    pub(super) fn relay_output(&mut self) -> bool {
        let length = self.program.read_output(&mut self.buffer);
        if length == 0 {
            return false;
        }
        // A parked pane keeps the screen that its agent had, and not what that draws as it ends.
        if self.parking.is_some() {
            return true;
        }
        self.multiplexer.on_output(&self.buffer[..length], Instant::now());
        // The clients come first, since the user may be waiting for the echo of a key.
        self.advance_clients();
        self.late_enter.on_output();
        if self.bell_timer.is_running() {
            self.bell_timer.start(BELL_AFTER);
        }

        if let Some(recorder) = &mut self.resume_recorder {
            let find_agent = || self.agent_detector.custom_agent(self.program.foreground(), &mut self.reports);
            recorder.on_output(&self.buffer[..length], find_agent);
        }
        for signal in self.output_signals.feed(&self.buffer[..length]) {
            let is_status = self.agent_detector.on_output_signal(signal, self.program.foreground(), &mut self.reports);
            if is_status {
                self.keyboard.doubt_line();
            }
        }
        self.agent_detector.on_output(self.program.foreground());
        true
    }
}
