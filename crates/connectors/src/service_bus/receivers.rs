//! Which workflows receive from which queues, and so which messages nothing will receive.
//!
//! A queue is made by the first message sent to it, so a misspelt name would otherwise swallow messages unseen.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use engine::{TriggerScope, Worker, Workflow};
use expr::{Compiled, Context, Value};
use store::{Change, Depth, Queue, Store};
use wdl::plan::Settings;
use wdl::queue::topic_of;
use wdl::{Template, catalogue};

use super::Receiving;
use crate::http::given;
use crate::parameters;

const NAMING_PARAMETERS: [&str; 4] = ["queueName", "topicName", "subscriptionName", "entityName"];
const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// The published workflows' uses of the built-in queues.
pub struct Receivers(Vec<Use>);

struct Use {
    workflow: String,
    /// The trigger's or action's name.
    operation: String,
    role: Role,
    /// The queue or topic, in lower case. None when a run works it out.
    entity: Option<String>,
    /// The workflow is enabled, and Millrace can run it.
    is_live: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Receives,
    Sends,
}

/// A queue with messages that nothing will receive.
pub struct Unreceived {
    pub queue: String,
    pub messages: u64,
    pub problem: String,
}

impl Receivers {
    pub fn of(worker: &Worker) -> Self {
        Self(worker.workflows.registry().iter().flat_map(|workflow| uses_by(worker, workflow)).collect())
    }

    /// Why nothing will receive the messages that wait in a queue, if that is so. `all` are the queues that there are.
    pub fn unreceived(&self, queue: &Queue, depth: &Depth, all: &[Queue]) -> Option<Unreceived> {
        let messages = depth.active + depth.scheduled + depth.deferred;
        if messages == 0 || self.serve(queue) {
            return None;
        }
        let problem = match self.receiving_from(queue).next() {
            Some(idle) => format!("The workflow '{}' receives from it, but is disabled or can't run.", idle.workflow),
            None => {
                // Only stored names are offered, since one in a definition may come from an app setting.
                let served = all.iter().filter(|other| self.serve(other)).map(|other| other.name.as_str());
                no_receiver(&queue.name, served)
            }
        };
        Some(Unreceived { queue: queue.name.clone(), messages, problem })
    }

    pub async fn all_unreceived(&self, store: &dyn Store) -> store::Result<Vec<Unreceived>> {
        let (all, mut found) = (store.queues().await?, Vec::new());
        for queue in all.iter().filter(|queue| !self.serve(queue)) {
            found.extend(self.unreceived(queue, &store.queue_depth(queue.id).await?, &all));
        }
        Ok(found)
    }

    /// Each of a workflow's actions that sends where no workflow receives, with the problem in words.
    pub fn unreceived_sends(&self, workflow: &str) -> Vec<(&str, String)> {
        let receiving = self.0.iter().filter(|used| used.role == Role::Receives);
        // A receiver whose queue is worked out by its runs may take from any.
        let Some(served) = receiving.map(|used| used.entity.as_deref()).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let is_served = |to: &str| served.iter().any(|name| *name == to || topic_of(name) == Some(to));
        let sends = self.0.iter().filter(|used| used.role == Role::Sends && used.workflow == workflow);
        let problems = sends.filter_map(|send| {
            let to = send.entity.as_deref().filter(|to| !is_served(to))?;
            let problem = no_receiver(to, served.iter().copied());
            Some((send.operation.as_str(), format!("'{}' sends to '{to}'. {problem}", send.operation)))
        });
        problems.collect()
    }

    fn serve(&self, queue: &Queue) -> bool {
        self.receiving_from(queue).any(|used| used.is_live)
    }

    fn receiving_from(&self, queue: &Queue) -> impl Iterator<Item = &Use> {
        let names_it = |entity: &String| entity.eq_ignore_ascii_case(&queue.name);
        let receiving = self.0.iter().filter(|used| used.role == Role::Receives);
        receiving.filter(move |used| used.entity.as_ref().map_or(queue.was_fetched_from, names_it))
    }
}

