use std::time::Duration;

use jiff::civil::{Weekday, date};
use serde_json::{Value, json};
use wdl::recurrence::{Frequency, Schedule, StartTime};
use wdl::{Recurrence, RetryPolicy, duration};

use crate::support::with;

fn weekly(pointer: &str, value: Value) -> Result<Recurrence, String> {
    Recurrence::from_value(&with(json!({"frequency": "week", "interval": "2"}), pointer, value))
}

#[test]
fn iso_durations_read_as_in_dotnet() {
    let days = |count: f64| count * 86_400.0;
    let cases = [
        ("PT7.5S", 7.5),
        ("PT90M", 5400.0),
        ("P1DT1H", 90_000.0),
        ("P2W", days(14.0)),
        ("P1Y1M", days(395.0)),
        ("PT0S", 0.0),
    ];
    for (text, seconds) in cases {
        assert_eq!(duration::iso8601(text), Some(Duration::from_secs_f64(seconds)), "{text}");
    }
    for text in ["", "P", "PT", "5s", "1 hour", "-PT1S", "PT1", "PT99999999999999999999S"] {
        assert_eq!(duration::iso8601(text), None, "{text}");
    }
    for text in ["PT0S", "P2D", "P1DT2H3M4S"] {
        assert_eq!(duration::to_iso8601(duration::iso8601(text).unwrap()), text);
    }
}

#[test]
fn time_spans_keep_each_part_in_range() {
    assert_eq!(duration::time_span("00:03:45"), Some(Duration::from_secs(225)));
    assert_eq!(duration::time_span("01:00:00:01"), Some(Duration::from_secs(86_401)));
    for text in ["1:1:00:00:00", "1:24:00:00", "24:00:00", "00:60:00", "00:00:NaN", "-1.00:00:00", "03:45"] {
        assert_eq!(duration::time_span(text), None, "{text}");
    }
}

#[test]
fn a_schedule_is_sorted() {
    let schedule = json!({"hours": ["17", 8, 8], "minutes": 30, "weekDays": ["friday", "Sunday"], "monthDays": []});
    let read = weekly("/schedule", schedule).unwrap();
    let week_days = vec![Weekday::Sunday, Weekday::Friday];
    assert_eq!((read.frequency, read.interval), (Frequency::Week, 2));
    assert_eq!(read.schedule, Schedule { hours: vec![8, 17], minutes: vec![30], week_days, month_days: vec![] });
}

#[test]
fn a_schedule_that_the_frequency_would_ignore_is_refused() {
    for (frequency, key, value) in [
        ("Month", "weekDays", json!(["Tuesday"])),
        ("Day", "weekDays", json!(["Tuesday"])),
        ("Week", "monthDays", json!([1])),
        ("Minute", "hours", json!([8])),
        ("Hour", "minutes", json!([30])),
    ] {
        let read =
            |value| Recurrence::from_value(&json!({"frequency": frequency, "interval": 1, "schedule": {key: value}}));
        let error = read(value).unwrap_err();
        assert!(error.contains(key) && error.contains(frequency), "{error}");
        assert!(read(json!([])).is_ok());
    }
}

#[test]
fn a_start_time_is_utc_or_local() {
    let start = |text: &str| weekly("/startTime", json!(text)).map(|recurrence| recurrence.start_time);
    assert_eq!(start("2025-03-01T08:00:00"), Ok(Some(StartTime::Local(date(2025, 3, 1).at(8, 0, 0, 0)))));
    assert_eq!(start("2025-03-01T08:00:00.000Z"), Ok(Some(StartTime::Utc("2025-03-01T08:00Z".parse().unwrap()))));
    assert_eq!(start(""), Ok(None));
    assert!(start("2025-03-01T08:00:00+01:00").unwrap_err().contains("no offset"));
}

#[test]
fn a_recurrence_out_of_range_names_the_field() {
    assert!(weekly("/interval", json!(71)).is_ok());
    for (key, value) in [("interval", json!(72)), ("interval", json!(1.5)), ("frequency", json!("Often"))] {
        assert!(weekly(&format!("/{key}"), value).unwrap_err().contains(key));
    }
    assert!(weekly("/schedule/hours", json!([24])).unwrap_err().contains("0 to 23"));
}

#[test]
fn retry_policies_are_typed() {
    let (count, interval) = (3, Duration::from_secs(10));
    let cases = [
        (json!(null), RetryPolicy::Default),
        (json!({"type": "None"}), RetryPolicy::None),
        (json!({"type": "fixed", "count": "3", "interval": "PT10S"}), RetryPolicy::Fixed { count, interval }),
        (
            json!({"type": "exponential", "count": 3, "interval": "PT10S", "maximumInterval": "PT10S"}),
            RetryPolicy::Exponential { count, interval, minimum: None, maximum: Some(interval) },
        ),
    ];
    for (value, policy) in cases {
        assert_eq!(RetryPolicy::from_value(&value), Ok(policy));
    }
    for (value, key) in [
        (json!({}), "'type'"),
        (json!({"type": "fixed", "count": -1}), "'count'"),
        (json!({"type": "fixed", "count": 1}), "'interval'"),
    ] {
        assert!(RetryPolicy::from_value(&value).unwrap_err().contains(key));
    }
}
