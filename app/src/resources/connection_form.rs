//! Making, changing and trying a connection. What a form doesn't ask for stays in the entry as it is.

use api::connection::{Connection, ConnectionProperties, Verdict};
use api::path;
use api::project::Project;
use icondata_lu as icons;
use leptos::prelude::*;
use serde_json::Value;
use wdl::Json;
use wdl::catalogue::{ConnectionField, Holds, PROVIDERS, Provider};
use wdl::edit::{merge, spelt};
use wdl::plan::same_name;

use crate::client::{Query, Request, Submission};
use crate::widgets::{FormDialog, Icon, Select, TextDiff, TextField, options, remount};

const AUTHENTICATION: &str = "/authentication";

/// None if the entry has nothing there, and Some(None) for a secret that the server has withheld.
pub fn read(entry: &Json, path: &str) -> Option<Option<String>> {
    entry.get(&spelt(entry, "", path)).map(|value| match value.as_scalar() {
        Some(Value::Bool(_) | Value::Number(_)) => Some(value.to_value().to_string()),
        _ => value.as_str().map(str::to_owned),
    })
}

#[derive(Clone, Copy)]
struct Form {
    name: RwSignal<String>,
    kind: RwSignal<&'static Provider>,
    entry: RwSignal<Json>,
    /// The test whose verdict is on show. Any change takes it away.
    test: RwSignal<Option<Request>>,
    mistake: RwSignal<Option<String>>,
    submission: Submission,
    /// The etag of the saved connection that the entry was made from. Absent for a new one.
    etag: RwSignal<Option<String>>,
    /// That connection's entry, as the server shows it.
    saved: StoredValue<Json>,
    /// Told the connection's name once it is saved.
    on_saved: Option<Callback<String>>,
}

/// The providers that have connections.
fn kinds() -> impl Iterator<Item = &'static Provider> {
    PROVIDERS.iter().filter(|provider| provider.section.is_some())
}

fn first_kind() -> &'static Provider {
    kinds().next().unwrap_or(&PROVIDERS[0])
}

fn starter(text: &str) -> Option<Json> {
    Json::parse(text).ok()
}

impl Form {
    fn new(name: &str, kind: &'static Provider, entry: Option<Json>) -> Self {
        let form = Self {
            name: RwSignal::new(name.to_owned()),
            kind: RwSignal::new(kind),
            entry: RwSignal::new(Value::Null.into()),
            test: RwSignal::new(None),
            mistake: RwSignal::new(None),
            submission: Submission::begin(),
            etag: RwSignal::new(None),
            saved: StoredValue::new(entry.clone().unwrap_or_else(|| Value::Null.into())),
            on_saved: None,
        };
        form.write("", entry.or_else(|| Some(kind.new_connection())));
        form
    }

    fn write(self, path: &str, value: Option<Json>) {
        self.test.set(None);
        let mut entry = self.entry.write();
        let place = spelt(&entry, "", path);
        match value {
            Some(value) if path.is_empty() => *entry = value,
            Some(value) => _ = entry.set(&place, value),
            None => _ = entry.remove(&place),
        }
    }

    fn address(self, name: &str) -> String {
        path::connection(self.kind.get_untracked().section.map_or("", |section| section.key), name)
    }

    /// Absent until the form says where the connection leads.
    fn body(self) -> Option<String> {
        let (entry, first) = (self.entry.get_untracked(), &self.kind.get_untracked().connection[0]);
        let body = read(&entry, first.path).map(|_| entry.to_string());
        self.mistake.set(body.is_none().then(|| format!("{} is required.", first.label)));
        body
    }

    fn input(self, input: &'static ConnectionField) -> AnyView {
        let first = read(&self.entry.read_untracked(), input.path);
        if input.holds == Holds::Flag {
            return self.flag(input);
        }
        let is_saved_secret = first == Some(None);
        let text = first.flatten().unwrap_or_default();
        // What the server has shown, such as a reference to a setting, is no secret.
        let saved = read(&self.saved.read_value(), input.path).flatten();
        let is_shown = !text.is_empty() && (saved.as_ref() == Some(&text) || text == input.initial);
        let kind = if input.holds.is_secret() && !is_shown { "password" } else { "text" };
        let on_input = move |event| {
            let text = event_target_value(&event);
            let text = if input.holds.is_secret() { text.as_str() } else { text.trim() };
            let when_empty = is_saved_secret.then(|| Value::Null.into());
            self.write(input.path, if text.is_empty() { when_empty } else { Some(text.into()) });
        };
        let control = match input.holds {
            // An input would drop the line breaks that PEM needs.
            Holds::Certificates => view! {
                <textarea class="mono" rows="2" aria-label=input.label aria-description=input.help spellcheck="false"
                    prop:value=text on:input=on_input />
            }
            .into_any(),
            _ => view! {
                <input type=kind aria-label=input.label aria-description=input.help spellcheck="false"
                    autocomplete=if input.holds.is_secret() { "new-password" } else { "off" }
                    placeholder=is_saved_secret.then_some("Saved. Leave empty to keep it.") prop:value=text on:input=on_input />
            }
            .into_any(),
        };
        view! {
            <label class="field">
                <span>{input.label}</span>
                {control}
                {(!input.help.is_empty()).then(|| view! { <small>{input.help}</small> })}
            </label>
        }
        .into_any()
    }

