//! `millrace audit`: who did what.

use anyhow::Result;
use api::access::AuditEntry;
use api::{List, path};

use super::client::ServerArgs;
use super::output::{MORE, print_list, time};

const HEADINGS: [&str; 7] = ["TIME", "WHO", "WITH", "ANSWER", "WHAT", "TARGET", "DETAIL"];

#[derive(clap::Args)]
pub struct Args {
    /// Only what was done under this name
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only entries that have this text anywhere
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// How many entries to show
    #[arg(long, value_name = "N", default_value = "50")]
    limit: usize,
    /// Print a line of JSON per entry, as the HTTP API gives it
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<()> {
    let client = args.server.client()?;
    let (mut entries, mut more) = (Vec::<AuditEntry>::new(), true);
    while more && entries.len() < args.limit {
        let (after, wanted) = (entries.last().map(|last| last.name.as_str()), args.limit - entries.len());
        let page = path::audit(args.actor.as_deref(), args.search.as_deref(), after, wanted);
        let page: List<AuditEntry> = client.get(&page).await?;
        more = page.next_link.is_some();
        entries.extend(page.value);
    }
    print_list(&entries, args.json, HEADINGS, row)?;
    if more {
        eprintln!("{MORE}");
    }
    Ok(())
}

fn row(entry: &AuditEntry) -> [String; 7] {
    let entry = entry.properties.clone();
    [
        time(entry.time),
        entry.actor,
        entry.credential,
        entry.status.map_or("none".to_owned(), |status| status.to_string()),
        entry.action,
        entry.target,
        entry.detail,
    ]
}
