//! The Parameters tab.

use api::settings::PARAMETER_TYPES;
use leptos::prelude::*;
use serde_json::json;
use wdl::edit::{self, spelt};

use super::dialogs::problem_note;
use super::form::{self, Binding, Rows};
use super::session::Session;

pub fn tab(session: Session) -> AnyView {
    let place = Memo::new(move |_| spelt(&session.json.read(), &session.outline.read().definition, "/parameters"));
    let binding = Binding::root(session, Signal::stored(None), place);
    let add = |parameters: Binding| parameters.add_member("name", json!({ "type": "String" }));
    let rows = Rows { binding, noun: "parameter".into(), class: "parameter", row, add, is_required: false };
    view! {
        <div class="page-body">
            <fieldset class="panel parameters" disabled=session.is_read_only>
                <p class="dim">
                    "Expressions read these as " <code>"parameters('name')"</code>
                    ". A value in the project's parameters.json wins over the default. Keep secrets there: a default \
                     is part of the definition, which anyone who opens this page can read."
                </p>
                <div class="form-row parameter dim" aria-hidden="true" hidden=move || binding.count() == 0>
                    <span>"Name"</span><span>"Type"</span><span>"Default value"</span>
                </div>
                {rows.view()}
            </fieldset>
        </div>
    }
    .into_any()
}

fn row(parameter: Binding) -> AnyView {
    let rename = Callback::new(move |(old, new): (String, String)| {
        parameter.session.edit(|json| edit::rename_parameter(json, &old, &new))
    });
    view! {
        {form::name_input("Name", Signal::derive(move || parameter.key()), rename)}
        {form::pick(parameter.at("/type"), "Type", PARAMETER_TYPES.map(str::to_owned).to_vec().into(), true)}
        {form::any(parameter.at("/defaultValue"), "Default value", false)}
        {move || parameter.problems().into_iter().map(problem_note).collect_view()}
    }
    .into_any()
}
