//! Which actions stay, and the branch that each is in.

use std::collections::{BTreeMap, HashSet};

use super::names::Versions;
use super::{BASE, MINE, Merger, THEIRS, changer, values};
use crate::edit::graph::links_of;
use crate::edit::places::BranchKey;
use crate::edit::{listed, same_value};
use crate::pointer;

/// The branch of each action that stays.
pub(super) struct Homes(pub BTreeMap<String, BranchKey>);

/// An action, or a branch of one, that one side removed.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Removal {
    remover: usize,
    action: String,
    branch: Option<String>,
}

pub(super) fn settle(merger: &mut Merger, versions: &mut Versions) -> Homes {
    let mut homes = Homes(BTreeMap::new());
    let actions = versions.outlines[MINE..].iter().flat_map(|outline| &outline.nodes).filter(|node| !node.is_trigger);
    for name in actions.map(|node| &node.name) {
        let mut present = [BASE, MINE, THEIRS].map(|side| versions.home(side, name));
        let side = match &present {
            _ if homes.0.contains_key(name) => continue,
            [_, Some(mine), Some(theirs)] => changer(&present).unwrap_or_else(|| {
                merger.ask(format!("Where '{name}' is"), vec![name.clone()], [mine, theirs].map(BranchKey::to_string))
            }),
            [_, Some(_), None] => MINE,
            _ => THEIRS,
        };
        homes.0.extend(present[side].take().map(|home| (name.clone(), home)));
    }
    homes.untangle(merger, versions);

    let mut settled = HashSet::new();
    for removal in removals(versions) {
        if !settled.contains(&removal) && homes.0.contains_key(&removal.action) {
            let members = homes.settle_removal(merger, versions, &removal);
            settled.extend(members.into_iter().map(|action| Removal { action, branch: None, ..removal }));
        }
    }
    homes.rescue(merger);
    homes
}

/// Outermost first.
fn removals(versions: &Versions) -> Vec<Removal> {
    let mut found = Vec::new();
    for (remover, keeper) in [(MINE, THEIRS), (THEIRS, MINE)] {
        let outline = &versions.outlines[keeper];
        for node in outline.nodes.iter().filter(|node| !node.is_trigger && versions.has(BASE, &node.name)) {
            let removal = |branch| Removal { remover, action: node.name.clone(), branch };
            if !versions.has(remover, &node.name) {
                found.push(removal(None));
                continue;
            }
            let has = |side: usize, key: &BranchKey| versions.outlines[side].branch_by_key(key).is_some();
            let keys = node.branches.iter().map(|&branch| outline.branch_key(branch));
            found.extend(keys.filter(|key| has(BASE, key) && !has(remover, key)).map(|key| removal(Some(key.path))));
        }
    }
    found
}

