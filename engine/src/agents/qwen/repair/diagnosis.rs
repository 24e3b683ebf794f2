//! Lists what is wrong with a tree, and counts the messages that a resume would load.

use std::collections::BTreeSet;

use super::chains::{Chains, since_compaction};
use super::tree::{Kind, Tree};
use crate::formats::transcript::{Diagnosis, Effect, Finding, Mode};
use crate::model::Messages;

pub(super) fn diagnose(tree: &Tree) -> Diagnosis {
    let chains = Chains::of(tree);
    let mut diagnosis = Diagnosis {
        findings: Vec::from_iter(tree.unknown.clone()),
        messages: count_messages(tree, &chains),
        entries: tree.records,
        prompts: tree.nodes.iter().filter(|node| node.kind == Kind::Prompt).count(),
        ..Diagnosis::default()
    };
    let findings = &mut diagnosis.findings;
    for damage in &tree.damage {
        // Qwen Code would append its next record to the fragment, never find it again, and so lose all before it.
        let is_open_fragment = !damage.has_line_end && damage.first_fragment.is_some();
        let effect = if is_open_fragment { Effect::LosesHistory } else { Effect::SelfMended };
        findings.push(Finding::new(Mode::MalformedLines, effect, damage.line));
    }
    find_breaks(tree, &chains, findings);
    if tree.nodes.is_empty() {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    }
    if let Some(foreign) = tree.foreign_sessions.first() {
        findings.push(Finding::new(Mode::ForeignRecord, Effect::StopsAgent, foreign.line));
        diagnosis.load_nothing();
    }
    diagnosis.findings.sort_by_key(|finding| finding.line.unwrap_or(u32::MAX));
    diagnosis
}

/// A message that only a repair would make the agent load is hidden. Any other that is not loaded is set aside.
fn count_messages(tree: &Tree, chains: &Chains) -> Messages {
    let mut is_loaded = vec![false; tree.nodes.len()];
    for &node in since_compaction(tree, &chains.loaded) {
        is_loaded[node] = true;
    }
    // Where the summary is not loaded, what it stands for is hidden with it.
    let wanted = since_compaction(tree, &chains.intended);
    let has_summary = wanted.last().is_some_and(|&node| is_loaded[node]);
    let wanted = if has_summary { wanted } else { &chains.intended };

    let count =
        |nodes: &mut dyn Iterator<Item = usize>| nodes.filter(|&node| tree.nodes[node].is_message()).count() as u64;
    let loaded = count(&mut (0..tree.nodes.len()).filter(|&node| is_loaded[node]));
    let hidden = count(&mut wanted.iter().copied().filter(|&node| !is_loaded[node]));
    Messages { loaded, hidden, set_aside: count(&mut (0..tree.nodes.len())) - loaded - hidden }
}

fn find_breaks(tree: &Tree, chains: &Chains, findings: &mut Vec<Finding>) {
    let wanted = since_compaction(tree, &chains.intended);
    for node in wanted.iter().map(|&node| &tree.nodes[node]).filter(|node| node.is_swallowed) {
        findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, node.line));
    }
    let needs_parent: BTreeSet<usize> = match chains.gaps[..] {
        [] => BTreeSet::new(),
        _ => wanted.iter().copied().filter(|&node| tree.nodes[node].kind != Kind::Compaction).collect(),
    };
    for gap in &chains.gaps {
        let child = &tree.nodes[gap.child];
        let effect = if needs_parent.contains(&gap.child) { Effect::LosesHistory } else { Effect::SelfMended };
        // If the line before is damaged, it held the lost parent, and is the one to report.
        let was_on_previous_line = tree.damage.binary_search_by_key(&(child.line - 1), |damage| damage.line).is_ok();
        let line = child.line - u32::from(was_on_previous_line);
        findings.push(Finding::new(Mode::BrokenParentChain, effect, line).about(tree.ids.text(child.id)));
    }
    if chains.has_stale_leaf {
        findings.push(Finding::new(Mode::StaleLeaf, Effect::LosesHistory, None));
    }
    if chains.has_cycle {
        findings.push(Finding::new(Mode::UnknownRecord, Effect::Unknown, None).about("a cycle of parents".into()));
    }
}
