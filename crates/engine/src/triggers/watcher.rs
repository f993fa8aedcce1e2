//! The task behind each trigger. All of a trigger's work goes through its task, so no two of its calls overlap.
//! Every worker has the task, and only the leading worker's acts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use store::RunId;
use tokio::sync::{mpsc, oneshot, watch};
use wdl::plan::TriggerSource;

use super::cursor::{Key, Reason, Saved, State};
use super::trigger::Trigger;
use super::{Triggers, listening, subscription, timetable};
use crate::sync::locked;
use crate::worker::Retries;
use crate::{Error, Registry, Result, Worker, Workflow};

/// Timers don't follow the wall clock, so a long wait looks at it this often.
const CLOCK_CHECK: Duration = Duration::from_secs(10);
/// The wait for something that sends no signal: the store to recover, or room for a run.
const PULSE: Duration = Duration::from_secs(1);

/// A request to run the trigger now.
type Request = oneshot::Sender<Result<Vec<RunId>>>;

#[derive(Default)]
pub struct Watchers(Mutex<HashMap<Key, mpsc::UnboundedSender<Request>>>);

/// When a trigger's next step is due. Publishing always brings it forward.
#[derive(Debug, Clone, Copy)]
pub enum Next {
    Now,
    At(Timestamp),
    WhenThereIsRoom,
    OnChange,
    Never,
}

/// What a trigger needs between steps, and can do without after a restart.
pub struct Memory {
    /// Occurrences before this passed while nobody was watching.
    pub active_since: Timestamp,
    pub retries: Retries,
    pub listener: Option<listening::Listener>,
    /// The last reason that went to the history.
    pub reported: Option<Reason>,
}

struct Watcher {
    worker: Worker,
    watchers: Arc<Watchers>,
    key: Key,
    registry: watch::Receiver<Arc<Registry>>,
    requests: mpsc::UnboundedReceiver<Request>,
    /// Absent while the trigger is disabled.
    memory: Option<Memory>,
    /// It was run by hand, so its next step is taken here, whoever leads.
    is_called_on: bool,
}

pub async fn run_now(triggers: &Triggers, key: Key) -> Result<Vec<RunId>> {
    let (request, answer) = oneshot::channel();
    watch_trigger(triggers, key, Some(request));
    answer.await.map_err(|_| Error::Draining)?
}

/// Keeps a task going for each trigger that acts on its own.
pub async fn supervise(triggers: &Triggers) {
    let worker = &triggers.worker;
    match worker.store.triggers_with_cursors().await {
        Ok(keys) => {
            keys.into_iter().for_each(|(workflow, trigger)| watch_trigger(triggers, Key { workflow, trigger }, None))
        }
        Err(error) => tracing::error!("Removed triggers can't be cleared up until the next start: {error}"),
    }
    let mut changes = worker.workflows.watch();
    loop {
        let registry = changes.borrow_and_update().clone();
        for trigger in registry.iter().flat_map(|workflow| watched_triggers(worker, workflow)) {
            watch_trigger(triggers, trigger.key(), None);
        }
        if changes.changed().await.is_err() {
            return;
        }
    }
}

/// All but its Request triggers.
fn watched_triggers<'a>(worker: &'a Worker, workflow: &'a Arc<Workflow>) -> impl Iterator<Item = Trigger> + 'a {
    let triggers = (0..workflow.version.plan().triggers.len()).map(|index| Trigger::new(worker, workflow, index));
    triggers.filter(|trigger| !matches!(trigger.plan().source, TriggerSource::Request { .. }))
}

/// Starts the trigger's task unless it is running, and hands it the request.
fn watch_trigger(triggers: &Triggers, key: Key, request: Option<Request>) {
    let mut tasks = locked(&triggers.watchers.0);
    if tasks.get(&key).is_none_or(mpsc::UnboundedSender::is_closed) {
        let (sender, requests) = mpsc::unbounded_channel();
        tasks.insert(key.clone(), sender);
        let Triggers { worker, watchers } = triggers.clone();
        let (key, registry) = (key.clone(), worker.workflows.watch());
        tokio::spawn(Watcher { worker, watchers, key, registry, requests, memory: None, is_called_on: false }.run());
    }
    if let Some(request) = request {
        // If the task has just stopped, the request is dropped, which its caller sees.
        let _ = tasks[&key].send(request);
    }
}

impl Next {
    pub fn after(wait: Duration) -> Self {
        Timestamp::now().checked_add(wait).map_or(Self::OnChange, Self::At)
    }

    async fn comes(self) {
        match self {
            Self::Now | Self::Never => {}
            Self::At(time) => {
                while let Ok(left) = Duration::try_from(time.duration_since(Timestamp::now())) {
                    tokio::time::sleep(left.min(CLOCK_CHECK)).await;
                }
            }
            Self::WhenThereIsRoom => tokio::time::sleep(PULSE).await,
            Self::OnChange => std::future::pending().await,
        }
    }
}

