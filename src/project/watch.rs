//! Keeps the engine in step with the folder given as `--project`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use api::project::{FileProblems, Project as Report};
use engine::{Engine, Published, Release};
use jiff::Timestamp;
use notify::{RecursiveMode, Watcher};
use store::{Origin, Store};
use tokio::sync::{Mutex, mpsc, watch};
use wdl::Problem;
use wdl::plan::same_name;

use super::{Contents, EditableFolder, Project, read_folder};

/// An editor's save or a checkout is several changes, which should be published as one.
const SETTLING_TIME: Duration = Duration::from_millis(200);
/// Network shares and some container mounts announce no changes.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// Publishes the folder now, and again whenever it changes. The receiver has the latest load's problems.
pub async fn serve(
    engine: &Engine,
    store: Arc<dyn Store>,
    folder: &Path,
    editable: bool,
) -> Result<(watch::Receiver<Report>, Option<EditableFolder>)> {
    let folder = std::path::absolute(folder).context("--project is not a path")?;
    let (sender, mut changes) = mpsc::channel(1);
    let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            _ = sender.try_send(());
        }
    });
    let watcher = watcher.and_then(|mut watcher| watcher.watch(&folder, RecursiveMode::Recursive).map(|()| watcher));

    let (reports, receiver) =
        watch::channel(Report { folder: Some(folder.display().to_string()), editable, ..Report::default() });
    let mut loader =
        Loader { engine: engine.clone(), store, folder, published: Contents::default(), is_stale: true, reports };
    if editable {
        loader.recover().await?;
    }
    loader.reload().await?;
    let (engine, loader) = (engine.clone(), Arc::new(Mutex::new(loader)));
    let editable = editable.then(|| EditableFolder(loader.clone()));
    tokio::spawn(async move {
        let _watcher = watcher.inspect_err(|error| tracing::warn!("the project is polled, not watched: {error}"));
        while !engine.worker.is_closed() {
            tokio::select! {
                Some(()) = changes.recv() => {}
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            }
            tokio::time::sleep(SETTLING_TIME).await;
            let mut loader = loader.lock().await;
            if let Err(error) = loader.reload().await {
                loader.is_stale = true;
                let problems = vec![Problem::error("ProjectNotLoaded", "", format!("{error:#}"))];
                loader.report(vec![FileProblems { file: ".".into(), problems }]);
            }
        }
    });
    Ok((receiver, editable))
}

pub(super) struct Loader {
    pub engine: Engine,
    pub store: Arc<dyn Store>,
    pub folder: PathBuf,
    /// The files as they were last published.
    pub published: Contents,
    /// Whether to publish the folder even if it has not changed, as after a failure.
    pub is_stale: bool,
    pub reports: watch::Sender<Report>,
}

impl Loader {
    pub async fn reload(&mut self) -> Result<()> {
        let contents = self.read().await?;
        if self.is_stale || self.published != contents {
            self.publish(contents, |_| {}).await?;
        }
        Ok(())
    }

    pub async fn read(&self) -> Result<Contents> {
        let folder = self.folder.clone();
        tokio::task::spawn_blocking(move || read_folder(&folder)).await?
    }

    pub async fn publish(
        &mut self,
        contents: Contents,
        adjust: impl FnOnce(&mut Release),
    ) -> engine::Result<Vec<Published>> {
        let mut project = Project::parse(&contents, &self.engine.registry().settings.configuration);
        let disabled = self.deleted_while_disabled(&project).await?;
        let adjust = |release: &mut Release| {
            let returning =
                release.workflows.iter_mut().filter(|it| disabled.iter().any(|name| same_name(name, &it.name)));
            returning.for_each(|workflow| workflow.enabled = Some(false));
            adjust(release);
        };
        let outcomes = project.publish_as(&self.engine, adjust).await?;
        (self.published, self.is_stale) = (contents, false);
        let is_in_use = |name: &str| project.workflows.keys().any(|own| same_name(own, name));
        self.reports.send_modify(|report| report.former_names.retain(|new, old| is_in_use(new) && !is_in_use(old)));
        self.report(project.problems);
        Ok(outcomes)
    }

    /// The project's workflows that were disabled when they were deleted or renamed. A checkout must not start them.
    async fn deleted_while_disabled(&self, project: &Project) -> engine::Result<Vec<String>> {
        if project.workflows.keys().all(|name| self.engine.workflows.get(name).is_some()) {
            return Ok(Vec::new());
        }
        let rows = self.store.workflows().await?.into_iter();
        let disabled = rows.filter(|row| row.version.is_none() && row.origin == Origin::Removed && !row.enabled);
        Ok(disabled.map(|row| row.identity.name).collect())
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
