//! The write that a dialog makes. It acts once, and on what the dialog showed.

use std::sync::Arc;

use api::Resource;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;

use super::{Error, IdempotencyKey, Live, Query, Reply, Request};
use crate::widgets::Toasts;

const REREAD: &str = "Nothing was done. The dialog now shows how things stand.";
const UNSURE: &str = "It may have been done all the same. Trying again is safe: it won't be done twice.";
const DONE_BEFORE: &str = "Your earlier try was carried out, though its reply was lost. What you changed since was \
                           not. Confirm again to carry this out as well.";

type Reread = Arc<dyn Fn() -> LocalBoxFuture<'static, Result<(), Error>> + Send + Sync>;

/// A write that a dialog makes, at most once however often its button is pressed.
#[derive(Clone, Copy)]
pub struct Submission {
    pending: RwSignal<bool>,
    error: RwSignal<Option<Error>>,
    /// What the dialog itself found wrong with its fields, so that nothing was sent.
    mistake: RwSignal<Option<String>>,
    is_gone: RwSignal<bool>,
    /// The same for every try. The server remembers it only once a try has been carried out.
    key: StoredValue<IdempotencyKey>,
    reread: StoredValue<Option<Reread>>,
    preview_again: Option<Callback<()>>,
    toast: Option<(Toasts, &'static str)>,
    live: Live,
}

impl Submission {
    /// Only in the browser.
    pub fn begin() -> Self {
        Self {
            pending: RwSignal::new(false),
            error: RwSignal::new(None),
            mistake: RwSignal::new(None),
            is_gone: RwSignal::new(false),
            key: StoredValue::new(IdempotencyKey::random()),
            reread: StoredValue::new(None),
            preview_again: None,
            toast: None,
            live: Live::expect(),
        }
    }

    /// Begins a write to a resource, which the dialog is [`showing`](Self::showing).
    pub fn about<P: DeserializeOwned + Send + Sync + 'static>(
        resource: Resource<P>,
    ) -> (Self, ReadSignal<Resource<P>>) {
        let (submission, path) = (Self::begin(), resource.id.clone());
        (submission, submission.showing(resource, path))
    }

    /// Shows `text` in a toast when the write succeeds.
    pub fn announcing(self, text: &'static str) -> Self {
        Self { toast: Some((Toasts::expect(), text)), ..self }
    }

    /// What the dialog shows, and takes the etag for [`Request::expecting`] from. It stays `first` until the server
    /// refuses the write as outdated, and is then read anew from `path`.
    pub fn showing<T: DeserializeOwned + Send + Sync + 'static>(self, first: T, path: String) -> ReadSignal<T> {
        let (shown, set_shown) = signal(first);
        let reread = move || {
            let answer = Request::get(&path).send();
            async move { answer.await.map(|current| _ = set_shown.try_set(current)) }.boxed_local()
        };
        self.reread.set_value(Some(Arc::new(reread)));
        shown
    }

    /// For a write that carries the revision of a preview, which is made anew when the server finds it outdated.
    pub fn previewed_by<T: DeserializeOwned + Send + Sync + 'static>(mut self, preview: Query<T>) -> Self {
        self.preview_again = Some(Callback::new(move |()| preview.refresh()));
        self
    }

    pub fn is_pending(self) -> bool {
        self.pending.get()
    }

    /// False once what the dialog is [`showing`](Self::showing) has turned out to be deleted.
    pub fn is_possible(self) -> Signal<bool> {
        Signal::derive(move || !self.is_gone.get())
    }

    pub fn error(self) -> Option<Error> {
        self.error.get()
    }

    /// Why the last try failed, in words: the dialog's own objection, or else the server's.
    pub fn refusal(self) -> Signal<Option<String>> {
        let in_words = |error: Error| match error {
            Error::Unreachable => format!("{error} {UNSURE}"),
            _ => error.to_string(),
        };
        Signal::derive(move || self.mistake.get().or_else(|| self.error().map(in_words)))
    }

    pub fn set_mistake(self, mistake: Option<String>) {
        self.mistake.set(mistake);
    }

    /// Sends the request if the dialog's fields made one, and otherwise shows their mistake as the refusal.
    pub fn send_checked(self, request: Result<Request, String>, then: impl FnOnce(Reply) + 'static) {
        self.set_mistake(request.as_ref().err().cloned());
        if let Ok(request) = request {
            self.send(request, then);
        }
    }

    /// `then` runs on success, unless the dialog has gone by then.
    pub fn send(self, request: Request, then: impl FnOnce(Reply) + 'static) {
        self.send_watched(request, |_| {}, then);
    }

    /// As [`send`](Self::send), but `watcher` is told the answer first, even if the dialog has gone.
    pub fn send_watched(
        self,
        request: Request,
        watcher: impl FnOnce(&Result<Reply, Error>) + 'static,
        then: impl FnOnce(Reply) + 'static,
    ) {
        if self.pending.get_untracked() {
            return;
        }
        self.pending.set(true);
        let request = request.once(self.key.get_value());
        spawn_local(async move {
            let answer = request.reply().await;
            watcher(&answer);
            self.live.refresh();
            match answer {
                _ if self.pending.is_disposed() => {}
                Ok(reply) => {
                    self.toast.inspect(|(toasts, text)| toasts.show(*text));
                    then(reply);
                }
                Err(error) => self.fail(error).await,
            }
        });
    }

    async fn fail(self, mut error: Error) {
        match (&mut error, self.reread.get_value()) {
            (Error::Refused { code, message, .. }, _) if code == api::error::KEY_REUSED => {
                self.key.set_value(IdempotencyKey::random());
                DONE_BEFORE.clone_into(message);
            }
            (Error::Refused { status: 404 | 412, message, .. }, Some(reread)) => match reread().await {
                Ok(()) => *message = format!("{message} {REREAD}"),
                Err(cause) => _ = self.is_gone.try_set(cause.status() == Some(404)),
            },
            (Error::Refused { status: 409, .. }, _) => _ = self.preview_again.and_then(|again| again.try_run(())),
            _ => {}
        }
        self.error.try_set(Some(error));
        self.pending.try_set(false);
    }
}

/// A field of a form that edits `shown`. When that is read anew, the field follows it unless the user has changed it.
pub fn field_of<T, V>(shown: ReadSignal<T>, read: impl Fn(&T) -> V + 'static) -> RwSignal<V>
where
    T: Send + Sync + 'static,
    V: Clone + PartialEq + Send + Sync + 'static,
{
    let field = RwSignal::new(read(&shown.read_untracked()));
    let follow = move |new: &V, old: Option<&V>, _| {
        if old == Some(&field.get_untracked()) {
            field.set(new.clone());
        }
    };
    Effect::watch(move || read(&shown.read()), follow, false);
    field
}
