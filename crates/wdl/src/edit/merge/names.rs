//! Giving each trigger, action, variable, parameter and case one name in all three files. From then on a name is an
//! identity, and a reference that one side added follows the other side's rename.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{BASE, MINE, Merger, Side, THEIRS, changer, shown};
use crate::catalogue::Role;
use crate::edit::identity::{Match, identify, resembles};
use crate::edit::references::{declarations, rename_all};
use crate::edit::structure::remove;
use crate::edit::{Edited, Outline, Refusal, free_name, rename_parameter, rename_variable, same_name, spelt};
use crate::{Json, pointer};

/// The three files, with their names aligned.
pub(super) struct Versions {
    pub files: [Json; 3],
    pub outlines: [Outline; 3],
    /// By action, its [`Outline::content`] in each file that has it.
    pub contents: HashMap<String, [Option<Json>; 3]>,
    pub lineages: HashMap<String, Lineage>,
}

/// One trigger or action through the three files.
#[derive(Clone, Default)]
pub(super) struct Lineage {
    /// As they were before the merge.
    pub names: [Option<String>; 3],
    /// Whether one side may have put another action in its place.
    pub is_doubtful: bool,
    /// Whether one side both renamed and changed it, so that it is known only by its likeness.
    pub is_inferred: bool,
    /// Whether one side left nothing of a container's content, so that it is known only by its name.
    pub is_gutted: bool,
    is_trigger: bool,
}

pub(super) fn align(merger: &mut Merger, files: [&Json; 3]) -> Result<Versions, Refusal> {
    let outlines = files.map(Outline::of);
    for outline in &outlines {
        let mut seen = HashSet::new();
        if let Some(twice) = outline.nodes.iter().find(|node| !seen.insert((node.is_trigger, node.name.to_lowercase())))
        {
            return Err(Refusal::NameTaken(twice.name.clone()));
        }
    }
    let mut files = files.map(Json::clone);
    let mut lineages = trace(&outlines);
    for (side, name) in settle_namesakes(merger, &outlines, &mut lineages) {
        remove(&mut files[side], &name)?;
    }
    let names = final_names(merger, &lineages);
    note_lookalikes(merger, &outlines, &lineages, &names);
    for (side, file) in files.iter_mut().enumerate() {
        let outline = Outline::of(file);
        let own = lineages
            .iter()
            .zip(&names)
            .filter_map(|(it, name)| Some(((it.is_trigger, it.names[side].as_ref()?), name)));
        let own: HashMap<_, _> = own.collect();
        let wanted =
            outline.nodes.iter().map(|node| own.get(&(node.is_trigger, &node.name)).map_or(&node.name, |it| it));
        *file = rename_all(file, &outline, &wanted.cloned().collect::<Vec<_>>())?;
    }
    align_declarations(merger, &mut files, "variable", variables, rename_variable);
    align_declarations(merger, &mut files, "parameter", parameters, rename_parameter);
    separate_cases(&mut files)?;

    let outlines = files.each_ref().map(Outline::of);
    let actions = names.into_iter().zip(lineages).filter(|(_, lineage)| !lineage.is_trigger);
    let lineages: HashMap<String, Lineage> = actions.collect();
    let contents = |name: &String| outlines.each_ref().map(|outline| Some(outline.content(outline.action(name).ok()?)));
    let contents = lineages.keys().map(|name| (name.clone(), contents(name))).collect();
    Ok(Versions { files, outlines, contents, lineages })
}

/// The nodes of the base, then those that were added. What both added alike, in one place, is one.
fn trace(outlines: &[Outline; 3]) -> Vec<Lineage> {
    let begin = |side: usize, index: usize| {
        let mut lineage = Lineage { is_trigger: outlines[side].nodes[index].is_trigger, ..Lineage::default() };
        lineage.names[side] = Some(outlines[side].nodes[index].name.clone());
        lineage
    };
    let mut lineages: Vec<Lineage> = (0..outlines[BASE].nodes.len()).map(|index| begin(BASE, index)).collect();
    let [mine, mut theirs] = [MINE, THEIRS].map(|side| {
        let matches = identify(&outlines[BASE], &outlines[side]);
        for found in &matches {
            let (lineage, name) = (&mut lineages[found.old], Some(outlines[side].nodes[found.new].name.clone()));
            lineage.is_doubtful |= found.is_doubtful;
            lineage.is_gutted |= found.is_gutted;
            lineage.is_inferred |= !found.is_identical && name != lineage.names[BASE];
            lineage.names[side] = name;
        }
        let is_added = |index: &usize| matches.iter().all(|found| found.new != *index);
        (0..outlines[side].nodes.len()).filter(is_added).collect::<Vec<_>>()
    });
    let across = identify(&outlines[MINE], &outlines[THEIRS]);
    for index in mine {
        let mut lineage = begin(MINE, index);
        let is_twin = |found: &&Match| {
            let is_namesake = same_name(&outlines[MINE].nodes[index].name, &outlines[THEIRS].nodes[found.new].name);
            found.old == index && (found.is_identical && found.is_in_place || lineage.is_trigger && is_namesake)
        };
        let twin = across.iter().find(is_twin).and_then(|twin| theirs.iter().position(|added| *added == twin.new));
        lineage.names[THEIRS] = twin.map(|position| outlines[THEIRS].nodes[theirs.remove(position)].name.clone());
        lineages.push(lineage);
    }
    lineages.extend(theirs.into_iter().map(|index| begin(THEIRS, index)));
    lineages
}

