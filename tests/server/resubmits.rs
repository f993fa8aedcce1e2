use api::path;
use reqwest::Method;
use serde_json::json;

use crate::harness::{Millrace, Mock, Sendable, compose, sequence, workflow};

/// A run that charged and then failed to ship, with the back end mended since.
async fn failed_order() -> (Millrace, Mock, String) {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    mock.answer("/ship", 500);
    server
        .publish("w", &workflow(sequence([("Charge", mock.action("/charge")), ("Ship", mock.action("/ship"))])))
        .await;
    let run = server.invoke("w", &json!({"order": 7})).await.run();
    assert_eq!(server.ended("w", &run).await["status"], "Failed");
    mock.answer("/ship", 200);
    (server, mock, run)
}

#[tokio::test]
async fn a_resubmit_runs_the_latest_version_once_and_is_linked_both_ways() {
    let (server, _mock, run) = failed_order().await;
    server.publish("w", &workflow(sequence([("Order", compose("@triggerBody().order"))]))).await;
    let resubmit = async || {
        let request = server.manage(Method::POST, &path::resubmit("w", &run)).header("idempotency-key", "click");
        request.json(&json!({"note": "Fixed"})).reply().await.expect(202).run()
    };
    let again = resubmit().await;
    assert_eq!(resubmit().await, again);

    let child = server.ended("w", &again).await;
    assert_eq!(
        json!([child["status"], child["workflow"]["name"], child["previousRunId"]]),
        json!(["Succeeded", "2", run])
    );
    assert_eq!(
        child["lineage"],
        json!({"parent": run, "root": run, "children": [], "from": "trigger", "by": "admin", "note": "Fixed"})
    );
    assert_eq!(server.content(&server.action("w", &again, "Order").await["outputsLink"]).await, 7);
    let parent = server.ended("w", &run).await;
    assert_eq!(
        json!([parent["status"], parent["disposition"], parent["lineage"]]),
        json!(["Failed", "Resubmitted", {"children": [again]}])
    );
}

#[tokio::test]
async fn a_preview_warns_of_a_repeated_effect_which_resuming_avoids() {
    let (server, mock, run) = failed_order().await;
    let route = path::resubmit("w", &run);
    let preview = server.post(&route, &json!({"dryRun": true})).await.expect(200).json();
    assert_eq!(
        json!([preview["repeatedEffects"], preview["suggestedFrom"]]),
        json!([[{"name": "Charge", "count": 1}], "failure"])
    );
    let preview = server.post(&route, &json!({"dryRun": true, "from": "failure"})).await.json();
    assert_eq!(json!([preview["reused"][0]["name"], preview["rerun"][0]["name"]]), json!(["Charge", "Ship"]));

    for request in [json!({"from": "failure"}), json!({"actionsToResubmit": [{"name": "Ship"}]})] {
        let resumed = server.post(&route, &request).await.expect(202).run();
        assert_eq!(server.ended("w", &resumed).await["status"], "Succeeded");
        assert_eq!(server.action("w", &resumed, "Charge").await["reused"], true);
    }
    assert_eq!((mock.calls("/charge").len(), mock.calls("/ship").len()), (1, 3));
}

#[tokio::test]
async fn azures_history_route_resubmits_a_run_by_its_name() {
    let (server, mock, run) = failed_order().await;
    let route = format!("{}/{run}/resubmit", path::histories("w", "manual"));
    let again = server.manage(Method::POST, &route).header("if-match", "*").reply().await.expect(202).run();
    assert_eq!(server.ended("w", &again).await["status"], "Succeeded");
    assert_eq!(mock.calls("/charge").len(), 2);
}

#[tokio::test]
async fn a_resubmit_that_is_unclear_or_impossible_does_nothing() {
    let (server, _mock, run) = failed_order().await;
    let route = path::resubmit("w", &run);
    let both = json!({"from": "failure", "actionsToResubmit": [{"name": "Ship"}]});
    for unclear in [json!({"form": "failure"}), json!({"from": "start"}), json!({"version": "newest"}), both] {
        server.post(&route, &unclear).await.expect_error(400, "InvalidRequestContent");
    }
    let impossible = json!({"from": "checkpoint", "dryRun": true});
    let refusal = server.post(&route, &impossible).await.expect(409);
    let gentle = server.manage(Method::POST, &route).header("prefer", "refusal=200").json(&impossible).reply().await;
    assert_eq!(gentle.expect(200).json(), refusal.json());
    assert_eq!(server.list(&path::runs("w")).await.len(), 1);
}
