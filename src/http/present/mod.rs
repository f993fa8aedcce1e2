//! The engine's things as the API's resources.

mod links;
mod runs;
mod workflows;

pub use links::{Links, Part};
pub use runs::{RUN_TYPE, RunView, correlation, run_summary};
pub use workflows::*;
