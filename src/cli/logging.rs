use std::io::{IsTerminal, stderr};

use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
pub struct LogArgs {
    /// How lines are written to standard error
    #[arg(long, env = "MILLRACE_LOG_FORMAT", value_name = "F", default_value = "text")]
    log_format: Format,

    /// The least that is logged: error, warn, info, or debug for each run that ends
    #[arg(long, env = "MILLRACE_LOG_LEVEL", value_name = "L", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogArgs {
    pub fn start(&self) {
        // Libraries' own debugging may quote what they send, so it stays off.
        let own = ["millrace", "engine", "store", "connectors"].map(|target| (target, self.log_level));
        let filter = Targets::new().with_targets(own).with_default(self.log_level.min(Level::INFO));
        // The AMQP client logs a failure several times over, which the trigger or action that met it reports.
        let filter = filter.with_target("lapin", LevelFilter::OFF);
        let log = tracing_subscriber::fmt().with_target(false).with_max_level(self.log_level).with_writer(stderr);
        match self.log_format {
            Format::Text => log.with_ansi(stderr().is_terminal()).finish().with(filter).init(),
            Format::Json => log.json().flatten_event(true).finish().with(filter).init(),
        }
    }
}
