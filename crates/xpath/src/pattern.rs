//! XSLT's patterns: paths that a node is matched against, from their last step back.

use std::cell::RefCell;

use crate::syntax::{Operator, Step, Test};
use crate::{Axis, Error, Evaluator, Expr, Focus, Host, Kind, Node, fail};

/// One of the alternatives that `|` separates.
#[derive(Debug)]
pub struct Pattern {
    start: Expr,
    steps: Vec<Step>,
}

/// What each step that counts positions last selected, by its address, and from which parent. Without it, matching
/// each of a long list against `a[last()]` would walk the list each time. It holds while no variable changes.
#[derive(Default)]
pub struct Selections(RefCell<foldhash::HashMap<usize, (Node, Vec<Node>)>>);

impl Pattern {
    pub fn alternatives(expression: Expr) -> Result<Vec<Self>, Error> {
        match expression {
            Expr::Chain(first, rest) if rest[0].0 == Operator::Union => {
                [*first].into_iter().chain(rest.into_iter().map(|(_, path)| path)).map(Self::new).collect()
            }
            path => Ok(vec![Self::new(path)?]),
        }
    }

    fn new(path: Expr) -> Result<Self, Error> {
        let (start, steps) = match path {
            Expr::Path(start, steps) => (*start, steps),
            start => (start, Vec::new()),
        };
        let goes_down = |step: &Step| matches!(step.axis, Axis::Child | Axis::Attribute) || step.is_any_depth();
        let is_anchor = matches!(start, Expr::Root | Expr::Context | Expr::Call("id", _) | Expr::HostCall(..));
        if !is_anchor || !steps.iter().all(goes_down) {
            fail!("a pattern may have only child and attribute steps, after an optional id() or key()");
        }
        Ok(Self { start, steps })
    }

    pub fn default_priority(&self) -> f64 {
        match (&self.start, self.steps.as_slice()) {
            (Expr::Context, [step]) if step.predicates.is_empty() => match step.test {
                Test::Name { .. } | Test::Instruction(Some(_)) => 0.0,
                Test::Namespace(_) => -0.25,
                _ => -0.5,
            },
            _ => 0.5,
        }
    }
}

impl<H: Host> Evaluator<H> {
    pub fn matches(&self, pattern: &Pattern, node: &Node, memory: &Selections) -> Result<bool, H::Error> {
        self.leads_to(&pattern.start, &pattern.steps, node, memory)
    }

    fn leads_to(&self, start: &Expr, steps: &[Step], node: &Node, memory: &Selections) -> Result<bool, H::Error> {
        let Some((step, earlier)) = steps.split_last() else {
            return Ok(match start {
                Expr::Context => true,
                Expr::Root => node.kind() == Kind::Root,
                call => self.evaluate(call, Focus::on(node))?.nodes()?.binary_search(node).is_ok(),
            });
        };
        if step.is_any_depth() {
            for outer in node.along(Axis::AncestorOrSelf) {
                self.0.visit(1)?;
                if self.leads_to(start, earlier, &outer, memory)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        let kind = node.kind();
        let is_on_axis = kind != Kind::Namespace && (kind == Kind::Attribute) == (step.axis == Axis::Attribute);
        let parent = if is_on_axis && step.accepts(node) { node.parent() } else { None };
        let Some(parent) = parent else { return Ok(false) };
        if !self.leads_to(start, earlier, &parent, memory)? {
            return Ok(false);
        }
        if !step.is_positional {
            return self.passes(node, &step.predicates);
        }
        let address = std::ptr::from_ref(step).addr();
        if let Some((_, selected)) = memory.0.borrow().get(&address).filter(|(known, _)| *known == parent) {
            return Ok(selected.binary_search(node).is_ok());
        }
        let selected = self.step(&parent, step, step.axis)?;
        let is_selected = selected.contains(node);
        memory.0.borrow_mut().insert(address, (parent, selected));
        Ok(is_selected)
    }
}
