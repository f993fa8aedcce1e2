//! An action's static result, which stands in for its call.

use leptos::prelude::*;
use serde_json::json;
use wdl::catalogue::{Control, Field};
use wdl::edit::{free_name, spelt};
use wdl::pointer;

use super::settings::setting;
use crate::designer::binding::Binding;
use crate::designer::form;
use crate::widgets::remount;

const FIELDS: [Field; 6] = [
    Field { required: true, ..setting("/status", "Status", Control::Choice(&["Succeeded", "Failed"]), "") },
    setting("/outputs/statusCode", "Status code", Control::Integer, ""),
    setting("/outputs/headers", "Headers", Control::Map, ""),
    setting("/outputs/body", "Body", Control::Any, ""),
    setting("/error/code", "Error code", Control::Text, ""),
    setting("/error/message", "Error message", Control::Text, ""),
];

pub fn pane(action: Binding) -> AnyView {
    let session = action.session;
    let reference = action.at("/runtimeConfiguration/staticResult");
    let (name, switch) = (reference.at("/name"), reference.at("/staticResultOptions"));
    let results = Memo::new(move |_| spelt(&session.json.get(), &session.outline.get().definition, "/staticResults"));
    let is_on = Signal::derive(move || switch.text().eq_ignore_ascii_case("Enabled"));
    let toggle = move |on: bool| {
        if name.value.get_untracked().is_some() {
            return switch.set(Some(if on { "Enabled" } else { "Disabled" }.into()));
        }
        session.edit(|json| {
            let place = |name: &str| pointer::child(&results.get_untracked(), name);
            let name =
                free_name(&action.action.get_untracked().unwrap_or_default(), |name| json.get(&place(name)).is_some());
            let mut json = json.clone();
            json.set(&place(&name), json!({ "status": "Succeeded", "outputs": { "statusCode": "OK" } }))?;
            json.set(&reference.pointer.get_untracked(), json!({ "name": name, "staticResultOptions": "Enabled" }))?;
            Ok(json.into())
        });
    };
    let fields = move |name: String| {
        let place = Memo::new(move |_| pointer::child(&results.get(), &name));
        let result = Binding::root(session, Signal::stored(None), place);
        FIELDS.iter().map(|field| form::field(result, field)).collect_view().into_any()
    };
    view! {
        {form::flag("Use a static result", is_on, Callback::new(toggle))}
        <p class="dim">"The action then gives this result and makes no call, in published versions too. Publishing asks first."</p>
        {remount(move || is_on.get().then(|| name.text()), fields)}
    }
    .into_any()
}
