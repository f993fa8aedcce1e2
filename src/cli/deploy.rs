use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use api::path;
use api::project::{Change, Deployed, Deployment, EncodedFiles, Export, Files};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;
use similar::TextDiff;

use super::client::{Client, Refusal, ServerArgs};
use super::output::{self, counted, problem_line};
use crate::project;

#[derive(clap::Args)]
#[command(after_help = "\
If any file is invalid, nothing is published. Workflows that the folder doesn't have are left as they are.")]
pub struct Args {
    /// A Logic Apps project folder
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// Show what would change, and publish nothing
    #[arg(long)]
    dry_run: bool,

    /// Show the changed lines of each workflow
    #[arg(long, conflicts_with = "json")]
    diff: bool,

    /// Don't ask before publishing. The question is only asked at a terminal
    #[arg(long, short)]
    yes: bool,

    /// Leave out host.json, parameters.json, connections.json, local.settings.json and Artifacts/
    #[arg(long)]
    workflows_only: bool,

    /// A note to keep with each new version
    #[arg(long, short = 'm', value_name = "TEXT")]
    comment: Option<String>,

    /// Print the outcome as JSON, and don't ask
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let read = read(&args.folder, args.workflows_only)?;
    let client = args.server.client()?;
    let deployment = Deployment { comment: args.comment.clone(), dry_run: args.dry_run, ..read };
    let Err(error) = deploy(&client, deployment, &args).await else { return Ok(ExitCode::SUCCESS) };
    match error.downcast()? {
        Refusal(error) if args.json => output::print([json!({"error": error}).to_string()])?,
        Refusal(error) if error.details.is_empty() => bail!("{} Nothing was published.", error.message),
        Refusal(error) => {
            bail!("nothing was published{}", error.details.iter().map(|it| format!("\n{it}")).collect::<String>())
        }
    }
    Ok(ExitCode::FAILURE)
}

fn read(folder: &Path, workflows_only: bool) -> Result<Deployment> {
    let contents = project::read_folder(folder)?;
    contents.nested.iter().for_each(|file| eprintln!("{}", problem_line(file, &project::in_subfolder())));
    let (mut files, mut artifacts) = (Files::new(), EncodedFiles::new());
    for (file, bytes) in contents.artifacts.into_iter().filter(|_| !workflows_only) {
        let bytes = bytes.map_err(|problem| anyhow::anyhow!(problem_line(&file, &problem)))?;
        artifacts.insert(file, BASE64_STANDARD.encode(bytes));
    }
    for (file, text) in contents.texts {
        if !workflows_only || project::workflow_name(&file).is_some() {
            let text = text.map_err(|problem| anyhow::anyhow!(problem_line(&file, &problem)))?;
            files.insert(file, text);
        }
    }
    let has_workflows = files.keys().any(|file| project::workflow_name(file).is_some());
    ensure!(has_workflows, "{} has no workflows: each is a folder with a {}", folder.display(), project::WORKFLOW);
    Ok(Deployment { files, artifacts, ..Deployment::default() })
}

async fn deploy(client: &Client, deployment: Deployment, args: &Args) -> Result<()> {
    if args.json {
        let deployed: Deployed = client.post(path::DEPLOYMENTS, &deployment).await?;
        return output::print([json!(deployed).to_string()]);
    }
    let plan = client.post(path::DEPLOYMENTS, &Deployment { dry_run: true, ..deployment.clone() }).await?;
    output::print(describe(&plan, &deployment))?;
    if args.diff {
        output::print(differences(&client.get::<Export>(path::EXPORT).await?.files, &deployment.files))?;
    }
    if args.dry_run {
        return output::print(["Nothing was published (--dry-run).".to_owned()]);
    }
    ensure!(args.yes || !std::io::stdin().is_terminal() || output::ask("Publish?")?, "nothing was published");
    let deployed: Deployed = client.post(path::DEPLOYMENTS, &deployment).await?;
    let changed = deployed.workflows.iter().filter(|workflow| workflow.change != Change::Unchanged).count();
    output::print([format!("Published {}.", counted(changed, "new version"))])
}

fn describe(plan: &Deployed, deployment: &Deployment) -> Vec<String> {
    let problems = plan.problems.iter().flat_map(|found| found.problems.iter().map(|it| problem_line(&found.file, it)));
    let workflows = plan.workflows.iter().map(|workflow| {
        let change = match workflow.change {
            Change::Created => "create",
            Change::Updated => "update",
            Change::Unchanged => "unchanged",
        };
        format!("{change:<10} {} (version {})", workflow.name, workflow.version)
    });
    let settings = deployment.files.keys().filter(|file| project::workflow_name(file).is_none());
    let settings = settings.chain(deployment.artifacts.keys());
    problems.chain(workflows).chain(settings.map(|file| format!("{:<10} {file}", "apply"))).collect()
}

/// Of workflows only: the server doesn't give out the secrets in its settings.
fn differences(current: &Files, new: &Files) -> Vec<String> {
    let changed = new.iter().filter(|(file, _)| project::workflow_name(file).is_some()).filter_map(|(file, new)| {
        let old = current.get(file).filter(|old| *old != new)?;
        Some(TextDiff::from_lines(old, new).unified_diff().header(&format!("server/{file}"), file).to_string())
    });
    changed.collect()
}
