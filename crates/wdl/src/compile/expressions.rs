//! Parsing a definition's expressions, and noting what each of them calls.

use serde_json::Value;

use super::builder::Builder;
use crate::catalogue::{self, Function, Role, Subject};
use crate::located::Located;
use crate::plan::{ActionId, DataOperation, Reads};
use crate::syntax::{Expr, ExprKind};
use crate::{Problem, Template, pointer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Trigger,
    Action(ActionId),
    /// The definition's `outputs`.
    Outputs,
}

/// One expression, or one operator of a condition in object form.
pub(crate) struct Usage {
    pub owner: Owner,
    pub pointer: String,
    /// In characters.
    pub length: usize,
    pub calls: Vec<Call>,
}

pub(crate) struct Call {
    pub name: String,
    pub function: Option<&'static Function>,
    pub arguments: usize,
    /// The first argument, if it is literal text and names a part of the workflow.
    pub target: Option<String>,
    /// It is made whenever the expression is evaluated.
    pub is_certain: bool,
}

impl Call {
    fn new(name: &str, arguments: usize, first: Option<&str>, is_certain: bool) -> Self {
        let function = catalogue::function(name);
        let target = first.filter(|_| function.is_some_and(|function| function.subject.is_some())).map(str::to_owned);
        Self { name: name.to_owned(), function, arguments, target, is_certain }
    }

    pub fn subject(&self) -> Option<Subject> {
        self.function?.subject
    }
}

