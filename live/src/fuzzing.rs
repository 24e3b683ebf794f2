//! Ways in for the fuzz targets, to readers that are private otherwise.

use paneward_engine::{Engine, Event, Input};

use crate::holder::screen::{Screen, reference};
use crate::host;
use crate::pane_link::wire::{self, Frame, FromHolder, Size, ToHolder};
use crate::protocol::{self, Call};

/// As calls, as a host's messages and as a holder's frames. What they carry for the engine is fed to one.
pub fn read_messages(bytes: &[u8]) {
    let (mut engine, mut rest) = (Engine::default(), bytes);
    let mut feed = |input| drop(engine.step(Event { at: engine.now() + 700, input }));
    while let Ok(line) = protocol::read_line(&mut rest) {
        let _ = host::parse(&line);
        if let Ok(Call::Command(command)) = protocol::parse_call(&line) {
            feed(Input::Command(command));
        }
        let framed = [b"M", &(line.len() as u32).to_le_bytes()[..], &line].concat();
        if let Ok(Frame::Message(FromHolder::Report(event))) = wire::receive(&mut &framed[..]) {
            feed(Input::Host(event));
        }
    }
    rest = bytes;
    while wire::receive::<ToHolder>(&mut rest).is_ok() {}
}

/// On a screen that is resized at each NUL.
pub fn draw(output: &[u8]) {
    let mut screen = Screen::new(Size::DEFAULT);
    for piece in output.split(|byte| *byte == 0) {
        screen.write(piece);
        let _ = (screen.take_replies(), screen.around_cursor(), screen.redraw(), screen.reset());
        screen.resize(Size { rows: piece.len() as u16 % 7, columns: piece.len() as u16 % 23, ..Size::DEFAULT });
    }
}

/// On a screen small enough to scroll, beside one that skips nothing.
pub fn draw_both_ways(output: &[u8]) {
    let size = Size { rows: 2 + output.len() as u16 % 3, columns: 2 + output.len() as u16 % 11, ..Size::DEFAULT };
    reference::compare(size, output.split(|byte| *byte == 0));
}
