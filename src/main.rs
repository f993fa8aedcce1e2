//! The `millrace` binary: the command line, and the HTTP server around the engine.
//!
//! Start at [`cli`] for the commands and at [`http`] for the routes.

#![recursion_limit = "256"]

mod auth;
mod cli;
mod http;
mod project;

use std::process::ExitCode;

use clap::Parser;

/// Runs move between threads. jemalloc lets the thread that frees a block use it again, while it is in that core's cache.
#[cfg(unix)]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let command = cli::Command::parse();
    connectors::install_tls();
    command.run().await.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
