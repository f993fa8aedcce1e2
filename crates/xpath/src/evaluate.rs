//! Paths and operators.

use std::rc::Rc;

use crate::object::{BYTES_PER_VISIT, in_document_order};
use crate::syntax::{Operator, Step};
use crate::{Axis, Expr, Node, Object, Text, fail};

/// What an expression is evaluated within.
pub trait Host {
    type Error: From<crate::Error>;

    /// Hears of all work, counted in nodes, and may end it.
    fn visit(&self, count: usize) -> Result<(), Self::Error>;
    /// Hears of a string before it is made.
    fn check_text(&self, bytes: usize) -> Result<(), Self::Error>;

    /// A host whose [`crate::Names`] has no variables is never asked.
    fn variable(&self, number: usize) -> Result<Object, Self::Error> {
        fail!("there is no variable {number}")
    }

    /// Nor is one that has no functions.
    fn call(&self, number: usize, _arguments: Vec<Object>, _focus: Focus) -> Result<Object, Self::Error> {
        fail!("there is no function {number}")
    }

    fn text(&self, object: Object) -> Text {
        object.text()
    }

    fn length(&self, text: &str) -> usize {
        text.chars().count()
    }
}

#[derive(Clone, Copy)]
pub struct Focus<'a> {
    pub node: &'a Node,
    /// From 1.
    pub position: usize,
    pub size: usize,
}

impl<'a> Focus<'a> {
    pub fn on(node: &'a Node) -> Self {
        Self { node, position: 1, size: 1 }
    }

    pub fn each(nodes: &'a [Node]) -> impl Iterator<Item = Self> {
        nodes.iter().zip(1..).map(|(node, position)| Self { node, position, size: nodes.len() })
    }
}

pub struct Evaluator<H>(pub H);

impl<H: Host> Evaluator<H> {
    pub fn evaluate(&self, expression: &Expr, focus: Focus) -> Result<Object, H::Error> {
        self.0.visit(1)?;
        Ok(match expression {
            Expr::Literal(text) => Object::Text(text.clone()),
            Expr::Number(number) => Object::Number(*number),
            Expr::Variable(number) => self.0.variable(*number)?,
            Expr::Call(name, arguments) => self.call(name, arguments, focus)?,
            Expr::HostCall(number, arguments) => {
                let arguments = arguments.iter().map(|it| self.evaluate(it, focus)).collect::<Result<_, _>>()?;
                self.0.call(*number, arguments, focus)?
            }
            Expr::Chain(first, rest) => {
                let apply = |left, (operator, right): &(Operator, Expr)| self.apply(left, *operator, right, focus);
                rest.iter().try_fold(self.evaluate(first, focus)?, apply)?
            }
            Expr::Root => focus.node.root().into(),
            Expr::Context => focus.node.clone().into(),
            Expr::Filter(set, predicates) => {
                let filter = |nodes: Rc<Vec<Node>>, predicate| self.filter(&nodes, predicate).map(Rc::new);
                Object::Nodes(predicates.iter().try_fold(self.evaluate(set, focus)?.nodes()?, filter)?)
            }
            Expr::Path(start, steps) => Object::Nodes(Rc::new(match **start {
                Expr::Context => self.path(std::slice::from_ref(focus.node), steps)?,
                _ => self.path(&self.evaluate(start, focus)?.nodes()?, steps)?,
            })),
        })
    }

    pub fn text(&self, expression: &Expr, focus: Focus) -> Result<Text, H::Error> {
        let text = self.0.text(self.evaluate(expression, focus)?);
        self.0.visit(text.len() / BYTES_PER_VISIT).map(|()| text)
    }