    /// A choice and not a tick box, since a flag that is left out may mean yes. An expression shows as itself.
    fn flag(self, input: &'static ConnectionField) -> AnyView {
        let value = Signal::derive(move || read(&self.entry.read(), input.path).flatten().unwrap_or_default());
        let on_change = move |text: String| self.write(input.path, starter(&text));
        let options = options([("", "Default"), ("true", "Yes"), ("false", "No")]);
        choice(input.label, options, value, Callback::new(on_change), input.help)
    }

    fn inputs(self, inputs: &'static [ConnectionField]) -> AnyView {
        inputs.iter().map(|input| self.input(input)).collect_view().into_any()
    }

    fn authentication(self, kind: &'static Provider) -> AnyView {
        let find = move |name: &str| kind.authentications.iter().find(|known| same_name(known.type_name, name));
        let chosen = Memo::new(move |_| {
            // An expression may stand for the whole of it.
            let text = |path| read(&self.entry.read(), path).map(|text| text.unwrap_or_else(|| "Hidden".into()));
            let given = text("/authentication/type").or_else(|| text(AUTHENTICATION)).unwrap_or_else(|| "None".into());
            find(&given).map_or(given, |known| known.type_name.to_owned())
        });
        let options = options(kind.authentications.iter().map(|known| (known.type_name, known.title)));
        let on_change = move |name: String| self.write(AUTHENTICATION, find(&name).and_then(|it| starter(it.starter)));
        view! {
            {choice("Authentication", options, chosen.into(), Callback::new(on_change), "")}
            {remount(move || Some(chosen.get()), move |name| self.inputs(find(&name).map_or(&[], |known| known.fields)))}
        }
        .into_any()
    }

    fn dialog(
        self,
        title: String,
        label: &'static str,
        head: AnyView,
        may_save: Callback<(), bool>,
        on_close: Callback<()>,
    ) -> AnyView {
        let refusal = self.submission.refusal();
        let refusal = Signal::derive(move || self.mistake.get().or_else(|| refusal.get()));
        let on_submit = move |()| {
            if let Some(body) = may_save.run(()).then(|| self.body()).flatten() {
                let name = self.name.get_untracked().trim().to_owned();
                let request = Request::put(self.address(&name)).json_text(body);
                let request = request.expecting(self.etag.get_untracked().as_deref());
                self.submission.send(request, move |_| {
                    self.on_saved.inspect(|on_saved| on_saved.run(name));
                    on_close.run(());
                });
            }
        };
        let test = move |_| {
            let name = Some(self.name.get_untracked()).filter(|name| wdl::is_workflow_name(name));
            let address = path::test_connection(&self.address(name.as_deref().unwrap_or("new")));
            self.test.set(self.body().map(|body| Request::post(address).json_text(body)));
        };
        let project = Query::<Project>::deferred(|| path::PROJECT.to_owned());
        let secrets = move || match project.get().is_some_and(|project| project.editable) {
            true => "Secrets go into local.settings.json, and connections.json refers to them.",
            false => "Secrets are sealed and never shown again.",
        };
        let fields = remount(
            move || Some(format!("{} {:?}", self.kind.get().id, self.etag.get())),
            move |_| {
                let kind = self.kind.get();
                (self.inputs(kind.connection), (!kind.authentications.is_empty()).then(|| self.authentication(kind)))
                    .into_any()
            },
        );
        view! {
            <FormDialog title label ready=self.submission.is_possible() refusal submission=self.submission on_submit on_close>
                {head}
                {fields}
                <p class="dim">{secrets} " A value may also be @appsetting('Name')."</p>
                <div><button type="button" class="button" on:click=test><Icon icon=icons::LuPlugZap />"Test connection"</button></div>
                {move || self.test.get().map(|request| untrack(|| verdict(request)))}
            </FormDialog>
        }
        .into_any()
    }
}

fn choice(
    label: &'static str,
    options: Vec<(String, String)>,
    value: Signal<String>,
    on_change: Callback<String>,
    help: &'static str,
) -> AnyView {
    let help = (!help.is_empty()).then(|| view! { <small>{help}</small> });
    view! { <div class="field"><span>{label}</span><Select label options value on_change />{help}</div> }.into_any()
}

