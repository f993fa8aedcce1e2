//! `millrace workers`: who shares the work, and taking one of them out of service.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use api::worker::{Drain, State, Worker, WorkerProperties};
use api::{List, path};
use app::format;
use jiff::Timestamp;

use super::client::{Client, ServerArgs};
use super::output::{print, print_list, printable, time};
use super::serve::duration;

const HEADINGS: [&str; 9] = ["WORKER", "STATE", "VERSION", "LAST HEARTBEAT", "CPU", "MEMORY", "BUDGET", "JOBS", "RUNS"];
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    server: ServerArgs,
    /// Print a line of JSON per worker, as the HTTP API gives it
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a worker take no new work, and hand its runs to the others
    Drain(DrainArgs),
    /// Make a draining or drained worker take work again
    Activate {
        /// The worker's name
        name: String,
    },
}

#[derive(clap::Args)]
struct DrainArgs {
    /// The worker's name
    #[arg(required_unless_present = "least_busy")]
    name: Option<String>,
    /// Drain the active worker that has least to do
    #[arg(long, conflicts_with = "name")]
    least_busy: bool,
    /// How long work in flight may go on, such as 30s or 8h [default: the server's --drain-time]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time: Option<Duration>,
    /// Show progress, and end only when the worker is drained
    #[arg(long)]
    wait: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let client = args.server.client()?;
    let workers = match &args.command {
        None => list(&client).await?,
        Some(Command::Drain(order)) => vec![drain(&client, order).await?],
        Some(Command::Activate { name }) => vec![client.post(&path::activate(name), &()).await?],
    };
    if args.command.is_some() && !args.json {
        print(workers.iter().map(standing))
    } else {
        print_list(&workers, args.json, HEADINGS, row)
    }
}

async fn list(client: &Client) -> Result<Vec<Worker>> {
    Ok(client.get::<List<Worker>>(path::WORKERS).await?.value)
}

async fn drain(client: &Client, args: &DrainArgs) -> Result<Worker> {
    let mut active = list(client).await?;
    active.retain(|worker| worker.properties.state == State::Active);
    let least_busy = active.first().map(|worker| &worker.name);
    let name = args.name.as_ref().or(least_busy).context("no worker is active")?;
    let order = Drain { time: args.time.map(|time| format!("{}ms", time.as_millis())) };
    let worker: Worker = client.post(&path::drain(name), &order).await?;
    if matches!(&active[..], [last] if last.name == worker.name) {
        eprintln!("warning: no other worker is active, so nothing runs until one is started or activated");
    }
    if worker.properties.state == State::Draining && worker.properties.stateless_runs > 0 {
        let runs = format::count(worker.properties.stateless_runs, "stateless run");
        eprintln!("warning: {runs} can't move to another worker, and will be cut short if still open at the deadline");
    }
    if args.wait { until_drained(client, worker).await } else { Ok(worker) }
}

/// Prints a line whenever there is news, which suits a deployment's log as well as a terminal.
async fn until_drained(client: &Client, mut worker: Worker) -> Result<Worker> {
    let name = printable(&worker.name);
    let mut told = String::new();
    loop {
        match worker.properties.state {
            State::Drained => return Ok(worker),
            State::Active => bail!("{name} was activated or restarted before it had drained"),
            State::Lost => bail!("{name} went silent before it had drained; other workers take over its runs"),
            State::Draining => {}
        }
        let news = standing(&worker);
        if news != told {
            eprintln!("{news}");
            told = news;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        worker = client.get(&worker.id).await.with_context(|| format!("cannot tell whether {name} has drained"))?;
    }
}

fn standing(Worker { name, properties, .. }: &Worker) -> String {
    let name = printable(name);
    match properties.state {
        State::Active => format!("{name} is active."),
        State::Drained => format!("{name} is drained."),
        State::Lost => format!("{name} is lost."),
        State::Draining => format!(
            "{name} is draining{}: {} in flight, {} held.",
            properties.drain_deadline.map(|at| format!(" until {} at the latest", time(at))).unwrap_or_default(),
            format::count(properties.jobs_in_flight, "job"),
            format::count(properties.runs_held, "run"),
        ),
    }
}

fn row(Worker { name, properties, .. }: &Worker) -> [String; 9] {
    let WorkerProperties { state, has_exited, cpu_percent, .. } = properties;
    let if_alive = |figure: String| if properties.is_alive() { figure } else { "-".into() };
    let silence = Timestamp::now().duration_since(properties.heartbeat_time);
    [
        name.clone(),
        format!("{state:?}{}", if *has_exited { " (exited)" } else { "" }),
        properties.version.clone(),
        format!("{:#} ago", jiff::SignedDuration::from_secs(silence.as_secs().max(0))),
        if_alive(format!("{cpu_percent:.0}%")),
        if_alive(format::bytes(properties.memory_bytes)),
        if_alive(format::share(properties.memory_budget_used_bytes, properties.memory_budget_bytes)),
        if_alive(properties.jobs_in_flight.to_string()),
        properties.runs_held.to_string(),
    ]
}
