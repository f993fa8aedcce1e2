//! When a trigger will fire, with the recurrence that it has or with one that is about to be published.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use wdl::Template;

use super::cursor::Saved;
use super::scope::spelling;
use super::trigger::Trigger;
use super::{Schedule, Triggers, timetable};
use crate::{Result, Workflow};

/// A trigger as a draft has it.
pub struct Planned {
    pub trigger: String,
    pub recurrence: serde_json::Value,
    pub is_window: bool,
    /// How long a sliding window waits after its end.
    pub delay: Duration,
}

pub struct Forecast {
    pub times: Vec<Timestamp>,
    /// Whether publishing makes the first of them fire at once.
    pub is_at_once: bool,
}

impl Triggers {
    /// The inner error says what is wrong with the recurrence.
    pub async fn forecast(
        &self,
        workflow: Option<&Arc<Workflow>>,
        planned: &Planned,
        count: usize,
    ) -> Result<Result<Forecast, String>> {
        let published = workflow.and_then(|workflow| {
            let index = workflow.version.plan().triggers.iter().position(|trigger| trigger.name == planned.trigger)?;
            Some(Trigger::new(&self.worker, workflow, index))
        });
        let (mut current, mut last) = (None, None);
        if let Some(trigger) = &published {
            let key = trigger.key();
            let saved = Saved::load(&self.worker, &key).await?;
            let written = |template: &Template| spelling(template).to_json();
            let is_unchanged = trigger.plan().recurrence.as_ref().map(written)
                == Template::parse(&planned.recurrence).ok().as_ref().map(written);
            current = timetable::standing(trigger, &saved).filter(|_| is_unchanged);
            last = saved.position().and_then(|position| position.last);
        }
        let (now, is_new) = (Timestamp::now(), current.is_none());
        let (schedule, first) = match current {
            // Only windows are made up for.
            Some((schedule, Some(next))) if next <= now && !planned.is_window => {
                let next = schedule.after(now);
                (schedule, next)
            }
            Some(current) => current,
            None => match Schedule::from_value(&(&planned.recurrence).into(), now) {
                Ok(schedule) => {
                    let first = timetable::first_occurrence(&schedule, last, planned.is_window);
                    (schedule, first)
                }
                Err(message) => return Ok(Err(message)),
            },
        };
        let delay = if planned.is_window { planned.delay } else { Duration::ZERO };
        let occurrences = std::iter::successors(first, |&time| schedule.after(time)).take(count);
        let times: Vec<Timestamp> = occurrences.filter_map(|time| time.checked_add(delay).ok()).collect();
        let is_due = times.first().is_some_and(|first| *first <= now);
        Ok(Ok(Forecast { is_at_once: is_new && is_due && workflow.is_none_or(|workflow| workflow.enabled), times }))
    }
}
