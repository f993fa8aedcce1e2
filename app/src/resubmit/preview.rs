//! What a resubmit would do, before it is done.

use api::correction::{Correction, Difference};
use api::monitor::Dismissal;
use api::path;
use api::resubmit::{LaterRun, Preview, PreviewAction};
use api::version::Version;
use leptos::prelude::*;

use super::effects::{effects_notice, times};
use crate::canvas::label;
use crate::client::Query;
use crate::format;
use crate::widgets::{Loading, RunAnchor, StatusPill, TextDiff, Time};

#[component]
pub fn PreviewView(preview: Query<Preview>) -> impl IntoView {
    let content = move || match (preview.error(), preview.get()) {
        (Some(error), _) => {
            view! { <p class="notice failed" role="alert"><strong>"This can't be done"</strong>{error.to_string()}</p> }
                .into_any()
        }
        (None, Some(preview)) => plan(&preview),
        (None, None) => view! { <Loading /> }.into_any(),
    };
    view! { <section class="stack plan" aria-label="Preview" aria-busy=move || preview.is_stale().to_string()>{content}</section> }
}

fn plan(preview: &Preview) -> AnyView {
    let kept = preview
        .kept_items
        .iter()
        .map(|kept| view! { <p class="notice">{format!("{}: {kept}.", label(&kept.name))}</p> });
    let stale = (!preview.read_old_body.is_empty()).then(|| {
        let title = "These read the old body, and are reused as they were";
        view! { <div class="notice waiting"><strong>{title}</strong>{names("Read the old body", &preview.read_old_body)}</div> }
    });
    let blocking = (!preview.passes_old_data.is_empty()).then(|| {
        let title = "What runs again may still get old data from these. Start from one of them to change that";
        view! { <div class="notice failed"><strong>{title}</strong>{names("Pass old data on", &preview.passes_old_data)}</div> }
    });
    let group = |title, actions| view! { <div><h3>{title}</h3>{names(title, actions)}</div> };
    let children = [
        ("Child runs that go on", &preview.resumed_children),
        ("Child runs that start again", &preview.restarted_children),
    ];
    let children = children.map(|(title, actions)| (!actions.is_empty()).then(|| group(title, actions)));
    let notices = (
        effects_notice(&preview.effects),
        blocking,
        stale,
        kept.collect_view(),
        corrections_view(&preview.corrections),
    );
    (notices, group("Runs again", &preview.rerun), group("Reused", &preview.reused), children).into_any()
}

fn names(title: &'static str, actions: &[PreviewAction]) -> AnyView {
    if actions.is_empty() {
        return view! { <p class="dim">"Nothing"</p> }.into_any();
    }
    let items = actions.iter().map(|action| view! { <li>{times(label(&action.name), action.count.into())}</li> });
    view! { <ul class="names" aria-label=title>{items.collect_view()}</ul> }.into_any()
}

/// What an operator corrected, with each value before and after.
pub fn corrections_view(corrections: &[Correction]) -> AnyView {
    let difference = |it: &Difference| {
        let (before, after) = (
            it.before.clone().map(|text| view! { <del>{text}</del> }),
            it.after.clone().map(|text| view! { <ins>{text}</ins> }),
        );
        view! { <li><code>{it.pointer.clone()}</code>" "{before}" "{after}</li> }
    };
    let one = |correction: &Correction| {
        let title = match &correction.action {
            Some(action) => format!("Result given for {}", times(label(action), correction.repetitions)),
            None => "Corrected body".to_owned(),
        };
        let more = (correction.omitted > 0).then(|| format!("and {} more", format::number(correction.omitted)));
        let remark = correction.hidden.then(|| "The difference is hidden.".to_owned()).or(more);
        let (name, differences) = (title.clone(), correction.differences.iter().map(difference).collect_view());
        view! {
            <div class="correction" role="group" aria-label=name>
                <h3>{title}</h3>
                <ul>{differences}{remark.map(|remark| view! { <li class="dim">{remark}</li> })}</ul>
            </div>
        }
    };
    corrections.iter().map(one).collect_view().into_any()
}

/// What colleagues have done about the run already.
#[component]
pub fn HandledBefore(preview: Query<Preview>, workflow: String) -> impl IntoView {
    let noted = |note: Option<String>| note.map(|note| format!(": {note}"));
    move || {
        let preview = preview.get()?;
        let later = preview.resubmits.iter().cloned().map(|LaterRun { run, status, by, time, note }| {
            view! { <div><StatusPill status />" "<RunAnchor workflow=workflow.clone() run />{format!(" by {by} at ")}<Time at=time />{noted(note)}</div> }
        });
        let resubmitted = (!preview.resubmits.is_empty()).then(|| {
            view! { <div class="notice waiting" role="alert"><strong>"This run has been resubmitted already"</strong>{later.collect_view()}</div> }
        });
        let dismissed = preview.dismissal.clone().map(|Dismissal { by, time, note }| {
            view! { <p class="notice waiting" role="alert">{format!("Dismissed by {by} at ")}<Time at=time />{noted(note)}</p> }
        });
        Some((resubmitted, dismissed))
    }
}

#[component]
pub fn VersionDifference(workflow: String, old: String, new: String) -> impl IntoView {
    let title = format!("What changed from v{old} to v{new}");
    let read = |version: String| {
        let path = path::version(&workflow, &version);
        Query::<Version>::deferred(move || path.clone())
    };
    let (old, new) = (read(old), read(new));
    let source = |version: Signal<std::sync::Arc<Version>>| version.read().properties.source.clone();
    let diff =
        old.view(move |old| new.view(move |new| view! { <TextDiff old=source(old) new=source(new) /> }.into_any()));
    view! { <section class="field"><span>{title}</span>{diff}</section> }
}
