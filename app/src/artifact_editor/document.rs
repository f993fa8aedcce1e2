//! The file in the editor: what is saved, what has been typed, and how the two are kept in step.

use std::sync::Arc;

use api::access::Me;
use api::artifact::{Artifact, ArtifactEdit, ArtifactText, MAPS, is_liquid};
use api::{List, Permission, path};
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};

use super::fault_lines;
use super::kept::Slot;
use crate::client::{Error, Live, Query, Request};
use crate::widgets::Toasts;

const NEW_LIQUID: &str = "{\n  \"name\": \"{{ content.name }}\"\n}\n";
const NEW_XSLT: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="xml" indent="yes" />
  <xsl:template match="/">
    <xsl:copy-of select="*" />
  </xsl:template>
</xsl:stylesheet>
"#;
const NEW_SCHEMA: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" elementFormDefault="qualified">
  <xs:element name="Root" type="xs:string" />
</xs:schema>
"#;

/// Unsaved changes, as the browser keeps them.
#[derive(Serialize, Deserialize)]
struct Changes {
    base: Option<String>,
    text: String,
}

/// The file as the server has it. None if there is no such file.
type Saved = Option<Arc<ArtifactText>>;

#[derive(Clone, Copy)]
pub struct Document {
    /// `maps` or `schemas`.
    pub kind: &'static str,
    pub name: StoredValue<String>,
    pub listed: Memo<Option<Artifact>>,
    pub text: RwSignal<String>,
    /// Why the last save failed.
    pub refusal: RwSignal<Option<String>>,
    /// Whether a reload would lose changes.
    pub is_at_risk: RwSignal<bool>,
    pub slot: StoredValue<Slot>,
    /// None until it has been read.
    saved: RwSignal<Option<Saved>>,
    /// The revision that the text was made from. None for a new file.
    base: RwSignal<Option<String>>,
    /// The text of the user's last save, by which its return is told from a colleague's change.
    sent: StoredValue<Option<String>>,
    is_saving: RwSignal<bool>,
    load_error: RwSignal<Option<Error>>,
    reloads: Trigger,
    live: Live,
    toasts: Toasts,
}

impl Document {
    /// Only in the browser.
    pub fn open(kind: &'static str, name: String, me: &Me, all: Query<List<Artifact>>) -> Self {
        let (slot, wanted) = (Slot::changes(&me.name, &path::artifact(kind, &name)), name.clone());
        let is_it = move |it: &&Artifact| it.kind == kind && it.name.eq_ignore_ascii_case(&wanted);
        let listed = Memo::new(move |_| all.get()?.value.iter().find(&is_it).cloned());
        let document = Self {
            kind,
            name: StoredValue::new(listed.get_untracked().map_or(name, |file| file.name)),
            listed,
            text: RwSignal::default(),
            refusal: RwSignal::new(None),
            is_at_risk: RwSignal::new(false),
            slot: StoredValue::new(slot),
            saved: RwSignal::new(None),
            base: RwSignal::new(None),
            sent: StoredValue::new(None),
            is_saving: RwSignal::new(false),
            load_error: RwSignal::new(None),
            reloads: Trigger::new(),
            live: Live::expect(),
            toasts: Toasts::expect(),
        };
        let may_edit = me.role.may(Permission::Develop);
        document.follow_the_server(may_edit);
        if may_edit {
            document.keep_changes();
        }
        document
    }

    pub fn path(self) -> String {
        path::artifact(self.kind, &self.name.read_value())
    }

    /// Reads the text whenever the list says that the file has changed.
    fn follow_the_server(self, may_edit: bool) {
        let etag = Memo::new(move |_| self.listed.get().map(|file| file.properties.etag));
        Effect::new(move || {
            self.reloads.track();
            let (wanted, request) = (etag.get(), Request::get(path::artifact_text(&self.path())).may_be_refused());
            spawn_local(async move {
                let answer = if wanted.is_some() { request.send().await.map(Some) } else { Ok(None) };
                match answer {
                    _ if etag.try_get_untracked() != Some(wanted) => {}
                    Ok(saved) => untrack(|| self.receive(saved.map(Arc::new), may_edit)),
                    Err(error) => self.load_error.set(Some(error)),
                }
            });
        });
    }

