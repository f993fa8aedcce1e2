//! A trigger's hold on its queue.
//!
//! The broker sends a consumer only so many unsettled messages, which is the back-pressure. That window starts small,
//! so that few messages wait here unseen. When runs hold all of it and the engine has room for more, the consumer is
//! replaced by a wider one on the same channel, where the old deliveries can still be settled.

use std::sync::Arc;

use async_trait::async_trait;
use engine::connector::{Delivery, Receipt, Source};
use engine::heavy;
use expr::{Failure, Text};
use futures_util::{FutureExt, StreamExt};
use lapin::options::BasicRejectOptions;
use lapin::types::{FieldTable, ShortString};
use lapin::{Channel, Consumer};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::dead_letters::DeadLetters;
use super::unsettled::Unacked;
use super::{Error, Server, message};
use crate::broker::{Failures, Locks, MOST_DELIVERIES, SelfSettling};

/// How the consumer tags of a trigger that settles its own messages begin.
pub const SELF_SETTLING: &str = "millrace-receive";
const FIRST_WINDOW: u16 = 4;
const WIDEST_WINDOW: u16 = 32;

pub struct Subscription {
    workflow: Text,
    channel: Channel,
    queue: ShortString,
    /// For a peek-lock trigger: where deliveries wait for their workflow.
    locks: Option<Arc<Locks<Unacked>>>,
    failures: Arc<Failures>,
    dead_letters: Arc<DeadLetters>,
    window: Option<Window>,
    next_size: u16,
    /// A task, so that it outlasts a `receive` that is dropped.
    opening: Option<JoinHandle<Result<Window, Error>>>,
}

struct Window {
    channel: Channel,
    consumer: Option<Consumer>,
    size: u16,
    /// Each unsettled delivery has a clone.
    share: Arc<()>,
    is_closing: bool,
    runtime: Handle,
}

/// What a peek-locked message is held under.
pub fn lock_token(consumer_tag: &str, delivery_tag: u64) -> String {
    format!("{consumer_tag} {delivery_tag}")
}

impl Subscription {
    /// On a connection of its own, which the broker won't block as it does a publisher's.
    pub async fn open(
        server: Server,
        workflow: Text,
        queue: ShortString,
        locks: Option<Arc<Locks<Unacked>>>,
        failures: Arc<Failures>,
    ) -> Result<Self, Error> {
        let channel = server.connect(&format!("Millrace: {workflow}")).await?.create_channel().await?;
        let dead_letters = Arc::new(DeadLetters::of(workflow.clone(), server, &queue));
        Ok(Self {
            workflow,
            channel,
            queue,
            locks,
            failures,
            dead_letters,
            window: None,
            next_size: FIRST_WINDOW,
            opening: None,
        })
    }

    async fn open_window(&mut self) -> Result<Window, Error> {
        let prefix = if self.locks.is_some() { "millrace-lock" } else { SELF_SETTLING };
        let open = || tokio::spawn(Window::open(self.channel.clone(), self.queue.clone(), prefix, self.next_size));
        let opened = self.opening.get_or_insert_with(open).await;
        self.opening = None;
        opened.map_err(|_| Error::fatal("Stopped", "Millrace is stopping."))?
    }
}

#[async_trait]
impl Source for Subscription {
    async fn receive(&mut self, _room: usize) -> Result<Delivery, Failure> {
        loop {
            let Some(window) = &mut self.window else {
                self.window = Some(self.open_window().await?);
                continue;
            };
            let Some((delivery, tag)) = window.next().await? else {
                (self.window, self.next_size) = (None, WIDEST_WINDOW.min(self.next_size * 2));
                continue;
            };
            let (acker, channel, share) = (delivery.acker.clone(), self.channel.clone(), window.share.clone());
            // Made before anything is awaited, so that the message goes back if this future is dropped.
            let mut unsettled = Unacked::new(acker, channel, self.failures.clone(), share);
            let read = || {
                let has_deliveries_left = unsettled.recall_failures(&self.queue, &delivery) < MOST_DELIVERIES;
                has_deliveries_left.then(|| message::outputs(&delivery, tag.as_str()))
            };
            let Some(outputs) = heavy::run_if(delivery.data.len() > heavy::BRIEF, &self.workflow, read).await else {
                tokio::spawn(self.dead_letters.clone().add(delivery, unsettled));
                continue;
            };
            let receipt: Box<dyn Receipt> = match &self.locks {
                Some(locks) => Box::new(locks.lock(lock_token(tag.as_str(), delivery.delivery_tag), unsettled)),
                None => Box::new(SelfSettling(unsettled)),
            };
            return Ok(Delivery { outputs, secrecy: Default::default(), takes: Vec::new(), receipt: Some(receipt) });
        }
    }
}

impl Window {
    async fn open(channel: Channel, queue: ShortString, prefix: &'static str, size: u16) -> Result<Self, Error> {
        // No other consumer has this tag, so the tags of a run never name another run's message.
        let tag = format!("{prefix}-{:032x}", fastrand::u128(..));
        channel.basic_qos(size, Default::default()).await?;
        let consumer = channel.basic_consume(queue, tag.into(), Default::default(), FieldTable::default()).await?;
        let (share, runtime) = (Arc::default(), Handle::current());
        Ok(Self { channel, consumer: Some(consumer), size, share, is_closing: false, runtime })
    }

    /// A delivery with its consumer's tag, or nothing once this window has been used up.
    async fn next(&mut self) -> Result<Option<(lapin::message::Delivery, ShortString)>, Error> {
        let Some(consumer) = &mut self.consumer else { return Ok(None) };
        if !self.is_closing && Arc::strong_count(&self.share) > usize::from(self.size) {
            self.is_closing = true;
            self.runtime.spawn(cancel(self.channel.clone(), consumer.tag()));
        }
        match consumer.next().await {
            Some(delivery) => Ok(Some((delivery?, consumer.tag()))),
            None if self.is_closing => {
                self.consumer = None;
                Ok(None)
            }
            None => Err(Error::fatal("ConsumerCancelled", "The broker stopped the consumer. Its queue may be gone.")),
        }
    }
}

/// Runs may keep the channel open, so what was sent ahead is given back now.
impl Drop for Window {
    fn drop(&mut self) {
        let Some(mut consumer) = self.consumer.take() else { return };
        let channel = self.channel.clone();
        self.runtime.spawn(async move {
            cancel(channel.clone(), consumer.tag()).await;
            while let Some(Some(Ok(delivery))) = consumer.next().now_or_never() {
                _ = delivery.acker.reject(BasicRejectOptions { requeue: true }).await;
            }
        });
    }
}

async fn cancel(channel: Channel, tag: ShortString) {
    // This fails only on a closed channel, whose consumers have ended.
    _ = channel.basic_cancel(tag, Default::default()).await;
}
