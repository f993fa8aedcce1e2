//! What the user can do to the selection, by button, shortcut or gesture alike.

use leptos::prelude::*;
use wdl::Json;
use wdl::edit::{self, Edited, InsertionPoint, Note, Outline, Refusal};

use super::focus::{CARD, focus_soon};
use super::modal::{Modal, Proposal};
use super::session::Session;
use crate::canvas::{Gesture, label};

/// An edit of the workflow's shape.
#[derive(Clone, Copy, PartialEq)]
pub enum Command<'a> {
    /// Adds actions. The verb names the button that confirms it.
    Add(&'static str),
    Move(&'a str),
    /// Deletes the selected cards.
    Delete,
    /// Removes a value that holds actions, such as a case.
    Remove,
}

impl Session {
    pub fn gesture(self, gesture: Gesture) {
        match gesture {
            Gesture::Insert(place) => self.modal.set(Some(Modal::Actions(vec![place]))),
            Gesture::AddTrigger => self.modal.set(Some(Modal::Triggers)),
            Gesture::Move(name, place) => self.move_to(&name, &place),
            Gesture::Connect { from, to } => _ = self.edit(|json| edit::connect(json, &from, &to)),
            Gesture::Toggle(name) => self.toggle(name),
        }
    }

    fn toggle(self, name: String) {
        let mut names = untrack(|| self.selection());
        match names.iter().position(|selected| *selected == name) {
            Some(position) => _ = names.remove(position),
            None => names.push(name),
        }
        self.select(names.first().cloned());
        self.also_selected.set(names.into_iter().skip(1).collect());
    }

    /// The places around the selected card: first the one after it, last a new branch from it.
    fn places(self) -> Vec<InsertionPoint> {
        let outline = self.outline.get_untracked();
        let Some(index) = self.selected.get_untracked().and_then(|name| outline.index(&name)) else {
            return vec![outline.place_in(Outline::ROOT)];
        };
        let node = &outline.nodes[index];
        let inside = node.branches.iter().map(|&branch| outline.place_in(branch));
        let sources = node.run_after.iter().map(|link| Some(link.0));
        let sources = sources.chain((node.run_after.is_empty() && !node.is_trigger).then_some(None));
        let before = sources.map(|source| outline.place(node.branch, source, Some(index)));
        let branch = outline.place(node.branch, Some(index), None);
        let mut places = vec![outline.place_after(index)];
        places.extend(inside.chain(before));
        places.extend((places[0] != branch).then_some(branch));
        places
    }

    pub fn add_after(self) {
        self.modal.set(Some(Modal::Actions(self.places())));
    }

    pub fn add_inside(self) {
        let mut places = self.places();
        let outline = self.outline.get_untracked();
        if self.selected.get_untracked().and_then(|name| outline.node(&name)).is_some_and(|n| !n.branches.is_empty()) {
            places.rotate_left(1);
        }
        self.modal.set(Some(Modal::Actions(places)));
    }

    /// Adds a path that starts at the selected card and runs alongside what already follows it.
    pub fn add_branch(self) {
        let outline = self.outline.get_untracked();
        let index = self.selected.get_untracked().and_then(|name| outline.index(&name));
        let branch = index.map_or(Outline::ROOT, |index| outline.nodes[index].branch);
        self.modal.set(Some(Modal::Actions(vec![outline.place(branch, index, None)])));
    }

    pub fn choose_destination(self) {
        self.modal.set(self.selected.get_untracked().map(Modal::Move));
    }

    pub fn move_to(self, name: &str, place: &InsertionPoint) {
        if self.propose(Command::Move(name), edit::move_to(&self.json.get_untracked(), name, place)) {
            focus_soon(CARD);
        }
    }

    pub fn duplicate(self) {
        self.edit_selection("Duplicate", edit::duplicate);
    }

    pub fn wrap(self) {
        self.edit_selection("Wrap", edit::wrap);
    }

    fn edit_selection(self, verb: &'static str, edit: fn(&Json, &[String]) -> Result<Edited, Refusal>) {
        if self.propose(Command::Add(verb), edit(&self.json.get_untracked(), &untrack(|| self.selection()))) {
            focus_soon(CARD);
        }
    }

    pub fn delete(self) {
        let (names, outline) = (untrack(|| self.selection()), self.outline.get_untracked());
        let Some(first) = names.first().and_then(|name| outline.node(name)) else { return };
        let nearby = first.run_after.iter().map(|link| link.0).chain(first.parent).chain(outline.triggers());
        let subject = nearby.map(|index| outline.nodes[index].name.clone()).find(|name| !names.contains(name));
        let outcome = edit::delete(&self.json.get_untracked(), &names).map(|edited| Edited { subject, ..edited });
        if self.propose(Command::Delete, outcome) {
            focus_soon(CARD);
        }
    }

    pub fn copy(self) -> Option<String> {
        edit::copy(&self.json.get(), &self.selection()).ok().map(|fragment| fragment.to_string())
    }

    pub fn paste(self, text: &str, place: Option<InsertionPoint>) {
        let place = place.unwrap_or_else(|| self.places().swap_remove(0));
        let pasted = Json::parse(text).map_err(|_| Refusal::NoActions);
        if self.propose(
            Command::Add("Paste"),
            pasted.and_then(|pasted| edit::paste(&self.json.get_untracked(), &place, &pasted)),
        ) {
            focus_soon(CARD);
        }
    }

    /// Renames a trigger or an action, and the references to it. True if it was renamed.
    pub fn rename(self, old: &str, new: &str) -> bool {
        let renamed = edit::rename(&self.json.get_untracked(), old, new);
        if !self.apply(renamed.map(|edited| edited.json.into())) {
            return false;
        }
        self.follow_rename(Some(new.to_owned()));
        let mentions: Vec<String> = edit::mentions(&self.json.get_untracked(), old).iter().map(|m| label(m)).collect();
        if !mentions.is_empty() {
            let places = mentions.join(", ");
            self.toasts.error(format!("'{old}' is still mentioned in a script or in plain text. Check {places}."));
        }
        true
    }

    /// Makes an edit, but asks first if it would break something, change when another action runs, or take actions
    /// that weren't selected. True if it was made at once.
    pub fn propose(self, command: Command, outcome: Result<Edited, Refusal>) -> bool {
        let Ok(edited) = outcome else { return self.apply(outcome) };
        let (from, before, after) =
            (self.json.get_untracked(), self.outline.get_untracked(), Outline::of(&edited.json));
        let (verb, moved, may_break) = match command {
            Command::Add(verb) => (verb, None, false),
            Command::Move(name) => ("Move", Some(name), true),
            Command::Delete => ("Delete", None, edit::may_be_missed(&before, &edited.json)),
            Command::Remove => ("Remove", None, true),
        };
        let mut notes = edit::describe(&edit::shifts(&before, &after, moved));
        if command == Command::Remove {
            let names = before.nodes.iter().map(|node| node.name.clone());
            let actions: Vec<String> = names.filter(|name| after.index(name).is_none()).collect();
            notes.insert(0, Note { text: format!("{} would be deleted with it.", edit::listed(&actions)), actions });
        }
        let broken =
            if may_break { edit::newly_broken(&self.check(&from), &self.check(&edited.json)) } else { Vec::new() };
        if broken.is_empty() && notes.is_empty() {
            return self.apply(Ok(edited));
        }
        self.modal.set(Some(Modal::Confirm(Proposal { verb, from, edited, broken, notes })));
        false
    }
}
