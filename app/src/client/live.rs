//! The server's event stream, which tells live queries when to read again.

use std::time::Duration;

use api::monitor::Change;
use api::path::{BASE, EVENTS};
use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::prelude::{Closure, JsCast};
use web_sys::{EventSource, MessageEvent};

const RETRY: Duration = Duration::from_secs(2);
/// Changes that come within this time of each other share one refresh.
const GATHER: Duration = Duration::from_millis(400);

#[derive(Clone, Copy)]
pub struct Live {
    changes: Trigger,
    /// Apart from the other changes, since they never stop and few pages show them.
    heartbeats: Trigger,
    /// Apart for the same reason.
    drafts: Trigger,
    lost: RwSignal<bool>,
    gathering: StoredValue<bool>,
}

impl Live {
    pub(crate) fn provide() -> Self {
        let live = Self {
            changes: Trigger::new(),
            heartbeats: Trigger::new(),
            drafts: Trigger::new(),
            lost: RwSignal::new(false),
            gathering: StoredValue::new(false),
        };
        provide_context(live);
        Effect::new(move || live.listen());
        live
    }

    pub fn expect() -> Self {
        expect_context()
    }

    pub fn is_lost(self) -> bool {
        self.lost.get()
    }

    /// Makes every live query read again, as after a write.
    pub fn refresh(self) {
        self.changes.notify();
    }

    pub(super) fn changes(self) -> Trigger {
        self.changes
    }

    pub(super) fn heartbeats(self) -> Trigger {
        self.heartbeats
    }

    pub(super) fn drafts(self) -> Trigger {
        self.drafts
    }

    fn refresh_soon(self) {
        if !std::mem::replace(&mut *self.gathering.write_value(), true) {
            let refresh = move || {
                self.gathering.try_set_value(false);
                self.refresh();
            };
            set_timeout(refresh, GATHER);
        }
    }

    fn listen(self) {
        let reconnect = Trigger::new();
        let listener = window_event_listener(ev::visibilitychange, move |_| reconnect.notify());
        on_cleanup(move || listener.remove());
        // A browser allows only six connections to a host, so a hidden tab gives its own back.
        Effect::new(move |previous: Option<Option<Stream>>| {
            reconnect.track();
            drop(previous);
            if document().hidden() { None } else { Stream::open(self, reconnect) }
        });
    }
}

struct Stream {
    source: EventSource,
    _handlers: [Closure<dyn Fn()>; 2],
    _listener: Closure<dyn Fn(MessageEvent)>,
}

impl Stream {
    fn open(live: Live, reconnect: Trigger) -> Option<Self> {
        let source = EventSource::new(&format!("{BASE}{EVENTS}")).ok()?;
        let opened = Closure::<dyn Fn()>::new(move || {
            if live.lost.get_untracked() {
                live.lost.set(false);
            }
            live.refresh_soon();
        });
        let heard = Closure::<dyn Fn(MessageEvent)>::new(move |message: MessageEvent| {
            match serde_json::from_str(&message.data().as_string().unwrap_or_default()) {
                Ok(Change::Workers) => live.heartbeats.notify(),
                Ok(Change::Drafts) => live.drafts.notify(),
                Ok(Change::Access) => {
                    live.drafts.notify();
                    crate::role::recheck();
                    live.refresh_soon();
                }
                _ => live.refresh_soon(),
            }
        });
        let failed = Closure::<dyn Fn()>::new(move || {
            live.lost.set(true);
            // The stream can't tell an ended session from a stopped server; an ordinary request can.
            live.refresh();
            set_timeout(move || reconnect.notify(), RETRY);
        });
        // Whatever happened before the stream opened was missed, so opening counts as a change.
        source.set_onopen(Some(opened.as_ref().unchecked_ref()));
        source.set_onmessage(Some(heard.as_ref().unchecked_ref()));
        source.set_onerror(Some(failed.as_ref().unchecked_ref()));
        Some(Self { source, _handlers: [opened, failed], _listener: heard })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.source.close();
    }
}
