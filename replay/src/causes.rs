//! Finds the events that brought the facts which a rule has cited.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use paneward_engine::{
    Batch, Cause, Decision, DecisionKind, Event, Fact, Input, Key, PaneFact, PaneName, Report, SessionFact, SessionId,
    Time, Why,
};

use crate::playback::Step;
use crate::recent::RecentMap;

/// The engine keeps no more lines of a pane, nor turns of a candidate, than this.
const MAX_EACH: usize = 64;

/// An event that a decision rests on.
#[derive(Clone)]
pub(crate) struct Mention {
    pub number: u64,
    pub event: Rc<Event>,
    /// The earlier decision of that event's which is meant, if one is.
    pub decision: Option<Rc<Decision>>,
}

/// The events behind one decision, oldest first.
#[derive(Default)]
pub(crate) struct Grounds {
    pub mentions: Vec<Mention>,
    /// It also rests on something that only the starting state has.
    pub reaches_before_start: bool,
}

impl Grounds {
    /// An event is kept once, along with its decision if any mention of it has one.
    pub(crate) fn add(&mut self, mentions: Vec<Mention>) {
        let mut by_number = BTreeMap::new();
        for mention in self.mentions.drain(..).chain(mentions) {
            if mention.decision.is_some() || !by_number.contains_key(&mention.number) {
                by_number.insert(mention.number, mention);
            }
        }
        self.mentions = by_number.into_values().collect();
    }
}

#[derive(Default)]
struct PaneFacts {
    latest: Vec<(PaneFact, Mention)>,
    lines: VecDeque<(Time, Mention)>,
}

#[derive(Default)]
struct SessionFacts {
    birth: Option<Mention>,
    records: Option<Mention>,
    /// The reads in which a turn starts or ends.
    edges: VecDeque<Mention>,
    loss: Option<Mention>,
    count: Option<(u64, Mention)>,
    /// The counts before and after the latest fall, or the first loss of content.
    fall: Vec<Mention>,
}

#[derive(Default)]
pub(crate) struct CauseIndex {
    panes: RecentMap<PaneName, PaneFacts>,
    sessions: RecentMap<SessionId, SessionFacts>,
}

impl CauseIndex {
    /// Takes a step. `explain` is called for each of its decisions, with the index as it was at that decision.
    pub(crate) fn take(&mut self, step: &Step, mut explain: impl FnMut(usize, &Self)) {
        let Some(mention) = mention_of(step) else { return };
        if step.ignored.is_none() {
            self.note_event(&mention);
        }
        for (index, made) in step.made.iter().enumerate() {
            explain(index, self);
            self.note_decision(&mention, &made.decision);
        }
    }

    fn note_event(&mut self, mention: &Mention) {
        let input = &mention.event.input;
        if let Some(pane) = input.pane() {
            self.panes.get_or_insert_with(pane, PaneFacts::default).note(input, mention);
        } else if let Input::Listed { sessions, .. } = input {
            for stat in sessions {
                self.sessions.get_or_insert_with(&stat.session, SessionFacts::default).note(input, mention);
            }
        } else if let Some(session) = input.session() {
            self.sessions.get_or_insert_with(session, SessionFacts::default).note(input, mention);
        }
    }

    fn note_decision(&mut self, mention: &Mention, decision: &Decision) {
        let Some(pane) = &decision.pane else { return };
        let fact = match decision.kind {
            DecisionKind::SessionBound { .. } | DecisionKind::SessionWithdrawn { .. } => PaneFact::Binding,
            DecisionKind::TurnBegan => PaneFact::TurnStart,
            DecisionKind::PaneRenamed { ref from } => {
                let facts = std::mem::take(self.panes.get_or_insert_with(from, PaneFacts::default));
                *self.panes.get_or_insert_with(pane, PaneFacts::default) = facts;
                return self.panes.remove(from);
            }
            DecisionKind::PaneClosed => return self.panes.remove(pane),
            _ => return,
        };
        let mention = Mention { decision: Some(Rc::new(decision.clone())), ..mention.clone() };
        self.panes.get_or_insert_with(pane, PaneFacts::default).set(fact, &mention);
    }

    pub(crate) fn grounds(&self, step: &Step, decision: &Decision, why: &Why) -> Grounds {
        let own_facts = why.rule.rests_on().iter().filter_map(|fact| Some(Cause::Pane(decision.pane.clone()?, *fact)));
        let mut found: Vec<Mention> = mention_of(step).into_iter().collect();
        for cause in own_facts {
            self.find(&cause, &mut found);
        }
        let mut reaches_before_start = false;
        for cause in &why.causes {
            let length_before = found.len();
            self.find(cause, &mut found);
            let must_exist = matches!(cause, Cause::Pane(..) | Cause::Session(_, SessionFact::TurnStart(_)));
            reaches_before_start |= must_exist && found.len() == length_before;
        }

        let mut grounds = Grounds { mentions: Vec::new(), reaches_before_start };
        grounds.add(found);
        grounds
    }

    /// Adds the events that brought this fact.
    pub(crate) fn find(&self, cause: &Cause, found: &mut Vec<Mention>) {
        match cause {
            Cause::Pane(pane, fact) => found.extend(self.panes.get(pane).and_then(|facts| facts.find(*fact)).cloned()),
            Cause::Session(session, fact) => {
                let Some(facts) = self.sessions.get(session) else { return };
                found.extend(facts.find(*fact).cloned());
                if *fact == SessionFact::Count {
                    found.extend(facts.fall.iter().cloned());
                }
            }
            Cause::Comparison(_) => {}
        }
    }
}

