//! Runs workflows: publishes them, fires their triggers, drives and records their runs, and reads those back.
//!
//! It knows no SQL, which is the store's, and no wire protocol: connectors come in through [`connector`].
//!
//! [`Engine::open`] gives a part for each job: [`Publisher`] publishes, [`Worker`] runs, [`Triggers`] fires schedules and
//! polls, [`Archive`] reads history, and [`Operator`] resubmits, dismisses and prunes. Under them, [`sequencer`] decides
//! what a run does next from its [`state`], with no I/O and no clock. Start reading there, then at `worker::runner`.
//! Imports between the modules point one way, in the order that `docs/architecture.md` gives.

pub mod archive;
mod budget;
pub mod connector;
mod engine;
mod enqueuer;
mod error;
pub mod heavy;
mod history;
mod hosts;
pub mod journal;
mod kept;
mod keyring;
pub mod large;
mod metrics;
pub mod operator;
mod program;
mod publishing;
pub mod queues;
pub mod reader;
pub mod record;
mod registry;
pub mod resubmit;
pub mod retry;
pub mod sequencer;
mod services;
mod settings;
pub mod shares;
mod staged;
pub mod state;
pub mod sync;
mod time;
mod trigger_state;
pub mod triggers;
mod twins;
mod version;
mod worker;

pub use archive::Archive;
pub use budget::{Budget, OverBudget, Room};
pub use engine::{Config, Engine};
pub use error::{Error, Result};
pub use expr::secrecy::Sight;
pub use history::{ActionView, History, Iteration};
pub use hosts::{HostRule, InvalidHostRule, host_of};
pub use journal::reseal_store;
pub use keyring::{KEY_CHECK, Keyring};
pub use metrics::Metrics;
pub use operator::Operator;
pub use program::Answers;
pub use publishing::{
    Change, Editor, Expect, Published, Publisher, Rejection, Release, Submission, Validated, Validator,
};
pub use reader::Reader;
pub use record::{Answer, Attempt, Cancellation, Finish, Payload, Place, RawBody, Secrecy, Start, derived_id};
pub use registry::{KeyKind, Registry, Workflow, Workflows};
pub use resubmit::{Planner, Resubmit, ResumeFrom, VersionChoice};
pub use services::{Connectors, Services};
pub use settings::{
    Artifact, ArtifactKind, Artifacts, Configuration, Connection, Connections, Gates, Managed, Naming, Settings,
    credentials,
};
pub use staged::StagedWrite;
pub use triggers::Triggers;
pub use version::Version;
pub use worker::{Callback, CallbackUrl, Fired, Firing, StandIn, Started, TriggerScope, Worker};
