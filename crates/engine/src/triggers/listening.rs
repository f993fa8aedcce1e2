//! Triggers that wait for messages. Each takes only what there is room to start, so a backlog stays in its queue.

use std::sync::atomic::Ordering;
use std::time::Duration;

use expr::{Failure, Value};
use store::{Change, Changes};
use tokio::sync::watch;
use tokio::task::JoinSet;
use wdl::Status;
use wdl::plan::Kind;

use super::cursor::{Reason, Saved};
use super::trigger::Trigger;
use super::watcher::{Memory, Next};
use crate::connector::{Call, Delivery, Purpose};
use crate::trigger_state::Fingerprint;
use crate::{Error, Fired, Firing, Result, Started};

/// How many of a workflow's runs may be waiting for a worker before its trigger holds back.
const BACKLOG: u32 = 256;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// The task that listens stops when this is dropped.
pub struct Listener {
    /// What it listens to, and with which connection. A new version that leaves these alone doesn't interrupt it.
    fingerprint: (Fingerprint, Option<Value>, Kind),
    trigger: watch::Sender<Trigger>,
}

struct Task {
    trigger: watch::Receiver<Trigger>,
    call: Call,
    run_changes: Changes,
    stateless_runs: JoinSet<()>,
    /// The failure that is in the trigger's history already.
    reported: Option<Reason>,
    pause: Duration,
}

pub async fn step(trigger: &Trigger, saved: &Saved<'_>, memory: &mut Memory) -> Result<Next> {
    let inputs = match trigger.evaluate(&trigger.plan().inputs, None) {
        Ok(inputs) => inputs,
        Err(reason) => {
            memory.listener = None;
            return memory.give_up(saved, reason).await;
        }
    };
    let call = trigger.call_spec().describe(&trigger.worker, Purpose::Listen, inputs.value, None);
    let call = Call { secrets: inputs.secrets, ..call };
    let section = call.settings.provider().and_then(|provider| provider.section);
    let connection = section.and_then(|it| call.connections.referred_to(it, call.connection_name()).ok().cloned());
    let fingerprint = (inputs.fingerprint, connection, call.origin.kind);
    match &memory.listener {
        Some(listener) if listener.fingerprint == fingerprint => drop(listener.trigger.send_replace(trigger.clone())),
        _ => {
            let run_changes = trigger.worker.store.changes_of(&[Change::Runs]);
            let (sender, trigger) = watch::channel(trigger.clone());
            let task =
                Task { trigger, call, run_changes, stateless_runs: JoinSet::new(), reported: None, pause: FIRST_PAUSE };
            tokio::spawn(task.run());
            memory.listener = Some(Listener { fingerprint, trigger: sender });
        }
    }
    Ok(Next::OnChange)
}

/// Gives way once the listener is dropped. Only waiting is ever interrupted, never a firing.
async fn unless_stopped<T>(mut trigger: watch::Receiver<Trigger>, wait: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = async { while trigger.changed().await.is_ok() {} } => None,
        outcome = wait => Some(outcome),
    }
}

impl Task {
    async fn run(mut self) {
        while let Some(failure) = self.listen().await {
            let message = self.trigger().worker.workflows.settings().scrub(&failure.message, &self.call.secrets);
            self.report(Reason::failed(&failure.error_code, message)).await;
            unless_stopped(self.trigger.clone(), tokio::time::sleep(self.pause)).await;
            self.pause = LONGEST_PAUSE.min(self.pause * 2);
        }
        self.stateless_runs.detach_all();
    }

    fn trigger(&self) -> Trigger {
        self.trigger.borrow().clone()
    }

