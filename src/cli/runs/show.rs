use anyhow::{Context, Result};
use api::action::ActionProperties;
use api::correction::Correctable;
use api::filter::Filter;
use api::monitor::ListedRun;
use api::run::{Cancellation, QueuePlace, Run};
use api::{List, path};

use super::{json_line, list, preview};
use crate::cli::client::Client;
use crate::cli::output::{table, time, times, took};

#[derive(clap::Args)]
pub struct Args {
    /// The run's name
    run: String,
    /// Print only the trigger's body, to correct for `runs resubmit --body`
    #[arg(long)]
    body: bool,
}

pub async fn run(client: &Client, args: Args, json: bool) -> Result<String> {
    let listed = find(client, &args.run).await?;
    if args.body {
        let found: Correctable =
            client.get(&path::correctable(&listed.properties.run.workflow_name, &listed.name)).await?;
        let body = found.body.context("the run's body is secured, so it can only be replaced whole")?;
        return Ok(if found.is_json { body + "\n" } else { body });
    }
    let run: Run = client.get(&path::with_query(listed.id.clone(), [("$expand", "properties/actions")])).await?;
    if json {
        return json_line(&run);
    }
    let queue = run.properties.waiting_for.and_then(|waiting| waiting.queue);
    let mut actions: Vec<_> = run.properties.actions.unwrap_or_default().into_iter().collect();
    actions.sort_by_key(|(_, action)| (action.start_time.is_none(), action.start_time));
    let headings = ["ACTION", "STATUS", "TOOK", "DETAIL"].map(String::from);
    Ok(summary(&listed, queue, run.properties.cancellation)
        + "\n"
        + &table([headings].into_iter().chain(actions.into_iter().map(action_row))))
}

/// Later runs may have the name as their tracking id, so the search starts at the run itself.
pub async fn find(client: &Client, name: &str) -> Result<ListedRun> {
    let run: store::RunId = name.parse().with_context(|| format!("'{name}'"))?;
    let filter = Filter { q: Some(name.into()), ..Filter::default() };
    let just_after = store::RunId(run.0.saturating_add(1)).to_string();
    let page: List<ListedRun> = client.get(&path::search(&filter, Some(&just_after), 1)).await?;
    let found = page.value.into_iter().find(|listed| listed.name.eq_ignore_ascii_case(name));
    found.with_context(|| format!("there is no run {name}: it may have expired"))
}

fn summary(listed: &ListedRun, queue: Option<QueuePlace>, cancellation: Option<Cancellation>) -> String {
    let run = &listed.properties.run;
    let lineage = &run.lineage;
    let noted = |text: String, note: &Option<String>| note.iter().fold(text, |text, note| format!("{text}: {note}"));
    let resubmit_of = lineage.parent.as_ref().zip(lineage.by.as_ref());
    let dismissal = listed.properties.dismissal.as_ref();
    let facts = [
        ("Run", Some(listed.name.clone())),
        ("Workflow", Some(list::workflow(run))),
        ("Status", Some(list::status(&listed.properties))),
        ("Reason", list::reason(run)),
        ("Queue", queue.map(|QueuePlace { gate, place }| format!("place {place} at the gate {gate}"))),
        ("Started", Some(time(run.start_time))),
        ("Took", Some(took(Some(run.start_time), run.end_time))),
        ("Tracking id", Some(run.correlation.client_tracking_id.clone())),
        ("Called by", run.caller.as_ref().map(|caller| format!("{} of {}", caller.run, caller.workflow))),
        ("Resubmit of", resubmit_of.map(|(parent, by)| noted(format!("{parent}, by {by}"), &lineage.note))),
        ("Corrected", Some(lineage.corrections.iter().flat_map(preview::correction).collect::<Vec<_>>().join("; "))),
        ("Cancelled", cancellation.map(|cancellation| noted(format!("by {}", cancellation.by), &cancellation.note))),
        ("Resubmitted as", Some(lineage.children.join(", "))),
        ("Dismissed", dismissal.map(|dismissal| noted(format!("by {}", dismissal.by), &dismissal.note))),
        ("Kept until", run.expiry_time.map(time).or(run.kept_until().map(str::to_owned))),
    ];
    table(facts.into_iter().filter_map(|(name, fact)| Some([name.into(), fact.filter(|fact| !fact.is_empty())?])))
}

fn action_row((name, action): (String, ActionProperties)) -> [String; 4] {
    let details = [
        action.reused.then(|| "reused".into()),
        action
            .iteration_count
            .or(action.repetition_count)
            .map(|count| times(count, action.failed_repetition_count.unwrap_or(0))),
        action.error.map(|error| error.message),
    ];
    let detail = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
    [name, action.status.to_string(), took(action.start_time, action.end_time), detail]
}