/// Asks about each two new actions of one name, and gives those that are dropped. Containers are always both kept,
/// since they may hold older actions.
fn settle_namesakes(merger: &mut Merger, outlines: &[Outline; 3], lineages: &mut Vec<Lineage>) -> Vec<(usize, String)> {
    let added = |side: usize| {
        let is_added = |it: &&Lineage| !it.is_trigger && it.names.iter().flatten().count() == 1;
        let names = lineages.iter().filter(is_added).filter_map(|it| it.names[side].as_deref());
        let indexes = names.filter_map(|name| outlines[side].action(name).ok());
        indexes.filter(|&index| outlines[side].nodes[index].branches.is_empty()).collect::<Vec<_>>()
    };
    let (mine, theirs, mut dropped) = (added(MINE), added(THEIRS), Vec::new());
    for index in mine {
        let name = &outlines[MINE].nodes[index].name;
        let Some(namesake) = outlines[THEIRS].index(name).filter(|namesake| theirs.contains(namesake)) else {
            continue;
        };
        let options = vec![
            (Side::Mine, shown(Some(&outlines[MINE].content(index)))),
            (Side::Theirs, shown(Some(&outlines[THEIRS].content(namesake)))),
            (Side::Both, "One of them gets a numbered name.".to_owned()),
        ];
        match merger.offer(format!("Two new actions named '{name}'"), vec![name.clone()], options) {
            Side::Mine => dropped.push((THEIRS, outlines[THEIRS].nodes[namesake].name.clone())),
            Side::Theirs => dropped.push((MINE, name.clone())),
            Side::Both => {}
        }
    }
    lineages.retain(|it| it.is_trigger || dropped.iter().all(|(side, name)| it.names[*side].as_ref() != Some(name)));
    dropped
}

/// Notes each new action that resembles one which both sides lack, or one which the other side added. It may be that
/// action, renamed, rewritten and moved.
fn note_lookalikes(merger: &mut Merger, outlines: &[Outline; 3], lineages: &[Lineage], names: &[String]) {
    let only_in = |side: usize| {
        let lone =
            lineages.iter().zip(names).filter(|(it, _)| !it.is_trigger && it.names.iter().flatten().count() == 1);
        Vec::from_iter(
            lone.filter_map(|(it, name)| Some((outlines[side].action(it.names[side].as_ref()?).ok()?, name))),
        )
    };
    for (side, other) in [(MINE, BASE), (THEIRS, BASE), (MINE, THEIRS)] {
        let candidates = only_in(other);
        for (index, name) in only_in(side) {
            let is_alike = |it: &&(usize, &String)| resembles(&outlines[side], index, &outlines[other], it.0);
            let Some(&(_, alike)) = candidates.iter().find(is_alike) else { continue };
            let text = match other {
                BASE => format!("'{name}' is kept, though it resembles '{alike}', which the other side removed."),
                _ => format!("'{name}' and '{alike}' resemble each other, and both are kept."),
            };
            merger.note(vec![name.clone(), alike.clone()], text);
        }
    }
}

