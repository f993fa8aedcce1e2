//! ARM's template expressions. Their grammar is that of a workflow's.

use std::cell::Cell;

use serde_json::{Value, json};

use super::functions;
use crate::lenient::{entry, member};
use crate::syntax::{self, Expr, ExprKind, TokenKind};

/// Roughly the bytes that one file's expressions may produce. Variables made of variables can double at each step.
pub(super) const WORK_ALLOWED: usize = 64 << 20;
const WORK_PER_VALUE: usize = 64;
const MAX_DEPTH: usize = 64;

/// A value, or why it can't be known.
pub(super) type Outcome = Result<Value, String>;

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    template: &'a Value,
    /// For a nested template, the parameter values passed to it and the scope that they are written in.
    caller: Option<(&'a Value, &'a Scope<'a>)>,
    work_left: &'a Cell<usize>,
    depth: usize,
    /// Only the last segment of a resource id is wanted, so what comes before it may be left blank.
    blank_subscription: bool,
}

impl<'a> Scope<'a> {
    pub fn new(template: &'a Value, work_left: &'a Cell<usize>) -> Self {
        Self { template, caller: None, work_left, depth: 0, blank_subscription: false }
    }

    pub fn nested(&'a self, template: &'a Value, arguments: &'a Value) -> Self {
        Self { template, caller: Some((arguments, self)), ..*self }
    }

    pub fn without_a_subscription(self) -> Self {
        Self { blank_subscription: true, ..self }
    }

    /// The value with every expression in it worked out.
    pub fn expand(self, value: &Value) -> Outcome {
        match value {
            Value::String(text) => self.expand_text(text),
            Value::Array(items) => items.iter().map(|item| self.deeper()?.expand(item)).collect(),
            Value::Object(members) => {
                let member = |(key, value): (&String, _)| {
                    Ok((functions::text(&self.expand_text(key)?), self.deeper()?.expand(value)?))
                };
                members.iter().map(member).collect()
            }
            scalar => Ok(scalar.clone()),
        }
    }

    fn expand_text(self, text: &str) -> Outcome {
        match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            None => Ok(text.into()),
            Some(inside) if inside.starts_with('[') => Ok(text[1..].into()),
            Some(inside) => {
                self.spend(inside.len())?;
                self.evaluate(&syntax::parse(&without_keyword_calls(inside)).map_err(|error| error.message)?)
            }
        }
    }

    fn evaluate(self, expr: &Expr) -> Outcome {
        let inner = self.deeper()?;
        let value = match &expr.kind {
            ExprKind::Null => Value::Null,
            ExprKind::Bool(value) => (*value).into(),
            ExprKind::Integer(value) => (*value).into(),
            ExprKind::Float(value) => (*value).into(),
            ExprKind::String(text) => text.as_str().into(),
            ExprKind::Array(items) => items.iter().map(|item| inner.evaluate(item)).collect::<Outcome>()?,
            ExprKind::Call { name, arguments } => inner.call(name, arguments)?,
            ExprKind::Access { target, key, .. } => {
                let (target, key) = (inner.evaluate(target)?, inner.evaluate(key)?);
                let item = key.as_u64().and_then(|index| target.get(usize::try_from(index).ok()?));
                let found = item.or_else(|| Some(entry(&target, key.as_str()?)?.1));
                found.ok_or_else(|| format!("there is no {key} in it"))?.clone()
            }
        };
        self.spend(weight(&value))?;
        Ok(value)
    }

    fn call(self, name: &str, arguments: &[Expr]) -> Outcome {
        let lower_name = name.to_ascii_lowercase();
        if let ("if", [condition, then, otherwise]) = (lower_name.as_str(), arguments) {
            let holds = self.evaluate(condition)?.as_bool().ok_or("if() needs a boolean")?;
            return self.evaluate(if holds { then } else { otherwise });
        }
        let values = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>, _>>()?;
        match (lower_name.as_str(), values.as_slice()) {
            ("parameters", [Value::String(name)]) => self.parameter(name),
            ("variables", [Value::String(name)]) => {
                let variable = member(self.template, "variables").and_then(|variables| entry(variables, name));
                self.expand(variable.ok_or_else(|| format!("the template has no plain variable '{name}'"))?.1)
            }
            ("resourceid", [.., last]) if self.blank_subscription => Ok(last.clone()),
            ("subscription" | "resourcegroup", []) if self.blank_subscription => {
                Ok(json!({"id": "", "name": "", "subscriptionId": ""}))
            }
            (known, values) => functions::call(known, values)
                .ok_or_else(|| format!("only a deployment can give the result of {name}() here")),
        }
    }

    fn parameter(self, name: &str) -> Outcome {
        if let Some((arguments, caller)) = self.caller
            && let Some(argument) = member(arguments, name)
        {
            let value = entry(argument, "value").ok_or_else(|| format!("'{name}' is given at deployment"))?.1;
            return Self { depth: self.depth, blank_subscription: self.blank_subscription, ..*caller }.expand(value);
        }
        let declaration = member(self.template, "parameters").and_then(|parameters| member(parameters, name));
        let declaration = declaration.ok_or_else(|| format!("the template has no parameter '{name}'"))?;
        let default = entry(declaration, "defaultValue");
        self.expand(default.ok_or_else(|| format!("the parameter '{name}' has no default value"))?.1)
    }

    fn deeper(self) -> Result<Self, String> {
        if self.depth == MAX_DEPTH {
            return Err("it is nested too deeply, or refers to itself".to_owned());
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn spend(self, work: usize) -> Result<(), String> {
        self.work_left.update(|left| left.saturating_sub(work));
        if self.work_left.get() == 0 { Err("the template's values grow too large".to_owned()) } else { Ok(()) }
    }
}

fn weight(value: &Value) -> usize {
    WORK_PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(members) => members.iter().map(|(key, value)| key.len() + weight(value)).sum(),
            _ => 0,
        }
}

/// ARM writes `true()`, `false()` and `null()` where a workflow has keywords.
fn without_keyword_calls(expression: &str) -> String {
    let (mut plain, mut copied) = (String::new(), 0);
    for window in syntax::tokenize(expression).windows(3) {
        if let [keyword, open, close] = window
            && (keyword.kind, open.kind, close.kind)
                == (TokenKind::Keyword, TokenKind::Punctuation('('), TokenKind::Punctuation(')'))
        {
            plain += &expression[copied..keyword.span.end];
            copied = close.span.end;
        }
    }
    plain + &expression[copied..]
}