impl Homes {
    /// The containers around an action, innermost first. It stops after as many as there are actions.
    fn around<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a String> + use<'a> {
        let owner = |name: &str| self.0.get(name)?.owner.as_ref();
        std::iter::successors(owner(name), move |name| owner(name)).take(self.0.len())
    }

    /// The action of a branch that is or holds the named one.
    pub fn holder_in<'a>(&'a self, branch: &BranchKey, name: &str) -> Option<&'a String> {
        let (name, _) = self.0.get_key_value(name)?;
        [name].into_iter().chain(self.around(name)).find(|it| self.0.get(*it) == Some(branch))
    }

    fn in_a_cycle(&self) -> Vec<String> {
        self.0.keys().filter(|name| self.around(name).any(|owner| owner == *name)).cloned().collect()
    }

    /// Each side may have moved a container into the other's.
    fn untangle(&mut self, merger: &mut Merger, versions: &Versions) {
        while let tangled @ [_, ..] = &self.in_a_cycle()[..] {
            let places = [MINE, THEIRS].map(|side| {
                let place = |name: &String| Some(format!("'{name}': {}", versions.home(side, name)?));
                tangled.iter().filter_map(place).collect::<Vec<_>>().join("\n")
            });
            let side = merger.ask("Which container is inside which".to_owned(), tangled.to_vec(), places);
            self.0.extend(tangled.iter().filter_map(|name| Some((name.clone(), versions.home(side, name)?))));
        }
    }

    /// Carries out a removal, after asking if the other side has worked on what it takes. Gives the actions concerned.
    fn settle_removal(&mut self, merger: &mut Merger, versions: &mut Versions, removal: &Removal) -> Vec<String> {
        let Removal { remover, action, branch } = removal;
        let (remover, keeper) = (*remover, MINE + THEIRS - remover);
        let mut members = Vec::from_iter(branch.is_none().then(|| action.clone()));
        // Guests are those that the remover still has elsewhere.
        let (mut guests, mut pending) = (Vec::new(), vec![(action, branch.as_ref())]);
        while let Some((owner, path)) = pending.pop() {
            let is_here =
                |home: &BranchKey| home.owner.as_ref() == Some(owner) && path.is_none_or(|it| *it == home.path);
            for (name, _) in self.0.iter().filter(|(_, home)| is_here(home)) {
                if versions.has(remover, name) {
                    guests.push(name.clone());
                } else if !members.contains(name) {
                    members.push(name.clone());
                    pending.push((name, None));
                }
            }
        }
        // What holds a branch's actions, such as a case with its value.
        let holder = branch.as_deref().and_then(pointer::split_last).map(|(holder, _)| holder);
        let held = |side: usize| versions.contents[action][side].as_ref().zip(holder).and_then(|(it, at)| it.get(at));
        let mut changed: Vec<String> =
            members.iter().filter(|name| versions.is_worked_on(keeper, name)).cloned().collect();
        changed.extend(guests.iter().chain((!same_value(held(BASE), held(keeper))).then_some(action)).cloned());

        let side = if changed.is_empty() {
            remover
        } else {
            let what = holder
                .map_or(format!("'{action}'"), |holder| format!("'{action}': {}", &holder[1.min(holder.len())..]));
            let mut options = ["Removed".to_owned(), format!("Kept, with the changes to {}", listed(&changed))];
            options.rotate_left(usize::from(remover == THEIRS));
            let concerned = members.iter().chain(&changed).cloned().collect();
            merger.ask(format!("{what}, which one side removed and the other worked on"), concerned, options)
        };
        if let Some(holder) = holder {
            let chosen = held(side).cloned();
            for content in versions.contents.get_mut(action).into_iter().flatten().flatten() {
                values::put(content, holder, chosen.as_ref());
            }
        }
        if side == remover {
            self.0.retain(|name, _| !members.contains(name));
            self.0.extend(guests.iter().filter_map(|name| Some((name.clone(), versions.home(remover, name)?))));
        }
        members
    }

    /// Puts at the top level each action that the choices have left with no way to get there.
    fn rescue(&mut self, merger: &mut Merger) {
        let homeless = |homes: &Self| {
            let has_gone = |home: &BranchKey| home.owner.as_ref().is_some_and(|owner| !homes.0.contains_key(owner));
            homes.0.iter().find(|(_, home)| has_gone(home)).map(|(name, _)| name.clone()).or(homes.in_a_cycle().pop())
        };
        while let Some(name) = homeless(self) {
            merger.note(vec![name.clone()], format!("'{name}' has lost its container, and goes to the top level."));
            self.0.insert(name, BranchKey::default());
        }
    }
}

impl Versions {
    pub fn has(&self, side: usize, action: &str) -> bool {
        self.outlines[side].action(action).is_ok()
    }

    fn home(&self, side: usize, action: &str) -> Option<BranchKey> {
        let outline = &self.outlines[side];
        Some(outline.branch_key(outline.nodes[outline.action(action).ok()?].branch))
    }

    /// Whether a side added, changed, renamed, moved or relinked an action, or gave it an error handler.
    fn is_worked_on(&self, side: usize, name: &str) -> bool {
        let (base, own) = (&self.outlines[BASE], &self.outlines[side]);
        let (Ok(old), Ok(new)) = (base.action(name), own.action(name)) else { return true };
        let (contents, names) = (&self.contents[name], &self.lineages[name].names);
        let (old_links, earlier) = (links_of(base, &base.nodes[old]), base.upstream(old));
        let is_relinked = links_of(own, &own.nodes[new]).iter().any(|(source, statuses)| match old_links.get(source) {
            Some(old) => old != statuses,
            None => base.action(source).is_ok_and(|source| !earlier.contains(&source)),
        });
        let is_new_handler = |handler: usize| {
            let node = &own.nodes[handler];
            node.handles_failure() && base.node(&node.name).is_none_or(|old| !old.handles_failure())
        };
        !same_value(contents[BASE].as_ref(), contents[side].as_ref())
            || names[BASE] != names[side]
            || self.home(BASE, name) != self.home(side, name)
            || is_relinked
            || own.successors(new).any(is_new_handler)
    }
}
