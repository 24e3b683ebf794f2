//! Holds the screen against a vt100 that draws every byte as it comes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::emulation::Emulation;
use super::{Screen, Size, cells};

/// Panics if a reply comes late, or the screens differ in the end. Says whether a backlog was ever kept.
pub(crate) fn compare<'a>(size: Size, reads: impl Iterator<Item = &'a [u8]>) -> bool {
    let (rows, columns) = cells(size);
    let mut eager = vt100::Parser::new_with_callbacks(rows, columns, 0, Emulation::default());
    let (mut screen, mut has_waited) = (Screen::new(size), false);
    for read in reads {
        if catch_unwind(AssertUnwindSafe(|| read.chunks(1).for_each(|byte| eager.process(byte)))).is_err() {
            return has_waited;
        }
        screen.write(read);
        has_waited |= screen.backlog.is_some();
        assert_eq!(screen.take_replies(), std::mem::take(&mut eager.callbacks_mut().replies).into_bytes());
    }
    screen.catch_up();
    let state = |parser: &vt100::Parser<Emulation>| {
        let screen = parser.screen();
        (screen.state_formatted().escape_ascii().to_string(), screen.cursor_position(), parser.callbacks().set_modes())
    };
    assert_eq!(state(&screen.parser), state(&eager));
    has_waited
}
