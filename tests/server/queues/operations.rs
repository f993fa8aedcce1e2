use super::*;
use crate::harness::{Mock, compose, respond, sequence, wait_seconds, workflow};

#[tokio::test]
async fn a_message_reaches_each_subscription_as_it_was_sent() {
    let server = start().await;
    for name in ["audit", "billing"] {
        let parameters = json!({"topicName": "orders", "subscriptionName": name});
        server.publish(name, &on_each("receiveTopicMessages", parameters, sequence([("Note", compose(1))]))).await;
        depth_is(&server, &format!("orders/subscriptions/{name}"), [0, 0, 0]).await;
    }
    let message = json!({
        "contentData": "@triggerBody()", "MessageId": "m-1", "correlationId": "c-1", "userProperties": {"rush": true},
    });
    let publish = bus("SENDMESSAGE", json!({"entityName": "Orders", "message": message}));
    server.publish("publish", &workflow(sequence([("Send", publish)]))).await;
    server.invoke("publish", &json!({"name": "Zoë", "total": 12.5})).await.expect(202);

    for name in ["audit", "billing"] {
        let received = trigger_body(&server, name, &runs(&server, name, 1).await[0]).await;
        let seen =
            ["contentData", "messageId", "correlationId", "userProperties", "deliveryCount"].map(|key| &received[key]);
        assert_eq!(json!(seen), json!([{"name": "Zoë", "total": 12.5}, "m-1", "c-1", {"rush": true}, 1]));
        depth_is(&server, &format!("orders/subscriptions/{name}"), [0, 0, 0]).await;
    }
}

#[tokio::test]
async fn a_time_to_live_in_ticks_ends_among_the_dead_letters_that_a_topic_s_path_names() {
    let server = start().await;
    configure(&server, "events/subscriptions/billing", json!({})).await;
    let parameters =
        json!({"topicName": "events/Subscriptions/billing/$deadletterqueue", "subscriptionName": "billing"});
    server.publish("dead", &on_each("receiveTopicMessages", parameters, sequence([("Note", compose(1))]))).await;
    server.post("/queues/events/messages?timeToLive=3600", &json!(0)).await.expect_error(400, "InvalidMessage");
    for (content, ticks) in [("an hour", 36_000_000_000_u64), ("a second", 10_000_000)] {
        let sent = server.post(&format!("/queues/events/messages?timeToLive={ticks}"), &json!(content)).await;
        assert!(sent.status < 300);
    }
    assert_eq!(trigger_body(&server, "dead", &runs(&server, "dead", 1).await[0]).await["contentData"], "a second");
    depth_is(&server, "events/subscriptions/billing", [1, 0, 0]).await;
}

#[tokio::test]
async fn an_abandoned_message_comes_again_until_it_is_a_dead_letter_and_can_then_be_requeued() {
    let server = start().await;
    configure(&server, "in", json!({"maxDeliveryCount": 2})).await;
    server.publish("take", &peek_lock(sequence([("Abandon", settle("abandonQueueMessageV2"))]))).await;
    server
        .manage(Method::POST, "/queues/in/messages")
        .header("content-type", "application/json")
        .body("{broken")
        .reply()
        .await
        .expect(201);
    depth_is(&server, "in", [0, 0, 1]).await;
    let last = trigger_body(&server, "take", &runs(&server, "take", 2).await[1]).await;
    assert_eq!((&last["deliveryCount"], &last["contentData"]["$content"]), (&json!(2), &json!("e2Jyb2tlbg==")));
    let dead = &server.list("/queues/in/messages?state=deadLettered").await[0];
    assert_eq!(
        (&dead["deadLetterReason"], &dead["content"]["preview"]),
        (&json!("MaxDeliveryCountExceeded"), &json!("{broken"))
    );

    server.publish("take", &peek_lock(sequence([("Complete", settle("completeQueueMessageV2"))]))).await;
    assert_eq!(server.post("/queues/in/requeue", &json!({})).await.expect(200).json()["requeued"], 1);
    depth_is(&server, "in", [0, 0, 0]).await;
}

