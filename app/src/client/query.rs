//! Data that a screen reads and keeps up to date.

use std::sync::Arc;

use leptos::context::Provider;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;

use super::{Error, Live, Request, Transport};
use crate::widgets::{Failure, Loading, subtree};

/// The answer to a GET, read again whenever its path changes. The last answer stays until the next is here, so
/// nothing flickers.
///
/// A query made by a page is read on the server too. One made inside another's [`view`](Self::view) is read only in
/// the browser.
pub struct Query<T> {
    value: RwSignal<Option<Arc<T>>>,
    loader: Loader,
}

impl<T> Clone for Query<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Query<T> {}

impl<T: DeserializeOwned + Send + Sync + 'static> Query<T> {
    pub fn new(path: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self::start(Memo::new(move |_| Request::get(path())), is_first_render())
    }

    /// Also reads again when the server reports a change.
    pub fn live(path: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self::new(path).live_while(|| true)
    }

    /// Never read on the server: for what the first paint can do without.
    pub fn deferred(path: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self::of(move || Request::get(path()))
    }

    /// Any request that changes nothing, such as a dry run. Never sent by the server.
    pub fn of(request: impl Fn() -> Request + Send + Sync + 'static) -> Self {
        Self::start(Memo::new(move |_| request()), false)
    }

    fn start(request: Memo<Request>, preload: bool) -> Self {
        let value = RwSignal::new(None);
        let accept = move |body: &str| {
            value.set(Some(Arc::new(serde_json::from_str(body)?)));
            Ok(())
        };
        Self { value, loader: Loader::start(request, preload, Box::new(accept)) }
    }

    /// Reads again when the server reports a change, for as long as `wanted` holds.
    pub fn live_while(self, wanted: impl Fn() -> bool + 'static) -> Self {
        self.loader.follow(Live::expect().changes(), Box::new(wanted));
        self
    }

    /// Also reads again at each worker's heartbeat, so every few seconds.
    pub fn on_heartbeats(self) -> Self {
        self.loader.follow(Live::expect().heartbeats(), Box::new(|| true));
        self
    }

    /// Reads again whenever anyone's draft changes.
    pub fn on_drafts(self) -> Self {
        self.loader.follow(Live::expect().drafts(), Box::new(|| true));
        self
    }

    pub fn refetch(self) {
        self.loader.load();
    }

    /// Reads again, and counts the answer on show as stale until then.
    pub fn refresh(self) {
        self.loader.answered.set(None);
        self.loader.load();
    }

    /// The latest answer. The server renders what is outside [`view`](Self::view) before it has one, so a page may
    /// read this above its view or inside it, but not below.
    pub fn get(self) -> Option<Arc<T>> {
        self.value.get()
    }

    /// Whether the answer on show belongs to an earlier path.
    pub fn is_stale(self) -> bool {
        self.loader.answered.read().as_ref() != Some(&*self.loader.request.read())
    }

    /// The latest answer, unless it is stale or has been followed by an error.
    pub fn current(self) -> Option<Arc<T>> {
        self.get().filter(|_| !self.is_stale() && self.error().is_none())
    }

    pub fn error(self) -> Option<Error> {
        match self.loader.phase.get() {
            Phase::Failed(error) => Some(error),
            _ => None,
        }
    }

    /// Shows the loading state, the error, or `content`, which is built once and follows the answer as a signal.
    pub fn view(self, content: impl Fn(Signal<Arc<T>>) -> AnyView + Send + Sync + 'static) -> AnyView {
        let answer = Signal::derive(move || self.value.get().expect("content is built after the first answer"));
        self.loader.view(Arc::new(move || content(answer)))
    }
}

/// Marks the inside of a query's view, where the server and the browser would number resources differently.
#[derive(Clone)]
struct Nested;

fn is_first_render() -> bool {
    let hydrating = Owner::current_shared_context().is_some_and(|context| context.during_hydration());
    (cfg!(feature = "ssr") || hydrating) && use_context::<Nested>().is_none()
}

type Accept = Box<dyn Fn(&str) -> Result<(), Error> + Send + Sync>;

#[derive(Clone, PartialEq)]
enum Phase {
    Loading,
    Ready,
    Failed(Error),
}

#[derive(Default)]
struct Progress {
    /// The number of the latest request. Answers to earlier ones are dropped.
    latest: u64,
    in_flight: bool,
    changed_meanwhile: bool,
    body: Option<String>,
}

