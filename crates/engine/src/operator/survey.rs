//! What a bulk operation would do with each selected run. Its preview and its frozen selection are both made from this.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::future::join_all;
use jiff::Timestamp;
use store::{Outcome, Reason, RunId, Standing};
use wdl::Status;

use super::driver::refused;
use super::selection::Skip;
use super::{BulkAction, Operator, Selection};
use crate::resubmit::{Coverage, Preview, RepeatedEffect, outdated_preview, revision_of};
use crate::time::now;
use crate::{Error, Result, ResumeFrom};

/// How many runs are previewed side by side.
const AT_ONCE: usize = 4;
/// Past this many, refusals with the same code share a message.
const MOST_REFUSALS: usize = 20;

/// What a bulk operation would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Count {
    pub acted_on: u64,
    pub skipped: BTreeMap<Reason, u64>,
    pub refused: BTreeMap<Reason, u64>,
    /// How many of the resubmits start from their trigger.
    pub from_trigger: u64,
    pub effects: BTreeMap<RepeatedEffect, Repeats>,
    /// The time of the preview, and a digest of what it showed.
    pub revision: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Repeats {
    pub calls: u64,
    pub runs: u64,
}

impl Operator {
    pub async fn count_selection(&self, action: &BulkAction, selection: Selection) -> Result<Count> {
        Ok(self.survey(action, selection, now()).await?.1)
    }

    /// Each selected run once, with its outcome so far. With a preview's revision, just what that showed.
    pub(super) async fn freeze(
        &self,
        action: &BulkAction,
        selection: Selection,
        revision: Option<&str>,
    ) -> Result<Vec<(RunId, Outcome)>> {
        let Some(revision) = revision else { return self.sort_out(action, selection, Timestamp::MAX).await };
        let time = revision.split_once('.').and_then(|(time, _)| Timestamp::from_microsecond(time.parse().ok()?).ok());
        let time =
            time.ok_or_else(|| Error::bad_request("InvalidRevision", "'revision' is not one that a dry run gave."))?;
        let (runs, count) = self.survey(action, selection, time).await?;
        if count.revision == revision { Ok(runs) } else { Err(outdated_preview()) }
    }

    async fn survey(
        &self,
        action: &BulkAction,
        selection: Selection,
        as_of: Timestamp,
    ) -> Result<(Vec<(RunId, Outcome)>, Count)> {
        let (mut runs, mut count, mut digest) =
            (self.sort_out(action, selection, as_of).await?, Count::default(), String::new());
        let request = action.resubmit();
        for some in runs.chunks_mut(AT_ONCE) {
            let previews = some.iter().map(async |(run, outcome)| match (&request, outcome) {
                (Some(request), Outcome::Pending) => Some(self.planner.preview_resubmit(*run, request).await),
                _ => None,
            });
            let previews = join_all(previews.collect::<Vec<_>>()).await;
            for ((run, outcome), preview) in some.iter_mut().zip(previews) {
                let preview = match preview.transpose() {
                    Ok(preview) => preview,
                    Err(error) => refused(error).map(|refusal| *outcome = refusal).map(|()| None)?,
                };
                count.add(outcome, preview.as_ref());
                // A run that ends before it is cancelled changes nothing that was agreed to.
                if *outcome == Outcome::Pending && !matches!(action, BulkAction::Cancel) {
                    digest = revision_of(&(&digest, *run, preview.map(|preview| preview.revision)));
                }
            }
        }
        Ok((runs, Count { revision: format!("{}.{digest}", as_of.as_microsecond()), ..count }))
    }

