use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The body of `POST /workflows/{w}/runs/{r}/resubmit`. A dry run answers with a [`Preview`]; otherwise the answer
/// is 202 with no body, and the new run is in `RUN_ID_HEADER`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Resubmit {
    /// The trigger, unless this or `actions_to_resubmit` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<StartFrom>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions_to_resubmit: Vec<ActionName>,
    /// `latest`, `original` or a number. From the trigger the default is the latest, otherwise the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StartFrom {
    Trigger,
    Checkpoint,
    Failure,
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
    pub reused: Vec<PreviewAction>,
    /// An action in a loop is in both lists when only some of its repetitions run again.
    pub rerun: Vec<PreviewAction>,
    /// Actions that had an outside effect and would have it again.
    pub repeated_effects: Vec<PreviewAction>,
    /// The failure, when starting from the trigger would repeat an effect.
    pub suggested_from: StartFrom,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PreviewAction {
    pub name: String,
    /// How many of its recorded results this concerns: more than one only in a loop.
    pub count: u32,
}