    fn receive(self, saved: Saved, may_edit: bool) {
        let (is_first, was_changed) = (!self.is_open(), self.is_changed());
        let is_own = saved.as_ref().is_some_and(|saved| self.sent.read_value().as_ref() == Some(&saved.text));
        self.load_error.set(None);
        self.saved.set(Some(saved));
        match (is_first && may_edit).then(|| self.slot.read_value().load()).flatten() {
            Some(Changes { base, text }) => {
                self.base.set(base);
                self.text.set(text);
            }
            None if !was_changed && !is_own => self.discard(),
            None => {}
        }
        if is_own || !self.is_changed() {
            self.sent.set_value(None);
            self.keep_own();
        }
    }

    fn keep_changes(self) {
        // Another tab may have changes to the same file, which only this tab's own may displace.
        Effect::new(move |had_changes: Option<bool>| {
            let is_changed = self.is_changed();
            let store = |slot: &Slot| slot.store(&Changes { base: self.base.get(), text: self.text.get() });
            self.is_at_risk.set(is_changed && !self.slot.with_value(store));
            let is_saved = || self.slot.read_value().load().is_some_and(|kept: Changes| kept.text == *self.text.read());
            if !is_changed && (had_changes == Some(true) || (self.is_open() && is_saved())) {
                self.slot.read_value().clear();
            }
            is_changed
        });
        // A refusal names a line, which an edit may move.
        Effect::watch(move || self.text.track(), move |_, _, _| self.refusal.set(None), false);
        let leaving = window_event_listener(ev::beforeunload, move |event| {
            if self.is_at_risk.get_untracked() {
                event.prevent_default();
            }
        });
        on_cleanup(move || leaving.remove());
    }

    pub fn is_open(self) -> bool {
        self.saved.read().is_some()
    }

    pub fn load_error(self) -> Option<Error> {
        self.load_error.get()
    }

    pub fn reload(self) {
        self.reloads.notify();
    }

    fn saved(self) -> Saved {
        self.saved.get().flatten()
    }

    fn revision(self) -> Option<String> {
        self.saved().map(|saved| saved.revision.clone())
    }

    /// What a new file starts from.
    fn starter(self) -> &'static str {
        match self.kind {
            MAPS if is_liquid(&self.name.read_value()) => NEW_LIQUID,
            MAPS => NEW_XSLT,
            _ => NEW_SCHEMA,
        }
    }

    pub fn saved_text(self) -> String {
        self.saved().map_or_else(|| self.starter().to_owned(), |saved| saved.text.clone())
    }

    pub fn is_changed(self) -> bool {
        self.is_open() && *self.text.read() != self.saved().as_ref().map_or(self.starter(), |saved| &saved.text)
    }

    /// Whether someone else has saved or deleted the file under the user's changes.
    pub fn is_overtaken(self) -> bool {
        self.is_changed() && *self.base.read() != self.revision()
    }

    pub fn may_save(self) -> bool {
        let is_wanted = self.is_changed() || (self.is_open() && self.saved().is_none());
        let is_read_only = self.listed.read().as_ref().is_some_and(|file| file.properties.read_only);
        is_wanted && !is_read_only && !self.is_overtaken() && !self.is_saving.get()
    }

    /// Lets the next save replace what is saved now.
    pub fn keep_own(self) {
        self.base.set(untrack(|| self.revision()));
        self.refusal.set(None);
    }

    pub fn discard(self) {
        self.text.set(untrack(|| self.saved_text()));
        self.keep_own();
    }

    pub fn refused_line(self) -> Option<usize> {
        fault_lines::lines(self.refusal.read().as_ref()?, &self.name.read_value()).file
    }

    pub fn save(self) {
        if !untrack(|| self.may_save()) {
            return;
        }
        let (text, saved) = (self.text.get_untracked(), untrack(|| self.saved()));
        let request = Request::put(path::artifact_text(&self.path())).json(&ArtifactEdit { text: text.clone() });
        let request = request.expecting(saved.as_ref().map(|saved| saved.etag.as_str()));
        let reread = Request::get(path::artifact_text(&self.path())).may_be_refused();
        self.sent.set_value(Some(text));
        self.is_saving.set(true);
        spawn_local(async move {
            let answer = request.reply().await;
            // The next save needs the new etag, and a refused one needs to show what it would have replaced.
            let current = reread.send().await;
            self.live.refresh();
            if self.is_saving.try_set(false).is_some() {
                return;
            }
            current.into_iter().for_each(|current| untrack(|| self.receive(Some(Arc::new(current)), true)));
            match answer {
                Ok(_) => self.toasts.show("Saved"),
                Err(_) if untrack(|| self.is_overtaken()) => {}
                Err(error) => self.refusal.set(Some(error.to_string())),
            }
        });
    }
}
