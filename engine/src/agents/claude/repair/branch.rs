//! One branch of the tree, and which of its tool calls and results reach the model.

use super::tree::{Kind, ToolBlock, Tree};

pub(super) struct Branch {
    /// The nodes from the leaf up to the root.
    pub path: Vec<usize>,
    /// For each node, whether it is on the path, or is loaded beside it.
    pub contains: Vec<bool>,
}

/// What becomes of a branch's tool blocks. The agent leaves out each that the API would refuse.
pub(super) struct Pairing {
    /// For each node, whether the model gets one of its tool blocks.
    is_paired: Vec<bool>,
    /// The calls that have no result on the branch, in the order of the file.
    pub unanswered_calls: Vec<ToolBlock>,
    /// The results that another reply separates from their calls.
    pub late_results: Vec<ToolBlock>,
}

impl Branch {
    /// Adds to a path what the agent loads beside it: the rest of each reply, whose parallel calls fork the tree, the
    /// results of all those calls, and what a compaction has preserved.
    pub(super) fn around(tree: &Tree, path: Vec<usize>) -> Self {
        let mut contains = vec![false; tree.nodes.len()];
        let mut has_reply = vec![false; tree.ids.len()];
        let preserved = path.last().and_then(|root| tree.preserved.get(root));
        for &node in path.iter().chain(preserved.into_iter().flatten()) {
            contains[node] = true;
            has_reply[tree.nodes[node].reply as usize] = true;
        }
        // A reply may go on after a compaction, which has replaced its earlier records.
        let first = path.last().copied().filter(|&root| tree.nodes[root].is_compaction).unwrap_or(0);
        for (index, node) in tree.nodes.iter().enumerate().skip(first) {
            contains[index] |= node.kind == Kind::Assistant && has_reply[node.reply as usize];
        }

        let mut awaits_result = vec![false; tree.ids.len()];
        for call in tree.calls.iter().filter(|call| contains[call.node()]) {
            awaits_result[call.call_id as usize] = true;
        }
        for result in tree.results.iter().filter(|result| contains[result.node()]) {
            awaits_result[result.call_id as usize] = false;
        }
        for result in &tree.results {
            contains[result.node()] |= std::mem::take(&mut awaits_result[result.call_id as usize]);
        }
        Self { path, contains }
    }

    pub(super) fn pair_tool_blocks(&self, tree: &Tree) -> Pairing {
        // For each node of the path, the latest reply up to it. A node beside the path is loaded with its own reply.
        let mut latest_reply = vec![None; tree.nodes.len()];
        let mut reply = None;
        for &node in self.path.iter().rev() {
            if tree.kind_of(node) == Kind::Assistant {
                reply = Some(tree.nodes[node].reply);
            }
            latest_reply[node] = reply;
        }

        // Of several calls with one id, or of several results, only the first counts.
        let mut open_calls: Vec<Option<ToolBlock>> = vec![None; tree.ids.len()];
        for &call in tree.calls.iter().filter(|call| self.contains[call.node()]) {
            open_calls[call.call_id as usize].get_or_insert(call);
        }
        let mut is_paired = vec![false; tree.nodes.len()];
        let mut late_results = Vec::new();
        for &result in tree.results.iter().filter(|result| self.contains[result.node()]) {
            let Some(call) = open_calls[result.call_id as usize].take() else { continue };
            is_paired[call.node()] = true;
            if latest_reply[result.node()].is_none_or(|reply| reply == tree.nodes[call.node()].reply) {
                is_paired[result.node()] = true;
            } else {
                late_results.push(result);
            }
        }

        let mut unanswered_calls: Vec<_> = open_calls.into_iter().flatten().collect();
        unanswered_calls.sort_by_key(|call| call.node());
        for call in &unanswered_calls {
            is_paired[call.node()] |= self.is_in_last_reply(tree, call.node());
        }
        Pairing { is_paired, unanswered_calls, late_results }
    }

    /// Whether no prompt and no other reply follows this record of the model. The agent then answers its calls itself.
    pub(super) fn is_in_last_reply(&self, tree: &Tree, node: usize) -> bool {
        let last = self.path.iter().find(|&&last| matches!(tree.kind_of(last), Kind::User | Kind::Assistant));
        last.is_some_and(|&last| tree.nodes[last].reply == tree.nodes[node].reply)
    }
}

impl Pairing {
    /// Whether the model gets nothing of a node, although it may be on the branch.
    pub(super) fn leaves_out(&self, tree: &Tree, node: usize) -> bool {
        tree.nodes[node].has_only_tool_blocks && !self.is_paired[node]
    }
}
