use engine::{Change, Engine, Published, Rejection, Release};
use store::Origin;
use wdl::Problem;

use super::{Project, bad_name, workflow_file};

impl Project {
    /// Publishes each good workflow, and adds what is wrong with any of them to the project's problems.
    pub async fn publish(&mut self, engine: &Engine) -> engine::Result<()> {
        self.publish_as(engine, |_| {}).await.map(drop)
    }

    /// `adjust` may change the release, such as its author.
    pub(super) async fn publish_as(
        &mut self,
        engine: &Engine,
        adjust: impl FnOnce(&mut Release),
    ) -> engine::Result<Vec<Published>> {
        let mut release = Release {
            workflows: self.submissions(),
            origin: Origin::Project,
            configuration: Some(self.configuration.clone()),
            author: "project".into(),
            comment: None,
            dry_run: false,
        };
        adjust(&mut release);
        let is_real = !release.dry_run;
        let mut outcomes = engine.publisher.publish(release).await?;
        for published in &mut outcomes {
            match published.change {
                Change::Changed if is_real => tracing::info!("{} has a new version", published.name),
                Change::Refused(Rejection::BadName) => published.problems.insert(0, bad_name(&published.name)),
                _ => {}
            }
            self.report(&workflow_file(&published.name), published.problems.clone());
        }
        Ok(outcomes)
    }

    pub fn problems_in(&self, file: &str) -> &[Problem] {
        self.problems.iter().find(|found| found.file == file).map_or(&[], |found| &found.problems)
    }
}