/// `served` are the queues and subscriptions that do have a receiver.
fn no_receiver<'a>(name: &str, served: impl Iterator<Item = &'a str>) -> String {
    if topic_of(name).is_some() {
        return "No workflow receives from this subscription.".to_owned();
    }
    let entities: Vec<_> = served.map(|other| topic_of(other).unwrap_or(other)).collect();
    if entities.iter().any(|topic| topic.eq_ignore_ascii_case(name)) {
        return "This queue was made before the topic of its name had a subscription, and no workflow receives from it."
            .to_owned();
    }
    format!("No workflow receives from a queue or topic of this name.{}", wdl::suggestion(name, entities))
}

fn uses_by(worker: &Worker, workflow: &Workflow) -> Vec<Use> {
    let plan = workflow.version.plan();
    if plan.triggers.is_empty() {
        return Vec::new();
    }
    // What a trigger can read is what is known before any run: parameters and app settings.
    let (scope, connections) =
        (TriggerScope::new(worker, &workflow.version, 0, None), worker.workflows.settings().connections.clone());
    let evaluate = |template: &Template| Compiled::new(template, scope.names()).evaluate(&scope).ok();
    let use_by = |(name, settings, inputs): (&String, &Settings, &Template)| {
        let entry = settings.entry?;
        let provider = entry.provider.filter(|provider| provider.id == "serviceBus")?;
        let connection = evaluate(inputs.field("serviceProviderConfiguration")?.field("connectionName")?)?;
        crate::check_connection(provider, connections.referred_to(provider.section?, connection.as_str()?).ok()?)
            .ok()?;
        let role = match entry.name() {
            name if name.starts_with("sendMessage") => Role::Sends,
            name if name.starts_with("getMessagesFrom") || entry.role == catalogue::Role::Listening => Role::Receives,
            _ => return None,
        };
        let parameters = inputs.field("parameters")?;
        let written = NAMING_PARAMETERS.into_iter().filter_map(|key| Some((key, parameters.field(key)?)));
        let names: Option<Vec<_>> = written.map(|(key, template)| Some((key, evaluate(template)?))).collect();
        let names = Value::object(names.unwrap_or_default());
        let entity = match (role, parameters::read::<Receiving>(&names).ok()?.inbox()) {
            (Role::Sends, _) => given(&names, "entityName").map(|name| name.to_text().into_owned()),
            (Role::Receives, Ok(inbox)) => Some(inbox.queue()?.to_owned()),
            (Role::Receives, Err(_)) => None,
        };
        Some(Use {
            workflow: workflow.name.to_string(),
            operation: name.clone(),
            role,
            entity: entity.map(|entity| entity.to_ascii_lowercase()),
            is_live: workflow.enabled && workflow.version.unsupported().is_none(),
        })
    };
    let triggers = plan.triggers.iter().map(|trigger| (&trigger.name, &trigger.settings, &trigger.inputs));
    triggers
        .chain(plan.actions.iter().map(|action| (&action.name, &action.settings, &action.inputs)))
        .filter_map(use_by)
        .collect()
}

/// Logs each queue when it comes to hold messages that nothing will receive.
pub async fn log_unreceived(worker: Worker, store: Arc<dyn Store>) {
    let (mut changes, mut logged) = (store.changes_of(&[Change::Queues, Change::Workflows]), HashSet::new());
    while changes.next().await.is_some() {
        // Changes gather meanwhile, and this worker hears what another has published.
        if tokio::time::timeout(LOG_INTERVAL, worker.closed()).await.is_ok() {
            return;
        }
        match Receivers::of(&worker).all_unreceived(&*store).await {
            Ok(found) => {
                for Unreceived { queue, messages, problem } in found.iter().filter(|it| !logged.contains(&it.queue)) {
                    tracing::warn!(queue, messages, problem, "nothing will receive a queue's messages");
                }
                logged = found.into_iter().map(|unreceived| unreceived.queue).collect();
            }
            Err(error) => tracing::error!(%error, "cannot look for messages that nothing will receive"),
        }
    }
}
