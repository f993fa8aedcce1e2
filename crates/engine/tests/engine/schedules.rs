use engine::triggers::Schedule;
use expr::Value;
use jiff::Timestamp;
use serde_json::{Value as Json, json};

const PACIFIC: &str = "Pacific Standard Time";

fn schedule(frequency: &str, interval: u32, mut rest: Json, saved_at: &str) -> Result<Schedule, String> {
    rest["frequency"] = json!(frequency);
    rest["interval"] = json!(interval);
    Schedule::from_value(&Value::from(&rest), time(saved_at))
}

/// In UTC.
fn time(text: &str) -> Timestamp {
    format!("{text}Z").parse().unwrap()
}

#[track_caller]
fn check(frequency: &str, interval: u32, rest: Json, saved_at: &str, expected: [&str; 3]) {
    let schedule = schedule(frequency, interval, rest, saved_at).unwrap();
    assert_eq!(schedule.upcoming().take(3).collect::<Vec<_>>(), expected.map(time));
}

#[test]
fn without_a_start_time_saving_is_the_first_occurrence() {
    check(
        "Minute",
        15,
        json!({}),
        "2025-01-01T10:07:30.9",
        ["2025-01-01T10:07:30", "2025-01-01T10:22:30", "2025-01-01T10:37:30"],
    );
    check("Week", 2, json!({}), "2025-01-01T10:07", ["2025-01-01T10:07", "2025-01-15T10:07", "2025-01-29T10:07"]);
}

#[test]
fn occurrences_are_counted_from_the_start_time() {
    let start = || json!({"startTime": "2017-09-07T14:00:00Z"});
    check("Day", 2, start(), "2017-09-08T13:00", ["2017-09-09T14:00", "2017-09-11T14:00", "2017-09-13T14:00"]);
    check("Hour", 5, start(), "2017-09-08T13:00", ["2017-09-08T15:00", "2017-09-08T20:00", "2017-09-09T01:00"]);
    check("Hour", 5, start(), "2016-01-01T00:00", ["2017-09-07T14:00", "2017-09-07T19:00", "2017-09-08T00:00"]);
    check("Month", 16, start(), "2016-01-01T00:00", ["2017-09-07T14:00", "2019-01-07T14:00", "2020-05-07T14:00"]);
    check("Day", 1, start(), "2030-01-01T15:00", ["2030-01-02T14:00", "2030-01-03T14:00", "2030-01-04T14:00"]);
}

#[test]
fn every_combination_of_a_schedule_fires_and_saving_does_not() {
    let twice = json!({"schedule": {"hours": ["17", 8], "minutes": [0, 30]}});
    check("Day", 3, twice, "2025-01-01T08:10:20", ["2025-01-01T08:30", "2025-01-01T17:00", "2025-01-01T17:30"]);
    let hours_only = json!({"schedule": {"hours": [8]}});
    check("Day", 3, hours_only, "2025-01-01T09:10", ["2025-01-04T08:10", "2025-01-07T08:10", "2025-01-10T08:10"]);
}

#[test]
fn week_days_fire_in_every_nth_week_and_never_before_the_start() {
    let from_wednesday =
        || json!({"startTime": "2025-01-01T09:15:00Z", "schedule": {"weekDays": ["Friday", "Monday"]}});
    check(
        "Week",
        2,
        from_wednesday(),
        "2024-12-01T00:00",
        ["2025-01-03T09:15", "2025-01-13T09:15", "2025-01-17T09:15"],
    );
    check(
        "Week",
        2,
        from_wednesday(),
        "2025-01-26T00:00",
        ["2025-01-27T09:15", "2025-01-31T09:15", "2025-02-10T09:15"],
    );
}

#[test]
fn short_months_do_not_shift_the_day() {
    let start = json!({"startTime": "2024-01-31T06:00:00Z"});
    check("Month", 1, start, "2024-02-01T00:00", ["2024-02-29T06:00", "2024-03-31T06:00", "2024-04-30T06:00"]);
    let days = |days| json!({"schedule": {"monthDays": days, "hours": [6], "minutes": [0]}});
    check("Month", 1, days([30, 30]), "2025-01-15T00:00", ["2025-01-30T06:00", "2025-03-30T06:00", "2025-04-30T06:00"]);
    check("Month", 1, days([-1, 1]), "2025-02-15T00:00", ["2025-02-28T06:00", "2025-03-01T06:00", "2025-03-31T06:00"]);
    assert_eq!(schedule("Month", 12, days([30, 31]), "2025-02-01T00:00").unwrap().upcoming().next(), None);
}

#[test]
fn a_skipped_local_time_fires_an_hour_later_and_a_repeated_one_fires_once() {
    let at = |start| json!({"startTime": start, "timeZone": PACIFIC});
    check(
        "Day",
        1,
        at("2019-03-09T02:30:00"),
        "2019-03-01T00:00",
        ["2019-03-09T10:30", "2019-03-10T10:30", "2019-03-11T09:30"],
    );
    check(
        "Day",
        1,
        at("2019-03-10T02:30:00"),
        "2019-03-01T00:00",
        ["2019-03-10T10:30", "2019-03-11T09:30", "2019-03-12T09:30"],
    );
    check(
        "Day",
        1,
        at("2019-11-02T01:30:00"),
        "2019-11-01T00:00",
        ["2019-11-02T08:30", "2019-11-03T08:30", "2019-11-04T09:30"],
    );
    let merging = json!({"timeZone": PACIFIC, "schedule": {"hours": [2, 3], "minutes": [15, 45]}});
    check("Day", 1, merging, "2019-03-10T09:00", ["2019-03-10T10:15", "2019-03-10T10:45", "2019-03-11T09:15"]);
}

#[test]
fn hours_stay_evenly_spaced_when_the_clocks_go_back() {
    let start = json!({"startTime": "2019-11-03T01:30:00", "timeZone": PACIFIC});
    check("Hour", 1, start, "2019-11-01T00:00", ["2019-11-03T08:30", "2019-11-03T09:30", "2019-11-03T10:30"]);
}

#[test]
fn an_unknown_zone_is_named_and_the_ends_of_time_are_harmless() {
    assert!(schedule("Day", 1, json!({"timeZone": "Mars"}), "2025-01-01T00:00").unwrap_err().contains("'Mars'"));
    for frequency in ["Hour", "Day", "Week", "Month"] {
        let last = schedule(frequency, 16, json!({"startTime": "9999-12-30T12:00:00Z"}), "2025-01-01T00:00").unwrap();
        assert_eq!(last.upcoming().count(), 1);
    }
}
