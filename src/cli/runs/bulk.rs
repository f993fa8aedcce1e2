//! Resubmit, cancel and dismiss: count first, then start an operation and follow it.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use api::bulk::{Count, Kind, Operation, Outcome, Request, RunOutcome, State};
use api::filter::Filter;
use api::path;
use api::resubmit::{ActionName, StartFrom};
use indicatif::{ProgressBar, ProgressStyle};

use super::filter::FilterArgs;
use super::json_line;
use crate::cli::client::Client;
use crate::cli::output::table;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const OUTCOMES_A_PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// Runs by name; or give filters
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Leave this run out of those that the filters match; repeatable
    #[arg(long, value_name = "RUN", conflicts_with = "runs")]
    except: Vec<String>,
    /// Why, for whoever looks at the runs later
    #[arg(long)]
    note: Option<String>,
    /// Runs a second [default: one after another, with no pause]
    #[arg(long)]
    pace: Option<f64>,
    /// Only count the runs
    #[arg(long)]
    dry_run: bool,
    /// Don't ask before acting on the runs that filters match
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(clap::Args)]
pub struct ResubmitArgs {
    /// trigger, checkpoint or failure [default: trigger]
    #[arg(long, value_parser = start_from)]
    from: Option<StartFrom>,
    /// Run again from this action; repeatable
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    from_action: Vec<String>,
    /// latest, original or a number [default: latest from the trigger, else original]
    #[arg(long)]
    version: Option<String>,
    /// Also runs that were resubmitted or dismissed before
    #[arg(long)]
    include_handled: bool,
    /// Also child runs whose failed parent is selected
    #[arg(long)]
    include_children: bool,
    #[command(flatten)]
    args: Args,
}

fn start_from(text: &str) -> serde_json::Result<StartFrom> {
    serde_json::from_value(text.into())
}

/// The shared arguments, and a request that holds the rest.
pub struct Order(Args, Request);

impl From<Args> for Order {
    fn from(args: Args) -> Self {
        Self(args, Request::default())
    }
}

impl From<ResubmitArgs> for Order {
    fn from(
        ResubmitArgs { from, from_action, version, include_handled, include_children, args }: ResubmitArgs,
    ) -> Self {
        let actions_to_resubmit = from_action.into_iter().map(|name| ActionName { name }).collect();
        Self(
            args,
            Request { from, actions_to_resubmit, version, include_handled, include_children, ..Request::default() },
        )
    }
}

pub async fn run(client: &Client, kind: Kind, Order(args, options): Order, json: bool) -> Result<(String, ExitCode)> {
    let filter = Some(args.filter.filter()?).filter(|filter| *filter != Filter::default());
    let runs = Some(args.runs).filter(|runs| !runs.is_empty());
    ensure!(runs.is_some() != filter.is_some(), "give either the names of runs, or filters such as --attention");
    let mut request = Request { runs, filter, except: args.except, note: args.note, pace: args.pace, ..options };

    if args.dry_run || (request.filter.is_some() && !args.yes) {
        // What is agreed to must not grow while the question waits.
        if let Some(filter) = &mut request.filter {
            filter.until.get_or_insert_with(jiff::Timestamp::now);
        }
        let count: Count = client.post(path::bulk(kind), &Request { dry_run: true, ..request.clone() }).await?;
        if args.dry_run || count.count == 0 {
            return Ok((if json { json_line(&count)? } else { describe(kind, &count) }, ExitCode::SUCCESS));
        }
        confirm(kind, &count)?;
    }

    let started = client.post(path::bulk(kind), &request).await?;
    let operation = with_every_outcome(client, follow(client, started).await?).await?;
    let properties = &operation.properties;
    let missing = properties.outcomes.iter().any(|outcome| outcome.workflow.is_none());
    let complete = properties.status == State::Completed && properties.progress.refused == 0 && !missing;
    let text = if json { json_line(&operation)? } else { report(&operation) };
    Ok((text, if complete { ExitCode::SUCCESS } else { ExitCode::FAILURE }))
}

fn past_tense(kind: Kind) -> &'static str {
    match kind {
        Kind::Resubmit => "resubmitted",
        Kind::Cancel => "cancelled",
        Kind::Dismiss => "dismissed",
    }
}

fn describe(kind: Kind, count: &Count) -> String {
    let head = format!("{} of {} selected would be {}.\n", count.count, count.selected, past_tense(kind));
    count.skipped.iter().fold(head, |text, skipped| format!("{text}{} skipped: {}\n", skipped.count, skipped.message))
}

fn confirm(kind: Kind, count: &Count) -> Result<()> {
    eprint!("{}", describe(kind, count));
    ensure!(io::stdin().is_terminal(), "nothing was done: add --yes to go ahead");
    eprint!("Go ahead? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was done");
    }
    Ok(())
}

/// Shows progress until the operation ends. Ctrl-C stops it.
async fn follow(client: &Client, mut operation: Operation) -> Result<Operation> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left (Ctrl-C stops)")?;
    let bar = ProgressBar::new(operation.properties.progress.total).with_style(style);
    let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
    while operation.properties.status == State::Running {
        let progress = operation.properties.progress;
        bar.set_position(progress.total - progress.pending);
        operation = match tokio::time::timeout(POLL_INTERVAL, &mut interrupted).await {
            Ok(_) => client.post(&path::stop(&operation.name), &()).await?,
            Err(_) => client.get(&path::outcomes(&operation.name, None, None, 1)).await.map_err(|error| {
                error.context(format!("operation {} goes on in the server, and after a restart", operation.name))
            })?,
        };
    }
    bar.finish_and_clear();
    Ok(operation)
}

async fn with_every_outcome(client: &Client, mut operation: Operation) -> Result<Operation> {
    let mut outcomes: Vec<RunOutcome> = Vec::new();
    loop {
        let after = outcomes.last().map(|outcome| outcome.run.as_str());
        operation = client.get(&path::outcomes(&operation.name, None, after, OUTCOMES_A_PAGE)).await?;
        outcomes.append(&mut operation.properties.outcomes);
        if operation.properties.next_link.is_none() {
            operation.properties.outcomes = outcomes;
            return Ok(operation);
        }
    }
}

fn report(operation: &Operation) -> String {
    let properties = &operation.properties;
    let (done, progress) = (past_tense(properties.kind), properties.progress);
    let row = |outcome: &RunOutcome| {
        let reason = outcome.reason.as_ref().map_or("", |reason| &reason.message);
        let result = match (outcome.outcome, &outcome.new_run) {
            (Outcome::Done, Some(new_run)) => format!("{done} as {new_run}"),
            (Outcome::Done, None) => done.to_owned(),
            (Outcome::Skipped, _) => format!("skipped: {reason}"),
            (Outcome::Refused, _) => format!("refused: {reason}"),
            (Outcome::Pending, _) => return None,
        };
        Some([outcome.run.clone(), outcome.workflow.clone().unwrap_or_default(), result])
    };
    let rows = table(properties.outcomes.iter().filter_map(row));
    let stopped =
        if progress.pending > 0 { format!(" Stopped with {} to go.", progress.pending) } else { String::new() };
    format!("{rows}{} {done}, {} skipped, {} refused.{stopped}\n", progress.done, progress.skipped, progress.refused)
}
