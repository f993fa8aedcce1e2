//! The `rabbitmq` triggers and actions, against a real broker.

mod failing;
mod family;
mod workers;

use std::collections::BTreeSet;

use api::path;
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Queue, Rabbit, Sendable, compose, eventually, sequence, triggered_by, workflow};

const RECEIVE: &str = "receiveRabbitMQMessages";
const PEEK_LOCK: &str = "peeklockRabbitMQMessages";

fn operation(id: &str, parameters: Value) -> Value {
    let configuration =
        json!({"connectionName": "mq", "operationId": id, "serviceProviderId": "/serviceProviders/rabbitmq"});
    let inputs = json!({"parameters": parameters, "serviceProviderConfiguration": configuration, "retryPolicy": {"type": "none"}});
    json!({"type": "ServiceProvider", "inputs": inputs})
}

fn listening(id: &str, queue: &str) -> Value {
    operation(id, json!({"queueName": queue}))
}

fn settle(acknowledgement: &str) -> Value {
    let parameters = json!({
        "deliveryTag": "@triggerBody().deliveryTag",
        "consumerTag": "@triggerBody().consumerTag",
        "acknowledgement": acknowledgement,
        "requeueOnReject": "@not(triggerBody().redelivered)",
    });
    operation("completeMessage", parameters)
}

/// Posts the message's content to `/work`.
fn process(mock: &Mock) -> Value {
    let mut action = mock.action("/work");
    action["inputs"]["body"] = "@triggerBody().contentData".into();
    action
}

/// Sends as the request's body says.
fn sender() -> Value {
    workflow(sequence([("Act", operation("sendRabbitMQMessage", "@triggerBody()".into()))]))
}

async fn serve(connection: Value, workflows: &[(&str, Value)]) -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    let connection = json!({"serviceProvider": {"id": "/serviceProviders/rabbitmq"}, "parameterValues": connection});
    server.write("project/connections.json", json!({"serviceProviderConnections": {"mq": connection}}));
    workflows.iter().for_each(|(name, file)| server.write(&format!("project/{name}/workflow.json"), file));
    server.launched().await
}

async fn serve_on(rabbit: &Rabbit, workflows: &[(&str, Value)]) -> Millrace {
    serve(json!({"connectionString": rabbit.uri()}), workflows).await
}

/// Runs a workflow to its end, and gives its action `Act`.
async fn act(server: &Millrace, name: &str, body: Value) -> Value {
    let run = server.invoke(name, &body).await.run();
    server.ended(name, &run).await;
    server.action(name, &run, "Act").await
}

/// The names of the runs of `w`, oldest first, once this many have ended.
async fn ended_runs(server: &Millrace, count: usize) -> Vec<String> {
    eventually(&format!("{count} runs to end"), async || {
        let runs = server.list(&path::runs("w")).await;
        let ended = runs.iter().rev().filter(|run| run["properties"].get("endTime").is_some());
        Some(Vec::from_iter(ended.map(|run| run["name"].as_str().unwrap().to_owned())))
            .filter(|runs| runs.len() >= count)
    })
    .await
}

async fn counts_become(queue: &Queue, counts: (u32, u32)) {
    eventually(&format!("{counts:?} messages and consumers"), async || (queue.counts().await == counts).then_some(()))
        .await;
}

async fn called(mock: &Mock, count: usize) {
    eventually(&format!("{count} calls"), async || (mock.calls("/work").len() >= count).then_some(())).await;
}

/// The broker takes back what was unsettled, so this many messages were.
async fn kill_and_count(server: &mut Millrace, queue: &Queue) -> u32 {
    server.kill();
    eventually("the consumer to go", async || Some(queue.counts().await).filter(|counts| counts.1 == 0)).await.0
}

