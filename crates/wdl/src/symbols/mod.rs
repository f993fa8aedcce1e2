//! The compiler's symbol table: an outline's actions, blocks and variables with the ids that they have in a plan.
//!
//! It is made even of a broken definition, whose faults of structure it reports.

mod graph;
mod sight;

use std::cell::Cell;
use std::collections::HashMap;

use serde_json::Value;

pub use sight::{Visible, visible};

use crate::catalogue::{self, Entry, Role};
use crate::located::Located;
use crate::outline::{Node, Outline};
use crate::plan::{ActionId, Block, BlockId, VariableId};
use crate::{Problem, StatusSet, pointer, suggestion};

/// Far past what is valid. Reading stops here, since some rules cost the square of the count.
const MOST_ACTIONS_READ: usize = 2000;
const MOST_SUGGESTIONS: usize = 50;

/// Where a file keeps the parts of a workflow.
pub(crate) struct Parts<'a> {
    pub definition: Located<'a>,
    pub kind: Located<'a>,
    /// The `parameters` beside the definition.
    pub values: Located<'a>,
}

pub(crate) struct Symbols<'a> {
    file: &'a Value,
    pub parts: Parts<'a>,
    pub triggers: Vec<Symbol<'a>>,
    /// The actions in running order, as a plan has them. What a container holds follows it directly.
    pub actions: Vec<Symbol<'a>>,
    pub blocks: Vec<Block>,
    pub variables: Vec<Declaration<'a>>,
    /// The faults of types, names, links and declarations.
    pub problems: Vec<Problem>,
    action_ids: HashMap<String, ActionId>,
    variable_ids: HashMap<String, VariableId>,
    suggestions_made: Cell<usize>,
}

/// A trigger or an action of the outline, with its place in the file and in the plan.
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub place: Located<'a>,
    /// None when the type is unknown.
    pub entry: Option<&'static Entry>,
    pub block: BlockId,
    pub run_after: Vec<(ActionId, StatusSet)>,
    /// The objects whose `actions` it holds.
    pub branches: Vec<Located<'a>>,
    /// The block of each of those.
    pub blocks: Vec<BlockId>,
    /// The id after those of all that it holds.
    pub end: ActionId,
}

/// An entry of an InitializeVariable action.
pub(crate) struct Declaration<'a> {
    pub name: &'a str,
    pub place: Located<'a>,
    pub action: ActionId,
}

impl<'a> Parts<'a> {
    /// Takes a `workflow.json`, a code view, an exported resource or a bare definition.
    pub fn find(file: &Located<'a>) -> Option<Self> {
        if let Some(host) = [file.clone(), file.get("properties")].into_iter().find(|host| host.has("definition")) {
            let (definition, values) = (host.get("definition"), host.get("parameters"));
            return Some(Self { definition, kind: file.get("kind"), values });
        }
        let names_schema = file.get("$schema").text().is_some_and(|schema| schema.contains("workflowdefinition"));
        (names_schema || file.has("triggers") || file.has("actions")).then(|| Self {
            definition: file.clone(),
            kind: file.get("kind"),
            values: Located::root(&Value::Null),
        })
    }
}

impl<'a> Symbols<'a> {
    /// The table of a file, given its outline. None if it holds no definition.
    pub fn of(file: &'a Value, outline: &'a Outline) -> Option<Self> {
        let parts = Parts::find(&Located::root(file)).filter(|parts| parts.definition.value.is_object())?;
        let triggers = parts.definition.get("triggers");
        let mut symbols = Self {
            file,
            parts,
            triggers: Vec::new(),
            actions: Vec::new(),
            blocks: Vec::new(),
            variables: Vec::new(),
            problems: Vec::from_iter(triggers.expect_object()),
            action_ids: HashMap::new(),
            variable_ids: HashMap::new(),
            suggestions_made: Cell::new(0),
        };
        for index in outline.triggers().take(MOST_ACTIONS_READ) {
            let trigger = symbols.symbol(&outline.nodes[index], &catalogue::TRIGGERS, "trigger");
            symbols.triggers.push(trigger);
        }
        symbols.add_block(outline, Outline::ROOT, None);
        symbols.index_actions();
        symbols.link_actions();
        symbols.declare_variables();
        Some(symbols)
    }

    pub fn action_id(&self, name: &str) -> Option<ActionId> {
        self.action_ids.get(&name.to_lowercase()).copied()
    }

    pub fn variable_id(&self, name: &str) -> Option<VariableId> {
        self.variable_ids.get(&name.to_lowercase()).copied()
    }

    /// The triggers and then the actions.
    pub fn nodes(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.triggers.iter().chain(&self.actions)
    }

    /// The containers around an action, innermost first.
    pub fn containers(&self, action: ActionId) -> impl Iterator<Item = ActionId> {
        let owner = |action: ActionId| self.blocks[self.actions[action].block].owner;
        std::iter::successors(owner(action), move |&container| owner(container))
    }

