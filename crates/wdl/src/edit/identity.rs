//! Which trigger or action of one definition is which in another, whatever was renamed, moved or edited.
//!
//! A definition holds no ids and may have been changed in any editor, so this goes by name, content and neighbours.

use std::collections::BTreeSet;

use super::references::without_names;
use super::{Outline, free_name, same_name};
use crate::Json;

/// A node of the old outline, and what became of it in the new.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Match {
    pub old: usize,
    pub new: usize,
    /// Whether its content is the same, apart from the names that it refers to.
    pub is_identical: bool,
    /// Whether it has the same predecessors.
    pub is_in_place: bool,
    /// Whether it may as well be another action that took the old one's place or name.
    pub is_doubtful: bool,
    /// Whether it is a container that has nothing left of what it was or held.
    pub is_gutted: bool,
}

pub(super) fn identify(old: &Outline, new: &Outline) -> Vec<Match> {
    let (old, new) = (Portraits::of(old), Portraits::of(new));
    let mut matches = Matches { found: Vec::new(), old: vec![false; old.len()], new: vec![false; new.len()] };
    // Nearly all keep their name and content, which leaves few for the comparison of each with each.
    for (index, node) in old.outline.nodes.iter().enumerate() {
        let namesake = new.outline.index(&node.name).and_then(|namesake| weigh(&old, index, &new, namesake));
        namesake.into_iter().filter(|(_, found)| found.is_identical).for_each(|(_, found)| matches.take(found));
    }
    let left = |taken: &[bool]| (0..taken.len()).filter(|&index| !taken[index]).collect::<Vec<_>>();
    let (gone, fresh) = (left(&matches.old), left(&matches.new));
    let pairs = gone.iter().flat_map(|&gone| fresh.iter().map(move |&fresh| (gone, fresh)));
    let mut candidates: Vec<_> = pairs.filter_map(|(gone, fresh)| weigh(&old, gone, &new, fresh)).collect();
    candidates.sort_by(|one, other| other.0.total_cmp(&one.0));
    candidates.into_iter().for_each(|(_, found)| matches.take(found));
    matches.found
}

/// Tells whether two nodes have so many values in common that they may be one, though [`identify`] didn't pair them.
pub(super) fn resembles(one: &Outline, index: usize, other: &Outline, other_index: usize) -> bool {
    if !same_name(&one.nodes[index].type_name, &other.nodes[other_index].type_name) {
        return false;
    }
    let (one, other) = (own_values(one, index), own_values(other, other_index));
    let shared = one.intersection(&other).count();
    // One value, such as a method, is shared by chance.
    4 * shared >= one.len() + other.len() && (shared > 1 || shared == 1 && one == other)
}

struct Matches {
    found: Vec<Match>,
    old: Vec<bool>,
    new: Vec<bool>,
}

impl Matches {
    fn take(&mut self, found: Match) {
        if !self.old[found.old] && !self.new[found.new] {
            (self.old[found.old], self.new[found.new]) = (true, true);
            self.found.push(found);
        }
    }
}

