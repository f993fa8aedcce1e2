use jiff::civil::DateTime;

use super::{Arguments, Function, plain};
use crate::culture::Culture;
use crate::error::{Result, fail, quoted};
use crate::time::{Moment, span};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("utcNow", |call| written(now(call), call, 0)),
    plain("addSeconds", |call| add_unit(call, "Second")),
    plain("addMinutes", |call| add_unit(call, "Minute")),
    plain("addHours", |call| add_unit(call, "Hour")),
    plain("addDays", |call| add_unit(call, "Day")),
    plain("addToTime", |call| shift(moment(call, 0)?, 1, call, 1)),
    plain("subtractFromTime", |call| shift(moment(call, 0)?, -1, call, 1)),
    plain("getFutureTime", |call| shift(now(call), 1, call, 0)),
    plain("getPastTime", |call| shift(now(call), -1, call, 0)),
    plain("startOfHour", |call| start_of(call, |clock| clock.date().at(clock.hour(), 0, 0, 0))),
    plain("startOfDay", |call| start_of(call, |clock| clock.start_of_day())),
    plain("startOfMonth", |call| start_of(call, |clock| clock.first_of_month().start_of_day())),
    plain("dayOfWeek", |call| Ok(i64::from(moment(call, 0)?.clock.weekday().to_sunday_zero_offset()).into())),
    plain("dayOfMonth", |call| Ok(i64::from(moment(call, 0)?.clock.day()).into())),
    plain("dayOfYear", |call| Ok(i64::from(moment(call, 0)?.clock.day_of_year()).into())),
    plain("ticks", |call| Ok(moment(call, 0)?.ticks().into())),
    plain("dateDifference", date_difference),
    plain("formatTimeSpan", format_time_span),
    plain("formatDateTime", format_date_time),
    plain("parseDateTime", parse_date_time),
    plain("convertFromUtc", |call| written(moment(call, 0)?.in_zone(call.string(1)?)?, call, 2)),
    plain("convertToUtc", |call| written(moment(call, 0)?.into_utc(call.string(1)?)?, call, 2)),
    plain("convertTimeZone", |call| {
        written(moment(call, 0)?.into_utc(call.string(1)?)?.in_zone(call.string(2)?)?, call, 3)
    }),
];

fn now(call: &Arguments) -> Moment {
    call.scope.context.now().into()
}

fn moment(call: &Arguments, index: usize) -> Result<Moment> {
    Moment::parse(call.string(index)?, Culture::english(), Some(call.scope.context.now()))
}

/// The result, in the format that the argument at `index` gives, if there is one.
fn written(moment: Moment, call: &Arguments, index: usize) -> Result {
    Ok(match call.optional(index, Arguments::string)? {
        Some(format) => moment.format(format, Culture::english())?,
        None => moment.round_trip(),
    }
    .into())
}

fn add_unit(call: &Arguments, unit: &str) -> Result {
    written(moment(call, 0)?.add(call.integer(1)?, unit)?, call, 2)
}

/// The arguments from `index` on are a count, a unit and a format.
fn shift(moment: Moment, direction: i64, call: &Arguments, index: usize) -> Result {
    written(moment.add(call.integer(index)?.saturating_mul(direction), call.string(index + 1)?)?, call, index + 2)
}

fn start_of(call: &Arguments, truncate: fn(DateTime) -> DateTime) -> Result {
    let moment = moment(call, 0)?;
    written(Moment { clock: truncate(moment.clock), ..moment }, call, 1)
}

fn date_difference(call: &Arguments) -> Result {
    let (start, end) = (moment(call, 0)?, moment(call, 1)?);
    Ok(span::format(end.ticks() - start.ticks(), "c", Culture::invariant())?.into())
}

fn format_time_span(call: &Arguments) -> Result {
    let text = call.string(0)?;
    let Some(ticks) = span::parse(text) else {
        fail!("{} is not a time span; write one such as '1.02:30:00'", quoted(text))
    };
    Ok(span::format(ticks, call.optional(1, Arguments::string)?.unwrap_or("c"), call.culture(2)?)?.into())
}

fn format_date_time(call: &Arguments) -> Result {
    Ok(moment(call, 0)?.format(call.optional(1, Arguments::string)?.unwrap_or("o"), call.culture(2)?)?.into())
}

fn parse_date_time(call: &Arguments) -> Result {
    let (text, culture, now) = (call.string(0)?, call.culture(1)?, call.scope.context.now());
    let moment = match call.optional(2, Arguments::string)? {
        Some(format) => Moment::parse_exact(text, format, culture, now)?,
        None => Moment::parse(text, culture, Some(now))?,
    };
    Ok(moment.round_trip().into())
}
