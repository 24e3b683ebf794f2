//! Which key detaches a terminal from its pane.

use crate::Error;

const DETACH_VARIABLE: &str = "PANEWARD_DETACH_KEY";

/// The detach key's control character: Ctrl-\ unless the user has chosen another, or none.
pub fn detach_key() -> Result<Option<u8>, Error> {
    // A value that is not text counts as unset.
    let chosen = std::env::var(DETACH_VARIABLE).unwrap_or_default().to_ascii_lowercase();
    if chosen.is_empty() {
        return Ok(Some(with_control(b'\\')));
    }
    if chosen == "none" {
        return Ok(None);
    }
    match chosen.strip_prefix("ctrl-").map(str::as_bytes) {
        Some(&[key]) if can_detach(key) => Ok(Some(with_control(key))),
        _ => {
            Err(Error::usage(format!("{DETACH_VARIABLE} is {chosen:?}"), "set it to a key such as ctrl-], or to none"))
        }
    }
}

fn can_detach(key: u8) -> bool {
    // Ctrl-H, I, J and M are Backspace, Tab and Enter.
    matches!(key, b'a'..=b'z' | b'\\'..=b'_') && !b"hijm".contains(&key)
}

/// The byte that a terminal sends for the key with Ctrl held.
fn with_control(key: u8) -> u8 {
    key & 0x1f
}
