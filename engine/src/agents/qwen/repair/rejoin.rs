//! Plans the repair of a tree: whole records on lines of their own, and one chain through all of the history.

use serde_json::Value;

use super::chains::Chains;
use super::diagnosis::diagnose;
use super::tree::Tree;
use crate::formats::transcript::{Edit, Piece, Replacement};
use crate::model::SessionId;

pub(super) fn plan(tree: &Tree, length: u64, session: Option<&SessionId>) -> Edit {
    let own_session = tree.session.as_deref().or(session.map(SessionId::as_str));
    let Some(own_session) = own_session.filter(|_| !diagnose(tree).is_healthy()) else {
        return Edit::replacing(length, Vec::new());
    };
    let own_session = Value::from(own_session).to_string();
    let chains = Chains::of(tree);
    let id_of = |node: usize| tree.ids.json(tree.nodes[node].id);

    let mut replacements = Vec::new();
    for gap in &chains.gaps {
        let parent = id_of(gap.before - 1);
        if let Some(lost) = tree.nodes[gap.child].parent {
            let stand_in = link(&tree.ids.json(lost), &parent, &own_session);
            replacements.push(Replacement::insertion(tree.nodes[gap.before].line_start, vec![stand_in]));
        } else if let Ok(root) = tree.late_roots.binary_search_by_key(&gap.child, |(node, _)| *node) {
            replacements.push(Replacement::text(tree.late_roots[root].1.range.clone(), &parent));
        }
    }
    for foreign in &tree.foreign_sessions {
        replacements.push(Replacement::text(foreign.range.clone(), &own_session));
    }
    for damage in &tree.damage {
        replacements.extend(Replacement::around_salvaged(damage));
    }
    if chains.has_stale_leaf
        && let Some(&leaf) = chains.intended.first()
    {
        let ends_in_damage = tree.damage.last().is_some_and(|damage| damage.range.end == length);
        let line_end = if tree.records_end == length && !ends_in_damage { "\n" } else { "" };
        let id = (0..).map(|number| format!("paneward-{number}")).find(|id| tree.ids.find(id.as_bytes()).is_none());
        let new_leaf = link(&Value::from(id).to_string(), &id_of(leaf), &own_session);
        replacements.push(Replacement::insertion(length, vec![Piece::text(line_end), new_leaf]));
    }
    Edit::replacing(length, replacements)
}

/// A record that only joins the chain, which neither the model nor the screen gets. Each argument is JSON.
fn link(id: &str, parent: &str, session: &str) -> Piece {
    let fields = format!(r#""uuid":{id},"parentUuid":{parent},"sessionId":{session},"type":"system""#);
    Piece::text(format!("{{{fields},\"systemPayload\":{{\"addedBy\":\"paneward repair\"}}}}\n"))
}
