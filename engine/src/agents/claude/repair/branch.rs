//! Works out two branches of the tree: the one that the agent would load, and the one that the session was intended
//! to be. In an undamaged transcript they are the same.

use super::tree::{Kind, NamedLeaf, Tree};
use crate::formats::transcript::Mode;
use crate::model::Millis;

/// If a record's parent is lost, the agent takes the record before it instead, provided that the two are about this
/// close in time.
const BRIDGED_WITHIN: Millis = 5_000;

/// For each node, whether the agent would load it. This follows what Claude Code does on a resume.
pub(super) fn loaded_nodes(tree: &Tree) -> Vec<bool> {
    let mut is_loaded = vec![false; tree.nodes.len()];
    let mut next = loaded_leaf(tree);
    while let Some(node) = next
        && !is_loaded[node]
    {
        is_loaded[node] = true;
        next = loaded_parent(tree, node, &is_loaded);
    }
    add_parallel_results(tree, &mut is_loaded);
    for (is_loaded, node) in is_loaded.iter_mut().zip(&tree.nodes) {
        if node.is_swallowed {
            *is_loaded = false;
        }
    }
    is_loaded
}

/// The node that the agent starts loading from.
fn loaded_leaf(tree: &Tree) -> Option<usize> {
    if let Some(pinned) = pinned_leaf(tree) {
        return Some(pinned);
    }
    let last = (0..tree.nodes.len()).rfind(|&node| is_visible(tree, node) && tree.kind_of(node) != Kind::Progress)?;
    // The agent prefers the named leaf, unless the last node only carries on from it.
    if let Some(leaf) = &tree.named_leaf
        && let Some(named) = tree.node_of(leaf.id)
        && is_visible(tree, named)
        && !descends_visibly(tree, last, named)
    {
        return Some(named);
    }
    Some(last)
}

/// The node that the agent loads after `child`, on its way to the root.
fn loaded_parent(tree: &Tree, child: usize, is_loaded: &[bool]) -> Option<usize> {
    let node = &tree.nodes[child];
    if node.parent_id().is_none() || node.is_compaction {
        return None;
    }
    if let Some(parent) = tree.parent_of(child)
        && is_visible(tree, parent)
    {
        return Some(parent);
    }
    // The parent is lost, so the agent tries the record before this one.
    let previous = (0..child).rfind(|&earlier| is_visible(tree, earlier) && !is_loaded[earlier])?;
    let gap = node.time()? - tree.nodes[previous].time()?;
    if (0..=BRIDGED_WITHIN).contains(&gap) { Some(previous) } else { None }
}

/// The branch that the session would be without its damage.
pub(super) struct IntendedBranch {
    /// For each node, whether it is on the branch.
    pub contains: Vec<bool>,
    /// The nodes from the leaf up to the root. The results of parallel calls are on the branch, but not on this path.
    pub path: Vec<usize>,
    pub breaks: Vec<Break>,
}

/// A node on the intended branch that does not name its intended parent.
pub(super) struct Break {
    pub child: usize,
    pub intended_parent: usize,
    pub mode: Mode,
}

/// A tool call on the intended branch that has no result.
pub(super) struct UnansweredCall {
    pub node: usize,
    pub call_id: u32,
    /// The position in the path of the node that the result belongs before. `None` if no message follows the call.
    pub result_belongs_before: Option<usize>,
}

impl IntendedBranch {
    /// Walks from the tree's last node, or from the leaf that the user went back to, up to the root.
    pub(super) fn of(tree: &Tree) -> Self {
        let mut branch = Self { contains: vec![false; tree.nodes.len()], path: Vec::new(), breaks: Vec::new() };
        let mut next = rewound_leaf(tree).or_else(|| branch.last_unused_before(tree, tree.nodes.len()));
        while let Some(node) = next {
            debug_assert!(!branch.contains[node], "the path takes each node once, even if parent ids form a loop");
            branch.contains[node] = true;
            branch.path.push(node);
            next = branch.follow_parent(tree, node);
        }
        add_parallel_results(tree, &mut branch.contains);
        branch
    }

    /// Returns the intended parent of `child`, and notes a break if that is not the parent that it names.
    fn follow_parent(&mut self, tree: &Tree, child: usize) -> Option<usize> {
        let node = &tree.nodes[child];
        let is_root = node.parent_id().is_none() && !node.needs_parent;
        if is_root || node.is_compaction {
            return None;
        }
        let found = match tree.parent_of(child) {
            Some(parent) if !self.contains[parent] => {
                let Some(bypassed) = self.bypassed_node(tree, child, parent) else { return Some(parent) };
                Break { child, intended_parent: bypassed, mode: Mode::ForkedByProgress }
            }
            // The parent is lost, or would close a loop.
            _ => Break { child, intended_parent: self.last_unused_before(tree, child)?, mode: Mode::BrokenParentChain },
        };
        let intended_parent = found.intended_parent;
        self.breaks.push(found);
        Some(intended_parent)
    }

    /// The nearest node before `node` in the file that is part of the history and is not on the branch yet.
    fn last_unused_before(&self, tree: &Tree, node: usize) -> Option<usize> {
        (0..node).rfind(|&earlier| !self.contains[earlier] && tree.kind_of(earlier) != Kind::Progress)
    }

