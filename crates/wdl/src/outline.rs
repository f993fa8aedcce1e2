//! The triggers, actions and containers of a definition, however unfinished it is.
//!
//! The designer draws and edits this outline, and the compiler makes its symbol table from it.

use std::collections::{HashMap, HashSet};

use crate::catalogue::{self, BranchShape, Entry, Role};
use crate::plan::same_name;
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
    /// The `type` as it is spelt, and empty when missing.
    pub type_name: String,
    /// The catalogue's entry for that type, unless it is unknown.
    pub entry: Option<&'static Entry>,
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

/// Extends `base` by `path`, with each key in the letter case that the file gives it.
pub fn spelt(root: &Json, base: &str, path: &str) -> String {
    let mut json = root.get(base);
    pointer::keys(path).fold(base.to_owned(), |parent, key| {
        let member = json.and_then(|json| json.member(&key));
        json = member.map(|member| member.1).or_else(|| json?.child(&key));
        pointer::child(&parent, member.map_or(&key, |member| member.0))
    })
}

/// What is at `path`, in any letter case.
fn follow<'a>(json: &'a Json, path: &str) -> Option<&'a Json> {
    pointer::keys(path)
        .try_fold(json, |json, key| json.member(&key).map(|member| member.1).or_else(|| json.child(&key)))
}

impl Node {
    /// What is at `path` in this node, in any letter case.
    pub fn get(&self, path: &str) -> Option<&Json> {
        follow(&self.json, path)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// The pointer from the root of the file to `path` in this node.
    pub fn locate(&self, path: &str) -> String {
        self.pointer.clone() + &spelt(&self.json, "", path)
    }

    pub fn is(&self, role: Role) -> bool {
        self.entry.is_some_and(|entry| entry.role == role)
    }

    /// Whether it runs only when something before it has not succeeded.
    pub fn handles_failure(&self) -> bool {
        self.run_after.iter().any(|(_, statuses)| !statuses.contains(Status::Succeeded))
    }

    /// Whether it gives a static result, and makes no call.
    pub fn is_mocked(&self) -> bool {
        self.text("/runtimeConfiguration/staticResult/staticResultOptions").is_some_and(|it| same_name(it, "Enabled"))
    }

    /// Each branch that its type gives it: the path, the `actions` if the file has them, and the caption.
    fn find_branches(&self) -> Vec<(String, Option<Json>, Option<String>)> {
        let mut found = Vec::new();
        for shape in self.entry.map_or(BranchShape::OF_UNKNOWN_TYPE, |entry| entry.branches) {
            let (path, json) = (spelt(&self.json, "", shape.path()), self.get(shape.path()));
            match shape {
                BranchShape::One(_, caption) => found.push((path, json.cloned(), caption.map(str::to_owned))),
                BranchShape::Each(_) => {
                    for (name, holder) in json.into_iter().flat_map(Json::members) {
                        let caption = follow(holder, "/case").map_or(name.to_owned(), |value| format!("Case {value}"));
                        let path = pointer::child(&path, name) + &spelt(holder, "", "/actions");
                        found.push((path, follow(holder, "/actions").cloned(), Some(caption)));
                    }
                }
            }
        }
        // What a misspelt container holds is still read, so that references to it don't seem broken as well.
        found.retain(|(_, actions, _)| self.entry.is_some() || actions.is_some());
        found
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
            outline.add_node(name, &triggers, json, None);
        }
        outline.add_branch(None, file.get(&actions), actions.clone(), None);
        outline
    }

    /// Adds an action of a branch, or with no branch a trigger.
    fn add_node(&mut self, name: &str, holder: &str, json: &Json, branch: Option<usize>) -> usize {
        let text = |path: &str| follow(json, path)?.as_str();
        let entry = if branch.is_some() { catalogue::action(text) } else { catalogue::trigger(text) };
        self.by_name.insert(name.to_lowercase(), self.nodes.len());
        self.nodes.push(Node {
            name: name.to_owned(),
            type_name: text("/type").unwrap_or_default().to_owned(),
            entry,
            pointer: pointer::child(holder, name),
            json: json.clone(),
            is_trigger: branch.is_none(),
            is_loop: entry.is_some_and(|entry| entry.role.loop_policy().is_some()),
            parent: branch.and_then(|branch| self.branches[branch].owner),
            branch: branch.unwrap_or(Self::ROOT),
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
            let index = self.add_node(name, &pointer, action, Some(branch));
            self.branches[branch].actions.push(index);
            siblings.insert(name.to_lowercase(), index);
            for (path, actions, caption) in self.nodes[index].find_branches() {
                self.nodes[index].branches.push(self.branches.len());
                self.add_branch(Some(index), actions.as_ref(), self.nodes[index].pointer.clone() + &path, caption);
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

    /// The index of the node with this name. Letter case is ignored, as in references.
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

    /// A node without the actions that it holds.
    pub fn own_json(&self, index: usize) -> Json {
        let node = &self.nodes[index];
        let mut json = node.json.clone();
        for &branch in &node.branches {
            json.remove(&self.branches[branch].pointer[node.pointer.len()..]);
        }
        json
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
}
