//! What may go in a slot: the values that are visible from an action, their fields, and functions.

use serde_json::{Map, Value, json};
use wdl::catalogue::{self, Role, Subject};
use wdl::edit::{Node, Outline};
use wdl::plan::DataOperation;
use wdl::syntax::{self, Expr, ExprKind, quote};
use wdl::{Json, Visible};

use super::caret::{Slot, Wants};
use crate::canvas::{label, look};
use crate::designer::notation::type_name;

const MOST_SUGGESTIONS: usize = 60;
const EXAMPLE_LENGTH: usize = 28;
/// How many references are followed to find a schema. Only a definition with a cycle needs more.
const MOST_HOPS: u32 = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct Suggestion {
    pub label: String,
    pub detail: String,
    pub insert: String,
    /// Whether the caret goes before the closing bracket, where arguments are to follow.
    pub has_arguments: bool,
}

fn suggestion(label: &str, detail: &str, insert: String) -> Suggestion {
    Suggestion { label: label.to_owned(), detail: detail.to_owned(), insert, has_arguments: false }
}

/// The view from one trigger or action.
pub struct VisibleValues<'a> {
    outline: &'a Outline,
    action: &'a str,
    visible: Visible,
}

impl<'a> VisibleValues<'a> {
    pub fn new(json: &Json, outline: &'a Outline, action: &'a str) -> Self {
        Self { outline, action, visible: wdl::visible(json, action) }
    }

    /// `example` is what the target of a field access was in a past run.
    pub fn suggestions(&self, slot: &Slot, example: Option<&Value>) -> Vec<Suggestion> {
        let all = match &slot.wants {
            Wants::Value if slot.prefix.is_empty() => self.values(),
            Wants::Value => [self.values(), functions()].concat(),
            Wants::Name => self.names(slot.call.and_then(|function| function.subject)),
            Wants::Field(target) => self.fields(target, example),
            Wants::Nothing => Vec::new(),
        };
        let prefix = slot.prefix.to_lowercase();
        let matching = all.into_iter().filter(|found| found.label.to_lowercase().contains(&prefix));
        let (starting, others): (Vec<_>, Vec<_>) =
            matching.partition(|found| found.label.to_lowercase().starts_with(&prefix));
        starting.into_iter().chain(others).take(MOST_SUGGESTIONS).collect()
    }

    /// Each visible value and what it is, the nearest first.
    fn roots(&self) -> Vec<(String, String)> {
        let call = |function: &str, name: &str| format!("{function}({})", quote(name));
        let mut roots: Vec<(String, String)> = Vec::new();
        if self.outline.node(self.action).is_some_and(|node| node.get("/inputs/from").is_some()) {
            roots.push(("item()".into(), "Current item".into()));
        }
        for node in self.visible.loops.iter().filter_map(|name| self.outline.node(name)) {
            let (function, noun) = if node.is(Role::Until) { ("iterationIndexes", "Pass") } else { ("items", "Item") };
            roots.push((call(function, &node.name), format!("{noun} of {}", label(&node.name))));
        }
        roots.push(("triggerBody()".into(), "Trigger body".into()));
        roots.extend(self.visible.variables.iter().map(|name| (call("variables", name), "Variable".into())));
        for node in self.visible.actions.iter().filter_map(|name| self.outline.node(name)) {
            let outputs = node.entry.map_or(&[][..], |entry| entry.outputs);
            let function = match outputs {
                _ if !node.branches.is_empty() => "result",
                [] => continue,
                _ if outputs.iter().any(|output| output.path == "/body") => "body",
                _ => "outputs",
            };
            roots.push((call(function, &node.name), look::type_title(node).to_owned()));
            roots.extend((outputs.len() > 1).then(|| (call("outputs", &node.name), "Headers and all".into())));
        }
        roots.extend(self.visible.parameters.iter().map(|name| (call("parameters", name), "Parameter".into())));
        roots.push(("triggerOutputs()".into(), "Headers and all".into()));
        roots
    }

    /// The roots, each followed by the fields that its schema gives a type.
    fn values(&self) -> Vec<Suggestion> {
        let mut values = Vec::new();
        for (expression, detail) in self.roots() {
            values.push(suggestion(&expression, &detail, expression.clone()));
            let is_worth_listing = |field: &Suggestion| !field.detail.is_empty() && field.label != "body";
            for field in self.fields(&expression, None).into_iter().filter(is_worth_listing) {
                let whole = format!("{expression}{}", field.insert);
                values.push(suggestion(&whole, &field.detail, whole.clone()));
            }
        }
        values
    }

