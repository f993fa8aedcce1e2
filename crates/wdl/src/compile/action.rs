use serde_json::Value;

use super::builder::{Builder, concurrency, settings};
use super::{Owner, managed, script};
use crate::catalogue::{Role, Subject};
use crate::located::Located;
use crate::plan::{Action, ActionId, Case, LoopKind, LoopPolicy, Reads, Settings, Step, VariableId};
use crate::symbols::Symbol;
use crate::{Template, pointer};

/// The settings that say when and how an action is run or shown, and not what it comes to.
const INCIDENTAL: [&str; 7] = [
    "/runAfter",
    "/description",
    "/metadata",
    "/trackedProperties",
    "/limit/timeout",
    "/runtimeConfiguration/concurrency",
    "/runtimeConfiguration/requestOptions/timeout",
];
/// Only in a call: another action's inputs are data.
const RETRY_POLICIES: [&str; 3] =
    ["/inputs/retryPolicy", "/inputs/subscribe/retryPolicy", "/inputs/unsubscribe/retryPolicy"];

impl Builder<'_> {
    pub(super) fn action(&mut self, id: ActionId) -> Action {
        let (node, first_usage) = (&self.symbols.actions[id], self.usages.len());
        let (place, extensions) = (&node.place, node.place.at("/metadata/millrace"));
        self.owner = Owner::Action(id);
        let left_out = left_out_of_source(node);
        Action {
            name: node.name.to_owned(),
            block: node.block,
            run_after: node.run_after.clone(),
            step: self.step(id, node),
            inputs: self.inputs(node),
            timeout: self.optional(&place.at("/limit/timeout")),
            static_result: self.static_result(node),
            tracked_properties: self.optional(&place.get("trackedProperties")),
            checkpoint: extensions.get("checkpoint").value == true,
            gate: extensions.get("gate").text().map(str::to_owned),
            settings: Settings {
                body_reads_an_action: self.reads_an_action(first_usage, &place.at("/inputs/body")),
                ..settings(node)
            },
            reads: self.action_reads(node, first_usage),
            source: without(place, &left_out),
            source_parameters: self.parameters_read(first_usage, &left_out),
        }
    }

    fn parameters_read(&mut self, first_usage: usize, left_out: &[String]) -> Vec<usize> {
        let usages = self.usages[first_usage..].iter();
        let usages = usages.filter(|usage| !left_out.iter().any(|part| pointer::is_within(&usage.pointer, part)));
        let calls = usages.flat_map(|usage| &usage.calls).filter(|call| call.subject() == Some(Subject::Parameter));
        let names: Vec<String> = calls.filter_map(|call| call.target.clone()).collect();
        names.iter().map(|name| self.parameter_id(name)).collect()
    }

    fn step(&mut self, id: ActionId, node: &Symbol) -> Step {
        let (place, blocks) = (&node.place, &node.blocks);
        match node.role() {
            Some(Role::Compose) => Step::Compose,
            Some(Role::Data(operation)) => Step::Data(operation),
            Some(Role::InitializeVariables) => {
                let first_of = |action| self.symbols.variables.partition_point(|variable| variable.action < action);
                Step::InitializeVariables((first_of(id)..first_of(id + 1)).collect())
            }
            Some(Role::ChangeVariable(change)) => match self.changed_variable(&place.at("/inputs/name")) {
                Some(variable) => Step::ChangeVariable(variable, change),
                None => Step::Operation,
            },
            Some(Role::Scope) => Step::Scope { body: blocks[0] },
            Some(Role::If) => {
                Step::If { condition: self.condition(&place.get("expression")), then: blocks[0], otherwise: blocks[1] }
            }
            Some(Role::Switch) => self.switch(node),
            Some(Role::Foreach) => {
                let concurrency =
                    if node.has_option("Sequential") { Some(1) } else { concurrency(node, "repetitions") };
                let kind = LoopKind::Foreach { items: self.template(&place.get("foreach")), concurrency };
                Step::Loop { body: blocks[0], policy: LoopPolicy::FOREACH, kind }
            }
            Some(Role::Until) => {
                let condition = self.condition(&place.get("expression"));
                let kind = LoopKind::Until { condition, count: self.optional(&place.at("/limit/count")) };
                Step::Loop { body: blocks[0], policy: LoopPolicy::UNTIL, kind }
            }
            Some(Role::Wait) => Step::Wait,
            Some(Role::Terminate) => Step::Terminate,
            Some(Role::Response) => Step::Response,
            Some(Role::Workflow) => {
                // Consumption gives a resource id, which ends in the name.
                let id = place.at("/inputs/host/workflow/id").text().unwrap_or_default();
                Step::Workflow { child: id.rsplit('/').next().unwrap_or(id).to_owned() }
            }
            _ => Step::Operation,
        }
    }

    fn switch(&mut self, node: &Symbol) -> Step {
        self.problems.extend(node.place.get("cases").expect_object());
        let on = self.template(&node.place.get("expression"));
        let case = |(case, &body): (&Located, _)| Case {
            name: case.key().into_owned(),
            value: self.template(&case.get("case")),
            body,
        };
        let last = node.blocks.len() - 1;
        Step::Switch {
            on,
            cases: node.branches.iter().zip(&node.blocks[..last]).map(case).collect(),
            default: node.blocks[last],
        }
    }

    fn changed_variable(&mut self, name: &Located) -> Option<VariableId> {
        let text = name.text().filter(|text| !text.is_empty());
        let variable = text.and_then(|text| self.symbols.variable_id(text));
        if variable.is_none() {
            let fault = text.map_or("Name the variable to change.".to_owned(), |t| self.symbols.no_such_variable(t));
            self.problems.push(name.error("InvalidVariable", fault));
        }
        variable
    }

    fn inputs(&mut self, node: &Symbol) -> Template {
        let inputs = node.place.get("inputs");
        if !node.is(Role::Script) || !inputs.value.is_object() {
            return managed::normalize(node, self.template(&inputs), "action()?['outputs']");
        }
        let member = |(key, value): (&str, Located)| {
            let is_code = key.eq_ignore_ascii_case("code") && value.text().is_some();
            let value = if is_code { Template::Literal(value.value.clone()) } else { self.template(&value) };
            (Template::Literal(key.into()), value)
        };
        Template::Object(inputs.members().map(member).collect())
    }

    fn action_reads(&mut self, node: &Symbol, first_usage: usize) -> Reads {
        let mut reads = self.reads(first_usage);
        if node.is(Role::Script) {
            let mentions = script::mentions(&node.place.get("inputs"));
            reads.actions.extend(mentions.actions.iter().filter_map(|name| self.symbols.action_id(name)));
            reads.trigger |= mentions.trigger;
            reads.dynamic |= mentions.dynamic;
            reads.tidy();
        }
        reads
    }

    /// One that is missing is an error, or the real call would be made in its place.
    fn static_result(&mut self, node: &Symbol) -> Option<Value> {
        let setting = node.place.at("/runtimeConfiguration/staticResult").given()?;
        if !setting.get("staticResultOptions").is("Enabled") {
            return None;
        }
        let (name, results) = (setting.get("name"), self.symbols.parts.definition.get("staticResults"));
        let text = name.text().unwrap_or_default();
        let result = results.get(text).given();
        if result.is_none() {
            let nearest = self.symbols.nearest(text, results.members().map(|(name, _)| name));
            self.problems.push(name.error("InvalidValue", format!("'staticResults' has no entry '{text}'.{nearest}")));
        }
        result.map(|result| result.value.clone())
    }
}

/// The pointers of the parts of an action that aren't in its [`Action::source`].
fn left_out_of_source(node: &Symbol) -> Vec<String> {
    let is_call = matches!(node.role(), Some(Role::Operation | Role::Workflow));
    let settings = INCIDENTAL.iter().chain(RETRY_POLICIES.iter().filter(|_| is_call)).map(|path| node.place.at(path));
    let nested = node.branches.iter().map(|branch| branch.get("actions"));
    settings.chain(nested).map(|part| part.pointer).collect()
}

/// An object that held only parts which are left out is left out too, as it would be had they never been set.
fn without(place: &Located, left_out: &[String]) -> Value {
    let holds_some = |place: &Located| left_out.iter().any(|part| pointer::is_within(part, &place.pointer));
    if !place.value.is_object() || !holds_some(place) {
        return place.value.clone();
    }
    let kept = place.members().filter(|(_, member)| !left_out.contains(&member.pointer)).filter_map(|(key, member)| {
        let rest = without(&member, left_out);
        let is_hollow = holds_some(&member) && rest.as_object().is_some_and(serde_json::Map::is_empty);
        (!is_hollow).then_some((key, rest))
    });
    kept.collect()
}
