//! Recurrence, SlidingWindow and polling triggers: which occurrence is due, and what follows it.

use std::time::Duration;

use expr::Value;
use expr::time::format_timestamp;
use jiff::Timestamp;
use store::RunId;
use wdl::Template;
use wdl::plan::TriggerSource;

use super::Schedule;
use super::cursor::{Reason, Saved, State};
use super::polling::{self, Poll, Wait};
use super::trigger::Trigger;
use super::watcher::{Memory, Next};
use crate::trigger_state::Position;
use crate::{Error, Firing, Result};

/// An occurrence that is later than this, as after a jump of the clock, stands for all those that have passed since.
const CATCH_UP_LIMIT: Duration = Duration::from_mins(1);

/// A trigger's place in its recurrence.
struct Timetable<'a> {
    trigger: &'a Trigger,
    saved: &'a Saved<'a>,
    schedule: Schedule,
    position: Position,
    /// The recurrence is new or changed, so `position` is not in the store yet.
    is_new: bool,
    /// How long a sliding window waits after its end.
    delay: Duration,
}

pub async fn step(trigger: &Trigger, saved: &Saved<'_>, memory: &mut Memory) -> Result<Next> {
    match Timetable::read(trigger, saved) {
        Ok(timetable) => timetable.step(memory).await,
        Err(reason) => memory.give_up(saved, reason).await,
    }
}

pub async fn run_now(trigger: &Trigger, saved: &Saved<'_>) -> Result<Vec<RunId>> {
    let refusal = match Timetable::read(trigger, saved) {
        Ok(timetable) => match trigger.no_room().await? {
            None => return timetable.run_now().await,
            Some(reason) => reason,
        },
        Err(reason) => reason,
    };
    saved.miss(refusal, None, None).await?;
    Ok(Vec::new())
}

pub fn next_time(trigger: &Trigger, saved: &Saved<'_>) -> Option<Timestamp> {
    Timetable::read(trigger, saved).ok()?.due()
}

/// A trigger's schedule, and its next occurrence.
pub fn standing(trigger: &Trigger, saved: &Saved<'_>) -> Option<(Schedule, Option<Timestamp>)> {
    Timetable::read(trigger, saved).ok().map(|timetable| (timetable.schedule, timetable.position.next))
}

/// Where a new or changed recurrence begins, given the `last` occurrence of the one before it.
pub fn first_occurrence(schedule: &Schedule, last: Option<Timestamp>, is_window: bool) -> Option<Timestamp> {
    match last {
        Some(last) if is_window => schedule.after(last),
        None if is_window => Some(schedule.start()),
        last => schedule.upcoming().next().filter(|&first| Some(first) > last).or_else(|| schedule.after(last?)),
    }
}

impl<'a> Timetable<'a> {
    fn read(trigger: &'a Trigger, saved: &'a Saved<'a>) -> Result<Self, Reason> {
        let recurrence = trigger.evaluate(trigger.plan().recurrence.as_ref().unwrap_or(&Template::NULL), None)?;
        let is_new = saved.position().is_none_or(|position| position.fingerprint != recurrence.fingerprint);
        let mut position = match saved.position() {
            Some(position) if !is_new => position.clone(),
            former => Position {
                fingerprint: recurrence.fingerprint,
                recurrence: recurrence.value,
                saved_at: Timestamp::now(),
                last: former.and_then(|former| former.last),
                next: None,
                poll: former.and_then(|former| former.poll.clone()),
            },
        };
        let schedule = Schedule::from_value(&position.recurrence, position.saved_at)
            .map_err(|message| Reason::failed("InvalidRecurrence", message))?;
        if is_new {
            position.next = first_occurrence(&schedule, position.last, is_window(trigger));
        }
        Ok(Self { trigger, saved, schedule, position, is_new, delay: delay(trigger)? })
    }

    fn due(&self) -> Option<Timestamp> {
        self.position.next?.checked_add(self.delay).ok()
    }

    async fn step(self, memory: &mut Memory) -> Result<Next> {
        let now = Timestamp::now();
        let Some(occurrence) = self.position.next.filter(|_| self.due().is_some_and(|due| due <= now)) else {
            if self.is_new {
                self.saved.save(&State::Timetable(self.position.clone())).await?;
            }
            return Ok(self.due().map_or(Next::OnChange, Next::At));
        };
        let no_room = self.trigger.no_room().await?;
        if is_window(self.trigger) {
            if no_room.is_some() {
                return Ok(Next::WhenThereIsRoom);
            }
            let outputs = self.window(self.position.last, occurrence);
            return self.settle(occurrence, Ok(outputs.into()), self.moved(occurrence, occurrence)).await;
        }
        // What a poll would have found is still waiting, so it is made late.
        let polls = matches!(self.trigger.plan().source, TriggerSource::Polling);
        if !self.is_new && !polls && occurrence < memory.active_since {
            let message =
                "This and any later occurrences passed while the server was stopped or the workflow disabled.";
            let position = self.moved(occurrence, memory.active_since);
            return self.settle(occurrence, Err(Reason::skipped("OccurrenceMissed", message)), position).await;
        }
        let is_long_overdue = now.duration_since(occurrence).unsigned_abs() > CATCH_UP_LIMIT;
        let position = self.moved(occurrence, if is_long_overdue { now } else { occurrence });
        match no_room {
            Some(reason) => self.settle(occurrence, Err(reason), position).await,
            None if polls => self.poll(occurrence, memory).await,
            None => self.settle(occurrence, Ok(Firing::default()), position).await,
        }
    }

