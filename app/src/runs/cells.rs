//! What a list says about one run.

use api::monitor::{Dismissal, FailedChild, ListedProperties, ListedRun};
use api::run::{Disposition, RunProperties};
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Status;

use crate::canvas::label;
use crate::format;
use crate::widgets::{Clipped, Icon, RunAnchor, StatusPill, Time, status_label};

pub fn cells(ListedRun { name, properties: listed, .. }: ListedRun) -> AnyView {
    let run = &listed.run;
    let (workflow, version) = (run.workflow_name.clone(), format::version(&run.workflow.name));
    let tracking_id = Some(run.correlation.client_tracking_id.clone()).filter(|id| *id != name);
    let (status, start_time, took) = (run.status, run.start_time, took(run));
    let (disposition, reason, lineage) = (run.disposition.map(disposition_pill), reason(run), lineage(&listed));
    let waits = (status == Status::Running && run.waiting_for.is_some())
        .then(|| view! { <StatusPill status=Status::Waiting text="" /> });
    let children = failed_children(&listed);
    let (href, title, anchor_workflow) = (api::path::run(&workflow, &name), workflow.clone(), workflow.clone());
    view! {
        <td class="status"><StatusPill status />{waits}{disposition}</td>
        <td class="workflow">
            <div class="row"><a class="clip" href=href title=title tabindex="-1">{workflow}</a><span class="dim">{version}</span></div>
        </td>
        <td class="name"><RunAnchor workflow=anchor_workflow run=name /></td>
        <td class="tracking mono">{tracking_id.map(|text| view! { <Clipped text /> })}</td>
        <td class="reason">{reason.map(|text| view! { <div>{text}</div> })}{children}</td>
        <td class="lineage">{lineage}</td>
        <td class="started dim"><Time at=start_time relative=true /></td>
        <td class="took number dim">{took}</td>
    }
    .into_any()
}

pub fn took(run: &RunProperties) -> Option<String> {
    run.end_time.map(|end| format::elapsed(run.start_time, end))
}

pub fn disposition_pill(disposition: Disposition) -> AnyView {
    let (icon, text) = match disposition {
        Disposition::Resubmitted => (icons::LuRotateCw, "Resubmitted"),
        Disposition::Dismissed => (icons::LuBellOff, "Dismissed"),
    };
    view! { <span class="pill neutral disposition" title=text><Icon icon /><span>{text}</span></span> }.into_any()
}

fn reason(run: &RunProperties) -> Option<String> {
    let failure = run.failure.as_ref().map(|failure| format!("{}: {}", label(&failure.action), failure.message));
    let error = || run.error.as_ref().map(|error| error.message.clone());
    failure
        .or_else(error)
        .or_else(|| run.waiting_for.as_ref().map(|waiting| format!("Waiting for {}", waiting.message)))
}

fn failed_children(listed: &ListedProperties) -> AnyView {
    let child = |FailedChild { link, action, .. }: FailedChild| {
        let text = action.map_or(link.workflow.clone(), |action| format!("{} at {}", link.workflow, label(&action)));
        view! {
            <div class="row child">
                <Icon icon=icons::LuCornerDownRight />
                <RunAnchor workflow=link.workflow run=link.run />
                <span>{text}</span>
            </div>
        }
    };
    let others = listed.failed_child_count.saturating_sub(listed.failed_children.len() as u64);
    let others =
        (others > 0).then(|| view! { <div class="child">{format!("and {} more", format::number(others))}</div> });
    (listed.failed_children.iter().cloned().map(child).collect_view(), others).into_any()
}

fn lineage(listed: &ListedProperties) -> Option<AnyView> {
    if let Some(Dismissal { by, note, .. }) = listed.dismissal.clone() {
        let text = note.map_or_else(|| format!("dismissed by {by}"), |note| format!("dismissed: {note}"));
        return Some(view! { <span class="dim"><Clipped text /></span> }.into_any());
    }
    let (icon, run, text) = match (&listed.latest_resubmit, &listed.run.lineage.parent) {
        (Some(next), _) => {
            let text = format!("{} {}", format::short_id(&next.run), status_label(next.status).to_lowercase());
            (icons::LuArrowRight, &next.run, text)
        }
        (None, Some(parent)) => (icons::LuCornerDownRight, parent, format!("resubmit of {}", format::short_id(parent))),
        (None, None) => return None,
    };
    let href = api::path::run(&listed.run.workflow_name, run);
    Some(view! { <a href=href><Icon icon />" "{text}</a> }.into_any())
}