    fn names(&self, subject: Option<Subject>) -> Vec<Suggestion> {
        let names = match subject {
            Some(Subject::Action | Subject::Container) => &self.visible.actions,
            Some(Subject::LoopItem | Subject::LoopIndex) => &self.visible.loops,
            Some(Subject::Variable) => &self.visible.variables,
            Some(Subject::Parameter) => &self.visible.parameters,
            _ => return Vec::new(),
        };
        names.iter().map(|name| suggestion(name, "", quote(name))).collect()
    }

    fn fields(&self, target: &str, example: Option<&Value>) -> Vec<Suggestion> {
        let schema = syntax::parse(target).ok().and_then(|target| self.schema(&target, self.action, MOST_HOPS));
        let mut details = Map::new();
        for (key, schema) in schema.iter().filter_map(|schema| schema["properties"].as_object()).flatten() {
            let key = key.strip_prefix('@').filter(|rest| rest.starts_with('@')).unwrap_or(key);
            details.insert(key.to_owned(), schema["type"].as_str().unwrap_or_default().into());
        }
        for (key, value) in example.and_then(Value::as_object).into_iter().flatten() {
            details.insert(key.clone(), format!("{} · {}", type_name(value), excerpt(value, EXAMPLE_LENGTH)).into());
        }
        let field = |(key, detail): (&String, &Value)| {
            suggestion(key, detail.as_str().unwrap_or_default(), format!("?[{}]", quote(key)))
        };
        details.iter().map(field).collect()
    }

    /// The schema of an expression that stands in the action `from`, as far as the definition tells.
    fn schema(&self, expression: &Expr, from: &str, hops: u32) -> Option<Value> {
        let items_of = |node: &Node, path: &str| {
            let source = syntax::parse(node.text(path)?.strip_prefix('@')?).ok()?;
            self.schema(&source, &node.name, hops.checked_sub(1)?)?.get("items").cloned()
        };
        let (name, arguments) = match &expression.kind {
            ExprKind::Call { name, arguments } => (name.to_ascii_lowercase(), arguments),
            ExprKind::Access { target, key, .. } => {
                let parent = self.schema(target, from, hops)?;
                return key.as_str().map_or(parent.get("items"), |key| parent["properties"].get(key)).cloned();
            }
            _ => return None,
        };
        let named = || self.outline.node(arguments.first()?.as_str()?);
        let trigger = || self.outline.triggers().next().map(|index| &self.outline.nodes[index]);
        let nearest_loop = || self.outline.ancestors(from).into_iter().find(|node| node.is(Role::Foreach));
        match name.as_str() {
            "triggeroutputs" => Some(outputs_schema(trigger()?)),
            "triggerbody" => Some(outputs_schema(trigger()?)["properties"]["body"].take()),
            "outputs" => Some(outputs_schema(named()?)),
            "body" if named()?.is(Role::Data(DataOperation::Query)) => {
                Some(json!({ "items": items_of(named()?, "/inputs/from")? }))
            }
            "body" => Some(outputs_schema(named()?)["properties"]["body"].take()),
            "items" => items_of(named()?, "/foreach"),
            "item" => {
                items_of(self.outline.node(from)?, "/inputs/from").or_else(|| items_of(nearest_loop()?, "/foreach"))
            }
            "first" | "last" => self.schema(arguments.first()?, from, hops)?.get("items").cloned(),
            _ => None,
        }
    }
}

/// The catalogue's outputs, with the schema that the node gives its body. A Compose's are the keys of its inputs.
fn outputs_schema(node: &Node) -> Value {
    let mut schema = json!({ "properties": {} });
    let listed = node.entry.into_iter().flat_map(|entry| entry.outputs).filter_map(|output| output.path.get(1..));
    let composed = node.get("/inputs").filter(|_| node.is(Role::Compose)).into_iter().flat_map(Json::members);
    listed.chain(composed.map(|(key, _)| key)).for_each(|key| schema["properties"][key] = json!({}));
    if let Some(body) = node.get("/inputs/schema") {
        schema["properties"]["body"] = body.to_value();
    }
    schema
}

fn functions() -> Vec<Suggestion> {
    let runnable = catalogue::FUNCTIONS.iter().filter(|function| function.runnable);
    let suggest = |function: &catalogue::Function| Suggestion {
        has_arguments: function.max_arguments != Some(0),
        ..suggestion(function.signature, function.category.label(), format!("{}()", function.name))
    };
    runnable.map(suggest).collect()
}

/// The start of a value, as JSON.
pub fn excerpt(value: &Value, length: usize) -> String {
    let text = value.to_string();
    text.char_indices().nth(length).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}
