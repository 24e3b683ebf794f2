//! Lists what is wrong with a transcript, and counts the messages that a resume would load.

use super::path::{self, Actual, Intended};
use super::tree::{Header, Kind, Tree};
use crate::formats::transcript::{Diagnosis, Effect, Finding, Mode};
use crate::model::Messages;

pub(super) fn diagnose(tree: &Tree) -> Diagnosis {
    let actual = path::actual(tree);
    let intended = path::intended(tree);
    let messages = count(tree, &actual, &intended);
    let line_of = |index: usize| tree.nodes[index].line;

    let mut findings = Vec::from_iter(tree.unknown.clone());
    if messages.held() == 0 {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    } else if tree.header != Header::Readable {
        findings.push(Finding::new(Mode::DamagedHeader, Effect::StopsAgent, 1));
    }
    if let Some(index) = actual.cycle {
        findings.push(Finding::new(Mode::BrokenParentChain, Effect::StopsAgent, line_of(index)));
    }
    if let Some(index) = actual.empty_message {
        findings.push(Finding::new(Mode::MalformedLines, Effect::StopsAgent, line_of(index)));
    }
    let is_refused = findings.iter().any(Finding::is_fault);

    // Damage to a branch that was left, or to what a summary has replaced, does no harm.
    let effect = if messages.hidden > 0 { Effect::LosesHistory } else { Effect::SelfMended };
    for damage in &tree.damage {
        findings.push(Finding::new(Mode::MalformedLines, Effect::SelfMended, damage.line));
    }
    for node in &tree.nodes {
        match node.kind {
            Kind::Repeat(_) => findings.push(Finding::new(Mode::RepeatedRecord, effect, node.line)),
            Kind::Foreign => findings.push(Finding::new(Mode::MalformedLines, effect, node.line)),
            _ if node.is_swallowed => findings.push(Finding::new(Mode::SwallowedRecord, effect, node.line)),
            _ => {}
        }
    }
    for &(index, _parent) in intended.rejoined.iter().rev() {
        findings.push(Finding::new(Mode::BrokenParentChain, effect, line_of(index)));
    }
    for &index in &intended.stray_results {
        findings.push(Finding::new(Mode::StrayToolResult, Effect::StopsAgent, line_of(index)));
    }

    let prompts = tree.nodes.iter().filter(|node| matches!(node.kind, Kind::Prompt)).count();
    let entries = tree.nodes.len() + usize::from(tree.header != Header::Missing);
    let mut diagnosis = Diagnosis { findings, messages, entries, prompts, ..Diagnosis::default() };
    if is_refused {
        diagnosis.load_nothing();
    }
    diagnosis
}

fn count(tree: &Tree, actual: &Actual, intended: &Intended) -> Messages {
    let marks = |context: &[usize]| {
        let mut is_in = vec![false; tree.nodes.len()];
        for &index in context {
            is_in[index] = true;
        }
        is_in
    };
    let (is_loaded, is_intended) = (marks(&actual.context), marks(&intended.context));
    let mut messages = Messages::default();
    for index in (0..tree.nodes.len()).filter(|&index| tree.nodes[index].is_message()) {
        if is_loaded[index] {
            messages.loaded += 1;
        } else if is_intended[index] {
            messages.hidden += 1;
        } else {
            messages.set_aside += 1;
        }
    }
    messages
}
