//! A run between turns: waiting for a call, a timer or a signal.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{LONG_WAIT, PAUSE_AFTER_STORE_FAULT, Runner};
use crate::journal::decode_signal;
use crate::record::Signal;
use crate::sequencer::Event;
use crate::worker::{Phase, locked, now, tickets};
use crate::{Result, heavy};

impl Runner {
    /// Until there is something to do. False when the worker has stopped.
    pub(super) async fn wait(&mut self) -> bool {
        self.settle_memory().await;
        // A run that has just failed for its size has its last records to commit.
        self.sequencer.is_finished() || self.wait_until(self.sequencer.wakes_at()).await
    }

    pub(super) async fn wait_until(&mut self, wake_at: Timestamp) -> bool {
        if self.recorder.is_none() && !std::mem::replace(&mut self.is_at_risk, true) {
            self.worker.note_stateless_wait(self.sequencer.state());
        }
        let until_timer = Duration::try_from(wake_at.duration_since(now())).unwrap_or_default();
        let lingers = self.is_movable() && self.jobs.is_empty() && !self.waited_in_vain;
        // A timer can't see the wall clock jump, so a long one is checked now and then.
        let pause = until_timer.min(if lingers { LONG_WAIT / 2 } else { Duration::from_mins(1) });
        let was_draining = self.worker.is_draining();
        let is_news = |phase: Phase| phase >= Phase::Drained || (phase >= Phase::Draining) != was_draining;
        let hands_over = self.should_hand_over();
        let has_turn_now = hands_over != self.sequencer.is_handing_over() || (hands_over && self.jobs.is_empty());
        let (mailbox, caller, census) = (&self.mailbox, &mut self.caller, &mut self.census);
        let gates_changed =
            async { if let Some(census) = census { census.due().await } else { std::future::pending().await } };
        let long_step = &mut self.long_step;
        let has_thread = async {
            if let Some(step) = long_step { step.thread.granted().await } else { std::future::pending().await }
        };
        let signalled =
            async { if let Some(mailbox) = mailbox { mailbox.notified().await } else { std::future::pending().await } };
        let caller_left =
            async { if let Some(caller) = caller { caller.closed().await } else { std::future::pending().await } };
        let timer = async {
            if pause.is_zero() || has_turn_now {
                tokio::task::yield_now().await
            } else {
                tokio::time::sleep(pause).await
            }
        };

        self.waited_in_vain = false;
        tokio::select! {
            biased;
            () = signalled => self.read_news(false).await,
            event = self.jobs.next() => if let Some(event) = event {
                self.handle(event).await;
            },
            supply = self.footprint.news() => self.take_supply(supply),
            () = caller_left => self.caller_left(),
            () = gates_changed => {}
            () = has_thread => {}
            () = timer => self.waited_in_vain = lingers && !pause.is_zero(),
            phase = self.worker.phase_is(is_news) => return phase < Phase::Drained,
        }
        while let Some(event) = self.jobs.ready() {
            self.handle(event).await;
        }
        true
    }

    async fn handle(&mut self, event: Event) {
        if !self.sequencer.searches_much(&event) {
            return self.sequencer.handle(event, now());
        }
        let workflow = self.sequencer.state().version.workflow_name.clone();
        Box::pin(heavy::run(&workflow, || self.sequencer.handle(event, now()))).await;
    }

    /// A stateless child lives only for its parent.
    fn caller_left(&mut self) {
        self.caller = None;
        if self.sequencer.state().start.depth > 0 {
            self.sequencer.handle(Event::Signal(Signal::Cancel(None)), now());
        }
    }

    pub(super) fn open_mailbox(&mut self) {
        if self.mailbox.is_none() {
            let mailbox = self.mailbox.insert(Arc::default());
            locked(&self.worker.live.mailboxes).insert(self.sequencer.state().run, mailbox.clone());
        }
    }

    pub(super) async fn read_news(&mut self, with_tickets: bool) {
        while self.worker.phase() < Phase::Drained
            && let Err(error) = self.try_read_news(with_tickets).await
        {
            tracing::error!(run = %self.sequencer.state().run, %error, "cannot read the run's signals; trying again");
            tokio::time::sleep(PAUSE_AFTER_STORE_FAULT).await;
        }
    }

    /// Tickets are read second, so that a grant can't fall between the two and lose its signal.
    async fn try_read_news(&mut self, with_tickets: bool) -> Result<()> {
        let run = self.sequencer.state().run;
        let signals = self.worker.store.signals(run).await?;
        if with_tickets || signals.iter().any(|(_, body)| body.is_empty()) {
            let event = tickets::event_of(self.sequencer.state(), self.worker.store.tickets_of(run).await?);
            self.sequencer.set_settings(self.worker.workflows.settings());
            self.sequencer.handle(event, now());
        }
        self.consumed.extend(signals.iter().map(|(id, _)| id));
        for (_, body) in signals.iter().filter(|(_, body)| !body.is_empty()) {
            let (workflow, decode) =
                (&self.sequencer.state().version.workflow_name, || decode_signal(body, &self.worker.keyring));
            match heavy::run_if(body.len() > heavy::BRIEF, workflow, decode).await {
                Ok(signal) => self.handle(Event::Signal(signal)).await,
                Err(error) => tracing::error!(%run, %error, "a signal can't be read, and is dropped"),
            }
        }
        Ok(())
    }
}