pub(crate) fn mention_of(step: &Step) -> Option<Mention> {
    Some(Mention { number: step.number?, event: step.event.clone(), decision: None })
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_EACH {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl PaneFacts {
    fn set(&mut self, fact: PaneFact, mention: &Mention) {
        match self.latest.iter_mut().find(|(known, _)| *known == fact) {
            Some((_, latest)) => *latest = mention.clone(),
            None => self.latest.push((fact, mention.clone())),
        }
    }

    fn note(&mut self, input: &Input, mention: &Mention) {
        let fact = match input {
            Input::Host(event) => match &event.report {
                Report::Started { .. } => {
                    // What an earlier holder saw says nothing of the new one's agent.
                    self.latest.retain(|(fact, _)| !matches!(fact, PaneFact::Key | PaneFact::Status | PaneFact::Claim));
                    PaneFact::Start
                }
                Report::Occupied(_) => PaneFact::Agent,
                Report::Key(key) => {
                    if matches!(key, Key::Submit(_)) {
                        push_bounded(&mut self.lines, (event.at.min(mention.event.at), mention.clone()));
                    }
                    PaneFact::Key
                }
                Report::Status(_) | Report::Ready | Report::InterfaceUp | Report::WorkShown => {
                    self.note_stand_in_line(event.at, mention);
                    PaneFact::Status
                }
                Report::Exited { .. } | Report::Left { .. } | Report::Vacated | Report::Departed { .. } => {
                    PaneFact::End
                }
                _ => return,
            },
            // The journal has lost the report of this pane's agent.
            Input::RecordFound(_) if self.find(PaneFact::Agent).is_none() => PaneFact::Agent,
            Input::HolderLost { .. } => PaneFact::End,
            Input::Claimed { claim, .. } => {
                if claim.activity.is_some() {
                    self.note_stand_in_line(mention.event.at, mention);
                    self.set(PaneFact::Status, mention);
                }
                PaneFact::Claim
            }
            Input::Locked { .. } | Input::ClaimLost { .. } => PaneFact::Claim,
            Input::Checked { .. } => PaneFact::ForcedRead,
            Input::Searched { .. } => PaneFact::Search,
            Input::Command(_) => PaneFact::Command,
            _ => return,
        };
        self.set(fact, mention);
    }

    /// In a pane without keys, the agent's setting to work stands in for a line.
    fn note_stand_in_line(&mut self, at: Time, mention: &Mention) {
        if self.find(PaneFact::Key).is_none() {
            push_bounded(&mut self.lines, (at, mention.clone()));
        }
    }

    fn find(&self, fact: PaneFact) -> Option<&Mention> {
        match fact {
            PaneFact::Line(time) => self.lines.iter().rfind(|(at, _)| *at == time).map(|(_, mention)| mention),
            _ => self.latest.iter().find(|(known, _)| *known == fact).map(|(_, mention)| mention),
        }
    }
}

/// Whether the record can begin a turn. After a command, the model's first output does.
fn may_start_turn(fact: &Fact) -> bool {
    fact.is_start() || matches!(fact, Fact::Tentative(_))
}

fn is_end(fact: &Fact) -> bool {
    matches!(fact, Fact::End(_))
}

impl SessionFacts {
    fn note(&mut self, input: &Input, mention: &Mention) {
        match input {
            Input::Listed { .. } | Input::Sighted { .. } => {
                self.birth.get_or_insert_with(|| mention.clone());
            }
            Input::Read(batch) if !batch.facts.is_empty() => {
                if batch.facts.iter().any(|fact| may_start_turn(fact) || is_end(fact)) {
                    push_bounded(&mut self.edges, mention.clone());
                }
                self.records = Some(mention.clone());
            }
            Input::LogLost { .. } => self.loss = Some(mention.clone()),
            Input::Counted { .. } | Input::Examined { .. } => {
                let count =
                    input.count().and_then(|(_, messages)| messages).map_or(0, |messages| messages.accounted_for());
                let is_first_loss =
                    self.fall.is_empty() && matches!(input, Input::Examined { check, .. } if !check.lacks.is_empty());
                if let Some((earlier_count, earlier)) = self.count.replace((count, mention.clone()))
                    && (earlier_count > count || is_first_loss)
                {
                    self.fall = vec![earlier, mention.clone()];
                }
            }
            _ => {}
        }
    }

    /// The reads in which a turn starts or ends, each with the time that the engine dates its turns to.
    fn dated_edges(&self) -> impl DoubleEndedIterator<Item = (Time, &Batch, &Mention)> {
        self.edges.iter().filter_map(|mention| match &mention.event.input {
            Input::Read(batch) => Some((batch.modified.min(mention.event.at), batch, mention)),
            _ => None,
        })
    }

    fn find(&self, fact: SessionFact) -> Option<&Mention> {
        match fact {
            SessionFact::Birth => self.birth.as_ref(),
            SessionFact::Records => self.records.as_ref(),
            SessionFact::Loss => self.loss.as_ref(),
            SessionFact::Count => self.count.as_ref().map(|(_, mention)| mention),
            SessionFact::TurnStart(time) => {
                let start =
                    self.dated_edges().rfind(|(at, batch, _)| *at <= time && batch.facts.iter().any(may_start_turn));
                // While a session has had no turn, its birth stands in for the first.
                start.map(|(.., mention)| mention).or(self.birth.as_ref())
            }
            SessionFact::TurnEnd(time) => {
                let start = self.find(SessionFact::TurnStart(time)).map_or(0, |start| start.number);
                let has_end_after_start = |(_, batch, mention): &(Time, &Batch, &Mention)| {
                    let mut facts =
                        batch.facts.iter().skip_while(|fact| mention.number == start && !may_start_turn(fact));
                    mention.number >= start && facts.any(is_end)
                };
                self.dated_edges().find(has_end_after_start).map(|(.., mention)| mention)
            }
        }
    }
}
