//! Lists what is wrong with a tree, and counts the messages that a resume would load.

use super::branch::{IntendedBranch, loaded_nodes};
use super::tree::{Kind, Tree};
use crate::formats::transcript::{Diagnosis, Effect, Finding, Mode};
use crate::model::Messages;

pub(super) fn diagnose(tree: &Tree) -> Diagnosis {
    let intended = IntendedBranch::of(tree);
    let messages = count_messages(tree, &intended);

    let mut findings = Vec::new();
    find_damaged_lines(tree, &intended, &mut findings);
    find_breaks(tree, &intended, &mut findings);
    find_unpaired_tool_blocks(tree, &intended, &mut findings);
    if messages.held() == 0 {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    }
    findings.sort_by_key(|finding| finding.line.unwrap_or(u32::MAX));

    let prompts = tree.nodes.iter().filter(|node| node.kind == Kind::User).count();
    Diagnosis { findings, messages, entries: tree.records, prompts, ..Diagnosis::default() }
}

/// A message on the intended branch that would not be loaded is hidden. One on any other branch is set aside.
fn count_messages(tree: &Tree, intended: &IntendedBranch) -> Messages {
    let is_loaded = loaded_nodes(tree);
    let mut messages = Messages::default();
    for (index, node) in tree.nodes.iter().enumerate() {
        if !node.is_message {
            continue;
        }
        if is_loaded[index] {
            messages.loaded += 1;
        } else if intended.contains[index] {
            messages.hidden += 1;
        } else {
            messages.set_aside += 1;
        }
    }
    messages
}

fn find_damaged_lines(tree: &Tree, intended: &IntendedBranch, findings: &mut Vec<Finding>) {
    for &line in &tree.damaged_lines {
        findings.push(Finding::new(Mode::MalformedLines, Effect::SelfMended, line));
    }
    for (index, node) in tree.nodes.iter().enumerate() {
        if node.is_swallowed && intended.contains[index] {
            findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, node.line));
        }
    }
}

fn find_breaks(tree: &Tree, intended: &IntendedBranch, findings: &mut Vec<Finding>) {
    for found in &intended.breaks {
        let child = &tree.nodes[found.child];
        // If the line before is damaged, it held the lost parent, and is the one to report.
        let previous_line = child.line - 1;
        let was_on_previous_line =
            found.mode == Mode::BrokenParentChain && tree.damaged_lines.binary_search(&previous_line).is_ok();
        let line = if was_on_previous_line { previous_line } else { child.line };
        findings.push(Finding::new(found.mode, Effect::LosesHistory, line).about(tree.ids.text(child.id)));
    }
    if let Some(leaf) = intended.stale_leaf(tree) {
        findings.push(Finding::new(Mode::StaleLeaf, Effect::LosesHistory, None).about(tree.ids.text(leaf.id)));
    }
}

fn find_unpaired_tool_blocks(tree: &Tree, intended: &IntendedBranch, findings: &mut Vec<Finding>) {
    for call in intended.unanswered_calls(tree) {
        // The agent closes an unanswered call by itself only at the end of the session.
        let effect = if call.result_belongs_before.is_some() { Effect::LosesHistory } else { Effect::SelfMended };
        let line = tree.nodes[call.node].line;
        findings.push(Finding::new(Mode::MissingToolResults, effect, line).about(tree.ids.text(call.call_id)));
    }
    for &result in &tree.results {
        if intended.contains[result.node()] && tree.is_stray(result) {
            let finding = Finding::new(Mode::StrayToolResult, Effect::SelfMended, tree.nodes[result.node()].line);
            findings.push(finding.about(tree.ids.text(result.call_id)));
        }
    }
}
