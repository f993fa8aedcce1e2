//! The state of one open workflow: its draft, its selection and its problems. It draws nothing.

use std::sync::Arc;
use std::time::Duration;

use api::version::Version;
use api::workflow::Workflow;
use api::{List, Permission, path};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wdl::edit::{Edited, Outline, Published, Refusal, WorkingCopy};
use wdl::{Environment, Json, Problem};

use super::modal::Modal;
use crate::drafts::{self, Draft, Keeper};
use crate::url::{Params, use_params};
use crate::widgets::{Debounce, Toasts};
use crate::{client, role};

/// Validation waits for a pause, so that it never delays what an edit shows.
const CHECK_DELAY: Duration = Duration::from_millis(120);
/// Changing the address waits for a pause too: it is slow, and browsers refuse changes that come as fast as a held key.
const ADDRESS_DELAY: Duration = Duration::from_millis(100);
const ACTION: &str = "action";
/// How many of the latest versions are searched for a publication that got no answer.
const VERSIONS_SEARCHED: usize = 30;

/// The latest version of a workflow that was read with its source.
pub fn published(workflow: &Workflow) -> Option<Published> {
    Some(Published { version: workflow.version.clone()?, json: Json::parse(workflow.source.as_ref()?).ok()? })
}

/// What the page knows from the server.
#[derive(Clone, Copy)]
pub struct Remote {
    pub name: StoredValue<String>,
    pub listed: Memo<Option<Workflow>>,
    pub workflow_names: Memo<Vec<String>>,
    pub environment: Memo<Environment>,
    pub published: RwSignal<Option<Published>>,
}

/// The signals that all of the designer's views share.
#[derive(Clone, Copy)]
pub struct Session {
    pub remote: Remote,
    pub is_read_only: bool,
    /// The draft with its history. The memos that follow are views of it.
    pub copy: RwSignal<WorkingCopy>,
    pub latest: Memo<Option<Published>>,
    /// The version that the draft began from.
    pub base: Memo<Option<String>>,
    /// The text that the code view holds aside.
    pub unparsed: Memo<Option<String>>,
    pub json: Memo<Json>,
    pub outline: Memo<Arc<Outline>>,
    pub problems: RwSignal<Arc<Vec<Problem>>>,
    /// Whether the validator has had its first look.
    pub is_checked: RwSignal<bool>,
    pub selected: RwSignal<Option<String>>,
    pub also_selected: RwSignal<Vec<String>>,
    /// Counts changes of selection. A rename isn't one, so it leaves the form and its focus alone.
    pub visits: RwSignal<u32>,
    pub modal: RwSignal<Option<Modal>>,
    /// The body of the last test.
    pub test_body: RwSignal<String>,
    pub params: Params,
    pub toasts: Toasts,
    checked: StoredValue<Option<Checked>>,
    address_pause: Debounce,
}

/// The validator's latest answer.
#[derive(Clone)]
struct Checked {
    subject: (Json, Environment),
    problems: Arc<Vec<Problem>>,
}

impl Session {
    /// Opens the user's draft, or else the latest version. None if there is neither.
    pub fn open(remote: Remote) -> Option<Self> {
        let is_locked = remote.listed.read_untracked().as_ref().is_some_and(Workflow::is_read_only);
        let is_read_only = is_locked || !role::may(Permission::Develop);
        let stored = drafts::load(&remote.name.read_value()).filter(|_| !is_read_only);
        let mut copy = WorkingCopy::open(remote.published.get_untracked(), stored.as_ref().and_then(Draft::state))?;
        copy.restore_unanswered(stored.iter().flat_map(Draft::unanswered).collect());
        let copy = RwSignal::new(copy);
        let json = Memo::new(move |_| copy.read().state().json.clone());
        let params = use_params();
        let session = Self {
            remote,
            is_read_only,
            copy,
            latest: Memo::new(move |_| copy.read().latest().cloned()),
            base: Memo::new(move |_| copy.read().state().base.clone()),
            unparsed: Memo::new(move |_| copy.read().state().unparsed.as_ref().map(|unparsed| unparsed.text.clone())),
            json,
            outline: Memo::new_with_compare(move |_| Arc::new(Outline::of(&json.read())), |_, _| true),
            problems: RwSignal::default(),
            is_checked: RwSignal::new(false),
            selected: RwSignal::new(untrack(|| params.get(ACTION))),
            also_selected: RwSignal::default(),
            visits: RwSignal::new(0),
            modal: RwSignal::new(None),
            test_body: RwSignal::default(),
            params,
            toasts: Toasts::expect(),
            checked: StoredValue::new(None),
            address_pause: Debounce::new(ADDRESS_DELAY),
        };
        session.follow_server();
        session.follow_address();
        session.keep_checking();
        if !is_read_only {
            session.keep_storing();
            session.follow_unanswered();
        }
        Some(session)
    }

    pub fn name(self) -> String {
        self.remote.name.get_value()
    }

    pub fn version(self) -> Option<String> {
        self.latest.read().as_ref().map(|latest| latest.version.clone())
    }

    pub fn is_stateless(self) -> bool {
        let json = self.json.read();
        json.member("kind")
            .and_then(|(_, kind)| kind.as_str())
            .is_some_and(|kind| kind.eq_ignore_ascii_case("Stateless"))
    }

    pub fn is_draft(self) -> bool {
        self.copy.read().is_draft()
    }

