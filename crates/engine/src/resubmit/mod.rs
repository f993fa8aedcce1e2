//! Resubmit and resume: a new run with an old run's trigger and, on a resume, some of its records.
//!
//! Read `plan` first. `resumption` works out one run's records, `children` what becomes of the runs under it, and
//! `effects` what would be done twice. The dispatcher rebuilds the new run from its records as it would any other.

mod carry;
mod children;
mod corrections;
mod counterparts;
mod coverage;
mod data_flow;
mod difference;
mod effects;
mod forecast;
mod large_values;
mod marks;
mod plan;
mod preview;
mod refresh;
mod renewal;
mod resumption;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use store::{Commit, Resubmission, RunId, Store, Take};

pub(crate) use children::Continuation;
pub use corrections::{Correctable, Corrections, GivenResult};
pub(crate) use coverage::Coverage;
pub use difference::{Correction, Difference};
pub use effects::{Doubt, Effects, Likelihood, RepeatedEffect};
use plan::{Launch, Plan};
pub(crate) use preview::revision_of;
pub use preview::{KeptItems, Preview, PreviewedAction};
pub use resumption::Resumption;

use crate::enqueuer::Enqueuer;
use crate::queues::Queues;
use crate::record::{Payload, ReplyTo, Start};
use crate::{Archive, Error, Result, Room, Workflows};

/// Works out what a resubmit would do, and the commit that does it. [`crate::Operator::resubmit`] makes that commit.
#[derive(Clone)]
pub struct Planner {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) archive: Archive,
    pub(crate) enqueuer: Arc<Enqueuer>,
    pub(crate) queues: Queues,
}

#[derive(Debug, Clone, Default)]
pub struct Resubmit {
    pub from: ResumeFrom,
    /// From the trigger the default is the latest, otherwise the original.
    pub version: Option<VersionChoice>,
    pub corrections: Corrections,
    pub by: String,
    pub note: Option<String>,
    /// A repeated request with the same key gives the first one's run.
    pub key: Option<String>,
    /// Refuse if the run has been resubmitted or dismissed.
    pub unless_handled: bool,
    /// Refuse unless the preview still has this revision.
    pub revision: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResumeFrom {
    #[default]
    Trigger,
    Checkpoint,
    Failure,
    /// The trigger if that repeats nothing, and otherwise the failure.
    Safe,
    Actions(Vec<String>),
    /// These actions, in those iterations of their loops that didn't succeed.
    ActionsInFailedItems(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VersionChoice {
    Latest,
    Original,
    Number(u32),
}

impl ResumeFrom {
    /// As lineage has it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Trigger => "trigger",
            Self::Checkpoint => "checkpoint",
            Self::Failure => "failure",
            Self::Safe => "safe",
            Self::Actions(_) | Self::ActionsInFailedItems(_) => "action",
        }
    }
}

/// Who asked for a resubmit. The resubmits of child runs that follow from it are theirs too.
struct Author {
    by: String,
    note: Option<String>,
}

impl Author {
    fn resubmission(&self, of: &store::Run, from: &str) -> Resubmission {
        let (by, note) = (self.by.clone(), self.note.clone());
        Resubmission { parent: of.id, root: of.root(), from: from.to_owned(), by, note, key: None, corrections: None }
    }
}

pub(crate) fn outdated_preview() -> Error {
    Error::conflict(
        "PreviewOutdated",
        "Something has changed since the preview, so nothing was done. Look at it again.",
    )
}

impl Planner {
    /// The new run's id, the commit that creates it, and the room to keep until that is done.
    pub(crate) async fn prepare(&self, run: RunId, request: &Resubmit) -> Result<(RunId, Commit, Room)> {
        let (plan, mut takes) = self.plan_with_messages(run, request).await?;
        if let Some(revision) = &request.revision
            && *revision != self.describe(&plan).await?.revision
        {
            return Err(outdated_preview());
        }
        let mut expected = plan.handling_of_stopped();
        expected.extend((request.unless_handled || request.revision.is_some()).then(|| plan.handling()));
        let id = self.enqueuer.next_id();
        takes.iter_mut().for_each(|take| take.holder = Some(id));
        let launch = Launch { id, called_by: None, reply_to: ReplyTo::Nobody, depth: 0, key: request.key.clone() };
        let room = plan.history.room.clone();
        let runs = self.writes_of(plan, launch, &Author { by: request.by.clone(), note: request.note.clone() }).await?;
        Ok((id, Commit { runs, takes, expected, ..Commit::default() }, room))
    }

    pub async fn preview_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Preview> {
        self.describe(&self.plan_with_messages(run, request).await?.0).await
    }

    /// What [`ResumeFrom::Safe`] comes to for a run.
    pub async fn suggested_start(&self, run: RunId) -> Result<ResumeFrom> {
        self.safe_start(&self.archive.abridged_history(&self.archive.run(run).await?).await?).await
    }

    /// With the messages of Millrace's own queues that the new run takes over.
    async fn plan_with_messages(&self, run: RunId, request: &Resubmit) -> Result<(Plan, Vec<Take>)> {
        let plan = self.plan_resubmit(run, request).await?;
        if request.unless_handled && plan.row.disposition.is_some() {
            return Err(Error::conflict("AlreadyHandled", "The run has been resubmitted or dismissed already."));
        }
        let takes = match &plan.history.start().kept {
            None => Vec::new(),
            Some(_) if plan.history.is_whole() => self.queues.prepare_takeover(&plan.row, plan.history.start()).await?,
            Some(_) => {
                let kept = self.archive.trigger_content(run, |start| start.kept.clone().map(Payload::clear)).await?;
                let start = Start { kept: kept.map(|kept| kept.value), ..plan.history.start().clone() };
                self.queues.prepare_takeover(&plan.row, &start).await?
            }
        };
        Ok((plan, takes))
    }
}
