//! Replacing the names, paths and other text in a corpus, so that it can be shared.
//!
//! Every string is replaced unless its type is known to be harmless, so a new field is hidden until someone decides
//! otherwise. The recorded decisions are disguised in the same way, and are not made again, so a difference survives.

mod messages;
mod serializer;
mod stand_ins;

use std::cell::RefCell;
use std::io;

use camino::Utf8Path;
use paneward_engine::{Decision, DecisionKind, PaneName, Time};
use serde::Serialize;

use self::serializer::{Place, Replace, Replacing};
use self::stand_ins::StandIns;
use crate::corpus::{self, CorpusFiles, Gap, Header};
use crate::{Entry, Error};

/// `Decision` flattens its kind, which would hide the names of that kind's fields among its strings.
#[derive(Serialize)]
struct ReplacedDecision<'a> {
    n: u64,
    at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pane: Option<Replacing<'a, &'a PaneName>>,
    #[serde(flatten)]
    kind: Replacing<'a, &'a DecisionKind>,
}

impl<'a> ReplacedDecision<'a> {
    fn new(Decision { n, at, pane, kind }: &'a Decision, replace: Replace<'a>) -> Self {
        let pane = pane.as_ref().map(|pane| Replacing::new(pane, replace));
        Self { n: *n, at: *at, pane, kind: Replacing::new(kind, replace) }
    }
}

/// Writes an anonymized copy of the corpus to `out`. Its notes are left out.
pub fn anonymize(directory: &Utf8Path, out: &Utf8Path) -> Result<(), Error> {
    let mut files = CorpusFiles::create(out)?;
    let stand_ins = RefCell::new(collect_names(directory)?);
    let replace: Replace = &|place, text| stand_ins.borrow_mut().replace(place, text);

    let mut rules = None;
    corpus::entries(directory, &mut |entry| match entry {
        Entry::Rules(version) => {
            rules = Some(version);
            Ok(())
        }
        Entry::State(state) => files.events.write(&Replacing::new(&Header::new(&state, rules.take()), replace)),
        Entry::Step(event, _) => files.events.write(&Replacing::new(&event, replace)),
        Entry::Fault(gap) => files.events.write(&Replacing::new(&Gap { gap }, replace)),
        Entry::Note(_) | Entry::Warning(_) => Ok(()),
    })?;
    for decision in corpus::decisions(directory)? {
        files.decisions.write(&ReplacedDecision::new(&decision?, replace))?;
    }
    files.commit()
}

/// Goes through every string once, which also shows that each can be serialized.
fn collect_names(directory: &Utf8Path) -> Result<StandIns, Error> {
    fn visit(value: &impl Serialize) -> Result<(), Error> {
        serde_json::to_writer(io::sink(), value).map_err(|error| Error::CannotAnonymize(error.to_string()))
    }

    let stand_ins = RefCell::new(StandIns::default());
    let note = |place: Place, text: &str| {
        stand_ins.borrow_mut().note(place, text);
        String::new()
    };
    corpus::entries(directory, &mut |entry| match entry {
        Entry::State(state) => visit(&Replacing::new(&*state, &note)),
        Entry::Step(event, _) => visit(&Replacing::new(&event, &note)),
        _ => Ok(()),
    })?;
    for decision in corpus::decisions(directory)? {
        visit(&ReplacedDecision::new(&decision?, &note))?;
    }
    let mut stand_ins = stand_ins.into_inner();
    stand_ins.finish_noting();
    Ok(stand_ins)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use paneward_engine::Location;
    use serde_json::{Value, json};

    use super::*;

    fn anonymized(value: &impl Serialize) -> Value {
        let stand_ins = RefCell::new(StandIns::default());
        json!(Replacing::new(value, &|place, text| stand_ins.borrow_mut().replace(place, text)))
    }

    #[derive(Serialize)]
    #[serde(rename_all = "snake_case")]
    enum Unforeseen {
        Plain,
        Wrapped(String),
        Pair(String, u8),
        Fields { at: Time, session: Option<String>, version: String, by_name: BTreeMap<String, Location> },
    }

    #[test]
    fn text_in_a_type_that_was_never_listed_is_replaced_whatever_its_field_is_called() {
        let fields = Unforeseen::Fields {
            at: Time(0),
            session: Some("acme".into()),
            version: "1234".into(),
            by_name: [("/home/token".into(), "/home/acme".into())].into(),
        };
        let items = [Unforeseen::Plain, Unforeseen::Wrapped("p@$$".into()), Unforeseen::Pair("p@$$".into(), 2), fields];
        let fields = json!({
            "at": "1970-01-01T00:00:00.000Z", "session": "text-2", "version": "text-3", "by_name": {"text-4": "/home/w1"}
        });
        let wanted = json!(["plain", {"wrapped": "text-1"}, {"pair": ["text-1", 2]}, {"fields": fields}]);
        assert_eq!(anonymized(&items), wanted);
    }

    #[test]
    fn names_of_one_length_that_are_not_ascii_stay_apart() {
        let paths = ["/home/日本", "/home/中国", "/home/日本", "/home/🙂"].map(Location::from);
        assert_eq!(anonymized(&paths), json!(["/home/一一", "/home/丁一", "/home/一一", "/home/丂一"]));
    }

    #[test]
    fn a_cause_stays_readable_and_what_it_quotes_does_not() {
        let reasons = [
            "cannot follow /home/acme/log: it shrank",
            "cannot follow /home/acme/log: Permission denied (os error 13)",
            "cannot follow /home/acme/log: acme says no (os error 13)",
            "a prompt was submitted to claude 2.1.358, and no log shows a turn for it",
            "it shrank, says acme",
        ];
        let wanted = [
            "cannot follow /home/w1/w2: it shrank",
            "cannot follow /home/w1/w2: Permission denied (os error 13)",
            "cannot follow /home/w1/w2: text-1",
            reasons[3],
            "text-2",
        ];
        assert_eq!(anonymized(&reasons), json!(wanted));
    }
}
