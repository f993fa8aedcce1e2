use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Error, IdempotencyKey, Live, Reply, Request};

/// A write that a dialog makes, at most once however often its button is pressed.
#[derive(Clone, Copy)]
pub struct Submission {
    pending: RwSignal<bool>,
    error: RwSignal<Option<Error>>,
    key: StoredValue<IdempotencyKey>,
    live: Live,
}

impl Submission {
    /// Only in the browser.
    pub fn begin() -> Self {
        let key = StoredValue::new(IdempotencyKey::random());
        Self { pending: RwSignal::new(false), error: RwSignal::new(None), key, live: Live::expect() }
    }

    pub fn is_pending(self) -> bool {
        self.pending.get()
    }

    pub fn error(self) -> Option<Error> {
        self.error.get()
    }

    /// The error in words.
    pub fn refusal(self) -> Signal<Option<String>> {
        Signal::derive(move || self.error().map(|error| error.to_string()))
    }

    /// `then` runs on success, unless the dialog has gone by then.
    pub fn send(self, request: Request, then: impl FnOnce(Reply) + 'static) {
        if self.pending.get_untracked() {
            return;
        }
        self.pending.set(true);
        let request = request.once(self.key.get_value());
        spawn_local(async move {
            let answer = request.reply().await;
            self.live.refresh();
            match answer {
                _ if self.pending.is_disposed() => {}
                Ok(reply) => then(reply),
                Err(error) => self.fail(error),
            }
        });
    }

    fn fail(self, error: Error) {
        // Without a reply the write may have happened, so another try must carry the same key.
        if error.status().is_some_and(|status| status < 500) {
            self.key.set_value(IdempotencyKey::random());
        }
        self.error.set(Some(error));
        self.pending.set(false);
    }
}
