use super::builder::{Builder, concurrency, settings};
use super::{Owner, managed, status_code};
use crate::Template;
use crate::catalogue::Role;
use crate::plan::{Trigger, TriggerSource};

impl Builder<'_> {
    pub(super) fn trigger(&mut self, id: usize) -> Trigger {
        let (node, first_usage) = (&self.symbols.triggers[id], self.usages.len());
        let place = &node.place;
        self.owner = Owner::Trigger;
        let inputs = managed::normalize(node, self.template(&place.get("inputs")), "triggerOutputs()");
        let written = place.get("conditions").items();
        let mut conditions: Vec<_> = written.map(|condition| self.condition(&condition.get("expression"))).collect();
        conditions.iter_mut().for_each(status_code::compare_as_number);
        Trigger {
            name: node.name.to_owned(),
            source: source(node.role(), &inputs),
            inputs,
            recurrence: if node.is(Role::Listening) { None } else { self.optional(&place.get("recurrence")) },
            conditions_read_the_status: conditions.iter().any(status_code::is_read),
            conditions,
            split_on: self.optional(&place.get("splitOn")),
            client_tracking_id: self.optional(&place.at("/correlation/clientTrackingId")),
            max_runs: if node.has_option("SingleInstance") { Some(1) } else { concurrency(node, "runs") },
            max_waiting_runs: concurrency(node, "maximumWaitingRuns"),
            settings: settings(node),
            reads: self.reads(first_usage),
        }
    }
}

fn source(role: Option<Role>, inputs: &Template) -> TriggerSource {
    let text = |key| inputs.field(key).and_then(Template::as_str).filter(|text| !text.is_empty());
    match role {
        Some(Role::Request) => TriggerSource::Request {
            method: text("method").map(str::to_ascii_uppercase),
            relative_path: text("relativePath").map(str::to_owned),
            schema: inputs.field("schema").and_then(Template::constant).filter(|schema| !schema.is_null()),
        },
        Some(Role::Recurrence) => TriggerSource::Recurrence,
        Some(Role::SlidingWindow) => TriggerSource::SlidingWindow,
        Some(Role::Webhook) => TriggerSource::Webhook,
        Some(Role::Listening) => TriggerSource::Listening,
        _ => TriggerSource::Polling,
    }
}
