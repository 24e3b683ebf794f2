//! The way from the program to the client: output is shown, copied to the screen, and searched for an agent's signals.

use paneward_engine::input::output_signals::OutputSignal;

use super::Relay;
use super::client::ClientState;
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
        let output = &self.buffer[..length];

        let mut has_reached_terminal = false;
        if let Some(client) = &mut self.client
            && client.state == ClientState::Live
        {
            client.show(output);
            has_reached_terminal = client.to_terminal;
        }
        self.late_enter.on_output();
        if self.bell_timer.is_running() {
            self.bell_timer.start(BELL_AFTER);
        }

        // A program may wait for the answer to a query, so the holder answers when no terminal does.
        self.screen.write(output);
        let replies = self.screen.take_replies();
        if !has_reached_terminal && self.program.has_room_for_input() {
            self.program.queue_input(&replies);
        }

        for signal in self.output_signals.feed(output) {
            self.agent_detector.on_output_signal(signal, self.program.foreground(), &mut self.reports);
            if matches!(signal, OutputSignal::Status(_)) {
                self.keyboard.doubt_line();
            }
        }
        self.agent_detector.on_output(self.program.foreground());
        true
    }
}
