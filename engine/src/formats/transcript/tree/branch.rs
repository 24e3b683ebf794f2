//! The branch that the agent would load, and the one that the conversation really is.

use super::{Kind, Leaf, NONE, Tree};
use crate::formats::transcript::Mode;
use crate::model::Millis;

/// The agent crosses a gap by itself if the records on its two sides are about this close in time.
const BRIDGED_WITHIN: Millis = 5_000;

/// A record that must be joined to `parent`.
pub(super) struct Link {
    pub child: usize,
    pub parent: usize,
    pub mode: Mode,
}

pub(super) struct Branch {
    /// For each node, whether it is on it.
    pub nodes: Vec<bool>,
    /// From the leaf up.
    pub path: Vec<usize>,
    pub links: Vec<Link>,
}

/// A call without a result.
pub(super) struct Orphan {
    pub node: usize,
    pub id: u32,
    /// The place in the path before which its result belongs, unless the conversation ends there.
    pub before: Option<usize>,
}

impl Tree {
    fn parent(&self, node: usize) -> Option<usize> {
        self.node_of(self.nodes[node].parent)
    }

    /// Follows parents while they go back in the file, as far as `floor`.
    fn descends(&self, mut node: usize, floor: usize, is_visible: impl Fn(usize) -> bool) -> bool {
        while let Some(parent) = self.parent(node).filter(|&parent| node > floor && parent < node && is_visible(parent))
        {
            node = parent;
        }
        node == floor
    }

    fn previous(&self, node: usize, taken: &[bool]) -> Option<usize> {
        (0..node).rev().find(|&earlier| !taken[earlier] && self.nodes[earlier].kind != Kind::Progress)
    }

    /// The results of parallel calls hang off the path, and are loaded with it.
    fn add_siblings(&self, branch: &mut [bool]) {
        for (index, node) in self.nodes.iter().enumerate() {
            let follows_call =
                self.parent(index).is_some_and(|it| branch[it] && self.nodes[it].kind == Kind::Assistant);
            branch[index] |= follows_call && matches!(node.kind, Kind::ToolResult | Kind::Assistant);
        }
    }

    /// The leaf that a `last-prompt` names, if no record follows that.
    fn pinned(&self, is_wanted: impl Fn(&Leaf) -> bool) -> Option<usize> {
        self.leaf
            .as_ref()
            .filter(|leaf| leaf.after == self.nodes.len() && is_wanted(leaf))
            .and_then(|leaf| self.node_of(leaf.id))
    }

    pub(super) fn pinned_on_purpose(&self) -> Option<usize> {
        self.pinned(|leaf| leaf.is_explicit && leaf.is_rewound)
    }

    pub(super) fn loaded_branch(&self) -> Vec<bool> {
        let is_visible = |node: usize| !self.nodes[node].is_swallowed;
        let last =
            (0..self.nodes.len()).rev().find(|&node| is_visible(node) && self.nodes[node].kind != Kind::Progress);
        let named = self.leaf.as_ref().and_then(|leaf| self.node_of(leaf.id)).filter(|&leaf| is_visible(leaf));
        let passed_over = named.zip(last).filter(|&(named, last)| !self.descends(last, named, is_visible));
        let mut next = self.pinned(|leaf| leaf.is_explicit).or(passed_over.map(|(named, _)| named)).or(last);
        let mut branch = vec![false; self.nodes.len()];
        while let Some(index) = next.filter(|&index| !branch[index]) {
            branch[index] = true;
            let node = &self.nodes[index];
            let is_close = |earlier: &usize| {
                let span = node.at.zip(self.nodes[*earlier].at).map(|(at, earlier)| at.get() - earlier.get());
                span.is_some_and(|span| (0..=BRIDGED_WITHIN).contains(&span))
            };
            let bridged = || (0..index).rev().find(|&earlier| is_visible(earlier) && !branch[earlier]).filter(is_close);
            let is_root = node.parent == NONE || node.is_boundary;
            next =
                if is_root { None } else { self.parent(index).filter(|&parent| is_visible(parent)).or_else(bridged) };
        }
        self.add_siblings(&mut branch);
        branch.iter_mut().zip(&self.nodes).for_each(|(is_on, node)| *is_on &= !node.is_swallowed);
        branch
    }

