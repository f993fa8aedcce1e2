//! What the server knows about a trigger: where to call it, or when it will fire.

use api::trigger::CallbackUrl;
use api::{Permission, path};
use leptos::prelude::*;
use wdl::catalogue::{Entry, Role};

use crate::client::{Query, Request};
use crate::designer::binding::Binding;
use crate::designer::schedule;
use crate::role;
use crate::widgets::{CopyButton, remount};

pub fn facts(trigger: Binding, entry: &Entry) -> AnyView {
    match entry.role {
        Role::Request if role::may(Permission::ReadPayloads) => address(trigger),
        _ if schedule::is_scheduled(entry) => schedule::next_times(trigger.session, trigger.action),
        _ => ().into_any(),
    }
}

fn address(trigger: Binding) -> AnyView {
    let session = trigger.session;
    let published = move || {
        let (workflow, name) = (session.remote.listed.get()?, trigger.action.get()?);
        workflow.triggers.get(&name).filter(|published| published.type_name.eq_ignore_ascii_case("Request"))?;
        Some(workflow.version? + &name)
    };
    let published_address = remount(published, move |_| {
        let address = path::callback_url(&session.name(), &trigger.action.get().unwrap_or_default());
        Query::<CallbackUrl>::of(move || Request::post(&address)).view(|callback| {
            let url = Signal::derive(move || callback.get().value.clone());
            vec![copyable("Address", url), copyable("curl line", Signal::derive(move || curl(&callback.get())))]
                .into_any()
        })
    });
    view! {
        <p class="notice" hidden=move || published().is_some()>"Its address appears here once it is published."</p>
        {published_address}
    }
    .into_any()
}

fn curl(callback: &CallbackUrl) -> String {
    let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut address = callback.value.clone();
    if let Some(relative) = &callback.relative_path {
        address = address.replacen('?', &format!("/{}?", relative.trim_start_matches('/')), 1);
    }
    match callback.method.to_ascii_uppercase().as_str() {
        "GET" => format!("curl {}", quote(&address)),
        method => {
            format!("curl -X {} {} -H 'Content-Type: application/json' -d '{{}}'", quote(method), quote(&address))
        }
    }
}

fn copyable(label: &'static str, text: Signal<String>) -> AnyView {
    view! {
        <div class="field">
            <span>{label}</span>
            <div class="copyable">
                <code class="clip" title=text>{text}</code>
                <CopyButton what=format!("the {}", label.to_lowercase()) text />
            </div>
        </div>
    }
    .into_any()
}
