//! Changes to `runAfter`.

use serde_json::json;

use super::{Edited, InsertionPoint, Node, Outline, Refusal, same_name, spelt};
use crate::{Json, Status, StatusSet, pointer};

/// An entry of `runAfter`: the name of an action, and a list of statuses.
pub(super) type Link = (String, Json);

/// Makes `to` wait until `from` has succeeded.
pub fn connect(file: &Json, from: &str, to: &str) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let (source, target) = (outline.action(from)?, outline.action(to)?);
    if outline.nodes[source].branch != outline.nodes[target].branch {
        return Err(Refusal::NotSiblings(from.to_owned(), to.to_owned()));
    }
    if source == target || outline.upstream(source).contains(&target) {
        return Err(Refusal::Cycle(to.to_owned()));
    }
    let mut json = file.clone();
    add(&mut json, &outline.nodes[target].pointer, &[on_success(&outline.nodes[source].name)])?;
    Ok(Edited::of(json, to))
}

/// `from` need not exist, so this also clears a link that leads nowhere.
pub fn disconnect(file: &Json, from: &str, to: &str) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let mut json = file.clone();
    take(&mut json, &outline.nodes[outline.action(to)?].pointer, from);
    Ok(json.into())
}

/// Changes the statuses of a link. Those that stay keep their spelling, and with none the link stays, to be given others.
pub fn set_statuses(file: &Json, from: &str, to: &str, wanted: StatusSet) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let list = find(file, &outline.nodes[outline.action(to)?].pointer, from).ok_or(Refusal::NoSuchPlace)?;
    let listed = file.get(&list).into_iter().flat_map(Json::items);
    let listed: Vec<Option<Status>> = listed.map(|status| Status::parse(status.as_str()?)).collect();
    let mut json = file.clone();
    if listed.is_empty() {
        json.set(&list, json!([]))?;
    }
    for index in (0..listed.len()).rev().filter(|&index| !listed[index].is_some_and(|s| wanted.contains(s))) {
        json.remove(&format!("{list}/{index}"));
    }
    for status in wanted.iter().filter(|status| !listed.contains(&Some(*status))) {
        json.set(&format!("{list}/-"), status.as_str())?;
    }
    Ok(json.into())
}

pub(super) fn on_success(name: &str) -> Link {
    (name.to_owned(), json!([Status::Succeeded.as_str()]).into())
}

pub(super) fn of(node: &Node) -> Vec<Link> {
    let links = node.get("/runAfter").into_iter().flat_map(Json::members);
    links.map(|(name, statuses)| (name.to_owned(), statuses.clone())).collect()
}

/// The pointer to the statuses for which the action at `action` waits on `source`.
pub(super) fn find(file: &Json, action: &str, source: &str) -> Option<String> {
    let links = spelt(file, action, "/runAfter");
    let (key, _) = file.get(&links)?.members().find(|(key, _)| same_name(key, source))?;
    Some(pointer::child(&links, key))
}

pub(super) fn take(file: &mut Json, action: &str, source: &str) -> Option<Json> {
    file.remove(&find(file, action, source)?)
}

/// Leaves alone a link that is already there.
pub(super) fn add(file: &mut Json, action: &str, links: &[Link]) -> Result<(), Refusal> {
    for (source, statuses) in links {
        if find(file, action, source).is_none() {
            file.set(&pointer::child(&spelt(file, action, "/runAfter"), source), statuses.clone())?;
        }
    }
    Ok(())
}

/// Checks that a place is still there, with the edge that it is on.
pub(super) fn check(outline: &Outline, place: &InsertionPoint) -> Result<(), Refusal> {
    let branch = outline.branch_at(&place.branch).ok_or(Refusal::NoSuchPlace)?;
    let member = |name: &Option<String>| match name {
        None => Ok(None),
        Some(name) => outline.action(name).map(Some),
    };
    let (after, before) = (member(&place.after)?, member(&place.before)?);
    let in_branch = after.into_iter().chain(before).all(|index| outline.nodes[index].branch == branch);
    let on_edge = after.zip(before).is_none_or(|(after, before)| outline.successors(after).any(|next| next == before));
    if in_branch && on_edge { Ok(()) } else { Err(Refusal::NoSuchPlace) }
}

/// Links in a group of actions that is already in the place's branch. Its `heads` take over the edge's statuses.
pub(super) fn splice(
    file: &mut Json,
    place: &InsertionPoint,
    heads: &[String],
    tails: &[String],
) -> Result<(), Refusal> {
    let locate = |name: &str| pointer::child(&place.branch, name);
    if let Some(after) = &place.after {
        let statuses = place.before.as_ref().and_then(|before| take(file, &locate(before), after));
        let link = [statuses.map_or_else(|| on_success(after), |statuses| (after.clone(), statuses))];
        heads.iter().try_for_each(|head| add(file, &locate(head), &link))?;
    }
    match &place.before {
        Some(before) => add(file, &locate(before), &tails.iter().map(|tail| on_success(tail)).collect::<Vec<_>>()),
        None => Ok(()),
    }
}
