//! Workflow definitions and projects: loading, expression syntax, validation, plans, edits and merges.
//!
//! This crate does no I/O and evaluates nothing, so it also runs in the browser. Start at [`Plan`], which is what a
//! valid definition becomes. [`catalogue`] describes each trigger, action, function and provider, and [`edit`] changes a
//! definition without losing its layout.

pub mod catalogue;
mod compile;
pub mod connection;
pub mod credentials;
pub mod duration;
pub mod edit;
mod gate;
mod host;
mod interruption;
pub mod json;
pub mod lenient;
mod load;
mod located;
mod name;
mod outline;
pub mod plan;
pub mod pointer;
mod problem;
pub mod project;
pub mod queue;
pub mod recurrence;
mod retry;
mod rules;
mod status;
mod symbols;
pub mod syntax;
pub mod tags;
mod template;

pub use compile::{Compiled, Environment, compile, compile_json, plan_of};
pub use gate::{GATE_NAME_RULE, GateSettings, Rate};
pub use host::{ByKind, DispatcherSettings, HostSettings, HttpSettings};
pub use interruption::Interruption;
pub use json::{Json, decode};
pub use load::{Loaded, load};
pub use name::{WORKFLOW_NAME_RULE, is_workflow_name};
pub use plan::Plan;
pub use problem::{Position, Problem, Severity, shortened, suggestion};
pub use recurrence::Recurrence;
pub use retry::RetryPolicy;
pub use rules::CREDENTIAL_IN_DEFINITION;
pub use status::{Status, StatusSet};
pub use symbols::{Visible, visible};
pub use template::{Part, Source, Template, TemplateError};