    pub(super) fn meant_branch(&self) -> Branch {
        let mut branch = Branch { nodes: vec![false; self.nodes.len()], path: Vec::new(), links: Vec::new() };
        let mut next = self.pinned_on_purpose().or_else(|| self.previous(self.nodes.len(), &branch.nodes));
        while let Some(child) = next {
            branch.nodes[child] = true;
            branch.path.push(child);
            let node = &self.nodes[child];
            let previous = || self.previous(child, &branch.nodes);
            let (parent, fault) = match self.parent(child).filter(|&parent| !branch.nodes[parent]) {
                _ if node.is_boundary || node.parent == NONE && !node.needs_parent => (None, None),
                None => (previous(), Some(Mode::BrokenParentChain)),
                Some(parent) => match self.bypassed(child, parent, &branch.nodes) {
                    Some(bypassed) => (Some(bypassed), Some(Mode::ForkedByProgress)),
                    None => (Some(parent), None),
                },
            };
            branch.links.extend(parent.zip(fault).map(|(parent, mode)| Link { child, parent, mode }));
            next = parent;
        }
        self.add_siblings(&mut branch.nodes);
        branch
    }

    /// The last record of a branch that `child` has left out, by following progress records from further back.
    fn bypassed(&self, child: usize, parent: usize, taken: &[bool]) -> Option<usize> {
        if self.nodes[child].kind == Kind::Progress || self.nodes[parent].kind != Kind::Progress {
            return None;
        }
        let mut anchor = parent;
        while self.nodes[anchor].kind == Kind::Progress {
            anchor = self.parent(anchor).filter(|&earlier| earlier < anchor)?;
        }
        // A sibling shows that the user went back here on purpose.
        let has_sibling =
            (parent..child).any(|it| self.nodes[it].kind == Kind::User && self.parent(it) == Some(parent));
        self.previous(child, taken)
            .filter(|&last| last > anchor && !has_sibling && self.descends(last, anchor, |_| true))
    }

    /// The leaf on record, if it keeps the agent from the end of the conversation.
    pub(super) fn stale_leaf(&self, meant: &Branch) -> Option<&Leaf> {
        let (leaf, &tip) = (self.leaf.as_ref()?, meant.path.first()?);
        let named = self.node_of(leaf.id)?;
        let is_pinned = self.pinned(|leaf| leaf.is_explicit).is_some();
        let is_stale = is_pinned || !self.descends(tip, named, |node| !self.nodes[node].is_swallowed);
        let is_reached = |node: usize| node == named || self.descends(named, node, |_| true);
        let last_message = meant.path.iter().find(|&&node| self.nodes[node].is_message)?;
        (is_stale && !is_reached(*last_message)).then_some(leaf)
    }

    pub(super) fn orphans(&self, meant: &Branch) -> Vec<Orphan> {
        let calls =
            self.calls.iter().filter(|&&(node, id)| meant.nodes[node as usize] && !self.named[id as usize].is_answered);
        let orphan = |&(node, id): &(u32, u32)| {
            let node = node as usize;
            let later = (0..meant.path.partition_point(|&it| it > node)).rev();
            let kind = |place: &usize| self.nodes[meant.path[*place]].kind;
            // One reply is a run of records, and so are its results.
            let is_same_reply = |place: &usize| {
                kind(place) == Kind::Assistant && self.parent(meant.path[*place]) == meant.path.get(place + 1).copied()
            };
            let mut rest = later
                .skip_while(is_same_reply)
                .skip_while(|it| matches!(kind(it), Kind::ToolResult | Kind::Progress))
                .peekable();
            let before =
                rest.peek().copied().filter(|_| rest.any(|it| matches!(kind(&it), Kind::User | Kind::Assistant)));
            Orphan { node, id, before }
        };
        calls.map(orphan).collect()
    }
}
