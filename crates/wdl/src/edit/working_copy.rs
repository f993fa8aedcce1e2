//! One person's work on a workflow that others publish too.
//!
//! The content and the version that it is based on change only together, as one [`DraftState`]. So no undo, merge or
//! discard can leave old content on a new base, from where publishing would drop a colleague's change.

use std::collections::HashMap;

use super::{Choices, History, Merged, merge_workflows, same_value};
use crate::Json;

/// The field under which typing in the code view is undone.
const CODE: &str = "code";

/// A version on the server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Published {
    pub version: String,
    pub json: Json,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DraftState {
    pub json: Json,
    /// The version whose changes are all in `json`, or were knowingly left out. None for a new workflow.
    pub base: Option<String>,
    pub unparsed: Option<Unparsed>,
}

/// Text in the code view that is not part of the draft yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unparsed {
    pub text: String,
    /// The draft as it was when the text last matched it.
    pub from: Json,
}

/// What to send to publish a draft.
#[derive(Debug, Clone)]
pub struct Publication {
    pub json: Json,
    /// The server must refuse unless this is its latest version. With none, it must refuse if it has any.
    pub replaces: Option<String>,
    base: Option<String>,
}

#[derive(Debug, Clone)]
pub struct WorkingCopy {
    history: History<DraftState>,
    latest: Option<Published>,
    /// The content of each version that has been the latest.
    seen: HashMap<String, Json>,
    /// What was sent to be published, and may yet become a version.
    unanswered: Vec<Publication>,
}

impl From<&Published> for DraftState {
    fn from(published: &Published) -> Self {
        Self { json: published.json.clone(), base: Some(published.version.clone()), unparsed: None }
    }
}

impl Unparsed {
    /// A text area turns every line ending into a bare line feed, so the file's own are put back.
    fn parse(&self) -> Option<Json> {
        let uses_crlf = self.from.to_string().contains("\r\n") && !self.text.contains('\r');
        Json::parse(&if uses_crlf { self.text.replace('\n', "\r\n") } else { self.text.clone() }).ok()
    }
}

impl WorkingCopy {
    /// None if there is neither a version nor a draft.
    pub fn open(latest: Option<Published>, draft: Option<DraftState>) -> Option<Self> {
        let state = draft.or_else(|| latest.as_ref().map(DraftState::from))?;
        let mut copy =
            Self { history: History::new(state), latest: None, seen: HashMap::new(), unanswered: Vec::new() };
        copy.observe(latest);
        Some(copy)
    }

    pub fn state(&self) -> &DraftState {
        self.history.present()
    }

    pub fn latest(&self) -> Option<&Published> {
        self.latest.as_ref()
    }

    /// The content of the base, if this copy has seen it.
    pub fn base_json(&self) -> Option<&Json> {
        self.seen.get(self.state().base.as_ref()?)
    }

    /// Whether the content differs from the latest version.
    pub fn is_draft(&self) -> bool {
        self.latest.as_ref().is_none_or(|latest| latest.json != self.state().json)
    }

    /// Whether a version has been published since the draft began.
    pub fn is_behind(&self) -> bool {
        self.latest.as_ref().is_some_and(|latest| Some(&latest.version) != self.state().base.as_ref())
    }

    /// Whether the workflow that the draft began from has been deleted.
    pub fn is_deleted(&self) -> bool {
        self.latest.is_none() && self.state().base.is_some()
    }

    /// Whether closing this copy would lose anything of the person's.
    pub fn has_work(&self) -> bool {
        let is_changed = self.is_draft() && self.base_json() != Some(&self.state().json);
        is_changed || self.state().unparsed.is_some() || !self.unanswered().is_empty()
    }

    /// Takes note of the server's latest version.
    pub fn observe(&mut self, latest: Option<Published>) {
        self.seen.extend(latest.clone().map(|latest| (latest.version, latest.json)));
        self.latest = latest;
        self.latest.clone().into_iter().for_each(|latest| self.recognise(latest));
        self.follow();
    }

    /// Moves on to the latest version if that loses nothing: there is no work here, or the version has all of it.
    fn follow(&mut self) {
        let Some(latest) = self.latest.as_ref().filter(|_| self.is_behind()) else { return };
        let state = self.state();
        if !self.has_work() || latest.json == state.json {
            self.history.amend(DraftState { unparsed: state.unparsed.clone(), ..latest.into() });
        }
    }

    /// Changes that follow each other in one `field` are undone together.
    pub fn edit(&mut self, json: Json, field: Option<&str>) {
        self.history.record(DraftState { json, ..self.state().clone() }, field);
        if !self.is_draft() {
            self.follow();
        }
    }

    /// Takes over the same person's draft from another window.
    pub fn take_over(&mut self, state: DraftState) {
        self.history.record(state, Some("another window"));
    }

    pub fn can_undo(&self) -> bool {
        self.history.can_undo()
    }

    pub fn can_redo(&self) -> bool {
        self.history.can_redo()
    }

    pub fn undo(&mut self) {
        self.history.undo();
        self.follow();
    }

    pub fn redo(&mut self) {
        self.history.redo();
        self.follow();
    }

    /// Goes back to the latest version, or to the base of a deleted workflow, as a step that can be undone.
    pub fn discard(&mut self) {
        self.unanswered.clear();
        let base = self.state().base.clone().zip(self.base_json().cloned());
        if let Some(version) = self.latest.clone().or(base.map(|(version, json)| Published { version, json })) {
            self.history.record((&version).into(), None);
        }
    }

