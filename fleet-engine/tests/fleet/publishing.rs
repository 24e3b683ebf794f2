//! Where a bridge goes on, and whose a name is.

use paneward_engine::Time;
use paneward_fleet_engine::publishing::{InJournal, Mark, OnServer, Owner, Position, owner};
use paneward_fleet_engine::wire::{self, DecisionMessage};

use crate::reader::{decision, summary, time_of, token};

fn mark(n: u64) -> Mark {
    Mark { n, at: time_of(n) }
}

fn server(last: Option<(u64, u64)>) -> OnServer {
    let last_message = last.map(|(acked, n)| DecisionMessage::decode(&decision("a", n - 1, acked, n)).unwrap());
    OnServer { summary: None, last_message, has_dropped_any: false, has_unreadable_last_message: false }
}

/// For a bridge that has saved 10 as sent in epoch `a`.
fn resume(server: &OnServer, latest: u64, marks: &[Mark]) -> String {
    let saved = Position { epoch: token("a"), sent: 10, newest: Some(mark(10)) };
    let position = saved.resume(server, &InJournal { latest, marks: marks.to_vec() }, token("b"));
    format!("{}{}", position.epoch, position.sent)
}

#[test]
fn sending_goes_on_from_what_the_server_is_sure_to_have() {
    assert_eq!(resume(&server(Some((8, 10))), 20, &[mark(10)]), "a10");
    assert_eq!(resume(&server(Some((12, 15))), 20, &[mark(10), mark(15)]), "a12");
    assert_eq!(resume(&server(Some((3, 4))), 20, &[]), "a3", "the server has lost its last messages");
    assert_eq!(resume(&server(None), 20, &[]), "a0", "the server has lost all");
    assert_eq!(resume(&OnServer { has_dropped_any: true, ..server(None) }, 20, &[]), "a10");
}

#[test]
fn a_journal_that_contradicts_what_was_published_begins_an_epoch() {
    assert_eq!(resume(&server(None), 9, &[]), "b0");
    assert_eq!(resume(&server(None), 20, &[Mark { n: 10, at: Time(7) }]), "b0");
    // The whole state directory is from a backup, and only the server knows what came after.
    assert_eq!(resume(&server(Some((14, 15))), 12, &[mark(10)]), "b0");
    assert_eq!(resume(&server(Some((14, 15))), 20, &[mark(10), Mark { n: 15, at: Time(7) }]), "b0");
    assert_eq!(resume(&OnServer { summary: Some(summary("a", 15)), ..server(None) }, 12, &[mark(10)]), "b0");
}

#[test]
fn only_a_summary_holds_a_name() {
    let text = wire::encode(&summary("a", 0));
    assert_eq!(owner(Some(&text), &token("id")), Owner::SameId);
    assert_eq!(owner(Some(&text), &token("other")), Owner::OtherMachine);
    assert_eq!(owner(Some(r#"{"v":2}"#), &token("id")), Owner::OtherMachine);
    for value in [None, Some(""), Some("garbage")] {
        assert_eq!(owner(value, &token("id")), Owner::Nobody);
    }
}
