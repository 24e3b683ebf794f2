//! What a story expects paneward to decide.

use std::collections::BTreeMap;

use paneward_engine::{Decision, DecisionKind, Rule, Time};
use paneward_support::text::{count, to_json};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::format::Span;

/// Some decision must fit all that is given here. Other keys are those of `paneward events --json`, such as `verdict`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Expectation {
    /// Such as "session.bound".
    kind: String,
    pub pane: Option<String>,
    /// The rule that made it, such as "bind.by_elimination".
    rule: Option<String>,
    /// Exactly this many decisions must fit. 0 means never.
    times: Option<u64>,
    /// Only decisions from this time of the story on count.
    after: Option<Span>,
    /// Only decisions before this time of the story count.
    before: Option<Span>,
    #[serde(flatten)]
    fields: BTreeMap<String, Value>,
}

impl Expectation {
    /// A misspelt word would make "never" come true, so each is checked.
    pub(super) fn validate(&self) -> Result<(), String> {
        if let Some(rule) = &self.rule
            && !Rule::ALL.iter().any(|known| known.name() == rule)
        {
            return Err(format!("there is no rule {rule}"));
        }
        // The fields that are not given are missing, which is the only error that may come.
        let mut decision = json!(self.fields);
        decision["kind"] = json!(self.kind);
        if let Err(error) = DecisionKind::deserialize(&decision)
            && !error.to_string().starts_with("missing field")
        {
            return Err(error.to_string());
        }
        for key in self.fields.keys() {
            // A field that the kind has refuses a value of the wrong shape, and any other is passed over.
            let probe = DecisionKind::deserialize(json!({"kind": self.kind, key: [[[]]]}));
            if probe.map_or_else(|error| error.to_string().starts_with("missing field"), |_| true) {
                return Err(format!("{} has no key `{key}`", self.kind));
            }
        }
        Ok(())
    }

    fn fits(&self, decision: &Decision, rule: Rule, start: Time) -> bool {
        let fields = json!(decision);
        fields["kind"] == self.kind
            && self.pane.as_ref().is_none_or(|pane| fields["pane"] == *pane)
            && self.rule.as_ref().is_none_or(|name| name == rule.name())
            && self.after.is_none_or(|after| decision.at >= start + after.0)
            && self.before.is_none_or(|before| decision.at < start + before.0)
            && self.fields.iter().all(|(key, value)| fields[key] == *value)
    }

    /// The error says what was expected, and what was decided.
    pub(super) fn check(&self, decided: &[(Decision, Rule)], start: Time) -> Result<(), String> {
        let found = decided.iter().filter(|(decision, rule)| self.fits(decision, *rule, start)).count() as u64;
        if self.times.map_or(found > 0, |times| found == times) {
            return Ok(());
        }
        let mut wanted = self.kind.clone();
        if !self.fields.is_empty() {
            wanted += &format!(" {}", to_json(&self.fields));
        }
        wanted.extend(self.pane.as_ref().map(|pane| format!(" in {pane}")));
        wanted.extend(self.rule.as_ref().map(|rule| format!(" by {rule}")));
        let times = self.times.map_or("at least once".into(), |times| count(times, "time"));
        Err(format!("expected {wanted} {times}, and it was decided {}", count(found, "time")))
    }
}
