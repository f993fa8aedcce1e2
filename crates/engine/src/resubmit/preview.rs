//! A plan as it is shown to whoever must confirm it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use ring::digest::{SHA256, digest};
use store::Dismissed;
use wdl::Status;
use wdl::plan::ActionId;

use super::children::Fate;
use super::counterparts::namesake;
use super::difference::Correction;
use super::effects::{Effects, Trace, trace};
use super::plan::Plan;
use super::{Planner, ResumeFrom};
use crate::record::{Place, Record};
use crate::{Result, Version};

#[derive(Debug, Clone)]
pub struct Preview {
    pub version: Arc<Version>,
    /// Never [`ResumeFrom::Safe`], but the start that it came to.
    pub from: ResumeFrom,
    /// Each action of that version, in the plan's order.
    pub actions: Vec<PreviewedAction>,
    pub effects: Effects,
    pub kept_items: Vec<KeptItems>,
    pub corrections: Vec<Correction>,
    /// The runs of its lineage that came after it.
    pub resubmits: Vec<store::Run>,
    pub dismissed: Option<Dismissed>,
    /// Changes with anything above but the resubmits' progress.
    pub revision: String,
}

/// Each count is of executions, so it is above one only in a loop.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PreviewedAction {
    pub name: String,
    pub reused: u32,
    /// To be decided afresh: an action that was skipped may be skipped again.
    pub rerun: u32,
    /// Reused, although they read the body that has been corrected.
    pub read_old_body: u32,
    /// Those of them that an action which runs again depends on.
    pub passes_old_data: u32,
    pub resumed_children: u32,
    pub restarted_children: u32,
}

/// Iterations of a changed loop that stay as an earlier version did them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeptItems {
    pub action: String,
    pub version: String,
    pub count: usize,
}

/// A short name for all that someone was shown.
pub(crate) fn revision_of(shown: &impl std::fmt::Debug) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&digest(&SHA256, format!("{shown:?}").as_bytes()).as_ref()[..15])
}

impl Planner {
    pub(super) async fn describe(&self, plan: &Plan) -> Result<Preview> {
        let (row, version, from) = (&plan.row, plan.version.clone(), plan.from.clone());
        let actions: Vec<_> = (0..version.plan().actions.len()).map(|action| previewed(action, plan)).collect();
        let effects = self.repeated_effects(row.id, &version, Some(plan)).await?;
        let (kept_items, corrections) = (self.kept_items(plan).await?, plan.resumption.corrections.clone());
        let mut resubmits = self.lineage_of(row.id).await?;
        resubmits.retain(|relative| relative.id > row.id);
        let later: Vec<_> = resubmits.iter().map(|relative| relative.id).collect();
        let revision =
            revision_of(&(plan.handling(), version.id, &from, &actions, &effects, &corrections, later, &row.dismissed));
        Ok(Preview {
            version,
            from,
            actions,
            effects,
            kept_items,
            corrections,
            resubmits,
            dismissed: row.dismissed.clone(),
            revision,
        })
    }

    async fn kept_items(&self, plan: &Plan) -> Result<Vec<KeptItems>> {
        let mut iterations: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for record in &plan.resumption.kept.records {
            if let Record::Kept(of, kept) = record
                && kept.version != plan.version.id
            {
                iterations.entry((of.action, kept.version.0)).or_default().insert((&of.indexes, kept.index));
            }
        }
        let mut kept = Vec::new();
        for ((action, version), items) in iterations {
            let twins = &plan.history.twins;
            let old = namesake(action, &plan.version, &plan.history.version).expect("it was carried over");
            let count = |(indexes, index): (&Vec<u32>, u32)| {
                let of = Place { action: old, indexes: indexes.clone() };
                (twins.count(&of) * twins.count_in(&of, index)) as usize
            };
            let count = items.into_iter().map(count).sum();
            let (action, version) = (
                plan.version.plan().actions[action].name.clone(),
                self.workflows.version(store::VersionId(version)).await?,
            );
            kept.push(KeptItems { action, version: version.name(), count });
        }
        Ok(kept)
    }
}

fn previewed(action: ActionId, plan: &Plan) -> PreviewedAction {
    let (history, resumption, name) = (&plan.history, &plan.resumption, &plan.version.plan().actions[action].name);
    let (state, marks) = (&history.state, &resumption.marks);
    let among = |places: &[Place]| places.iter().filter(|place| place.action == action).count() as u32;
    let mut preview = PreviewedAction {
        name: name.clone(),
        read_old_body: among(&resumption.kept.stale),
        passes_old_data: among(&resumption.kept.blocking),
        resumed_children: plan.stopped.iter().filter(|stopped| *stopped.called_by[0] == **name).count() as u32,
        ..PreviewedAction::default()
    };
    let places = state.program().action_id(name).map(|old| history.repetitions(old)).unwrap_or_default();
    // An action that is new, or whose loop was never reached.
    preview.rerun = u32::from(places.is_empty() && !is_in_reused_loop(action, plan));
    let reworked: BTreeSet<_> =
        resumption.kept.reworked.iter().filter(|it| it.action == action).map(|it| &it.indexes).collect();
    for place in places {
        let count = history.twins.count(&place);
        if marks.is_reused(state, &place) && !reworked.contains(&place.indexes) {
            preview.reused += count * u32::from(state.slot(&place).status() != Some(Status::Skipped));
        } else if resumption.inherited.get(&place).is_none_or(|inheritance| inheritance.result.is_none()) {
            preview.rerun += count;
            match plan.children.get(&place) {
                Some(Fate::Answered(..)) => {}
                Some(Fate::Resumed(_)) => preview.resumed_children += 1,
                _ => preview.restarted_children += u32::from(trace(state, &place) == Trace::Child),
            }
        }
    }
    preview
}

fn is_in_reused_loop(action: ActionId, plan: &Plan) -> bool {
    let (state, outermost) = (&plan.history.state, plan.version.loops_around(action).first());
    let old = outermost.and_then(|outermost| state.program().action_id(&plan.version.plan().actions[*outermost].name));
    old.filter(|old| state.version.loops_around(*old).is_empty())
        .is_some_and(|old| plan.resumption.marks.is_reused(state, &Place { action: old, indexes: Vec::new() }))
}