/// The part of a query that doesn't depend on its type, and so is compiled once.
#[derive(Clone, Copy)]
struct Loader {
    request: Memo<Request>,
    answered: RwSignal<Option<Request>>,
    phase: RwSignal<Phase>,
    preloaded: Option<Resource<Result<String, Error>>>,
    first_request: StoredValue<Request>,
    progress: StoredValue<Progress>,
    accept: StoredValue<Accept>,
}

impl Loader {
    fn start(request: Memo<Request>, preload: bool, accept: Accept) -> Self {
        let loader = Self {
            request,
            answered: RwSignal::new(None),
            phase: RwSignal::new(Phase::Loading),
            preloaded: preload.then(|| read_on_server(request.get_untracked().address)),
            first_request: StoredValue::new(request.get_untracked()),
            progress: StoredValue::default(),
            accept: StoredValue::new(accept),
        };
        Effect::new(move |previous: Option<()>| {
            let is_first = *request.read() == *loader.first_request.read_value() && previous.is_none();
            if is_first && preload { spawn_local(loader.take_preloaded()) } else { loader.load() }
        });
        loader
    }

    async fn take_preloaded(self) {
        let Some(preloaded) = self.preloaded.filter(|_| self.is_waiting()) else { return };
        let answer = preloaded.await;
        if self.is_waiting() {
            self.settle(self.first_request.get_value(), answer);
        }
    }

    fn is_waiting(self) -> bool {
        self.phase.try_get_untracked() == Some(Phase::Loading)
    }

    /// Only a new role changes that, and it reloads the page.
    fn is_forbidden(self) -> bool {
        matches!(&*self.phase.read_untracked(), Phase::Failed(error) if error.status() == Some(403))
    }

    fn follow(self, news: Trigger, wanted: Box<dyn Fn() -> bool>) {
        Effect::new(move |previous: Option<()>| {
            news.track();
            if previous.is_none() || self.is_forbidden() || !untrack(&wanted) {
                return;
            }
            // One request at a time, so that a busy server isn't asked faster than it answers.
            if self.progress.read_value().in_flight {
                self.progress.write_value().changed_meanwhile = true;
            } else {
                self.load();
            }
        });
    }

    fn load(self) {
        let Some(request) = self.request.try_get_untracked() else { return };
        let number = {
            let mut progress = self.progress.write_value();
            (progress.in_flight, progress.changed_meanwhile) = (true, false);
            progress.latest += 1;
            progress.latest
        };
        spawn_local(async move {
            let answer = request.clone().reply().await.map(|reply| reply.body);
            if self.progress.try_with_value(|progress| progress.latest) != Some(number) {
                return;
            }
            self.progress.write_value().in_flight = false;
            self.settle(request, answer);
            if self.progress.read_value().changed_meanwhile {
                self.load();
            }
        });
    }

    fn settle(self, request: Request, answer: Result<String, Error>) {
        let is_refresh = self.answered.read_untracked().as_ref() == Some(&request);
        let phase = match answer.and_then(|body| self.store(body)) {
            Ok(()) => Phase::Ready,
            Err(Error::Unreachable) if is_refresh => return,
            Err(error) => Phase::Failed(error),
        };
        if !is_refresh {
            self.answered.set(Some(request));
        }
        if self.phase.get_untracked() != phase {
            self.phase.set(phase);
        }
    }

    fn store(self, body: String) -> Result<(), Error> {
        if self.progress.read_value().body.as_ref() != Some(&body) {
            self.accept.read_value()(&body)?;
            self.progress.write_value().body = Some(body);
        }
        Ok(())
    }

    fn view(self, content: Arc<dyn Fn() -> AnyView + Send + Sync>) -> AnyView {
        let shown = move || match self.phase.get() {
            Phase::Loading => view! { <Loading /> }.into_any(),
            Phase::Failed(error) => view! { <Failure error on_retry=move |()| self.load() /> }.into_any(),
            Phase::Ready => {
                let content = content.clone();
                view! { <Provider value=Nested>{subtree(|| untrack(|| content()))}</Provider> }.into_any()
            }
        };
        if self.preloaded.is_none() {
            return shown.into_any();
        }
        let after_preload = async move {
            self.take_preloaded().await;
            shown
        };
        view! { <Suspense fallback=Loading>{Suspend::new(after_preload)}</Suspense> }.into_any()
    }
}

/// The server reads `address` and sends the answer along with the page.
fn read_on_server(address: String) -> Resource<Result<String, Error>> {
    let transport = use_context::<Transport>();
    Resource::new(
        || (),
        move |()| {
            let (transport, address) = (transport.clone(), address.clone());
            async move { transport.ok_or(Error::Unreachable)?.get(address).await }
        },
    )
}
