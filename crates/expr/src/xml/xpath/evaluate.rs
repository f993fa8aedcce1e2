//! Paths, operators and conversions.

use std::cell::Cell;

use super::syntax::{Axis, Expr, Operator, Step, Test};
use super::tree::{Kind, ROOT, Tree};
use crate::error::{Result, fail};
use crate::number::float_text;
use crate::value::check_text_size;

/// Enough to cross a large document many times, and few enough that a runaway path ends within seconds.
const MAX_VISITS: usize = 50_000_000;
/// Copying this much text counts as one visit.
const BYTES_PER_VISIT: usize = 64;

#[derive(Debug, Clone)]
pub(super) enum Object {
    /// In document order, each once.
    Nodes(Vec<usize>),
    Boolean(bool),
    Number(f64),
    Text(String),
}

#[derive(Clone, Copy)]
pub(super) struct Focus {
    pub node: usize,
    /// From 1.
    pub position: usize,
    pub size: usize,
}

pub(super) struct Evaluator<'a> {
    pub tree: &'a Tree<'a>,
    visits: Cell<usize>,
}

impl Object {
    pub fn boolean(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Boolean(flag) => *flag,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    pub fn nodes(self) -> Result<Vec<usize>> {
        let Self::Nodes(nodes) = self else { fail!("the path uses a simple value where nodes are needed") };
        Ok(nodes)
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        Self { tree, visits: Cell::new(0) }
    }

    pub fn evaluate(&self, expression: &Expr, focus: Focus) -> Result<Object> {
        self.visit(1)?;
        Ok(match expression {
            Expr::Literal(text) => Object::Text((*text).to_owned()),
            Expr::Number(number) => Object::Number(*number),
            Expr::Call(name, arguments) => self.call(name, arguments, focus)?,
            Expr::Chain(first, rest) => {
                let apply = |left, (operator, right): &(Operator, Expr)| self.apply(left, *operator, right, focus);
                rest.iter().try_fold(self.evaluate(first, focus)?, apply)?
            }
            Expr::Root => Object::Nodes(vec![ROOT]),
            Expr::Context => Object::Nodes(vec![focus.node]),
            Expr::Filter(set, predicates) => {
                Object::Nodes(self.filter(self.evaluate(set, focus)?.nodes()?, predicates)?)
            }
            Expr::Path(start, steps) => {
                let start = self.evaluate(start, focus)?.nodes()?;
                Object::Nodes(steps.iter().try_fold(start, |nodes, step| self.step(&nodes, step))?)
            }
        })
    }

    fn visit(&self, count: usize) -> Result<()> {
        self.visits.set(self.visits.get() + count);
        if self.visits.get() > MAX_VISITS {
            fail!("the path visits more than {MAX_VISITS} nodes");
        }
        Ok(())
    }

    fn step(&self, nodes: &[usize], step: &Step) -> Result<Vec<usize>> {
        // `following-sibling::a[1]` and its kin must not walk the whole axis from every node.
        let needed =
            if let Some(Expr::Number(position)) = step.predicates.first() { *position as usize } else { usize::MAX };
        let mut found = Vec::new();
        for &node in nodes {
            let mut visited = 1;
            let along = self.tree.along(step.axis, node).inspect(|_| visited += 1);
            let candidates = along.filter(|&candidate| self.passes(candidate, step)).take(needed).collect();
            self.visit(visited)?;
            found.extend(self.filter(candidates, &step.predicates)?);
        }
        Ok(in_document_order(found))
    }

    fn passes(&self, node: usize, step: &Step) -> bool {
        let node = &self.tree[node];
        let is_principal =
            matches!(node.kind, Kind::Element(_)) || matches!(step.axis, Axis::Attribute | Axis::Namespace);
        match step.test {
            Test::Node => true,
            Test::Text => node.kind == Kind::Text,
            Test::Comment => node.kind == Kind::Comment,
            Test::Instruction(target) => {
                node.kind == Kind::Instruction && target.is_none_or(|it| it == node.local_name)
            }
            Test::AnyName => is_principal,
            Test::Name { namespace, local_name } => {
                is_principal && node.local_name == local_name && node.namespace == namespace
            }
        }
    }

    fn filter(&self, mut nodes: Vec<usize>, predicates: &[Expr]) -> Result<Vec<usize>> {
        for predicate in predicates {
            let size = nodes.len();
            for (node, position) in std::mem::take(&mut nodes).into_iter().zip(1..) {
                let is_kept = match self.evaluate(predicate, Focus { node, position, size })? {
                    Object::Number(wanted) => wanted == position as f64,
                    other => other.boolean(),
                };
                nodes.extend(is_kept.then_some(node));
            }
        }
        Ok(nodes)
    }

    fn apply(&self, left: Object, operator: Operator, right: &Expr, focus: Focus) -> Result<Object> {
        let right = || self.evaluate(right, focus);
        Ok(match operator {
            Operator::Or => Object::Boolean(left.boolean() || right()?.boolean()),
            Operator::And => Object::Boolean(left.boolean() && right()?.boolean()),
            Operator::Union => Object::Nodes(in_document_order([left.nodes()?, right()?.nodes()?].concat())),
            Operator::Add => Object::Number(self.number(left)? + self.number(right()?)?),
            Operator::Subtract => Object::Number(self.number(left)? - self.number(right()?)?),
            Operator::Multiply => Object::Number(self.number(left)? * self.number(right()?)?),
            Operator::Divide => Object::Number(self.number(left)? / self.number(right()?)?),
            Operator::Remainder => Object::Number(self.number(left)? % self.number(right()?)?),
            _ => Object::Boolean(self.compare(left, operator, right()?)?),
        })
    }

    /// A comparison with a node-set holds if it does for any of its nodes.
    fn compare(&self, left: Object, operator: Operator, right: Object) -> Result<bool> {
        let has_boolean = matches!(left, Object::Boolean(_)) || matches!(right, Object::Boolean(_));
        let simple_values = |object| match object {
            Object::Nodes(_) if has_boolean => Ok(vec![Object::Boolean(object.boolean())]),
            Object::Nodes(nodes) => nodes.into_iter().map(|node| self.text_of(node).map(Object::Text)).collect(),
            simple => Ok(vec![simple]),
        };
        let (left, right): (Vec<_>, Vec<_>) = (simple_values(left)?, simple_values(right)?);
        self.visit(left.len() * right.len())?;
        Ok(left.iter().any(|left| right.iter().any(|right| compare_simple(left, operator, right))))
    }

    pub fn text_of(&self, node: usize) -> Result<String> {
        let mut visited = 0;
        let text: String = self.tree.texts(node).inspect(|_| visited += 1).collect();
        self.visit(visited + text.len() / BYTES_PER_VISIT).map(|()| text)
    }

    pub fn text(&self, object: Object) -> Result<String> {
        Ok(match object {
            Object::Nodes(nodes) => nodes.first().map(|&node| self.text_of(node)).transpose()?.unwrap_or_default(),
            Object::Boolean(flag) => flag.to_string(),
            Object::Number(number) if number.is_finite() => float_text(number + 0.0),
            Object::Number(number) => number.to_string().replace("inf", "Infinity"),
            Object::Text(text) => check_text_size(text.len()).map(|()| text)?,
        })
    }

    pub fn number(&self, object: Object) -> Result<f64> {
        Ok(simple_number(&if let Object::Nodes(_) = object { Object::Text(self.text(object)?) } else { object }))
    }
}

fn in_document_order(mut nodes: Vec<usize>) -> Vec<usize> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

fn simple_number(object: &Object) -> f64 {
    match object {
        Object::Number(number) => *number,
        Object::Text(text) => {
            let text = text.trim_ascii();
            let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
            text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
        }
        other => other.boolean().into(),
    }
}

fn compare_simple(left: &Object, operator: Operator, right: &Object) -> bool {
    let is_equal = || match (left, right) {
        (Object::Boolean(_), _) | (_, Object::Boolean(_)) => left.boolean() == right.boolean(),
        (Object::Text(left), Object::Text(right)) => left == right,
        _ => simple_number(left) == simple_number(right),
    };
    match operator {
        Operator::Less => simple_number(left) < simple_number(right),
        Operator::LessOrEqual => simple_number(left) <= simple_number(right),
        Operator::Greater => simple_number(left) > simple_number(right),
        Operator::GreaterOrEqual => simple_number(left) >= simple_number(right),
        _ => is_equal() == (operator == Operator::Equal),
    }
}
