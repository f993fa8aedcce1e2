use api::ContentLink;
use engine::{Engine, Sight};
use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use serde::Deserialize;
use store::RunId;
use wdl::plan::{Trigger, TriggerSource};

use crate::http::Base;
use crate::http::address::RunAddresses;

/// What follows a content address that shows app settings' values. The signature covers it.
pub const WITH_SETTINGS: &str = "/withSettings";
const LIFETIME: SignedDuration = SignedDuration::from_hours(3);

/// The last segment of a content address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Part {
    TriggerInputs,
    TriggerOutputs,
    ActionInputs,
    ActionOutputs,
    ResponseBody,
}

/// Makes the links to one run's inputs and outputs.
pub struct Links<'a> {
    addresses: RunAddresses<'a>,
    /// On the hour, so that reading a run again gives the same links.
    expiry: Timestamp,
    pub sight: Sight,
}

impl<'a> Links<'a> {
    pub fn new(engine: &'a Engine, base: &'a Base, workflow: &'a str, run: RunId, sight: Sight) -> Self {
        let earliest = Timestamp::now() + LIFETIME;
        let expiry =
            earliest.round(TimestampRound::new().smallest(Unit::Hour).mode(RoundMode::Ceil)).unwrap_or(earliest);
        Self { addresses: RunAddresses { keyring: &engine.keyring, base: &base.0, workflow, run }, expiry, sight }
    }

    /// `owner` is the address of an action or an attempt below the run, or empty for the trigger.
    pub fn to(&self, owner: &str, part: Part) -> ContentLink {
        let ending = if self.sight == Sight::Values { WITH_SETTINGS } else { "" };
        let uri = self.addresses.sign(&format!("{owner}/contents/{part:?}{ending}"), Some(self.expiry));
        ContentLink { uri: Some(uri), ..ContentLink::default() }
    }

    /// The trigger's inputs and outputs, without sizes. Only a Request's inputs are sure to hold no credential.
    pub fn trigger(&self, trigger: &Trigger) -> (Option<ContentLink>, Option<ContentLink>) {
        let inputs = matches!(trigger.source, TriggerSource::Request { .. });
        let outputs = !matches!(trigger.source, TriggerSource::Recurrence);
        let link = |part, secure| if secure { secured(part) } else { self.to("", part) };
        (
            inputs.then(|| link(Part::TriggerInputs, trigger.settings.secure_inputs)),
            outputs.then(|| link(Part::TriggerOutputs, trigger.settings.secure_outputs)),
        )
    }
}

pub fn secured(part: Part) -> ContentLink {
    let side = if matches!(part, Part::TriggerInputs | Part::ActionInputs) { "inputs" } else { "outputs" };
    ContentLink {
        secure_data: Some(api::resource::SecureData { properties: vec![side.into()] }),
        ..ContentLink::default()
    }
}
