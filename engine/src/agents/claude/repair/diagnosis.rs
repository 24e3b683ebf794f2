//! Lists what is wrong with a tree, and counts the messages that a resume would load.

use super::intended::Intended;
use super::loaded::Loaded;
use super::tree::{Kind, Tree};
use crate::formats::transcript::{Diagnosis, Effect, Finding, Mode};
use crate::model::Messages;

pub(super) fn diagnose(tree: &Tree) -> Diagnosis {
    let intended = Intended::of(tree);
    let loaded = Loaded::of(tree);
    let messages = count_messages(tree, &intended, &loaded);

    let mut findings = Vec::from_iter(tree.unknown.clone());
    find_damaged_lines(tree, &intended, &mut findings);
    find_breaks(tree, &intended, &mut findings);
    find_repeats(tree, &intended, &mut findings);
    find_unpaired_tool_blocks(tree, &intended, &mut findings);
    if messages.hidden > 0 {
        find_wrong_leaf(tree, &intended, &loaded, &mut findings);
    }
    for image in tree.refused_images.iter().filter(|image| intended.contains(image.node)) {
        findings.push(Finding::new(Mode::RefusedImage, Effect::StopsAgent, image.line));
    }
    if messages.held() == 0 {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    }
    findings.sort_by_key(|finding| finding.line.unwrap_or(u32::MAX));

    let prompts = tree.nodes.iter().filter(|node| node.kind == Kind::User).count();
    Diagnosis { findings, messages, entries: tree.records, prompts, ..Diagnosis::default() }
}

/// A message that only a repair would make the agent load is hidden. Any other that is not loaded is set aside.
pub(super) fn count_messages(tree: &Tree, intended: &Intended, loaded: &Loaded) -> Messages {
    let mut is_wanted: Vec<bool> =
        (0..tree.nodes.len()).map(|node| intended.contains(node) && !intended.pairing.leaves_out(tree, node)).collect();
    for call in &intended.pairing.unanswered_calls {
        is_wanted[call.node()] = true;
    }
    for found in &intended.breaks {
        is_wanted[found.child] |= tree.results_of(found.child).any(|result| tree.is_stray(result));
    }

    let mut messages = Messages::default();
    for (index, node) in tree.nodes.iter().enumerate() {
        if !node.is_message {
            continue;
        }
        if loaded.nodes[index] {
            messages.loaded += 1;
        } else if is_wanted[index] {
            messages.hidden += 1;
        } else {
            messages.set_aside += 1;
        }
    }
    messages
}

fn find_damaged_lines(tree: &Tree, intended: &Intended, findings: &mut Vec<Finding>) {
    for &line in &tree.damaged_lines {
        findings.push(Finding::new(Mode::MalformedLines, Effect::SelfMended, line));
    }
    for (index, node) in tree.nodes.iter().enumerate() {
        if node.is_swallowed && intended.contains(index) {
            findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, node.line));
        }
    }
}

fn find_breaks(tree: &Tree, intended: &Intended, findings: &mut Vec<Finding>) {
    // A break after a late result is reported with that result.
    for found in intended.breaks.iter().filter(|found| found.mode != Mode::OrderingViolation) {
        let child = &tree.nodes[found.child];
        // If the line before is damaged, it held the lost parent, and is the one to report.
        let previous_line = child.line - 1;
        let was_on_previous_line =
            found.mode == Mode::BrokenParentChain && tree.damaged_lines.binary_search(&previous_line).is_ok();
        let line = if was_on_previous_line { previous_line } else { child.line };
        findings.push(Finding::new(found.mode, Effect::LosesHistory, line).about(tree.ids.text(child.id)));
    }
}

fn find_repeats(tree: &Tree, intended: &Intended, findings: &mut Vec<Finding>) {
    let mut add = |is_fault: bool, line: u32, id: u32| {
        let effect = if is_fault { Effect::LosesHistory } else { Effect::SelfMended };
        findings.push(Finding::new(Mode::RepeatedRecord, effect, line).about(tree.ids.text(id)));
    };
    for repeat in &tree.repeats {
        add(intended.contains(repeat.original) && tree.is_changed_by(repeat), repeat.copy.line, repeat.copy.id);
    }
    for (&(id, node), _) in tree.reused_ids.iter().filter(|(_, id_range)| id_range.is_some()) {
        add(intended.has_reused_id(tree, id), tree.nodes[node].line, id);
    }
}

fn find_unpaired_tool_blocks(tree: &Tree, intended: &Intended, findings: &mut Vec<Finding>) {
    for call in &intended.pairing.unanswered_calls {
        let is_last = intended.branch.is_in_last_reply(tree, call.node());
        let effect = if is_last { Effect::SelfMended } else { Effect::LosesHistory };
        let line = tree.nodes[call.node()].line;
        findings.push(Finding::new(Mode::MissingToolResults, effect, line).about(tree.ids.text(call.call_id)));
    }
    for result in &intended.late_results {
        let finding = Finding::new(Mode::OrderingViolation, Effect::LosesHistory, tree.nodes[result.node()].line);
        findings.push(finding.about(tree.ids.text(result.call_id)));
    }
    for &result in &tree.results {
        if intended.contains(result.node()) && tree.is_stray(result) {
            let finding = Finding::new(Mode::StrayToolResult, Effect::SelfMended, tree.nodes[result.node()].line);
            findings.push(finding.about(tree.ids.text(result.call_id)));
        }
    }
}

/// Messages are hidden. Reports the leaf if a marker names a wrong one, or if no other fault explains them.
fn find_wrong_leaf(tree: &Tree, intended: &Intended, loaded: &Loaded, findings: &mut Vec<Finding>) {
    let last_message = intended.branch.path.iter().find(|&&node| tree.nodes[node].is_message);
    let misses_last_message = last_message.is_some_and(|&node| !loaded.nodes[node] && !tree.nodes[node].is_swallowed);
    let stale_leaf = Finding::new(Mode::StaleLeaf, Effect::LosesHistory, None);
    if let Some(named) = loaded.named_start
        && misses_last_message
        && intended.branch.path.first() != Some(&named)
    {
        findings.push(stale_leaf.about(tree.ids.text(tree.nodes[named].id)));
    } else if !findings.iter().any(Finding::is_fault) {
        // The agent starts from the last record, which may be a repeat of an early one.
        match findings.iter_mut().rfind(|finding| finding.mode == Mode::RepeatedRecord) {
            Some(repeat) => repeat.effect = Effect::LosesHistory,
            None => findings.push(stale_leaf),
        }
    }
}