    /// Each selected run as pending or skipped. One that began or ended after `as_of` is taken not to have.
    async fn sort_out(
        &self,
        action: &BulkAction,
        selection: Selection,
        as_of: Timestamp,
    ) -> Result<Vec<(RunId, Outcome)>> {
        let is_named = matches!(selection, Selection::Runs(_));
        let mut runs = self.selected(selection).await?;
        runs.retain(|run| is_named || run.time() <= as_of);
        let mut standings = self.standings(&runs).await?;
        for standing in standings.values_mut().filter(|standing| standing.ended_at.is_some_and(|at| at > as_of)) {
            standing.status = Status::Running;
        }
        let covered = match action {
            BulkAction::Resubmit { include_children: false, .. } => self.covered(action, &runs, &standings).await?,
            _ => HashSet::new(),
        };
        // By the original of each lineage: the newest of its runs that would be resubmitted.
        let lineage = |run: RunId| standings.get(&run).and_then(|standing| standing.root).unwrap_or(run);
        let eligible = runs.iter().filter(|run| {
            matches!(action, BulkAction::Resubmit { .. }) && Skip::of(action, standings.get(run)).is_none()
        });
        let mut newest: HashMap<RunId, RunId> = eligible.map(|run| (lineage(*run), *run)).collect();
        newest.extend(covered.iter().map(|run| (lineage(*run), *run)));
        let outcome = |run| {
            let is_superseded = newest.get(&lineage(run)).is_some_and(|newest| *newest != run);
            let skip = Skip::of(action, standings.get(&run)).or(covered.contains(&run).then_some(Skip::ParentSelected));
            let skip = skip.or(is_superseded.then_some(Skip::LaterSelected));
            (run, skip.map_or(Outcome::Pending, Skip::outcome))
        };
        Ok(runs.into_iter().map(outcome).collect())
    }

    /// The selected runs that the resubmit of another selected run resumes, or starts again.
    async fn covered(
        &self,
        action: &BulkAction,
        runs: &[RunId],
        selected: &HashMap<RunId, Standing>,
    ) -> Result<HashSet<RunId>> {
        let may_be_covered = |run: &Standing| run.caller.is_some() || run.root.is_some();
        let Some(request) = action.resubmit().filter(|_| runs.len() > 1 && selected.values().any(may_be_covered))
        else {
            return Ok(HashSet::new());
        };
        let mut coverage = Coverage::default();
        for run in runs.iter().filter_map(|run| selected.get(run)) {
            if coverage.has_resumed(run.run)
                || coverage.has_restarted(run)
                || !self.workflows.version(run.version).await?.program.calls_children()
            {
                continue;
            }
            match Skip::of(action, Some(run)) {
                None => self
                    .planner
                    .cover(run.run, &request, &mut coverage)
                    .await
                    .or_else(|error| refused(error).map(drop))?,
                // Whoever dealt with it has dealt with its children, perhaps by a resubmit that has yet to call them.
                Some(Skip::Resubmitted | Skip::Dismissed) => _ = coverage.restarted.insert(run.run),
                Some(_) => {}
            }
        }

        let mut covered: HashSet<RunId> = runs.iter().copied().filter(|run| coverage.has_resumed(*run)).collect();
        let mut climbing: Vec<(RunId, Standing)> = selected.values().map(|run| (run.run, run.clone())).collect();
        while !climbing.is_empty() {
            covered.extend(climbing.extract_if(.., |(_, above)| coverage.has_restarted(above)).map(|(run, _)| run));
            let caller = |above: &Standing| above.caller.as_ref().map(|caller| caller.run);
            let callers =
                self.standings(&climbing.iter().filter_map(|(_, above)| caller(above)).collect::<Vec<_>>()).await?;
            climbing = climbing
                .iter()
                .filter_map(|(run, above)| Some((*run, callers.get(&caller(above)?)?.clone())))
                .collect();
        }
        Ok(covered)
    }
}

impl Count {
    fn add(&mut self, outcome: &Outcome, preview: Option<&Preview>) {
        match outcome {
            Outcome::Skipped(reason) => *self.skipped.entry(reason.clone()).or_default() += 1,
            Outcome::Refused(reason) => {
                let is_crowded = self.refused.len() >= MOST_REFUSALS && !self.refused.contains_key(reason);
                let alike = self.refused.keys().find(|known| is_crowded && known.code == reason.code);
                *self.refused.entry(alike.unwrap_or(reason).clone()).or_default() += 1;
            }
            Outcome::Pending | Outcome::Done { .. } => self.acted_on += 1,
        }
        self.from_trigger += u64::from(preview.is_some_and(|preview| preview.from == ResumeFrom::Trigger));
        for (effect, calls) in preview.iter().flat_map(|preview| &preview.effects) {
            let repeats = self.effects.entry(effect.clone()).or_default();
            *repeats = Repeats { calls: repeats.calls + u64::from(*calls), runs: repeats.runs + 1 };
        }
    }
}
