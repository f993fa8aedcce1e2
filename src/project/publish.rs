use engine::{Change, Engine, Rejection, Release};
use store::Origin;
use wdl::Problem;

use super::{Project, bad_name, workflow_file};

impl Project {
    /// Publishes each good workflow, and adds what is wrong with any of them to the project's problems.
    pub async fn publish(&mut self, engine: &Engine) -> engine::Result<()> {
        let release = Release {
            workflows: self.submissions(),
            origin: Origin::Project,
            configuration: Some(self.configuration.clone()),
            author: "project".into(),
            comment: None,
            dry_run: false,
        };
        for mut published in engine.publish(release).await? {
            match published.change {
                Change::Changed => tracing::info!("{} has a new version", published.name),
                Change::Refused(Rejection::BadName) => published.problems.insert(0, bad_name(&published.name)),
                _ => {}
            }
            self.report(&workflow_file(&published.name), published.problems);
        }
        Ok(())
    }

    pub fn problems_in(&self, file: &str) -> &[Problem] {
        self.problems.iter().find(|found| found.file == file).map_or(&[], |found| &found.problems)
    }
}
