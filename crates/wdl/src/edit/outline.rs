//! The triggers, actions and containers of a definition, however unfinished it is.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_json::json;

use super::{Refusal, same_name};
use crate::{Json, Status, StatusSet, pointer};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outline {
    /// Triggers, then actions in the file's order. A container is followed by all that it holds.
    pub nodes: Vec<Node>,
    pub branches: Vec<Branch>,
    /// The pointer to the definition within its file.
    pub definition: String,
    by_name: HashMap<String, usize>,
}

/// A trigger or an action. Nodes and branches refer to each other by index.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub name: String,
    /// As it is spelt, and empty when missing.
    pub type_name: String,
    pub pointer: String,
    pub json: Json,
    pub is_trigger: bool,
    pub is_loop: bool,
    pub parent: Option<usize>,
    /// The branch that it is in.
    pub branch: usize,
    /// The branches that it holds.
    pub branches: Vec<usize>,
    /// The siblings that it waits for. Names that lead nowhere are left out.
    pub run_after: Vec<(usize, StatusSet)>,
}

/// An `actions` object, which the file may not have yet.
#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub owner: Option<usize>,
    pub pointer: String,
    /// Tells apart the branches of one container.
    pub caption: Option<String>,
    pub actions: Vec<usize>,
}

/// Where an action goes: on the edge between two actions, or on a new path from, or to, one of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InsertionPoint {
    /// The pointer of a [`Branch`].
    pub branch: String,
    pub after: Option<String>,
    pub before: Option<String>,
}

/// Names a branch in a way that outlasts a move of its container. The default is the top level.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BranchKey {
    pub owner: Option<String>,
    /// The pointer from its owner.
    pub path: String,
}

impl fmt::Display for BranchKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holder = pointer::split_last(&self.path).and_then(|(holder, _)| pointer::split_last(holder));
        match (&self.owner, holder) {
            (None, _) => write!(out, "At the top level"),
            (Some(owner), None) => write!(out, "In '{owner}'"),
            (Some(owner), Some((_, key))) => write!(out, "In '{owner}', under '{key}'"),
        }
    }
}

/// Extends `base` by `path`, with each key in the letter case that the file gives it.
pub fn spelt(root: &Json, base: &str, path: &str) -> String {
    let mut json = root.get(base);
    pointer::keys(path).fold(base.to_owned(), |parent, key| {
        let member = json.and_then(|json| json.member(&key));
        json = member.map(|member| member.1).or_else(|| json?.child(&key));
        pointer::child(&parent, member.map_or(&key, |member| member.0))
    })
}

impl Node {
    /// What is at `path` in this node, in any letter case.
    pub fn get(&self, path: &str) -> Option<&Json> {
        pointer::keys(path)
            .try_fold(&self.json, |json, key| json.member(&key).map(|member| member.1).or_else(|| json.child(&key)))
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// The pointer from the root of the file to `path` in this node.
    pub fn locate(&self, path: &str) -> String {
        self.pointer.clone() + &spelt(&self.json, "", path)
    }

    pub fn is(&self, type_name: &str) -> bool {
        self.type_name.eq_ignore_ascii_case(type_name)
    }

    /// Whether it runs only when something before it has not succeeded.
    pub fn handles_failure(&self) -> bool {
        self.run_after.iter().any(|(_, statuses)| !statuses.contains(Status::Succeeded))
    }

    /// Whether it gives a static result, and makes no call.
    pub fn is_mocked(&self) -> bool {
        self.text("/runtimeConfiguration/staticResult/staticResultOptions").is_some_and(|it| same_name(it, "Enabled"))
    }

    /// The path and caption of each branch that this type of action has.
    fn branch_paths(&self) -> Vec<(String, Option<String>)> {
        let captioned = |path: &str, caption: &str| (spelt(&self.json, "", path), Some(caption.to_owned()));
        let named = |group: &str| {
            let group = spelt(&self.json, "", group);
            let members = self.json.get(&group).into_iter().flat_map(Json::members);
            let branch = |(name, holder): (&str, &Json)| {
                let value = holder.member("case").map(|(_, value)| format!("Case {value}"));
                let path = spelt(&self.json, &pointer::child(&group, name), "/actions");
                (path, Some(value.unwrap_or_else(|| name.to_owned())))
            };
            members.map(branch).collect::<Vec<_>>()
        };
        match self.type_name.to_ascii_lowercase().as_str() {
            "if" => vec![captioned("/actions", "True"), captioned("/else/actions", "False")],
            "switch" => [named("/cases"), vec![captioned("/default/actions", "Default")]].concat(),
            "agent" => named("/tools"),
            _ if self.is_loop || self.is("Scope") || self.get("/actions").is_some_and(Json::is_object) => {
                vec![(spelt(&self.json, "", "/actions"), None)]
            }
            _ => Vec::new(),
        }
    }
}

impl Outline {
    /// The branch of the top-level actions.
    pub const ROOT: usize = 0;