    /// None once it has been stopped.
    async fn listen(&mut self) -> Option<Failure> {
        let (worker, stop) = (self.trigger().worker, self.trigger.clone());
        let listening = async { worker.connector_for(&self.call)?.listen(self.call.clone()).await };
        let mut source = match unless_stopped(stop.clone(), listening).await? {
            Ok(source) => source,
            Err(failure) => return Some(failure),
        };
        loop {
            let room = unless_stopped(stop.clone(), self.wait_for_room()).await?;
            let delivery = match unless_stopped(stop.clone(), source.receive(room)).await? {
                Ok(delivery) => delivery,
                Err(failure) => return Some(failure),
            };
            (self.reported, self.pause) = (None, FIRST_PAUSE);
            if let Err(error) = self.deliver(delivery).await {
                if let Error::Store(_) = error {
                    tracing::error!(trigger = %self.call.origin.operation, %error, "cannot start a run for a message");
                }
                // The message goes back to its queue, and would come again at once.
                unless_stopped(stop.clone(), tokio::time::sleep(FIRST_PAUSE)).await?;
            }
        }
    }

    async fn wait_for_room(&mut self) -> usize {
        loop {
            while self.stateless_runs.try_join_next().is_some() {}
            let trigger = self.trigger();
            if let Ok(room @ 1..) = self.room(&trigger).await {
                return room;
            }
            tokio::select! {
                Some(_) = self.stateless_runs.join_next() => {}
                _ = trigger.worker.heard(&mut self.run_changes) => {}
            }
        }
    }

    /// In messages.
    async fn room(&self, trigger: &Trigger) -> Result<usize> {
        let (worker, workflow, plan) = (&trigger.worker, &trigger.workflow, trigger.plan());
        let is_stateless = self.call.origin.kind == Kind::Stateless;
        let runs = match plan.max_runs {
            _ if workflow.version.runs_in_memory.load(Ordering::Relaxed) >= worker.capacity() => 0,
            limit if is_stateless => u32::from(limit.is_none_or(|limit| self.stateless_runs.len() < limit as usize)),
            Some(limit) => limit.saturating_sub(worker.store.open_run_count(workflow.id).await?),
            None => BACKLOG.saturating_sub(worker.store.due_run_count(workflow.id).await?),
        } as usize;
        let most = worker.workflows.settings().host.split_on_items;
        Ok(if plan.split_on.is_some() || runs == 0 { runs.min(most) } else { most })
    }

    async fn deliver(&mut self, Delivery { outputs, secrecy, takes, receipt }: Delivery) -> Result<()> {
        let Trigger { worker, workflow, index } = self.trigger();
        let busy = worker.busy();
        let for_the_workflow_to_settle = takes.iter().filter(|take| receipt.is_none() && !take.consumes);
        let kept = for_the_workflow_to_settle.map(|take| crate::queues::kept_for(take).into()).collect();
        let lock = receipt.as_ref().and_then(|receipt| receipt.lock());
        let firing =
            Firing { trigger: index, outputs, secrecy, kept, takes, is_delivery: true, lock, ..Firing::default() };
        let fired = match worker.fire(&workflow, firing).await {
            // The fault is this message's, and is in the trigger's history. The next message needn't wait.
            Err(Error::BadRequest { .. }) => {
                if let Some(receipt) = receipt {
                    receipt.abandon().await;
                }
                return Ok(());
            }
            fired => fired?,
        };
        match (fired, receipt) {
            (Fired::Started(Started { ended: Some(ended), .. }), receipt) => {
                self.stateless_runs.spawn(async move {
                    let _busy = busy;
                    match (ended.await, receipt) {
                        (Ok(Status::Succeeded), Some(receipt)) => receipt.accept().await,
                        (Ok(_), Some(receipt)) => receipt.abandon().await,
                        (Err(_), _) | (_, None) => {}
                    }
                });
            }
            (Fired::Stale, _) | (_, None) => {}
            (_, Some(receipt)) => receipt.accept().await,
        }
        Ok(())
    }

    async fn report(&mut self, reason: Reason) {
        if self.reported.as_ref() == Some(&reason) {
            return;
        }
        let trigger = self.trigger();
        let key = trigger.key();
        let recorded = async { Saved::load(&trigger.worker, &key).await?.miss(reason.clone(), None, None).await };
        self.reported = recorded.await.is_ok().then_some(reason);
    }
}
