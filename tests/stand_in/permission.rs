//! A dialog for a permission, drawn as Claude Code draws it.

use std::fs;
use std::io::{self, Write};

use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

/// Asks for the command in the file `command`, and asks anew whenever that changes. Each key is added to the file
/// `keys`, with the command that it went to.
pub fn ask() -> io::Result<()> {
    let original = tcgetattr(io::stdin())?;
    let mut raw = original.clone();
    raw.make_raw();
    // A read returns after a tenth of a second, even without a key.
    raw.special_codes[SpecialCodeIndex::VMIN] = 0;
    raw.special_codes[SpecialCodeIndex::VTIME] = 1;
    tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;

    let mut shown = String::new();
    let mut key = [0];
    while !matches!(&key, b"1" | b"\x1b") {
        let command = fs::read_to_string("command")?;
        if command != shown {
            print!("\x1b[H\x1b[2J────\r\n Bash command\r\n {command}\r\n Do you want to proceed?\r\n");
            print!(" ❯ 1. Yes\r\n   2. No\r\n\r\n esc to cancel\r\n");
            io::stdout().flush()?;
            shown = command;
        }
        if rustix::io::read(io::stdin(), &mut key)? > 0 {
            writeln!(fs::File::options().create(true).append(true).open("keys")?, "{} {shown}", key.escape_ascii())?;
        }
    }
    print!("\x1b[H\x1b[2J");
    Ok(tcsetattr(io::stdin(), OptionalActions::Now, &original)?)
}