impl Memory {
    fn new() -> Self {
        Self { active_since: Timestamp::now(), retries: Retries::default(), listener: None, reported: None }
    }

    /// Records a fault that only a change can cure, once.
    pub async fn give_up(&mut self, saved: &Saved<'_>, reason: Reason) -> Result<Next> {
        if self.reported.as_ref() != Some(&reason) {
            saved.miss(reason.clone(), None, None).await?;
            self.reported = Some(reason);
        }
        Ok(Next::OnChange)
    }
}

impl Watcher {
    /// A drain waits for the step at hand, so that an answer which has been given is not lost.
    async fn run(mut self) {
        let mut phases = self.worker.phase.subscribe();
        while !self.worker.is_closed() {
            let next = self.step().await.unwrap_or_else(|error| {
                if !matches!(error, Error::Draining | Error::Disabled) {
                    tracing::error!("The trigger '{}' will try again: {error}", self.key.trigger);
                }
                Next::after(PULSE)
            });
            if matches!(next, Next::Never) && self.retire() {
                return;
            }
            tokio::select! {
                _ = phases.changed() => {}
                () = next.comes() => {}
                Ok(()) = self.registry.changed() => {}
                Some(request) = self.requests.recv() => drop(request.send(self.run_now().await)),
            }
        }
    }

    fn trigger(&mut self) -> Option<Trigger> {
        let registry = self.registry.borrow_and_update().clone();
        let workflow = registry.iter().find(|workflow| workflow.id == self.key.workflow)?;
        watched_triggers(&self.worker, workflow).find(|trigger| trigger.plan().name == self.key.trigger)
    }

    async fn step(&mut self) -> Result<Next> {
        let _busy = self.worker.busy();
        let trigger = self.trigger();
        if !(self.worker.leads() || std::mem::take(&mut self.is_called_on)) {
            // A worker that stands by is watching, so it fires what falls due while a lost leader's lease runs out.
            let is_watching = !self.worker.is_draining() && trigger.is_some_and(|trigger| trigger.is_active());
            self.memory =
                is_watching.then(|| Memory { listener: None, ..self.memory.take().unwrap_or_else(Memory::new) });
            return Ok(Next::OnChange);
        }
        // A cursor must not be judged by a definition that another worker has replaced.
        self.worker.workflows.catch_up().await;
        let trigger = self.trigger();
        let saved = Saved::load(&self.worker, &self.key).await?;
        let memory = self.memory.get_or_insert_with(Memory::new);
        let listens = trigger.as_ref().is_some_and(|trigger| matches!(trigger.plan().source, TriggerSource::Listening));
        memory.listener.take_if(|_| !listens);
        match (trigger, &saved.state) {
            (Some(trigger), State::Subscribed(current)) if subscription::is_wanted(&trigger, current) => {
                Ok(Next::OnChange)
            }
            (_, State::Subscribed(current)) => subscription::unsubscribe(&self.worker, current, &saved, memory).await,
            (None, _) => saved.remove().await.map(|()| Next::Never),
            (Some(trigger), _) if !trigger.is_active() => {
                self.memory = None;
                Ok(Next::OnChange)
            }
            (Some(trigger), _) => match trigger.plan().source {
                TriggerSource::Webhook => subscription::subscribe(&trigger, &saved, memory).await,
                TriggerSource::Listening => listening::step(&trigger, &saved, memory).await,
                _ => timetable::step(&trigger, &saved, memory).await,
            },
        }
    }

    async fn run_now(&mut self) -> Result<Vec<RunId>> {
        let trigger =
            self.trigger().ok_or_else(|| Error::conflict("TriggerRemoved", "The trigger has been removed."))?;
        self.worker.check_open(&trigger.workflow)?;
        let _busy = self.worker.busy();
        if matches!(trigger.plan().source, TriggerSource::Webhook) {
            // The step that follows subscribes if there is no subscription, and a failure is news again.
            (self.memory, self.is_called_on) = (None, true);
            return Ok(Vec::new());
        }
        if matches!(trigger.plan().source, TriggerSource::Listening) {
            // It takes each message as it comes, so there is never one to fetch.
            return Ok(Vec::new());
        }
        timetable::run_now(&trigger, &Saved::load(&self.worker, &self.key).await?).await
    }

    /// Under the lock, so that a trigger which comes back finds either this task or none.
    fn retire(&self) -> bool {
        let mut tasks = locked(&self.watchers.0);
        let is_unwanted = self.requests.is_empty() && !self.registry.has_changed().unwrap_or(false);
        is_unwanted && tasks.remove(&self.key).is_some()
    }
}
