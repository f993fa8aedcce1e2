//! Writing the result, as changes to one of the files so that its layout stays.

use std::collections::BTreeSet;

use super::homes::Homes;
use super::names::Versions;
use super::{BASE, MINE, Merger, THEIRS, changer, order, shown, values};
use crate::Json;
use crate::edit::graph::{Links, links_of, relink};
use crate::edit::places::BranchKey;
use crate::edit::structure::add_action;
use crate::edit::{Outline, Refusal, same_name, spelt};

/// `layout` is the file that is changed.
pub(super) fn assemble(
    merger: &mut Merger,
    versions: &Versions,
    homes: &Homes,
    layout: usize,
) -> Result<Json, Refusal> {
    let actions = versions.outlines.each_ref().map(|outline| &outline.branches[Outline::ROOT].pointer);
    if !same_name(actions[MINE], actions[THEIRS]) {
        return Err(Refusal::NoSuchPlace);
    }
    let [base, mine, theirs] = [BASE, MINE, THEIRS].map(|side| {
        let mut rest = versions.files[side].clone();
        rest.remove(actions[side]);
        rest
    });
    let mut json = versions.files[layout].clone();
    let held = [actions[layout].clone()];
    values::merge(merger, &mut json, layout, None, &held, [Some(&base), Some(&mine), Some(&theirs)]);
    Assembly { merger, versions, homes, layout }.fill(&mut json, actions[layout], &BranchKey::default())?;

    let outline = Outline::of(&json);
    let mut names: Vec<&String> = outline.nodes.iter().filter(|node| !node.is_trigger).map(|node| &node.name).collect();
    names.sort();
    // An action whose container has become another type would be written where nothing runs it.
    if names.into_iter().eq(homes.0.keys()) { Ok(json) } else { Err(Refusal::NoSuchPlace) }
}

struct Assembly<'a, 'b> {
    merger: &'a mut Merger<'b>,
    versions: &'a Versions,
    homes: &'a Homes,
    layout: usize,
}

impl Assembly<'_, '_> {
    fn sides(&self) -> [usize; 2] {
        [self.layout, MINE + THEIRS - self.layout]
    }

    /// Makes the object at `place` hold just the actions of a branch.
    fn fill(&mut self, json: &mut Json, place: &str, branch: &BranchKey) -> Result<(), Refusal> {
        let (versions, homes) = (self.versions, self.homes);
        let graph = order::link(self.merger, versions, homes, branch);
        let is_here = |name: &str| homes.0.get(name) == Some(branch);
        let present: Vec<String> = json.get(place).into_iter().flat_map(Json::members).map(|it| it.0.into()).collect();
        for name in present.iter().filter(|name| !is_here(name)) {
            json.remove(&crate::pointer::child(place, name));
        }
        let (mut written, none) = (BTreeSet::new(), Links::new());
        let nodes = self.sides().into_iter().flat_map(|side| &versions.outlines[side].nodes);
        for node in nodes.filter(|node| !node.is_trigger && is_here(&node.name) && written.insert(&node.name)) {
            let links = graph.actions.get(&node.name).unwrap_or(&none);
            let action = self.action(&node.name, links)?;
            add_action(json, place, links.keys().next().map(String::as_str), &node.name, action)?;
        }
        Ok(())
    }

    fn action(&mut self, name: &str, links: &Links) -> Result<Json, Refusal> {
        let versions = self.versions;
        let nodes = versions.outlines.each_ref().map(|outline| Some(&outline.nodes[outline.action(name).ok()?]));
        let contents = versions.contents[name].each_ref().map(Option::as_ref);
        let lineage = &versions.lineages[name];
        let is_shared = nodes[MINE].is_some() && nodes[THEIRS].is_some();
        let changed_by = changer(&contents.map(|content| content.map(Json::to_value)));
        // The settings of two different actions don't mix.
        let whole = (is_shared && lineage.is_doubtful).then(|| {
            changed_by.unwrap_or_else(|| {
                let subject = format!("'{name}', which one side replaced and the other changed");
                self.merger.ask(subject, vec![name.to_owned()], [contents[MINE], contents[THEIRS]].map(shown))
            })
        });
        let side = whole.or_else(|| self.sides().into_iter().find(|&side| nodes[side].is_some()));
        let (side, node) = side.and_then(|side| Some((side, nodes[side]?))).ok_or(Refusal::NoSuchPlace)?;

        let outlines = versions.outlines.iter().zip(nodes).skip(MINE);
        let keys = outlines
            .flat_map(|(outline, node)| node.into_iter().flat_map(|it| &it.branches).map(|&it| outline.branch_key(it)));
        let keys: BTreeSet<BranchKey> = keys.collect();
        let mut json = node.json.clone();
        let held: Vec<String> =
            keys.iter().map(|key| key.path.clone()).chain([spelt(&json, "", "/runAfter")]).collect();
        // A case that was removed or kept is so in all the contents, but not yet in the action.
        let own = versions.outlines[side].content(versions.outlines[side].action(name)?);
        values::merge(self.merger, &mut json, side, Some(name), &held, restated(side, &own, contents[side]));
        if is_shared && whole.is_none() {
            values::merge(self.merger, &mut json, side, Some(name), &held, contents);
        }
        let former = lineage.names[BASE].as_ref().filter(|former| *former != name);
        let is_guess = lineage.is_doubtful || lineage.is_gutted || lineage.is_inferred && changed_by.is_none();
        if let Some(former) = former.filter(|_| is_guess) {
            let names = lineage.names.iter().flatten().cloned().chain([name.to_owned()]).collect();
            self.merger.note(names, format!("'{name}' is taken to be '{former}' under a new name."));
        }
        for key in &keys {
            self.fill(&mut json, &key.path, key)?;
        }
        relink(&mut json, "", &links_of(&versions.outlines[side], node), links)?;
        Ok(json)
    }
}

/// Three values whose merge turns `old`, the value of `side`, into `new`.
fn restated<'a>(side: usize, old: &'a Json, new: Option<&'a Json>) -> [Option<&'a Json>; 3] {
    if side == MINE { [Some(old), Some(old), new] } else { [Some(old), new, Some(old)] }
}
