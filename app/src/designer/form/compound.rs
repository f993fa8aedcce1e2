//! Controls for objects with a shape of their own: authentication, retry policies, schedules and schemas.

use leptos::prelude::*;
use serde_json::{Value, json};
use wdl::Json;
use wdl::edit::spelt;
use wdl::recurrence::Frequency;

use super::controls::{any, listing, text, when_shaped};
use super::labels::part;
use crate::designer::binding::{Binding, plain};
use crate::designer::focus::focus_soon;
use crate::designer::notation::{Notation, schema_of};
use crate::widgets::{Select, remount};

/// A key, its label and its first value.
type Member = (&'static str, &'static str, &'static str);
/// A value of `type`, its title, and the members that it takes.
type Variant = (&'static str, &'static str, &'static [Member]);

const AUDIENCE: Member = ("audience", "Audience", "");
const PASSWORD: Member = ("password", "Password", "");
const AUTHENTICATIONS: &[Variant] = &[
    ("", "None", &[]),
    ("Basic", "Basic", &[("username", "User name", ""), PASSWORD]),
    ("Raw", "Raw header", &[("value", "Authorization header", "")]),
    ("ClientCertificate", "Client certificate", &[("pfx", "PFX, in base64", ""), PASSWORD]),
    (
        "ActiveDirectoryOAuth",
        "OAuth client credentials",
        &[
            ("authority", "Authority", ""),
            ("tenant", "Tenant", ""),
            AUDIENCE,
            ("clientId", "Client id", ""),
            ("secret", "Secret", ""),
        ],
    ),
    ("ManagedServiceIdentity", "Managed identity", &[AUDIENCE, ("identity", "Identity", "")]),
];

const COUNT: Member = ("count", "Retries", "4");
const INTERVAL: Member = ("interval", "Interval", "PT10S");
const RETRY_POLICIES: &[Variant] = &[
    ("", "Default: 4 retries, further and further apart", &[]),
    ("none", "No retries", &[]),
    ("fixed", "Fixed interval", &[COUNT, INTERVAL]),
    (
        "exponential",
        "Exponential",
        &[COUNT, INTERVAL, ("minimumInterval", "Shortest wait", ""), ("maximumInterval", "Longest wait", "")],
    ),
];

const WEEK_DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub fn authentication(binding: Binding, label: &'static str) -> AnyView {
    variants(binding, label, AUTHENTICATIONS)
}

pub fn retry_policy(binding: Binding, label: &'static str) -> AnyView {
    variants(binding, label, RETRY_POLICIES)
}

/// An object whose `type` decides its other members.
fn variants(binding: Binding, label: &'static str, variants: &'static [Variant]) -> AnyView {
    let find = move |name: &str| variants.iter().find(|variant| variant.0.eq_ignore_ascii_case(name));
    let kind = binding.at("/type");
    let value = Signal::derive(move || find(&kind.text()).map_or_else(|| kind.text(), |variant| variant.0.to_owned()));
    let on_change = move |name: String| {
        let (object, old) = (binding.value.get_untracked(), find(&value.get_untracked()));
        binding.set(find(&name).filter(|_| !name.is_empty()).map(|new| converted(object, old, new)));
    };
    let members = move |name: String| {
        let member = |&(key, label, _): &Member| {
            let member = binding.at(format!("/{key}"));
            part(label, if key == COUNT.0 { any(member, label, false) } else { text(member, label) })
        };
        find(&name).into_iter().flat_map(|variant| variant.2).map(member).collect_view().into_any()
    };
    when_shaped(binding, label, Json::is_object, move || {
        let options = crate::widgets::options(variants.iter().map(|variant| (variant.0, variant.1)));
        view! { <Select label options value on_change /> {remount(move || Some(value.get()), members)} }.into_any()
    })
}

/// Drops the members that only the old variant takes, and keeps all others.
fn converted(object: Option<Json>, old: Option<&Variant>, new: &Variant) -> Json {
    let mut object = object.unwrap_or_else(|| json!({}).into());
    let place = |object: &Json, key: &str| spelt(object, "", &format!("/{key}"));
    for (key, ..) in old.into_iter().flat_map(|old| old.2).filter(|member| !new.2.contains(member)) {
        object.remove(&place(&object, key));
    }
    let defaults = new.2.iter().filter(|(key, _, first)| !first.is_empty() && object.member(key).is_none());
    let additions: Vec<_> = defaults.map(|(key, _, first)| (*key, Notation::Any.read(first))).collect();
    for (key, value) in [("type", new.0.into())].into_iter().chain(additions) {
        _ = object.set(&place(&object, key), value);
    }
    object
}

/// Offers what the frequency takes, and anything else for as long as it has a value.
pub fn schedule(binding: Binding, frequency: Binding) -> AnyView {
    let frequency = Memo::new(move |_| Frequency::of(&frequency.value.get()?.to_value()));
    let is_offered =
        move |part: Binding, key| part.value.read().is_some() || frequency.get().is_none_or(|known| known.takes(key));
    when_shaped(binding, "Schedule", Json::is_object, move || {
        let offered = |key: &'static str, control: fn(Binding) -> AnyView| {
            let part = binding.at(format!("/{key}"));
            remount(move || is_offered(part, key).then(String::new), move |_| control(part))
        };
        let days = |days: Binding| {
            view! { <div class="flags">{Vec::from(WEEK_DAYS.map(|day| listing(days, day, &day[..3])))}</div> }
                .into_any()
        };
        let parts = vec![
            offered("hours", |hours| numbers(hours, "At these hours", "Such as 8, 12, 17")),
            offered("minutes", |minutes| numbers(minutes, "At these minutes", "Such as 0, 30")),
            offered("monthDays", |days| numbers(days, "On these days of the month", "Such as 1, 15")),
            offered("weekDays", days),
        ];
        parts.into_any()
    })
}

/// An array of numbers, written with commas. What isn't a number is kept as text, for the validator to point at.
fn numbers(binding: Binding, label: &'static str, placeholder: &'static str) -> AnyView {
    let shown = move || binding.value.get().iter().flat_map(Json::items).map(plain).collect::<Vec<_>>().join(", ");
    let on_change = move |event| {
        let text = event_target_value(&event);
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        let items: Vec<Value> =
            words.map(|word| word.parse::<i64>().map_or_else(|_| word.into(), Value::from)).collect();
        binding.set((!items.is_empty()).then(|| Value::Array(items).into()));
    };
    let control = move || {
        view! { <input aria-label=label placeholder=placeholder prop:value=shown on:change=on_change /> }.into_any()
    };
    part(label, when_shaped(binding, label, Json::is_array, control))
}

pub fn schema(binding: Binding, label: &'static str) -> AnyView {
    let sample = RwSignal::new(None::<String>);
    let generate = move |_| match Json::parse(&sample.get_untracked().unwrap_or_default()) {
        Ok(json) => {
            binding.set(Some(schema_of(&[&json.to_value()]).into()));
            sample.set(None);
        }
        Err(problem) => binding.session.toasts.error(problem.message),
    };
    let ask = move |_| {
        sample.set(Some(binding.session.test_body.get_untracked()));
        focus_soon(".schema-sample textarea");
    };
    view! {
        {any(binding, label, false)}
        <button class="link add" hidden=move || sample.read().is_some() on:click=ask>"Make it from a sample"</button>
        <div class="part schema-sample" hidden=move || sample.read().is_none()>
            <textarea class="mono" rows="6" aria-label="Sample" placeholder="Paste a sample" spellcheck="false"
                prop:value=move || sample.get().unwrap_or_default()
                on:input=move |event| sample.set(Some(event_target_value(&event)))></textarea>
            <div class="row">
                <button class="button small" on:click=generate>"Make the schema"</button>
                <button class="button quiet small" on:click=move |_| sample.set(None)>"Cancel"</button>
            </div>
        </div>
    }
    .into_any()
}
