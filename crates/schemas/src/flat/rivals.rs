//! Works out which tagged records may come where another record could be read, such as the trailer after detail lines
//! that have no tag. Without that, the details would swallow it.

use super::{Kind, Node, NodeId};

pub(super) fn assign(nodes: &mut [Node]) {
    visit(nodes, nodes.len() - 1, &[]);
}

/// `followers` are the tagged records that may come just after the node.
fn visit(nodes: &mut [Node], id: NodeId, followers: &[NodeId]) {
    let mut followers = followers.to_vec();
    if nodes[id].max > 1 {
        followers.extend(leading_tags(nodes, id));
    }
    let (members, is_sequence) = match &nodes[id].kind {
        Kind::Field(_) => (Vec::new(), true),
        Kind::Record(record) => (record.children.clone(), true),
        Kind::Sequence(members) => (members.clone(), true),
        Kind::Choice(members) => (members.clone(), false),
    };
    if nodes[id].is_avoidable {
        let own = leading_tags(nodes, id);
        let tag = match own[..] {
            [only] => nodes[only].tag(),
            _ => "",
        };
        let is_rival = |other: &NodeId| {
            let other_tag = nodes[*other].tag();
            !own.contains(other) && other_tag.len() > tag.len() && other_tag.starts_with(tag)
        };
        nodes[id].rivals = followers.iter().copied().filter(is_rival).collect();
    }

    if nodes[id].record().is_some_and(|record| !record.is_wrapper) {
        followers.clear();
    }
    for &member in members.iter().rev() {
        visit(nodes, member, &followers);
        if is_sequence {
            if !may_be_absent(nodes, member) {
                followers.clear();
            }
            followers.extend(leading_tags(nodes, member));
        }
    }
}

/// The tagged records that a node can start with, looking into wrappers.
fn leading_tags(nodes: &[Node], id: NodeId) -> Vec<NodeId> {
    let tags_of = |&first: &NodeId| match nodes[first].record() {
        Some(record) if !record.tag.is_empty() => vec![first],
        Some(record) if record.is_wrapper => firsts_of_sequence(nodes, &record.children)
            .into_iter()
            .flat_map(|child| leading_tags(nodes, child))
            .collect(),
        _ => Vec::new(),
    };
    nodes[id].firsts.iter().flat_map(tags_of).collect()
}

pub(super) fn shortest_tag(nodes: &[Node], id: NodeId) -> usize {
    leading_tags(nodes, id).into_iter().map(|record| nodes[record].tag().len()).min().unwrap_or(0)
}

pub(super) fn firsts_of_sequence(nodes: &[Node], members: &[NodeId]) -> Vec<NodeId> {
    let optional = members.iter().take_while(|&&member| may_be_absent(nodes, member)).count();
    members.iter().take(optional + 1).flat_map(|&member| &nodes[member].firsts).copied().collect()
}

pub(super) fn may_be_absent(nodes: &[Node], id: NodeId) -> bool {
    match &nodes[id].kind {
        _ if nodes[id].min == 0 => true,
        Kind::Sequence(members) => members.iter().all(|&member| may_be_absent(nodes, member)),
        Kind::Choice(members) => members.iter().any(|&member| may_be_absent(nodes, member)),
        Kind::Field(_) | Kind::Record(_) => false,
    }
}