    /// A message may name a progress record as its parent, and so bypass the messages that were logged after that
    /// record. Returns the last of those.
    fn bypassed_node(&self, tree: &Tree, child: usize, parent: usize) -> Option<usize> {
        if tree.kind_of(child) == Kind::Progress || tree.kind_of(parent) != Kind::Progress {
            return None;
        }
        // The fork is the message from which the run of progress records hangs.
        let mut fork = parent;
        while tree.kind_of(fork) == Kind::Progress {
            fork = tree.parent_of(fork).filter(|&earlier| earlier < fork)?;
        }
        // An earlier prompt with the same parent shows that the user went back here on purpose.
        if (parent..child).any(|node| tree.kind_of(node) == Kind::User && tree.parent_of(node) == Some(parent)) {
            return None;
        }
        let last = self.last_unused_before(tree, child)?;
        if last > fork && descends(tree, last, fork) { Some(last) } else { None }
    }

    /// The named leaf, if it would keep the agent from loading the last message of this branch.
    pub(super) fn stale_leaf<'a>(&self, tree: &'a Tree) -> Option<&'a NamedLeaf> {
        let leaf = tree.named_leaf.as_ref()?;
        let named = tree.node_of(leaf.id)?;
        let tip = *self.path.first()?;
        let last_message = *self.path.iter().find(|&&node| tree.nodes[node].is_message)?;
        let agent_starts_there = pinned_leaf(tree).is_some() || !descends_visibly(tree, tip, named);
        if agent_starts_there && !descends(tree, named, last_message) { Some(leaf) } else { None }
    }

    /// The calls on this branch that have no result, in the order of the file.
    pub(super) fn unanswered_calls(&self, tree: &Tree) -> Vec<UnansweredCall> {
        let mut unanswered = Vec::new();
        for &call in &tree.calls {
            if self.contains[call.node()] && !tree.is_answered(call) {
                let result_belongs_before = self.position_after_results(tree, call.node());
                unanswered.push(UnansweredCall { node: call.node(), call_id: call.call_id, result_belongs_before });
            }
        }
        unanswered
    }

    /// The position in the path of the first node after a call's reply and that reply's results, if any message
    /// follows them.
    fn position_after_results(&self, tree: &Tree, call_node: usize) -> Option<usize> {
        // The path runs backwards in time, so the nodes after the call are at the positions before it.
        let later_nodes = self.path.partition_point(|&node| node > call_node);
        let mut positions = (0..later_nodes).rev().peekable();

        // One reply is a run of records, and so are its results. Skip the rest of both.
        while positions.peek().is_some_and(|&position| self.continues_reply(tree, position)) {
            positions.next();
        }
        let kind_at = |position: usize| tree.kind_of(self.path[position]);
        let position = positions.find(|&position| !matches!(kind_at(position), Kind::ToolResult | Kind::Progress))?;

        let message_follows = (0..=position).rev().any(|later| matches!(kind_at(later), Kind::User | Kind::Assistant));
        if message_follows { Some(position) } else { None }
    }

    /// Whether the node at this position of the path is a reply that names the node before it in time as its parent.
    fn continues_reply(&self, tree: &Tree, position: usize) -> bool {
        let node = self.path[position];
        let node_before = self.path.get(position + 1).copied();
        tree.kind_of(node) == Kind::Assistant && tree.parent_of(node) == node_before
    }
}

/// The leaf that an explicit `last-prompt` record names, if no node follows that record. The agent always obeys it.
fn pinned_leaf(tree: &Tree) -> Option<usize> {
    let leaf = tree.named_leaf.as_ref()?;
    if leaf.is_explicit && leaf.nodes_before == tree.nodes.len() { tree.node_of(leaf.id) } else { None }
}

/// The pinned leaf, if the user went back to it on purpose.
pub(super) fn rewound_leaf(tree: &Tree) -> Option<usize> {
    if tree.named_leaf.as_ref()?.is_rewound { pinned_leaf(tree) } else { None }
}

/// Adds the results of parallel calls to a branch. They are children of a reply on the path without being on the path
/// themselves, and the agent loads them too.
fn add_parallel_results(tree: &Tree, is_on_branch: &mut [bool]) {
    for node in 0..tree.nodes.len() {
        if let Some(parent) = tree.parent_of(node)
            && is_on_branch[parent]
            && tree.kind_of(parent) == Kind::Assistant
            && matches!(tree.kind_of(node), Kind::ToolResult | Kind::Assistant)
        {
            is_on_branch[node] = true;
        }
    }
}

/// Whether the agent sees a node. It does not if damage comes before the node on its line.
fn is_visible(tree: &Tree, node: usize) -> bool {
    !tree.nodes[node].is_swallowed
}

/// Whether `node` is `ancestor`, or descends from it.
fn descends(tree: &Tree, node: usize, ancestor: usize) -> bool {
    descends_through(tree, node, ancestor, |_| true)
}

/// Like [`descends`], through only those nodes that the agent can see.
fn descends_visibly(tree: &Tree, node: usize, ancestor: usize) -> bool {
    descends_through(tree, node, ancestor, |parent| is_visible(tree, parent))
}

/// Like [`descends`], through only those parents that `can_pass` accepts.
fn descends_through(tree: &Tree, mut node: usize, ancestor: usize, can_pass: impl Fn(usize) -> bool) -> bool {
    while node > ancestor {
        match tree.parent_of(node) {
            // Only a parent that is earlier in the file is followed, so a loop of ids cannot trap this.
            Some(parent) if parent < node && can_pass(parent) => node = parent,
            _ => return false,
        }
    }
    node == ancestor
}
