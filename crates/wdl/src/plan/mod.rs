//! A valid definition as the engine wants it: a graph of actions per block, expressions parsed, names resolved.

mod loops;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use loops::{LoopKind, LoopPolicy};

use crate::catalogue::{Entry, Provider};
use crate::{StatusSet, Template};

/// An index into [`Plan::actions`].
pub type ActionId = usize;
/// An index into [`Plan::blocks`].
pub type BlockId = usize;
/// An index into [`Plan::variables`].
pub type VariableId = usize;

pub const ROOT: BlockId = 0;

#[derive(Debug, Clone)]
pub struct Plan {
    pub kind: Kind,
    pub triggers: Vec<Trigger>,
    /// A container comes before what it holds, and an action after all that it runs after.
    pub actions: Vec<Action>,
    pub blocks: Vec<Block>,
    pub variables: Vec<Variable>,
    /// The parameters that the definition declares or reads.
    pub parameters: Vec<Parameter>,
    /// The definition's `outputs`: each name with its `value`.
    pub outputs: Vec<(String, Template)>,
    /// What is read as an action or the run ends: by tracked properties, a webhook's `unsubscribe`, and `outputs`.
    pub ending_reads: Reads,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Kind {
    #[default]
    Stateful,
    Stateless,
}

/// Sibling actions: the top level, the body of a scope or loop, or one branch.
#[derive(Debug, Clone)]
pub struct Block {
    pub owner: Option<ActionId>,
    /// In the order of [`Plan::actions`].
    pub actions: Vec<ActionId>,
}

#[derive(Debug, Clone)]
pub struct Action {
    pub name: String,
    pub block: BlockId,
    pub run_after: Vec<(ActionId, StatusSet)>,
    pub step: Step,
    /// Null when the action has none.
    pub inputs: Template,
    /// `limit.timeout`. An Until looks at it only between passes.
    pub timeout: Option<Template>,
    /// The entry of `staticResults` that stands in for the action, when that is enabled.
    pub static_result: Option<Value>,
    pub tracked_properties: Option<Template>,
    pub checkpoint: bool,
    pub gate: Option<String>,
    pub settings: Settings,
    /// What the action's own expressions read, those of nested actions aside.
    pub reads: Reads,
    /// The action as written, less its nested actions and what has no bearing on its result, such as a description,
    /// a retry policy or a time-out. A resume reuses a result only where this is equal.
    pub source: Value,
    /// The parameters that `source` reads.
    pub source_parameters: Vec<usize>,
}

/// What triggers and actions have in common.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub entry: Option<&'static Entry>,
    /// The `type`, in the catalogue's spelling.
    pub type_name: String,
    pub kind: Option<String>,
    /// `operationOptions`, as written.
    pub options: Vec<String>,
    /// `runtimeConfiguration` as written, or null.
    pub runtime_configuration: Value,
    pub secure_inputs: bool,
    pub secure_outputs: bool,
    /// `inputs.body` is made from an earlier action's outputs, and so may be uploaded in chunks.
    pub body_reads_an_action: bool,
}

