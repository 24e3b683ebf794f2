//! The plain data that the rest of the engine shares. Nothing here imports another module of the crate.

mod agent_kind;
mod agent_list;
mod claim;
mod digest;
mod fact;
mod key;
mod messages;
mod names;
mod position;
mod time;
mod write;

pub use agent_kind::AgentKind;
pub(crate) use agent_list::with_agent_list;
pub use claim::{Activity, Claim, Process};
pub use digest::{Digest, Secret};
pub(crate) use fact::version_number;
pub use fact::{Fact, Outcome, Prompt};
pub use key::{Key, Submit, SubmitKind, Switch};
pub use messages::Messages;
pub use names::{HolderId, Location, PaneName, SessionFolder, SessionId};
pub use position::{Cursor, TurnPosition};
pub use time::{Millis, Time};
pub use write::Write;
