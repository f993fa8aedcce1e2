use anyhow::Result;
use api::monitor::{ListedProperties, ListedRun};
use api::run::RunProperties;
use api::{List, path};

use super::filter::FilterArgs;
use super::json_line;
use crate::cli::client::Client;
use crate::cli::output::{table, time, took};

const HEADINGS: [&str; 7] = ["RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", "TRACKING ID", "REASON"];

#[derive(clap::Args)]
pub struct Args {
    /// How many runs to list
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    filter: FilterArgs,
}

pub async fn run(client: &Client, args: Args, json: bool) -> Result<String> {
    let filter = args.filter.filter()?;
    let mut runs: Vec<ListedRun> = Vec::new();
    let mut more = true;
    while more && runs.len() < args.limit {
        let after = runs.last().map(|run| run.name.as_str());
        let page: List<ListedRun> = client.get(&path::search(&filter, after, args.limit - runs.len())).await?;
        more = page.next_link.is_some();
        runs.extend(page.value);
    }
    if json {
        return runs.iter().map(json_line).collect();
    }
    if runs.is_empty() {
        return Ok("No runs match.\n".into());
    }
    let rows = table([HEADINGS.map(String::from)].into_iter().chain(runs.iter().map(row)));
    Ok(if more { rows + "There are more: raise --limit to see them.\n" } else { rows })
}

fn row(listed: &ListedRun) -> [String; 7] {
    let run = &listed.properties.run;
    let tracking_id = Some(&run.correlation.client_tracking_id).filter(|id| **id != listed.name);
    [
        listed.name.clone(),
        workflow(run),
        status(&listed.properties),
        time(run.start_time),
        took(Some(run.start_time), run.end_time),
        tracking_id.cloned().unwrap_or_default(),
        reason(run).unwrap_or_default(),
    ]
}

pub fn workflow(run: &RunProperties) -> String {
    format!("{} {}{}", run.workflow_name, if run.is_test { "" } else { "v" }, run.workflow.name)
}

pub fn status(listed: &ListedProperties) -> String {
    match listed.run.disposition {
        Some(disposition) => format!("{} ({disposition:?})", listed.run.status),
        None => listed.run.status.to_string(),
    }
}

pub fn reason(run: &RunProperties) -> Option<String> {
    let failure = run.failure.as_ref().map(|failure| format!("{}: {}", failure.action, failure.message));
    let error = || run.error.as_ref().map(|error| error.message.clone());
    failure.or_else(error).or_else(|| run.waiting_for.as_ref().map(|waiting| waiting.message.clone()))
}
