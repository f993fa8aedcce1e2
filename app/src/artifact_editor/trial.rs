//! Tries the editor's text on a sample, and shows what came of it.

use api::artifact::{ArtifactTest, ArtifactTestResult, MAPS, actions_for, is_liquid};
use api::{Fault, RawJson, path};
use base64::prelude::{BASE64_STANDARD, Engine};
use icondata_lu as icons;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wdl::catalogue::{Entry, Language};
use web_sys::HtmlInputElement;

use super::document::Document;
use super::fault_lines::{Lines, lines};
use super::options::{self, Entered};
use crate::client::Request;
use crate::url::{Params, use_params};
use crate::widgets::{CodeArea, CopyButton, Icon, Select, read_file, remount};

/// Names the action in the page's address.
const ACTION: &str = "as";

/// A sample that was chosen as a file, and so is tried byte for byte.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct File {
    name: String,
    base64: String,
}

/// The sample and its options, as the browser keeps them.
#[derive(Default, Serialize, Deserialize)]
struct Kept(String, Option<File>, Entered);

#[derive(Clone, Copy)]
pub struct Trial {
    document: Document,
    params: Params,
    action: Memo<&'static Entry>,
    sample: RwSignal<String>,
    file: RwSignal<Option<File>>,
    entered: RwSignal<Entered>,
    is_running: RwSignal<bool>,
    /// The last request, and its result.
    tried: RwSignal<Option<(Result<ArtifactTest, String>, ArtifactTestResult)>>,
}

fn key_of(action: &Entry) -> &'static str {
    action.kind.unwrap_or(action.type_name)
}

/// The actions that suit the file. The first is the likeliest.
fn offered(document: Document) -> Vec<&'static Entry> {
    let (name, text) = (document.name.get_value(), document.saved_text());
    let is_xslt = !is_liquid(&name) && text.contains("http://www.w3.org/1999/XSL/Transform");
    let is_flat_file = text.contains("http://schemas.microsoft.com/BizTalk/2003") && text.contains("Flat File");
    let mut actions: Vec<_> = actions_for(document.kind).collect();
    actions.sort_by_key(|entry| match document.kind {
        MAPS => (entry.language == Some(Language::Xslt)) != is_xslt,
        _ => (entry.language == Some(Language::FlatFile)) != is_flat_file,
    });
    actions
}

fn failure(message: String) -> ArtifactTestResult {
    ArtifactTestResult { failure: Some(Fault { code: String::new(), message }), ..ArtifactTestResult::default() }
}

impl Trial {
    pub fn new(document: Document) -> Self {
        let (params, slot) = (use_params(), document.slot.read_value().sample());
        let Kept(sample, file, entered) = slot.load().unwrap_or_default();
        let action = Memo::new(move |_| {
            let (actions, wanted) = (offered(document), params.get(ACTION));
            actions.iter().find(|action| wanted.as_deref() == Some(key_of(action))).copied().unwrap_or(actions[0])
        });
        let (sample, file, entered) = (RwSignal::new(sample), RwSignal::new(file), RwSignal::new(entered));
        Effect::new(move || _ = slot.store(&Kept(sample.get(), file.get(), entered.get())));
        let (is_running, tried) = (RwSignal::new(false), RwSignal::new(None));
        Self { document, params, action, sample, file, entered, is_running, tried }
    }

    fn request(self) -> Result<ArtifactTest, String> {
        let action = self.action.get();
        let content = match self.file.get() {
            file if action.takes_only_json => match file {
                Some(file) => wdl::decode(&BASE64_STANDARD.decode(file.base64).unwrap_or_default())
                    .map_err(|problem| problem.message)?,
                None => self.sample.get(),
            },
            Some(file) => json!({"$content-type": "application/octet-stream", "$content": file.base64}).to_string(),
            None => json!(self.sample.get()).to_string(),
        };
        Ok(ArtifactTest {
            text: Some(self.document.text.get()),
            type_name: action.type_name.to_owned(),
            kind: action.kind.map(str::to_owned),
            content: RawJson::new(content).map_err(|error| format!("The sample is not valid JSON: {error}."))?,
            inputs: options::inputs(action, &self.entered.read())?,
        })
    }

    pub fn run(self) {
        if self.is_running.get_untracked() {
            return;
        }
        let (test, address) = (untrack(|| self.request()), path::test_artifact(&self.document.path()));
        self.is_running.set(true);
        spawn_local(async move {
            let result = match &test {
                Ok(test) => {
                    Request::post(address).json(test).may_be_refused().send().await.map_err(|it| it.to_string())
                }
                Err(mistake) => Err(mistake.clone()),
            };
            self.tried.try_set(Some((test, result.unwrap_or_else(failure))));
            self.is_running.try_set(false);
        });
    }

