//! Making, changing and deleting a setting.

use api::path;
use api::settings::{AppSettingBody, PARAMETER_TYPES, ParameterBody, Setting, Source};
use leptos::prelude::*;
use serde_json::Value;
use wdl::Json;
use wdl::edit::merge;

use super::{Kind, hidden_value, readers, text_of};
use crate::client::{Request, Submission, field_of};
use crate::widgets::{FormDialog, Select, TextDiff, TextField, confirmation, options};

const EMPTY_HOST: &str = "{\n  \"version\": \"2.0\"\n}\n";

/// With no setting, it makes a new one.
pub fn edit(kind: Kind, setting: Option<Setting>, on_close: Callback<()>) -> AnyView {
    let submission = Submission::begin();
    let title = setting.as_ref().map_or_else(|| format!("New {}", kind.noun()), |it| format!("Edit {}", it.name));
    let name = RwSignal::new(setting.as_ref().map(|setting| setting.name.clone()).unwrap_or_default());
    let shown = match &setting {
        Some(known) => submission.showing(setting.clone(), known.id.clone()),
        None => signal(None).0,
    };
    let saved_text = move |setting: &Option<Setting>| {
        let text = setting.as_ref().and_then(|setting| setting.properties.value.as_ref()).map(text_of);
        text.unwrap_or_else(|| if kind == Kind::Host { EMPTY_HOST } else { "" }.to_owned())
    };
    let (first, text) = (saved_text(&setting), field_of(shown, saved_text));
    let type_name = field_of(shown, |setting: &Option<Setting>| {
        setting.as_ref().and_then(|setting| setting.properties.kind.clone()).unwrap_or(PARAMETER_TYPES[0].into())
    });
    let hidden =
        move || shown.get().filter(|it| it.properties.value.is_none() && it.properties.source != Source::Unset);
    let is_typed = RwSignal::new(false);

    // A colleague's changes to host.json come into the text, around the user's. A typo puts that off until the next save.
    let base = StoredValue::new(first.clone());
    let take_over = move || {
        let saved = saved_text(&shown.read_untracked());
        if kind == Kind::Host
            && *base.read_value() != saved
            && let [Ok(old), Ok(mine), Ok(theirs)] =
                [&base.get_value(), &text.get_untracked(), &saved].map(|it| Json::parse(it))
        {
            text.set(merge(&old, &mine, &theirs).json.to_string());
            base.set_value(saved);
        }
    };
    Effect::watch(move || shown.track(), move |(), _, _| take_over(), false);

    let request = move || {
        take_over();
        let (name, text) = (name.read().trim().to_owned(), text.get());
        let request = match kind {
            _ if name.is_empty() => return Err("A name is required.".to_owned()),
            Kind::AppSetting => Request::put(path::app_setting(&name)).json(&AppSettingBody { value: text }),
            Kind::Parameter => {
                let is_kept = hidden().is_some() && text.is_empty();
                let value = (!is_kept).then(|| parameter_value(&type_name.read(), text)).transpose()?;
                Request::put(path::parameter(&name)).json(&ParameterBody { kind: type_name.get(), value })
            }
            Kind::Host => Request::put(path::verbatim(path::HOST.into())).json_text(text),
        };
        Ok(request.expecting(shown.get().and_then(|setting| setting.properties.etag).as_deref()))
    };
    let on_submit = move |()| submission.send_checked(untrack(request), move |_| on_close.run(()));
    // An empty field must not replace a value that the user hasn't seen.
    let ready = Signal::derive(move || kind != Kind::AppSetting || is_typed.get() || hidden().is_none());

    let name_field = setting.is_none().then(|| view! { <TextField label="Name" value=name help="" /> });
    let type_field = (kind == Kind::Parameter).then(|| {
        let (options, on_change) = (options(PARAMETER_TYPES.map(|it| (it, it))), move |it| type_name.set(it));
        view! { <div class="field"><span>"Type"</span><Select label="Type" options value=type_name on_change /></div> }
    });
    let current = move || {
        let value = hidden_value(&hidden()?);
        Some(view! { <div class="field"><span>"Saved value"</span><div class="row">{value}</div></div> })
    };
    let meanwhile = move || {
        let (old, new) = (first.clone(), Some(saved_text(&shown.read())).filter(|new| *new != first)?);
        let outcome = match kind {
            Kind::Host => " The text below gets it too, except where you changed the same.",
            Kind::AppSetting | Kind::Parameter => " Saving replaces it.",
        };
        Some(view! { <p class="notice waiting">"This was saved meanwhile." {outcome}</p><TextDiff old new /> })
    };
    let (label, rows) = if kind == Kind::Host { ("Text", 20) } else { ("Value", 4) };
    let on_input = move |event| {
        text.set(event_target_value(&event));
        is_typed.set(true);
    };
    let help = move || help(kind, &type_name.read(), hidden().is_some());
    view! {
        <FormDialog title wide=kind == Kind::Host label="Save" ready submission on_submit on_close>
            {name_field}
            {type_field}
            {meanwhile}
            {current}
            <label class="field">
                <span>{label}</span>
                <textarea class="mono" aria-label=label rows=rows spellcheck="false" autocomplete="off" prop:value=text
                    on:input=on_input></textarea>
                <small>{help}</small>
            </label>
        </FormDialog>
    }
    .into_any()
}

fn help(kind: Kind, type_name: &str, is_hidden: bool) -> String {
    let form = match kind {
        Kind::Parameter if is_text(type_name) => "Text, or @appsetting('Name').",
        Kind::Parameter => "JSON, or an expression such as @int(appsetting('Name')).",
        Kind::AppSetting | Kind::Host => return String::new(),
    };
    format!("{form}{}", if is_hidden { " Leave it empty to keep the saved value." } else { "" })
}

fn is_text(type_name: &str) -> bool {
    type_name.to_ascii_lowercase().ends_with("string")
}

fn parameter_value(type_name: &str, text: String) -> Result<Value, String> {
    if is_text(type_name) || text.starts_with('@') {
        return Ok(text.into());
    }
    Json::parse(&text).map(|json| json.to_value()).map_err(|problem| problem.to_string())
}

pub fn delete(setting: Setting, on_close: Callback<()>) -> AnyView {
    let (title, id) = (format!("Delete {}?", setting.name), setting.id.clone());
    let (submission, shown) = Submission::about(setting);
    let request =
        move || Request::delete(path::forced(id.clone(), true)).expecting(shown.read().properties.etag.as_deref());
    let consequence = move || match &shown.read().properties.used_by[..] {
        [] => view! { <p>"No workflow, connection or parameter names it."</p> }.into_any(),
        used_by => view! { <p class="notice waiting">"It is read by " {readers(used_by)} "."</p> }.into_any(),
    };
    confirmation(submission, title, "Delete", request, consequence.into_any(), on_close)
}
