//! Every trigger, action and function that Millrace knows.
//!
//! Validation, the designer's palette, forms and completion, and the reference pages are all made from these tables.

mod actions;
mod azure;
mod branches;
mod connection_fields;
mod fields;
mod files;
mod functions;
mod http;
mod managed;
mod provider;
mod rabbitmq;
mod script;
mod service_bus;
mod smtp;
mod transforms;
mod triggers;

use std::sync::LazyLock;

pub use azure::OTHER_CONNECTION_FIELDS;
pub use branches::BranchShape;
pub use connection_fields::{Authentication, ConnectionField, Holds};
pub use fields::{Control, Field, Named, Output};
pub use functions::{FUNCTIONS, Function, FunctionCategory, Subject, function};
use icondata_core::Icon;
use icondata_lu as icons;
pub use provider::Provider;
pub use transforms::Language;

use crate::plan::{DataOperation, LoopPolicy, VariableChange};

/// Every connector's description, in the order of the designer's palette.
pub static PROVIDERS: &[Provider] = &[
    http::PROVIDER,
    script::PROVIDER,
    files::PROVIDER,
    transforms::PROVIDER,
    service_bus::PROVIDER,
    rabbitmq::PROVIDER,
    smtp::PROVIDER,
    managed::CONNECTOR,
    managed::FUNCTION,
    managed::API_MANAGEMENT,
];

/// Every type of trigger. Those that Millrace runs come first.
pub static TRIGGERS: LazyLock<Vec<Entry>> =
    LazyLock::new(|| [triggers::ALL, &provided(|provider| provider.triggers), azure::TRIGGERS].concat());
/// Every type of action. Http's come first, as they are used most, and those that Millrace doesn't run come last.
pub static ACTIONS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let provided = provided(|provider| provider.actions);
    let (http, others) = provided.split_at(http::PROVIDER.actions.len());
    [http, actions::ALL, others, azure::ACTIONS].concat()
});

fn provided(entries: fn(&Provider) -> &[Entry]) -> Vec<Entry> {
    PROVIDERS.iter().flat_map(|provider| entries(provider).iter().map(|entry| provider.complete(entry))).collect()
}

/// A type of trigger or action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub type_name: &'static str,
    /// Set only where the `kind` tells entries of one type apart.
    pub kind: Option<&'static str>,
    /// The connector that runs it. Absent for what the engine does itself, and for what Millrace doesn't run.
    pub provider: Option<&'static Provider>,
    /// The `operationId` of a service provider's trigger or action.
    pub operation: Option<&'static str>,
    pub title: &'static str,
    pub help: &'static str,
    pub category: Category,
    pub icon: Icon,
    /// JSON pointers to what sums it up on its card. The parts that it has are joined.
    pub summary: &'static [&'static str],
    /// That of the map or schema that it applies.
    pub language: Option<Language>,
    /// Its content can't be text or bytes.
    pub takes_only_json: bool,
    pub fields: &'static [Field],
    pub outputs: &'static [Output],
    /// Where it holds actions, in the order of a plan's blocks. Empty unless it is a container.
    pub branches: &'static [BranchShape],
    /// The flags that `operationOptions` may hold.
    pub options: &'static [&'static str],
    /// It reaches something outside the run.
    pub effect: bool,
    /// A resubmit that does it again does no harm.
    pub repeatable: bool,
    /// Azure offers it in stateless workflows.
    pub stateless: bool,
    pub runnable: bool,
    /// It runs, but the designer offers its successor.
    pub superseded: bool,
    /// The JSON of a new one, without `runAfter`. Empty for those that Millrace doesn't run.
    pub starter: &'static str,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Category {
    Http,
    Control,
    Data,
    Variables,
    Time,
    Code,
    Connectors,
    Transforms,
    BusinessToBusiness,
    Ai,
}

/// What an entry becomes in a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Request,
    Recurrence,
    SlidingWindow,
    Polling,
    /// A trigger that waits for messages.
    Listening,
    Webhook,
    Compose,
    Data(DataOperation),
    InitializeVariables,
    ChangeVariable(VariableChange),
    Scope,
    If,
    Switch,
    Foreach,
    Until,
    Wait,
    Terminate,
    Response,
    Workflow,
    /// An operation whose `code` is not a template.
    Script,
    /// An operation that holds actions in its `tools`.
    Agent,
    Operation,
}

