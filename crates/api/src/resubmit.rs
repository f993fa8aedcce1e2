use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::Status;

use crate::RawJson;
use crate::correction::{Correction, GivenResult};
use crate::monitor::Dismissal;
use crate::schema::Time;

/// The body of `POST /workflows/{w}/runs/{r}/resubmit`. A dry run answers with a [`Preview`]; otherwise the answer
/// is 202 with no body, and the new run is in `RUN_ID_HEADER`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Resubmit {
    /// Without this or `actionsToResubmit`: the trigger, or with `results` the failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<StartFrom>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions_to_resubmit: Vec<ActionName>,
    /// Run `actionsToResubmit` again only in the items of their loops that didn't succeed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed_items_only: bool,
    /// `latest`, `original` or a number. From the trigger the default is the latest, otherwise the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// A corrected body. A string also stands for a body that came as XML or another form of text.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "RawJson::given")]
    pub trigger_body: Option<RawJson>,
    /// By the name of an action that failed: a result to go on with in place of running it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub results: BTreeMap<String, GivenResult>,
    /// That of a preview. If the preview would now be another, the answer is 409 `PreviewOutdated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StartFrom {
    Trigger,
    Checkpoint,
    Failure,
    /// The trigger if that repeats nothing, and otherwise the failure.
    Safe,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ActionName {
    pub name: String,
}

/// What a resubmit would do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// The version that it would run on.
    pub version: String,
    /// The start, with `safe` worked out. Absent for `actionsToResubmit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<StartFrom>,
    /// What `safe` comes to: the failure, when starting from the trigger would repeat something.
    pub suggested_from: StartFrom,
    pub reused: Vec<PreviewAction>,
    /// An action in a loop is in both lists when only some of its repetitions run again.
    pub rerun: Vec<PreviewAction>,
    #[serde(flatten)]
    pub effects: Effects,
    /// Workflow actions whose child runs go on from where they stopped.
    pub resumed_children: Vec<PreviewAction>,
    /// Workflow actions whose child runs start again from their triggers.
    pub restarted_children: Vec<PreviewAction>,
    /// Actions that are reused, although they read the body that `triggerBody` replaces.
    pub read_old_body: Vec<PreviewAction>,
    /// Those of them that an action which runs again depends on, so that it may not get the correction.
    pub passes_old_data: Vec<PreviewAction>,
    pub kept_items: Vec<KeptItems>,
    pub corrections: Vec<Correction>,
    /// The runs of the same lineage that came after this one.
    pub resubmits: Vec<LaterRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
    /// Send it back as `revision`.
    pub revision: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PreviewAction {
    pub name: String,
    /// How many of its recorded results this concerns: more than one only in a loop.
    pub count: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Effects {
    /// The outside effects that would be had a second time, in child runs too.
    pub repeated_effects: Vec<Effect>,
    /// Those of error handlers, which run again only if the failure comes again.
    pub repeated_on_failure: Vec<Effect>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    /// The action that has it.
    pub name: String,
    /// How many calls.
    pub count: u64,
    /// For an action of a child run, and in a bulk preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// The Workflow actions that lead to it, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub called_by: Vec<String>,
    /// Why it isn't certain that the effect was had the first time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// In a bulk preview: for how many of the selected runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Doubt {
    Unanswered,
    Renamed,
    Unfinished,
    Unrecorded,
}

impl Doubt {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Unanswered => "may have taken effect: no usable answer came back",
            Self::Renamed => "is gone from this version, but a new action may do the same",
            Self::Unfinished => "may yet be done by a run that is still open",
            Self::Unrecorded => "may have been done: its run has no history",
        }
    }
}

/// Iterations of a changed loop that stay as an earlier version did them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeptItems {
    /// The loop.
    pub name: String,
    pub version: String,
    pub count: u64,
}

impl std::fmt::Display for KeptItems {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.count {
            1 => write!(out, "1 item stays as version {} did it", self.version),
            count => write!(out, "{count} items stay as version {} did them", self.version),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LaterRun {
    pub run: String,
    pub status: Status,
    pub by: String,
    #[schemars(with = "Time")]
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}
