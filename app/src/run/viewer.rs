//! What the parts of a run's page share: the run, and where in it the user is looking.

use std::collections::BTreeMap;
use std::sync::Arc;

use api::action::{LoopPosition, Records, RepetitionIndex};
use api::monitor::{ListedRun, Tree};
use api::path;
use api::run::{Run, RunLink, RunProperties};
use jiff::Timestamp;
use leptos::prelude::*;
use wdl::{Json, Status};

use super::commands::Command;
use crate::canvas::Outline;
use crate::client::Query;
use crate::format;
use crate::url::{Params, use_params};

const ACTION: &str = "action";
/// Followed by a loop's name, this parameter gives the iteration on show, counted from 1.
const ITEM: &str = "item.";

#[derive(Clone, Copy)]
pub struct Viewer {
    pub link: StoredValue<RunLink>,
    pub run: Signal<Arc<Run>>,
    pub records: Signal<Arc<Records>>,
    pub outline: Signal<Arc<Outline>>,
    pub lineage: Query<Tree>,
    /// The action or trigger in the address, or else the one that failed or is waiting.
    pub selected: Memo<Option<String>>,
    /// The command whose dialog is open.
    pub command: RwSignal<Option<Command>>,
    params: Params,
}

/// How an action or the trigger went.
#[derive(Clone, Copy, PartialEq)]
pub struct Step {
    pub status: Status,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub reused: bool,
}

/// The iterations to show: those in the address, and for other loops those of the failure.
pub fn use_position(run: Query<Run>) -> Memo<Vec<RepetitionIndex>> {
    let params = use_params();
    Memo::new(move |_| {
        let failure = run.get().and_then(|run| run.properties.failure.clone());
        let failed = failure.into_iter().flat_map(|failure| failure.repetition_indexes);
        let chosen = params.with_prefix(ITEM).into_iter();
        let chosen: BTreeMap<_, u32> =
            chosen.filter_map(|(name, item)| Some((name, item.parse::<u32>().ok()?.checked_sub(1)?))).collect();
        // Inside another iteration of an outer loop, the failure's inner indexes mean nothing.
        let failed = failed.take_while(|at| chosen.get(&at.scope_name).is_none_or(|index| *index == at.item_index));
        let all: BTreeMap<_, _> = failed.map(|at| (at.scope_name, at.item_index)).chain(chosen.clone()).collect();
        all.into_iter().map(|(scope_name, item_index)| RepetitionIndex { scope_name, item_index }).collect()
    })
}

impl Viewer {
    pub fn new(link: StoredValue<RunLink>, run: Signal<Arc<Run>>, records: Signal<Arc<Records>>) -> Self {
        let params = use_params();
        let version = run.get_untracked().properties.workflow.properties.clone();
        let file = version.and_then(|version| Json::parse(&version.source).ok());
        let outline = Signal::stored(Arc::new(file.as_ref().map(Outline::of).unwrap_or_default()));
        let selected = Memo::new(move |previous: Option<&Option<String>>| {
            let run = &run.get().properties;
            let failed = run.failure.as_ref().map(|failure| failure.action.clone());
            let waiting = run.waiting_for.as_ref().and_then(|waiting| waiting.action.clone());
            let name = params.get(ACTION).or(failed).or(previous.cloned().flatten()).or(waiting)?;
            Some(outline.read().node(&name)?.name.clone())
        });
        let lineage = Query::live(move || link.with_value(|link| path::lineage(&link.workflow, &link.run)));
        Self { link, run, records, outline, lineage, selected, command: RwSignal::new(None), params }
    }

    /// Follows one fact about the run, and stays quiet while it stays the same.
    pub fn watch<T: PartialEq + Send + Sync + 'static>(self, fact: fn(&RunProperties) -> T) -> Memo<T> {
        Memo::new(move |_| fact(&self.run.get().properties))
    }

    /// The API path that `build` makes of the workflow's and the run's names.
    pub fn path(self, build: impl FnOnce(&str, &str) -> String) -> String {
        self.link.with_value(|link| build(&link.workflow, &link.run))
    }

    /// A run of this one's lineage, as lists have it.
    pub fn relative(self, name: &str) -> Option<ListedRun> {
        self.lineage.get()?.nodes.iter().find(|node| node.name == name)?.run.clone()
    }

    pub fn is_trigger(self, name: &str) -> bool {
        self.outline.read().node(name).is_some_and(|node| node.is_trigger)
    }

    pub fn step(self, name: &str) -> Option<Step> {
        if self.is_trigger(name) {
            let trigger = &self.run.get().properties.trigger;
            let (start, end) = (Some(trigger.start_time), Some(trigger.end_time));
            return (trigger.name == name).then_some(Step { status: trigger.status, start, end, reused: false });
        }
        let records = self.records.get();
        let record = records.actions.get(name)?;
        Some(Step { status: record.status, start: record.start_time, end: record.end_time, reused: record.reused })
    }

    pub fn position(self, loop_name: &str) -> Option<LoopPosition> {
        self.records.read().loops.get(loop_name).copied()
    }

    /// The iteration on show of each loop around an action, outermost first.
    pub fn indexes_around(self, name: &str) -> Vec<u32> {
        let outline = self.outline.get();
        outline.ancestors(name).iter().rev().filter_map(|node| Some(self.position(&node.name)?.index)).collect()
    }

    /// Names the downloads of the run, or of an action in the iteration on show: `orders-7TQ2ZK-Reserve_stock-2`.
    pub fn file_stem(self, action: Option<&str>) -> String {
        let run = self.path(|workflow, run| format!("{workflow}-{}", format::short_id(run).trim_start_matches('…')));
        let Some(action) = action else { return run };
        let indexes = untrack(|| self.indexes_around(action));
        indexes.iter().fold(format!("{run}-{action}"), |stem, index| format!("{stem}-{}", index + 1))
    }

    pub fn iterations_path(self, loop_name: &str) -> String {
        self.path(|workflow, run| path::iterations(workflow, run, loop_name, &self.indexes_around(loop_name)))
    }

    pub fn select(self, name: &str) {
        self.params.set(&[(ACTION, name)]);
    }

    /// Shows an iteration of a loop, and forgets the choices for the loops inside it.
    pub fn show_iteration(self, loop_name: &str, index: u32) {
        let outline = self.outline.get_untracked();
        let inside = outline.index(loop_name).map_or(&[][..], |own| outline.descendants(own));
        let inner_keys: Vec<_> =
            inside.iter().filter(|node| node.is_loop).map(|node| format!("{ITEM}{}", node.name)).collect();
        let (key, item) = (format!("{ITEM}{loop_name}"), (index + 1).to_string());
        let changes = inner_keys.iter().map(|key| (key.as_str(), "")).chain([(key.as_str(), item.as_str())]);
        self.params.set(&changes.collect::<Vec<_>>());
    }
}