    pub fn is_behind(self) -> bool {
        self.copy.read().is_behind()
    }

    pub fn is_deleted(self) -> bool {
        self.copy.read().is_deleted()
    }

    pub fn has_work(self) -> bool {
        self.copy.read().has_work()
    }

    /// Whether a publication has been sent whose outcome is unknown.
    pub fn has_unanswered(self) -> bool {
        !self.copy.read().unanswered().is_empty()
    }

    /// Replaces the draft. Changes that follow each other in one `field` are undone together.
    pub fn record(self, json: Json, field: Option<&str>) {
        if !self.is_read_only {
            self.copy.write().edit(json, field);
        }
    }

    /// Makes an edit and selects its subject, or says why it was refused. True if it was made.
    pub fn edit(self, edit: impl FnOnce(&Json) -> Result<Edited, Refusal>) -> bool {
        let outcome = edit(&self.json.get_untracked());
        self.apply(outcome)
    }

    pub fn apply(self, outcome: Result<Edited, Refusal>) -> bool {
        let Ok(Edited { json, subject }) = outcome.inspect_err(|refusal| self.toasts.error(refusal)) else {
            return false;
        };
        self.record(json, None);
        if subject.is_some() {
            self.select(subject);
        }
        true
    }

    pub fn select(self, name: Option<String>) {
        if !self.also_selected.read_untracked().is_empty() {
            self.also_selected.set(Vec::new());
        }
        if *self.selected.read_untracked() != name {
            *self.visits.write() += 1;
            self.follow_rename(name);
        }
    }

    pub fn follow_rename(self, name: Option<String>) {
        self.selected.set(name);
        self.address_pause.run(move || {
            self.params.replace(&[(ACTION, &self.selected.get_untracked().unwrap_or_default())]);
        });
    }

    /// Goes to a trigger or an action from any tab.
    pub fn show(self, name: &str) {
        self.select(Some(name.to_owned()));
        self.params.set(&[("tab", ""), (ACTION, name)]);
    }

    /// The selected triggers and actions that are in the workflow.
    pub fn selection(self) -> Vec<String> {
        let names = self.selected.get().into_iter().chain(self.also_selected.get());
        names.filter(|name| self.outline.read().index(name).is_some()).collect()
    }

    /// What the validator finds in a definition.
    pub fn check(self, json: &Json) -> Arc<Vec<Problem>> {
        let subject = (json.clone(), self.remote.environment.get_untracked());
        if let Some(checked) = self.checked.get_value().filter(|checked| checked.subject == subject) {
            return checked.problems;
        }
        let problems = Arc::new(wdl::compile_json(json, &subject.1).problems);
        self.checked.set_value(Some(Checked { subject, problems: problems.clone() }));
        problems
    }

    fn keep_checking(self) {
        let pause = Debounce::new(CHECK_DELAY);
        Effect::new(move || {
            let (json, _) = (self.json.get(), self.remote.environment.get());
            pause.run(move || {
                let problems = self.check(&json);
                if *self.problems.read_untracked() != problems {
                    self.problems.set(problems);
                }
                self.is_checked.set(true);
            });
        });
    }

    fn follow_server(self) {
        Effect::new(move || {
            let latest = self.remote.published.get();
            self.copy.write().observe(latest);
        });
    }

    /// Looks for an unanswered publication among the versions, once the latest is another.
    fn follow_unanswered(self) {
        let span =
            Memo::new(move |_| (self.is_behind() && self.has_unanswered()).then(|| (self.base.get(), self.version())));
        Effect::new(move || {
            let Some((base, _)) = span.get() else { return };
            let address = path::page(path::versions(&self.name()), None, 0, VERSIONS_SEARCHED);
            spawn_local(async move {
                let Ok(versions) = client::get::<List<Version>>(&address).await else { return };
                let later = versions.value.into_iter().take_while(|version| Some(&version.name) != base.as_ref());
                let later = later.filter_map(|it| {
                    Some(Published { json: Json::parse(&it.properties.source).ok()?, version: it.name })
                });
                if self.base.try_get_untracked().as_ref() == Some(&base) {
                    self.copy.write().settle_unanswered(later);
                }
            });
        });
    }

    fn follow_address(self) {
        let wanted = self.params.memo(ACTION);
        Effect::new(move || {
            let wanted = wanted.get();
            if *self.selected.read_untracked() != wanted {
                *self.visits.write() += 1;
                self.selected.set(wanted);
            }
        });
    }

    /// Saves each change, and takes over each draft that the user makes in another tab or on another machine.
    fn keep_storing(self) {
        let Some(keeper) = Keeper::of(&self.name()) else { return };
        let followed = keeper.clone();
        Effect::new(move || keeper.store(self.has_work().then(|| Draft::from(&*self.copy.read()).content())));
        let take_over = move |(): &(), _: Option<&()>, _| self.take_over(drafts::load(&self.name()));
        Effect::watch(move || followed.track_arrivals(), take_over, false);
    }

    fn take_over(self, draft: Option<Draft>) {
        let Some(draft) = draft else { return self.discard() };
        let Some(state) = draft.state() else { return };
        let mut copy = self.copy.write();
        copy.take_over(state);
        copy.restore_unanswered(draft.unanswered());
    }

    pub fn discard(self) {
        self.copy.write().discard();
    }
}
