//! Which dialog is open, as plain data. Any part of the designer may ask for one, and `dialogs` draws it.

use wdl::edit::{Edited, InsertionPoint, Note};
use wdl::{Json, Problem};

#[derive(Clone)]
pub enum Modal {
    /// The palette, with the places that the new action may go.
    Actions(Vec<InsertionPoint>),
    Triggers,
    Move(String),
    Confirm(Proposal),
    Problems,
    Publish,
    Run,
    Copy,
    Rename,
    Delete,
}

/// An edit that waits for the user to accept what else it does.
#[derive(Clone)]
pub struct Proposal {
    pub verb: &'static str,
    /// The draft that it was worked out from.
    pub from: Json,
    pub edited: Edited,
    pub broken: Vec<Problem>,
    pub notes: Vec<Note>,
}
