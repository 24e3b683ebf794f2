//! The things that can go wrong in a world.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    LateNotification,
    LostNotification,
    RepeatedNotification,
    ReorderedNotification,
    LateReport,
    SlowListing,
    PartialRecord,
    ReusedPid,
    TruncatedLog,
    ReplacedLog,
    FailedResume,
    ClockJump,
    Suspend,
    AgentDeath,
    HolderDeath,
    DaemonDeath,
    MachineDeath,
    Shutdown,
    FailedCount,
    SlowCount,
    FailedRead,
    FailedListing,
    UnsavedLaunch,
    SlowShutdown,
    LostConnection,
    CorruptRecord,
    FullDisk,
    LostJournal,
    DamagedJournal,
    ZeroedLog,
    OtherMessages,
    DeletedLog,
}

impl Fault {
    /// The faults that occur by chance, in a world whose plan lists them.
    pub(super) const BACKGROUND: [Self; 13] = [
        Self::LateNotification,
        Self::LostNotification,
        Self::RepeatedNotification,
        Self::ReorderedNotification,
        Self::LateReport,
        Self::SlowListing,
        Self::PartialRecord,
        Self::ReusedPid,
        Self::FailedCount,
        Self::SlowCount,
        Self::FailedRead,
        Self::FailedListing,
        Self::UnsavedLaunch,
    ];

    /// The faults that occur only when an act of the plan causes them.
    pub(super) const PLANNED: [Self; 19] = [
        Self::TruncatedLog,
        Self::ReplacedLog,
        Self::FailedResume,
        Self::ClockJump,
        Self::Suspend,
        Self::AgentDeath,
        Self::HolderDeath,
        Self::DaemonDeath,
        Self::MachineDeath,
        Self::Shutdown,
        Self::SlowShutdown,
        Self::LostConnection,
        Self::CorruptRecord,
        Self::FullDisk,
        Self::LostJournal,
        Self::DamagedJournal,
        Self::ZeroedLog,
        Self::OtherMessages,
        Self::DeletedLog,
    ];
}
