//! Starting a workflow. It begins as the user's draft, and runs once it is published.

use api::List;
use api::draft::DraftSummary;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::json;
use wdl::Json;
use wdl::edit::free_name;
use web_sys::{File, HtmlInputElement};

use crate::client::{Query, Request, Submission};
use crate::drafts;
use crate::url::use_params;
use crate::widgets::{FormDialog, Select, read_file};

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
    let text = wdl::decode(&read_file(&file).await?).map_err(|problem| problem.to_string())?;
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

/// What has been filled in.
#[derive(Clone, Copy)]
struct Choices {
    templates: RwSignal<Vec<Template>>,
    chosen: RwSignal<usize>,
    typed_name: RwSignal<Option<String>>,
    submission: Submission,
    taken: Signal<Vec<String>>,
    drafts: Query<List<DraftSummary>>,
}

impl Choices {
    /// Asked anew each time, since a colleague may have published, or another tab stored a draft.
    fn is_taken(self, name: &str) -> bool {
        let is_own = |draft: &DraftSummary| draft.is_own && draft.workflow.eq_ignore_ascii_case(name);
        self.taken.get_untracked().iter().any(|taken| taken.eq_ignore_ascii_case(name))
            || self.drafts.get().is_some_and(|drafts| drafts.value.iter().any(is_own))
    }

    fn name(self) -> String {
        let suggested = || free_name(&self.templates.read()[self.chosen.get()].name, |name| self.is_taken(name));
        self.typed_name.get().unwrap_or_else(suggested)
    }

    /// The request that saves the draft.
    fn creation(self, name: &str) -> Result<Request, String> {
        let source = self.templates.read()[self.chosen.get()].source.clone();
        if !wdl::is_workflow_name(name) {
            Err(wdl::WORKFLOW_NAME_RULE.to_owned())
        } else if self.is_taken(name) {
            Err(format!("There is already a workflow or a draft named {name}."))
        } else {
            Ok(drafts::creation(name, drafts::Draft { source, ..Default::default() }.content()))
        }
    }

    async fn add_file(self, file: File) {
        match import(file).await {
            _ if self.templates.is_disposed() => {}
            Err(reason) => self.submission.set_mistake(Some(reason)),
            Ok(imported) => {
                let first = self.templates.read_untracked().len();
                self.templates.write().extend(imported);
                self.chosen.set(first);
                self.submission.set_mistake(None);
            }
        }
    }

    fn source_fields(self) -> AnyView {
        let option = |(index, template): (usize, &Template)| (index.to_string(), template.title.clone());
        let options = Signal::derive(move || self.templates.read().iter().enumerate().map(option).collect());
        let on_file = move |event| {
            let file = event_target::<HtmlInputElement>(&event).files().and_then(|files| files.get(0));
            file.into_iter().for_each(|file| spawn_local(self.add_file(file)));
        };
        view! {
            <div class="field">
                <span>"Start from"</span>
                <Select label="Start from" options value=Signal::derive(move || self.chosen.get().to_string())
                    on_change=move |index: String| self.chosen.set(index.parse().unwrap_or(0)) />
            </div>
            <label class="field">
                <span>"Or import a file"</span>
                <input type="file" accept=".json,application/json" on:change=on_file />
                <small>"A workflow.json, a definition from Azure's code view, or an ARM template."</small>
            </label>
        }
        .into_any()
    }
}

#[component]
pub fn NewWorkflowDialog(
    /// The names of the published workflows.
    #[prop(into)]
    taken: Signal<Vec<String>>,
    /// The name and source of a workflow to copy.
    #[prop(optional)]
    original: Option<(String, String)>,
    on_close: Callback<()>,
) -> impl IntoView {
    let copy = original.map(|(name, source)| Template { title: String::new(), name: format!("{name}-copy"), source });
    let is_copy = copy.is_some();
    let (params, submission) = (use_params(), Submission::begin());
    let choices = Choices {
        templates: RwSignal::new(copy.map_or_else(built_in_templates, |copy| vec![copy])),
        chosen: RwSignal::new(0),
        typed_name: RwSignal::new(None),
        submission,
        taken,
        drafts: drafts::list(),
    };
    let name = Memo::new(move |_| choices.name());
    let on_submit = move |()| {
        let name = name.get_untracked().trim().to_owned();
        submission.send_checked(untrack(|| choices.creation(&name)), move |_| params.go(&api::path::workflow(&name)));
    };
    let title = if is_copy { "Copy the workflow" } else { "New workflow" };
    view! {
        <FormDialog title label="Create" submission on_submit on_close>
            <label class="field">
                <span>"Name"</span>
                <input required spellcheck="false" prop:value=name
                    on:input=move |event| choices.typed_name.set(Some(event_target_value(&event))) />
            </label>
            {(!is_copy).then(|| choices.source_fields())}
        </FormDialog>
    }
}
