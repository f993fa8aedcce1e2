//! The engine's things as the API's resources.

mod conceal;
pub mod credentials;
mod gates;
mod links;
mod queues;
pub mod resubmits;
mod runs;
mod workers;
mod workflows;

pub use conceal::Conceal;
pub use gates::{gate, gate_call, gate_usage};
pub use links::{Links, Part, WITH_SETTINGS};
pub use queues::{queue, queued_message, unreceived};
pub use runs::{RUN_TYPE, RunView, correlation, run, run_summary, shown, waiters};
pub use workers::worker;
pub use workflows::*;