/// A name for each lineage, all different. A published name goes first, and that of a removed action last.
fn final_names(merger: &mut Merger, lineages: &[Lineage]) -> Vec<String> {
    let wanted = |lineage: &Lineage| match &lineage.names {
        [base, Some(mine), Some(theirs)] => {
            let side = changer(&lineage.names).unwrap_or_else(|| {
                let subject = format!("The name of '{}'", base.as_ref().unwrap_or(theirs));
                merger.ask(subject, vec![mine.clone(), theirs.clone()], [mine.clone(), theirs.clone()])
            });
            if side == MINE { mine.clone() } else { theirs.clone() }
        }
        names => names.iter().rev().flatten().next().cloned().unwrap_or_default(),
    };
    let mut names: Vec<String> = lineages.iter().map(wanted).collect();
    let is_removed = |index: usize| lineages[index].names[BASE].is_some() && lineages[index].names.contains(&None);
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&index| (is_removed(index), lineages[index].names[THEIRS].as_ref() != Some(&names[index])));
    let mut given = HashSet::new();
    for index in order {
        if !given.insert((lineages[index].is_trigger, names[index].to_lowercase())) {
            let free = free_name(&names[index], |name| names.iter().any(|taken| same_name(taken, name)));
            if !is_removed(index) {
                merger.note(
                    vec![names[index].clone(), free.clone()],
                    format!("Two are named '{}', so one becomes '{free}'.", names[index]),
                );
            }
            names[index] = free;
        }
    }
    names
}

/// A variable or a parameter: its name, and what stays the same when it is renamed.
type Declaration = (String, Value);

fn variables(file: &Json) -> Vec<Declaration> {
    let outline = Outline::of(file);
    let declaration = |(place, name): (String, &str)| {
        let (variable, key) = pointer::split_last(&place)?;
        let mut rest = file.get(variable)?.clone();
        rest.remove(&pointer::child("", &key));
        let holder = pointer::split_last(variable)?.0;
        Some((name.to_owned(), Value::from(vec![holder.into(), rest.to_value()])))
    };
    declarations(&outline).into_iter().filter_map(declaration).collect()
}

fn parameters(file: &Json) -> Vec<Declaration> {
    let declared = file.get(&spelt(file, &Outline::of(file).definition, "/parameters"));
    declared.into_iter().flat_map(Json::members).map(|(name, value)| (name.to_owned(), value.to_value())).collect()
}

/// A declaration that has gone, while one just like it has come, was renamed.
fn align_declarations(
    merger: &mut Merger,
    files: &mut [Json; 3],
    noun: &str,
    declared: fn(&Json) -> Vec<Declaration>,
    rename: fn(&Json, &str, &str) -> Result<Edited, Refusal>,
) {
    let all = files.each_ref().map(declared);
    let has = |side: usize, name: &str| all[side].iter().any(|(known, _)| same_name(known, name));
    let mut fresh = [BASE, MINE, THEIRS].map(|side| Vec::from_iter(all[side].iter().filter(|it| !has(BASE, &it.0))));
    for (old, content) in &all[BASE] {
        let names = [BASE, MINE, THEIRS].map(|side| {
            let successor = fresh[side].iter().position(|it| it.1 == *content).filter(|_| !has(side, old));
            successor.map_or(old, |position| &fresh[side].remove(position).0)
        });
        let side = changer(&names).unwrap_or_else(|| {
            let options = [names[MINE].clone(), names[THEIRS].clone()];
            merger.ask(format!("The name of the {noun} '{old}'"), Vec::new(), options)
        });
        let new = names[side];
        // If the other side gave that name to something else, the two stay apart and their uses keep their names.
        if (BASE..=THEIRS).all(|file| names[file] == new || !has(file, new)) {
            for file in (BASE..=THEIRS).filter(|&file| names[file] != new) {
                if let Ok(edited) = rename(&files[file], names[file], new) {
                    files[file] = edited.json;
                }
            }
        }
    }
}

/// Two new cases of a Switch that have one key and different values are two cases.
fn separate_cases(files: &mut [Json; 3]) -> Result<(), Refusal> {
    let outlines = files.each_ref().map(Outline::of);
    // Innermost first, since a new key changes the pointers below it.
    for switch in outlines[MINE].nodes.iter().rev().filter(|node| node.is(Role::Switch)) {
        let cases = outlines.each_ref().map(|outline| outline.node(&switch.name)?.get("/cases"));
        let case = |side: usize, key: &str| cases[side].and_then(|cases| cases.child(key));
        let value = |side: usize, key: &str| Some(case(side, key)?.member("case")?.1.to_value());
        let mut given = Vec::new();
        for (key, _) in cases[MINE].into_iter().flat_map(Json::members) {
            if case(BASE, key).is_none() && case(THEIRS, key).is_some() && value(MINE, key) != value(THEIRS, key) {
                let is_used = |key: &str| (BASE..=THEIRS).any(|side| case(side, key).is_some());
                let free = free_name(key, |key| is_used(key) || given.iter().any(|given| given == key));
                files[MINE].rename_key(&pointer::child(&switch.locate("/cases"), key), &free)?;
                given.push(free);
            }
        }
    }
    Ok(())
}
