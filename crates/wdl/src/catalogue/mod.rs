//! Every trigger, action and function that Millrace knows.
//!
//! Validation, the designer's palette, forms and completion, and the reference pages are all made from these tables.

mod actions;
mod azure;
mod fields;
mod files;
mod functions;
mod managed;
mod provider;
mod rabbitmq;
mod service_bus;
mod transforms;
mod triggers;

use std::sync::LazyLock;

pub use fields::{Control, Field, Output};
pub use functions::{FUNCTIONS, Function, FunctionCategory, Subject, function};
pub use provider::ProviderOperation;

use crate::plan::{DataOperation, VariableChange};

/// Those that Millrace runs come first.
pub static TRIGGERS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    [triggers::ALL, files::TRIGGERS, service_bus::TRIGGERS, rabbitmq::TRIGGERS, managed::TRIGGERS, azure::TRIGGERS]
        .concat()
});
/// Those that Millrace runs come first.
pub static ACTIONS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    [
        actions::ALL,
        files::ACTIONS,
        transforms::ACTIONS,
        service_bus::ACTIONS,
        service_bus::OLDER_ACTIONS,
        rabbitmq::ACTIONS,
        managed::ACTIONS,
        azure::ACTIONS,
    ]
    .concat()
});

/// A type of trigger or action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub type_name: &'static str,
    /// Set only where the `kind` tells entries of one type apart.
    pub kind: Option<&'static str>,
    /// Set for the operations of a `ServiceProvider` that Millrace runs.
    pub operation: Option<ProviderOperation>,
    pub title: &'static str,
    pub help: &'static str,
    pub category: Category,
    /// The name of a Lucide icon.
    pub icon: &'static str,
    pub fields: &'static [Field],
    pub outputs: &'static [Output],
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
pub(crate) fn find<'a>(entries: &'static [Entry], text: &dyn Fn(&str) -> Option<&'a str>) -> Option<&'static Entry> {
    let type_name = text("/type")?;
    let is = |given: Option<&str>, own: &str| given.is_some_and(|given| given.eq_ignore_ascii_case(own));
    let is_called = |operation: ProviderOperation| {
        let provider = text("/inputs/serviceProviderConfiguration/serviceProviderId");
        is(provider.and_then(|id| id.trim_end_matches('/').rsplit('/').next()), operation.provider)
            && is(text("/inputs/serviceProviderConfiguration/operationId"), operation.id)
    };
    let fits = |entry: &&Entry| {
        entry.type_name.eq_ignore_ascii_case(type_name)
            && entry.kind.is_none_or(|kind| is(text("/kind"), kind))
            && entry.operation.is_none_or(is_called)
    };
    entries.iter().filter(fits).min_by_key(|entry| entry.kind.is_none() && entry.operation.is_none())
}

impl Entry {
    const fn new(type_name: &'static str, title: &'static str, category: Category, role: Role) -> Self {
        Self {
            type_name,
            kind: None,
            operation: None,
            title,
            help: "",
            category,
            icon: category.icon(),
            fields: &[],
            outputs: &[],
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
}

impl Role {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::Foreach | Self::Until)
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Scope | Self::If | Self::Switch | Self::Foreach | Self::Until | Self::Agent)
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

    pub const fn icon(self) -> &'static str {
        self.label_and_icon().1
    }

    const fn label_and_icon(self) -> (&'static str, &'static str) {
        match self {
            Self::Http => ("HTTP", "globe"),
            Self::Control => ("Control", "git-branch"),
            Self::Data => ("Data", "braces"),
            Self::Variables => ("Variables", "variable"),
            Self::Time => ("Time", "clock"),
            Self::Code => ("Code", "code"),
            Self::Connectors => ("Connectors", "plug"),
            Self::Transforms => ("Transforms", "file-code"),
            Self::BusinessToBusiness => ("B2B", "handshake"),
            Self::Ai => ("AI", "sparkles"),
        }
    }
}
