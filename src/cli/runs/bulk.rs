//! Resubmit, cancel and dismiss: count first, then start an operation and follow it.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use api::bulk::{Count, Kind, Operation, Outcome, Request, RunOutcome, State};
use api::filter::Filter;
use api::path;
use api::resubmit::{Effects, Preview, Resubmit};
use indicatif::{ProgressBar, ProgressStyle};

use super::filter::FilterArgs;
use super::{json_line, preview, show};
use crate::cli::client::Client;
use crate::cli::output::{ask, exit_code, table};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const OUTCOMES_A_PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// Runs by name; or give filters
    #[arg(value_name = "RUN")]
    pub runs: Vec<String>,
    /// Leave this run out of those that the filters match; repeatable
    #[arg(long, value_name = "RUN", conflicts_with = "runs")]
    except: Vec<String>,
    /// Why, for whoever looks at the runs later
    #[arg(long)]
    pub note: Option<String>,
    /// Runs a second [default: one after another, with no pause]
    #[arg(long)]
    pace: Option<f64>,
    /// Only say what would be done
    #[arg(long)]
    pub dry_run: bool,
    /// Don't ask before acting on the runs that filters match, or before repeating an effect
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub filter: FilterArgs,
}

/// `options` are those that only a resubmit has.
pub async fn run(client: &Client, kind: Kind, args: Args, options: Request, json: bool) -> Result<(String, ExitCode)> {
    let filter = Some(args.filter.filter()?).filter(|filter| *filter != Filter::default());
    let runs = Some(args.runs).filter(|runs| !runs.is_empty());
    ensure!(runs.is_some() != filter.is_some(), "give either the names of runs, or filters such as --attention");
    let mut request = Request { runs, filter, except: args.except, note: args.note, pace: args.pace, ..options };

    let must_ask = request.filter.is_some() && !args.yes;
    if args.dry_run || must_ask || kind == Kind::Resubmit {
        let count: Count = client.post(path::bulk(kind), &Request { dry_run: true, ..request.clone() }).await?;
        let described =
            describe(kind, &count, if kind == Kind::Resubmit { sole_preview(client, &request).await } else { None });
        if args.dry_run || (must_ask && count.count == 0) {
            let code = exit_code(args.dry_run || count.refused.is_empty());
            return Ok((if json { json_line(&count)? } else { described }, code));
        }
        eprint!("{described}");
        if must_ask || is_worth_asking(&count.effects, args.yes) {
            confirm()?;
            request.revision = Some(count.revision);
        }
    }

    let started = client.post(path::bulk(kind), &request).await?;
    let operation = with_every_outcome(client, follow(client, started).await?).await?;
    let properties = &operation.properties;
    let missing = properties.outcomes.iter().any(|outcome| outcome.workflow.is_none());
    let complete = properties.status == State::Completed && properties.progress.refused == 0 && !missing;
    let text = if json { json_line(&operation)? } else { report(&operation) };
    Ok((text, exit_code(complete)))
}

fn past_tense(kind: Kind) -> &'static str {
    match kind {
        Kind::Resubmit => "resubmitted",
        Kind::Cancel => "cancelled",
        Kind::Dismiss => "dismissed",
    }
}

/// The whole preview of a run that is named alone. The count says why there is none.
async fn sole_preview(client: &Client, request: &Request) -> Option<Preview> {
    let [name] = request.runs.as_deref()? else { return None };
    let Request { from, actions_to_resubmit, failed_items_only, version, .. } = request.clone();
    let request =
        Resubmit { from, actions_to_resubmit, failed_items_only, version, dry_run: true, ..Resubmit::default() };
    let run = show::find(client, name).await.ok()?;
    client.post(&path::resubmit(&run.properties.run.workflow_name, &run.name), &request).await.ok()
}

fn describe(kind: Kind, count: &Count, sole: Option<Preview>) -> String {
    let mut lines = vec![format!("{} of {} selected would be {}.", count.count, count.selected, past_tense(kind))];
    for (outcome, reasons) in [("skipped", &count.skipped), ("refused", &count.refused)] {
        lines.extend(reasons.iter().map(|reason| format!("{} {outcome}: {}", reason.count, reason.message)));
    }
    if let Some(sole) = sole {
        return preview::text(lines) + &preview::describe(&sole);
    }
    if kind == Kind::Resubmit && count.count > 0 {
        lines.push(format!("{} from the trigger, {} resumed.", count.from_trigger, count.count - count.from_trigger));
        lines.extend(preview::effects(&count.effects));
    }
    preview::text(lines)
}

/// A person who names runs is asked only before an effect is repeated, and a script never.
pub fn is_worth_asking(effects: &Effects, yes: bool) -> bool {
    !yes && !effects.repeated_effects.is_empty() && io::stdin().is_terminal()
}

pub fn confirm() -> Result<()> {
    ensure!(io::stdin().is_terminal(), "nothing was done: add --yes to go ahead");
    ensure!(ask("Go ahead?")?, "nothing was done");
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