/// How strongly two nodes seem to be one. None if they can't be.
fn weigh(old: &Portraits, before: usize, new: &Portraits, after: usize) -> Option<(f32, Match)> {
    let (one, other) = (&old.outline.nodes[before], &new.outline.nodes[after]);
    let (keeps_name, keeps_type) = (same_name(&one.name, &other.name), same_name(&one.type_name, &other.type_name));
    if one.is_trigger != other.is_trigger || !keeps_name && !keeps_type {
        return None;
    }
    // A numbered name beside its original is a duplicate.
    let is_taken = |name: &str| name != other.name && new.outline.index(name).is_some();
    if !keeps_name && is_taken(&one.name) && free_name(&one.name, is_taken) == other.name {
        return None;
    }
    let (traits, other_traits) = (&old.traits[before], &new.traits[after]);
    let is_identical = keeps_type && traits == other_traits;
    let likeness = traits.likeness(other_traits);
    let [is_in_place, has_followers] = [0, 1].map(|way| {
        let (ones, others) = (&old.neighbours[before][way], &new.neighbours[after][way]);
        let is_same = |one: usize, other: usize| {
            same_name(&old.outline.nodes[one].name, &new.outline.nodes[other].name)
                || old.traits[one] != Traits::default() && old.traits[one] == new.traits[other]
        };
        ones.len() == others.len() && ones.iter().all(|&one| others.iter().any(|&other| is_same(one, other)))
    });
    let is_alike = is_identical || likeness > 0.5 || likeness == 0.5 && !one.branches.is_empty();
    let is_certain = keeps_type && (keeps_name || likeness == 1.0 || is_alike && (is_in_place || has_followers));
    let is_possible = keeps_name || is_alike && likeness > 0.0 || is_in_place && has_followers;
    if !is_certain && !is_possible {
        return None;
    }
    // What a container holds may be much changed, and its name given to a new one, while its own values stay.
    let keeps_own_values = !one.branches.is_empty() && !traits.own.is_empty() && traits.own == other_traits.own;
    // A name just outweighs the same content elsewhere, and gives way to the same content in the same place.
    let evidence = [
        (keeps_name && keeps_type, 3.1),
        (keeps_own_values, 3.0),
        (is_identical, 1.0),
        (is_in_place, 1.0),
        (has_followers, 1.0),
    ];
    let weight = evidence.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum::<f32>();
    let is_gutted = likeness == 0.0 && !one.branches.is_empty() && *traits != Traits::default();
    let found = Match { old: before, new: after, is_identical, is_in_place, is_doubtful: !is_certain, is_gutted };
    Some((weight + 4.0 * likeness * likeness, found))
}

#[derive(Clone, Default, PartialEq)]
struct Traits {
    /// Each value with its path.
    own: BTreeSet<String>,
    /// The name and the values of everything that it holds.
    held: BTreeSet<String>,
}

impl Traits {
    /// From 0 to 1. What a container is counts as much as what it holds.
    fn likeness(&self, other: &Self) -> f32 {
        let parts = [(&self.own, &other.own), (&self.held, &other.held)];
        let given = parts.into_iter().filter(|(one, other)| !one.is_empty() || !other.is_empty());
        let shares: Vec<f32> = given
            .map(|(one, other)| 2.0 * one.intersection(other).count() as f32 / (one.len() + other.len()) as f32)
            .collect();
        shares.iter().sum::<f32>() / shares.len().max(1) as f32
    }
}

/// What the nodes of an outline are recognised by.
struct Portraits<'a> {
    outline: &'a Outline,
    traits: Vec<Traits>,
    /// What it waits for, or else its container; and what waits for it.
    neighbours: Vec<[Vec<usize>; 2]>,
}

impl<'a> Portraits<'a> {
    fn of(outline: &'a Outline) -> Self {
        let own: Vec<BTreeSet<String>> = (0..outline.nodes.len()).map(|index| own_values(outline, index)).collect();
        let mut traits: Vec<Traits> =
            own.iter().map(|own| Traits { own: own.clone(), held: BTreeSet::new() }).collect();
        let mut neighbours = vec![[Vec::new(), Vec::new()]; own.len()];
        for (index, node) in outline.nodes.iter().enumerate() {
            for (inner, values) in outline.descendants(index).iter().zip(&own[index + 1..]) {
                traits[index].held.extend([inner.name.clone(), format!("{values:?}")]);
            }
            neighbours[index][0].extend(node.parent.filter(|_| node.run_after.is_empty()));
            for &(source, _) in &node.run_after {
                neighbours[index][0].push(source);
                neighbours[source][1].push(index);
            }
        }
        Self { outline, traits, neighbours }
    }

    fn len(&self) -> usize {
        self.traits.len()
    }
}

fn own_values(outline: &Outline, index: usize) -> BTreeSet<String> {
    let (content, mut values) = (outline.content(index), BTreeSet::new());
    let members = content.members().filter(|(key, _)| !key.eq_ignore_ascii_case("type"));
    members.for_each(|(key, value)| collect_values(value, key, &mut values));
    values
}

fn collect_values(json: &Json, path: &str, values: &mut BTreeSet<String>) {
    if let Some(scalar) = json.as_scalar() {
        values.insert(format!("{path}={}", scalar.as_str().map_or_else(|| scalar.to_string(), without_names)));
    }
    json.members().for_each(|(key, value)| collect_values(value, &format!("{path}/{key}"), values));
    json.items().enumerate().for_each(|(index, item)| collect_values(item, &format!("{path}/{index}"), values));
}
