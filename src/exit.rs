//! How a command can end, and the exit code of each way.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Ok,
    /// The command has found something wrong, or could not do its job.
    Finding,
    /// An argument or a setting is at fault.
    Usage,
    TimedOut,
    /// `capture` has found an agent that would not come back after a restart.
    CoverageGap,
    /// The exit code of a pane's program, passed on.
    Program(u8),
}

impl Exit {
    pub fn ok_if(all_is_well: bool) -> Self {
        if all_is_well { Self::Ok } else { Self::Finding }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Finding => 1,
            Self::Usage => 2,
            Self::TimedOut => 3,
            Self::CoverageGap => 4,
            Self::Program(code) => code,
        }
    }
}
