//! Turns a parsed template into a tree that is quick to evaluate: names looked up, constants built.

use std::sync::Arc;

use wdl::syntax::{Expr, ExprKind};
use wdl::{Part, Source, Template};

use crate::error::Result;
use crate::evaluate::Scope;
use crate::functions::{self, Body, Function, Reference};
use crate::{Context, Error, Names, Value, effort};

/// A template that is ready to be evaluated any number of times.
#[derive(Debug, Clone)]
pub struct Compiled {
    root: Arc<Node>,
    /// It puts computed values into arrays or objects, so its result has to be measured.
    builds: bool,
    makes_decimals: bool,
}

#[derive(Debug)]
pub(crate) enum Node {
    Constant(Value),
    /// One whole expression, with its text for errors.
    Source(Box<str>, Box<Node>),
    Interpolation(Vec<Node>),
    Array(Vec<Node>),
    Object(Vec<(Node, Node)>),
    Call(&'static Function, Vec<Node>),
    /// A call such as `body('Name')`, whose name has been looked up.
    Resolved {
        function: &'static str,
        reference: Reference,
        index: usize,
        name: Box<str>,
    },
    Access(Box<Node>, Vec<Step>),
    /// Wrong, but an error only if evaluation gets here.
    Invalid(Error),
}

#[derive(Debug)]
pub(crate) struct Step {
    pub key: Node,
    pub optional: bool,
}

/// Evaluates JSON that may hold expressions, once. To do it again and again, keep a [`Compiled`].
pub fn evaluate(json: &serde_json::Value, context: &dyn Context) -> Result<Value> {
    let template = Template::parse(json).map_err(|error| Error::new(error.to_string()))?;
    Compiled::new(&template, context.names()).evaluate(context)
}

impl Compiled {
    /// Never fails: an unknown function or name is an error when it is evaluated.
    pub fn new(template: &Template, names: Option<&dyn Names>) -> Self {
        let mut compiler = Compiler { names, builds: false, makes_decimals: false };
        let root = Arc::new(compiler.template(template));
        Self { root, builds: compiler.builds, makes_decimals: compiler.makes_decimals }
    }

    /// The value of a template that holds no expression.
    pub fn constant(&self) -> Option<&Value> {
        self.root.constant()
    }

    pub fn evaluate(&self, context: &dyn Context) -> Result<Value> {
        self.evaluate_in(&Scope::new(context, None))
    }

    /// The result may hold stubs, if the template only passes on what it reads.
    pub fn refer(&self, context: &dyn Context) -> Result<Value> {
        let scope = Scope::new(context, None);
        if self.builds || self.makes_decimals { self.evaluate_in(&scope) } else { self.root.refer(&scope) }
    }

    pub(crate) fn evaluate_in(&self, scope: &Scope) -> Result<Value> {
        let value = self.root.evaluate(scope)?;
        if self.builds {
            value.check_limits_to_pass_on()?;
        }
        // Whoever asked for it will walk it.
        effort::spend_on(std::slice::from_ref(&value))?;
        Ok(if self.makes_decimals { without_decimals(&value) } else { value })
    }
}

/// A result is stored as JSON, which has no decimals. Dropping them at once, as Azure does, means that a run computes
/// the same whether or not it was rebuilt from its journal in between.
fn without_decimals(value: &Value) -> Value {
    match value {
        Value::Decimal(_) => Value::number(&value.to_json()).unwrap_or_default(),
        _ if value.original().is_some() => value.clone(),
        Value::Array(elements) => Value::array(elements.iter().map(without_decimals)),
        Value::Object(object) => {
            Value::object(object.iter().map(|(key, value)| (key.clone(), without_decimals(value))))
        }
        other => other.clone(),
    }
}

impl Node {
    fn constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    /// Whether it reads the `headers` in a trigger's or an action's outputs.
    fn reads_headers(&self) -> bool {
        let (target, steps) = match self {
            Self::Source(_, node) => return node.reads_headers(),
            Self::Access(target, steps) => (target, steps),
            _ => return false,
        };
        let function = match **target {
            Self::Call(function, _) => function.name,
            Self::Resolved { function, .. } => function,
            _ => return false,
        };
        let keys: Option<Vec<_>> = steps.iter().map(|step| step.key.constant()?.as_str()).collect();
        let path = keys.unwrap_or_default().join("/").to_ascii_lowercase();
        matches!(
            (function, &*path),
            ("triggerOutputs" | "outputs", "headers") | ("trigger" | "actions" | "action", "outputs/headers")
        )
    }
}

struct Compiler<'a> {
    names: Option<&'a dyn Names>,
    builds: bool,
    makes_decimals: bool,
}

