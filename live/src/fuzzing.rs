//! Entry points for the fuzz targets, to readers that are private otherwise.
//!
//! The targets look for panics and hangs, so results and errors are discarded.

use paneward_engine::{Engine, Event, Input};

pub use crate::copies::fuzzing::read_copy;
use crate::holder::screen::{Screen, reference};
use crate::host;
use crate::pane_link::wire::{self, Frame, FromHolder, Size, ToHolder};
use crate::protocol::{self, Call};

/// Reads the bytes as calls, as a host's messages and as a holder's frames. What they carry for the engine is fed to
/// one.
pub fn read_messages(bytes: &[u8]) {
    let mut engine = Engine::default();
    let mut feed = |input| {
        let _effects = engine.step(Event { at: engine.now() + 700, input });
    };
    let mut lines = bytes;
    while let Ok(line) = protocol::read_line(&mut lines) {
        let _ = host::parse(&line);
        if let Ok(Call::Command(command)) = protocol::parse_call(&line) {
            feed(Input::Command(command));
        }
        let message_frame = [b"M", &(line.len() as u32).to_le_bytes()[..], &line].concat();
        if let Ok(Frame::Message(FromHolder::Report(event))) = wire::receive(&mut &message_frame[..]) {
            feed(Input::Host(event));
        }
    }

    let mut frames = bytes;
    while wire::receive::<ToHolder>(&mut frames).is_ok() {}
}

/// Draws the output on a screen that is read and resized at each NUL.
pub fn draw(output: &[u8]) {
    let mut screen = Screen::new(Size::DEFAULT, 5);
    for piece in output.split(|byte| *byte == 0) {
        screen.write(piece);
        screen.take_replies();
        screen.around_cursor();
        screen.redraw(true);
        screen.reset();
        screen.resize(Size { rows: piece.len() as u16 % 7, columns: piece.len() as u16 % 23, ..Size::DEFAULT });
    }
}

/// Draws the output on a screen small enough to scroll, and compares that with one that skips nothing.
pub fn draw_both_ways(output: &[u8]) {
    let size = Size { rows: 2 + output.len() as u16 % 3, columns: 2 + output.len() as u16 % 11, ..Size::DEFAULT };
    reference::compare_with_bytewise(size, output.split(|byte| *byte == 0));
}