    /// Whether anything has been changed since the result on show was made.
    fn is_outdated(self) -> bool {
        self.tried.read().as_ref().is_some_and(|(test, _)| *test != self.request())
    }

    pub fn lines(self) -> Lines {
        let tried = self.tried.read();
        let error = tried.as_ref().and_then(|(_, result)| result.failure.as_ref()).filter(|_| !self.is_outdated());
        error.map(|error| lines(&error.message, &self.document.name.read_value())).unwrap_or_default()
    }

    pub fn view(self) -> AnyView {
        let value = Signal::derive(move || key_of(self.action.get()).to_owned());
        let options = crate::widgets::options(offered(self.document).into_iter().map(|it| (key_of(it), it.title)));
        let on_change = move |key: String| self.params.replace(&[(ACTION, &key)]);
        let marked = Signal::derive(move || self.lines().sample);
        let code = CodeArea { label: "Sample", text: self.sample, is_read_only: false, marked };
        let sample = move |name: String| match name.is_empty() {
            true => code.view(),
            false => view! {
                <p class="notice row">
                    <span class="clip">"The sample is the file "{name}", byte for byte."</span>
                    <button class="button small" on:click=move |_| self.file.set(None)>"Type one instead"</button>
                </p>
            }
            .into_any(),
        };
        let file_name = move || Some(self.file.read().as_ref().map(|file| file.name.clone()).unwrap_or_default());
        let is_outdated = Memo::new(move |_| self.is_outdated());
        let result = move || self.tried.read().as_ref().map(|(_, result)| result.clone()).map(shown);
        view! {
            <section class="stack trial" aria-label="Try it">
                <div class="row wrap">
                    <h2>"Sample"</h2>
                    <label class="button small choose-file">
                        "Use a file"<input type="file" class="visually-hidden" on:change=move |event| self.choose(event_target(&event)) />
                    </label>
                    <div class="actions">
                        <Select label="Action" options value on_change />
                        <button class="button" title="Ctrl Enter" aria-busy=move || self.is_running.get().to_string()
                            on:click=move |_| self.run()>
                            <Icon icon=icons::LuPlay />{move || if self.is_running.get() { "Trying…" } else { "Try" }}
                        </button>
                    </div>
                </div>
                {remount(file_name, sample)}
                {remount(move || Some(value.get()), move |_| options::view(self.action.get(), self.entered))}
                <div class="row">
                    <h2>"Output"</h2>
                    <span class="pill" hidden=move || !is_outdated.get()>"From before your last change"</span>
                </div>
                <div class="stack trial-result" role="status" aria-label="Output">
                    <p class="dim" hidden=move || self.tried.read().is_some()>
                        "Try runs the text as it stands, with the code and the limits of a run. Nothing is saved."
                    </p>
                    {result}
                </div>
            </section>
        }
        .into_any()
    }

    fn choose(self, input: HtmlInputElement) {
        let Some(file) = input.files().and_then(|files| files.get(0)) else { return };
        spawn_local(async move {
            match read_file(&file).await {
                Ok(bytes) => {
                    _ = self.file.try_set(Some(File { name: file.name(), base64: BASE64_STANDARD.encode(bytes) }))
                }
                Err(reason) => _ = self.tried.try_set(Some((Err(reason.clone()), failure(reason)))),
            }
            // Lets the same file be chosen again once it has been changed.
            input.set_value("");
        });
    }
}

fn shown(ArtifactTestResult { output, is_cut, failure: error, violations }: ArtifactTestResult) -> AnyView {
    let is_valid = output.is_none() && error.is_none();
    let error =
        error.map(|Fault { code, message }| view! { <p class="notice failed"><strong>{code}</strong>{message}</p> });
    let violations = (!violations.is_empty()).then(|| {
        let items = violations.into_iter().map(|text| view! { <li>{text}</li> }).collect_view();
        view! { <ul class="violations" aria-label="Where the XML departs from the schema" tabindex="0">{items}</ul> }
    });
    let output = output.map(|text| {
        let copied = text.clone();
        view! { <div class="output"><pre class="preview" tabindex="0">{text}</pre><CopyButton what="the output" text=copied /></div> }
    });
    view! {
        {is_valid.then(|| view! { <p class="notice succeeded">"The sample is valid."</p> })}
        {error}
        {violations}
        {output}
        {is_cut.then(|| view! { <p class="dim">"This is only the beginning of the output."</p> })}
    }
    .into_any()
}