impl Compiler<'_> {
    fn template(&mut self, template: &Template) -> Node {
        match template {
            Template::Literal(json) => Node::Constant(json.into()),
            Template::Expression(source) => self.source(source),
            Template::Interpolation(parts) => Node::Interpolation(parts.iter().map(|part| self.part(part)).collect()),
            Template::Array(elements) => {
                let elements = self.templates(elements);
                self.array(elements)
            }
            Template::Object(members) => self.object(members),
            Template::Call { name, arguments } => {
                let arguments = self.templates(arguments);
                self.call(name, arguments)
            }
        }
    }

    fn templates(&mut self, templates: &[Template]) -> Vec<Node> {
        templates.iter().map(|template| self.template(template)).collect()
    }

    fn part(&mut self, part: &Part) -> Node {
        match part {
            Part::Text(text) => Node::Constant(text.as_str().into()),
            Part::Expression(source) => self.source(source),
        }
    }

    fn source(&mut self, source: &Source) -> Node {
        match self.expression(&source.expr) {
            constant @ Node::Constant(_) => constant,
            node => Node::Source(source.text.as_str().into(), Box::new(node)),
        }
    }

    fn array(&mut self, elements: Vec<Node>) -> Node {
        let constants: Option<Vec<Value>> = elements.iter().map(|element| element.constant().cloned()).collect();
        self.builds |= constants.is_none();
        constants.map_or(Node::Array(elements), |values| Node::Constant(values.into()))
    }

    fn object(&mut self, members: &[(Template, Template)]) -> Node {
        let members: Vec<_> = members.iter().map(|(key, value)| (self.template(key), self.template(value))).collect();
        let constants: Option<crate::Object> = members
            .iter()
            .map(|(key, value)| Some((key.constant()?.to_text().into(), value.constant()?.clone())))
            .collect();
        self.builds |= constants.is_none();
        constants.map_or(Node::Object(members), |object| Node::Constant(object.into()))
    }

    fn expression(&mut self, expression: &Expr) -> Node {
        match &expression.kind {
            ExprKind::Null => Node::Constant(Value::Null),
            ExprKind::Bool(flag) => Node::Constant((*flag).into()),
            ExprKind::Integer(number) => Node::Constant((*number).into()),
            ExprKind::Float(number) => Node::Constant((*number).into()),
            ExprKind::String(text) => Node::Constant(text.as_str().into()),
            ExprKind::Array(elements) => {
                let elements = self.expressions(elements);
                self.array(elements)
            }
            ExprKind::Call { name, arguments } => {
                let arguments = self.expressions(arguments);
                self.call(name, arguments)
            }
            ExprKind::Access { .. } => self.access(expression),
        }
    }

    fn expressions(&mut self, expressions: &[Expr]) -> Vec<Node> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    /// Flattens a chain, so that evaluating it borrows its way down and clones only what it ends at.
    fn access(&mut self, mut expression: &Expr) -> Node {
        let mut steps = Vec::new();
        while let ExprKind::Access { target, key, optional } = &expression.kind {
            steps.push(Step { key: self.expression(key), optional: *optional });
            expression = target;
        }
        steps.reverse();
        Node::Access(Box::new(self.expression(expression)), steps)
    }

    fn call(&mut self, name: &str, arguments: Vec<Node>) -> Node {
        let function = match functions::find(name, arguments.len()) {
            Ok(function) if function.name == "contains" && arguments[0].reads_headers() => &functions::CONTAINS_HEADER,
            Ok(function) => function,
            Err(error) => return Node::Invalid(error),
        };
        self.builds |= matches!(function.body, Body::Building(_));
        self.makes_decimals |= function.name == "decimal";
        self.resolve(function, &arguments).unwrap_or(Node::Call(function, arguments))
    }

    fn resolve(&self, function: &'static Function, arguments: &[Node]) -> Option<Node> {
        let Body::Reference(reference) = function.body else { return None };
        let name = arguments.first()?.constant()?.as_str()?;
        let index = reference.index(self.names?, name)?;
        Some(Node::Resolved { function: function.name, reference, index, name: name.into() })
    }
}
