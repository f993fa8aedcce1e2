//! `millrace runs resubmit`: many runs as a bulk operation, or one with corrected data.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use api::RawJson;
use api::bulk::{Kind, Request};
use api::correction::{Correctable, GivenResult};
use api::filter::Filter;
use api::path;
use api::resubmit::{ActionName, Preview, Resubmit, StartFrom};
use api::run::RUN_ID_HEADER;
use reqwest::Method;

use super::{bulk, json_line, preview, show};
use crate::cli::client::Client;
use crate::cli::input::read_text_or_stdin;

#[derive(clap::Args)]
pub struct ResubmitArgs {
    /// safe, trigger, checkpoint or failure [default: safe, which is the trigger only if that repeats nothing]
    #[arg(long, value_parser = start_from)]
    from: Option<StartFrom>,
    /// Run again from this action; repeatable
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    from_action: Vec<String>,
    /// With --from-action in a loop: only in the items that didn't succeed
    #[arg(long, requires = "from_action")]
    failed_items_only: bool,
    /// latest, original or a number [default: latest from the trigger, else original]
    #[arg(long)]
    version: Option<String>,
    /// For one run: the file with its corrected body, or - for standard input. `runs show --body` prints the old one
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// For one run: go on after a failed action, with the JSON in FILE as its outputs; repeatable. ACTION[2] is one item of a loop
    #[arg(long, value_name = "ACTION=FILE", value_parser = result_file)]
    result: Vec<ResultFile>,
    /// Also runs that were resubmitted or dismissed before
    #[arg(long)]
    include_handled: bool,
    /// Also child runs that the resubmit of a selected run covers
    #[arg(long)]
    include_children: bool,
    #[command(flatten)]
    selection: bulk::Args,
}

#[derive(Clone)]
struct ResultFile {
    action: String,
    indexes: Option<Vec<u32>>,
    file: PathBuf,
}

fn start_from(text: &str) -> serde_json::Result<StartFrom> {
    serde_json::from_value(text.into())
}

fn result_file(text: &str) -> Result<ResultFile> {
    let (action, file) = text.split_once('=').context("it must be ACTION=FILE")?;
    let (action, indexes) = action.find('[').map_or((action, None), |at| (&action[..at], Some(&action[at..])));
    let indexes =
        indexes.map(serde_json::from_str).transpose().context("a loop's indexes are written [2] or [2,0], from 0")?;
    Ok(ResultFile { action: action.to_owned(), indexes, file: file.into() })
}

pub async fn run(client: &Client, args: ResubmitArgs, json: bool) -> Result<(String, ExitCode)> {
    let ResubmitArgs {
        from,
        from_action,
        failed_items_only,
        version,
        body,
        result,
        include_handled,
        include_children,
        selection,
    } = args;
    let from = from.or(from_action.is_empty().then_some(StartFrom::Safe));
    let actions_to_resubmit = from_action.into_iter().map(|name| ActionName { name }).collect();
    if body.is_none() && result.is_empty() {
        let options = Request {
            from,
            actions_to_resubmit,
            failed_items_only,
            version,
            include_handled,
            include_children,
            ..Request::default()
        };
        return bulk::run(client, Kind::Resubmit, selection, options, json).await;
    }

    let ([name], true) = (&selection.runs[..], selection.filter.filter()? == Filter::default()) else {
        bail!("--body and --result correct one run: give its name, and no filter");
    };
    let run = show::find(client, name).await?;
    let (workflow, mut request) = (
        &run.properties.run.workflow_name,
        Resubmit { from, actions_to_resubmit, failed_items_only, version, note: selection.note, ..Resubmit::default() },
    );
    if let Some(file) = &body {
        let old: Correctable = client.get(&path::correctable(workflow, &run.name)).await?;
        request.trigger_body = Some(read_json(file, |text| old.trigger_body(text))?);
    }
    for ResultFile { action, indexes, file } in result {
        let given = GivenResult { outputs: read_json(&file, RawJson::parse)?, indexes };
        ensure!(request.results.insert(action.clone(), given).is_none(), "--result names '{action}' twice");
    }

    let route = path::resubmit(workflow, &run.name);
    let previewed: Preview = client.post(&route, &Resubmit { dry_run: true, ..request.clone() }).await?;
    if selection.dry_run {
        return Ok((if json { json_line(&previewed)? } else { preview::describe(&previewed) }, ExitCode::SUCCESS));
    }
    eprint!("{}", preview::describe(&previewed));
    let is_handled = !previewed.resubmits.is_empty() || previewed.dismissal.is_some();
    ensure!(include_handled || !is_handled, "nothing was done: add --include-handled to resubmit it all the same");
    if bulk::is_worth_asking(&previewed.effects, selection.yes) {
        bulk::confirm()?;
    }
    request.revision = Some(previewed.revision);
    let reply = client.send(client.request(Method::POST, &route).json(&request)).await?;
    let new_run = reply.headers().get(RUN_ID_HEADER).context("the server named no new run")?.to_str()?;
    let text = if json {
        json_line(&serde_json::json!({"run": run.name, "newRun": new_run}))?
    } else {
        format!("{} resubmitted as {new_run}\n", run.name)
    };
    Ok((text, ExitCode::SUCCESS))
}

fn read_json(file: &Path, read: impl Fn(&str) -> serde_json::Result<RawJson>) -> Result<RawJson> {
    read(&read_text_or_stdin(file)?).with_context(|| format!("{} is not valid JSON", file.display()))
}