/// The entry for a trigger. `text` gives the string at a JSON pointer into it. Letter case doesn't matter.
pub fn trigger<'a>(text: impl Fn(&str) -> Option<&'a str>) -> Option<&'static Entry> {
    find(&TRIGGERS, &text)
}

/// The entry for an action. `text` gives the string at a JSON pointer into it. Letter case doesn't matter.
pub fn action<'a>(text: impl Fn(&str) -> Option<&'a str>) -> Option<&'static Entry> {
    find(&ACTIONS, &text)
}

/// The entry for a kind or an operation goes before the one for its whole type.
fn find<'a>(entries: &'static [Entry], text: &dyn Fn(&str) -> Option<&'a str>) -> Option<&'static Entry> {
    let type_name = text("/type")?;
    let is = |given: Option<&str>, own: &str| given.is_some_and(|given| given.eq_ignore_ascii_case(own));
    let is_called = |entry: &Entry, operation| {
        is(text("/inputs/serviceProviderConfiguration/operationId"), operation)
            && text("/inputs/serviceProviderConfiguration/serviceProviderId").and_then(Provider::named)
                == entry.provider
    };
    let fits = |entry: &&Entry| {
        entry.type_name.eq_ignore_ascii_case(type_name)
            && entry.kind.is_none_or(|kind| is(text("/kind"), kind))
            && entry.operation.is_none_or(|operation| is_called(entry, operation))
    };
    entries.iter().filter(fits).min_by_key(|entry| entry.kind.is_none() && entry.operation.is_none())
}

impl Entry {
    const fn new(type_name: &'static str, title: &'static str, category: Category, role: Role) -> Self {
        Self {
            type_name,
            kind: None,
            provider: None,
            operation: None,
            title,
            help: "",
            category,
            icon: category.icon(),
            summary: &[],
            language: None,
            takes_only_json: false,
            fields: &[],
            outputs: &[],
            branches: &[],
            options: &[],
            effect: false,
            repeatable: false,
            stateless: true,
            runnable: true,
            superseded: false,
            starter: "",
            role,
        }
    }

    /// What tells it from its provider's other triggers or actions: its `operationId`, its kind or else its type.
    pub fn name(&self) -> &'static str {
        self.operation.or(self.kind).unwrap_or(self.type_name)
    }

    /// The fields that give the name of this kind of thing.
    pub fn naming(&self, named: Named) -> impl Iterator<Item = &'static Field> + use<> {
        self.fields.iter().filter(move |field| field.names == Some(named))
    }
}

impl Role {
    /// None unless it is a loop.
    pub fn loop_policy(self) -> Option<LoopPolicy> {
        match self {
            Self::Foreach => Some(LoopPolicy::FOREACH),
            Self::Until => Some(LoopPolicy::UNTIL),
            _ => None,
        }
    }
}

impl Category {
    pub const ALL: [Self; 10] = [
        Self::Http,
        Self::Control,
        Self::Data,
        Self::Variables,
        Self::Time,
        Self::Code,
        Self::Connectors,
        Self::Transforms,
        Self::BusinessToBusiness,
        Self::Ai,
    ];

    pub const fn label(self) -> &'static str {
        self.label_and_icon().0
    }

    pub const fn icon(self) -> Icon {
        self.label_and_icon().1
    }

    const fn label_and_icon(self) -> (&'static str, Icon) {
        match self {
            Self::Http => ("HTTP", icons::LuGlobe),
            Self::Control => ("Control", icons::LuGitBranch),
            Self::Data => ("Data", icons::LuBraces),
            Self::Variables => ("Variables", icons::LuVariable),
            Self::Time => ("Time", icons::LuClock),
            Self::Code => ("Code", icons::LuCode),
            Self::Connectors => ("Connectors", icons::LuPlug),
            Self::Transforms => ("Transforms", icons::LuFileCode),
            Self::BusinessToBusiness => ("B2B", icons::LuHandshake),
            Self::Ai => ("AI", icons::LuSparkles),
        }
    }
}
