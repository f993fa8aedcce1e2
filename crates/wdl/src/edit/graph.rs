//! The links among the actions of one branch, apart from the file.

use std::collections::{BTreeMap, BTreeSet};

use super::{Node, Outline, Refusal, links};
use crate::{Json, Status, StatusSet};

/// The list of a link. Two are equal when they name the same statuses, however they are spelt.
#[derive(Debug, Clone)]
pub(super) struct Statuses {
    pub set: StatusSet,
    json: Json,
}

/// What one action waits for, by name.
pub(super) type Links = BTreeMap<String, Statuses>;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Graph {
    pub actions: BTreeMap<String, Links>,
}

impl PartialEq for Statuses {
    fn eq(&self, other: &Self) -> bool {
        self.set == other.set
    }
}

impl Statuses {
    fn of(json: Json) -> Self {
        let set = json.items().filter_map(|status| Status::parse(status.as_str()?)).collect();
        Self { set, json }
    }

    pub fn success() -> Self {
        Self::of(links::on_success("").1)
    }

    pub fn has_success(&self) -> bool {
        self.set.contains(Status::Succeeded)
    }

    /// Whether it names Succeeded and nothing else.
    pub fn is_plain(&self) -> bool {
        self.set.iter().eq([Status::Succeeded])
    }
}

/// The links of an action, under the names as their actions spell them. Those that lead nowhere are included.
pub(super) fn links_of(outline: &Outline, node: &Node) -> Links {
    let link = |(source, statuses): links::Link| {
        (outline.node(&source).map_or(source, |source| source.name.clone()), Statuses::of(statuses))
    };
    links::of(node).into_iter().map(link).collect()
}

/// Changes the links of the action at `action` from `old` to `new`, and leaves the bytes of those that stay.
pub(super) fn relink(file: &mut Json, action: &str, old: &Links, new: &Links) -> Result<(), Refusal> {
    for (source, _) in old.iter().filter(|(source, statuses)| new.get(*source) != Some(statuses)) {
        links::take(file, action, source);
    }
    let added = new.iter().filter(|(source, statuses)| old.get(*source) != Some(statuses));
    let added: Vec<_> = added.map(|(source, statuses)| (source.clone(), statuses.json.clone())).collect();
    links::add(file, action, &added)
}

impl Graph {
    pub fn of(outline: &Outline, branch: usize) -> Self {
        let nodes = outline.branches[branch].actions.iter().map(|&index| &outline.nodes[index]);
        Self { actions: nodes.map(|node| (node.name.clone(), links_of(outline, node))).collect() }
    }

    /// Writes the links into the branch that the graph was made of. An action that has left the graph gets none.
    pub fn write(&self, file: &mut Json, outline: &Outline, branch: usize) -> Result<(), Refusal> {
        let none = Links::new();
        outline.branches[branch].actions.iter().map(|&index| &outline.nodes[index]).try_for_each(|node| {
            relink(file, &node.pointer, &links_of(outline, node), self.actions.get(&node.name).unwrap_or(&none))
        })
    }

    /// Takes an action out. What waited for it now waits for what it waited for, and an error handler stays one: that
    /// of a first action passes to the action that becomes first. Gives the handlers for which there is no such action.
    pub fn bypass(&mut self, name: &str) -> Vec<String> {
        let Some(inherited) = self.actions.remove(name) else { return Vec::new() };
        let is_next = |links: &Links| links.len() == 1 && links.get(name).is_some_and(Statuses::has_success);
        let next = self.actions.iter().find(|(_, links)| is_next(links)).map(|(next, _)| next.clone());
        let mut stranded = Vec::new();
        for (successor, links) in &mut self.actions {
            let Some(own) = links.remove(name) else { continue };
            if own.has_success() {
                for (source, statuses) in &inherited {
                    links.entry(source.clone()).or_insert_with(|| if own.is_plain() { statuses } else { &own }.clone());
                }
            } else if !inherited.is_empty() {
                links.extend(inherited.keys().map(|source| (source.clone(), own.clone())));
            } else if links.values().all(Statuses::has_success) {
                match &next {
                    Some(next) => _ = links.insert(next.clone(), own),
                    None => stranded.push(successor.clone()),
                }
            }
        }
        stranded
    }

    /// Puts a container in the place of actions that it holds, with their links to the rest. An action that ran between
    /// two of them comes after the container.
    pub fn enclose(&mut self, mut members: Vec<String>, container: &str) {
        members.sort_by_cached_key(|member| self.upstream(member).len());
        self.actions.entry(container.to_owned()).or_default();
        for member in &members {
            let mut sources = self.actions.get(member).cloned().unwrap_or_default();
            sources.remove(container);
            let is_past_container = sources.keys().any(|source| self.upstream(source).contains(container));
            for links in self.actions.values_mut() {
                if links.get(member).is_some_and(|statuses| !is_past_container || !statuses.has_success()) {
                    let statuses = links.remove(member).filter(|_| !links.contains_key(container));
                    links.extend(statuses.map(|statuses| (container.to_owned(), statuses)));
                }
            }
            self.bypass(member);
            if !is_past_container {
                self.actions.entry(container.to_owned()).or_default().extend(sources);
            }
        }
    }

    /// The actions that end before this one starts.
    pub fn upstream<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![name]);
        while let Some(next) = pending.pop() {
            let sources = self.actions.get(next).into_iter().flat_map(Links::keys);
            pending.extend(sources.map(String::as_str).filter(|source| found.insert(*source)));
        }
        found
    }
}