pub fn create(on_close: Callback<()>) -> AnyView {
    let form = Form::new("", first_kind(), None);
    let on_change = move |connector: String| {
        let kind = Provider::named(&connector).unwrap_or(first_kind());
        form.write("", Some(kind.new_connection()));
        form.kind.set(kind);
    };
    let options = options(kinds().map(|kind| (kind.id, kind.title)));
    let kind =
        choice("Kind", options, Signal::derive(move || form.kind.get().id.to_owned()), Callback::new(on_change), "");
    creation(form, "New connection".into(), kind, on_close)
}

/// For a trigger or an action, which needs this kind. `name` is a suggestion.
pub fn create_of_kind(
    kind: &'static Provider,
    name: &str,
    on_created: Callback<String>,
    on_close: Callback<()>,
) -> AnyView {
    let form = Form { on_saved: Some(on_created), ..Form::new(name, kind, None) };
    creation(form, format!("New connection: {}", kind.title), ().into_any(), on_close)
}

fn creation(form: Form, title: String, kind: AnyView, on_close: Callback<()>) -> AnyView {
    let may_save = move |()| {
        let is_valid = wdl::is_workflow_name(form.name.get_untracked().trim());
        let rule = || format!("A connection is named like a workflow. {}", wdl::WORKFLOW_NAME_RULE);
        form.mistake.set((!is_valid).then(rule));
        is_valid
    };
    let head = view! {
        <TextField label="Name" value=form.name help="Triggers and actions use the connection by this name." />
        {kind}
    };
    form.dialog(title, "Create", head.into_any(), Callback::new(may_save), on_close)
}

pub fn edit(kind: &'static Provider, connection: &Connection, on_close: Callback<()>) -> AnyView {
    let entry = Some(connection.properties.entry.clone()).filter(Value::is_object).map(Into::into);
    let form = Form::new(&connection.name, kind, entry);
    form.etag.set(Some(connection.properties.etag.clone()));
    let shown = form.submission.showing(connection.clone(), connection.id.clone());
    let theirs = RwSignal::new(None);
    // A colleague's changes come into the form, around those that the user has made.
    let take_over = move |new: &ConnectionProperties, old: Option<&ConnectionProperties>, _| {
        let Some(old) = old else { return };
        let (base, saved) = (Json::from(&old.entry), Json::from(&new.entry));
        match Provider::named(&new.connector).filter(|_| new.connector != old.connector) {
            Some(kind) => {
                form.write("", Some(saved.clone()));
                form.kind.set(kind);
            }
            None => form.write("", Some(merge(&base, &form.entry.get_untracked(), &saved).json)),
        }
        form.saved.set_value(saved.clone());
        form.etag.set(Some(new.etag.clone()));
        theirs.set(Some([base, saved].map(|entry| entry.pretty().to_string())));
    };
    Effect::watch(move || shown.get().properties, take_over, false);
    let head = move || theirs.get().map(|[old, new]| saved_meanwhile(old, new));
    form.dialog(format!("Edit {}", connection.name), "Save", head.into_any(), Callback::new(|()| true), on_close)
}

fn saved_meanwhile(old: String, new: String) -> AnyView {
    if old == new {
        let text = "One of its secrets has changed meanwhile, or the workflows that use it.";
        return view! { <p class="notice waiting">{text}</p> }.into_any();
    }
    view! {
        <p class="notice waiting">"This was saved meanwhile. The form has it now, except where you changed the same."</p>
        <TextDiff old new />
    }
    .into_any()
}

/// Sends a test, and shows what came of it.
pub fn verdict(request: Request) -> AnyView {
    let query = Query::<Verdict>::of(move || request.clone().may_be_refused());
    let shown = move || match (query.get(), query.error()) {
        (Some(verdict), _) if !verdict.conclusive => {
            ("notice waiting", "It can be reached, but wasn't tried", verdict.message.clone())
        }
        (Some(verdict), _) if verdict.succeeded => ("notice succeeded", "It works", verdict.message.clone()),
        (Some(verdict), _) => ("notice failed", "It doesn't work", verdict.message.clone()),
        (None, Some(error)) => ("notice failed", "It can't be tested", error.to_string()),
        (None, None) => ("notice", "Testing…", String::new()),
    };
    // Under a long form, it would appear out of sight.
    let notice = NodeRef::<leptos::html::P>::new();
    Effect::new(move || {
        shown();
        if let Some(notice) = notice.get() {
            request_animation_frame(move || notice.scroll_into_view());
        }
    });
    view! { <p node_ref=notice class=move || shown().0 role="status"><strong>{move || shown().1}</strong>{move || shown().2}</p> }
        .into_any()
}
