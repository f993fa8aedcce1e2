//! Seeded tests of what must hold for any input. A failure names its text, and the same seed gives it again.

use fastrand::Rng;
use serde_json::{Value, json};
use wdl::syntax::{self, Expr, ExprKind};
use wdl::{Environment, Json, Template, catalogue, pointer};

use crate::support::{after, triggered};

const EXPRESSION_PIECES: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "'",
    "''",
    "@",
    "@{",
    "@@",
    "?",
    ".",
    ",",
    " ",
    "\n",
    "f(",
    "body('A')",
    "null",
    "1",
    "-",
    "e",
    "2.5",
    "é",
    "😀",
    "\"",
    "\u{a0}",
];
const JSON_PIECES: &[&str] = &[
    "{", "}", "[", "]", ",", ":", "\"a\"", "\"a\":", "\"", "\\", "\\u", "\\ud83d", "1", "-", "0.5", "e", "true",
    "null", "//", "/*", "*/", "\n", "\r", " ", "é", "\u{feff}",
];

fn seeds(count: u64) -> impl Iterator<Item = Rng> {
    (0..count).map(Rng::with_seed)
}

fn soup(rng: &mut Rng, pieces: &[&str]) -> String {
    (0..rng.usize(..10)).map(|_| *rng.choice(pieces).unwrap()).collect()
}

fn expression(rng: &mut Rng, depth: u32) -> Expr {
    let node = |kind| Expr { kind, span: 0..0 };
    let list = |rng: &mut Rng| (0..rng.usize(..4)).map(|_| expression(rng, depth - 1)).collect();
    let mut expr = match rng.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => return node(ExprKind::Null),
        1 => return node(ExprKind::Bool(rng.bool())),
        2 => return node(ExprKind::Integer(rng.i64(..) >> rng.u32(..64))),
        3 => return node(ExprKind::Float(Some(f64::from_bits(rng.u64(..))).filter(|n| n.is_finite()).unwrap_or(2.0))),
        4 => return node(ExprKind::String(soup(rng, EXPRESSION_PIECES))),
        5 => node(ExprKind::Array(list(rng))),
        _ => node(ExprKind::Call { name: rng.choice(catalogue::FUNCTIONS).unwrap().name.into(), arguments: list(rng) }),
    };
    for _ in 0..rng.usize(..3) {
        let (key, optional) = (Box::new(expression(rng, depth - 1)), rng.bool());
        expr = node(ExprKind::Access { target: Box::new(expr), key, optional });
    }
    expr
}

/// Valid text, with white space and comments wherever they may be.
fn document(rng: &mut Rng, depth: u32) -> String {
    let gap = |rng: &mut Rng| rng.choice(["", "", " ", "\n  ", "\r\n\t", " // a, \"b\"\n", "/* ,\n] */"]).unwrap();
    let brackets = match rng.u8(..if depth == 0 { 1 } else { 4 }) {
        0 => return rng.choice(["1.0", "-0", "1E3", "null", "\"é\\n\"", "\"//\""]).unwrap().to_owned(),
        1 => ["[", "]"],
        _ => ["{", "}"],
    };
    let entry = |rng: &mut Rng| {
        let key = format!("\"{}\"{}:", rng.choice(["a", "b", "c/~", "0"]).unwrap(), gap(rng));
        [gap(rng), if brackets[0] == "{" { &key } else { "" }, gap(rng), &document(rng, depth - 1), gap(rng)].concat()
    };
    let entries: Vec<_> = (0..rng.usize(..4)).map(|_| entry(rng)).collect();
    let comma = if !entries.is_empty() && rng.bool() { "," } else { "" };
    [brackets[0], &entries.join(","), comma, gap(rng), brackets[1]].concat()
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let inner = members.chain(items).flat_map(|(key, inner)| pointers(inner, &pointer::child(at, &key)));
    inner.chain([at.to_owned()]).collect()
}

#[test]
fn printing_an_expression_and_parsing_it_gives_the_same_tree() {
    for mut rng in seeds(1500) {
        let tree = expression(&mut rng, 3);
        assert_eq!(syntax::parse(&tree.to_string()).as_ref(), Ok(&tree), "{tree}");
        let embedded = format!("x @{{{tree}}} y");
        assert_eq!(syntax::expression_spans(&embedded), std::slice::from_ref(&(4..embedded.len() - 3)), "{embedded}");
    }
}

#[test]
fn any_text_is_parsed_or_refused_with_a_span_inside_it() {
    let mut parsed = 0;
    for mut rng in seeds(20_000) {
        let text = soup(&mut rng, EXPRESSION_PIECES);
        let tokens: String = syntax::tokenize(&text).into_iter().map(|token| &text[token.span]).collect();
        assert_eq!(tokens.split_whitespace().collect::<String>(), text.split_whitespace().collect::<String>());
        match syntax::parse(&text) {
            Ok(tree) => {
                assert_eq!(syntax::parse(&tree.to_string()), Ok(tree), "{text}");
                parsed += 1;
            }
            Err(error) => assert!(text.get(error.span).is_some(), "{text}"),
        }
        let spans = syntax::expression_spans(&text);
        let is_constant = Template::parse(&text.as_str().into()).is_ok_and(|template| template.constant().is_some());
        assert_eq!(is_constant, spans.is_empty(), "{text}");
    }
    assert!(parsed > 100, "only {parsed} texts were expressions");
}

