use leptos::prelude::*;

use super::geometry::{Point, Rect};
use super::scene::{Card, Identity};
use super::stage::Stage;
use super::{CardState, Decoration, label, split_label};
use crate::widgets::Icon;

const PORT_HINT: &str = "Drag to an action that should run after this one";

#[derive(Clone, Copy)]
pub struct Slots {
    pub decorate: Option<Callback<String, Decoration>>,
    pub badge: Option<Callback<String, AnyView>>,
    pub pager: Option<Callback<String, AnyView>>,
}

/// All that can change about a card. A card whose face stays the same costs an edit nothing more.
#[derive(Clone, Default, PartialEq)]
pub struct Face {
    /// Within its group.
    rect: Rect,
    subtitle: String,
    state: CardState,
    is_selected: bool,
    is_tab_stop: bool,
    is_found: bool,
    is_folded: bool,
}

impl Face {
    pub fn of(stage: Stage, slots: Slots, card: &Card, group: Point) -> Self {
        let name = &card.identity.name;
        let decoration = slots.decorate.map(|decorate| decorate.run(name.clone())).unwrap_or_default();
        let is_also_selected = stage.editing.is_some_and(|editing| editing.also_selected.read().contains(name));
        Self {
            rect: Rect { origin: Point::new(card.rect.origin.x - group.x, card.rect.origin.y - group.y), ..card.rect },
            subtitle: decoration.subtitle.unwrap_or_else(|| card.summary.clone()),
            state: decoration.state,
            is_selected: stage.selected.read().as_ref() == Some(name) || is_also_selected,
            is_tab_stop: stage.tab_stop.read().as_ref() == Some(name),
            is_found: stage.found.read().contains(name),
            is_folded: card.is_folded,
        }
    }

    fn class(&self) -> String {
        let state = match self.state {
            CardState::Normal => "",
            CardState::Failed => " is-failed",
            CardState::Warning => " is-warning",
            CardState::Active => " is-active",
            CardState::Dimmed => " is-dimmed",
            CardState::Added => " is-added",
            CardState::Changed => " is-changed",
        };
        let flags = [(self.is_selected, " is-selected"), (self.is_found, " is-found"), (self.is_folded, " is-folded")];
        ["card", state].into_iter().chain(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1)).collect()
    }
}

/// Clicks and drags are heard by the canvas, which finds the card by its `data-` attribute.
pub fn card(stage: Stage, slots: Slots, identity: Identity, face: Memo<Face>) -> AnyView {
    let Identity { name, look, is_trigger, is_container, is_loop, .. } = identity;
    let title = label(&name);
    let (whole, (start, end)) = (title.clone(), split_label(&title));
    let pager = slots.pager.filter(|_| is_loop).map(|pager| pager.run(name.clone()));
    let can_connect = stage.editing.is_some() && !is_trigger;
    view! {
        <div
            class=move || face.read().class()
            style=move || face.read().rect.style()
            data-action=(!is_trigger).then(|| name.clone())
            data-trigger=is_trigger.then(|| name.clone())
        >
            <button
                class="card-main"
                tabindex=move || if face.read().is_tab_stop { "0" } else { "-1" }
                aria-current=move || face.read().is_selected.then_some("true")
                title=move || format!("{whole}\n{}", face.read().subtitle)
            >
                {look.tile()}
                <strong dir="auto"><span class="clip">{start.to_owned()}</span>{(!end.is_empty()).then(|| end.to_owned())}</strong>
                <small>{move || face.read().subtitle.clone()}</small>
            </button>
            {slots.badge.map(|badge| badge.run(name.clone()))}
            {is_container.then(|| fold_button(&title, face))}
            {pager.map(|pager| view! { <div class="card-pager">{pager}</div> })}
            {can_connect.then(|| view! { <span class="card-port" title=PORT_HINT></span> })}
        </div>
    }
    .into_any()
}

fn fold_button(title: &str, face: Memo<Face>) -> AnyView {
    let is_open = move || if face.read().is_folded { "false" } else { "true" };
    view! {
        <button class="card-fold" tabindex="-1" aria-label=format!("Fold {title}") aria-expanded=is_open>
            <Icon icon=icondata_lu::LuChevronDown />
        </button>
    }
    .into_any()
}