    /// Takes a `workflow.json`, a single resource or a bare definition.
    pub fn of(file: &Json) -> Self {
        let mut places = ["/definition", "/properties/definition"].into_iter().map(|path| spelt(file, "", path));
        let definition = places.find(|place| file.get(place).is_some_and(Json::is_object)).unwrap_or_default();
        let [triggers, actions] = ["/triggers", "/actions"].map(|path| spelt(file, &definition, path));
        let mut outline = Self { definition, ..Self::default() };
        for (name, json) in file.get(&triggers).into_iter().flat_map(Json::members) {
            let index = outline.add_node(name, &triggers, json, None, Self::ROOT);
            outline.nodes[index].is_trigger = true;
        }
        outline.add_branch(None, file.get(&actions), actions.clone(), None);
        outline
    }

    fn add_node(&mut self, name: &str, holder: &str, json: &Json, parent: Option<usize>, branch: usize) -> usize {
        let type_name = json.member("type").and_then(|(_, name)| name.as_str()).unwrap_or_default().to_owned();
        self.by_name.insert(name.to_lowercase(), self.nodes.len());
        self.nodes.push(Node {
            name: name.to_owned(),
            is_loop: ["Foreach", "Until"].iter().any(|name| name.eq_ignore_ascii_case(&type_name)),
            type_name,
            pointer: pointer::child(holder, name),
            json: json.clone(),
            is_trigger: false,
            parent,
            branch,
            branches: Vec::new(),
            run_after: Vec::new(),
        });
        self.nodes.len() - 1
    }

    fn add_branch(&mut self, owner: Option<usize>, json: Option<&Json>, pointer: String, caption: Option<String>) {
        let branch = self.branches.len();
        self.branches.push(Branch { owner, pointer: pointer.clone(), caption, actions: Vec::new() });
        let mut siblings = HashMap::new();
        for (name, action) in json.into_iter().flat_map(Json::members) {
            let index = self.add_node(name, &pointer, action, owner, branch);
            self.branches[branch].actions.push(index);
            siblings.insert(name.to_lowercase(), index);
            for (path, caption) in self.nodes[index].branch_paths() {
                self.nodes[index].branches.push(self.branches.len());
                self.add_branch(Some(index), action.get(&path), self.nodes[index].pointer.clone() + &path, caption);
            }
        }
        for &index in &self.branches[branch].actions {
            let links = self.nodes[index].json.member("runAfter").into_iter().flat_map(|(_, links)| links.members());
            let link = |(name, statuses): (&str, &Json)| {
                let statuses = statuses.items().filter_map(|status| Status::parse(status.as_str()?));
                Some((*siblings.get(&name.to_lowercase())?, statuses.collect()))
            };
            self.nodes[index].run_after = links.filter_map(link).collect();
        }
    }

    /// Ignores letter case, as references do.
    pub fn index(&self, name: &str) -> Option<usize> {
        self.by_name.get(&name.to_lowercase()).copied()
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.index(name).map(|index| &self.nodes[index])
    }

    pub fn triggers(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.nodes.len()).take_while(|&index| self.nodes[index].is_trigger)
    }

    /// The containers around an action, innermost first.
    pub fn ancestors(&self, name: &str) -> Vec<&Node> {
        let parent = |node: &Node| node.parent.map(|parent| &self.nodes[parent]);
        std::iter::successors(self.node(name).and_then(parent), |node| parent(node)).collect()
    }

    pub fn descendants(&self, index: usize) -> &[Node] {
        let following = &self.nodes[index + 1..];
        &following[..following.iter().take_while(|node| node.parent.is_some_and(|parent| parent >= index)).count()]
    }

