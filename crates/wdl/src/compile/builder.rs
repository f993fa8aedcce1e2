use std::collections::HashMap;

use super::{Owner, Usage};
use crate::lenient::choice;
use crate::plan::{Kind, Parameter, Settings, Variable, VariableType};
use crate::project::is_secure;
use crate::symbols::{Declaration, Symbol, Symbols};
use crate::{Plan, Problem};

const KINDS: [(&str, Kind); 4] = [
    ("Stateful", Kind::Stateful),
    ("Stateless", Kind::Stateless),
    ("Agentic", Kind::Stateful),
    ("Agent", Kind::Stateful),
];

const VARIABLE_TYPES: [(&str, VariableType); 6] = [
    ("string", VariableType::String),
    ("integer", VariableType::Integer),
    ("float", VariableType::Float),
    ("boolean", VariableType::Boolean),
    ("array", VariableType::Array),
    ("object", VariableType::Object),
];

pub(super) struct Builder<'a> {
    pub symbols: &'a Symbols<'a>,
    pub problems: Vec<Problem>,
    /// Whose expressions are being parsed.
    pub owner: Owner,
    pub usages: Vec<Usage>,
    parameters: Vec<Parameter>,
    parameter_ids: HashMap<String, usize>,
}

/// The plan is sound only if there are no problems: stand-ins take the place of what is at fault.
pub(super) fn build(symbols: &Symbols) -> (Plan, Vec<Usage>, Vec<Problem>) {
    let mut builder = Builder {
        symbols,
        problems: symbols.problems.clone(),
        owner: Owner::Outputs,
        usages: Vec::new(),
        parameters: Vec::new(),
        parameter_ids: HashMap::new(),
    };
    builder.declare_parameters();
    let outputs = symbols.parts.definition.get("outputs").members();
    let outputs = outputs.map(|(name, output)| (name.to_owned(), builder.template(&output.get("value")))).collect();
    builder.reads(0);
    let plan = Plan {
        kind: builder.kind(),
        triggers: (0..symbols.triggers.len()).map(|id| builder.trigger(id)).collect(),
        actions: (0..symbols.actions.len()).map(|id| builder.action(id)).collect(),
        blocks: symbols.blocks.clone(),
        variables: symbols.variables.iter().map(|declaration| builder.variable(declaration)).collect(),
        ending_reads: builder.ending_reads(),
        parameters: builder.parameters,
        outputs,
    };
    (plan, builder.usages, builder.problems)
}

impl Builder<'_> {
    fn kind(&mut self) -> Kind {
        let given = &self.symbols.parts.kind;
        let kind = choice(given.value, &KINDS);
        if kind.is_none() && given.exists() {
            let message = format!("A workflow's 'kind' is Stateful or Stateless, not {}.", given.value);
            self.problems.push(given.error("InvalidValue", message));
        }
        kind.unwrap_or_default()
    }

    fn variable(&mut self, declaration: &Declaration) -> Variable {
        let (name, given) = (declaration.name, declaration.place.get("type"));
        let kind = choice(given.value, &VARIABLE_TYPES).unwrap_or_else(|| {
            let types = VARIABLE_TYPES.map(|(name, _)| name).join(", ");
            self.problems.push(given.error("InvalidVariable", format!("The type of '{name}' must be one of {types}.")));
            VariableType::Object
        });
        Variable { name: name.to_owned(), kind }
    }

    fn declare_parameters(&mut self) {
        let parts = &self.symbols.parts;
        for (name, declaration) in parts.definition.get("parameters").members() {
            let id = self.parameter_id(name);
            self.parameters[id].secure |= is_secure(&declaration);
            self.parameters[id].default = declaration.written("defaultValue").cloned();
        }
        for (name, given) in parts.values.members() {
            if let Some(value) = given.written("value") {
                let id = self.parameter_id(name);
                self.parameters[id].secure |= is_secure(&given);
                self.parameters[id].default = Some(value.clone());
            }
        }
    }

    /// Adds the parameter if it is new.
    pub fn parameter_id(&mut self, name: &str) -> usize {
        *self.parameter_ids.entry(name.to_lowercase()).or_insert_with(|| {
            self.parameters.push(Parameter { name: name.to_owned(), secure: false, default: None });
            self.parameters.len() - 1
        })
    }
}

pub(super) fn settings(node: &Symbol) -> Settings {
    let configuration = node.place.get("runtimeConfiguration");
    let secured = configuration.at("/secureData/properties");
    Settings {
        entry: node.entry,
        type_name: node.entry.map(|entry| entry.type_name.to_owned()).unwrap_or_default(),
        kind: node.entry.and_then(|entry| entry.kind).or(node.place.get("kind").text()).map(str::to_owned),
        options: node.options().map(str::to_owned).collect(),
        runtime_configuration: configuration.value.clone(),
        secure_inputs: secured.items().any(|part| part.is("inputs")),
        secure_outputs: secured.items().any(|part| part.is("outputs")),
        body_reads_an_action: false,
    }
}

/// A number under `runtimeConfiguration.concurrency`.
pub(super) fn concurrency(node: &Symbol, key: &str) -> Option<u32> {
    node.place.at("/runtimeConfiguration/concurrency").get(key).whole_number()?.try_into().ok()
}