    fn path(&self, start: &[Node], mut steps: &[Step]) -> Result<Vec<Node>, H::Error> {
        let mut nodes: Option<Vec<Node>> = None;
        loop {
            let (step, axis, rest) = match steps {
                [] => return Ok(nodes.unwrap_or_default()),
                // `//a` needs no list of every node.
                [any, step, rest @ ..] if any.is_any_depth() && step.axis == Axis::Child && !step.is_positional => {
                    (step, Axis::Descendant, rest)
                }
                [step, rest @ ..] => (step, step.axis, rest),
            };
            let mut found = Vec::new();
            let mut sort_at = 1 << 16;
            for node in nodes.as_deref().unwrap_or(start) {
                let selected = self.step(node, step, axis)?;
                if found.is_empty() {
                    found = selected
                } else {
                    found.extend(selected)
                }
                // Axes overlap, so repeats are dropped before they can fill the memory.
                if found.len() > sort_at {
                    in_document_order(&mut found);
                    sort_at = sort_at.max(2 * found.len());
                }
            }
            in_document_order(&mut found);
            (nodes, steps) = (Some(found), rest);
        }
    }

    pub(crate) fn step(&self, node: &Node, step: &Step, axis: Axis) -> Result<Vec<Node>, H::Error> {
        // `following-sibling::a[1]` and `following-sibling::a[@b][1]` must not walk the whole axis from every node.
        let (early, needed) = match step.predicates.as_slice() {
            [Expr::Number(position), ..] => (&step.predicates[..0], *position as usize),
            [first, Expr::Number(position), ..] if !first.is_positional() => {
                (&step.predicates[..1], *position as usize)
            }
            _ => (&step.predicates[..0], usize::MAX),
        };
        let (mut found, mut visited) = (Vec::new(), 1);
        for candidate in node.along(axis) {
            visited += 1;
            if step.accepts(&candidate) && self.passes(&candidate, early)? {
                found.push(candidate);
                if found.len() >= needed {
                    break;
                }
            }
        }
        self.0.visit(visited)?;
        step.predicates[early.len()..].iter().try_fold(found, |nodes, predicate| self.filter(&nodes, predicate))
    }

    /// For predicates that don't depend on a position.
    pub(crate) fn passes(&self, node: &Node, predicates: &[Expr]) -> Result<bool, H::Error> {
        for predicate in predicates {
            if !self.evaluate(predicate, Focus::on(node))?.boolean() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn filter(&self, nodes: &[Node], predicate: &Expr) -> Result<Vec<Node>, H::Error> {
        let mut kept = Vec::new();
        for focus in Focus::each(nodes) {
            let is_kept = match self.evaluate(predicate, focus)? {
                // It is the same for every node, so `$rows[$i]` needn't try them all.
                Object::Number(wanted) if matches!(predicate, Expr::Number(_) | Expr::Variable(_)) => {
                    let index = (wanted as usize).checked_sub(1).filter(|_| wanted.fract() == 0.0);
                    return Ok(Vec::from_iter(index.and_then(|index| nodes.get(index)).cloned()));
                }
                Object::Number(wanted) => wanted == focus.position as f64,
                other => other.boolean(),
            };
            if is_kept {
                kept.push(focus.node.clone());
            }
        }
        Ok(kept)
    }

    fn apply(&self, left: Object, operator: Operator, right: &Expr, focus: Focus) -> Result<Object, H::Error> {
        let right = match operator {
            Operator::Or => return Ok(Object::Boolean(left.boolean() || self.evaluate(right, focus)?.boolean())),
            Operator::And => return Ok(Object::Boolean(left.boolean() && self.evaluate(right, focus)?.boolean())),
            _ => self.evaluate(right, focus)?,
        };
        // A union reads no text.
        self.0.visit(if operator == Operator::Union {
            left.count() + right.count()
        } else {
            left.weight() + right.weight()
        })?;
        Ok(match operator {
            Operator::Union => Object::set([left.nodes()?.as_slice(), right.nodes()?.as_slice()].concat()),
            Operator::Add => Object::Number(left.number() + right.number()),
            Operator::Subtract => Object::Number(left.number() - right.number()),
            Operator::Multiply => Object::Number(left.number() * right.number()),
            Operator::Divide => Object::Number(left.number() / right.number()),
            Operator::Remainder => Object::Number(left.number() % right.number()),
            _ => Object::Boolean(left.compare(operator, &right)),
        })
    }
}
