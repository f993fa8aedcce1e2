use app::format;
use jiff::SignedDuration;
use jiff::civil::date;

#[test]
fn durations_use_the_two_largest_units() {
    let cases = [(0, "<1 ms"), (999, "999 ms"), (4_390, "4.3 s"), (60_000, "1 min 0 s"), (90_000_000, "1 d 1 h")];
    for (milliseconds, expected) in cases {
        assert_eq!(format::milliseconds(milliseconds), expected);
    }
}

#[test]
fn counts_group_thousands_and_agree_with_their_noun() {
    assert_eq!(format::count(1, "run"), "1 run");
    assert_eq!(format::count(1_002_030, "run"), "1,002,030 runs");
}

#[test]
fn a_moment_names_only_what_differs_from_today() {
    let time = date(2026, 3, 9).at(4, 2, 11, 0);
    assert_eq!(format::moment(time, Some(date(2026, 3, 9).at(23, 0, 0, 0))), "04:02:11");
    assert_eq!(format::moment(time, Some(date(2026, 3, 10).at(0, 0, 0, 0))), "9 Mar 04:02:11");
    assert_eq!(format::moment(time, Some(date(2027, 3, 9).at(4, 0, 0, 0))), "9 Mar 2026 04:02:11");
}

#[test]
fn an_age_allows_for_a_slow_clock_and_ends_after_a_day() {
    assert_eq!(format::age(SignedDuration::from_mins(-5)).as_deref(), Some("just now"));
    assert_eq!(format::age(SignedDuration::from_mins(1439)).as_deref(), Some("23 h ago"));
    assert_eq!(format::age(SignedDuration::from_mins(1440)), None);
}

#[test]
fn a_short_id_keeps_the_digits_that_differ() {
    assert_eq!(format::short_id("00HK3FH39MXJR"), "…39MXJR");
    assert_eq!(format::short_id("né"), "né");
}

#[test]
fn a_rate_above_nothing_never_reads_as_nothing() {
    let rates = [None, Some(0.0), Some(0.000_01), Some(7.0 / 11.0), Some(1.0)].map(format::rate);
    assert_eq!(rates, ["–", "0%", "0.1%", "63.6%", "100%"]);
}
