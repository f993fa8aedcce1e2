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

use serde::{Deserialize, Serialize};
use store::{Commit, Committed, Resubmission, RunId, Take};

pub(crate) use children::Continuation;
pub use corrections::{Correctable, Corrections, GivenResult};
pub(crate) use coverage::Coverage;
pub use difference::{Correction, Difference};
pub use effects::{Doubt, Effects, Likelihood, RepeatedEffect};
use plan::{Launch, Plan};
pub(crate) use preview::revision_of;
pub use preview::{KeptItems, Preview, PreviewedAction};
pub use resumption::Resumption;

use crate::record::{Payload, ReplyTo, Start};
use crate::{Engine, Error, Result};

/// How often a resubmit is planned, if something that it counted on moves each time before its commit.
const MOST_PLANS: usize = 3;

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
        let root = of.resubmission.as_ref().map_or(of.id, |earlier| earlier.root);
        let (by, note) = (self.by.clone(), self.note.clone());
        Resubmission { parent: of.id, root, from: from.to_owned(), by, note, key: None, corrections: None }
    }
}

pub(crate) fn outdated_preview() -> Error {
    Error::conflict(
        "PreviewOutdated",
        "Something has changed since the preview, so nothing was done. Look at it again.",
    )
}

impl Engine {
    pub async fn resubmit(&self, run: RunId, request: &Resubmit) -> Result<RunId> {
        for _ in 0..MOST_PLANS {
            match self.try_resubmit(run, request).await {
                Ok(Some(new_run)) => return Ok(new_run),
                Ok(None) => {}
                // The first sending of the same request may be what stands in its way.
                Err(error) => return self.first_with_key(request).await?.ok_or(error),
            }
        }
        Err(Error::conflict("RunChanged", "The run's message or one of its child runs keeps being taken by another."))
    }

    /// None if its commit was stale.
    async fn try_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Option<RunId>> {
        if let Some(first) = self.first_with_key(request).await? {
            return Ok(Some(first));
        }
        if self.is_draining() {
            return Err(Error::Draining);
        }
        let (plan, mut takes) = self.plan_with_messages(run, request).await?;
        if let Some(revision) = &request.revision
            && *revision != self.describe(&plan).await?.revision
        {
            return Err(outdated_preview());
        }
        let mut expected = plan.handling_of_stopped();
        expected.extend((request.unless_handled || request.revision.is_some()).then(|| plan.handling()));
        let id = self.next_id();
        takes.iter_mut().for_each(|take| take.holder = Some(id));
        let launch = Launch { id, called_by: None, reply_to: ReplyTo::Nobody, depth: 0, key: request.key.clone() };
        // The history has the room for the writes, until they are committed.
        let _history = plan.history.clone();
        let runs = self.writes_of(plan, launch, &Author { by: request.by.clone(), note: request.note.clone() }).await?;
        Ok(match self.commit(Commit { runs, takes, expected, ..Commit::default() }).await? {
            Committed::Done { .. } => Some(id),
            Committed::Repeated(first) => Some(first),
            Committed::Stale => None,
        })
    }

    async fn first_with_key(&self, request: &Resubmit) -> Result<Option<RunId>> {
        let Some(key) = &request.key else { return Ok(None) };
        Ok(self.store().resubmitted_with(key).await?)
    }

    pub async fn preview_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Preview> {
        self.describe(&self.plan_with_messages(run, request).await?.0).await
    }

    /// What [`ResumeFrom::Safe`] comes to for a run.
    pub async fn suggested_start(&self, run: RunId) -> Result<ResumeFrom> {
        self.safe_start(&self.abridged_history(&self.run(run).await?).await?).await
    }

    /// With the messages of Millrace's own queues that the new run takes over.
    async fn plan_with_messages(&self, run: RunId, request: &Resubmit) -> Result<(Plan, Vec<Take>)> {
        let plan = self.plan_resubmit(run, request).await?;
        if request.unless_handled && plan.row.disposition.is_some() {
            return Err(Error::conflict("AlreadyHandled", "The run has been resubmitted or dismissed already."));
        }
        let takes = match &plan.history.start().kept {
            None => Vec::new(),
            Some(_) if plan.history.is_whole() => {
                self.queues().prepare_takeover(&plan.row, plan.history.start()).await?
            }
            Some(_) => {
                let kept = self.trigger_content(run, |start| start.kept.clone().map(Payload::clear)).await?;
                let start = Start { kept: kept.map(|kept| kept.value), ..plan.history.start().clone() };
                self.queues().prepare_takeover(&plan.row, &start).await?
            }
        };
        Ok((plan, takes))
    }
}
