//! What an action waits for.

use leptos::prelude::*;
use wdl::{Json, Status, StatusSet, edit, pointer};

use crate::canvas::label;
use crate::designer::binding::Binding;
use crate::designer::form;
use crate::widgets::{Icon, Select, status_label};

pub fn pane(action: Binding) -> AnyView {
    let (session, links) = (action.session, action.at("/runAfter"));
    let name = move || action.action.get().unwrap_or_default();
    let sources =
        move || links.value.get().iter().flat_map(Json::members).map(|link| link.0.to_owned()).collect::<Vec<_>>();
    let options = Signal::derive(move || {
        let (outline, linked) = (session.outline.get(), links.value.get());
        let own = outline.index(&name());
        let siblings = own.into_iter().flat_map(|own| &outline.branches[outline.nodes[own].branch].actions);
        let others = siblings.filter(|&&sibling| Some(sibling) != own).map(|&sibling| &outline.nodes[sibling].name);
        let unlinked = others.filter(|other| linked.as_ref().is_none_or(|linked| linked.member(other).is_none()));
        let prompt = (String::new(), "Choose an action…".to_owned());
        [prompt].into_iter().chain(unlinked.map(|name| (name.clone(), label(name)))).collect::<Vec<_>>()
    });
    let chosen = RwSignal::new(String::new());
    let connect = move |_| {
        session.edit(|json| edit::connect(json, &chosen.get_untracked(), &untrack(name)));
        chosen.set(String::new());
    };
    let explanation = move || match links.count() {
        0 => "It waits for nothing, so it starts as soon as its branch does.",
        _ => "It runs once each of these has ended in one of the ticked ways, and is skipped otherwise.",
    };
    view! {
        <p class="dim">{explanation}</p>
        <For each=sources key=String::clone children=move |source| link(links, source) />
        <div class="field">
            <span>"Also run after"</span>
            <div class="row">
                <Select label="Also run after" options value=chosen on_change=move |name| chosen.set(name) />
                <button class="button" disabled=move || chosen.read().is_empty() on:click=connect>"Connect"</button>
            </div>
        </div>
    }
    .into_any()
}

fn link(links: Binding, source: String) -> AnyView {
    let (title, listed) = (label(&source), links.at(pointer::child("", &source)));
    let statuses = Memo::new(move |_| {
        let listed = listed.value.get();
        listed.iter().flat_map(Json::items).filter_map(|status| Status::parse(status.as_str()?)).collect::<StatusSet>()
    });
    let source = StoredValue::new(source);
    let set = move |wanted: StatusSet| {
        let action = links.action.get_untracked().unwrap_or_default();
        links.session.edit(|json| edit::set_statuses(json, &source.get_value(), &action, wanted));
    };
    let unlink = move |_| {
        let action = links.action.get_untracked().unwrap_or_default();
        links.session.edit(|json| edit::disconnect(json, &source.get_value(), &action));
    };
    let flag = move |status: Status| {
        let toggle = move |on: bool| {
            let is_wanted =
                |other: &Status| if *other == status { on } else { statuses.get_untracked().contains(*other) };
            set(Status::RUN_AFTER.into_iter().filter(is_wanted).collect());
        };
        form::flag(status_label(status), Signal::derive(move || statuses.get().contains(status)), Callback::new(toggle))
    };
    let (group, disconnect) = (title.clone(), format!("Disconnect from {title}"));
    view! {
        <div class="form-row boxed link-row" role="group" aria-label=group>
            <strong class="clip">{title}</strong>
            <div class="flags">{Vec::from(Status::RUN_AFTER.map(flag))}</div>
            <button class="button quiet small remove" aria-label=disconnect on:click=unlink>
                <Icon icon=icondata_lu::LuX />
            </button>
        </div>
    }
    .into_any()
}
