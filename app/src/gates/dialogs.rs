//! Making, changing, resuming and deleting a gate.

use api::gate::{Gate, Resume};
use api::{List, path};
use leptos::prelude::*;
use serde_json::json;
use wdl::GateSettings;

use super::{GATE, Page, find};
use crate::client::{Request, Submission, field_of};
use crate::format;
use crate::widgets::{FormDialog, TextField};

/// A gate's settings as they are typed, and the request that saves them.
#[derive(Clone, Copy)]
struct Form {
    limit: RwSignal<String>,
    count: RwSignal<String>,
    per: RwSignal<String>,
    hosts: RwSignal<String>,
}

impl Form {
    fn of<T: Send + Sync + 'static>(shown: ReadSignal<T>, settings: fn(&T) -> &GateSettings) -> Self {
        let field = |read: fn(&GateSettings) -> String| field_of(shown, move |shown| read(settings(shown)));
        Self {
            limit: field(|settings| settings.limit.to_string()),
            count: field(|settings| settings.rate.as_ref().map(|rate| rate.count.to_string()).unwrap_or_default()),
            per: field(|settings| settings.rate.as_ref().map(|rate| rate.per.clone()).unwrap_or_default()),
            hosts: field(|settings| settings.hosts.join(", ")),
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

    /// The request that saves the gate. Without an `etag`, it only makes a new one.
    fn request(self, name: &str, etag: Option<&str>) -> Result<Request, String> {
        Ok(Request::put(path::gate(name)).json(&self.settings()?).expecting(etag))
    }

    fn fields(self) -> AnyView {
        view! {
            <TextField label="Limit" value=self.limit
                help="How many calls may be in flight at once. A change applies at once." />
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

pub(super) fn create(page: Page, on_close: Callback<()>) -> AnyView {
    let (gates, submission) = (page.gates, Submission::begin());
    let (defaults, _) = signal(GateSettings { limit: 1, ..GateSettings::default() });
    let (form, name) = (Form::of(defaults, |settings| settings), RwSignal::new(String::new()));
    // A gate that has come since is left to the server: it may be from a try of this dialog whose reply was lost.
    let known = untrack(|| gates.get());
    let on_submit = move |()| {
        let name = name.get_untracked().trim().to_owned();
        let is_in = |gates: Option<&List<Gate>>| find(&gates?.value, &name);
        let request = if !wdl::is_workflow_name(&name) {
            Err(format!("A gate is named like a workflow. {}", wdl::WORKFLOW_NAME_RULE))
        } else if let Some(taken) = is_in(known.as_deref()).and(is_in(untrack(|| gates.get()).as_deref())) {
            Err(format!("There is already a gate named {}.", taken.name))
        } else {
            form.request(&name, None)
        };
        submission.send_checked(request, move |_| {
            page.params.set(&[(GATE, &name)]);
            on_close.run(());
        });
    };
    view! {
        <FormDialog title="New gate" label="Create" submission on_submit on_close>
            <TextField label="Name" value=name help="An action passes the gate by this name." />
            {form.fields()}
        </FormDialog>
    }
    .into_any()
}

pub(super) fn edit(page: Page, gate: Gate, on_close: Callback<()>) -> AnyView {
    let (submission, shown) = Submission::about(gate);
    let form = Form::of(shown, |gate| &gate.properties.settings);
    let title = format!("Edit {}", shown.read_untracked().name);
    let on_submit = move |()| {
        let Gate { name, properties, .. } = shown.get_untracked();
        submission.send_checked(form.request(&name, Some(&properties.etag)), move |_| on_close.run(()));
    };
    let pause = move || {
        let gate = find(&page.gates.get()?.value, &shown.read().name)?.properties;
        let text = match gate.settings.limit {
            0 => "Its limit is 0 now, which pauses it.",
            _ => "The gate is paused, and stays so when you save.",
        };
        gate.paused.then_some(text)
    };
    let pause = Memo::new(move |_| pause());
    view! {
        <FormDialog title label="Save" submission on_submit on_close>
            {form.fields()}
            {move || pause.get().map(|text| view! { <p class="notice" role="status">{text}</p> })}
        </FormDialog>
    }
    .into_any()
}

/// Asks for a limit, for a gate that has none to go back to.
pub(super) fn resume(gate: Gate, on_close: Callback<()>) -> AnyView {
    let (submission, shown) = Submission::about(gate);
    let limit = field_of(shown, |gate| gate.properties.settings.limit.max(1).to_string());
    let title = format!("Resume {}", shown.read_untracked().name);
    let on_submit = move |()| {
        let limit = limit.get_untracked().trim().parse().ok().filter(|limit| *limit > 0);
        let limit = limit.ok_or_else(|| "The limit must be a whole number from 1 up.".to_owned());
        let request = limit.map(|limit| resuming(&shown.read_untracked(), Some(limit)));
        submission.send_checked(request, move |_| on_close.run(()));
    };
    view! {
        <FormDialog title label="Resume" submission on_submit on_close>
            <TextField label="Limit" value=limit
                help="How many calls may be in flight at once. This gate has no earlier limit to go back to." />
        </FormDialog>
    }
    .into_any()
}

pub(super) fn resuming(gate: &Gate, limit: Option<u32>) -> Request {
    Request::post(path::resume_gate(&gate.name)).json(&Resume { limit }).expecting(Some(&gate.properties.etag))
}

pub(super) fn delete(page: Page, gate: Gate, on_close: Callback<()>) -> AnyView {
    let (submission, shown) = Submission::about(gate);
    let title = format!("Delete {}?", shown.read_untracked().name);
    let on_submit = move |()| {
        let Gate { name, properties, .. } = shown.get_untracked();
        let request = Request::delete(path::delete_gate(&name, properties.waiting));
        submission.send(request.expecting(Some(&properties.etag)), move |_| {
            let asked = untrack(|| page.params.get(GATE));
            if asked.is_some_and(|asked| asked.to_lowercase() == name.to_lowercase()) {
                page.params.replace(&[(GATE, "")]);
            }
            on_close.run(());
        });
    };
    let by_host = move || match &shown.read().properties.settings.hosts[..] {
        [] => None,
        hosts => Some(format!(" Calls to {} will go on with no limit.", hosts.join(", "))),
    };
    let warning = move || {
        let calls = format::count(Some(shown.read().properties.waiting).filter(|waiting| *waiting > 0)?, "call");
        Some(
            view! { <p class="notice waiting" role="status">{format!("This also applies to the {calls} waiting now.")}</p> },
        )
    };
    view! {
        <FormDialog title label="Delete" submission on_submit on_close>
            <p>"Calls that name this gate will fail with GateNotFound."{by_host}</p>
            {warning}
        </FormDialog>
    }
    .into_any()
}
