//! The `millrace` binary: the command line, and the HTTP server around the engine.
//!
//! Start at [`cli`] for the commands and at [`http`] for the routes. [`auth`] checks credentials, and [`project`]
//! publishes and edits a project's folder.

#![recursion_limit = "256"]

mod auth;
mod cli;
mod http;
mod project;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

/// Runs move between threads. jemalloc lets the thread that frees a block use it again, while it is in that core's cache.
#[cfg(unix)]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Large blocks share one arena. Each thread's own would keep the pages of its last burst, and together many budgets.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "jemalloc reads its options from a symbol of this name")]
#[unsafe(export_name = "malloc_conf")]
static ALLOCATOR_OPTIONS: &[u8; 26] = b"oversize_threshold:262144\0";

/// Heavy work and calls to folders have limits of their own. Tokio's would make the async threads wait behind them.
const MOST_THREADS: usize = 1 << 16;
/// How long the process waits at its end for work that is still on a thread.
const LAST_WAIT: Duration = Duration::from_secs(2);

fn main() -> ExitCode {
    let command = cli::Command::parse();
    connectors::install_tls();
    run(command).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: cli::Command) -> anyhow::Result<ExitCode> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(MOST_THREADS).build()?;
    let ended = runtime.block_on(command.run());
    runtime.shutdown_timeout(LAST_WAIT);
    ended
}
