//! The command line: a module per command.

mod audit;
mod backup;
mod check;
mod client;
mod data;
mod deploy;
mod environment;
mod eval;
mod export;
mod folders;
mod init;
mod input;
mod local_servers;
mod logging;
mod memory_budget;
mod output;
mod rotate_key;
mod run;
mod runs;
mod sandbox;
mod scratch;
mod serve;
mod sign_in;
mod tokens;
mod users;
mod workers;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
pub use serve::duration;

/// Runs Azure Logic Apps workflows on your own machine.
#[derive(clap::Parser)]
#[command(name = "millrace", version)]
pub enum Command {
    /// Run the engine, with its API, designer and monitor
    Serve(serve::Args),
    /// Write the example project into a folder
    Init(init::Args),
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
    /// List, add and remove users, and set a role or a lost password
    Users(users::Args),
    /// List, make and revoke API tokens
    Tokens(tokens::Args),
    /// Show who did what, newest first
    Audit(audit::Args),
    /// Print a link that signs a browser in, once
    SignIn(sign_in::Args),
    /// Copy the store to a file, while it is being served or not
    Backup(backup::Args),
    /// Make a new store from a backup
    Restore(backup::Args),
    /// Check the store's integrity and invariants, and its secret key
    Verify(data::DataArgs),
    /// Replace the secret key that seals the store; stop every worker first
    #[command(after_help = "If the key is in MILLRACE_SECRET_KEY, put the new one in MILLRACE_NEW_SECRET_KEY.")]
    RotateKey(data::DataArgs),
    /// Print a shell's completions for these commands
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Runs the command. Most succeed unless they give an error; those that report a verdict choose their exit code.
    pub async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Serve(args) => serve::run(args).await?,
            Self::Init(args) => init::run(args)?,
            Self::Check(args) => return check::run(args).await,
            Self::Run(args) => return run::run(args).await,
            Self::Eval(args) => eval::run(args)?,
            Self::Deploy(args) => return deploy::run(args).await,
            Self::Export(args) => export::run(args).await?,
            Self::Runs(args) => return runs::run(args).await,
            Self::Workers(args) => workers::run(args).await?,
            Self::Users(args) => users::run(args).await?,
            Self::Tokens(args) => tokens::run(args).await?,
            Self::Audit(args) => audit::run(args).await?,
            Self::SignIn(args) => sign_in::run(args).await?,
            Self::Backup(args) => backup::back_up(args).await?,
            Self::Restore(args) => backup::restore(args).await?,
            Self::Verify(data) => return backup::verify(data).await,
            Self::RotateKey(data) => rotate_key::run(data).await?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "millrace", &mut script);
                output::print([String::from_utf8(script)?])?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
