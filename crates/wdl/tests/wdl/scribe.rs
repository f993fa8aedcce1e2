//! Workflows written as short lines, and the random edits that the property tests share.

use fastrand::Rng;
use serde_json::{Value, json};
use wdl::edit::{self, Edited, InsertionPoint, Outline, Refusal};
use wdl::{Json, Status};

pub fn file(actions: Value) -> Json {
    Json::from(crate::support::workflow(actions)).pretty()
}

pub fn call(uri: &str) -> Value {
    json!({ "type": "Http", "inputs": { "method": "POST", "uri": uri } })
}

/// Calls in a row, each to its own name.
pub fn chain(names: &[&str]) -> Json {
    let mut json = file(json!({}));
    for (index, name) in names.iter().enumerate() {
        json = insert(&json, if index == 0 { "" } else { names[index - 1] }, name);
    }
    json
}

/// The place that follows an action, or with no name the start of the workflow.
pub fn behind(json: &Json, name: &str) -> InsertionPoint {
    let outline = Outline::of(json);
    outline.index(name).map_or_else(|| outline.place_in(Outline::ROOT), |index| outline.place_after(index))
}

pub fn insert(json: &Json, after: &str, name: &str) -> Json {
    edit::insert(json, &behind(json, after), name, &call(name).into()).unwrap().json
}

pub fn delete(json: &Json, name: &str) -> Json {
    edit::delete(json, &[name.to_owned()]).unwrap().json
}

pub fn set(json: &Json, action: &str, path: &str, value: Value) -> Json {
    let mut changed = json.clone();
    changed.set(&Outline::of(json).node(action).unwrap().locate(path), value).unwrap();
    changed
}

pub fn get(json: &Json, action: &str, path: &str) -> Value {
    Outline::of(json).node(action).unwrap().get(path).map_or(Value::Null, Json::to_value)
}

/// Adds a call that runs when `action` has failed.
pub fn handle(json: &Json, action: &str, handler: &str) -> Json {
    let place = InsertionPoint { before: None, ..behind(json, action) };
    let added = edit::insert(json, &place, handler, &call(handler).into()).unwrap().json;
    set(&added, handler, &format!("/runAfter/{action}"), json!(["Failed"]))
}

/// Each action with what it waits for, sorted, as in "A B<A H<A!". A `!` marks a link that isn't on success.
pub fn links(json: &Json) -> String {
    let outline = Outline::of(json);
    let line = |node: &edit::Node| {
        let mark = |statuses: wdl::StatusSet| if statuses.contains(Status::Succeeded) { "" } else { "!" };
        let sources = node.run_after.iter().map(|link| format!("<{}{}", outline.nodes[link.0].name, mark(link.1)));
        node.name.clone() + &sources.collect::<String>()
    };
    let mut lines: Vec<String> = outline.nodes.iter().filter(|node| !node.is_trigger).map(line).collect();
    lines.sort();
    lines.join(" ")
}

pub fn actions(outline: &Outline) -> Vec<usize> {
    (0..outline.nodes.len()).filter(|&index| !outline.nodes[index].is_trigger).collect()
}

pub fn random_place(random: &mut Rng, outline: &Outline) -> InsertionPoint {
    let branch = random.usize(..outline.branches.len());
    match random.choice(&outline.branches[branch].actions) {
        Some(&action) if random.bool() => outline.place_after(action),
        Some(&action) if random.bool() => outline.place(branch, Some(action), None),
        _ => outline.place_in(branch),
    }
}

/// An edit of the workflow's shape.
pub struct Restructuring {
    pub kind: &'static str,
    /// The action that it was made to.
    pub action: String,
    pub outcome: Result<Edited, Refusal>,
}

/// A new action's description is a mark that no edit changes.
pub fn restructure(random: &mut Rng, json: &Json, most_actions: usize) -> Restructuring {
    let outline = Outline::of(json);
    let (place, all) = (random_place(random, &outline), actions(&outline));
    let node = random.choice(&all).map(|&index| &outline.nodes[index]);
    let action = node.map(|node| node.name.clone()).unwrap_or_default();
    let name = |index: Option<usize>| index.map(|index| outline.nodes[index].name.clone()).unwrap_or_default();
    let sibling = name(node.and_then(|node| random.choice(&outline.branches[node.branch].actions).copied()));
    let source = name(node.and_then(|node| random.choice(&node.run_after)).map(|link| link.0));
    let (kind, outcome) = match random.u8(..if all.len() < most_actions { 16 } else { 9 }) {
        0..=2 => ("move", edit::move_to(json, &action, &place)),
        3 | 4 => ("delete", edit::delete(json, std::slice::from_ref(&action))),
        5 => ("connect", edit::connect(json, &sibling, &action)),
        6..=8 => {
            let handling = [Status::Failed, Status::TimedOut].into_iter().take(random.usize(1..3));
            let others = [Status::Succeeded, Status::Skipped].into_iter().filter(|_| random.u8(..4) == 0);
            ("statuses", edit::set_statuses(json, &source, &action, handling.chain(others).collect()))
        }
        9 => {
            let wrapped = edit::wrap(json, &[action.clone(), sibling]);
            let mark =
                |it: Edited| set(&it.json, &it.subject.unwrap(), "/description", random.u64(..).to_string().into());
            ("wrap", wrapped.map(mark).map(Edited::from))
        }
        _ => {
            let mark = random.u64(..).to_string();
            let mut new = match random.u8(..6) {
                0 => json!({ "type": "Scope", "actions": {} }),
                1 => json!({ "type": "If", "expression": format!("@equals(1, {})", random.u32(..)), "actions": {} }),
                _ => json!({ "type": "Http", "inputs": { "uri": mark, "body": mark, "cookie": mark } }),
            };
            new["description"] = mark.into();
            let name = format!("{}{}", new["type"].as_str().unwrap(), random.u8(..40));
            ("insert", edit::insert(json, &place, &name, &new.into()))
        }
    };
    Restructuring { kind, action, outcome }
}
