//! The sequencer, its journal, and the worker that drives runs.
//!
//! [`sequencer`] and [`state`] are pure, and know nothing of the store or of time passing. [`Engine`] is the handle
//! that does the I/O around them. This crate knows no wire protocol: connectors come in through [`connector`].

mod budget;
mod catalog;
pub mod connector;
mod error;
mod evaluation;
pub mod heavy;
mod history;
mod hosts;
pub mod journal;
mod keyring;
pub mod large;
mod metrics;
pub mod operations;
mod program;
pub mod queues;
pub mod reader;
pub mod record;
pub mod resubmit;
pub mod retry;
pub mod sequencer;
pub mod shares;
mod staged;
pub mod state;
pub mod triggers;
mod twins;
mod worker;

pub use budget::{Budget, OverBudget, Room};
pub use catalog::{
    Artifact, ArtifactKind, Artifacts, Change, Configuration, Connection, Connections, Editor, Expect, Gates, KeyKind,
    Managed, Naming, Published, Registry, Rejection, Release, Settings, Submission, Version, Workflow, credentials,
};
pub use connector::Operations;
pub use error::{Error, Result};
pub use expr::secrecy::Sight;
pub use history::{ActionView, History, Iteration};
pub use hosts::{HostRule, InvalidHostRule};
pub use keyring::{KEY_CHECK, Keyring};
pub use metrics::Metrics;
pub use program::Answers;
pub use reader::Reader;
pub use record::{Answer, Attempt, Cancellation, Finish, Payload, Place, RawBody, Secrecy, Start, derived_id};
pub use resubmit::{Resubmit, ResumeFrom, VersionChoice};
pub use staged::StagedWrite;
pub use worker::{Callback, CallbackUrl, Config, Engine, Fired, Firing, StandIn, Started, TriggerScope};
