//! Workflow definitions: loading, expression syntax, validation, plans and edits.
//!
//! This crate does no I/O and evaluates nothing, so it also runs in the browser. Start at [`Plan`], which is what a
//! valid definition becomes.

pub mod plan;
mod problem;
mod status;
pub mod syntax;
mod template;

pub use plan::Plan;
pub use problem::{Position, Problem, Severity};
pub use status::{Status, StatusSet};
pub use template::{Part, Source, Template};
