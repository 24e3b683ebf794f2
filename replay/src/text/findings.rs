//! What is wrong with a transcript, and what a repair does about it.

use paneward_engine::formats::transcript::{Effect, Mode};

pub fn describe_mode(mode: Mode) -> &'static str {
    match mode {
        Mode::MissingToolResults => "a tool call has no result",
        Mode::OrderingViolation => "a tool's result comes after a later message",
        Mode::IncompleteAssistantTurn => "no reply follows the tool results",
        Mode::MalformedLines => "the line is not one whole record",
        Mode::SwallowedRecord => "a whole record shares its line with damage",
        Mode::BrokenParentChain => "a record's parent is gone",
        Mode::ForkedByProgress => "a progress record leads past part of the history",
        Mode::StaleLeaf => "the leaf on record is not the end of the conversation",
        Mode::StrayToolResult => "a tool result has no call",
        Mode::DamagedHeader => "the first line is not the conversation's header",
        Mode::LostRecord => "a record is gone",
        Mode::LostMessage => "the screen has a message that the model would not get",
        Mode::MissingOrdinal => "the last record has no ordinal",
        Mode::StaleScreenIndex => "the screen's index is ahead of the file",
        Mode::MissingBase => "the file that this one continues is gone or too short",
        Mode::DamagedBase => "the file that this one continues is damaged",
        Mode::InvalidRow => "a row's data is not valid",
        Mode::UnfinishedMessage => "the last reply was never finished",
        Mode::NothingToResume => "no message is left",
        Mode::RepeatedRecord => "a record has the id of an earlier one",
        Mode::RefusedImage => "the model's API would refuse an image",
        Mode::BareRecords => "the records are in an early format that the agent no longer reads",
        Mode::UnknownRecord => "a record of an unknown kind or version bears on the history",
        Mode::LostContent => "some of a message is lost for good",
        Mode::ForeignRecord => "a record names another conversation",
        Mode::LostRewindTarget => "a rewind to a lost message drops all before it",
    }
}

pub fn describe_remedy(mode: Mode) -> &'static str {
    match mode {
        Mode::LostRewindTarget => "remove the rewind",
        Mode::ForeignRecord => "give it this conversation's id",
        Mode::MissingToolResults => "add a result that says so",
        Mode::OrderingViolation => "move the result up to its call",
        Mode::IncompleteAssistantTurn => "add a reply that says so",
        Mode::MalformedLines => "keep its whole records, and leave the rest to the backup",
        Mode::SwallowedRecord => "give the record a line of its own",
        Mode::BrokenParentChain | Mode::ForkedByProgress => "join it to the record before it",
        Mode::StaleLeaf => "name the true end",
        Mode::DamagedHeader => "rebuild it",
        Mode::LostRecord => "blank its remains in place",
        Mode::LostMessage => "rebuild it from the screen's copy",
        Mode::MissingOrdinal => "append a record with the next one",
        Mode::StaleScreenIndex => "clear it, for the agent to rebuild",
        Mode::DamagedBase => "repair that file",
        Mode::InvalidRow => "recover it from the agent's log of changes, or set it aside",
        Mode::RepeatedRecord => "remove the copy or give it its own id, and name the true end",
        Mode::RefusedImage => "replace it by a notice",
        Mode::BareRecords => "convert them",
        Mode::StrayToolResult => "remove it",
        Mode::UnfinishedMessage
        | Mode::MissingBase
        | Mode::NothingToResume
        | Mode::LostContent
        | Mode::UnknownRecord => "none",
    }
}

pub fn describe_effect(effect: Effect) -> &'static str {
    match effect {
        Effect::SelfMended => "the agent copes",
        Effect::Unknown => "unknown",
        Effect::LosesHistory => "loses history",
        Effect::StopsAgent => "stops the agent",
    }
}