#[tokio::test]
async fn a_lock_that_runs_out_is_lost_and_its_message_is_delivered_again() {
    let (server, erp) = (start().await, Mock::start().await);
    configure(&server, "in", json!({"lockDuration": "2s", "maxDeliveryCount": 2})).await;
    let held = erp.hold().await;
    let actions = sequence([("Book", erp.action("/book")), ("Complete", settle("completeQueueMessageV2"))]);
    server.publish("take", &peek_lock(actions)).await;
    send(&server, "in", json!(1)).await;
    depth_is(&server, "in", [0, 0, 1]).await;
    drop(held);
    for run in runs(&server, "take", 2).await {
        assert_eq!(server.ended("take", &run).await["status"], "Failed");
        assert_eq!(server.action("take", &run, "Complete").await["error"]["code"], "MessageLockLost");
    }
}

#[tokio::test]
async fn the_older_generation_settles_by_message_id_and_dead_letters_can_be_received() {
    let server = start().await;
    let by_id = |operation, id| bus(operation, json!({"messageId": id, "deadLetterReason": "Unknown customer"}));
    let actions = sequence([
        ("Renew", by_id("renewLockMessage", "@triggerBody()['messageId']")),
        ("Defer", by_id("deferMessage", "@triggerBody()['messageId']")),
        (
            "Recall",
            bus(
                "getDeferredMessageFromQueue",
                json!({"queueName": "in", "sequenceNumber": "@triggerBody()['sequenceNumber']"}),
            ),
        ),
        ("Reject", by_id("deadLetterMessage", "@body('Recall')['messageId']")),
        ("Fetch", bus("getMessagesFromQueue", json!({"queueName": "in/$DeadLetterQueue", "maxMessages": "5"}))),
        ("Complete", by_id("completeMessage", "@first(body('Fetch'))['messageId']")),
        ("Reason", compose("@first(body('Fetch'))['userProperties']['DeadLetterReason']")),
    ]);
    server.publish("take", &on_each("peekLockQueueMessages", json!({"queueName": "in"}), actions)).await;
    send(&server, "in", json!(1)).await;
    let run = &runs(&server, "take", 1).await[0];
    assert_eq!(server.ended("take", run).await["status"], "Succeeded");
    assert_eq!(server.content(&server.action("take", run, "Reason").await["outputsLink"]).await, "Unknown customer");
    depth_is(&server, "in", [0, 0, 0]).await;
}

