//! A message that keeps failing is neither lost nor delivered without end.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use serde_json::json;

use super::{PEEK_LOCK, RECEIVE, called, kill_and_count, listening, operation, process, serve_on, settle};
use crate::harness::{Mock, Rabbit, compose, eventually, sequence, triggered_by};

const DEAD_LETTER: &str = "is now a dead letter";
/// Fails on the message `0`.
const DIVISION: &str = "div(1, int(triggerBody().contentData))";

#[tokio::test]
async fn that_of_a_failing_stateless_run_is_set_aside_after_ten_deliveries_and_holds_up_no_other() {
    let (rabbit, mock) = (Rabbit::shared().await, Mock::start().await);
    let queue = rabbit.queue("failing").await;
    let mut trigger = listening(RECEIVE, "failing");
    trigger["runtimeConfiguration"] = json!({"concurrency": {"runs": 1}});
    let mut file =
        triggered_by(trigger, sequence([("Work", process(&mock)), ("Divide", compose(format!("@{DIVISION}")))]));
    file["kind"] = "Stateless".into();
    let properties = BasicProperties::default().with_correlation_id("order-7".into()).with_expiration("600000".into());
    queue.send_with(&[b"0".to_vec(), b"0".to_vec()], properties).await;
    queue.send(1..=20).await;
    let mut server = serve_on(&rabbit, &[("w", file)]).await;

    called(&mock, 30).await;
    assert_eq!(mock.calls("/work").iter().filter(|call| call.body != "0").count(), 20);
    eventually("two dead letters", async || (server.log().matches(DEAD_LETTER).count() == 2).then_some(())).await;
    assert_eq!(mock.calls("/work").len(), 20 + 2 * 10);
    let dead_letters = rabbit.queue("failing.dead-letter").await;
    assert_eq!(dead_letters.counts().await.0, 2);
    let dead = dead_letters.take().await.unwrap();
    let properties = (dead.properties.correlation_id().clone(), dead.properties.expiration().clone());
    assert_eq!((&dead.data[..], properties), (&b"0"[..], (Some("order-7".into()), None)));
    assert_eq!(kill_and_count(&mut server, &queue).await, 0);
}

#[tokio::test]
async fn so_is_one_that_a_condition_fails_on_or_that_its_workflow_always_puts_back() {
    let (rabbit, mock) = (Rabbit::shared().await, Mock::start().await);
    let mut quorum = FieldTable::default();
    quorum.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    let queues = [rabbit.queue("picky").await, rabbit.queue_with("picky-locked", quorum.clone()).await];
    let (returned, own_dead_letters) =
        (rabbit.queue("returned").await, rabbit.queue_with("returned.dead-letter", quorum).await);
    let picky = |id, queue| {
        let mut trigger = listening(id, queue);
        trigger["conditions"] = json!([{"expression": format!("@equals({DIVISION}, 1)")}]);
        triggered_by(trigger, sequence([("Work", process(&mock)), ("Settle", settle("Complete"))]))
    };
    let mut parameters = settle("Reject")["inputs"]["parameters"].take();
    parameters["requeueOnReject"] = true.into();
    let returning = sequence([("Return", operation("completeMessage", parameters))]);
    let workflows = [
        ("received", picky(RECEIVE, "picky")),
        ("locked", picky(PEEK_LOCK, "picky-locked")),
        ("returning", triggered_by(listening(PEEK_LOCK, "returned"), returning)),
    ];
    let mut server = serve_on(&rabbit, &workflows).await;
    for queue in &queues {
        queue.send([0, 1]).await;
    }
    returned.send([0]).await;

    eventually("three dead letters", async || (server.log().matches(DEAD_LETTER).count() == 3).then_some(())).await;
    assert_eq!((mock.calls("/work").len(), server.list(&api::path::runs("returning")).await.len()), (2, 10));
    let made = [rabbit.queue("picky.dead-letter").await, rabbit.queue("picky-locked.dead-letter").await];
    for dead_letters in made.iter().chain([&own_dead_letters]) {
        assert_eq!(dead_letters.take().await.unwrap().data, b"0");
    }
    assert_eq!(kill_and_count(&mut server, &queues[0]).await, 0);
}
