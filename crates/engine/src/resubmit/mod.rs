//! Resubmit and resume: a new run with an old run's trigger and, on a resume, some of its records.
//!
//! `marks` decides what runs again, `carry` moves the rest to the chosen version, and the dispatcher rebuilds the new
//! run from those records as it would any other.

mod carry;
mod marks;
mod preview;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use store::{Commit, Committed, Resubmission, RunId, Take, VersionId};
use wdl::Status;
use wdl::plan::{Kind, Step};

pub use carry::Resumption;
pub use preview::{Preview, PreviewedAction};

use crate::record::{Answer, Caller, Record, Start};
use crate::worker::{NewRun, Refusable, now};
use crate::{Engine, Error, History, Result, Version};

#[derive(Debug, Clone, Default)]
pub struct Resubmit {
    pub from: ResumeFrom,
    /// From the trigger the default is the latest, otherwise the original.
    pub version: Option<VersionChoice>,
    pub by: String,
    pub note: Option<String>,
    /// A repeated request with the same key gives the first one's run.
    pub key: Option<String>,
    /// Refuse if the run has been resubmitted or dismissed.
    pub unless_handled: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResumeFrom {
    #[default]
    Trigger,
    Checkpoint,
    Failure,
    Actions(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VersionChoice {
    Latest,
    Original,
    Number(u32),
}

pub(crate) enum ChildResumption {
    Prepared,
    /// Someone has put the child right already, and this is what it answered.
    Answered(Answer),
}

/// A resubmit that has passed every check.
struct Prepared {
    row: store::Run,
    history: History,
    version: Arc<Version>,
    resumption: Resumption,
    /// The messages that it takes over.
    takes: Vec<Take>,
}

impl ResumeFrom {
    fn name(&self) -> &'static str {
        match self {
            Self::Trigger => "trigger",
            Self::Checkpoint => "checkpoint",
            Self::Failure => "failure",
            Self::Actions(_) => "action",
        }
    }
}

fn resubmission(
    of: &store::Run,
    from: &ResumeFrom,
    by: &str,
    note: Option<String>,
    key: Option<String>,
) -> Resubmission {
    let root = of.resubmission.as_ref().map_or(of.id, |earlier| earlier.root);
    Resubmission { parent: of.id, root, from: from.name().to_owned(), by: by.to_owned(), note, key }
}

impl Engine {
    pub async fn resubmit(&self, run: RunId, request: &Resubmit) -> Result<RunId> {
        if let Some(key) = &request.key
            && let Some(first) = self.store().resubmitted_with(key).await?
        {
            return Ok(first);
        }
        if self.is_draining() {
            return Err(Error::Draining);
        }
        let Prepared { row, history, version, resumption, mut takes } = self.prepare_resubmit(run, request).await?;
        let start =
            Start { caller: Caller::Nobody, depth: 0, is_test: version.number.is_none(), ..history.start().clone() };
        let new_run = NewRun {
            resubmission: Some(resubmission(
                &row,
                &request.from,
                &request.by,
                request.note.clone(),
                request.key.clone(),
            )),
            ..NewRun::new(self, version, resumption.into_records(start, now()))
        };
        let (id, unless_handled) = (new_run.id, request.unless_handled.then_some(run));
        takes.iter_mut().for_each(|take| take.holder = Some(id));
        let takes_messages = !takes.is_empty();
        match self
            .commit(Commit {
                runs: vec![self.queue(new_run, Refusable::No)],
                takes,
                unless_handled,
                ..Commit::default()
            })
            .await?
        {
            Committed::Done { .. } => Ok(id),
            Committed::Repeated(first) => Ok(first),
            Committed::Stale
                if takes_messages && (unless_handled.is_none() || self.run(run).await?.disposition.is_none()) =>
            {
                Err(Error::conflict("MessageTaken", "The run's message has just been taken or moved."))
            }
            Committed::Stale => {
                Err(Error::conflict("AlreadyHandled", "The run has been resubmitted or dismissed already."))
            }
        }
    }

    pub async fn preview_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Preview> {
        let Prepared { history, version, resumption, .. } = self.prepare_resubmit(run, request).await?;
        Ok(Preview::new(&history, version, &resumption))
    }

    async fn prepare_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Prepared> {
        let row = self.run(run).await?;
        if !row.status.is_final() {
            return Err(Error::conflict(
                "RunStillOpen",
                "The run hasn't ended. Cancel it first, or wait for it to end.",
            ));
        }
        let history = self.whole_history(run).await?;
        let default = if request.from == ResumeFrom::Trigger { VersionChoice::Latest } else { VersionChoice::Original };
        let choice = request.version.unwrap_or(default);
        let version = self.chosen_version(&history.version, choice).await?;
        let mut resumption = Resumption::new(&history, &request.from, &version)?;
        self.choose_children(&history, &mut resumption, choice).await?;
        let takes = self.queues().prepare_takeover(&row, history.start()).await?;
        Ok(Prepared { row, history, version, resumption, takes })
    }

    async fn chosen_version(&self, original: &Arc<Version>, choice: VersionChoice) -> Result<Arc<Version>> {
        let name = &original.workflow_name;
        let deleted = || Error::conflict("WorkflowDeleted", format!("The workflow '{name}' isn't published."));
        let version = match choice {
            VersionChoice::Original => original.clone(),
            VersionChoice::Latest => self.workflow(name).ok_or_else(deleted)?.version.clone(),
            VersionChoice::Number(number) => match self.numbered_version(original.workflow, number).await {
                Err(Error::NoVersion) => {
                    Err(Error::conflict("NoSuchVersion", format!("'{name}' has no version {number}.")))
                }
                found => found,
            }?,
        };
        if version.number.is_some() && !self.workflow(name).ok_or_else(deleted)?.enabled {
            return Err(Error::conflict(Error::Disabled.code(), format!("The workflow '{name}' is disabled.")));
        }
        if [original, &version].iter().any(|version| version.plan().kind == Kind::Stateless) {
            return Err(Error::conflict("StatelessWorkflow", "A stateless workflow's runs can't be resubmitted."));
        }
        self.check_runnable(&version).map_err(|error| Error::conflict(error.code(), error.to_string()))?;
        Ok(version)
    }

    /// Picks the run and version that each failed child resumes from, and refuses now if one of them can't.
    async fn choose_children(
        &self,
        parent: &History,
        resumption: &mut Resumption,
        choice: VersionChoice,
    ) -> Result<()> {
        let choice = if choice == VersionChoice::Original { choice } else { VersionChoice::Latest };
        for (place, mut child) in resumption.failed_children(parent) {
            while let Some(later) = self.store().resubmits(child).await?.last() {
                child = *later;
            }
            let request = Resubmit { from: ResumeFrom::Failure, version: Some(choice), ..Resubmit::default() };
            let version = match Box::pin(self.prepare_resubmit(child, &request)).await {
                Ok(prepared) => prepared.version.id,
                Err(Error::NoRun) => continue,
                Err(Error::Conflict { code: marks::NOTHING_FAILED, .. }) => self.run(child).await?.version,
                Err(Error::Conflict { code, message }) => {
                    let action = &parent.version.plan().actions[place.action].name;
                    return Err(Error::conflict(
                        code,
                        format!("The child run of '{action}' can't be resumed. {message}"),
                    ));
                }
                Err(error) => return Err(error),
            };
            resumption.resume_child(place, child, version);
        }
        Ok(())
    }

    /// Makes a child that is about to start into a resubmit of `earlier`: from its failure if that can answer the
    /// parent's call, and otherwise from the trigger.
    pub(crate) async fn resume_child(
        &self,
        child: &mut NewRun,
        parent: RunId,
        earlier: RunId,
        version: VersionId,
    ) -> Result<ChildResumption> {
        let (Some(row), Some(Record::Started(start))) = (self.store().run(earlier).await?, child.records.first())
        else {
            return Ok(ChildResumption::Prepared);
        };
        let (start, history, version) =
            (Start::clone(start), self.whole_history(earlier).await?, self.version(version).await?);
        let same_call = history.start().outputs.value.get("body") == start.outputs.value.get("body");
        let put_right = same_call && row.status == Status::Succeeded && row.caller.is_none();
        if let Some(answer) = history.answer().filter(|answer| put_right && answer.status < 400) {
            return Ok(ChildResumption::Answered(answer));
        }

        let resumption = Resumption::new(&history, &ResumeFrom::Failure, &version).ok();
        let mut from = ResumeFrom::Trigger;
        if let Some(mut resumption) =
            resumption.filter(|resumption| same_call && !resumption.keeps(&version, is_response))
        {
            let choice = if version.id == history.version.id { VersionChoice::Original } else { VersionChoice::Latest };
            self.choose_children(&history, &mut resumption, choice).await?;
            (child.records, child.version, from) =
                (resumption.into_records(start, now()), version, ResumeFrom::Failure);
        }
        let asked = self.run(parent).await?.resubmission;
        let (by, note) = asked.map(|asked| (asked.by, asked.note)).unwrap_or_default();
        child.resubmission = Some(resubmission(&row, &from, &by, note, None));
        Ok(ChildResumption::Prepared)
    }
}

fn is_response(step: &Step) -> bool {
    matches!(step, Step::Response)
}
