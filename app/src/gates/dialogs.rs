//! Making, changing and deleting a gate.

use api::gate::Gate;
use api::{List, path};
use leptos::prelude::*;
use serde_json::json;
use wdl::GateSettings;

use super::{GATE, Page, find};
use crate::client::{Query, Request, Submission};
use crate::format;
use crate::widgets::{FormDialog, TextField};

#[derive(Clone)]
pub(super) enum Command {
    Create,
    Edit(Gate),
    /// With the limit to offer.
    Resume(Gate, u32),
    Delete(Gate),
}

pub(super) fn open_dialog(page: Page, gates: Query<List<Gate>>, command: Command) -> AnyView {
    let on_close = Callback::new(move |()| page.command.set(None));
    match command {
        Command::Create => create(page, gates, on_close),
        Command::Edit(gate) => edit(gate, on_close),
        Command::Resume(gate, limit) => resume(gate, limit, on_close),
        Command::Delete(gate) => delete(page, gates, gate.name, on_close),
    }
}

/// A gate's settings as they are typed, and the request that saves them.
#[derive(Clone, Copy)]
struct Form {
    limit: RwSignal<String>,
    count: RwSignal<String>,
    per: RwSignal<String>,
    hosts: RwSignal<String>,
    mistake: RwSignal<Option<String>>,
    submission: Submission,
}

impl Form {
    fn of(GateSettings { limit, rate, hosts }: GateSettings) -> Self {
        let (count, per) = rate.map(|rate| (rate.count.to_string(), rate.per)).unwrap_or_default();
        Self {
            limit: RwSignal::new(limit.to_string()),
            count: RwSignal::new(count),
            per: RwSignal::new(per),
            hosts: RwSignal::new(hosts.join(", ")),
            mistake: RwSignal::new(None),
            submission: Submission::begin(),
        }
    }

    fn settings(self) -> Result<GateSettings, String> {
        let [limit, count, per, hosts] =
            [self.limit, self.count, self.per, self.hosts].map(|field| field.get_untracked().trim().to_owned());
        let hosts: Vec<_> = hosts.split([',', ' ']).filter(|host| !host.is_empty()).collect();
        let mut settings = json!({ "limit": limit.parse::<u32>().ok(), "hosts": hosts });
        if !count.is_empty() || !per.is_empty() {
            settings["rate"] = json!({ "count": count.parse::<u32>().ok(), "per": per });
        }
        GateSettings::from_value(&settings)
    }

    fn save(self, name: &str, then: impl FnOnce() + 'static) {
        let settings = self.settings();
        self.mistake.set(settings.clone().err());
        if let Ok(settings) = settings {
            self.submission.send(Request::put(path::gate(name)).json(&settings), |_| then());
        }
    }

    fn refusal(self) -> Signal<Option<String>> {
        let refusal = self.submission.refusal();
        Signal::derive(move || self.mistake.get().or_else(|| refusal.get()))
    }

    fn fields(self) -> AnyView {
        view! {
            <TextField label="Limit" value=self.limit
                help="How many calls may be in flight at once. A change applies at once, and 0 pauses the gate." />
            <div class="columns">
                <TextField label="Rate" value=self.count help="How many calls may begin in each period. Optional." />
                <TextField label="Per" value=self.per help="The rate's period, such as 1s, 5m or 1h." />
            </div>
            <TextField label="Hosts" value=self.hosts
                help="Calls to these pass the gate without naming it. Such as erp.example.com, 10.0.0.7:8080." />
        }
        .into_any()
    }
}

fn create(page: Page, gates: Query<List<Gate>>, on_close: Callback<()>) -> AnyView {
    let (form, name) = (Form::of(GateSettings { limit: 1, ..GateSettings::default() }), RwSignal::new(String::new()));
    let on_submit = move |()| {
        let name = name.get_untracked().trim().to_owned();
        if !wdl::is_workflow_name(&name) {
            form.mistake.set(Some(format!("A gate is named like a workflow. {}", wdl::WORKFLOW_NAME_RULE)));
        } else if let Some(taken) = untrack(|| gates.get()).and_then(|gates| find(&gates.value, &name)) {
            form.mistake.set(Some(format!("There is already a gate named {}.", taken.name)));
        } else {
            form.save(&name.clone(), move || {
                page.params.set(&[(GATE, &name)]);
                on_close.run(());
            });
        }
    };
    view! {
        <FormDialog title="New gate" label="Create" refusal=form.refusal() on_submit on_close>
            <TextField label="Name" value=name help="An action passes the gate by this name." />
            {form.fields()}
        </FormDialog>
    }
    .into_any()
}

fn edit(Gate { name, properties, .. }: Gate, on_close: Callback<()>) -> AnyView {
    let (form, title) = (Form::of(properties.settings), format!("Edit {name}"));
    let on_submit = move |()| form.save(&name, move || on_close.run(()));
    view! { <FormDialog title label="Save" refusal=form.refusal() on_submit on_close>{form.fields()}</FormDialog> }
        .into_any()
}

fn resume(Gate { name, properties, .. }: Gate, limit: u32, on_close: Callback<()>) -> AnyView {
    let (form, title) = (Form::of(GateSettings { limit, ..properties.settings }), format!("Resume {name}"));
    let on_submit = move |()| form.save(&name, move || on_close.run(()));
    view! {
        <FormDialog title label="Resume" refusal=form.refusal() on_submit on_close>
            <TextField label="Limit" value=form.limit help="How many calls may be in flight at once." />
        </FormDialog>
    }
    .into_any()
}

fn delete(page: Page, gates: Query<List<Gate>>, name: String, on_close: Callback<()>) -> AnyView {
    let (submission, title, name) = (Submission::begin(), format!("Delete {name}?"), StoredValue::new(name));
    let waiting = Memo::new(move |_| {
        gates.get().and_then(|gates| find(&gates.value, &name.read_value())).map_or(0, |gate| gate.properties.waiting)
    });
    let on_submit = move |()| {
        // It forces only when it has warned. Otherwise the server refuses if a waiter has just come.
        let request = Request::delete(path::delete_gate(&name.read_value(), waiting.get_untracked() > 0));
        submission.send(request, move |_| {
            let asked = untrack(|| page.params.get(GATE));
            if asked.is_some_and(|asked| asked.to_lowercase() == name.read_value().to_lowercase()) {
                page.params.replace(&[(GATE, "")]);
            }
            on_close.run(());
        });
    };
    let warning = move || {
        let calls = format::count(Some(waiting.get()).filter(|waiting| *waiting > 0)?, "call");
        Some(
            view! { <p class="notice waiting" role="status">{format!("This also applies to the {calls} waiting now.")}</p> },
        )
    };
    view! {
        <FormDialog title label="Delete" refusal=submission.refusal() on_submit on_close>
            <p>"Calls that name this gate will fail with GateNotFound. Calls that came by host will go on with no limit."</p>
            {warning}
        </FormDialog>
    }
    .into_any()
}
