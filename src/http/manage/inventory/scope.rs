//! Works out the values that are known before any run, from only what one role may read.

use api::{Permission, Role};
use engine::{Settings, Version};
use expr::effort::Limit;
use expr::{Compiled, Context, Names, Value};
use jiff::Timestamp;
use url::Url;
use wdl::lenient::member;
use wdl::plan::{ActionId, Plan, Step, VariableId, same_name};
use wdl::syntax::{Expr, ExprKind};
use wdl::{Part, Source, Template};

use crate::project::transfer::is_secure;

/// An expression that reads anything else, such as a run's data or a secure parameter, has no value here.
pub struct Scope<'a> {
    /// Only for a role that may read app settings.
    settings: Option<&'a Settings>,
    plan: Option<&'a Plan>,
    parameters: Vec<(&'a str, Option<Value>)>,
    /// Those that no action changes.
    variables: Vec<Option<Value>>,
    /// Those of Compose actions.
    outputs: Vec<Option<Value>>,
}

/// The entry of `parameters.json` that a version has for a parameter.
pub fn given<'v>(version: &'v Version, name: &str) -> Option<&'v serde_json::Value> {
    version.parameters.iter().find(|(known, _)| same_name(known, name)).map(|(_, entry)| entry)
}

/// The value in an entry of `parameters.json`, as it is written.
pub fn readable(entry: &serde_json::Value, role: Role) -> Option<&serde_json::Value> {
    member(entry, "value").filter(|_| role.may(Permission::ReadPayloads) && !is_secure(entry))
}

impl<'a> Scope<'a> {
    fn new(settings: &'a Settings, role: Role) -> Self {
        let settings = role.may(Permission::Develop).then_some(settings);
        Self { settings, plan: None, parameters: Vec::new(), variables: Vec::new(), outputs: Vec::new() }
    }

    /// Connections read the live parameters, and not a version's.
    pub fn of_connections(settings: &'a Settings, role: Role) -> Self {
        let scope = Self::new(settings, role);
        let all = settings.configuration.parameters.iter();
        Self { parameters: all.map(|(name, entry)| (name.as_str(), scope.entry(entry, role))).collect(), ..scope }
    }

    pub fn of_workflow(version: &Version, plan: &'a Plan, settings: &'a Settings, role: Role) -> Self {
        let scope = Self::new(settings, role);
        let parameters = plan.parameters.iter().map(|declared| {
            let value = match given(version, &declared.name) {
                _ if declared.secure => None,
                Some(entry) => scope.entry(entry, role),
                None => declared.default.as_ref().map(Value::from),
            };
            (declared.name.as_str(), value)
        });
        let (variables, outputs) = (vec![None; plan.variables.len()], vec![None; plan.actions.len()]);
        let mut scope = Self { plan: Some(plan), parameters: parameters.collect(), variables, outputs, ..scope };
        scope.learn_constants(plan);
        scope
    }

    fn entry(&self, entry: &serde_json::Value, role: Role) -> Option<Value> {
        self.evaluate(&Template::parse(readable(entry, role)?).ok()?)
    }

    fn learn_constants(&mut self, plan: &Plan) {
        let is_changed = |variable: VariableId| {
            plan.actions.iter().any(|action| matches!(action.step, Step::ChangeVariable(it, _) if it == variable))
        };
        for (id, action) in plan.actions.iter().enumerate() {
            match (&action.step, action.inputs.field("variables")) {
                _ if action.settings.secure_inputs || action.settings.secure_outputs => {}
                (Step::Compose, _) => self.outputs[id] = self.evaluate(&action.inputs),
                (Step::InitializeVariables(variables), Some(Template::Array(declarations))) => {
                    for (&variable, declaration) in variables.iter().zip(declarations) {
                        let first = declaration.field("value").filter(|_| !is_changed(variable));
                        self.variables[variable] = first.and_then(|value| self.evaluate(value));
                    }
                }
                _ => {}
            }
        }
    }

    fn evaluate(&self, template: &Template) -> Option<Value> {
        Limit::Brief.attempt(|| Compiled::new(template, Some(self)).evaluate(self).ok()).flatten()
    }

    pub fn text(&self, template: &Template) -> Option<String> {
        self.evaluate(template).filter(|value| !value.is_null()).map(|value| value.to_text().into_owned())
    }

    /// As much of an address as is known, if that takes in its host.
    pub fn address(&self, template: &Template) -> Option<Url> {
        let (mut known, mut ends_with_base) = (String::new(), false);
        for piece in pieces(template) {
            let Some(text) = self.text(&piece) else {
                let is_past_host = known.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?']));
                if is_past_host || ends_with_base {
                    break;
                }
                return None;
            };
            // A parameter that holds an address holds the whole host, where `https://api-` may be half of one.
            ends_with_base = piece.as_str().is_none() && text.contains("://");
            known += &text;
        }
        Url::parse(&known).ok().filter(Url::has_host)
    }
}

/// The pieces that a string is joined from, by interpolation or by `concat()`.
fn pieces(template: &Template) -> Vec<Template> {
    fn split(text: &str, expr: &Expr) -> Vec<Template> {
        match &expr.kind {
            ExprKind::String(literal) => vec![Template::Literal(literal.as_str().into())],
            ExprKind::Call { name, arguments } if name.eq_ignore_ascii_case("concat") => {
                arguments.iter().flat_map(|argument| split(text, argument)).collect()
            }
            _ => vec![Template::Expression(Source { text: text.to_owned(), expr: expr.clone() })],
        }
    }
    let of_part = |part: &Part| match part {
        Part::Text(text) => vec![Template::Literal(text.as_str().into())],
        Part::Expression(source) => split(&source.text, &source.expr),
    };
    match template {
        Template::Expression(source) => split(&source.text, &source.expr),
        Template::Interpolation(parts) => parts.iter().flat_map(of_part).collect(),
        other => vec![other.clone()],
    }
}

impl Names for Scope<'_> {
    fn action(&self, name: &str) -> Option<ActionId> {
        self.plan?.action_id(name)
    }

    fn variable(&self, name: &str) -> Option<VariableId> {
        self.plan?.variable_id(name)
    }

    fn parameter(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|(known, _)| same_name(known, name))
    }
}

impl Context for Scope<'_> {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn names(&self) -> Option<&dyn Names> {
        Some(self)
    }

    fn outputs(&self, action: ActionId) -> Option<Value> {
        self.outputs[action].clone()
    }

    fn variable(&self, variable: VariableId) -> Option<Value> {
        self.variables[variable].clone()
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        self.parameters[parameter].1.clone()
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.settings?.app_setting(name).map(Value::from)
    }
}
