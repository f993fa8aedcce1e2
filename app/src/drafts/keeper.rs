//! Carries one draft between a tab and the server.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use api::access::Me;
use api::draft::{DraftSummary, SavedDraft};
use api::error::{NO_DRAFT, PRECONDITION_FAILED};
use api::path;
use futures_util::lock::Mutex;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::replica::Replica;
use super::unsent::Slot;
use crate::client::{self, Error, Request};

/// The pauses after a save that worked, one that got no answer, and one that was refused.
const AFTER_SAVE: Duration = Duration::from_millis(400);
const AFTER_SILENCE: Duration = Duration::from_secs(2);
const AFTER_REFUSAL: Duration = Duration::from_secs(10);

thread_local! {
    /// By the workflow's name in lower case.
    static KEEPERS: RefCell<HashMap<String, Rc<Keeper>>> = RefCell::default();
}

pub struct Keeper {
    slot: Slot,
    replica: ArcRwSignal<Replica>,
    /// Why the last save failed.
    failure: ArcRwSignal<Option<Error>>,
    /// Whether closing the tab would lose nothing.
    is_safe: ArcRwSignal<bool>,
    /// Fires when a draft from elsewhere replaces the content.
    arrivals: ArcTrigger,
    /// One request at a time, so that a slow read can't bring back what a save has replaced.
    turn: Mutex<()>,
    is_sending: Cell<bool>,
}

impl Keeper {
    /// Brings it up to date with the server.
    pub async fn open(workflow: &str) -> Result<Rc<Self>, Error> {
        let keeper = match Self::of(workflow) {
            Some(keeper) => keeper,
            None => {
                let slot = Slot::new(user().await?, workflow.to_owned());
                let key = workflow.to_lowercase();
                KEEPERS.with_borrow_mut(|all| all.entry(key).or_insert_with(|| Rc::new(Self::new(slot))).clone())
            }
        };
        keeper.refresh().await.map(|()| keeper)
    }

    /// None unless it has been opened.
    pub fn of(workflow: &str) -> Option<Rc<Self>> {
        KEEPERS.with_borrow(|all| all.get(&workflow.to_lowercase()).cloned())
    }

    fn new(slot: Slot) -> Self {
        let replica = slot.inherit().unwrap_or_default();
        Self {
            is_safe: ArcRwSignal::new(slot.keep(&replica)),
            slot,
            replica: ArcRwSignal::new(replica),
            failure: ArcRwSignal::default(),
            arrivals: ArcTrigger::new(),
            turn: Mutex::new(()),
            is_sending: Cell::new(false),
        }
    }

    pub fn content(&self) -> Option<String> {
        self.replica.read_untracked().content.clone()
    }

    /// Removes the draft when given none.
    pub fn store(self: &Rc<Self>, content: Option<String>) {
        if self.replica.read_untracked().content != content {
            self.change(|replica| replica.edit(content));
        }
    }

    /// Makes an effect run again whenever a draft from elsewhere replaces the content.
    pub fn track_arrivals(&self) {
        self.arrivals.track();
    }

    /// A tone, and a word for how far the draft has got.
    pub fn standing(&self) -> (&'static str, &'static str) {
        match self.replica.with(|replica| replica.is_unsent) {
            false => ("waiting", "saved"),
            true if self.failure().is_none() && self.conflict().is_none() => ("waiting", "saving…"),
            true => ("failed", "not saved"),
        }
    }

    pub fn is_safe(&self) -> bool {
        self.is_safe.get()
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.failure.get().filter(|_| self.replica.read().is_due())
    }

    /// The server's draft and this tab's, while each has changes that the other lacks.
    pub(super) fn conflict(&self) -> Option<[String; 2]> {
        self.replica.with(|replica| Some([replica.conflict.clone()?.content, replica.content.clone()?]))
    }

    pub(super) fn settle(self: &Rc<Self>, keeps_own: bool) {
        if self.change(|replica| replica.settle(keeps_own)) {
            self.arrivals.notify();
        }
    }

    /// Reads the server's draft if a list of drafts has another etag for it.
    pub(super) fn hear_of(self: Rc<Self>, etag: Option<&str>) {
        if self.replica.read_untracked().etag.as_deref() != etag {
            // If this fails, the next save finds out.
            spawn_local(async move { _ = self.refresh().await });
        }
    }

    fn change<T>(self: &Rc<Self>, change: impl FnOnce(&mut Replica) -> T) -> T {
        let outcome = change(&mut self.replica.write());
        self.is_safe.set(self.slot.keep(&self.replica.read_untracked()));
        self.clone().send_when_due();
        outcome
    }

    async fn refresh(self: &Rc<Self>) -> Result<(), Error> {
        let _turn = self.turn.lock().await;
        self.read().await
    }

    async fn read(self: &Rc<Self>) -> Result<(), Error> {
        let saved = match Request::get(path::draft(&self.slot.workflow)).may_be_refused().send::<SavedDraft>().await {
            Err(Error::Refused { code, .. }) if code == NO_DRAFT => None,
            answer => Some(answer?),
        };
        if self.change(|replica| replica.learn(saved)) {
            self.arrivals.notify();
        }
        Ok(())
    }

    fn send_when_due(self: Rc<Self>) {
        if !self.replica.read_untracked().is_due() || self.is_sending.replace(true) {
            return;
        }
        spawn_local(async move {
            let failure = self.send().await.err();
            let pause = match failure {
                None => AFTER_SAVE,
                Some(Error::Unreachable) => AFTER_SILENCE,
                Some(_) => AFTER_REFUSAL,
            };
            self.failure.set(failure);
            let again = move || {
                self.is_sending.set(false);
                self.send_when_due();
            };
            set_timeout(again, pause);
        });
    }

    async fn send(self: &Rc<Self>) -> Result<(), Error> {
        let _turn = self.turn.lock().await;
        // While this waited, someone else may have signed in on this browser. The draft must not become theirs.
        if self.failure.get_untracked().is_some() && user().await? != self.slot.user {
            _ = window().location().reload();
            return Err(Error::Unreachable);
        }
        if !self.replica.read_untracked().is_due() {
            return Ok(());
        }
        self.change(Replica::note_sending);
        let Replica { content, etag, .. } = self.replica.get_untracked();
        let address = path::draft(&self.slot.workflow);
        let request = match content.clone() {
            Some(content) => Request::put(address).text("text/plain", content),
            None => Request::delete(address),
        };
        let reply = match request.expecting(etag.as_deref()).may_be_refused().reply().await {
            Err(Error::Refused { code, .. }) if code == PRECONDITION_FAILED => return self.read().await,
            reply => reply?,
        };
        let saved = content.as_ref().map(|_| serde_json::from_str::<DraftSummary>(&reply.body)).transpose()?;
        self.change(|replica| replica.note_saved(&content, saved.map(|saved| saved.etag)));
        Ok(())
    }
}

async fn user() -> Result<String, Error> {
    client::get::<Me>(path::ME).await.map(|me| me.name)
}
