use store::*;
use wdl::Status;

use crate::fixture::Fixture;
use crate::past_runs::{cause, ending, minutes_ago};

async fn search(fixture: &Fixture, text: &str) -> Vec<RunId> {
    fixture.list(RunFilter { search: Some(text.into()), ..RunFilter::default() }).await
}

#[tokio::test]
async fn a_run_is_found_by_its_name_tracking_id_tracked_properties_and_error() {
    let fixture = Fixture::new().await;
    let plain = fixture.past(4).store().await;
    let tracking = fixture.past(3).tracking("A-10482").store().await;
    let mut past = fixture.past(2);
    past.write.tracked = vec!["Åsa Öberg".into(), "42".into()];
    let tracked = past.store().await;
    let error = cause("Parse_order", "ValidationFailed", "\"lines\" is\nrequired (100%)");
    let failed = fixture.past(1).ended(Status::Failed, error).store().await;

    let name = format!(" {} ", plain.to_string().to_lowercase());
    let found = [
        (&*name, plain),
        ("a-10482", tracking),
        ("048", tracking),
        ("åsa ÖBERG", tracked),
        ("42", tracked),
        ("parse_order", failed),
        ("Parse order", failed),
        ("Parse order: \"lines\" is", failed),
        ("validationf", failed),
        ("\"lines\" is required (100%", failed),
    ];
    for (text, run) in found {
        assert_eq!(search(&fixture, text).await, [run], "{text}");
    }
    for text in ["4", "berg 42", "A_10482", "%", "a-1 OR lines", "text:*", "\"", "\0\0\0", "w1w", "Suc"] {
        assert_eq!(search(&fixture, text).await, [], "{text}");
    }
}

#[tokio::test]
async fn text_is_found_from_the_commit_that_adds_it_and_after_the_run_ends() {
    let fixture = Fixture::new().await;
    let run = fixture.past(1).tracking("A-10482").open(None).store().await;
    assert_eq!(search(&fixture, "10482").await, [run]);
    assert_eq!(search(&fixture, "parcel").await, []);

    let tracked = vec!["Parcel 9".into()];
    fixture.write(RunWrite { tracked, ..fixture.update(run, Fence::default(), 1, None) }).await;
    assert_eq!(search(&fixture, "parcel").await, [run]);

    let end = ending(Status::Succeeded, minutes_ago(1), None);
    fixture.write(fixture.update(run, Fence::default(), 2, Some(end))).await;
    for text in ["10482", "parcel"] {
        assert_eq!(search(&fixture, text).await, [run]);
    }
}

#[tokio::test]
async fn a_tracking_id_filter_takes_the_whole_id_which_is_the_name_by_default() {
    let fixture = Fixture::new().await;
    let plain = fixture.past(4).store().await;
    let child = fixture.past(3).tracking(&plain.to_string()).store().await;
    let short = fixture.past(2).tracking("A-104").store().await;
    fixture.past(1).tracking("A-10482").store().await;

    let with = |id: String| fixture.list(RunFilter { tracking_id: Some(id), ..RunFilter::default() });
    assert_eq!(with("A-104".into()).await, [short]);
    assert_eq!(with(plain.to_string()).await, [child, plain]);
    assert_eq!(with(short.to_string()).await, []);
}

#[tokio::test]
async fn a_search_within_a_filter_that_leaves_many_runs_finds_just_the_matches() {
    let fixture = Fixture::new().await;
    let invoices = fixture.publish("invoices", None).await;
    let failure = |number: i64| fixture.past(2000 - number).tracking(&format!("A-{number:05}")).failed("Send", "503");
    let runs: Vec<RunWrite> = (0..1500).map(|number| failure(number).of(&invoices).write).collect();
    let expected = [runs[1001].run, runs[1000].run];
    let until = Some(runs[1002].run.time());
    fixture.store.commit(Commit { runs, ..Commit::default() }.into()).await.unwrap();
    failure(1000).store().await;
    fixture.past(1500).of(&invoices).tracking("A-01000").store().await;

    for version in [None, Some(1)] {
        let (workflow, search) = (Some("invoices".into()), Some("a-0100".into()));
        let filter = RunFilter { workflow, version, search, until, attention: true, ..RunFilter::default() };
        assert_eq!(fixture.list(filter).await, expected);
    }
}

#[tokio::test]
async fn runs_are_found_by_the_end_of_their_name() {
    let fixture = Fixture::new().await;
    let mut runs = Vec::new();
    for minutes in [90 * 24 * 60, 600, 1] {
        runs.push(fixture.past(minutes).store().await);
    }
    let end = |run: RunId, letters: usize| run.to_string()[13 - letters..].to_owned();
    for run in runs.iter().copied() {
        for text in [end(run, 6), format!("…{}", end(run, 6)), format!("...{} ", end(run, 9).to_lowercase())] {
            assert_eq!(search(&fixture, &text).await, [run], "{text}");
        }
        assert_eq!(search(&fixture, &end(run, 5)).await, []);
    }

    let mut namesake = fixture.past(600).tracking(&end(runs[2], 6)).failed("Send", "503");
    namesake.write.run = RunId(runs[1].0 + (1 << 40));
    let namesake = namesake.store().await;
    assert_eq!(search(&fixture, &end(runs[1], 6)).await, [namesake, runs[1]]);
    assert_eq!(search(&fixture, &end(runs[1], 7)).await, [runs[1]]);

    let named = |run, attention| RunFilter { name: end(run, 6).parse().ok(), attention, ..RunFilter::default() };
    assert_eq!(fixture.list(named(runs[1], true)).await, [namesake]);
    assert_eq!(fixture.list(named(runs[2], false)).await, [runs[2]], "a name is not looked for in tracking ids");
}

#[tokio::test]
async fn a_waiting_run_is_found_by_its_wait() {
    let fixture = Fixture::new().await;
    let waiting = fixture.past(2).open(Some("the delay of Cool_off")).store().await;
    let busy = fixture.past(1).open(None).store().await;
    for text in ["Waiting for the delay of Cool_off", "cool off"] {
        assert_eq!(search(&fixture, text).await, [waiting], "{text}");
    }
    let with =
        |statuses: &[Status], any_wait| RunFilter { statuses: statuses.into(), any_wait, ..RunFilter::default() };
    assert_eq!(fixture.list(with(&[Status::Waiting], true)).await, [waiting]);
    assert_eq!(fixture.list(with(&[Status::Waiting], false)).await, []);
    assert_eq!(fixture.list(with(&[Status::Waiting, Status::Running], true)).await, [busy, waiting]);
    let counts = fixture.store.histogram(&with(&[Status::Waiting], true)).await.unwrap().counts;
    assert_eq!(counts.iter().map(|(.., runs)| runs).sum::<u64>(), 1);
}
