//! Starting a workflow. It begins as a draft in this browser, and reaches the server when it is published.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::json;
use wasm_bindgen_futures::JsFuture;
use wdl::Json;
use wdl::edit::free_name;
use web_sys::{File, HtmlInputElement, SubmitEvent};

use crate::designer::draft::{self, Draft};
use crate::url::use_params;
use crate::widgets::{Dialog, Select};

const SCHEMA: &str =
    "https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#";
const EXAMPLES: [(&str, &str); 3] = [
    ("shipping-quote", include_str!("../../../examples/shipping-quote/workflow.json")),
    ("stock-report", include_str!("../../../examples/stock-report/workflow.json")),
    ("payment-reminder", include_str!("../../../examples/payment-reminder/workflow.json")),
];

/// Something to start from.
#[derive(Clone, PartialEq)]
struct Template {
    title: String,
    /// What the new workflow is called, until the user says otherwise.
    name: String,
    source: String,
}

fn built_in_templates() -> Vec<Template> {
    let blank = |kind: &str| {
        let triggers = json!({ "Request": { "type": "Request", "kind": "Http" } });
        let definition = json!({ "$schema": SCHEMA, "contentVersion": "1.0.0.0", "triggers": triggers, "actions": {} });
        let source = Json::from(json!({ "kind": kind, "definition": definition })).pretty().to_string();
        Template { title: format!("Blank, {}", kind.to_lowercase()), name: String::new(), source }
    };
    let example = |(name, source): (&str, &str)| Template {
        title: format!("Example: {name}"),
        name: name.into(),
        source: source.into(),
    };
    ["Stateful", "Stateless"].map(blank).into_iter().chain(EXAMPLES.map(example)).collect()
}

/// Each workflow in a file of any shape that Azure writes. JSON that holds none is refused with the reason.
async fn import(file: File) -> Result<Vec<Template>, String> {
    let buffer = JsFuture::from(file.array_buffer()).await.map_err(|_| "The file can't be read.")?;
    let text = wdl::decode(&js_sys::Uint8Array::new(&buffer).to_vec()).map_err(|problem| problem.to_string())?;
    let file_name = file.name();
    let loaded =
        wdl::load(&text, file_name.split('.').next().unwrap_or_default()).map_err(|problem| problem.to_string())?;
    let template = |loaded: wdl::Loaded| Template {
        title: format!("{file_name}: {}", loaded.name),
        name: loaded.name,
        source: loaded.source,
    };
    Ok(loaded.into_iter().map(template).collect())
}

#[component]
pub fn NewWorkflowDialog(
    /// The names of the published workflows.
    taken: Vec<String>,
    /// The name and source of a workflow to copy.
    #[prop(optional)]
    original: Option<(String, String)>,
    on_close: Callback<()>,
) -> impl IntoView {
    let taken = StoredValue::new([taken, draft::names()].concat());
    let is_taken = move |name: &str| taken.read_value().iter().any(|taken| taken.eq_ignore_ascii_case(name));
    let is_copy = original.is_some();
    let copy =
        original.map(|(name, source)| vec![Template { title: String::new(), name: format!("{name}-copy"), source }]);
    let templates = RwSignal::new(copy.unwrap_or_else(built_in_templates));
    let (chosen, typed_name, refusal) =
        (RwSignal::new(0), RwSignal::new(None::<String>), RwSignal::new(None::<String>));
    let name = move || typed_name.get().unwrap_or_else(|| free_name(&templates.read()[chosen.get()].name, is_taken));
    let params = use_params();

    let create = move |event: SubmitEvent| {
        event.prevent_default();
        let name = untrack(name).trim().to_owned();
        let draft = Draft {
            base: None,
            source: templates.read_untracked()[chosen.get_untracked()].source.clone(),
            unparsed: None,
        };
        if !wdl::is_workflow_name(&name) {
            refusal.set(Some(wdl::WORKFLOW_NAME_RULE.to_owned()));
        } else if is_taken(&name) {
            refusal.set(Some(format!("There is already a workflow or a draft named {name}.")));
        } else if draft::store(&name, Some(&draft)) {
            params.go(&api::path::workflow(&name));
        } else {
            refusal.set(Some("This browser's storage is full or switched off.".to_owned()));
        }
    };
    let on_file = move |event| {
        let Some(file) = event_target::<HtmlInputElement>(&event).files().and_then(|files| files.get(0)) else {
            return;
        };
        spawn_local(async move {
            let imported = import(file).await;
            if refusal.try_set(imported.as_ref().err().cloned()).is_none()
                && let Some(imported) = imported.ok().filter(|imported| !imported.is_empty())
            {
                chosen.set(templates.read_untracked().len());
                templates.write().extend(imported);
            }
        });
    };
    let options = Signal::derive(move || {
        templates.get().into_iter().enumerate().map(|(i, one)| (i.to_string(), one.title)).collect()
    });
    view! {
        <Dialog title=if is_copy { "Copy the workflow" } else { "New workflow" } on_close>
            <form class="stack" on:submit=create>
                <label class="field">
                    <span>"Name"</span>
                    <input required spellcheck="false" prop:value=name on:input=move |event| typed_name.set(Some(event_target_value(&event))) />
                </label>
                <div class="field" hidden=is_copy>
                    <span>"Start from"</span>
                    <Select label="Start from" options value=Signal::derive(move || chosen.get().to_string())
                        on_change=move |index: String| chosen.set(index.parse().unwrap_or(0)) />
                </div>
                <label class="field" hidden=is_copy>
                    <span>"Or import a file"</span>
                    <input type="file" accept=".json,application/json" on:change=on_file />
                    <small>"A workflow.json, a definition from Azure's code view, or an ARM template."</small>
                </label>
                {move || refusal.get().map(|reason| view! { <p class="notice failed" role="alert">{reason}</p> })}
                <footer>
                    <button type="button" class="button" on:click=move |_| on_close.run(())>"Cancel"</button>
                    <button class="button primary">"Create"</button>
                </footer>
            </form>
        </Dialog>
    }
}
