//! Carries out a template.

use std::sync::Arc;

use foldhash::HashMap;

use super::expression::{Operand, Part, Pipeline};
use super::filters::Filters;
use super::parser::{Body, Branch, Node};
use super::{Formats, Template, Value};
use crate::{Limits, Result};

pub struct Renderer<'a> {
    name: &'a str,
    pub limits: Limits<'a>,
    filters: Filters<'a>,
    pub out: String,
    /// `content`, and what is assigned or captured.
    assigned: HashMap<&'a str, Value>,
    /// Those of the open loops, innermost last. They hide the others.
    pub loop_variables: Vec<(&'a str, Value)>,
    /// Where each `for`, by its name, has got to, for `offset: continue`.
    pub offsets: HashMap<&'a str, usize>,
    cycles: HashMap<String, usize>,
    counters: HashMap<&'a str, i64>,
    last_change: Option<String>,
}

/// How a body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Done,
    Break,
    Continue,
}

pub fn render(template: &Template, content: Value, formats: &dyn Formats, limits: Limits) -> Result<String> {
    let mut renderer = Renderer {
        name: &template.name,
        limits,
        filters: Filters::new(formats, limits),
        out: String::new(),
        assigned: HashMap::from_iter([("content", content)]),
        loop_variables: Vec::new(),
        offsets: HashMap::default(),
        cycles: HashMap::default(),
        counters: HashMap::default(),
        last_change: None,
    };
    renderer.body(&template.body)?;
    Ok(renderer.out)
}

impl<'a> Renderer<'a> {
    pub fn body(&mut self, body: &'a Body) -> Result<Flow> {
        self.limits.check_time()?;
        for (line, node) in body {
            let flow = self.node(node).map_err(|error| error.at(self.name, *line))?;
            if flow != Flow::Done {
                return Ok(flow);
            }
        }
        Ok(Flow::Done)
    }

    fn node(&mut self, node: &'a Node) -> Result<Flow> {
        match node {
            Node::Text(text) => self.push(text)?,
            Node::Output(pipeline) => {
                let value = self.pipeline(pipeline)?;
                self.write(&value)?;
            }
            Node::Assign(name, pipeline) => {
                let value = self.pipeline(pipeline)?;
                self.assigned.insert(name, value);
            }
            Node::Capture(name, body) => {
                let (text, flow) = self.capture(body)?;
                self.assigned.insert(name, text.into());
                return Ok(flow);
            }
            Node::Choose(branches) => return self.choose(branches),
            Node::Case(subject, whens, otherwise) => return self.case(subject, whens, otherwise),
            Node::Loop(repeated) => return repeated.render(self),
            Node::Break => return Ok(Flow::Break),
            Node::Continue => return Ok(Flow::Continue),
            Node::Cycle(group, values) => {
                let turn = self.cycles.entry(self.value(group)?.text()?.into_owned()).or_default();
                let value = values.get(std::mem::replace(turn, (*turn + 1) % values.len().max(1)));
                self.write(&value.map(|value| self.value(value)).transpose()?.unwrap_or_default())?;
            }
            Node::IfChanged(body) => {
                let (text, flow) = self.capture(body)?;
                if self.last_change.as_ref() != Some(&text) {
                    self.push(&text)?;
                    self.last_change = Some(text);
                }
                return Ok(flow);
            }
            Node::Count(name, step) => {
                let counter = self.counters.entry(name).or_default();
                // `increment` shows the number from before its step, and `decrement` the one from after.
                let shown = std::mem::replace(counter, *counter + step).min(*counter);
                self.write(&Value::Integer(shown))?;
            }
        }
        Ok(Flow::Done)
    }

    fn capture(&mut self, body: &'a Body) -> Result<(String, Flow)> {
        let start = self.out.len();
        let flow = self.body(body)?;
        Ok((self.out.split_off(start), flow))
    }

    fn choose(&mut self, branches: &'a [Branch]) -> Result<Flow> {
        for Branch { line, condition, body } in branches {
            let holds = condition.as_ref().map_or(Ok(true), |(it, wanted)| it.holds(self).map(|is| is == *wanted));
            if holds.map_err(|error| error.at(self.name, *line))? {
                return self.body(body);
            }
        }
        Ok(Flow::Done)
    }

    fn case(&mut self, subject: &Operand, whens: &'a [(Vec<Operand>, Body)], otherwise: &'a Body) -> Result<Flow> {
        let (subject, mut has_matched) = (self.value(subject)?, false);
        for (values, body) in whens {
            let values = values.iter().map(|value| self.value(value)).collect::<Result<Vec<_>>>()?;
            if values.iter().any(|value| subject.equals(value)) {
                has_matched = true;
                if let flow @ (Flow::Break | Flow::Continue) = self.body(body)? {
                    return Ok(flow);
                }
            }
        }
        if has_matched { Ok(Flow::Done) } else { self.body(otherwise) }
    }

    pub fn push(&mut self, text: &str) -> Result {
        self.limits.check_size(self.out.len() + text.len()).map(|()| self.out.push_str(text))
    }

    fn write(&mut self, value: &Value) -> Result {
        match value {
            Value::Bool(flag) => self.push(&flag.to_string()),
            Value::Decimal(number) => self.push(&number.normalize().to_string()),
            Value::List(items) => items.iter().try_for_each(|item| match item {
                Value::Bool(_) => self.push(&item.text()?),
                _ => self.write(item),
            }),
            Value::Object(_) | Value::Entry(_) | Value::Element(_) => Ok(()),
            _ => self.push(&value.text()?),
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Result<Value> {
        let mut value = self.value(&pipeline.input)?;
        for (name, arguments) in &pipeline.filters {
            let arguments = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
            value = self.filters.apply(name, value, &arguments)?;
        }
        Ok(value)
    }

    /// What is missing is nil.
    pub fn value(&self, operand: &Operand) -> Result<Value> {
        let parts = match operand {
            Operand::Literal(value) => return Ok(value.clone()),
            Operand::Range(ends) => {
                let (first, last) = (self.value(&ends[0])?.whole_number()?, self.value(&ends[1])?.whole_number()?);
                let count = last.saturating_sub(first).max(0) as usize;
                self.limits.check_memory(count.saturating_mul(size_of::<Value>()))?;
                return Ok(Value::list((first..=last).map(Value::Integer)));
            }
            Operand::Path(parts) => parts,
        };
        let mut found: Option<Value> = None;
        for part in parts {
            let key = match part {
                Part::Name(name) => Value::Text(Arc::clone(name)),
                Part::Index(index) => self.value(index)?,
            };
            found = Some(match (&found, part) {
                (None, _) => self.variable(&key.text()?),
                (Some(holder), Part::Name(name)) => holder.member(&key).unwrap_or_else(|| property(holder, name)),
                (Some(holder), Part::Index(_)) => holder.member(&key).unwrap_or_default(),
            });
        }
        Ok(found.unwrap_or_default().without_key())
    }

    fn variable(&self, name: &str) -> Value {
        let in_loop = self.loop_variables.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value);
        in_loop.or_else(|| self.assigned.get(name)).cloned().unwrap_or_default()
    }
}

fn property(holder: &Value, name: &str) -> Value {
    let holder = holder.clone().without_key();
    match name {
        "size" if matches!(holder, Value::Text(_) | Value::List(_) | Value::Object(_) | Value::Element(_)) => {
            holder.size().into()
        }
        "first" | "last" => holder.end(name == "first"),
        _ => Value::Nil,
    }
}
