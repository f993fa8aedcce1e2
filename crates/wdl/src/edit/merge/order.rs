//! Merging the links of one branch.

use std::collections::{BTreeMap, BTreeSet};

use super::homes::Homes;
use super::names::Versions;
use super::{BASE, MINE, Merger, THEIRS, changer};
use crate::edit::graph::{Graph, Links, Statuses};
use crate::edit::places::BranchKey;

/// The ends of an edge. None is the start or the end of the branch.
type Edge<'a> = (Option<&'a str>, Option<&'a str>);

pub(super) fn link(merger: &mut Merger, versions: &Versions, homes: &Homes, branch: &BranchKey) -> Graph {
    let graphs = graphs(versions, homes, branch);
    if let Some(side) = changer(&graphs) {
        return graphs[side].clone();
    }
    let wishes = new_links(versions, homes, branch);
    let combined = [MINE, THEIRS].map(|first| combine(&graphs, first).filter(|it| keeps_order(it, &graphs, &wishes)));
    let (subject, mut outcomes) = match combined {
        [Some(mine), Some(theirs)] if mine != theirs => {
            ("Both added actions in one place. Whose run first?", [mine, theirs])
        }
        [Some(only), _] | [_, Some(only)] => return only,
        [None, None] => {
            let outcomes = [(MINE, THEIRS), (THEIRS, MINE)].map(|(own, other)| overrule(&graphs[own], &graphs[other]));
            ("Both changed the order of the actions", outcomes)
        }
    };
    let names = outcomes[0].actions.keys();
    let differing: Vec<String> =
        names.filter(|name| outcomes[0].actions.get(*name) != outcomes[1].actions.get(*name)).cloned().collect();
    if differing.is_empty() {
        return std::mem::take(&mut outcomes[0]);
    }
    let options = outcomes.each_ref().map(|outcome| describe(outcome, &differing));
    let side = merger.ask(format!("{branch}: {subject}"), differing, options);
    std::mem::take(&mut outcomes[side - MINE])
}

/// The branch in each file, less the actions that end up elsewhere. The base also loses those that only one side has
/// here, which thus count as that side's additions. A container that one side wrapped actions in stands for them in
/// the other files too, so it takes over the links that the other side gave them.
fn graphs(versions: &Versions, homes: &Homes, branch: &BranchKey) -> [Graph; 3] {
    let restricted = |side: usize, stays: &dyn Fn(&String) -> bool| {
        let outline = &versions.outlines[side];
        let mut graph = outline.branch_by_key(branch).map(|index| Graph::of(outline, index)).unwrap_or_default();
        let mut wrapped: BTreeMap<&String, Vec<String>> = BTreeMap::new();
        for name in graph.actions.keys() {
            let is_new = |container: &&String| !versions.has(BASE, container) && !versions.has(side, container);
            if let Some(container) = homes.holder_in(branch, name).filter(is_new) {
                wrapped.entry(container).or_default().push(name.clone());
            }
        }
        wrapped.into_iter().for_each(|(container, members)| graph.enclose(members, container));
        let leaving: Vec<String> = graph.actions.keys().filter(|name| !stays(name)).cloned().collect();
        leaving.iter().for_each(|name| _ = graph.bypass(name));
        graph
    };
    let [mine, theirs] = [MINE, THEIRS].map(|side| restricted(side, &|name| homes.0.get(name) == Some(branch)));
    let base = restricted(BASE, &|name| mine.actions.contains_key(name) && theirs.actions.contains_key(name));
    [base, mine, theirs]
}

/// The links that either side made, between the actions of this branch that now are or hold their ends.
fn new_links<'a>(versions: &Versions, homes: &'a Homes, branch: &BranchKey) -> Vec<[&'a String; 2]> {
    let here = |name: &String| homes.holder_in(branch, name);
    let base = &versions.outlines[BASE];
    let mut found = Vec::new();
    for outline in &versions.outlines[MINE..] {
        for node in &outline.nodes {
            let old = base.index(&node.name).map(|index| base.upstream(index)).unwrap_or_default();
            let sources = node.run_after.iter().map(|link| &outline.nodes[link.0].name);
            let new = sources.filter(|source| base.index(source).is_none_or(|source| !old.contains(&source)));
            found.extend(
                new.filter_map(|source| Some([here(source)?, here(&node.name)?])).filter(|[from, to]| from != to),
            );
        }
    }
    found
}

/// Takes each link from the side that changed it. Where both put actions on one edge, those of `first` run first.
fn combine(graphs: &[Graph; 3], first: usize) -> Option<Graph> {
    let mut result = Graph::default();
    for name in graphs[MINE..].iter().flat_map(|graph| graph.actions.keys()) {
        let all = graphs.each_ref().map(|graph| graph.actions.get(name));
        let mut links = Links::new();
        for source in all.iter().flatten().flat_map(|links| links.keys()) {
            let statuses = all.map(|links| links?.get(source));
            links.extend(statuses[changer(&statuses)?].map(|statuses| (source.clone(), statuses.clone())));
        }
        result.actions.insert(name.clone(), links);
    }
    let edges = graphs.each_ref().map(edges);
    for &edge in edges[BASE].keys() {
        let [Some(earlier), Some(later)] = [first, MINE + THEIRS - first].map(|side| Detour::of(&edges, side, edge))
        else {
            continue;
        };
        if earlier.heads.iter().any(|head| later.heads.contains(head)) {
            continue;
        } else if earlier.statuses != later.statuses {
            return None;
        }
        for head in &later.heads {
            let links = result.actions.get_mut(*head)?;
            edge.0.iter().for_each(|from| _ = links.remove(*from));
            links.extend(earlier.tails.iter().map(|tail| ((*tail).to_owned(), Statuses::success())));
        }
        if let Some(links) = edge.1.and_then(|to| result.actions.get_mut(to)) {
            links.retain(|source, _| !earlier.tails.contains(&source.as_str()));
        }
    }
    Some(result)
}

