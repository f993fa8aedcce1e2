//! Takes out of an answer whatever a run carried, for a caller who may not read payloads.
//!
//! That is inputs and outputs with their links, tracked properties, the client tracking id, and each error's message,
//! which may quote any of them. Error codes stay.

use api::action::{ActionProperties, Records};
use api::bulk::{OperationProperties, Outcome};
use api::monitor::{ListedProperties, Overview, Tree};
use api::run::RunProperties;
use api::trigger::HistoryProperties;
use api::{Correlation, Fault, List, Permission, Resource};
use api::{access, artifact, connection, draft, gate, inventory, monitor};
use api::{project, queue, trigger, version, worker, workflow};
use engine::Sight;

use crate::http::manage::openapi;
use crate::http::{Caller, media};

const MESSAGE: &str = "The message is hidden from viewers.";

/// What a route that viewers may call can answer with.
#[diagnostic::on_unimplemented(note = "in present/conceal.rs, conceal it or list it as holding no run's data")]
pub trait Conceal {
    fn conceal(&mut self);
}

macro_rules! hold_no_run_data {
    ($($reply:ty),*) => {$(
        impl Conceal for $reply {
            fn conceal(&mut self) {}
        }
    )*};
}

hold_no_run_data!(workflow::Workflow, version::VersionProperties, inventory::Inventory, project::Project);
hold_no_run_data!(trigger::TriggerProperties, trigger::Schema, connection::ConnectionProperties);
hold_no_run_data!(artifact::ArtifactProperties, artifact::ArtifactText, media::ArtifactFile);
hold_no_run_data!(draft::DraftSummary, draft::Environment, draft::Occurrences);
hold_no_run_data!(gate::GateProperties, gate::Activity, queue::QueueProperties, worker::WorkerProperties);
hold_no_run_data!(monitor::Attention, monitor::Histogram, media::Changes, media::Metrics);
hold_no_run_data!(access::Me, access::TokenProperties, openapi::Document);

impl Caller {
    /// Developers could send any app setting to themselves, so only they are shown the values.
    pub(in crate::http) fn sight(&self) -> Sight {
        if self.role.may(Permission::Develop) { Sight::Values } else { Sight::Names }
    }
}

impl<T: Conceal> Conceal for Option<T> {
    fn conceal(&mut self) {
        self.iter_mut().for_each(T::conceal);
    }
}

impl<T: Conceal> Conceal for Vec<T> {
    fn conceal(&mut self) {
        self.iter_mut().for_each(T::conceal);
    }
}

impl<T: Conceal> Conceal for List<T> {
    fn conceal(&mut self) {
        self.value.conceal();
    }
}

impl<T: Conceal> Conceal for Resource<T> {
    fn conceal(&mut self) {
        self.properties.conceal();
    }
}

/// An error's message.
impl Conceal for String {
    fn conceal(&mut self) {
        MESSAGE.clone_into(self);
    }
}

impl Conceal for Fault {
    fn conceal(&mut self) {
        self.message.conceal();
    }
}

impl Conceal for Correlation {
    fn conceal(&mut self) {
        self.client_tracking_id.clear();
    }
}

impl Conceal for RunProperties {
    fn conceal(&mut self) {
        self.error.conceal();
        if let Some(failure) = &mut self.failure {
            // A list shows the message alone.
            failure.message = format!("{}. {MESSAGE}", failure.code);
        }
        self.correlation.conceal();
        for correction in &mut self.lineage.corrections {
            (correction.hidden, correction.differences, correction.omitted) = (true, Vec::new(), 0);
        }
        self.trigger.correlation.conceal();
        (self.outputs, self.trigger.inputs_link, self.trigger.outputs_link) = (None, None, None);
        if let Some(response) = &mut self.response {
            response.correlation.conceal();
            response.outputs_link = None;
        }
        self.actions.iter_mut().flat_map(|actions| actions.values_mut()).for_each(Conceal::conceal);
    }
}

impl Conceal for ActionProperties {
    fn conceal(&mut self) {
        self.error.conceal();
        self.correlation.conceal();
        (self.inputs_link, self.outputs_link, self.tracked_properties) = (None, None, None);
        for retry in &mut self.retry_history {
            retry.error.conceal();
            retry.outputs_link = None;
        }
    }
}

impl Conceal for Records {
    fn conceal(&mut self) {
        self.actions.values_mut().for_each(Conceal::conceal);
    }
}

impl Conceal for ListedProperties {
    fn conceal(&mut self) {
        self.run.conceal();
        self.failed_children.iter_mut().for_each(|child| child.message.conceal());
    }
}

impl Conceal for Tree {
    fn conceal(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.run.conceal());
    }
}

impl Conceal for Overview {
    fn conceal(&mut self) {
        self.failures.iter_mut().for_each(|group| group.message.conceal());
    }
}

impl Conceal for HistoryProperties {
    fn conceal(&mut self) {
        self.error.conceal();
        self.correlation.conceal();
        (self.inputs_link, self.outputs_link) = (None, None);
    }
}

impl Conceal for OperationProperties {
    fn conceal(&mut self) {
        // The reasons for skipping a run are fixed texts.
        self.outcomes.iter_mut().filter(|run| run.outcome == Outcome::Refused).for_each(|run| run.reason.conceal());
    }
}
