//! What must hold of a [`Screen`] after any output, for tests and the fuzzer. Each function panics if it does not.

use super::Screen;
use crate::pane_link::wire::Size;

const SCROLLBACK_ROWS: usize = 3;

/// The output that would draw the screen, escaped so that a failed assertion can be read.
fn drawing_of(screen: &mut Screen) -> String {
    screen.redraw(true).escape_ascii().to_string()
}

/// Skipping lines changes nothing that can be seen, and delays no reply. The reference draws each byte as it comes.
pub(crate) fn compare_with_bytewise<'a>(size: Size, reads: impl Iterator<Item = &'a [u8]>) {
    let mut reference = Screen::new(size, SCROLLBACK_ROWS);
    let mut screen = Screen::new(size, SCROLLBACK_ROWS);
    for read in reads {
        reference.write(&[]);
        for &byte in read {
            reference.write(&[byte]);
            reference.draw_backlog();
        }
        screen.write(read);
        assert_eq!(screen.take_replies(), reference.take_replies());
    }
    assert_eq!(drawing_of(&mut screen), drawing_of(&mut reference));
}