/// The links, and the edges from the start of the branch and to its end.
fn edges(graph: &Graph) -> BTreeMap<Edge<'_>, Statuses> {
    let (mut edges, mut followed) = (BTreeMap::new(), BTreeSet::new());
    for (name, links) in &graph.actions {
        edges.extend(links.iter().map(|(source, it)| ((Some(source.as_str()), Some(name.as_str())), it.clone())));
        edges.extend(links.is_empty().then(|| ((None, Some(name.as_str())), Statuses::success())));
        followed.extend(links.iter().filter(|(_, statuses)| statuses.has_success()).map(|(source, _)| source));
    }
    let last = graph.actions.keys().filter(|name| !followed.contains(name));
    edges.extend(last.map(|name| ((Some(name.as_str()), None), Statuses::success())));
    edges.extend(graph.actions.is_empty().then(|| ((None, None), Statuses::success())));
    edges
}

/// The actions that one side put on an edge of the base.
struct Detour<'a> {
    heads: Vec<&'a str>,
    tails: Vec<&'a str>,
    /// Those on which it is entered.
    statuses: Statuses,
}

impl<'a> Detour<'a> {
    fn of(edges: &[BTreeMap<Edge<'a>, Statuses>; 3], side: usize, (from, to): Edge<'a>) -> Option<Self> {
        if edges[side].contains_key(&(from, to)) {
            return None;
        }
        let new: Vec<_> = edges[side].iter().filter(|(edge, _)| !edges[BASE].contains_key(*edge)).collect();
        let mut detour: Option<Self> = None;
        for &(&(_, head), statuses) in
            new.iter().filter(|(edge, it)| edge.0 == from && (to.is_some() || it.has_success()))
        {
            let Some(head) = head else { continue };
            let (mut reached, mut pending, mut tails) = (BTreeSet::from([head]), vec![head], Vec::new());
            while let Some(next) = pending.pop() {
                for &(&(_, target), _) in new.iter().filter(|(edge, it)| edge.0 == Some(next) && it.has_success()) {
                    tails.extend((target == to).then_some(next));
                    pending.extend(target.filter(|name| target != to && reached.insert(*name)));
                }
            }
            if !tails.is_empty() {
                let empty = || Self { heads: Vec::new(), tails: Vec::new(), statuses: statuses.clone() };
                let detour = detour.get_or_insert_with(empty);
                detour.heads.push(head);
                detour.tails.extend(tails);
            }
        }
        detour
    }
}

/// Whether there is no cycle, each new link is honoured, and any two older actions are in the order that one side gave
/// them or that both left.
fn keeps_order(result: &Graph, graphs: &[Graph; 3], wishes: &[[&String; 2]]) -> bool {
    let older = &graphs[BASE].actions;
    result.actions.keys().all(|name| {
        let earlier = result.upstream(name);
        let keeps_pairs = || {
            let before = graphs.each_ref().map(|graph| graph.upstream(name));
            older.keys().all(|other| {
                let waits = before.each_ref().map(|before| before.contains(other.as_str()));
                changer(&waits).is_some_and(|side| waits[side] == earlier.contains(other.as_str()))
            })
        };
        !earlier.contains(name.as_str())
            && wishes.iter().all(|[from, to]| *to != name || earlier.contains(from.as_str()))
            && (!older.contains_key(name) || keeps_pairs())
    })
}

/// The links of `own`, with the actions that only `other` has put after what they follow there.
fn overrule(own: &Graph, other: &Graph) -> Graph {
    let mut result = own.clone();
    let mut arrivals: Vec<_> = other.actions.iter().filter(|(name, _)| !own.actions.contains_key(*name)).collect();
    arrivals.sort_by_cached_key(|(name, _)| other.upstream(name).len());
    for (name, links) in arrivals {
        let is_parallel = other.actions.values().filter(|beside| *beside == links).count() > 1;
        for following in result.actions.values_mut().filter(|following| !is_parallel && *following == links) {
            *following = Links::from([(name.clone(), Statuses::success())]);
        }
        result.actions.insert(name.clone(), links.clone());
    }
    result
}

/// A line for each of the named actions, in the order in which they run.
fn describe(graph: &Graph, names: &[String]) -> String {
    let mut actions: Vec<_> = graph.actions.iter().filter(|(name, _)| names.contains(name)).collect();
    actions.sort_by_cached_key(|(name, _)| graph.upstream(name).len());
    let link = |(source, statuses): (&String, &Statuses)| {
        let listed: Vec<_> = statuses.set.iter().map(|status| status.as_str()).collect();
        if statuses.is_plain() { format!("'{source}'") } else { format!("'{source}' ({})", listed.join(", ")) }
    };
    let line = |(name, links): (&String, &Links)| match links.iter().map(link).collect::<Vec<_>>().join(" and ") {
        sources if sources.is_empty() => format!("'{name}' first"),
        sources => format!("'{name}' after {sources}"),
    };
    actions.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
