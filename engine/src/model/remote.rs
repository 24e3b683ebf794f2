//! What another machine of the fleet may have a pane do. The journal stores this type by position.

use serde::{Deserialize, Serialize};

/// The command that was run with `--on`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RemoteAction {
    Send,
    Wait,
    Read,
    Reply,
    AnswerYes,
    AnswerNo,
}

impl RemoteAction {
    pub fn words(self) -> &'static str {
        match self {
            Self::Send => "send",
            Self::Wait => "wait",
            Self::Read => "read",
            Self::Reply => "reply",
            Self::AnswerYes => "answer yes",
            Self::AnswerNo => "answer no",
        }
    }
}