    /// A [`suggestion`], while there have not been too many to stay quick.
    pub fn nearest<'n>(&self, misspelt: &str, names: impl IntoIterator<Item = &'n str>) -> String {
        self.suggestions_made.update(|count| count + 1);
        if self.suggestions_made.get() > MOST_SUGGESTIONS { String::new() } else { suggestion(misspelt, names) }
    }

    pub fn no_such_action(&self, name: &str) -> String {
        format!("There is no action '{name}'.{}", self.nearest(name, self.actions.iter().map(|action| action.name)))
    }

    pub fn no_such_variable(&self, name: &str) -> String {
        let nearest = self.nearest(name, self.variables.iter().map(|variable| variable.name));
        format!("No variable '{name}' is initialized.{nearest}")
    }

    fn place(&self, pointer: &str) -> Located<'a> {
        Located { value: self.file.pointer(pointer).unwrap_or(&Value::Null), pointer: pointer.to_owned() }
    }

    fn add_block(&mut self, outline: &'a Outline, branch: usize, owner: Option<ActionId>) -> BlockId {
        let (block, branch) = (self.blocks.len(), &outline.branches[branch]);
        self.blocks.push(Block { owner, actions: Vec::new() });
        self.problems.extend(self.place(&branch.pointer).expect_object());
        for node in self.in_running_order(outline, branch) {
            let id = self.actions.len();
            if id == MOST_ACTIONS_READ {
                let message = format!("A workflow may have {MOST_ACTIONS_READ} actions, and this one has more.");
                self.problems.push(Problem::error("LimitExceeded", &node.pointer, message));
                break;
            }
            let action = Symbol { block, ..self.symbol(node, &catalogue::ACTIONS, "action") };
            self.actions.push(action);
            self.blocks[block].actions.push(id);
            for &inner in &node.branches {
                let holder = self.place(pointer::split_last(&outline.branches[inner].pointer).unwrap_or_default().0);
                self.problems.extend(holder.expect_object());
                let inner = self.add_block(outline, inner, Some(id));
                self.actions[id].branches.push(holder);
                self.actions[id].blocks.push(inner);
            }
            self.actions[id].end = self.actions.len();
        }
        block
    }

    fn symbol(&mut self, node: &'a Node, entries: &[Entry], noun: &str) -> Symbol<'a> {
        let (name, place, entry) = (&node.name, self.place(&node.pointer), node.entry);
        if entry.is_none() {
            self.problems.push(self.unknown_type(name, &place, entries, noun));
        }
        Symbol { name, place, entry, block: 0, run_after: Vec::new(), branches: Vec::new(), blocks: Vec::new(), end: 0 }
    }

    fn unknown_type(&self, name: &str, place: &Located, entries: &[Entry], noun: &str) -> Problem {
        let given = place.get("type");
        let Some(type_name) = given.text() else {
            return place.error("UnknownType", format!("The {noun} '{name}' must be an object with a 'type'."));
        };
        let kinds: Vec<_> = entries.iter().filter(|entry| given.is(entry.type_name)).filter_map(|e| e.kind).collect();
        if kinds.is_empty() {
            let nearest = self.nearest(type_name, entries.iter().map(|entry| entry.type_name));
            return given.error("UnknownType", format!("There is no {noun} type '{type_name}'.{nearest}"));
        }
        place.get("kind").error("UnknownType", format!("The 'kind' of '{name}' must be one of {}.", kinds.join(", ")))
    }

    fn index_actions(&mut self) {
        for (id, action) in self.actions.iter().enumerate() {
            if *self.action_ids.entry(action.name.to_lowercase()).or_insert(id) != id {
                let message = format!(
                    "Another action is named '{}'. Names must differ across the whole workflow, whatever their case.",
                    action.name
                );
                self.problems.push(action.place.error("DuplicateName", message));
            }
        }
    }

    fn declare_variables(&mut self) {
        for (action, node) in self.actions.iter().enumerate().filter(|(_, node)| node.is(Role::InitializeVariables)) {
            let list = node.place.at("/inputs/variables");
            if list.items().next().is_none() {
                self.problems.push(list.error("InvalidVariable", "'variables' must list at least one variable."));
            }
            for place in list.items() {
                let (given, id) = (place.get("name"), self.variables.len());
                let Some(name) = given.text().filter(|name| !name.is_empty()) else {
                    self.problems.push(given.error("InvalidVariable", "A variable needs a name."));
                    continue;
                };
                if *self.variable_ids.entry(name.to_lowercase()).or_insert(id) == id {
                    self.variables.push(Declaration { name, place, action });
                } else {
                    let message = format!("The variable '{name}' is initialized twice.");
                    self.problems.push(given.error("InvalidVariable", message));
                }
            }
        }
    }
}

impl<'a> Symbol<'a> {
    pub fn role(&self) -> Option<Role> {
        self.entry.map(|entry| entry.role)
    }

    pub fn is(&self, role: Role) -> bool {
        self.role() == Some(role)
    }

    pub fn is_loop(&self) -> bool {
        self.role().and_then(Role::loop_policy).is_some()
    }

    pub fn has_items(&self) -> bool {
        self.role().and_then(Role::loop_policy).is_some_and(|policy| policy.has_items)
    }

    /// The flags in `operationOptions`.
    pub fn options(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let flags = self.place.get("operationOptions").text().unwrap_or_default();
        flags.split(',').map(str::trim).filter(|flag| !flag.is_empty())
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.options().any(|option| option.eq_ignore_ascii_case(name))
    }
}
