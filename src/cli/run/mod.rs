mod mocks;
mod report;
mod subject;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use connectors::HostRule;
use engine::{Engine, Fired, Firing};
use mocks::Mocks;
use store::RunId;
use subject::Subject;
use wdl::Status;

use super::input::BodyArgs;
use super::output;
use super::sandbox::Sandbox;
use crate::cli::data::default_folder;
use crate::cli::folders::FolderArgs;
use crate::project;

/// For the calls that follow a run's end, such as a child that nobody waited for.
const CLOSING_TIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(
    after_help = r#"The exit status is 0 only if the run Succeeded. A mocks file gives replies by action name, a list for successive calls:

  {"Get_order": {"statusCode": 200, "body": {"total": 450}},
   "Charge": [{"statusCode": 503}, {"body": "paid"}],
   "Send_mail": {"status": "Failed", "error": {"code": "Rejected", "message": "No such mailbox."}}}"#
)]
pub struct Args {
    /// A workflow.json or its folder, a definition or an ARM template. A project around it is read too
    file: PathBuf,

    #[command(flatten)]
    body: BodyArgs,

    /// Replies that stand in for actions. With this, nothing is contacted, and a call that has no reply fails
    #[arg(long, value_name = "FILE")]
    mocks: Option<PathBuf>,

    /// Let the workflow reach only this host, or host:port; may be repeated [default: any]
    #[arg(long, env = "MILLRACE_ALLOW_HOST", value_name = "H", value_delimiter = ',')]
    allow_host: Vec<HostRule>,

    #[command(flatten)]
    folders: FolderArgs,

    /// Cancel the run if it takes longer than this
    #[arg(long, value_name = "D", default_value = "5m", value_parser = super::serve::duration)]
    timeout: Duration,

    /// Print the run as a line of JSON, with each action's inputs and outputs
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut subject = Subject::read(&args.file)?;
    let mut outputs = args.body.trigger_outputs()?;
    let stand_in = match &args.mocks {
        Some(file) => {
            let mocks = Mocks::read(file, &subject)?;
            mocks.fill_trigger_outputs(&mut outputs);
            subject.add_absent_children();
            Some(mocks.into_stand_in())
        }
        None => subject.check_needs_no_mocks().map(|()| None)?,
    };
    let folders = args.folders.beside(default_folder())?;
    let connectors = connectors::all(connectors::Options { allowed_hosts: args.allow_host, folders });
    let mut environment = project::environment();
    environment.extend(subject.settings_to_run());
    let sandbox = Sandbox::open(connectors, stand_in, environment).await?;
    let engine = &sandbox.engine;
    let workflow = subject.publish(engine).await?;
    engine.start();

    let firing = Firing { outputs: outputs.into(), caller_waits: true, ..Firing::default() };
    let violations =
        engine.worker.schema_violations(&workflow.version, firing.trigger, firing.outputs.get("body")).await?;
    if let Some(violation) = violations.first() {
        bail!("the trigger started no run: the body does not match its schema: {violation}");
    }
    // While the answer is held, a Response sees a caller who is waiting.
    let (runs, _answer) = match engine.worker.fire(&workflow, firing).await? {
        Fired::Started(started) => (vec![started.run], started.answer),
        Fired::Split(runs) if !runs.is_empty() => (runs, None),
        Fired::Skipped(reason) => bail!("the trigger started no run: {reason}"),
        Fired::Split(_) | Fired::Stale => bail!("the trigger started no run: 'splitOn' gave no items"),
    };
    let succeeded = finish(engine, &runs, args.timeout).await?;
    for run in runs {
        let history = engine.archive.whole_history(run).await?;
        output::print(if args.json { vec![report::json(&history).to_string()] } else { report::text(&history) })?;
    }
    engine.worker.drain(CLOSING_TIME).await;
    Ok(output::exit_code(succeeded))
}

/// Waits for the runs, cancelling them when time is up or at Ctrl-C, and tells whether all succeeded.
async fn finish(engine: &Engine, runs: &[RunId], timeout: Duration) -> Result<bool> {
    let all_succeed = async || {
        let mut succeeded = true;
        for &run in runs {
            succeeded &= engine.archive.ended(run).await?.status == Status::Succeeded;
        }
        Ok(succeeded)
    };
    tokio::select! {
        succeeded = all_succeed() => return succeeded,
        () = tokio::time::sleep(timeout) => eprintln!("Cancelling the run, which has taken {timeout:?}; see --timeout."),
        _ = tokio::signal::ctrl_c() => eprintln!("Cancelling the run."),
    }
    for &run in runs {
        match engine.worker.cancel(run, "millrace run", None).await {
            Ok(()) | Err(engine::Error::Conflict { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    all_succeed().await
}