    async fn poll(&self, occurrence: Timestamp, memory: &mut Memory) -> Result<Next> {
        let Poll { news, state, after, after_no_run, retry } =
            polling::poll(self.trigger, &self.position, &mut memory.retries).await;
        if let Some(wait) = retry {
            return Ok(Next::after(wait));
        }
        let now = Timestamp::now();
        let mut position = Position { poll: state, ..self.moved(occurrence, now.max(occurrence)) };
        let moved_by = |wait: Wait| {
            self.saved.moved_to(&State::Timetable(Position { next: wait.ends(now, position.next), ..position.clone() }))
        };
        let cursor_if_no_run = after_no_run.map(moved_by).transpose()?;
        let news = news.map(|firing| Firing { cursor_if_no_run, ..firing });
        position.next = after.map_or(position.next, |wait| wait.ends(now, position.next));
        let former = std::mem::replace(&mut memory.reported, news.as_ref().err().cloned());
        if former.is_some() && former == memory.reported && !polling::records_repeats(self.trigger) {
            return self.saved.save(&State::Timetable(position)).await.map(|()| Next::Now);
        }
        self.settle(occurrence, news, position).await
    }

    async fn run_now(self) -> Result<Vec<RunId>> {
        let (news, cursor) = match self.trigger.plan().source {
            TriggerSource::Polling => {
                let poll = polling::poll(self.trigger, &self.position, &mut Default::default()).await;
                let position = Position { poll: poll.state, ..self.position };
                (poll.news, Some(self.saved.moved_to(&State::Timetable(position))?))
            }
            TriggerSource::SlidingWindow => (Ok(self.window(None, Timestamp::now()).into()), None),
            _ => (Ok(Firing::default()), None),
        };
        match news {
            Ok(firing) => self.trigger.fire(Firing { cursor, ..firing }).await,
            Err(reason) => self.saved.miss(reason, None, cursor).await.map(|()| Vec::new()),
        }
    }

    /// The position once `occurrence`, and all others up to `through`, are dealt with.
    fn moved(&self, occurrence: Timestamp, through: Timestamp) -> Position {
        Position { last: Some(occurrence), next: self.schedule.after(through), ..self.position.clone() }
    }

    /// Starts a run or records why not, in the commit that moves on to `position`.
    async fn settle(&self, occurrence: Timestamp, news: Result<Firing, Reason>, position: Position) -> Result<Next> {
        let cursor = Some(self.saved.moved_to(&State::Timetable(position))?);
        match news {
            Ok(firing) => match self.trigger.fire(Firing { scheduled_at: Some(occurrence), cursor, ..firing }).await {
                // The engine has put these in the history, but may not have moved the cursor. Then the next poll finds
                // the same news.
                Err(Error::TooManyRuns | Error::BadRequest { .. }) => {
                    let through = if is_window(self.trigger) { occurrence } else { Timestamp::now().max(occurrence) };
                    self.saved.save(&State::Timetable(self.moved(occurrence, through))).await?
                }
                fired => drop(fired?),
            },
            Err(reason) => self.saved.miss(reason, Some(occurrence), cursor).await?,
        }
        Ok(Next::Now)
    }

    /// A window starts where the one before it ended, so that an edit leaves no gap.
    fn window(&self, start: Option<Timestamp>, end: Timestamp) -> Value {
        let start = start.or_else(|| self.schedule.interval_before(end)).unwrap_or(end);
        Value::object(
            [("windowStartTime", start), ("windowEndTime", end)]
                .map(|(name, time)| (name, format_timestamp(time).into())),
        )
    }
}

fn is_window(trigger: &Trigger) -> bool {
    matches!(trigger.plan().source, TriggerSource::SlidingWindow)
}

fn delay(trigger: &Trigger) -> Result<Duration, Reason> {
    let Some(delay) = trigger.plan().inputs.field("delay").filter(|_| is_window(trigger)) else {
        return Ok(Duration::ZERO);
    };
    wdl::duration::iso8601(&trigger.evaluate(delay, None)?.value.to_text())
        .ok_or_else(|| Reason::failed("InvalidRecurrence", "'delay' must be an ISO 8601 duration, such as PT5M."))
}
