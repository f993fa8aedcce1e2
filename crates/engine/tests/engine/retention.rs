use std::time::Duration;

use engine::archive::Tree;
use engine::{Configuration, Resubmit, ResumeFrom};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use store::{RunId, Window};
use wdl::Status;

use crate::fixture::{Fixture, call_child, chain, compose, patiently, respond, wait, with, workflow};

const GLOBAL: &str = "Workflows.RuntimeConfiguration.RetentionInDays";
const MOMENT: SignedDuration = SignedDuration::from_micros(1);

fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

async fn with_settings(settings: &[(&str, &str)]) -> Fixture {
    let fixture = Fixture::new().await;
    let app_settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
    for name in ["orders", "audit"] {
        let actions = json!({"Copy": compose("@triggerBody()"), "Answer": respond("ok")});
        fixture.publish(name, &workflow(chain(actions))).await;
    }
    fixture
}

async fn succeed(fixture: &Fixture, name: &str) -> store::Run {
    fixture.ended(fixture.run(name, json!({}), Status::Succeeded).await).await
}

async fn resubmit(fixture: &Fixture, run: RunId) -> store::Run {
    let (by, from) = ("ada".into(), ResumeFrom::Trigger);
    let request = Resubmit { from, by, ..Resubmit::default() };
    fixture.ended(fixture.engine.operator.resubmit(run, &request).await.unwrap()).await
}

async fn is_kept_at(fixture: &Fixture, run: RunId, now: Timestamp) -> bool {
    fixture.engine.operator.prune(now).await.unwrap();
    fixture.store.run(run).await.unwrap().is_some()
}

async fn expire(fixture: &Fixture, run: &store::Run) {
    assert!(!is_kept_at(fixture, run.id, fixture.engine.operator.expiry(run).unwrap() + MOMENT).await);
}

/// Each node's run and depth, and whether it is still stored.
fn shape(tree: Tree) -> Vec<(RunId, u32, bool)> {
    tree.nodes.into_iter().map(|node| (node.id, node.depth, node.run.is_some())).collect()
}

#[tokio::test]
async fn a_run_is_kept_until_the_expiry_that_it_shows() {
    let own = "workflows.AUDIT.RuntimeConfiguration.RetentionInDays";
    let cases = [(&[][..], [days(90), days(90)]), (&[(GLOBAL, "0.5"), (own, " 400 ")], [days(1) / 2, days(400)])];
    for (settings, retentions) in cases {
        let fixture = with_settings(settings).await;
        let runs = [succeed(&fixture, "orders").await, succeed(&fixture, "audit").await];
        for (run, retention) in runs.iter().zip(retentions) {
            let expiry = fixture.engine.operator.expiry(run).unwrap();
            assert_eq!(expiry, run.ended_at.unwrap() + retention);
            assert!(is_kept_at(&fixture, run.id, expiry).await);
            expire(&fixture, run).await;
        }
    }
}

#[tokio::test]
async fn a_setting_that_cannot_be_followed_removes_nothing() {
    let fixture = with_settings(&[]).await;
    let run = succeed(&fixture, "orders").await;
    for (value, is_reported) in [("ninety", true), ("0", true), ("-1", true), ("NaN", true), ("1e300", false)] {
        let app_settings = [(GLOBAL.to_owned(), value.to_owned())].into();
        fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
        let reported = fixture.engine.operator.prune(Timestamp::now() + days(1000)).await.unwrap();
        assert_eq!(reported.iter().any(|invalid| invalid.to_string().contains(GLOBAL)), is_reported, "{value}");
        assert_eq!(fixture.engine.operator.expiry(&fixture.engine.archive.run(run.id).await.unwrap()), None);
    }
}

#[tokio::test]
async fn an_open_run_never_expires() {
    let fixture = with_settings(&[]).await;
    fixture.publish("reminder", &workflow(json!({"Pause": wait(1, "Day")}))).await;
    let run = fixture.start("reminder", json!({})).await;
    assert!(is_kept_at(&fixture, run, Timestamp::now() + days(1000)).await);
    assert_eq!(fixture.engine.operator.expiry(&fixture.engine.archive.run(run).await.unwrap()), None);
}

