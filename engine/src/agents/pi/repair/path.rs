//! Which records pi loads, and which it would load after a repair. Both are lists of indexes into the tree's nodes.

use std::collections::BTreeSet;

use super::tree::{Id, Kind, Reference, Tree};

/// What pi makes of the file as it is.
pub(super) struct Actual {
    /// The records that the model gets.
    pub context: Vec<usize>,
    /// The node at which the path runs into itself. pi then never finishes loading.
    pub cycle: Option<usize>,
    /// The first node of the path on which pi fails.
    pub empty_message: Option<usize>,
}

/// What pi would make of the repaired file.
#[derive(Default)]
pub(super) struct Intended {
    pub context: Vec<usize>,
    /// Each node whose parent is lost, with the node that takes that one's place. The latest comes first.
    pub rejoined: Vec<(usize, Option<usize>)>,
    /// A compaction's mention of a lost record, and the node that takes that one's place.
    pub first_kept: Option<(Reference, usize)>,
    /// Tool results whose call is lost. The model's API refuses those.
    pub stray_results: BTreeSet<usize>,
}

pub(super) fn actual(tree: &Tree) -> Actual {
    let parsed: Vec<usize> = (0..tree.nodes.len()).filter(|&index| !tree.nodes[index].is_swallowed).collect();
    let (mut path, cycle) = if tree.is_linear { (parsed, None) } else { follow_parents(tree, &parsed) };
    for index in &mut path {
        if let Kind::Repeat(first) = tree.nodes[*index].kind {
            *index = first;
        }
    }
    let empty_message = path.iter().copied().find(|&index| matches!(tree.nodes[index].kind, Kind::Empty));
    let start =
        last_compaction(tree, &path).map_or(0, |compaction| compaction.kept_from.unwrap_or(compaction.position));
    Actual { context: without_omitted(tree, &path[start..]), cycle, empty_message }
}

fn follow_parents(tree: &Tree, parsed: &[usize]) -> (Vec<usize>, Option<usize>) {
    let mut last_with_id = vec![None; tree.ids.len()];
    for &index in parsed {
        if let Some(id) = tree.nodes[index].id {
            last_with_id[id as usize] = Some(index);
        }
    }
    let mut is_visited = vec![false; tree.nodes.len()];
    let mut path = Vec::new();
    let mut next = parsed.last().copied();
    while let Some(index) = next
        && !is_visited[index]
    {
        is_visited[index] = true;
        path.push(index);
        next = tree.nodes[index].parent.as_ref().and_then(|parent| last_with_id[parent.id as usize]);
    }
    let cycle = next.and(path.last().copied());
    path.reverse();
    (path, cycle)
}

pub(super) fn intended(tree: &Tree) -> Intended {
    let with_strays = intended_without(tree, BTreeSet::new());
    let stray_results = stray_results(tree, &with_strays.context);
    if stray_results.is_empty() { with_strays } else { intended_without(tree, stray_results) }
}

fn intended_without(tree: &Tree, stray_results: BTreeSet<usize>) -> Intended {
    let mut is_free: Vec<bool> = tree.nodes.iter().map(|node| node.is_sound()).collect();
    for &index in &stray_results {
        is_free[index] = false;
    }
    let mut intended = Intended { stray_results, ..Intended::default() };
    let mut path = Vec::new();
    let mut next = is_free.iter().rposition(|&is_free| is_free);
    while let Some(index) = next {
        is_free[index] = false;
        path.push(index);
        let previous = || is_free[..index].iter().rposition(|&is_free| is_free);
        next = match &tree.nodes[index].parent {
            _ if tree.is_linear => previous(),
            None => None,
            Some(parent) => tree.first_with(parent.id).filter(|&parent| is_free[parent]).or_else(|| {
                // The lost record most likely followed the one before it in the file.
                intended.rejoined.push((index, previous()));
                previous()
            }),
        };
    }
    path.reverse();

    let start = match last_compaction(tree, &path) {
        None => 0,
        Some(Compaction { kept_from: Some(start), .. }) => start,
        Some(Compaction { position, first_kept, .. }) => {
            match position_after_loss(tree, &path[..position], first_kept, &intended) {
                Some(start) => {
                    intended.first_kept = first_kept.map(|reference| (reference.clone(), path[start]));
                    start
                }
                None => position,
            }
        }
    };
    intended.context = without_omitted(tree, &path[start..]);
    intended
}

/// The compaction that counts. Its numbers are positions in the path.
struct Compaction<'a> {
    position: usize,
    first_kept: Option<&'a Reference>,
    /// `None` if the record that it names is not on the path.
    kept_from: Option<usize>,
}

fn last_compaction<'a>(tree: &'a Tree, path: &[usize]) -> Option<Compaction<'a>> {
    for (position, &index) in path.iter().enumerate().rev() {
        let Kind::Compaction { first_kept } = &tree.nodes[index].kind else { continue };
        let first_kept = first_kept.as_ref();
        let kept_from = match first_kept {
            Some(kept) => path[..=position].iter().position(|&index| tree.nodes[index].id == Some(kept.id)),
            None => Some(position),
        };
        return Some(Compaction { position, first_kept, kept_from });
    }
    None
}

/// Where the path goes on after a lost record: at the node that names it as its parent, or else after the last gap.
fn position_after_loss(tree: &Tree, path: &[usize], lost: Option<&Reference>, intended: &Intended) -> Option<usize> {
    let lost = lost?.id;
    let is_child = |&index: &usize| tree.nodes[index].parent.as_ref().is_some_and(|parent| parent.id == lost);
    let rejoined: BTreeSet<usize> = intended.rejoined.iter().map(|&(index, _parent)| index).collect();
    let child = path.iter().position(is_child).filter(|_| !tree.is_linear);
    child.or_else(|| path.iter().rposition(|index| rejoined.contains(index)))
}

fn without_omitted(tree: &Tree, path: &[usize]) -> Vec<usize> {
    let mut omitted = BTreeSet::<Id>::new();
    for &index in path {
        if let Kind::Omission { target } = tree.nodes[index].kind {
            omitted.insert(target);
        }
    }
    path.iter().copied().filter(|&index| tree.nodes[index].id.is_none_or(|id| !omitted.contains(&id))).collect()
}

fn stray_results(tree: &Tree, context: &[usize]) -> BTreeSet<usize> {
    let mut strays = BTreeSet::new();
    let mut open_calls: &[Id] = &[];
    for &index in context {
        match &tree.nodes[index].kind {
            Kind::Reply { calls } => open_calls = calls,
            Kind::ToolResult { call } if !open_calls.contains(call) => {
                strays.insert(index);
            }
            _ => {}
        }
    }
    strays
}
