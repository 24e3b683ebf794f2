//! Works out the branch that the session would be without its damage. In an undamaged transcript, that is the one
//! which the agent loads.

use super::branch::{Branch, Pairing};
use super::tree::{Kind, ToolBlock, Tree};
use crate::formats::transcript::Mode;

pub(super) struct Intended {
    pub branch: Branch,
    pub pairing: Pairing,
    pub breaks: Vec<Break>,
    /// The results that came after a later reply. They are intended to be beside the path, with their calls.
    pub late_results: Vec<ToolBlock>,
}

/// A node of the path that does not name the node before it as its parent.
pub(super) struct Break {
    pub child: usize,
    pub mode: Mode,
}

impl Intended {
    pub(super) fn of(tree: &Tree) -> Self {
        let mut branch = branch_to_tip(tree);
        let mut pairing = branch.pair_tool_blocks(tree);
        let late_results = std::mem::take(&mut pairing.late_results);
        let is_late = |node: usize| late_results.binary_search_by_key(&node, |result| result.node()).is_ok();
        if !late_results.is_empty() {
            branch.path.retain(|&node| !is_late(node));
            pairing = branch.pair_tool_blocks(tree);
        }

        let mut breaks = Vec::new();
        for (&child, &intended_parent) in branch.path.iter().zip(branch.path.iter().skip(1)) {
            let mode = match tree.parent_of(child) {
                Some(parent) if parent == intended_parent => continue,
                Some(parent) if is_late(parent) => Mode::OrderingViolation,
                Some(parent) if tree.kind_of(parent) == Kind::Progress => Mode::ForkedByProgress,
                _ => Mode::BrokenParentChain,
            };
            breaks.push(Break { child, mode });
        }
        Self { branch, pairing, breaks, late_results }
    }

    pub(super) fn contains(&self, node: usize) -> bool {
        self.branch.contains[node]
    }

    /// Whether the agent confuses a node of the branch with a later one that has the same id.
    pub(super) fn has_reused_id(&self, tree: &Tree, id: u32) -> bool {
        let mut nodes = tree.reused_ids.range((id, 0)..=(id, usize::MAX)).rev().skip(1);
        nodes.any(|(&(_, node), _)| self.contains(node))
    }
}

/// Whether the user has gone back to the named leaf on purpose, and the agent has written nothing since.
pub(super) fn is_rewound(tree: &Tree) -> bool {
    let Some(leaf) = &tree.named_leaf else { return false };
    leaf.is_rewound && leaf.is_explicit && leaf.is_last && leaf.id.is_none_or(|id| tree.node_of(id).is_some())
}

/// The branch that ends with the leaf that the user went back to, or else with the session's last message.
fn branch_to_tip(tree: &Tree) -> Branch {
    let branch_to = |tip| Branch::around(tree, Walk::up_from(tree, tip));
    if is_rewound(tree) {
        return branch_to(tree.named_leaf.as_ref().and_then(|leaf| tree.node_of(leaf.id?)));
    }
    let branch = branch_to(tree.nodes.iter().rposition(|node| node.kind != Kind::Progress));
    match bypassed_message(tree, &branch) {
        Some(message) => branch_to(Some(last_descendant(tree, message))),
        None => branch,
    }
}

/// The last prompt or reply, if the branch misses it because it ends in a result that was written late.
///
/// A branch that ends in any other record is left alone: `/rewind` writes nothing, so that may be the user's choice.
fn bypassed_message(tree: &Tree, branch: &Branch) -> Option<usize> {
    let ends_in_result = tree.kind_of(*branch.path.first()?) == Kind::ToolResult;
    let last = tree.nodes.iter().rposition(|node| matches!(node.kind, Kind::User | Kind::Assistant))?;
    if ends_in_result && !branch.contains[last] { Some(last) } else { None }
}

/// The last node of the file that descends from `ancestor` and is part of the history, or else `ancestor`.
fn last_descendant(tree: &Tree, ancestor: usize) -> usize {
    let mut descends = vec![false; tree.nodes.len()];
    descends[ancestor] = true;
    let mut last = ancestor;
    for node in ancestor + 1..tree.nodes.len() {
        descends[node] = tree.parent_of(node).is_some_and(|parent| descends[parent]);
        if descends[node] && tree.kind_of(node) != Kind::Progress {
            last = node;
        }
    }
    last
}

