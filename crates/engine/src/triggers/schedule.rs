//! When a recurrence occurs. Nothing here reads a clock.

use expr::Value;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{RoundMode, Span, Timestamp, TimestampRound, Unit};
use wdl::Recurrence;
use wdl::recurrence::{Frequency, StartTime};

/// How far to look for the next occurrence. Some schedules have none, such as the 30th of every February.
const PERIODS_SEARCHED: i64 = 100;

#[derive(Debug, Clone)]
pub struct Schedule {
    recurrence: Recurrence,
    zone: TimeZone,
    /// Occurrences are counted from here, and none is earlier.
    start: Timestamp,
    /// The start on the zone's clock, as it was written even if daylight saving skips that time.
    local_start: DateTime,
    saved_at: Timestamp,
}

impl Schedule {
    /// `saved_at` stands in for a missing start time.
    pub fn new(recurrence: &Recurrence, saved_at: Timestamp) -> Result<Self, String> {
        let zone = match &recurrence.time_zone {
            Some(name) => expr::time::zone(name).ok_or_else(|| format!("'{name}' is not a known time zone."))?,
            None => TimeZone::UTC,
        };
        let out_of_range = |_| "The recurrence's start time is out of range.".to_owned();
        let whole_seconds = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Floor);
        let saved_at = saved_at.round(whole_seconds).map_err(out_of_range)?;
        let (start, local_start) = match recurrence.start_time.unwrap_or(StartTime::Utc(saved_at)) {
            StartTime::Utc(start) => (start, zone.to_datetime(start)),
            StartTime::Local(start) => (zone.to_timestamp(start).map_err(out_of_range)?, start),
        };
        Ok(Self { recurrence: recurrence.clone(), zone, start, local_start, saved_at })
    }

    /// Reads a `recurrence` whose expressions have been evaluated.
    pub fn from_value(recurrence: &Value, saved_at: Timestamp) -> Result<Self, String> {
        Self::new(&Recurrence::from_value(&recurrence.into())?, saved_at)
    }

    pub fn start(&self) -> Timestamp {
        self.start
    }

    /// The occurrences from the time of saving on. With no start time and no `schedule`, saving is the first.
    pub fn upcoming(&self) -> impl Iterator<Item = Timestamp> {
        let first = if self.recurrence.start_time.is_none() && self.recurrence.schedule.is_empty() {
            Some(self.saved_at)
        } else {
            self.saved_at.checked_sub(Span::new().nanoseconds(1)).ok().and_then(|just_before| self.after(just_before))
        };
        std::iter::successors(first, |&time| self.after(time))
    }

    /// The first occurrence that is later than `time`.
    pub fn after(&self, time: Timestamp) -> Option<Timestamp> {
        match self.seconds_apart() {
            Some(_) if time < self.start => Some(self.start),
            Some(seconds) => {
                let passed = time.duration_since(self.start).as_secs() / seconds;
                self.start.checked_add(Span::new().try_seconds((passed + 1) * seconds).ok()?).ok()
            }
            None => self.on_the_calendar_after(time),
        }
    }

    /// One interval earlier.
    pub fn interval_before(&self, time: Timestamp) -> Option<Timestamp> {
        match self.seconds_apart() {
            Some(seconds) => time.checked_sub(Span::new().try_seconds(seconds).ok()?).ok(),
            None => self.zone.to_timestamp(self.zone.to_datetime(time).checked_sub(self.periods(1)?).ok()?).ok(),
        }
    }

    /// Frequencies under a day count elapsed time, so a change of the clocks leaves neither a hole nor a double.
    fn seconds_apart(&self) -> Option<i64> {
        let unit = match self.recurrence.frequency {
            Frequency::Second => 1,
            Frequency::Minute => 60,
            Frequency::Hour => 3600,
            Frequency::Day | Frequency::Week | Frequency::Month => return None,
        };
        Some(unit * i64::from(self.recurrence.interval))
    }

    fn on_the_calendar_after(&self, time: Timestamp) -> Option<Timestamp> {
        // A time that daylight saving skips moves later, perhaps past midnight, so neighbouring days overlap.
        let from = self.zone.to_datetime(time.max(self.start)).date().yesterday().ok()?;
        let first_period = self.period_of(from)?.max(0);
        let times = self.times_of_day();
        let earliest_on = |day: Date| {
            let instants = times.iter().filter_map(|&clock| self.zone.to_timestamp(day.to_datetime(clock)).ok());
            instants.filter(|&instant| instant > time && instant >= self.start).min()
        };
        let periods = (first_period..first_period + PERIODS_SEARCHED).map_while(|period| self.days_of(period));
        periods.flatten().filter(|&day| day >= from).filter_map(earliest_on).take(2).min()
    }

    fn periods(&self, count: i64) -> Option<Span> {
        let units = count * i64::from(self.recurrence.interval);
        match self.recurrence.frequency {
            Frequency::Month => Span::new().try_months(units).ok(),
            Frequency::Week => Span::new().try_weeks(units).ok(),
            _ => Span::new().try_days(units).ok(),
        }
    }

    /// The period that `day` is in, or the one before.
    fn period_of(&self, day: Date) -> Option<i64> {
        let start = self.local_start.date();
        let units = match self.recurrence.frequency {
            Frequency::Month => start.until((Unit::Month, day)).ok()?.get_months(),
            Frequency::Week => start.until(day).ok()?.get_days() / 7,
            _ => start.until(day).ok()?.get_days(),
        };
        Some(i64::from(units) / i64::from(self.recurrence.interval))
    }

    /// In order. Weeks begin on Sunday.
    fn days_of(&self, period: i64) -> Option<Vec<Date>> {
        let like_the_start = self.local_start.date().checked_add(self.periods(period)?).ok()?;
        let schedule = &self.recurrence.schedule;
        if schedule.week_days.is_empty() && schedule.month_days.is_empty() {
            return Some(vec![like_the_start]);
        }
        let week_days = schedule.week_days.iter().filter_map(|day| {
            let ahead = day.to_sunday_zero_offset() - like_the_start.weekday().to_sunday_zero_offset();
            like_the_start.checked_add(Span::new().days(ahead)).ok()
        });
        let month_days = schedule.month_days.iter().filter_map(|&day| {
            let day = if day < 0 { like_the_start.days_in_month() + 1 + day } else { day };
            Date::new(like_the_start.year(), like_the_start.month(), day).ok()
        });
        let mut days: Vec<Date> = week_days.chain(month_days).collect();
        days.sort_unstable();
        Some(days)
    }

    fn times_of_day(&self) -> Vec<Time> {
        let (schedule, start) = (&self.recurrence.schedule, self.local_start.time());
        let given_or = |given: &[i8], otherwise: i8| if given.is_empty() { vec![otherwise] } else { given.to_vec() };
        let (hours, minutes) = (given_or(&schedule.hours, start.hour()), given_or(&schedule.minutes, start.minute()));
        let (second, fraction) =
            if schedule.minutes.is_empty() { (start.second(), start.subsec_nanosecond()) } else { (0, 0) };
        let at_hour = |&hour| minutes.iter().filter_map(move |&minute| Time::new(hour, minute, second, fraction).ok());
        hours.iter().flat_map(at_hour).collect()
    }
}