#[test]
fn any_text_is_json_that_prints_back_or_is_refused_with_a_position() {
    for mut rng in seeds(20_000) {
        let text = soup(&mut rng, JSON_PIECES);
        match (Json::parse(&text), serde_json::from_str::<Value>(&text)) {
            (Ok(json), strict) => {
                assert_eq!(json.to_string(), text);
                assert!(strict.is_err() || strict.is_ok_and(|value| value == json.to_value()), "{text}");
            }
            (Err(problem), strict) => assert!(problem.position.is_some() && strict.is_err(), "{text}"),
        }
    }
}

#[test]
fn edited_json_reads_back_as_what_the_edits_meant() {
    for mut rng in seeds(1500) {
        let text = document(&mut rng, 3);
        let (mut json, mut model) = Json::parse(&text).map(|json| (json.clone(), json.to_value())).unwrap();
        assert_eq!(json.to_string(), text);
        for _ in 0..4 {
            edit(&mut rng, &mut json, &mut model);
            let printed = json.to_string();
            assert_eq!(Json::parse(&printed).map(|json| json.to_value()), Ok(model.clone()), "{text}\n=>\n{printed}");
        }
    }
}

/// Makes the same change to the tree and to a plain value.
fn edit(rng: &mut Rng, json: &mut Json, model: &mut Value) {
    let (at, new) = (rng.choice(pointers(model, "")).unwrap(), Json::parse(&document(rng, 2)).unwrap());
    let child = |key: &str| pointer::child(&at, key);
    match (model.pointer_mut(&at).unwrap(), rng.u8(..3)) {
        (Value::Array(items), 0) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            assert_eq!(json.remove(&child(&index.to_string())).unwrap().to_value(), items.remove(index));
        }
        (Value::Array(items), _) => {
            let index = rng.usize(..=items.len());
            items.insert(index, new.to_value());
            json.insert(&child(&index.to_string()), new).unwrap();
        }
        (Value::Object(members), 0) => assert_eq!(json.remove(&child("a")).map(|a| a.to_value()), members.remove("a")),
        (Value::Object(members), 1) if members.contains_key("b") => {
            let value = members.remove("b").unwrap();
            members.insert("a".into(), value);
            json.rename_key(&child("b"), "a").unwrap();
        }
        (Value::Object(members), _) => {
            members.insert("c/~".into(), new.to_value());
            json.insert_after(&child("c/~"), "a", new).unwrap();
        }
        (scalar, _) => {
            *scalar = new.to_value();
            json.set(&at, new).unwrap();
        }
    }
}

/// Starters of any type in a chain, with containers filled.
fn actions(rng: &mut Rng, prefix: &str) -> Value {
    let action = |index: usize| {
        let (name, entry) =
            (format!("{prefix}{index}"), rng.choice(catalogue::ACTIONS.iter().collect::<Vec<_>>()).unwrap());
        let mut action = serde_json::from_str(entry.starter).unwrap_or_else(|_| json!({"type": entry.type_name}));
        if action.get("actions").is_some() && prefix.len() < 4 {
            action["actions"] = actions(rng, &name);
        }
        (name, if index == 0 { action } else { after(&format!("{prefix}{}", index - 1), action) })
    };
    (0..3).map(action).collect()
}

#[test]
fn a_damaged_definition_gives_located_problems_or_a_sound_plan() {
    let junk =
        json!([null, -1, 1e30, "", "A0", "@outputs('A1')", "@items('A0')", "@{", [], [[]], {}, {"A2": ["Failed"]}]);
    let mut plans = 0;
    for mut rng in seeds(1000) {
        let trigger = serde_json::from_str(catalogue::TRIGGERS[rng.usize(..5)].starter).unwrap();
        let mut workflow = triggered(trigger, actions(&mut rng, "A"));
        for _ in 0..rng.usize(..4) {
            let at = rng.choice(pointers(&workflow, "")).unwrap();
            *workflow.pointer_mut(&at).unwrap() = rng.choice(junk.as_array().unwrap()).unwrap().clone();
        }
        let text = workflow.to_string();
        let compiled = wdl::compile(&text, &Environment::default());
        assert!(compiled.problems.iter().all(|problem| problem.position.is_some()), "{text}");
        assert_eq!(compiled.is_valid(), !compiled.problems.iter().any(wdl::Problem::is_error), "{text}");
        let visible = wdl::visible(&Json::from(&workflow), "A1");
        assert!(visible.actions.iter().all(|name| text.contains(name)), "{text}");
        let Ok(plan) = wdl::plan_of(&text) else {
            assert!(!compiled.is_valid(), "{text}");
            continue;
        };
        plans += 1;
        for (id, action) in plan.actions.iter().enumerate() {
            let is_earlier_sibling = |earlier: usize| earlier < id && plan.actions[earlier].block == action.block;
            assert!(action.run_after.iter().all(|(earlier, _)| is_earlier_sibling(*earlier)), "{text}");
            assert!(action.step.blocks().iter().all(|block| plan.blocks[*block].owner == Some(id)), "{text}");
        }
    }
    assert!(plans > 100, "only {plans} definitions had a plan");
}
