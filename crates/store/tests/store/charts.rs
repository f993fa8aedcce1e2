use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use store::*;
use wdl::Status;

use crate::fixture::{Fixture, ended};
use crate::past_runs::{OPERATOR, TOOK, minutes_ago};

const DAY: i64 = 24 * 60;

fn sums(counts: impl IntoIterator<Item = (usize, Status, u64)>) -> BTreeMap<(usize, Status), u64> {
    let mut sums = BTreeMap::new();
    for (bucket, status, runs) in counts {
        *sums.entry((bucket, status)).or_default() += runs;
    }
    sums
}

async fn last_hour(fixture: &Fixture, workflow: Option<&str>) -> Overview {
    fixture.store.overview(workflow, Window::covering(minutes_ago(60), None)).await.unwrap()
}

#[test]
fn a_window_has_few_buckets_whatever_is_asked() {
    let times = [Timestamp::MIN, minutes_ago(400 * DAY), minutes_ago(DAY), minutes_ago(0), Timestamp::MAX];
    for since in times {
        for until in times {
            let window = Window::covering(since, Some(until));
            assert!((1..=122).contains(&window.buckets()), "{since} {until}");
        }
    }
    let window = Window::covering(times[2], None);
    assert!(window.since() <= times[2] && window.until() > times[3]);
}

#[tokio::test]
async fn a_histogram_counts_what_the_list_shows_at_every_scale() {
    let fixture = Fixture::new().await;
    let invoices = fixture.publish("invoices", None).await;
    for minutes in [3, 3, 50, 400, 2 * DAY, 9 * DAY, 50 * DAY, 200 * DAY] {
        fixture.past(minutes).tracking("batch-7").store().await;
        fixture.past(minutes).of(&invoices).failed("Send", "503").store().await;
        fixture.past(minutes).open(None).store().await;
    }
    let all = RunFilter::default;
    let filters = [
        all(),
        RunFilter { workflow: Some("invoices".into()), version: Some(1), ..all() },
        RunFilter { statuses: vec![Status::Succeeded], ..all() },
        RunFilter { error_code: Some("503".into()), ..all() },
        RunFilter { attention: true, ..all() },
        RunFilter { open: true, ..all() },
        RunFilter { search: Some("batch".into()), ..all() },
    ];
    for filter in filters {
        for since in [Some(60), Some(500), Some(55 * 60), Some(10 * DAY - 1), Some(55 * DAY), None] {
            let histogram = RunFilter { since: since.map(minutes_ago), ..filter.clone() };
            let Histogram { window, counts, partial } = fixture.store.histogram(&histogram).await.unwrap();
            let in_window = RunFilter { since: since.map(|_| window.since()), ..filter.clone() };
            let listed = fixture.store.list_runs(&in_window, None, 100).await.unwrap();
            let bucket = |run: &Run| (0..window.buckets()).rfind(|at| window.bucket_start(*at) <= run.started_at);
            let expected = sums(listed.iter().map(|listed| (bucket(&listed.run).unwrap(), listed.run.status, 1)));
            assert!(!expected.is_empty() && !partial);
            assert_eq!(sums(counts), expected, "{histogram:?}");
        }
    }
}

#[tokio::test]
async fn the_overview_counts_unrecorded_runs_and_leaves_out_tests() {
    let fixture = Fixture::new().await;
    fixture.past(5).store().await;
    fixture.past(4).with(|run| run.is_test = true).store().await;
    fixture.past(3).with(|run| run.is_test = true).open(Some("a delay")).store().await;
    fixture.past(600).store().await;
    let key = UnrecordedKey {
        workflow: fixture.workflow.id,
        version: fixture.workflow.version.unwrap(),
        started_at: minutes_ago(2),
        status: Status::Succeeded,
        failed_action: None,
        error_code: None,
    };
    let second = Duration::from_secs(1);
    let tally = (key, Durations::of_one(second));
    fixture.store.count_unrecorded(&[tally.clone(), tally]).await.unwrap();

    let overview = last_hour(&fixture, None).await;
    let durations = Durations { runs: 3, total: 2 * second + TOOK.unsigned_abs(), longest: second };
    let expected = Activity { workflow: "orders".into(), status: Status::Succeeded, unrecorded: 2, durations };
    assert_eq!(overview.activity, [expected]);
    assert_eq!(sums(overview.histogram.counts).values().sum::<u64>(), 3);
    assert_eq!(overview.waiting, []);

    let listed = fixture.store.histogram(&RunFilter::default()).await.unwrap();
    assert_eq!(sums(listed.counts).values().sum::<u64>(), 4);
}

