//! Copying and pasting. A fragment is a bare definition with no trigger.

use serde_json::json;

use super::references::{Named, declarations, refers_to};
use super::structure::add_action;
use super::{Edited, InsertionPoint, Outline, Refusal, free_name, links, rename, rename_variable, same_name, spelt};
use crate::{Json, pointer};

const STATIC_RESULT: &str = "/runtimeConfiguration/staticResult/name";

/// The named actions with the links among them, and the parameters and static results that they use.
pub fn copy(file: &Json, names: &[String]) -> Result<Json, Refusal> {
    copy_from(file, &Outline::of(file), names)
}

fn copy_from(file: &Json, outline: &Outline, names: &[String]) -> Result<Json, Refusal> {
    let members = outline.outermost(names);
    if members.is_empty() {
        return Err(Refusal::NoActions);
    }
    let mut fragment = Json::from(json!({ "actions": {} })).pretty();
    for node in members.iter().map(|&member| &outline.nodes[member]) {
        let place = pointer::child("/actions", &node.name);
        fragment.set(&place, node.json.clone())?;
        for (source, _) in links::of(node) {
            if outline.index(&source).is_none_or(|source| !members.contains(&source)) {
                links::take(&mut fragment, &place, &source);
            }
        }
    }
    let copied = Outline::of(&fragment);
    for (name, value) in section(file, outline, "/parameters") {
        if refers_to(&fragment, Named::Parameter, name) {
            fragment.set(&pointer::child("/parameters", name), value.clone())?;
        }
    }
    for (name, value) in section(file, outline, "/staticResults") {
        if copied.nodes.iter().any(|node| node.text(STATIC_RESULT) == Some(name)) {
            fragment.set(&pointer::child("/staticResults", name), value.clone())?;
        }
    }
    Ok(fragment)
}

/// Takes what [`copy`] gives, a whole workflow, an `actions` object or one action. Names that are taken get a number,
/// and the references among the pasted actions follow.
pub fn paste(file: &Json, place: &InsertionPoint, pasted: &Json) -> Result<Edited, Refusal> {
    paste_into(file, &Outline::of(file), place, pasted)
}

fn paste_into(file: &Json, outline: &Outline, place: &InsertionPoint, pasted: &Json) -> Result<Edited, Refusal> {
    links::check(outline, place)?;
    let mut json = file.clone();
    let mut fragment = with_free_names(outline, as_fragment(pasted)?)?;
    bring_declarations(&mut json, outline, &mut fragment)?;

    let incoming = Outline::of(&fragment);
    let actions = &incoming.branches[Outline::ROOT].actions;
    let (mut heads, mut tails) = (Vec::new(), Vec::new());
    let mut previous = place.after.as_deref();
    for &index in actions {
        let node = &incoming.nodes[index];
        let mut action = node.json.clone();
        for (source, _) in links::of(node) {
            if incoming.index(&source).is_none_or(|source| !actions.contains(&source)) {
                links::take(&mut action, "", &source);
            }
        }
        add_action(&mut json, &place.branch, previous, &node.name, action)?;
        previous = Some(&node.name);
        heads.extend(node.run_after.is_empty().then(|| node.name.clone()));
        tails.extend(incoming.successors(index).next().is_none().then(|| node.name.clone()));
    }
    links::splice(&mut json, place, &heads, &tails)?;
    Ok(Edited { json, subject: heads.into_iter().next() })
}

/// Pastes a copy after the last of the named actions.
pub fn duplicate(file: &Json, names: &[String]) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let last = outline.outermost(names).into_iter().max_by_key(|&member| outline.upstream(member).len());
    let place = outline.place_after(last.ok_or(Refusal::NoActions)?);
    paste_into(file, &outline, &place, &copy_from(file, &outline, names)?)
}

fn section<'a>(file: &'a Json, outline: &Outline, path: &str) -> Vec<(&'a str, &'a Json)> {
    file.get(&spelt(file, &outline.definition, path)).into_iter().flat_map(Json::members).collect()
}

fn as_fragment(pasted: &Json) -> Result<Json, Refusal> {
    let type_of = |action: &Json| action.member("type").and_then(|(_, name)| name.as_str().map(str::to_owned));
    let mut fragment = Json::from(json!({}));
    let outline = Outline::of(pasted);
    if let Some(type_name) = type_of(pasted).filter(|_| outline.definition.is_empty()) {
        fragment.set(&pointer::child("/actions", &type_name), pasted.clone())?;
    } else if outline.branches[Outline::ROOT].actions.is_empty() {
        fragment.set("/actions", pasted.clone())?;
    } else {
        fragment = pasted.get(&outline.definition).cloned().ok_or(Refusal::NoActions)?;
        fragment.remove(&spelt(&fragment, "", "/triggers"));
    }
    let actions = Outline::of(&fragment).nodes;
    let is_sound =
        !actions.is_empty() && actions.iter().all(|node| node.parent.is_some() || !node.type_name.is_empty());
    if is_sound { Ok(fragment) } else { Err(Refusal::NoActions) }
}

fn with_free_names(target: &Outline, mut fragment: Json) -> Result<Json, Refusal> {
    let original = Outline::of(&fragment);
    let mut given: Vec<String> = Vec::new();
    for node in original.nodes.iter().filter(|node| target.index(&node.name).is_some()) {
        let is_given = |name: &str| given.iter().any(|given| same_name(given, name));
        let name =
            free_name(&node.name, |name| target.index(name).or(original.index(name)).is_some() || is_given(name));
        fragment = rename(&fragment, &node.name, &name)?.json;
        given.push(name);
    }
    let existing = declarations(target);
    for (_, variable) in declarations(&original) {
        if existing.iter().any(|(_, name)| same_name(name, variable)) {
            let own = Outline::of(&fragment);
            let taken = [declarations(&own), existing.clone()].concat();
            let name = free_name(variable, |name| taken.iter().any(|(_, taken)| same_name(taken, name)));
            fragment = rename_variable(&fragment, variable, &name)?.json;
        }
    }
    Ok(fragment)
}

/// Adds the parameters that the file lacks, and gives each pasted action a static result of its own.
fn bring_declarations(file: &mut Json, outline: &Outline, fragment: &mut Json) -> Result<(), Refusal> {
    let source = fragment.clone();
    let incoming = Outline::of(&source);
    let [parameters, results] = ["/parameters", "/staticResults"].map(|path| spelt(file, &outline.definition, path));
    let has = |file: &Json, section: &str, name: &str| file.get(section).is_some_and(|all| all.member(name).is_some());
    for (name, value) in section(&source, &incoming, "/parameters") {
        if !has(file, &parameters, name) {
            file.set(&pointer::child(&parameters, name), value.clone())?;
        }
    }
    for (name, value) in section(&source, &incoming, "/staticResults") {
        let free = free_name(name, |name| has(file, &results, name));
        file.set(&pointer::child(&results, &free), value.clone())?;
        for node in incoming.nodes.iter().filter(|node| node.text(STATIC_RESULT) == Some(name)) {
            fragment.set(&node.locate(STATIC_RESULT), free.as_str())?;
        }
    }
    Ok(())
}
