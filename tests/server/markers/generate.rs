//! Workflows that pass text from step to step in random ways.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::harness::{Mock, compose};
use crate::queues::bus;

/// Each takes a string and gives one. `$` stands for its operand.
const FUNCTIONS: [&str; 12] = [
    "$",
    "$",
    "concat('before ', $, ' after')",
    "toUpper($)",
    "base64($)",
    "base64(concat('ada:', $))",
    "encodeUriComponent($)",
    "slice($, 2)",
    "string(createArray(1, $))",
    "first(split(concat($, '|x'), '|'))",
    "coalesce(null, if(empty($), 'none', $))",
    "setProperty(json('{}'), 'a', $)['a']",
];
pub const KINDS: usize = 17;
/// How many of the kinds are meant to fail.
pub const FAILING: usize = 3;

pub struct Generator<'a> {
    random: Rng,
    mock: &'a Mock,
    /// The expressions for the texts that it has so far.
    texts: Vec<String>,
    pub actions: Map<String, Value>,
}

impl<'a> Generator<'a> {
    pub fn new(seed: u64, mock: &'a Mock, sources: &[&str]) -> Self {
        let texts = sources.iter().map(|source| (*source).to_owned()).collect();
        Self { random: Rng::with_seed(seed), mock, texts, actions: Map::new() }
    }

    /// Runs after the last action, however that ended.
    pub fn add(&mut self, name: &str, mut action: Value) {
        let last = self.actions.keys().next_back();
        action["runAfter"] = last.map_or(json!({}), |last| json!({last: ["Succeeded", "Failed"]}));
        self.actions.insert(name.to_owned(), action);
    }

    /// A step of each kind, in a random order, each with some function of an earlier text.
    pub fn add_steps(&mut self) {
        let mut kinds: Vec<usize> = (0..KINDS).collect();
        self.random.shuffle(&mut kinds);
        for kind in kinds {
            let earlier = self.texts[self.random.usize(..self.texts.len())].clone();
            let text = self.random.choice(FUNCTIONS).unwrap().replace('$', &earlier);
            let name = format!("Step{}", self.actions.len());
            let (action, result) = self.step(kind, &name, &text);
            self.add(&name, action);
            self.texts.extend(result.map(|result| result.replace('$', &format!("'{name}'"))));
        }
    }

    /// An action, and the expression for the text that it passes on, with `$` for its name.
    fn step(&mut self, kind: usize, name: &str, text: &str) -> (Value, Option<String>) {
        let (whole, within, inner) = (format!("@{text}"), format!("see @{{{text}}} here"), format!("{name}_inner"));
        let echo = |path: &str| {
            let mut call = self.mock.action(path);
            call["inputs"]["queries"] = json!({"q": whole});
            call["inputs"]["headers"] = json!({"x-own": whole, "x-api-key": whole});
            call["inputs"]["body"] = within.as_str().into();
            call
        };
        let typed = |kind: &str, inputs: Value| json!({"type": kind, "inputs": inputs});
        let (mut action, result) = match kind {
            0 => (compose(json!({"rows": [1, {"text": within}]})), Some("outputs($).rows[1].text")),
            1 => (echo("/echo"), Some("body($).body")),
            2 => (echo("/echo/refused"), None),
            3 => (compose(format!("@int({text})")), None),
            4 => (typed("Http", json!({"method": "GET", "uri": format!("nowhere @{{{text}}}")})), None),
            5 => (
                json!({"type": "Compose", "inputs": whole, "trackedProperties": {"a": within, "b": "@action().outputs"}}),
                None,
            ),
            6 => {
                let variables =
                    [(name, "string"), (&inner, "array")].map(|(name, kind)| json!({"name": name, "type": kind}));
                self.add(&format!("{name}_start"), typed("InitializeVariable", json!({"variables": variables})));
                self.add(
                    &format!("{name}_text"),
                    typed("AppendToStringVariable", json!({"name": name, "value": within})),
                );
                let element = json!({"name": inner, "value": {"text": format!("@variables('{name}')")}});
                let result = format!("variables('{inner}')[0].text");
                return (typed("AppendToArrayVariable", element), Some(result));
            }
            7 => {
                let each = json!({"type": "Foreach", "foreach": format!("@createArray('x', {text})"), "actions": {&inner: compose("@item()")}});
                return (each, Some(format!("last(outputs('{inner}'))")));
            }
            8 => (json!({"type": "Switch", "expression": whole, "cases": {}, "default": {"actions": {}}}), None),
            9 => {
                let select = json!({"from": [whole, "x"], "select": {"text": "@concat(item(), '.')"}});
                (typed("Select", select), Some("body($)[0].text"))
            }
            10 => (typed("Table", json!({"format": "HTML", "from": [{"text": whole}]})), Some("body($)")),
            11 => {
                let content = format!("@string(setProperty(json('{{}}'), 'text', {text}))");
                (typed("ParseJson", json!({"content": content, "schema": {"type": "object"}})), Some("body($).text"))
            }
            12 => {
                self.add(&inner, compose(whole));
                let code = format!(
                    "const text = workflowContext.actions.{inner}.outputs; return {{text, back: [...text].reverse().join('')}};"
                );
                (typed("JavaScriptCode", json!({"code": code})), None)
            }
            13 => {
                let inputs = json!({"host": {"workflow": {"id": "child"}}, "body": {"text": within}});
                (typed("Workflow", inputs), Some("body($).text"))
            }
            14 => {
                let send = |queue| {
                    bus("sendMessage", json!({"entityName": queue, "message": {"contentData": {"text": within}}}))
                };
                self.add(&inner, send("unread"));
                (send("in"), None)
            }
            15 => (compose(format!("@{{triggerBody().padding}} @{{{text}}}")), None),
            _ => (
                typed("Liquid", json!({"content": {"text": whole}, "map": {"source": "LogicApp", "name": "echo"}})),
                None,
            ),
        };
        if action["type"] == "Liquid" {
            action["kind"] = "JsonToText".into();
        }
        (action, result.map(str::to_owned))
    }
}
