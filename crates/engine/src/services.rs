//! The connectors that an engine is opened with, and what it lends them in turn.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use expr::Failure;
use wdl::catalogue::Provider;

use crate::connector::Handler;
use crate::queues::Queues;
use crate::trigger_state::PollStates;

#[derive(Clone, Default)]
pub struct Connectors {
    /// By the id of the provider that each serves.
    pub handlers: HashMap<&'static str, Arc<dyn Handler>>,
    pub services: Services,
}

impl Connectors {
    pub fn of(&self, provider: &Provider) -> Result<&Arc<dyn Handler>, Failure> {
        let absent = || Failure::new("NotSupported", format!("Millrace has no connector for '{}'.", provider.id));
        self.handlers.get(provider.id).ok_or_else(absent)
    }
}

/// The parts of the engine that a connector may use. They are there once it has opened, which is before any call.
#[derive(Clone, Default)]
pub struct Services(Arc<OnceLock<(Queues, PollStates)>>);

impl Services {
    pub(crate) fn provide(&self, queues: Queues, poll_states: PollStates) {
        self.0.get_or_init(|| (queues, poll_states));
    }

    pub fn queues(&self) -> Result<&Queues, Failure> {
        self.get().map(|(queues, _)| queues)
    }

    pub fn poll_states(&self) -> Result<&PollStates, Failure> {
        self.get().map(|(_, poll_states)| poll_states)
    }

    fn get(&self) -> Result<&(Queues, PollStates), Failure> {
        self.0.get().ok_or_else(|| Failure::new("InternalError", "The engine has not been opened."))
    }
}
