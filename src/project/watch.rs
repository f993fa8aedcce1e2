//! Keeps the engine in step with the folder given as `--project`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use api::project::{FileProblems, Project as Report};
use engine::Engine;
use jiff::Timestamp;
use notify::{RecursiveMode, Watcher};
use tokio::sync::{mpsc, watch};
use wdl::Problem;

use super::{Contents, Project, read_folder};

/// An editor's save or a checkout is several changes, which should be published as one.
const SETTLING_TIME: Duration = Duration::from_millis(200);
/// Network shares and some container mounts announce no changes.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// Publishes the folder now, and again whenever it changes. The receiver has the latest load's problems.
pub async fn serve(engine: &Engine, folder: &Path) -> Result<watch::Receiver<Report>> {
    let folder = std::path::absolute(folder).context("--project is not a path")?;
    let (sender, mut changes) = mpsc::channel(1);
    let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            _ = sender.try_send(());
        }
    });
    let watcher = watcher.and_then(|mut watcher| watcher.watch(&folder, RecursiveMode::Recursive).map(|()| watcher));

    let (reports, receiver) =
        watch::channel(Report { folder: Some(folder.display().to_string()), ..Report::default() });
    let mut loader = Loader { engine: engine.clone(), folder, published: None, reports };
    loader.reload().await?;
    tokio::spawn(async move {
        let _watcher = watcher.inspect_err(|error| tracing::warn!("the project is polled, not watched: {error}"));
        while !loader.engine.is_closed() {
            tokio::select! {
                Some(()) = changes.recv() => {}
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            }
            tokio::time::sleep(SETTLING_TIME).await;
            if let Err(error) = loader.reload().await {
                loader.published = None;
                let problems = vec![Problem::error("ProjectNotLoaded", "", format!("{error:#}"))];
                loader.report(vec![FileProblems { file: ".".into(), problems }]);
            }
        }
    });
    Ok(receiver)
}

struct Loader {
    engine: Engine,
    folder: PathBuf,
    published: Option<Contents>,
    reports: watch::Sender<Report>,
}

impl Loader {
    async fn reload(&mut self) -> Result<()> {
        let folder = self.folder.clone();
        let contents = tokio::task::spawn_blocking(move || read_folder(&folder)).await??;
        if self.published.as_ref() == Some(&contents) {
            return Ok(());
        }

        let mut project = Project::parse(&contents, &self.engine.registry().settings.configuration);
        project.publish(&self.engine).await?;
        self.published = Some(contents);
        self.report(project.problems);
        Ok(())
    }

    /// Logs only what is news.
    fn report(&self, problems: Vec<FileProblems>) {
        self.reports.send_modify(|report| {
            for FileProblems { file, problems } in problems.iter().filter(|found| !report.problems.contains(found)) {
                for problem in problems {
                    match problem.is_error() {
                        true => tracing::error!("{file}: {problem}"),
                        false => tracing::warn!("{file}: {problem}"),
                    }
                }
            }
            report.problems = problems;
            report.loaded_time = Some(Timestamp::now());
        });
    }
}
