//! Previews of resubmits, and what was corrected for them.

use api::correction::{Correction, Difference};
use api::monitor::Dismissal;
use api::resubmit::{Doubt, Effect, Effects, KeptItems, LaterRun, Preview, PreviewAction, StartFrom};
use engine::ResumeFrom;
use engine::resubmit::{self, PreviewedAction, RepeatedEffect};

pub fn preview(preview: resubmit::Preview, suggested: &ResumeFrom) -> Preview {
    let counted = |count: fn(&PreviewedAction) -> u32| {
        let actions =
            preview.actions.iter().map(|action| PreviewAction { name: action.name.clone(), count: count(action) });
        actions.filter(|action| action.count > 0).collect()
    };
    let kept =
        |kept: resubmit::KeptItems| KeptItems { name: kept.action, version: kept.version, count: kept.count as u64 };
    let later = |run: store::Run| {
        let store::Resubmission { by, note, .. } = run.resubmission?;
        Some(LaterRun { run: run.id.to_string(), status: run.status, by, time: run.started_at, note })
    };
    Preview {
        version: preview.version.name(),
        from: start(&preview.from),
        suggested_from: start(suggested).unwrap_or(StartFrom::Failure),
        reused: counted(|action| action.reused),
        rerun: counted(|action| action.rerun),
        resumed_children: counted(|action| action.resumed_children),
        restarted_children: counted(|action| action.restarted_children),
        read_old_body: counted(|action| action.read_old_body),
        passes_old_data: counted(|action| action.passes_old_data),
        effects: effects(preview.effects.into_iter().map(|(effect, calls)| (effect, calls.into(), None))),
        kept_items: preview.kept_items.into_iter().map(kept).collect(),
        corrections: preview.corrections.into_iter().map(correction).collect(),
        resubmits: preview.resubmits.into_iter().filter_map(later).collect(),
        dismissal: preview.dismissed.map(dismissal),
        revision: preview.revision,
    }
}

fn start(from: &ResumeFrom) -> Option<StartFrom> {
    match from {
        ResumeFrom::Trigger => Some(StartFrom::Trigger),
        ResumeFrom::Checkpoint => Some(StartFrom::Checkpoint),
        ResumeFrom::Failure => Some(StartFrom::Failure),
        ResumeFrom::Safe => Some(StartFrom::Safe),
        ResumeFrom::Actions(_) | ResumeFrom::ActionsInFailedItems(_) => None,
    }
}

/// Each effect comes with its number of calls and, in a bulk preview, of runs.
pub fn effects(found: impl Iterator<Item = (RepeatedEffect, u64, Option<u64>)>) -> Effects {
    let mut effects = Effects::default();
    for (RepeatedEffect { called_by, workflow, action, likelihood }, count, runs) in found {
        let effect = Effect {
            name: action.to_string(),
            count,
            workflow: (runs.is_some() || !called_by.is_empty()).then(|| workflow.to_string()),
            called_by: called_by.iter().map(ToString::to_string).collect(),
            doubt: likelihood.doubt.map(|doubt| match doubt {
                resubmit::Doubt::Unanswered => Doubt::Unanswered,
                resubmit::Doubt::Renamed => Doubt::Renamed,
                resubmit::Doubt::Unfinished => Doubt::Unfinished,
                resubmit::Doubt::Unrecorded => Doubt::Unrecorded,
            }),
            runs,
        };
        if likelihood.needs_failure { &mut effects.repeated_on_failure } else { &mut effects.repeated_effects }
            .push(effect);
    }
    effects
}

pub fn correction(correction: resubmit::Correction) -> Correction {
    let difference = |resubmit::Difference { pointer, before, after }| Difference { pointer, before, after };
    Correction {
        action: correction.action,
        repetitions: correction.repetitions as u64,
        hidden: correction.is_secured,
        differences: correction.differences.into_iter().map(difference).collect(),
        omitted: correction.omitted as u64,
    }
}

pub fn dismissal(store::Dismissed { by, at, note }: store::Dismissed) -> Dismissal {
    Dismissal { by, time: at, note }
}
