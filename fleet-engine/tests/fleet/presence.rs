//! Whether a machine is online, which only the server's clock and the reader's stopwatch decide.

use paneward_engine::Time;
use paneward_fleet_engine::view::Input;
use paneward_fleet_engine::wire::{self, Summary};

use crate::reader::{Reader, summary};

const SERVER_NOW: Time = Time(5_000_000);

fn online(reader: &Reader) -> Vec<bool> {
    reader.fleet.machines().iter().map(|machine| machine.online).collect()
}

#[test]
fn a_machine_goes_offline_after_15_s_of_silence_whatever_the_readers_clock_shows() {
    for start in [0, 9_000_000_000] {
        let mut reader = Reader { now: start, ..Reader::default() };
        reader.read_value(SERVER_NOW - 10_000, &wire::encode(&summary("a", 0)));
        assert_eq!(online(&reader), [false], "the server's time is unknown");
        reader.feed(Input::ServerTime(SERVER_NOW));
        reader.now += 4_999;
        reader.feed(Input::Tick);
        assert_eq!(online(&reader), [true]);
        reader.now += 1;
        reader.feed(Input::Tick);
        assert_eq!(online(&reader), [false]);
    }
}

#[test]
fn a_summary_from_the_future_or_one_that_cannot_be_read_is_not_online() {
    let mut reader = Reader::default();
    let text = wire::encode(&summary("a", 0));
    reader.feed(Input::ServerTime(SERVER_NOW));
    reader.read_value(SERVER_NOW + 60_000, &text);
    assert_eq!(online(&reader), [false]);
    reader.read_value(SERVER_NOW, &text);
    reader.read_value(SERVER_NOW, "garbage");
    assert_eq!((online(&reader), reader.fleet.machines()[0].last_seen), (vec![false], Some(SERVER_NOW)));
    reader.read_value(SERVER_NOW, &text);
    assert_eq!(online(&reader), [true]);
    reader.read_value(SERVER_NOW, "");
    assert!(online(&reader).is_empty(), "it has left");
}

#[test]
fn a_summary_that_was_stored_late_is_as_old_as_its_sending() {
    let mut reader = Reader::default();
    reader.feed(Input::ServerTime(SERVER_NOW));
    let sent_at = |time| wire::encode(&Summary { sent_at: Some(time), ..summary("a", 0) });
    reader.read_value(SERVER_NOW, &sent_at(SERVER_NOW - 20_000));
    assert_eq!(online(&reader), [false]);
    reader.read_value(SERVER_NOW - 20_000, &sent_at(SERVER_NOW));
    assert_eq!(online(&reader), [false], "a machine's own word makes nothing fresh");
    reader.read_value(SERVER_NOW, &sent_at(SERVER_NOW - 5));
    assert_eq!(online(&reader), [true]);
}
