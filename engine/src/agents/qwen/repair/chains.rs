//! The chain of records that Qwen Code would load, and the one that it would load if nothing were damaged.

use std::collections::BTreeMap;

use super::tree::{Kind, Tree};

/// A place where the intended chain goes on, although its record names no parent that is in the file.
pub(super) struct Gap {
    pub child: usize,
    /// The first node that names the lost record, or else `child`. The chain goes on with the node before this one.
    pub before: usize,
}

/// Each chain lists its nodes from the leaf to the root.
pub(super) struct Chains {
    pub loaded: Vec<usize>,
    pub intended: Vec<usize>,
    pub gaps: Vec<Gap>,
    /// The file's last records follow an earlier message than the last. A second process that had the session open
    /// writes such records as it quits.
    pub has_stale_leaf: bool,
    /// Some record is its own ancestor.
    pub has_cycle: bool,
}

impl Chains {
    pub(super) fn of(tree: &Tree) -> Self {
        let is_found = |node: &usize| !tree.nodes[*node].is_swallowed;
        let (loaded, _) = walk(tree, tree.leaf, |node| tree.node_of(tree.nodes[node].parent?).filter(is_found));

        let is_history = |node: &usize| tree.nodes[*node].kind != Kind::Bookkeeping;
        let last_of_history = (0..tree.nodes.len()).rfind(is_history);
        let is_last_swallowed = tree.nodes.last().is_some_and(|node| node.is_swallowed);
        let last = if is_last_swallowed { Some(tree.nodes.len() - 1) } else { tree.leaf };
        let mut chains = Self::intending(tree, last);
        if chains.intended.iter().copied().find(is_history) != last_of_history {
            chains = Self { has_stale_leaf: true, ..Self::intending(tree, last_of_history) };
        }
        Self { loaded, ..chains }
    }

    fn intending(tree: &Tree, leaf: Option<usize>) -> Self {
        // A lost record stood just before its first child. A rewind may have given it others.
        let mut first_child_of_lost = BTreeMap::new();
        for (index, node) in tree.nodes.iter().enumerate() {
            if let Some(lost) = node.parent.filter(|&id| tree.node_of(id).is_none()) {
                first_child_of_lost.entry(lost).or_insert(index);
            }
        }
        let mut gaps = Vec::new();
        let (intended, has_cycle) = walk(tree, leaf, |child| {
            let node = &tree.nodes[child];
            let before = match node.parent {
                Some(id) if tree.node_of(id).is_some() => return tree.node_of(id),
                Some(lost) => *first_child_of_lost.get(&lost)?,
                None if node.kind == Kind::Rewind => return None,
                None => child,
            };
            let parent = before.checked_sub(1)?;
            gaps.push(Gap { child, before });
            Some(parent)
        });
        Self { loaded: Vec::new(), intended, gaps, has_stale_leaf: false, has_cycle }
    }
}

/// The nodes from `leaf` up, and whether the walk has come back to one of them.
fn walk(tree: &Tree, leaf: Option<usize>, mut parent_of: impl FnMut(usize) -> Option<usize>) -> (Vec<usize>, bool) {
    let mut is_visited = vec![false; tree.nodes.len()];
    let mut chain = Vec::new();
    let mut next = leaf;
    while let Some(node) = next {
        if std::mem::replace(&mut is_visited[node], true) {
            return (chain, true);
        }
        chain.push(node);
        next = parent_of(node);
    }
    (chain, false)
}

/// The part of a chain that the model gets: up to its latest compaction, and with that.
pub(super) fn since_compaction<'a>(tree: &Tree, chain: &'a [usize]) -> &'a [usize] {
    match chain.iter().position(|&node| tree.nodes[node].kind == Kind::Compaction) {
        Some(compaction) => &chain[..=compaction],
        None => chain,
    }
}