#[tokio::test]
async fn a_failure_and_its_failed_child_expire_only_once_it_is_handled() {
    let fixture = with_settings(&[]).await;
    let steps = json!({"Divide": compose("@div(1, triggerBody())"), "Answer": respond("ok")});
    fixture.publish("child", &workflow(chain(steps))).await;
    fixture.publish("caller", &workflow(json!({"Call": call_child("child")}))).await;
    let caller = fixture.ended(fixture.run("caller", json!(0), Status::Failed).await).await;
    let child = fixture.ended(fixture.engine.archive.process(&caller).await.unwrap().nodes[1].id).await;
    let much_later = Timestamp::now() + days(1000);
    assert_eq!(fixture.engine.operator.expiry(&caller), None);
    assert!(is_kept_at(&fixture, caller.id, much_later).await && is_kept_at(&fixture, child.id, much_later).await);

    fixture.engine.operator.dismiss(caller.id, store::Dismissal { by: "ada", note: None }).await.unwrap();
    assert!(!is_kept_at(&fixture, caller.id, much_later).await && !is_kept_at(&fixture, child.id, much_later).await);
}

#[tokio::test]
async fn pruning_starts_with_the_engine() {
    let mut fixture = with_settings(&[]).await;
    let run = succeed(&fixture, "orders").await.id;
    let app_settings = [(GLOBAL.to_owned(), "1e-12".to_owned())].into();
    fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
    let mut changes = fixture.store.changes();
    fixture.restart(Duration::ZERO).await;
    while fixture.store.run(run).await.unwrap().is_some() {
        patiently(changes.next()).await;
    }
}

#[tokio::test]
async fn a_resubmit_keeps_a_large_value_after_its_original_has_expired() {
    let fixture = with_settings(&[]).await;
    let large = json!({"lines": (0..50_000).collect::<Vec<_>>()});
    let original = fixture.ended(fixture.start("orders", large.clone()).await).await;
    let second = resubmit(&fixture, original.id).await;
    expire(&fixture, &original).await;
    assert_eq!(fixture.outputs(second.id, "Copy").await, large);
    assert_eq!(fixture.outputs(resubmit(&fixture, second.id).await.id, "Copy").await, large);
}

#[tokio::test]
async fn a_lineage_says_which_runs_have_expired() {
    let fixture = with_settings(&[]).await;
    let original = succeed(&fixture, "orders").await;
    let first = resubmit(&fixture, original.id).await;
    let sibling = resubmit(&fixture, original.id).await;
    let last = resubmit(&fixture, first.id).await;
    let expected = |kept| [(original.id, 0, kept), (first.id, 1, kept), (last.id, 2, true), (sibling.id, 1, true)];
    assert_eq!(shape(fixture.engine.archive.lineage(&original).await.unwrap()), expected(true));

    expire(&fixture, &first).await;
    assert_eq!(shape(fixture.engine.archive.lineage(&sibling).await.unwrap()), expected(false));
}

#[tokio::test]
async fn a_process_says_that_its_caller_has_expired() {
    let fixture = with_settings(&[("Workflows.caller.RuntimeConfiguration.RetentionInDays", "1")]).await;
    fixture.publish("caller", &workflow(json!({"Call": call_child("audit")}))).await;
    let caller = succeed(&fixture, "caller").await;
    let child = fixture.ended(fixture.engine.archive.process(&caller).await.unwrap().nodes[1].id).await;
    expire(&fixture, &caller).await;
    assert_eq!(
        shape(fixture.engine.archive.process(&child).await.unwrap()),
        [(caller.id, 0, false), (child.id, 1, true)]
    );
}

#[tokio::test]
async fn the_counts_of_stateless_runs_outlive_a_stop_and_then_expire() {
    let mut fixture = with_settings(&[]).await;
    fixture.publish("quote", &with(workflow(json!({"Answer": respond("ok")})), "kind", json!("Stateless"))).await;
    let window = || Window::covering(Timestamp::now() - SignedDuration::from_hours(1), None);
    fixture.ask("quote", json!({})).await;
    fixture.restart(Duration::from_secs(60)).await;
    assert_eq!(fixture.store.overview(None, window()).await.unwrap().activity[0].unrecorded, 1);

    fixture.engine.operator.prune(Timestamp::now() + days(91)).await.unwrap();
    assert_eq!(fixture.store.overview(None, window()).await.unwrap().activity, []);
}
