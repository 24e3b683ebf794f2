//! Compares a [`Screen`] with a reference: a vt100 that has no backlog, and draws every byte as it comes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Parser, Screen, Size, new_parser};

/// Panics if a reply comes late, or the screens differ in the end. Returns whether the screen ever had a backlog.
pub(crate) fn compare<'a>(size: Size, reads: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut reference = new_parser(size);
    let mut screen = Screen::new(size);
    let mut has_had_backlog = false;
    for read in reads {
        // After a panic in vt100 there is nothing to compare with.
        if catch_unwind(AssertUnwindSafe(|| draw_bytewise(&mut reference, read))).is_err() {
            return has_had_backlog;
        }
        screen.write(read);
        has_had_backlog |= screen.backlog.is_some();
        assert_eq!(screen.take_replies(), reference.callbacks_mut().take_replies());
    }

    screen.draw_backlog();
    assert_eq!(drawing_of(&screen.parser), drawing_of(&reference));
    assert_eq!(screen.parser.screen().cursor_position(), reference.screen().cursor_position());
    assert_eq!(screen.parser.callbacks().sequences_to_set(), reference.callbacks().sequences_to_set());
    has_had_backlog
}

fn draw_bytewise(parser: &mut Parser, bytes: &[u8]) {
    for &byte in bytes {
        parser.process(&[byte]);
    }
}

/// The output that would draw the screen, escaped so that a failed assertion can be read.
fn drawing_of(parser: &Parser) -> String {
    parser.screen().state_formatted().escape_ascii().to_string()
}
