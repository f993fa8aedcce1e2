//! The requests and replies of the HTTP API, shared by the server, the command line and the UI.
//!
//! Azure's shapes are kept as Azure sends them, and Millrace's fields are added beside them. [`path`] builds the
//! address of each resource. This crate sends nothing.

pub mod access;
mod access_path;
pub mod action;
pub mod artifact;
pub mod bulk;
pub mod connection;
pub mod correction;
pub mod draft;
pub mod error;
pub mod filter;
pub mod gate;
pub mod inventory;
pub mod monitor;
mod monitor_path;
pub mod odata;
pub mod path;
pub mod project;
pub mod queue;
pub mod resource;
pub mod resubmit;
mod role;
pub mod run;
mod schema;
pub mod session;
pub mod settings;
pub mod trigger;
pub mod version;
pub mod worker;
pub mod workflow;

pub use error::{Error, ErrorBody, Fault};
pub use resource::{ContentLink, Correlation, List, RawJson, Reference, Resource};
pub use role::{Permission, Role};
