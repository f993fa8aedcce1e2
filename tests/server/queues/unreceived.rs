//! Messages that nothing will receive.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{bus, configure, depth_is, on_each, send, send_to, start, with_bus};
use crate::harness::{Millrace, Sendable, compose, sequence, workflow};

fn receiving(parameters: Value) -> Value {
    let operation = if parameters.get("topicName").is_some() { "receiveTopicMessages" } else { "receiveQueueMessages" };
    on_each(operation, parameters, sequence([("Note", compose(1))]))
}

fn fetching(queue: &str) -> Value {
    workflow(sequence([("Get", bus("getMessagesFromQueueV2", json!({"queueName": queue})))]))
}

/// Each queue of the overview that has a problem, which the list of queues must show too.
async fn problems(server: &Millrace) -> Vec<String> {
    let (overview, queues) = (server.get("/overview").await, server.list("/queues").await);
    let listed = Vec::from_iter(queues.iter().filter_map(|queue| queue["properties"].get("problem").cloned()));
    assert_eq!(overview["unreceived"], json!(listed));
    let line = |it: &Value| format!("{} {}: {}", it["count"], it["queue"], it["message"]).replace('"', "");
    listed.iter().map(line).collect()
}

#[tokio::test]
async fn a_misspelt_name_is_a_problem_until_a_workflow_receives_from_it() {
    let server = start().await;
    configure(&server, "orders", json!({})).await;
    server.publish("take", &receiving(json!({"queueName": "Orders"}))).await;
    server.publish("give", &workflow(sequence([("Send", send_to("ordres", "x"))]))).await;
    let run = server.invoke("give", &json!({})).await.run();
    server.ended("give", &run).await;
    let expected = "1 ordres: No workflow receives from a queue or topic of this name. Did you mean 'orders'?";
    assert_eq!(problems(&server).await, [expected]);
    assert_eq!(server.get("/queues/ordres").await["properties"]["problem"]["count"], 1);
    server.logged("nothing will receive a queue's messages").await;

    server.publish("fetch", &fetching("ordres")).await;
    assert_eq!(problems(&server).await, [""; 0]);
    server.manage(Method::PATCH, &path::workflow("fetch")).json(&json!({"state": "Disabled"})).reply().await;
    assert_eq!(
        problems(&server).await,
        ["1 ordres: The workflow 'fetch' receives from it, but is disabled or can't run."]
    );
}

#[tokio::test]
async fn so_are_a_topic_without_a_subscription_and_a_subscription_without_a_receiver() {
    let server = start().await;
    send(&server, "events", json!(1)).await;
    assert_eq!(problems(&server).await, ["1 events: No workflow receives from a queue or topic of this name."]);

    configure(&server, "events/subscriptions/billing", json!({})).await;
    configure(&server, "events/subscriptions/stock", json!({})).await;
    server.publish("bill", &receiving(json!({"topicName": "events", "subscriptionName": "billing"}))).await;
    send(&server, "events", json!(2)).await;
    let expected = [
        "2 events: This queue was made before the topic of its name had a subscription, and no workflow receives from it.",
        "1 events/subscriptions/stock: No workflow receives from this subscription.",
    ];
    assert_eq!(problems(&server).await, expected);
}

#[tokio::test]
async fn a_name_that_a_run_works_out_counts_once_it_has_been_fetched_from() {
    let server = start().await;
    server.publish("fetch", &fetching("@concat('tenant-', triggerBody())")).await;
    let run = server.invoke("fetch", &json!("a")).await.run();
    server.ended("fetch", &run).await;
    send(&server, "tenant-a", json!(1)).await;
    send(&server, "tenant-b", json!(1)).await;
    let found = problems(&server).await;
    assert!(found.len() == 1 && found[0].starts_with("1 tenant-b: "), "{found:?}");
}

#[tokio::test]
async fn a_short_time_to_live_that_is_not_in_ticks_is_taken() {
    let server = start().await;
    server.post("/queues/brief/messages?timeToLive=PT0.05S", &json!(1)).await.expect(201);
    depth_is(&server, "brief", [0, 0, 1]).await;
}

#[tokio::test]
async fn check_warns_of_a_send_that_no_workflow_of_the_project_receives() {
    let folder = with_bus(Millrace::stopped());
    folder.write("project/local.settings.json", json!({"Values": {"Inbox": "orders"}}));
    folder.write("project/take/workflow.json", receiving(json!({"queueName": "@appsetting('Inbox')"})));
    folder.write("project/bill/workflow.json", receiving(json!({"topicName": "events", "subscriptionName": "all"})));
    let sends = [
        ("Right", send_to("Orders", "x")),
        ("Topic", send_to("events", "x")),
        ("Computed", send_to("@triggerBody()?['to']", "x")),
        ("Wrong", send_to("ordres", "x")),
    ];
    folder.write("project/give/workflow.json", workflow(sequence(sends)));
    let printed = String::from_utf8(folder.cli(&["check", "--json", "project"]).await.stdout).unwrap();
    let lines = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let problems = lines.flat_map(|line| line["problems"].as_array().unwrap().clone());
    let found = Vec::from_iter(problems.filter(|problem| problem["code"] == "NoReceiver"));
    assert_eq!(found.len(), 1, "{printed}");
    assert_eq!(found[0]["pointer"], "/definition/actions/Wrong/inputs/parameters/entityName");
    assert!(found[0]["message"].as_str().unwrap().ends_with("Did you mean 'orders'?"), "{printed}");
}
