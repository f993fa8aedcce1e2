//! Adding, removing, moving and grouping actions.

use std::cmp::Reverse;

use serde_json::json;

use super::graph::Graph;
use super::links::{self, Link};
use super::{Edited, InsertionPoint, Outline, Refusal, free_name, paste, spelt};
use crate::{Json, Status, pointer};

/// Adds an action under `name`, or under a numbered name if that is taken.
pub fn insert(file: &Json, place: &InsertionPoint, name: &str, action: &Json) -> Result<Edited, Refusal> {
    let mut fragment = Json::from(json!({}));
    fragment.set(&pointer::child("/actions", name), action.clone())?;
    paste(file, place, &fragment)
}

pub fn add_trigger(file: &Json, name: &str, trigger: &Json) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let name = free_name(name, |name| outline.index(name).is_some());
    let mut json = file.clone();
    json.set(&pointer::child(&spelt(file, &outline.definition, "/triggers"), &name), trigger.clone())?;
    Ok(Edited::of(json, &name))
}

/// Removes triggers and actions with all that they hold, and closes the gaps.
pub fn delete(file: &Json, names: &[String]) -> Result<Edited, Refusal> {
    let (outline, mut json) = (Outline::of(file), file.clone());
    let mut actions = outline.outermost(names);
    // Last first, so that a handler has gone before the action that it handles.
    actions.sort_by_cached_key(|&action| Reverse(outline.upstream(action).len()));
    for name in actions.into_iter().map(|action| &outline.nodes[action].name) {
        check_handlers(name, remove(&mut json, name)?)?;
    }
    for trigger in names.iter().filter_map(|name| outline.node(name)).filter(|node| node.is_trigger) {
        json.remove(&trigger.pointer);
    }
    Ok(json.into())
}

/// Removes one action and closes the gap. Gives the error handlers that this leaves with nothing to handle.
pub(super) fn remove(file: &mut Json, name: &str) -> Result<Vec<String>, Refusal> {
    let outline = Outline::of(file);
    let node = &outline.nodes[outline.action(name)?];
    let mut graph = Graph::of(&outline, node.branch);
    let stranded = graph.bypass(&node.name);
    graph.write(file, &outline, node.branch)?;
    file.remove(&node.pointer);
    Ok(stranded)
}

fn check_handlers(action: &str, mut stranded: Vec<String>) -> Result<(), Refusal> {
    stranded.pop().map_or(Ok(()), |handler| Err(Refusal::StrandsHandler { handler, action: action.to_owned() }))
}

/// Within its branch, an action keeps its error handlers.
pub fn move_to(file: &Json, name: &str, place: &InsertionPoint) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let index = outline.action(name)?;
    let node = &outline.nodes[index];
    links::check(&outline, place)?;
    if pointer::is_within(&place.branch, &node.pointer) {
        return Err(Refusal::InsideItself(name.to_owned()));
    }
    let mut json = file.clone();
    let [after, before] = [&place.after, &place.before].map(|beside| outline.index(beside.as_ref()?));
    if after == Some(index) || before == Some(index) {
        return Ok(Edited::of(json, &node.name));
    }
    let stays_in_branch = outline.branches[node.branch].pointer == place.branch;
    let earlier = after.map(|after| outline.upstream(after)).unwrap_or_default();
    let can_follow =
        |&next: &usize| stays_in_branch && !earlier.contains(&next) && ![after, before].contains(&Some(next));
    let mut graph = Graph::of(&outline, node.branch);
    let mut handlers = Vec::new();
    for next in outline.successors(index).filter(can_follow).map(|next| &outline.nodes[next].name) {
        let Some(links) = graph.actions.get_mut(next) else { continue };
        if links.get(&node.name).is_some_and(|statuses| statuses.set.iter().all(Status::is_failure)) {
            handlers.extend(links.remove(&node.name).map(|statuses| (next.clone(), statuses)));
        }
    }
    check_handlers(&node.name, graph.bypass(&node.name))?;
    for (handler, statuses) in handlers {
        graph.actions.entry(handler).or_default().insert(node.name.clone(), statuses);
    }
    graph.write(&mut json, &outline, node.branch)?;
    if !stays_in_branch {
        let action = json.remove(&node.pointer).ok_or(Refusal::NoSuchPlace)?;
        add_action(&mut json, &place.branch, place.after.as_deref(), &node.name, action)?;
    }
    let moved = std::slice::from_ref(&node.name);
    links::splice(&mut json, place, moved, moved)?;
    Ok(Edited::of(json, &node.name))
}

/// Puts sibling actions in a new scope, which takes over their links to the rest.
pub fn wrap(file: &Json, names: &[String]) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let members = outline.outermost(names);
    let first = &outline.nodes[*members.first().ok_or(Refusal::NoActions)?];
    if let Some(&stranger) = members.iter().find(|&&member| outline.nodes[member].branch != first.branch) {
        return Err(Refusal::NotSiblings(first.name.clone(), outline.nodes[stranger].name.clone()));
    }
    let sources = members.iter().flat_map(|&member| &outline.nodes[member].run_after).map(|link| link.0);
    let mut outside = sources.filter(|source| !members.contains(source));
    if let Some(between) = outside.find(|&source| members.iter().any(|m| outline.upstream(source).contains(m))) {
        return Err(Refusal::Between(outline.nodes[between].name.clone()));
    }

    let name = free_name("Scope", |name| outline.index(name).is_some());
    let branch = &outline.branches[first.branch].pointer;
    let scope = pointer::child(branch, &name);
    let mut json = file.clone();
    json.insert_after(&scope, &first.name, json!({ "type": "Scope", "actions": {}, "runAfter": {} }))?;
    for &member in &members {
        let node = &outline.nodes[member];
        let is_outside = |(source, _): &Link| outline.index(source).is_none_or(|source| !members.contains(&source));
        let outer: Vec<Link> = links::of(node).into_iter().filter(is_outside).collect();
        for (source, _) in &outer {
            links::take(&mut json, &node.pointer, source);
        }
        links::add(&mut json, &scope, &outer)?;
        for successor in outline.successors(member).filter(|successor| !members.contains(successor)) {
            let successor = &outline.nodes[successor].pointer;
            let link = links::take(&mut json, successor, &node.name).map(|statuses| (name.clone(), statuses));
            links::add(&mut json, successor, link.as_slice())?;
        }
        let action = json.remove(&node.pointer).ok_or(Refusal::NoSuchPlace)?;
        add_action(&mut json, &format!("{scope}/actions"), None, &node.name, action)?;
    }
    Ok(Edited::of(json, &name))
}

/// Writes an action into a branch, next to the one that it follows so that the file reads in order.
pub(super) fn add_action(
    file: &mut Json,
    branch: &str,
    after: Option<&str>,
    name: &str,
    action: Json,
) -> Result<(), Refusal> {
    if !file.get(branch).is_some_and(Json::is_object) {
        file.set(branch, json!({}))?;
    }
    Ok(file.insert_after(&pointer::child(branch, name), after.unwrap_or_default(), action)?)
}
