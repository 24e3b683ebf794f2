//! Works out what Claude Code gives its model on a resume. `tests/real/loading.py` compares this with the real one.

use std::collections::BTreeMap;

use super::branch::Branch;
use super::tree::{Kind, Node, Repeat, Tree};
use crate::model::Millis;

/// If a record's parent is lost, the agent takes the record before it instead, provided that the two are about this
/// close in time.
const BRIDGED_WITHIN: Millis = 5_000;

pub(super) struct Loaded {
    /// For each node, whether the model gets it.
    pub nodes: Vec<bool>,
    /// The node that the agent starts from, if a `last-prompt` record has decided that.
    pub named_start: Option<usize>,
    /// The last node of the branch.
    pub leaf: Option<usize>,
}

impl Loaded {
    pub(super) fn of(tree: &Tree) -> Self {
        let view = View::of(tree);
        let named_start = view.named_start();
        let mut path = view.path_from(named_start.or_else(|| view.own_start()));
        let is_message = |node: &usize| !matches!(view.record(*node).kind, Kind::Progress | Kind::Other);
        if !path.iter().any(is_message) {
            let messages = (0..tree.nodes.len()).filter(|node| view.sees(*node) && is_message(node));
            path = view.path_from(messages.max_by_key(|&node| view.record(node).time()));
        }
        if tree.named_leaf.as_ref().is_some_and(|leaf| leaf.id.is_none() && leaf.is_last) {
            path.clear();
        }

        let leaf = path.first().copied();
        let mut branch = Branch::around(tree, path);
        for (node, is_loaded) in branch.contains.iter_mut().enumerate() {
            *is_loaded &= view.sees(node) && view.record(node).kind == tree.kind_of(node);
        }
        let pairing = branch.pair_tool_blocks(tree);
        let nodes = (0..tree.nodes.len()).map(|node| branch.contains[node] && !pairing.leaves_out(tree, node));
        Self { nodes: nodes.collect(), named_start, leaf }
    }
}

/// The node and its ancestors as the agent sees them, up to the first gap. A loop of ids makes this endless.
pub(super) fn lineage(tree: &Tree, node: usize) -> impl Iterator<Item = usize> {
    let view = View::of(tree);
    std::iter::successors(Some(node), move |&child| match view.parent_of(child) {
        Ancestor::Node(parent) => Some(parent),
        Ancestor::None | Ancestor::Lost => None,
    })
}

/// The tree as the agent sees it. It keeps one record for each id, which is the last that it can read.
struct View<'a> {
    tree: &'a Tree,
    /// The last such copy of each node that was repeated.
    copies: BTreeMap<usize, &'a Node>,
    /// The repeats of progress records, by their original and their offset. The agent keeps these records apart.
    progress_copies: BTreeMap<(usize, u64), &'a Node>,
}

impl<'a> View<'a> {
    fn of(tree: &'a Tree) -> Self {
        let mut view = Self { tree, copies: BTreeMap::new(), progress_copies: BTreeMap::new() };
        for Repeat { original, copy, .. } in tree.repeats.iter().filter(|repeat| !repeat.copy.is_swallowed) {
            if copy.kind == Kind::Progress {
                view.progress_copies.insert((*original, copy.start), copy);
            } else {
                view.copies.insert(*original, copy);
            }
        }
        view
    }