    /// The siblings that wait for this action.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        let siblings = self.branches[self.nodes[index].branch].actions.iter().copied();
        siblings.filter(move |&sibling| self.nodes[sibling].run_after.iter().any(|link| link.0 == index))
    }

    /// The siblings that end before this action starts.
    pub fn upstream(&self, index: usize) -> HashSet<usize> {
        let (mut found, mut pending) = (HashSet::new(), vec![index]);
        while let Some(next) = pending.pop() {
            pending.extend(self.nodes[next].run_after.iter().map(|link| link.0).filter(|&source| found.insert(source)));
        }
        found
    }

    pub fn branch_at(&self, pointer: &str) -> Option<usize> {
        self.branches.iter().position(|branch| branch.pointer == pointer)
    }

    /// The place between two nodes of a branch. A trigger counts as the start of the branch.
    pub fn place(&self, branch: usize, after: Option<usize>, before: Option<usize>) -> InsertionPoint {
        let name = |index: Option<usize>| {
            index.map(|index| &self.nodes[index]).filter(|node| !node.is_trigger).map(|node| node.name.clone())
        };
        InsertionPoint { branch: self.branches[branch].pointer.clone(), after: name(after), before: name(before) }
    }

    /// The place at the start of a branch: before its first action, if it has any.
    pub fn place_in(&self, branch: usize) -> InsertionPoint {
        let mut actions = self.branches[branch].actions.iter().copied();
        self.place(branch, None, actions.find(|&action| self.nodes[action].run_after.is_empty()))
    }

    /// The place that follows a node on the path that is taken when it succeeds.
    pub fn place_after(&self, index: usize) -> InsertionPoint {
        if self.nodes[index].is_trigger {
            return self.place_in(Self::ROOT);
        }
        let next = self.successors(index).find(|&next| !self.nodes[next].handles_failure());
        self.place(self.nodes[index].branch, Some(index), next)
    }

    /// A node without the actions that it holds.
    pub fn own_json(&self, index: usize) -> Json {
        let node = &self.nodes[index];
        let mut json = node.json.clone();
        for &branch in &node.branches {
            json.remove(&self.branches[branch].pointer[node.pointer.len()..]);
        }
        json
    }

    /// What a node does: its JSON with no links, and with its branches empty.
    pub(super) fn content(&self, index: usize) -> Json {
        let node = &self.nodes[index];
        let mut json = node.json.clone();
        for path in node.branches.iter().map(|&branch| self.branch_key(branch).path) {
            if json.get(&path).is_some() {
                _ = json.set(&path, json!({}));
            }
        }
        json.remove(&spelt(&json, "", "/runAfter"));
        json
    }

    pub(super) fn branch_key(&self, branch: usize) -> BranchKey {
        let Branch { owner, pointer, .. } = &self.branches[branch];
        let key =
            |owner: &Node| BranchKey { owner: Some(owner.name.clone()), path: pointer[owner.pointer.len()..].into() };
        owner.map(|owner| key(&self.nodes[owner])).unwrap_or_default()
    }

    pub(super) fn branch_by_key(&self, key: &BranchKey) -> Option<usize> {
        let Some(owner) = &key.owner else { return Some(Self::ROOT) };
        self.node(owner)?.branches.iter().copied().find(|&branch| self.branch_key(branch).path == key.path)
    }

    /// The pointer to the parameters' values, which a code view from Azure's portal has beside the definition. They
    /// are used in place of the defaults.
    pub fn parameter_values(&self, file: &Json) -> Option<String> {
        pointer::split_last(&self.definition).map(|(holder, _)| spelt(file, holder, "/parameters"))
    }

    /// The names of the nodes that have `text` in their name, or else in their content.
    pub fn find(&self, text: &str) -> Vec<String> {
        let plain = |text: &str| text.to_lowercase().replace('_', " ");
        let wanted = plain(text);
        let (named, others): (Vec<_>, Vec<_>) =
            (0..self.nodes.len()).partition(|&index| plain(&self.nodes[index].name).contains(&wanted));
        let holding = others.into_iter().filter(|&index| {
            let mut content = self.own_json(index);
            content.remove(&spelt(&content, "", "/runAfter"));
            plain(&content.to_string()).contains(&wanted)
        });
        named.into_iter().chain(holding).map(|index| self.nodes[index].name.clone()).collect()
    }

    pub(super) fn action(&self, name: &str) -> Result<usize, Refusal> {
        self.index(name).filter(|&index| !self.nodes[index].is_trigger).ok_or_else(|| Refusal::Unknown(name.to_owned()))
    }

    /// The named actions that are not inside another of them, in the file's order.
    pub(super) fn outermost(&self, names: &[String]) -> Vec<usize> {
        let is_named = |node: &Node| !node.is_trigger && names.iter().any(|name| same_name(name, &node.name));
        let is_outermost = |node: &Node| is_named(node) && !self.ancestors(&node.name).into_iter().any(is_named);
        (0..self.nodes.len()).filter(|&index| is_outermost(&self.nodes[index])).collect()
    }
}
