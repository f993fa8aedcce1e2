//! The command line: a module per command.

mod check;
mod client;
mod deploy;
mod eval;
mod export;
mod input;
mod local_servers;
mod output;
mod run;
mod runs;
mod sandbox;
mod serve;
mod sign_in;
mod workers;

use std::process::ExitCode;

use anyhow::Result;
pub use serve::duration;

/// Runs Azure Logic Apps workflows on your own machine.
#[derive(clap::Parser)]
#[command(name = "millrace", version)]
pub enum Command {
    /// Run the engine, with its API, designer and monitor
    Serve(serve::Args),
    /// Validate definitions or projects, and tell what will run and what is missing
    Check(check::Args),
    /// Run one workflow with no server, with mocks if you like
    Run(run::Args),
    /// Print the value of an expression as JSON
    Eval(eval::Args),
    /// Show what a project folder would change on a server, then publish all of it or none
    Deploy(deploy::Args),
    /// Write a server's workflows and settings as a Logic Apps project folder
    Export(export::Args),
    /// List, show, resubmit, cancel and dismiss runs
    Runs(runs::Args),
    /// List the workers, least busy first, and drain or activate one
    Workers(workers::Args),
    /// Print a link that signs a browser in, once
    SignIn(sign_in::Args),
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Serve(args) => serve::run(args).await,
            Self::Check(args) => check::run(args).await,
            Self::Run(args) => run::run(args).await,
            Self::Eval(args) => eval::run(args),
            Self::Deploy(args) => deploy::run(args).await,
            Self::Export(args) => export::run(args).await,
            Self::Runs(args) => runs::run(args).await,
            Self::Workers(args) => workers::run(args).await,
            Self::SignIn(args) => sign_in::run(args).await,
        }
    }
}