impl Builder<'_> {
    pub(super) fn template(&mut self, place: &Located) -> Template {
        Template::observed(place.value, &place.pointer, &mut |pointer, parsed| match parsed {
            Ok(source) => {
                let mut calls = Vec::new();
                collect_calls(&source.expr, true, &mut calls);
                let length = source.text.chars().count();
                self.usages.push(Usage { owner: self.owner, pointer: pointer.to_owned(), length, calls });
            }
            Err(error) => self.problems.push(Problem::error("InvalidTemplate", pointer, error.to_string())),
        })
    }

    pub(super) fn optional(&mut self, place: &Located) -> Option<Template> {
        place.exists().then(|| self.template(place))
    }

    /// An expression, or an object such as `{"and": [{"equals": [a, b]}]}`.
    pub(super) fn condition(&mut self, place: &Located) -> Template {
        let Some(members) = place.value.as_object() else { return self.template(place) };
        let Some((name, operands)) = place.members().next().filter(|_| members.len() == 1) else {
            let message = "A condition in object form has exactly one key, which names a function.";
            self.problems.push(place.error("InvalidTemplate", message));
            return Template::NULL;
        };
        let takes_conditions = ["and", "or", "not"].iter().any(|logic| logic.eq_ignore_ascii_case(name));
        let each: Vec<_> = if operands.value.is_array() { operands.items().collect() } else { vec![operands.clone()] };
        let argument = |operand: &Located| {
            if takes_conditions || is_call(operand.value) { self.condition(operand) } else { self.template(operand) }
        };
        let arguments: Vec<_> = each.iter().map(argument).collect();
        let call = Call::new(name, arguments.len(), arguments.first().and_then(Template::as_str), true);
        self.usages.push(Usage { owner: self.owner, pointer: operands.pointer, length: 0, calls: vec![call] });
        Template::Call { name: name.to_owned(), arguments }
    }

    /// What the usages from this one on read. Names that don't resolve are left to the rules.
    pub(super) fn reads(&mut self, first_usage: usize) -> Reads {
        self.reads_of(first_usage, |_| true)
    }

    /// Once every action has been built.
    pub(super) fn ending_reads(&mut self) -> Reads {
        let symbols = self.symbols;
        self.reads_of(0, |usage| match usage.owner {
            Owner::Outputs => true,
            Owner::Action(id) => ["/trackedProperties", "/inputs/unsubscribe"]
                .iter()
                .any(|path| pointer::is_within(&usage.pointer, &symbols.actions[id].place.at(path).pointer)),
            _ => false,
        })
    }

    fn reads_of(&mut self, first_usage: usize, counts: impl Fn(&Usage) -> bool) -> Reads {
        let (symbols, usages) = (self.symbols, self.usages.split_off(first_usage));
        let mut reads = Reads::default();
        let counted = usages.iter().filter(|usage| counts(usage));
        for (usage, call) in counted.flat_map(|usage| usage.calls.iter().map(move |call| (usage, call))) {
            reads.random |= call.function.is_some_and(|function| function.is_random);
            match (call.subject(), &call.target) {
                (None, _) => {}
                (Some(Subject::Trigger), _) => reads.trigger = true,
                (Some(Subject::Item), _) => reads.loops.extend(self.loop_of_item(usage)),
                (Some(_), None) => reads.dynamic = true,
                (Some(Subject::Action), Some(name)) => reads.actions.extend(symbols.action_id(name)),
                (Some(Subject::Container), Some(name)) => reads.results.extend(symbols.action_id(name)),
                (Some(Subject::LoopItem | Subject::LoopIndex), Some(name)) => {
                    reads.loops.extend(symbols.action_id(name))
                }
                (Some(Subject::Variable), Some(name)) => reads.variables.extend(symbols.variable_id(name)),
                (Some(Subject::Parameter), Some(name)) => reads.parameters.push(self.parameter_id(name)),
            }
        }
        self.usages.extend(usages);
        reads.tidy();
        reads
    }

    /// Whether a usage from this one on, within `place`, reads an action's outputs.
    pub(super) fn reads_an_action(&self, first_usage: usize, place: &Located) -> bool {
        let within =
            self.usages[first_usage..].iter().filter(|usage| pointer::is_within(&usage.pointer, &place.pointer));
        within.flat_map(|usage| &usage.calls).any(|call| matches!(call.subject(), Some(Subject::Action)))
    }

    /// The Foreach whose item `item()` gives here, unless it gives a data operation's own.
    fn loop_of_item(&self, usage: &Usage) -> Option<ActionId> {
        let Owner::Action(id) = usage.owner else { return None };
        let action = &self.symbols.actions[id];
        let per_item = match action.role() {
            Some(Role::Data(DataOperation::Query)) => Some("/inputs/where"),
            Some(Role::Data(DataOperation::Select)) => Some("/inputs/select"),
            _ => None,
        };
        if per_item.is_some_and(|path| pointer::is_within(&usage.pointer, &action.place.at(path).pointer)) {
            return None;
        }
        self.symbols.containers(id).find(|container| self.symbols.actions[*container].has_items())
    }
}

impl Reads {
    pub(super) fn tidy(&mut self) {
        for ids in [&mut self.actions, &mut self.results, &mut self.loops, &mut self.variables, &mut self.parameters] {
            ids.sort_unstable();
            ids.dedup();
        }
    }
}

/// Whether an operand is itself `{"function": [arguments]}`, and not data to compare with.
fn is_call(operand: &Value) -> bool {
    let only = operand.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
    only.is_some_and(|(name, arguments)| {
        name.eq_ignore_ascii_case("not") || arguments.is_array() && catalogue::function(name).is_some()
    })
}

fn collect_calls(expr: &Expr, is_certain: bool, calls: &mut Vec<Call>) {
    match &expr.kind {
        ExprKind::Call { name, arguments } => {
            let call = Call::new(name, arguments.len(), arguments.first().and_then(Expr::as_str), is_certain);
            let is_lazy = call.function.is_some_and(|function| function.is_lazy);
            calls.push(call);
            for (index, argument) in arguments.iter().enumerate() {
                collect_calls(argument, is_certain && (index == 0 || !is_lazy), calls);
            }
        }
        ExprKind::Array(items) => items.iter().for_each(|item| collect_calls(item, is_certain, calls)),
        ExprKind::Access { target, key, .. } => {
            collect_calls(target, is_certain, calls);
            collect_calls(key, is_certain, calls);
        }
        _ => {}
    }
}
