use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::harness::{Mock, Postgres, respond, sequence, workflow};

const MESSAGES: u64 = 1000;
/// How long after a lock's end the store gives its message back.
const LOCK_GRACE: SignedDuration = SignedDuration::from_secs(1);

/// Fills `in`, and then publishes a workflow that moves each message to `out`.
async fn begin_relay(server: &Millrace) {
    let letters = json!({"type": "Select", "inputs": {"from": format!("@range(0, {MESSAGES})"), "select": {"contentData": "@item()"}}});
    let send_all = bus("sendMessages", json!({"entityName": "in", "messages": "@body('Letters')"}));
    server
        .publish("fill", &workflow(sequence([("Letters", letters), ("Send", send_all), ("Reply", respond(1))])))
        .await;
    server.invoke("fill", &json!({})).await.expect(200);
    let mut relay = peek_lock(sequence([
        ("Forward", send_to("out", "@triggerBody()['contentData']")),
        ("Complete", settle("completeQueueMessageV2")),
    ]));
    // Few at a time, so that the kills fall among them.
    relay["definition"]["triggers"]["manual"]["runtimeConfiguration"] = json!({"concurrency": {"runs": 25}});
    server.publish("relay", &relay).await;
}

async fn has_relayed(server: &Millrace, count: u64) {
    let probe = async || {
        let out = server.manage(Method::GET, "/queues/out").reply().await.json();
        out["properties"]["active"].as_u64().filter(|active| *active >= count)
    };
    eventually(&format!("{count} messages to be relayed"), probe).await;
}

async fn assert_each_was_relayed_once(server: &Millrace) {
    has_relayed(server, MESSAGES).await;
    depth_is(server, "in", [0, 0, 0]).await;
    let out = server.list("/queues/out/messages?$top=300").await;
    let numbers: BTreeSet<u64> =
        out.iter().map(|out| out["content"]["preview"].as_str().unwrap().parse().unwrap()).collect();
    assert_eq!((out.len() as u64, numbers), (MESSAGES, (0..MESSAGES).collect()));
    let runs = server.list("/runs?workflow=relay&$top=1000").await;
    assert_eq!(runs.iter().filter(|run| run["properties"]["status"] == "Succeeded").count(), runs.len());
    assert_eq!(runs.len() as u64, MESSAGES);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_messages_are_each_relayed_once_through_kills() {
    let mut server = start().await;
    begin_relay(&server).await;
    for count in [50, 200, 400, 600, 800] {
        has_relayed(&server, count).await;
        server.kill();
        server.launch().await;
    }
    assert_each_was_relayed_once(&server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_messages_are_each_relayed_once_when_the_listening_worker_is_killed() {
    let postgres = Postgres::shared();
    let worker = |name| with_bus(postgres.worker(name)).flags(&["--lease-time", "6s"]).launched();
    let (mut leader, other) = (worker("one").await, worker("two").await);
    begin_relay(&other).await;
    has_relayed(&other, 300).await;
    leader.kill();
    has_relayed(&other, 600).await;
    assert_each_was_relayed_once(&other).await;
}

#[tokio::test]
async fn a_restart_renews_a_lock_that_ran_out_meanwhile() {
    let (mut server, erp) = (start().await, Mock::start().await);
    configure(&server, "in", json!({"lockDuration": "2s"})).await;
    let held = erp.hold().await;
    server
        .publish(
            "take",
            &peek_lock(sequence([("Book", erp.action("/book")), ("Complete", settle("completeQueueMessageV2"))])),
        )
        .await;
    send(&server, "in", json!(1)).await;
    erp.called("/book").await;
    let locked = server.list("/queues/in/messages?state=locked").await;
    let locked_until: Timestamp = locked[0]["lockedUntil"].as_str().unwrap().parse().unwrap();
    configure(&server, "in", json!({})).await;
    server.kill();
    drop(held);
    eventually("the lock to run out", async || (Timestamp::now() > locked_until + LOCK_GRACE).then_some(())).await;
    server.launch().await;
    depth_is(&server, "in", [0, 0, 0]).await;
    assert_eq!(server.ended("take", &runs(&server, "take", 1).await[0]).await["status"], "Succeeded");
}

#[tokio::test]
async fn a_stateless_runs_message_is_settled_only_once_the_run_has_ended() {
    let (mut server, erp) = (start().await, Mock::start().await);
    let held = erp.hold().await;
    let mut stateless =
        on_each("receiveQueueMessages", json!({"queueName": "in"}), sequence([("Book", erp.action("/book"))]));
    stateless["kind"] = json!("Stateless");
    server.publish("take", &stateless).await;
    for number in 0..3 {
        send(&server, "in", json!(number)).await;
    }
    eventually("three calls", async || (erp.calls("/book").len() == 3).then_some(())).await;
    depth_is(&server, "in", [0, 3, 0]).await;
    server.kill();
    drop(held);
    server.launch().await;
    depth_is(&server, "in", [0, 0, 0]).await;
    assert_eq!(erp.calls("/book").len(), 6);
}

#[tokio::test]
async fn the_message_of_a_stateless_run_that_fails_comes_again_and_ends_as_a_dead_letter() {
    let (server, erp) = (start().await, Mock::start().await);
    erp.answer("/book", 500);
    let mut stateless =
        on_each("receiveQueueMessages", json!({"queueName": "in"}), sequence([("Book", erp.action("/book"))]));
    stateless["kind"] = json!("Stateless");
    server.publish("take", &stateless).await;
    send(&server, "in", json!(1)).await;
    depth_is(&server, "in", [0, 0, 1]).await;
    assert_eq!(erp.calls("/book").len(), 10);
}