#[tokio::test]
async fn a_scheduled_message_waits_for_its_time() {
    let server = start().await;
    server.publish("take", &peek_lock(sequence([("Complete", settle("completeQueueMessageV2"))]))).await;
    let due = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
    server.post(&format!("/queues/in/messages?scheduledEnqueueTimeUtc={due}"), &json!(1)).await.expect(201);
    let run = server.ended("take", &runs(&server, "take", 1).await[0]).await;
    assert!(
        run["startTime"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond() >= due.as_millisecond()
    );
}

#[tokio::test]
async fn a_limited_workflow_leaves_its_backlog_in_the_queue_and_takes_it_in_order() {
    let (server, erp) = (start().await, Mock::start().await);
    for number in 0..5 {
        send(&server, "in", json!(number)).await;
    }
    let held = erp.hold().await;
    let mut book = erp.action("/book");
    book["inputs"]["body"] = json!("@triggerBody()['contentData']");
    let mut single = on_each("receiveQueueMessages", json!({"queueName": "in"}), sequence([("Book", book)]));
    single["definition"]["triggers"]["manual"]["runtimeConfiguration"] = json!({"concurrency": {"runs": 1}});
    server.publish("take", &single).await;
    erp.called("/book").await;
    depth_is(&server, "in", [4, 0, 0]).await;
    drop(held);
    server.ended("take", &runs(&server, "take", 5).await[4]).await;
    assert_eq!(erp.calls("/book").into_iter().map(|call| call.body).collect::<Vec<_>>(), ["0", "1", "2", "3", "4"]);
}

#[tokio::test]
async fn a_message_that_the_trigger_fails_on_is_not_lost() {
    let server = start().await;
    configure(&server, "in", json!({"lockDuration": "1s", "maxDeliveryCount": 1})).await;
    let mut picky = on_each("receiveQueueMessages", json!({"queueName": "in"}), sequence([("Wait", wait_seconds(0))]));
    picky["definition"]["triggers"]["manual"]["conditions"] =
        json!([{"expression": "@triggerBody()['contentData']['wanted']"}]);
    for body in [json!({"wanted": true}), json!({}), json!({"wanted": false}), json!({"wanted": true})] {
        send(&server, "in", body).await;
    }
    server.publish("take", &picky).await;
    depth_is(&server, "in", [0, 0, 1]).await;
    runs(&server, "take", 2).await;
    send(&server, "in", json!({})).await;
    depth_is(&server, "in", [0, 0, 2]).await;
}

#[tokio::test]
async fn a_real_service_bus_is_never_served_by_the_built_in_queues() {
    let server = start().await;
    let mut action = send_to("in", "hello");
    action["inputs"]["serviceProviderConfiguration"]["connectionName"] = json!("azure");
    server.publish("send", &workflow(sequence([("Send", action)]))).await;
    let run = server.invoke("send", &json!({})).await.run();
    server.ended("send", &run).await;
    let error = server.action("send", &run, "Send").await["error"].take();
    assert!(error["message"].as_str().unwrap().starts_with("Millrace can't reach a real Service Bus yet."), "{error}");
    assert_eq!(server.list("/queues").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_message_sent_with_secured_inputs_is_not_shown() {
    let server = start().await;
    let mut action = send_to("in", "@triggerBody()");
    action["runtimeConfiguration"] = json!({"secureData": {"properties": ["inputs"]}});
    server.publish("send", &workflow(sequence([("Send", action), ("Reply", respond("sent"))]))).await;
    server.invoke("send", &json!("card 4111")).await.expect(200);
    let listed = &server.list("/queues/in/messages").await[0];
    assert_eq!((listed.get("content"), &listed["size"]), (None, &json!(9)));
    let address = format!("/queues/in/messages/{}", listed["sequenceNumber"]);
    server.manage(Method::GET, &address).reply().await.expect_error(409, "SecuredMessage");
}

#[tokio::test]
async fn bad_names_and_settings_are_refused_and_a_project_declares_queues() {
    let server = with_bus(Millrace::stopped());
    server.write("project/host.json", json!({"extensions": {"millrace": {"queues": {"in": {"lockDuration": "5m"}}}}}));
    let server = server.launched().await;
    assert_eq!(server.get("/queues/IN").await["properties"]["lockDuration"], "PT5M");
    server.post("/queues/two%20words/messages", &json!(1)).await.expect_error(400, "InvalidQueueName");
    server.post("/queues/in/messages?timeToLive=soon", &json!(1)).await.expect_error(400, "InvalidMessage");
    let misspelt = server.manage(Method::PUT, "/queues/in").json(&json!({"lockDuraton": "1m"})).reply().await;
    assert!(misspelt.expect_error(400, "InvalidQueue").contains("lockDuration"));
    server.manage(Method::GET, "/queues/other").reply().await.expect_error(404, "QueueNotFound");

    send(&server, "in", json!(1)).await;
    server.manage(Method::DELETE, "/queues/in").reply().await.expect_error(409, "QueueNotEmpty");
    server.manage(Method::DELETE, "/queues/in?force=true").reply().await.expect(204);
}

#[tokio::test]
async fn every_message_is_reached_from_either_end_or_by_its_number() {
    let server = start().await;
    for number in 1..=7 {
        send(&server, "in", json!(number)).await;
    }
    for (query, expected) in
        [("", "1234567"), ("&order=newest", "7654321"), ("&from=3", "34567"), ("&from=3&order=newest", "321")]
    {
        let messages = server.list(&format!("/queues/in/messages?$top=2{query}")).await;
        let bodies: String = messages.iter().map(|message| message["content"]["preview"].as_str().unwrap()).collect();
        assert_eq!(bodies, expected);
    }
    server.manage(Method::DELETE, "/queues/in/messages/3").reply().await.expect(204);
    assert_eq!(server.list("/queues/in/messages?from=3").await[0]["sequenceNumber"], 4);
    assert!(server.list("/queues/in/messages?from=8").await.is_empty());
}
