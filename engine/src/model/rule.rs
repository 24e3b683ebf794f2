//! Every rule that makes a decision. No decision can be made without naming one.

use super::PaneFact;

/// A line reads `Variant = "public name" [facts of the pane that it rests on] "what the rule says"`.
macro_rules! rules {
    ($($variant:ident = $name:literal [$($fact:ident),*] $statement:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule {
            $(#[doc = $statement] $variant,)+
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            /// The rule in words.
            pub fn statement(self) -> &'static str {
                match self {
                    $(Self::$variant => $statement,)+
                }
            }

            /// The facts of the decision's pane that the rule always uses. It cites any others with `Step::cite`.
            pub fn rests_on(self) -> &'static [PaneFact] {
                match self {
                    $(Self::$variant => &[$(PaneFact::$fact),*],)+
                }
            }
        }
    };
}

rules! {
    PaneReported = "pane.reported" [Start] "A host has reported a new pane.";
    PaneQuit = "pane.quit" [Key, End]
        "The user quit its program, or its job was done, so there is nothing to restore.";
    PaneGivenUp = "pane.given_up" [Command, End]
        "The user closed the pane, or went on working after its agent had ended.";
    PaneNotQuit = "pane.not_quit" [Key, End]
        "Its program has ended, and no clean exit just after a key that quits shows that the user wanted that.";

    AgentReported = "agent.reported" [Agent] "The pane's host has found an agent's process in it.";
    AgentReplaced = "agent.replaced" [Agent] "Another agent has started in the pane.";
    AgentOutlived = "agent.outlived" [End] "The agent has ended, and its terminal has lived on.";

    BindByHand = "bind.by_hand" [Command] "The user has named the conversation.";
    BindByCommandLine = "bind.by_command_line" [Agent] "The agent's command line names the conversation.";
    BindByProcess = "bind.by_process" [Claim] "The agent's own process names the conversation.";
    BindAsBefore = "bind.as_before" [Agent, Binding]
        "The same process is reported again after its host was away, so it keeps its conversation.";
    BindByPrompt = "bind.by_prompt" [ForcedRead]
        "More of what was typed here is in this conversation than in any other free one, and no other pane typed it.";
    BindByEnter = "bind.by_enter" [ForcedRead]
        "No text tells the candidates apart, and this one alone began a turn within 2 s of this pane's Enter.";
    BindByLateBirth = "bind.by_late_birth" [ForcedRead]
        "No text or window fits, and this conversation alone was born within 30 s of this pane's Enter.";
    BindByBirth = "bind.by_birth" [Agent, ForcedRead]
        "The pane shows no keys, and the conversation was born while no other agent there could have made it.";
    BindByElimination = "bind.by_elimination" []
        "The evidence was tied with another pane's. That pane has since been bound elsewhere, which leaves this one.";
    BindConfirmed = "bind.confirmed" [Binding] "A prompt that only this pane typed has shown up in its conversation.";
    BindAfterSharing = "bind.after_sharing" [Claim]
        "The agent has this conversation open, and the pane that held it has left it.";
    BindTied = "bind.tied" [ForcedRead] "The evidence fits several conversations, or several panes, equally well.";
    BindTaken = "bind.taken" [Agent, Claim]
        "The agent has opened a conversation that another pane holds on good evidence, and that pane keeps it.";

    UnbindForOtherPane = "unbind.for_other_pane" [Binding] "Another pane has stronger evidence for the conversation.";
    UnbindForStrangeTurn = "unbind.strange_turn" [Binding, ForcedRead]
        "The binding was only inferred, and a turn has begun there that no line of this pane explains.";
    UnbindForSilentWork = "unbind.silent_work" [Binding, Status, ForcedRead]
        "The pane shows no keys, and its agent set to work while the conversation showed no turn.";
    UnbindForBetterFit = "unbind.better_fit" [Binding]
        "The binding was only inferred, and another conversation fits the same lines at least as well.";
    UnbindOnLeaving = "unbind.left" [Claim] "A command or the agent's process shows that it has left the conversation.";
    UnbindByRecord = "unbind.by_record" [Binding]
        "The journal has lost steps, and the pane's own record names another conversation.";

    TurnTyped = "turn.typed" [Binding] "The pane's log shows a new turn, and a line that was submitted here fits it.";
    TurnUntyped = "turn.untyped" [Binding]
        "The pane's log shows a new turn. No known line fits it, and nothing shows it to be another program's.";
    TurnFollowsStatus = "turn.follows_status" [Status, TurnStart]
        "In mid-turn, the agent has said that it waits for the user, or that it works again.";
    TurnEndLogged = "turn.end_logged" [] "The log has a record of the turn's end.";
    TurnEndImplied = "turn.end_implied" [] "The log shows the next turn, and no record of this one's end.";
    TurnEndAtRest = "turn.end_at_rest" [Status, ForcedRead]
        "The agent has shown that it is done, and its log has had 2 s to record an end.";
    TurnEndWithAgent = "turn.end_with_agent" [End, ForcedRead]
        "The agent has ended, and its log was read to the end without a record of the turn's end.";
    TurnEndOnLeaving = "turn.end_on_leaving" [Key, Claim] "The agent has answered, and has left the conversation.";

    SignalLogLost = "signal.log_lost" [Binding] "The pane's log was cut, replaced or deleted, or cannot be read.";
    SignalCandidateLost = "signal.candidate_lost" [Key]
        "A conversation that was born after this pane's Enter cannot be read.";
    SignalNoTurn = "signal.no_turn" [Status, ForcedRead]
        "No log has shown a turn for a prompt within 30 s, or within 2 s of the agent's saying that it is done.";
    SignalNoEnd = "signal.no_end" [TurnStart, Status, ForcedRead]
        "The agent says that it has finished a turn, and its log shows neither an answer nor an end.";
    SignalLogRead = "signal.log_read" [] "The log has been read anew, or shows a new turn.";
    SignalEndLogged = "signal.end_logged" [] "A turn has ended in a way that paneward can read.";

    CaptureGap = "capture.forecast" [Agent, Binding, Search] "If the pane went down now, it would not come back as OK.";
    CaptureAsked = "capture.asked" [] "The user has asked for a snapshot.";
    VerdictOfPane = "verdict.compared" [End, Agent, Binding, Search]
        "The pane is compared with what it was: its agent, its conversation and that conversation's messages.";
    VerdictOfAll = "verdict.summed_up" [] "A verification is good only if every pane is OK.";
    RestoreUnhindered = "restore.unhindered" [Binding, End] "The pane is down, and nothing stands in its way.";
    RestoreHindered = "restore.hindered" [Binding, End]
        "What the pane was, or what is on disk for it, shows that it cannot come back as it was.";
    RestoreNotUp = "restore.not_up" [Command, End, Status]
        "The pane was launched, and ended or ran out of time before it was ready.";

    ParkEnded = "park.ended" [Command, End, ForcedRead]
        "The pane was idle and would come back OK, and its holder has ended its processes.";
    ParkHindered = "park.hindered" [Command, Status, Binding]
        "The pane is in use, would lose something if its agent ended, or could not be checked.";
    ParkTooLate = "park.too_late" [TurnStart, End] "The agent began to work between the order to park and its end.";

    SendMatched = "send.matched" [Command] "A turn fits the line that was typed for the script.";
    SendStopped = "send.stopped" [Command, Status]
        "The pane is gone, blocked or without its signal, or no record has shown the prompt in time.";
    SendNotWoken = "send.not_woken" [Command] "The pane was woken for the prompt, and is not OK.";
    WritesCollide = "links.same_file" [Binding] "The conversations of two running panes have written the same file.";
    WritesMatch = "links.matching_writes" [] "Two conversations have written the same file at about the same time.";
    LedgerResolved = "ledger.resolved" [] "A ledger has been read to its end, and its chains were followed.";
    RenameAsked = "pane.rename_asked" [] "The user has given the pane another name.";
    RemoteAsked = "remote.asked" [] "A machine of the fleet has used remote control on the pane.";
    LimitPassed = "warning.limit" [] "A limit has been passed, or a name is in use.";
    DriverWarned = "warning.passed_on" [] "The daemon has reported a problem of its own.";
}
