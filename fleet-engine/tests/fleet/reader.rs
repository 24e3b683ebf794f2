//! Feeding a reader of the fleet what one machine, `gpu`, has published.

use paneward_engine::{Millis, Time};
use paneward_fleet_engine::Token;
use paneward_fleet_engine::view::{Event, Fleet, Input, Notice, Stored};
use paneward_fleet_engine::wire::{self, DecisionMessage, Summary};

pub fn token(text: &str) -> Token {
    text.parse().unwrap()
}

pub fn decision(epoch: &str, after: u64, acked: u64, n: u64) -> String {
    let json = format!(r#"{{"n":{n},"at":"{}","kind":"turn.began"}}"#, time_of(n));
    DecisionMessage::encode(&token(epoch), after, acked, &json)
}

pub fn time_of(n: u64) -> Time {
    Time(1_000_000_000 + n.cast_signed())
}

pub fn summary(epoch: &str, sent: u64) -> Summary {
    let (id, run, epoch) = (token("id"), token("run"), Some(token(epoch)));
    Summary { id, run, epoch, sent, sent_at: None, control: false, panes: Vec::new(), omitted: 0 }
}

#[derive(Default)]
pub struct Reader {
    pub fleet: Fleet,
    pub now: Millis,
    pub notices: Vec<Notice>,
}

impl Reader {
    pub fn feed(&mut self, input: Input) {
        self.notices.extend(self.fleet.step(&Event { at: self.now, input }));
    }

    pub fn read_decision(&mut self, text: String) {
        self.feed(Input::Decision(Stored {
            subject: "paneward.decisions.gpu".into(),
            stored_at: Time(0),
            text: Some(text),
        }));
    }

    pub fn read_value(&mut self, stored_at: Time, text: &str) {
        self.feed(Input::Summary(Stored { subject: "$KV.paneward.gpu".into(), stored_at, text: Some(text.into()) }));
    }

    pub fn catch_up(&mut self, summary: &Summary) {
        self.read_value(Time(0), &wire::encode(summary));
        self.feed(Input::CaughtUp);
    }

    /// The notices since the last call, as in `a1 a2 (a3-4 NotOnServer)`.
    pub fn told(&mut self) -> String {
        let words = self.notices.drain(..).map(|notice| match notice {
            Notice::Decision { epoch, decision, .. } => format!("{epoch}{}", decision["n"]),
            Notice::Gap { gap, .. } => {
                let last = gap.last.map(|last| last.to_string()).unwrap_or_default();
                format!("({}{}-{last} {:?})", gap.epoch, gap.first, gap.reason)
            }
            Notice::Skipped { reason, .. } => format!("{reason:?}"),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}