#[tokio::test]
async fn a_sent_message_is_confirmed_and_one_that_no_queue_takes_fails() {
    let rabbit = Rabbit::shared().await;
    let create = json!({"queueName": "made", "durable": "True", "exchangeName": "events", "exchangeType": "Topic", "bindingKey": "order.*"});
    let creating = workflow(sequence([("Act", operation("createQueue", create))]));
    let server = serve_on(&rabbit, &[("send", sender()), ("create", creating)]).await;
    let created = server.content(&act(&server, "create", json!({})).await["outputsLink"]).await;
    assert_eq!(created["body"], json!({"queueName": "made", "messageCount": 0, "consumerCount": 0}));

    let mut limited = FieldTable::default();
    limited.insert("x-max-length".into(), 0.into());
    limited.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    rabbit.queue_with("full", limited).await;
    let routed =
        |exchange, key| json!({"queueName": "made", "exchangeName": exchange, "routingKey": key, "message": "Zoë"});
    let cases = [
        (routed("absent", "order.new"), "NotFound"),
        (routed("events", "invoice.new"), "MessageNotRouted"),
        (json!({"queueName": "absent", "message": "x"}), "MessageNotRouted"),
        (json!({"queueName": "full", "message": "x"}), "MessageRefused"),
        (json!({"queueName": "q".repeat(256), "message": "x"}), "BadRequest"),
        (routed("events", "order.new"), "OK"),
        (json!({"queueName": "made", "message": {"id": 7}}), "OK"),
    ];
    for (parameters, code) in cases {
        assert_eq!(act(&server, "send", parameters.clone()).await["code"], code, "{parameters}");
    }
    let queue = rabbit.queue("made").await;
    assert_eq!(queue.take().await.unwrap().data, "Zoë".as_bytes());
    let json = queue.take().await.unwrap();
    assert_eq!((&json.data[..], json.properties.delivery_mode()), (&br#"{"id":7}"#[..], &Some(2)));
    assert!(json.properties.content_type().as_ref().unwrap().as_str().starts_with("application/json"));
    assert!(queue.take().await.is_none());
}

#[tokio::test]
async fn a_connection_is_held_to_the_allowed_hosts_and_to_trusted_certificates_and_shows_no_password() {
    let rabbit = Rabbit::shared().await;
    rabbit.queue("guarded").await;
    let secured = format!("amqps://guest:guest@{}", rabbit.tls_address);
    let cases = [
        (json!({"connectionString": secured, "trustedCertificates": rabbit.certificate}), "OK"),
        (json!({"connectionString": secured}), "ConnectionFailed"),
        (json!({"connectionString": rabbit.uri().replace("127.0.0.1", "localhost")}), "HostNotAllowed"),
        (json!({"connectionString": rabbit.uri().replace(":guest", ":hush")}), "AccessRefused"),
        (json!({"connectionString": rabbit.uri().replace(":guest", ":hush#")}), "BadRequest"),
    ];
    for (connection, code) in cases {
        let server = serve(connection, &[("send", sender())]).await;
        let action = act(&server, "send", json!({"queueName": "guarded", "message": "x"})).await;
        assert_eq!(action["code"], code, "{action}");
        assert!(!(action.to_string() + &server.log()).contains("hush"), "{action}");
    }
}

#[tokio::test]
async fn a_received_message_starts_a_run_whatever_its_bytes() {
    let rabbit = Rabbit::shared().await;
    let queue = rabbit.queue("kinds").await;
    let mut headers = FieldTable::default();
    headers.insert("tenant".into(), AMQPValue::LongString("Zoë".into()));
    headers.insert("tries".into(), 3.into());
    let typed = BasicProperties::default().with_content_type("application/json".into()).with_headers(headers);
    queue.send_with(&[br#"{"id":7}"#.to_vec(), b"{oops".to_vec()], typed).await;
    queue.send_with(&[b"plain".to_vec(), vec![0xFF], Vec::new()], BasicProperties::default()).await;
    let file = triggered_by(listening(RECEIVE, "kinds"), sequence([("Show", compose("@triggerBody()"))]));
    let mut server = serve_on(&rabbit, &[("w", file)]).await;

    let mut bodies = Vec::new();
    for run in ended_runs(&server, 5).await {
        bodies.push(server.content(&server.action("w", &run, "Show").await["outputsLink"]).await);
    }
    let binary = |base64| json!({"$content-type": "application/octet-stream", "$content": base64});
    for content in [json!({"id": 7}), binary("e29vcHM="), json!("plain"), binary("/w=="), json!("")] {
        assert!(bodies.iter().any(|body| body["contentData"] == content), "no {content} in {bodies:?}");
    }
    assert!(bodies.iter().any(|body| body["basicProperties"]["headers"] == json!({"tenant": "Zoë", "tries": 3})));
    server.terminate();
    server.exited().await;
    assert_eq!(kill_and_count(&mut server, &queue).await, 0);
}

#[tokio::test]
async fn a_peek_locked_message_is_settled_by_its_workflow_and_only_once() {
    let (rabbit, mock) = (Rabbit::shared().await, Mock::start().await);
    let queue = rabbit.queue("locked").await;
    let steps = [("Settle", settle("@triggerBody().contentData")), ("Work", process(&mock))];
    let mut server = serve_on(&rabbit, &[("w", triggered_by(listening(PEEK_LOCK, "locked"), sequence(steps)))]).await;
    mock.answer("/work", 500);
    queue.send(["Complete"]).await;
    let failed = ended_runs(&server, 1).await.remove(0);
    mock.answer("/work", 200);
    server.post(&path::resubmit("w", &failed), &json!({})).await.expect(202);
    let again = ended_runs(&server, 2).await.remove(1);
    assert_eq!(server.ended("w", &again).await["status"], "Succeeded");
    assert_eq!(server.action("w", &again, "Settle").await["code"], "NothingToSettle");

    // Requeued the first time, and dropped the second.
    queue.send(["Reject"]).await;
    ended_runs(&server, 4).await;
    // More runs that fail without settling than a consumer is sent at once.
    queue.send(["neither"; 70]).await;
    ended_runs(&server, 74).await;
    assert_eq!(kill_and_count(&mut server, &queue).await, 70);
}

#[tokio::test]
async fn messages_stay_with_the_broker_until_there_is_room_and_go_back_when_the_workflow_is_disabled() {
    let (rabbit, mock) = (Rabbit::shared().await, Mock::start().await);
    let queue = rabbit.queue("pressed").await;
    let mut trigger = listening(PEEK_LOCK, "pressed");
    trigger["runtimeConfiguration"] = json!({"concurrency": {"runs": 2}});
    let file = triggered_by(trigger, sequence([("Work", process(&mock)), ("Settle", settle("Complete"))]));
    let held = mock.hold().await;
    queue.send(0..50).await;
    let mut server = serve_on(&rabbit, &[("w", file)]).await;
    called(&mock, 2).await;
    counts_become(&queue, (46, 1)).await;

    let switch =
        async |state| server.manage(Method::PATCH, "/workflows/w").json(&json!({"state": state})).reply().await;
    switch("Disabled").await.expect(200);
    drop(held);
    let taken = async || server.list(&path::runs("w")).await.len();
    eventually("what was sent ahead to go back", async || {
        (queue.counts().await == (50 - taken().await as u32, 0)).then_some(())
    })
    .await;
    switch("Enabled").await.expect(200);
    ended_runs(&server, 50).await;
    assert_eq!((mock.calls("/work").len(), kill_and_count(&mut server, &queue).await), (50, 0));
}

#[tokio::test]
async fn a_stateless_run_that_is_lost_leaves_its_message() {
    let (rabbit, mock) = (Rabbit::shared().await, Mock::start().await);
    let queue = rabbit.queue("stateless").await;
    let mut file = triggered_by(listening(RECEIVE, "stateless"), sequence([("Work", process(&mock))]));
    file["kind"] = "Stateless".into();
    let _held = mock.hold().await;
    let mut server = serve_on(&rabbit, &[("w", file)]).await;
    queue.send(["order"]).await;
    called(&mock, 1).await;
    assert_eq!(kill_and_count(&mut server, &queue).await, 1);
}

#[tokio::test]
async fn after_a_restart_of_the_broker_all_goes_on_and_an_old_tag_settles_nothing() {
    let (mut rabbit, mock) = (Rabbit::alone().await, Mock::start().await);
    rabbit.queue("restarted").await;
    let steps = [("Work", process(&mock)), ("Settle", settle("Complete"))];
    let file = triggered_by(listening(PEEK_LOCK, "restarted"), sequence(steps));
    let mut server = serve_on(&rabbit, &[("w", file), ("send", sender())]).await;
    let send = async |text| act(&server, "send", json!({"queueName": "restarted", "message": text})).await;
    let held = mock.hold().await;
    assert_eq!(send("before").await["code"], "OK");
    called(&mock, 1).await;

    rabbit.restart();
    called(&mock, 2).await;
    drop(held);
    let runs = ended_runs(&server, 2).await;
    assert_eq!(server.action("w", &runs[0], "Settle").await["code"], "MessageLockLost");
    assert_eq!(server.action("w", &runs[1], "Settle").await["code"], "OK");
    assert_eq!(send("after").await["code"], "OK");
    ended_runs(&server, 3).await;
    assert_eq!(kill_and_count(&mut server, &rabbit.queue("restarted").await).await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_a_thousand_messages_none_is_lost_while_the_server_is_killed() {
    let (rabbit, mock) = (Rabbit::shared().await, Mock::start().await);
    let (received, locked) = (rabbit.queue("thousand").await, rabbit.queue("thousand-locked").await);
    received.send(0..1000).await;
    locked.send(1000..2000).await;
    let settling = sequence([("Work", process(&mock)), ("Settle", settle("Complete"))]);
    let workflows = [
        ("received", triggered_by(listening(RECEIVE, "thousand"), sequence([("Work", process(&mock))]))),
        ("locked", triggered_by(listening(PEEK_LOCK, "thousand-locked"), settling)),
    ];
    let mut server = serve_on(&rabbit, &workflows).await;
    for kill in 1..=4 {
        called(&mock, kill * 300).await;
        server.kill();
        server.launch().await;
    }
    let done = || BTreeSet::from_iter(mock.calls("/work").iter().map(|call| call.body.parse::<u32>().unwrap()));
    let mut so_far = 0;
    while so_far < 2000 {
        so_far = eventually("more messages", async || Some(done().len()).filter(|now| *now > so_far)).await;
    }
    assert_eq!(done(), BTreeSet::from_iter(0..2000));
    counts_become(&received, (0, 1)).await;
    counts_become(&locked, (0, 1)).await;
}

#[tokio::test]
async fn a_connection_is_tested_by_signing_in() {
    let rabbit = Rabbit::shared().await;
    let server = serve_on(&rabbit, &[]).await;
    let test = async |entry: Value| server.post("/serviceProviderConnections/mq/test", &entry).await.expect(200).json();
    assert_eq!(test(json!({})).await["message"], format!("Signed in to the broker at {}.", rabbit.address));

    let values = json!({"connectionString": format!("amqp://guest:mistyped@{}/", rabbit.address)});
    let verdict =
        test(json!({"serviceProvider": {"id": "/serviceProviders/rabbitmq"}, "parameterValues": values})).await;
    assert_eq!(verdict["succeeded"], false);
    assert!(!verdict.to_string().contains("mistyped"), "{verdict}");
}
