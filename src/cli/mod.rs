//! The command line: a module per command.

mod client;
mod local_servers;
mod runs;
mod serve;
mod sign_in;

use std::process::ExitCode;

use anyhow::Result;

/// Runs Azure Logic Apps workflows on your own machine.
#[derive(clap::Parser)]
#[command(name = "millrace", version)]
pub enum Command {
    /// Run the engine, with its API, designer and monitor
    Serve(serve::Args),
    /// List, show, resubmit, cancel and dismiss runs
    Runs(runs::Args),
    /// Print a link that signs a browser in, once
    SignIn(sign_in::Args),
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Serve(args) => serve::run(args).await,
            Self::Runs(args) => runs::run(args).await,
            Self::SignIn(args) => sign_in::run(args).await,
        }
    }
}
