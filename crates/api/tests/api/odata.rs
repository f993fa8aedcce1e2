use api::odata::Filter;
use fastrand::Rng;
use jiff::Timestamp;
use wdl::Status;

#[test]
fn reads_what_azures_clients_send() {
    let text =
        "Status eq 'failed' and startTime ge 2025-01-01T00:00:00Z  AND startTime le 2025-02-04T17:44:56.6396086Z";
    let expected = Filter {
        statuses: Some(vec![Status::Failed]),
        since: "2025-01-01T00:00:00Z".parse().ok(),
        until: "2025-02-04T17:44:56.6396086Z".parse().ok(),
        client_tracking_id: None,
    };
    assert_eq!(text.parse(), Ok(expected));
    assert_eq!("".parse(), Ok(Filter::default()));
    assert_eq!("status eq 'Aborted'".parse::<Filter>().unwrap().statuses, Some(Vec::new()));
}

#[test]
fn a_refusal_names_its_cause() {
    for (text, cause) in [
        ("status eq", "a field, an operator and a value"),
        ("status eq 'Failed", "quote is not closed"),
        ("status eq 'Broken'", "'Broken' is not a status"),
        ("status eq 'Failed' or status eq 'Running'", "at 'or'"),
        ("status eq 'Failed' and", "at 'and'"),
        ("startTime ge yesterday", "'yesterday' is not a time"),
        ("colour eq 'red'", "'colour eq'"),
    ] {
        let message = text.parse::<Filter>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

/// A comparison's text, and whether it holds for a run of this status and start time.
fn comparison(random: &mut Rng, status: Status, start: i64) -> (String, bool) {
    let (named, second) = (random.choice(Status::ALL).unwrap(), random.i64(0..5));
    let time = Timestamp::from_second(second).unwrap();
    match random.u8(0..6) {
        0 => (format!("status eq '{named}'"), status == named),
        1 => (format!("status ne '{named}'"), status != named),
        2 => (format!("startTime ge {time}"), start >= second),
        3 => (format!("startTime gt {time}"), start > second),
        4 => (format!("startTime le {time}"), start <= second),
        _ => (format!("startTime lt '{time}'"), start < second),
    }
}

#[test]
fn a_filter_matches_exactly_when_all_its_comparisons_hold() {
    let mut random = Rng::with_seed(1);
    for _ in 0..5000 {
        let (status, start) = (random.choice(Status::ALL).unwrap(), random.i64(0..5));
        let (texts, holds): (Vec<_>, Vec<_>) =
            (0..random.u8(1..4)).map(|_| comparison(&mut random, status, start)).unzip();
        let filter: Filter = texts.join(" and ").parse().unwrap();
        let matches = filter.matches(status, Timestamp::from_second(start).ok());
        assert_eq!(matches, !holds.contains(&false), "{texts:?} on {status} at {start}");
    }
}

#[test]
fn any_text_survives_quoting_and_none_causes_a_panic() {
    let pieces =
        ["'", "''", " ", " and ", "status", "startTime", " eq ", " gt ", "9999-12-30T22:00:00.999999999Z", "é"];
    let mut random = Rng::with_seed(2);
    for _ in 0..5000 {
        let text: String = (0..random.u8(0..8)).filter_map(|_| random.choice(pieces)).collect();
        _ = text.parse::<Filter>();
        let quoted = format!("clientTrackingId eq '{}'", text.replace('\'', "''"));
        assert_eq!(quoted.parse::<Filter>().unwrap().client_tracking_id, Some(text));
    }
}
