//! Catches a misspelt variable, which would otherwise leave its setting at the default without a word.

use anyhow::{Result, ensure};
use clap::CommandFactory;

use super::data::{ADMIN_TOKEN, NEW_KEY, SECRET_KEY};
use super::{Command, client};

const PREFIX: &str = "MILLRACE_";

/// A name that is like no setting only gets a warning: Kubernetes makes such variables for a service named millrace.
pub fn check() -> Result<()> {
    let command = Command::command();
    let flags = command.get_subcommands().flat_map(clap::Command::get_arguments);
    let secrets = [ADMIN_TOKEN.0, SECRET_KEY.0, NEW_KEY.0, client::TOKEN];
    let known: Vec<&str> = flags.filter_map(|flag| flag.get_env()?.to_str()).chain(secrets).collect();
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if let Some(setting) = name.strip_prefix(PREFIX).filter(|_| !known.contains(&&*name)) {
            let nearest = wdl::suggestion(setting, known.iter().filter_map(|name| name.strip_prefix(PREFIX)));
            ensure!(
                nearest.is_empty(),
                "there is no setting {name}.{}",
                nearest.replacen('\'', &format!("'{PREFIX}"), 1)
            );
            tracing::warn!("there is no setting {name}, so it has no effect");
        }
    }
    Ok(())
}
