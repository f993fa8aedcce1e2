//! The parts of an entry, and those that several entries share.

/// Something that the author of a trigger or an action fills in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// A JSON pointer from the trigger or action.
    pub path: &'static str,
    pub label: &'static str,
    pub control: Control,
    pub required: bool,
    pub help: &'static str,
    pub names: Option<Named>,
    /// The JSON that a service provider's new trigger or action has here. A required field starts as empty text.
    pub initial: &'static str,
}

/// Something outside the workflow that a field gives the name of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Connection,
    Map,
    Schema,
    /// A queue or a topic.
    Queue,
}

/// What a field holds, and so how it is edited and checked. Most may hold an expression instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Text,
    Multiline,
    /// A script, in which `@` means nothing.
    Code,
    Integer,
    Boolean,
    /// Any JSON.
    Any,
    /// A JSON schema.
    Schema,
    /// Names with values, such as headers.
    Map,
    /// One of these, in any letter case.
    Choice(&'static [&'static str]),
    /// ISO 8601.
    Duration,
    Timestamp,
    /// A Windows zone name.
    TimeZone,
    Condition,
    /// The name of a variable.
    Variable,
    /// `[{name, type, value}]`.
    Variables,
    /// The name of a workflow.
    Workflow,
    /// `[{header, value}]`.
    Columns,
    /// `{name: {case, actions}}`.
    Cases,
    Authentication,
    RetryPolicy,
    /// `{hours, minutes, weekDays, monthDays}`.
    Schedule,
}

/// Something that later actions can read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Output {
    /// A JSON pointer into `outputs(name)` or `triggerOutputs()`; empty for the whole.
    pub path: &'static str,
    pub help: &'static str,
}

pub(super) const fn optional(path: &'static str, label: &'static str, control: Control) -> Field {
    Field { path, label, control, required: false, help: "", names: None, initial: "" }
}

pub(super) const fn required(path: &'static str, label: &'static str, control: Control) -> Field {
    Field { required: true, ..optional(path, label, control) }
}

pub(super) const fn output(path: &'static str, help: &'static str) -> Output {
    Output { path, help }
}

impl Field {
    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub(super) const fn naming(self, named: Named) -> Self {
        Self { names: Some(named), ..self }
    }

    pub(super) const fn initially(self, initial: &'static str) -> Self {
        Self { initial, ..self }
    }

    /// Where a Consumption definition says the same, if that is elsewhere.
    pub(crate) fn consumption_path(&self) -> Option<&'static str> {
        match self.path {
            "/inputs/map/name" => Some("/inputs/integrationAccount/map/name"),
            "/inputs/schema/name" => Some("/inputs/integrationAccount/schema/name"),
            "/inputs/host/connection/referenceName" => Some("/inputs/host/connection/name"),
            "/inputs/function/connectionName" => Some("/inputs/function/id"),
            "/inputs/apiManagement/connection" => Some("/inputs/api/id"),
            _ => None,
        }
    }
}

pub(super) const METHOD: Control = Control::Choice(&["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]);

pub(super) const HTTP_METHOD: Field = required("/inputs/method", "Method", METHOD);
pub(super) const QUERIES: Field = optional("/inputs/queries", "Queries", Control::Map).help("Added to the URI.");
pub(super) const HEADERS: Field = optional("/inputs/headers", "Headers", Control::Map);
pub(super) const BODY: Field = optional("/inputs/body", "Body", Control::Any);
pub(super) const AUTHENTICATION: Field = optional("/inputs/authentication", "Authentication", Control::Authentication);
pub(super) const RETRY_POLICY: Field = optional("/inputs/retryPolicy", "Retry policy", Control::RetryPolicy)
    .help("Applies to 408, 429, 5xx and connection errors.");

pub(super) const FREQUENCY: Field = required(
    "/recurrence/frequency",
    "Frequency",
    Control::Choice(&["Second", "Minute", "Hour", "Day", "Week", "Month"]),
);
pub(super) const INTERVAL: Field = required("/recurrence/interval", "Interval", Control::Integer);
pub(super) const START_TIME: Field = optional("/recurrence/startTime", "Start time", Control::Timestamp)
    .help("Ends in Z, or is on the clock of the time zone.");
pub(super) const TIME_ZONE: Field = optional("/recurrence/timeZone", "Time zone", Control::TimeZone);
pub(super) const SCHEDULE: Field = optional("/recurrence/schedule", "Schedule", Control::Schedule)
    .help("The hours, minutes and days on which a daily, weekly or monthly recurrence fires.");
pub(super) const SPLIT_ON: Field =
    optional("/splitOn", "Split on", Control::Text).help("An expression that gives an array. Each item starts a run.");
pub(super) const SPLIT_ON_BODY: Field = SPLIT_ON.initially(r#""@triggerOutputs()?['body']""#);

pub(super) const REPLY: &[Output] = &[
    output("/statusCode", "The reply's status code"),
    output("/headers", "The reply's headers"),
    output("/body", "The reply's body"),
];

pub(super) const CALLBACK: &[Output] =
    &[output("/headers", "The callback's headers"), output("/body", "The callback's body")];