impl Settings {
    /// The connector that runs it.
    pub fn provider(&self) -> Option<&'static Provider> {
        self.entry?.provider
    }

    /// Its inputs are a `subscribe` and an `unsubscribe`.
    pub fn is_webhook(&self) -> bool {
        matches!(self.type_name.as_str(), "HttpWebhook" | "ApiConnectionWebhook")
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone)]
pub enum Step {
    Compose,
    Data(DataOperation),
    /// The variables in the order of `inputs.variables`.
    InitializeVariables(Vec<VariableId>),
    ChangeVariable(VariableId, VariableChange),
    Scope {
        body: BlockId,
    },
    /// A missing `else` is an empty block.
    If {
        condition: Template,
        then: BlockId,
        otherwise: BlockId,
    },
    /// A missing `default` is an empty block.
    Switch {
        on: Template,
        cases: Vec<Case>,
        default: BlockId,
    },
    Loop {
        body: BlockId,
        policy: LoopPolicy,
        kind: LoopKind,
    },
    Wait,
    Terminate,
    Response,
    Workflow {
        child: String,
    },
    /// Done outside the engine, by the connector that serves [`Settings::type_name`].
    Operation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DataOperation {
    ParseJson,
    Query,
    Select,
    Join,
    Table,
    /// The date actions, told apart by [`Settings::kind`].
    Expression,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VariableChange {
    Set,
    Increment,
    Decrement,
    AppendToString,
    AppendToArray,
}

#[derive(Debug, Clone)]
pub struct Case {
    pub name: String,
    pub value: Template,
    pub body: BlockId,
}

#[derive(Debug, Clone, Default)]
pub struct Reads {
    /// Through `outputs`, `body`, `actions` and their kin, or named by a script.
    pub actions: Vec<ActionId>,
    /// The containers given to `result`.
    pub results: Vec<ActionId>,
    /// The loops whose item or index is read.
    pub loops: Vec<ActionId>,
    pub variables: Vec<VariableId>,
    /// Indexes into [`Plan::parameters`].
    pub parameters: Vec<usize>,
    pub trigger: bool,
    /// `guid()` or `rand()`, so evaluating again gives another result.
    pub random: bool,
    /// Some name is computed at run time, so the lists may be incomplete.
    pub dynamic: bool,
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub kind: VariableType,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VariableType {
    String,
    Integer,
    Float,
    Boolean,
    Array,
    Object,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    /// Declared as `SecureString` or `SecureObject`.
    pub secure: bool,
    /// The value given beside the definition, else its `defaultValue`. Plain data, never evaluated.
    pub default: Option<Value>,
}

#[derive(Debug, Clone)]
pub struct Trigger {
    pub name: String,
    pub source: TriggerSource,
    pub inputs: Template,
    pub recurrence: Option<Template>,
    pub conditions: Vec<Template>,
    /// A condition reads a poll's status code, which replaces the rule that only 200 fires.
    pub conditions_read_the_status: bool,
    pub split_on: Option<Template>,
    pub client_tracking_id: Option<Template>,
    /// `concurrency.runs`, or 1 for `SingleInstance`.
    pub max_runs: Option<u32>,
    pub max_waiting_runs: Option<u32>,
    pub settings: Settings,
    pub reads: Reads,
}

#[derive(Debug, Clone)]
pub enum TriggerSource {
    /// `method` is in capitals.
    Request {
        method: Option<String>,
        relative_path: Option<String>,
        schema: Option<Value>,
    },
    Recurrence,
    SlidingWindow,
    /// Asks its connector for news at each occurrence of its recurrence.
    Polling,
    /// Waits for messages from its connector, and has no recurrence.
    Listening,
    Webhook,
}

impl Plan {
    /// Names are matched without regard to case, here and below.
    pub fn action_id(&self, name: &str) -> Option<ActionId> {
        self.actions.iter().position(|action| same_name(&action.name, name))
    }

    pub fn variable_id(&self, name: &str) -> Option<VariableId> {
        self.variables.iter().position(|variable| same_name(&variable.name, name))
    }

    pub fn parameter_id(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| same_name(&parameter.name, name))
    }

    pub fn trigger_id(&self, name: &str) -> Option<usize> {
        self.triggers.iter().position(|trigger| same_name(&trigger.name, name))
    }

    /// The containers around an action, innermost first.
    pub fn containers(&self, action: ActionId) -> impl Iterator<Item = ActionId> {
        let owner = |action: ActionId| self.blocks[self.actions[action].block].owner;
        std::iter::successors(owner(action), move |&container| owner(container))
    }
}

impl Step {
    /// The blocks of a container: for an If `then` and `otherwise`, for a Switch its cases and then the default.
    pub fn blocks(&self) -> Vec<BlockId> {
        match self {
            Self::Scope { body } | Self::Loop { body, .. } => vec![*body],
            Self::If { then, otherwise, .. } => vec![*then, *otherwise],
            Self::Switch { cases, default, .. } => cases.iter().map(|case| case.body).chain([*default]).collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that it initializes or changes.
    pub fn variables_written(&self) -> &[VariableId] {
        match self {
            Self::InitializeVariables(variables) => variables,
            Self::ChangeVariable(variable, _) => std::slice::from_ref(variable),
            _ => &[],
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::Loop { .. })
    }

    /// Whether it is a loop that [has items](LoopPolicy::has_items).
    pub fn has_items(&self) -> bool {
        matches!(self, Self::Loop { policy, .. } if policy.has_items)
    }

    /// Whether it is a loop whose iterations are [chained](LoopPolicy::is_chained).
    pub fn is_chained(&self) -> bool {
        matches!(self, Self::Loop { policy, .. } if policy.is_chained)
    }
}

/// Whether two names are equal when letter case is ignored, as Azure compares them.
pub fn same_name(left: &str, right: &str) -> bool {
    left.chars().flat_map(char::to_lowercase).eq(right.chars().flat_map(char::to_lowercase))
}
