//! `millrace runs`: the monitor, from a terminal.

mod bulk;
mod filter;
mod list;
mod preview;
mod resubmit;
mod show;

use std::io::{self, ErrorKind, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

use anyhow::Result;
use api::bulk::{Kind, Request};

use super::client::ServerArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
    /// Print JSON, as the HTTP API gives it
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List runs, newest first
    List(list::Args),
    /// Show a run and its actions
    Show(show::Args),
    /// Start runs again, from their trigger or from where they failed
    Resubmit(resubmit::ResubmitArgs),
    /// Cancel open runs, and their child runs
    Cancel(bulk::Args),
    /// Take failed runs out of Needs attention
    Dismiss(bulk::Args),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let client = args.server.client()?;
    let (text, code) = match args.command {
        Command::List(list) => (list::run(&client, list, args.json).await?, ExitCode::SUCCESS),
        Command::Show(show) => (show::run(&client, show, args.json).await?, ExitCode::SUCCESS),
        Command::Resubmit(resubmit) => resubmit::run(&client, resubmit, args.json).await?,
        Command::Cancel(cancel) => bulk::run(&client, Kind::Cancel, cancel, Request::default(), args.json).await?,
        Command::Dismiss(dismiss) => bulk::run(&client, Kind::Dismiss, dismiss, Request::default(), args.json).await?,
    };
    _ = print(&text)?;
    Ok(code)
}

/// Breaks when a reader such as `head` has had enough.
fn print(text: &str) -> io::Result<ControlFlow<()>> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        written => written.map(ControlFlow::Continue),
    }
}

fn json_line(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}