    /// Takes the text of the code view. It is held aside while it isn't JSON, and while the person has yet to settle
    /// how it combines with what the draft gained meanwhile.
    pub fn type_code(&mut self, text: &str) {
        let state = self.state().clone();
        let from = state.unparsed.as_ref().map_or(&state.json, |unparsed| &unparsed.from).clone();
        let unparsed = Unparsed { text: text.to_owned(), from };
        let merged =
            unparsed.parse().map(|typed| merge_workflows(&unparsed.from, &typed, &state.json, &Choices::new()));
        let next = match merged.filter(Merged::is_plain) {
            Some(merged) => DraftState { json: merged.json, unparsed: None, ..state },
            None => DraftState { unparsed: Some(unparsed), ..state },
        };
        self.history.record(next, Some(CODE));
    }

    /// The held text, once it is JSON, as "mine" against the draft.
    pub fn merge_code(&self, choices: &Choices) -> Option<Merged> {
        let DraftState { json, unparsed, .. } = self.state();
        let unparsed = unparsed.as_ref()?;
        Some(merge_workflows(&unparsed.from, &unparsed.parse()?, json, choices))
    }

    /// Does nothing while a clash is open.
    pub fn accept_code(&mut self, choices: &Choices) {
        if let Some(Merged { json, .. }) = self.merge_code(choices).filter(Merged::is_settled) {
            self.history.record(DraftState { json, unparsed: None, ..self.state().clone() }, None);
        }
    }

    /// Gives up the held text, as a step that can be undone.
    pub fn drop_code(&mut self) {
        self.history.record(DraftState { unparsed: None, ..self.state().clone() }, None);
        self.follow();
    }

    /// The draft with the changes that lead from `base`, the content of its base, to the latest version.
    pub fn merge_latest(&self, base: &Json, choices: &Choices) -> Option<Merged> {
        Some(merge_workflows(base, &self.state().json, &self.latest.as_ref()?.json, choices))
    }

    /// Does nothing while a clash is open, or if the version that was `shown` is no longer the latest.
    pub fn accept_latest(&mut self, shown: &str, base: &Json, choices: &Choices) {
        if let Some(merged) = self.merge_latest(base, choices).filter(Merged::is_settled) {
            self.rebase(shown, merged.json);
        }
    }

    /// Leaves out the changes up to the version that was `shown`, unless that is no longer the latest.
    pub fn overrule(&mut self, shown: &str) {
        self.rebase(shown, self.state().json.clone());
    }

    fn rebase(&mut self, shown: &str, json: Json) {
        if self.latest.as_ref().is_some_and(|latest| latest.version == shown) {
            self.history.record(DraftState { json, base: Some(shown.to_owned()), ..self.state().clone() }, None);
        }
    }

    /// None if there is nothing to publish, or a later version must be dealt with first.
    pub fn publication(&self) -> Option<Publication> {
        let DraftState { json, base, .. } = self.state().clone();
        let replaces = base.clone().filter(|_| self.latest.is_some());
        (self.is_draft() && !self.is_behind()).then_some(Publication { json, replaces, base })
    }

    /// Takes note that a publication is on its way. It can't be called back, and its reply may never come.
    pub fn sent(&mut self, publication: Publication) {
        self.unanswered.push(publication);
    }

    pub fn refused(&mut self, sent: &Publication) {
        if let Some(position) = self.unanswered.iter().position(|it| it.json == sent.json) {
            self.unanswered.remove(position);
        }
        self.follow();
    }

    /// The content of each publication from the present base whose outcome is unknown.
    pub fn unanswered(&self) -> Vec<Json> {
        self.unanswered.iter().filter(|sent| sent.base == self.state().base).map(|sent| sent.json.clone()).collect()
    }

    /// Takes over the [`unanswered`](Self::unanswered) publications that were stored with the draft.
    pub fn restore_unanswered(&mut self, contents: Vec<Json>) {
        let base = &self.state().base;
        let publication = |json| Publication { json, replaces: base.clone(), base: base.clone() };
        self.unanswered = contents.into_iter().map(publication).collect();
        self.observe(self.latest.clone());
    }

    /// Finds out what became of the unanswered publications, given the versions since the base. Now that there is a
    /// later version, the server refuses those that have yet to arrive.
    pub fn settle_unanswered(&mut self, versions: impl IntoIterator<Item = Published>) {
        versions.into_iter().for_each(|version| self.recognise(version));
        self.unanswered.clear();
        self.follow();
    }

    /// A version with the content that was sent is the person's own, and so is no change to merge with their later ones.
    fn recognise(&mut self, version: Published) {
        let is_it = |sent: &&Publication| {
            sent.base.as_ref() != Some(&version.version) && same_value(Some(&sent.json), Some(&version.json))
        };
        if let Some(sent) = self.unanswered.iter().find(is_it).cloned() {
            self.published(&sent, version);
        }
    }

    /// Takes note that the server made `version` of a publication. That version adds only this person's changes to
    /// its base, so the earlier steps on that base move on with it, and undoing them makes an ordinary draft.
    pub fn published(&mut self, sent: &Publication, version: Published) {
        self.unanswered.retain(|other| other.base != sent.base);
        for state in self.history.states_mut().filter(|state| state.base == sent.base) {
            state.base = Some(version.version.clone());
            if state.json == sent.json {
                state.json = version.json.clone();
            }
        }
        self.seen.insert(version.version.clone(), version.json.clone());
        // News of a still later version may have overtaken the reply.
        if self.latest.as_ref().map(|latest| &latest.version) == sent.replaces.as_ref() {
            self.latest = Some(version);
        }
        self.follow();
    }
}
