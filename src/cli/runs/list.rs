use std::num::NonZeroUsize;

use anyhow::Result;
use api::monitor::{ListedProperties, ListedRun};
use api::run::RunProperties;
use api::{List, path};

use super::filter::FilterArgs;
use super::{json_line, print};
use crate::cli::client::Client;
use crate::cli::output::{MORE, table, time, took};

const HEADINGS: [&str; 7] = ["RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", "TRACKING ID", "REASON"];

const TABLE_ROWS: usize = 50;
const LARGEST_PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// How many runs to list [default: 50, or all with --json]
    #[arg(long, short = 'n')]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    filter: FilterArgs,
}

/// Gives the table. JSON is printed a page at a time instead, since it may be the whole history.
pub async fn run(client: &Client, args: Args, json: bool) -> Result<String> {
    let filter = args.filter.filter()?;
    let mut wanted = args.limit.map_or(if json { usize::MAX } else { TABLE_ROWS }, NonZeroUsize::get);
    let (mut rows, mut after, mut more) = (Vec::new(), None, true);
    while more && wanted > 0 {
        let address = path::search(&filter, after.as_deref(), wanted.min(LARGEST_PAGE));
        let page: List<ListedRun> = client.get(&address).await?;
        (more, wanted) = (page.next_link.is_some(), wanted.saturating_sub(page.value.len()));
        after = page.value.last().map(|run| run.name.clone());
        if !json {
            rows.extend(page.value.iter().map(row));
        } else if print(&page.value.iter().map(json_line).collect::<Result<String>>()?)?.is_break() {
            return Ok(String::new());
        }
    }
    if json {
        if more {
            eprintln!("{MORE}");
        }
        return Ok(String::new());
    }
    if rows.is_empty() {
        return Ok("No runs match.\n".into());
    }
    let rows = table([HEADINGS.map(String::from)].into_iter().chain(rows));
    Ok(if more { format!("{rows}{MORE}\n") } else { rows })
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
    failure
        .or_else(error)
        .or_else(|| run.waiting_for.as_ref().map(|waiting| format!("Waiting for {}", waiting.message)))
}