#[tokio::test]
async fn failures_are_grouped_with_those_that_need_attention_first_however_old() {
    let fixture = Fixture::new().await;
    let invoices = fixture.publish("invoices", None).await;
    for minutes in 1..=3 {
        let run = fixture.past(minutes).failed("Reserve", "503").store().await;
        fixture.store.dismiss(run, OPERATOR).await.unwrap();
    }
    fixture.past(5).failed("Reserve", "400").store().await;
    fixture.past(600).of(&invoices).failed("Send", "503").store().await;
    fixture.past(700).of(&invoices).failed("Send", "503").store().await;

    let overview = last_hour(&fixture, None).await;
    let groups = overview.failures.iter().map(|group| (group.code.as_deref().unwrap(), group.runs, group.attention));
    assert_eq!(groups.collect::<Vec<_>>(), [("503", 0, 2), ("400", 1, 1), ("503", 3, 0)]);
    assert_eq!(overview.failures[0].message.as_deref(), Some("The back end is down."));
    assert_eq!(overview.attention, 3);
    assert_eq!(last_hour(&fixture, Some("orders")).await.attention, 1);
}

#[tokio::test]
async fn waiting_runs_are_grouped_by_their_reason() {
    let fixture = Fixture::new().await;
    let oldest = fixture.past(600).open(Some("a webhook")).store().await;
    for reason in [Some("a webhook"), Some("a delay"), None] {
        fixture.past(1).open(reason).store().await;
    }
    let waiting = last_hour(&fixture, None).await.waiting;
    let groups: Vec<_> = waiting.iter().map(|group| (&*group.waiting_for, group.runs)).collect();
    assert_eq!(groups, [("a webhook", 2), ("a delay", 1)]);
    assert_eq!(waiting[0].oldest_started_at, oldest.time());
}

#[tokio::test]
async fn durations_beyond_an_integers_range_still_commit() {
    let fixture = Fixture::new().await;
    let mut runs: Vec<RunWrite> = (0..50).map(|_| fixture.new_run(ended(Status::Succeeded))).collect();
    for run in &mut runs {
        let Some(RunState::Ended(ending)) = &mut run.state else { unreachable!() };
        ending.ended_at = Timestamp::MAX;
    }
    fixture.store.commit(Commit { runs, ..Commit::default() }.into()).await.unwrap();
    assert_eq!(last_hour(&fixture, None).await.activity[0].durations.runs, 50);
}

#[tokio::test]
async fn failed_children_are_counted_while_their_caller_needs_attention() {
    let fixture = Fixture::new().await;
    let shipping = fixture.publish("shipping", None).await;
    let (top, middle) = (fixture.past(9).failed("Ship", "502"), fixture.past(8).of(&shipping).failed("Book", "502"));
    let (top_id, middle_id) = (top.write.run, middle.write.run);
    fixture.past(7).of(&shipping).called_by(middle_id, "Book").failed("Send", "503").store().await;
    middle.called_by(top_id, "Ship").store().await;
    top.store().await;

    let counts = async || {
        let overview = fixture.store.overview(Some("shipping"), Window::covering(minutes_ago(60), None)).await.unwrap();
        overview.failures.iter().map(|group| (group.runs, group.attention, group.with_caller)).collect::<Vec<_>>()
    };
    assert_eq!(counts().await, [(1, 0, 1); 2]);
    assert!(fixture.store.dismiss(top_id, OPERATOR).await.unwrap());
    assert_eq!(counts().await, [(1, 0, 0); 2]);
}
