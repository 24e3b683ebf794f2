//! The codes that commands exit with. An error has its own: see `Error::exit_code`.

pub const OK: u8 = 0;
pub const FINDING: u8 = 1;
pub const TIMED_OUT: u8 = 3;
pub const COVERAGE_GAP: u8 = 4;