/// A walk from a leaf up to the root, across whatever breaks the chain of parents.
struct Walk<'a> {
    tree: &'a Tree,
    is_visited: Vec<bool>,
}

impl<'a> Walk<'a> {
    fn up_from(tree: &'a Tree, leaf: Option<usize>) -> Vec<usize> {
        let mut walk = Self { tree, is_visited: vec![false; tree.nodes.len()] };
        let mut path = Vec::new();
        let mut next = leaf;
        while let Some(node) = next {
            debug_assert!(!walk.is_visited[node], "the path takes each node once, even if parent ids form a loop");
            walk.is_visited[node] = true;
            path.push(node);
            next = walk.intended_parent(node);
        }
        path
    }

    fn intended_parent(&self, child: usize) -> Option<usize> {
        let node = &self.tree.nodes[child];
        let is_root = node.parent_id().is_none() && !node.needs_parent;
        if is_root || node.is_compaction {
            return None;
        }
        match self.tree.parent_of(child) {
            Some(parent) if !self.is_visited[parent] => Some(self.bypassed_node(child, parent).unwrap_or(parent)),
            // The parent is lost, or would close a loop.
            _ => self.last_unvisited_before(child),
        }
    }

    /// The nearest node before `node` in the file that is part of the history and is not on the path yet.
    fn last_unvisited_before(&self, node: usize) -> Option<usize> {
        (0..node).rfind(|&earlier| !self.is_visited[earlier] && self.tree.kind_of(earlier) != Kind::Progress)
    }

    /// A node's parent if that is earlier in the file, or else the node that it would be joined to.
    fn earlier_parent(&self, node: usize) -> Option<usize> {
        self.tree.parent_of(node).filter(|&parent| parent < node).or_else(|| self.last_unvisited_before(node))
    }

    /// The last of the messages that `child` bypasses by naming `parent`.
    fn bypassed_node(&self, child: usize, parent: usize) -> Option<usize> {
        self.bypassed_by_progress(child, parent).or_else(|| self.bypassed_call(child, parent))
    }

    /// A message may name a progress record as its parent, and so bypass the messages that were logged after that
    /// record.
    fn bypassed_by_progress(&self, child: usize, parent: usize) -> Option<usize> {
        let tree = self.tree;
        if tree.kind_of(child) == Kind::Progress || tree.kind_of(parent) != Kind::Progress {
            return None;
        }
        // The fork is the message from which the run of progress records hangs.
        let mut fork = parent;
        while tree.kind_of(fork) == Kind::Progress {
            fork = self.earlier_parent(fork)?;
        }
        // An earlier prompt with the same parent shows that the user went back here on purpose.
        if (parent..child).any(|node| tree.kind_of(node) == Kind::User && tree.parent_of(node) == Some(parent)) {
            return None;
        }
        let last = self.last_unvisited_before(child)?;
        // The agent finds the rest of the fork's own reply, and the results of that, by itself.
        let is_other_message = |node: usize| match tree.kind_of(node) {
            Kind::Assistant => tree.nodes[node].reply != tree.nodes[fork].reply,
            kind => kind == Kind::User,
        };
        let mut bypasses_message = false;
        let mut node = last;
        while node > fork {
            bypasses_message |= is_other_message(node);
            node = self.earlier_parent(node)?;
        }
        if node == fork && bypasses_message { Some(last) } else { None }
    }

    /// A result may name a parent from before its call's reply, which would leave both out.
    fn bypassed_call(&self, child: usize, parent: usize) -> Option<usize> {
        let tree = self.tree;
        if tree.kind_of(child) != Kind::ToolResult {
            return None;
        }
        let result = tree.results_of(child).next()?;
        let call = tree.node_of(result.call_id).filter(|&call| call < child && !self.is_visited[call])?;
        let reply_before_parent = (0..=parent).rfind(|&node| tree.kind_of(node) == Kind::Assistant);
        let is_within_reply = reply_before_parent.is_some_and(|node| tree.nodes[node].reply == tree.nodes[call].reply);
        if parent < call && !is_within_reply { Some(call) } else { None }
    }
}
