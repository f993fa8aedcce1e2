//! Unpublished work, as the text that [`crate::drafts`] keeps on the server.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::drafts::Keeper;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The version that the work began from. None for a new workflow.
    pub base: Option<String>,
    pub source: String,
    /// What is in the code view, while that isn't JSON.
    pub unparsed: Option<String>,
}

impl Draft {
    pub fn content(&self) -> String {
        serde_json::to_string(self).expect("a draft is made of text")
    }

    /// What the code view would show of a draft's content.
    pub fn text_of(content: &str) -> String {
        serde_json::from_str::<Self>(content).map_or_else(|_| content.into(), |it| it.unparsed.unwrap_or(it.source))
    }
}

/// None unless the workflow's [`Keeper`] is open.
pub fn load(workflow: &str) -> Option<Draft> {
    serde_json::from_str(&Keeper::of(workflow)?.content()?).ok()
}

/// Saves each change of `current`, and hands over each draft that the user makes in another tab or on another machine.
pub fn keep(
    workflow: String,
    current: impl Fn() -> Option<Draft> + 'static,
    take_over: impl Fn(Option<Draft>) + 'static,
) {
    let Some(keeper) = Keeper::of(&workflow) else { return };
    let followed = keeper.clone();
    Effect::new(move || keeper.store(current().as_ref().map(Draft::content)));
    Effect::watch(move || followed.track_arrivals(), move |(), _, _| take_over(load(&workflow)), false);
}
