use super::*;
use crate::harness::{Mock, Reply, sequence, workflow};

async fn resubmit(server: &Millrace, workflow: &str, run: &str) -> Reply {
    server.post(&format!("{}/resubmit", api::path::run(workflow, run)), &json!({})).await
}

/// A run that has failed at its call to the back end.
async fn failed_run(server: &Millrace, erp: &Mock, definition: &Value) -> String {
    erp.answer("/book", 400);
    server.publish("take", definition).await;
    send(server, "in", json!("order")).await;
    let run = runs(server, "take", 1).await.remove(0);
    assert_eq!(server.ended("take", &run).await["status"], "Failed");
    run
}

fn book_then_complete(erp: &Mock) -> Value {
    peek_lock(sequence([("Book", erp.action("/book")), ("Complete", settle("completeQueueMessageV2"))]))
}

#[tokio::test]
async fn a_message_that_an_ancestor_completed_leaves_nothing_to_settle() {
    let by_id = bus("completeMessage", json!({"messageId": "@triggerBody()['messageId']"}));
    for complete in [settle("completeQueueMessageV2"), by_id] {
        let (server, erp) = (start().await, Mock::start().await);
        let mut run =
            failed_run(&server, &erp, &peek_lock(sequence([("Complete", complete), ("Book", erp.action("/book"))])))
                .await;
        assert_eq!(server.action("take", &run, "Complete").await["code"], "OK");
        for (answer, status) in [(400, "Failed"), (200, "Succeeded")] {
            erp.answer("/book", answer);
            run = resubmit(&server, "take", &run).await.expect(202).run();
            assert_eq!(server.ended("take", &run).await["status"], status);
            assert_eq!(server.action("take", &run, "Complete").await["code"], "NothingToSettle");
        }
    }
}

#[tokio::test]
async fn a_resubmit_takes_over_a_message_that_is_still_locked_or_has_become_a_dead_letter() {
    for (settings, depth) in [(json!({}), [0, 1, 0]), (json!({"lockDuration": "1s", "maxDeliveryCount": 1}), [0, 0, 1])]
    {
        let (server, erp) = (start().await, Mock::start().await);
        configure(&server, "in", settings).await;
        let run = failed_run(&server, &erp, &book_then_complete(&erp)).await;
        depth_is(&server, "in", depth).await;
        configure(&server, "in", json!({})).await;

        erp.answer("/book", 200);
        let again = resubmit(&server, "take", &run).await.expect(202).run();
        assert_eq!(server.ended("take", &again).await["status"], "Succeeded");
        assert_eq!(server.action("take", &again, "Complete").await["code"], "OK");
        depth_is(&server, "in", [0, 0, 0]).await;
        resubmit(&server, "take", &run).await.expect_error(409, "MessageTaken");
    }
}

#[tokio::test]
async fn a_resubmit_is_refused_once_another_run_has_taken_the_message() {
    let (server, erp) = (start().await, Mock::start().await);
    configure(&server, "in", json!({"lockDuration": "1s", "maxDeliveryCount": 1})).await;
    let run = failed_run(&server, &erp, &book_then_complete(&erp)).await;
    depth_is(&server, "in", [0, 0, 1]).await;
    configure(&server, "in", json!({})).await;
    erp.answer("/book", 200);
    let held = erp.hold().await;
    server.post("/queues/in/requeue", &json!({})).await.expect(200);

    let other = runs(&server, "take", 2).await.remove(1);
    assert!(resubmit(&server, "take", &run).await.expect_error(409, "MessageTaken").contains(&other));
    drop(held);
    assert_eq!(server.ended("take", &other).await["status"], "Succeeded");
    assert!(resubmit(&server, "take", &run).await.expect_error(409, "MessageTaken").contains("left its queue"));
}

#[tokio::test]
async fn a_child_settles_its_parents_message_once() {
    let (server, erp) = (start().await, Mock::start().await);
    let complete = bus("completeMessage", json!({"messageId": "@triggerBody()['messageId']"}));
    server
        .publish("settle", &workflow(sequence([("Complete", complete), ("Reply", crate::harness::respond(1))])))
        .await;
    let call =
        json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "settle"}}, "body": "@triggerBody()"}});
    let run = failed_run(&server, &erp, &peek_lock(sequence([("Settle", call), ("Book", erp.action("/book"))]))).await;
    resubmit(&server, "take", &run).await.expect(202);
    for (child, code) in runs(&server, "settle", 2).await.iter().zip(["OK", "NothingToSettle"]) {
        server.ended("settle", child).await;
        assert_eq!(server.action("settle", child, "Complete").await["code"], code);
    }
}

#[tokio::test]
async fn the_example_fails_and_is_resubmitted_as_its_readme_says() {
    let server =
        Millrace::stopped().flags(&["--project", concat!(env!("CARGO_MANIFEST_DIR"), "/examples")]).launched().await;
    send(&server, "back-orders", json!({"sku": "GSK-017", "quantity": 50})).await;
    let later_order = json!({"sku": "GSK-017", "quantity": 50, "paidAt": jiff::Timestamp::now()});
    let run = runs(&server, "back-order", 1).await.remove(0);
    assert_eq!(server.ended("back-order", &run).await["status"], "Failed");
    let is_restocked = async || {
        let started = server.post("/workflows/warehouse/runs", &json!({"body": later_order.to_string()})).await.json();
        (started["response"]["statusCode"] == 200).then_some(())
    };
    eventually("the warehouse to restock", is_restocked).await;

    let again = resubmit(&server, "back-order", &run).await.expect(202).run();
    assert_eq!(server.ended("back-order", &again).await["status"], "Succeeded");
    assert_eq!(server.action("back-order", &again, "Complete_message").await["code"], "NothingToSettle");
    depth_is(&server, "back-orders", [0, 0, 0]).await;
    depth_is(&server, "reservations", [1, 0, 0]).await;
}