    fn record(&self, node: usize) -> &'a Node {
        self.copies.get(&node).copied().unwrap_or(&self.tree.nodes[node])
    }

    fn node_of(&self, id: u32) -> Option<usize> {
        let reuses = self.tree.reused_ids.range((id, 0)..=(id, usize::MAX)).map(|(&(_, node), _)| node);
        self.tree.node_of(id).into_iter().chain(reuses.rev()).find(|&node| !self.record(node).is_swallowed)
    }

    fn sees(&self, node: usize) -> bool {
        is_in_history(self.record(node)) && self.node_of(self.tree.nodes[node].id) == Some(node)
    }

    /// The parent that a node names, or the nearest ancestor of that which is no progress record.
    fn parent_of(&self, child: usize) -> Ancestor {
        let mut record = self.record(child);
        loop {
            let Some(id) = record.parent_id().filter(|_| !record.is_compaction) else { return Ancestor::None };
            let Some(parent) = self.node_of(id) else { return Ancestor::Lost };
            if self.record(parent).kind != Kind::Progress {
                return Ancestor::Node(parent);
            }
            // The agent passes over progress as it reads, so only what came before the record counts.
            let copy = self.progress_copies.range((parent, 0)..(parent, record.start)).next_back();
            let progress = copy.map_or(self.record(parent), |(_, copy)| copy);
            if progress.start >= record.start {
                return Ancestor::Lost;
            }
            record = progress;
        }
    }

    fn descends(&self, mut node: usize, ancestor: usize) -> bool {
        // The limit ends a loop of ids.
        for _ in 0..self.tree.nodes.len() {
            if node == ancestor {
                return true;
            }
            let Ancestor::Node(parent) = self.parent_of(node) else { break };
            node = parent;
        }
        false
    }

    /// The node of the last record in the file.
    fn last_written(&self) -> Option<usize> {
        let last_node = self.tree.nodes.iter().rposition(is_in_history);
        match self.tree.repeats.iter().rfind(|repeat| is_in_history(&repeat.copy)) {
            Some(repeat) if Some(repeat.nodes_before) > last_node => Some(repeat.original),
            _ => last_node,
        }
    }

    /// The named leaf, unless the last record only carries on from it.
    fn named_start(&self) -> Option<usize> {
        let leaf = self.tree.named_leaf.as_ref()?;
        let named = self.node_of(leaf.id?).filter(|&node| self.sees(node))?;
        let is_pinned = leaf.is_explicit && leaf.is_last;
        if is_pinned || !self.descends(self.last_written()?, named) { Some(named) } else { None }
    }

    /// The last record. If no leaf was ever named, the agent prefers the latest in time of its descendants.
    fn own_start(&self) -> Option<usize> {
        let last = self.last_written()?;
        let has_later = (0..self.tree.nodes.len()).any(|node| self.record(node).time() > self.record(last).time());
        if self.tree.named_leaf.is_some() || !has_later {
            return Some(last);
        }
        let mut children: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for node in (0..self.tree.nodes.len()).filter(|&node| self.sees(node)) {
            if let Ancestor::Node(parent) = self.parent_of(node) {
                children.entry(parent).or_default().push(node);
            }
        }
        let mut latest = last;
        let mut pending = vec![last];
        while let Some(node) = pending.pop() {
            if self.record(node).time() > self.record(latest).time() {
                latest = node;
            }
            pending.extend(children.remove(&node).unwrap_or_default());
        }
        Some(latest)
    }

    fn path_from(&self, leaf: Option<usize>) -> Vec<usize> {
        let mut path = Vec::new();
        let mut is_on_path = vec![false; self.tree.nodes.len()];
        let mut next = leaf;
        while let Some(node) = next {
            is_on_path[node] = true;
            path.push(node);
            next = match self.parent_of(node) {
                Ancestor::None => None,
                Ancestor::Node(parent) if !is_on_path[parent] => Some(parent),
                _ => self.record_just_before(node, &is_on_path),
            };
        }
        path
    }

    /// The record that the agent tries in place of a parent that is lost, or that would close a loop.
    fn record_just_before(&self, child: usize, is_on_path: &[bool]) -> Option<usize> {
        let previous = (0..child).rfind(|&earlier| self.sees(earlier) && !is_on_path[earlier])?;
        let gap = self.record(child).time()? - self.record(previous).time()?;
        if (0..=BRIDGED_WITHIN).contains(&gap) { Some(previous) } else { None }
    }
}

enum Ancestor {
    None,
    Lost,
    Node(usize),
}

fn is_in_history(record: &Node) -> bool {
    !record.is_swallowed && record.kind != Kind::Progress
}
