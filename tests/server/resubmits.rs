use api::path;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use crate::access::Visitor;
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

#[tokio::test]
async fn a_lost_connection_is_in_doubt_and_a_refused_one_is_not() {
    let server = Millrace::start().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let uri = format!("http://{}/charge", listener.local_addr().unwrap());
    let charge = json!({"type": "Http", "inputs": {"method": "POST", "uri": uri, "retryPolicy": {"type": "none"}}});
    server.publish("w", &workflow(sequence([("Charge", charge)]))).await;
    let preview = async |run: String| {
        assert_eq!(server.ended("w", &run).await["status"], "Failed");
        let preview = server.post(&path::resubmit("w", &run), &json!({"dryRun": true, "from": "safe"})).await.json();
        json!([preview["from"], preview["repeatedEffects"]])
    };

    let run = server.invoke("w", &json!({})).await.run();
    listener.accept().await.unwrap().0.readable().await.unwrap();
    assert_eq!(preview(run).await, json!(["failure", [{"name": "Charge", "count": 1, "doubt": "Unanswered"}]]));
    drop(listener);
    assert_eq!(preview(server.invoke("w", &json!({})).await.run()).await, json!(["trigger", []]));
}

#[tokio::test]
async fn a_call_that_was_out_in_a_crash_stays_in_doubt() {
    let (mut server, mock) = (Millrace::start().await, Mock::start().await);
    server.publish("w", &workflow(sequence([("Charge", mock.action("/charge"))]))).await;
    let held = mock.hold().await;
    let run = server.invoke("w", &json!({})).await.run();
    mock.called("/charge").await;
    server.kill();
    mock.answer("/charge", 409);
    drop(held);
    server.launch().await;
    assert_eq!(server.ended("w", &run).await["status"], "Failed");
    let preview = server.post(&path::resubmit("w", &run), &json!({"dryRun": true})).await.json();
    assert_eq!(preview["repeatedEffects"][0]["doubt"], "Unanswered");
}

#[tokio::test]
async fn a_confirmation_is_refused_once_its_preview_is_outdated_and_a_dismissal_outlasts_a_resubmit() {
    let (server, _mock, run) = failed_order().await;
    let route = path::resubmit("w", &run);
    let preview = async || server.post(&route, &json!({"dryRun": true, "from": "safe"})).await.json();
    let confirm =
        async |seen: &Value| server.post(&route, &json!({"from": "safe", "revision": seen["revision"]})).await;
    let seen = preview().await;
    server.post(&path::dismiss("w", &run), &json!({"note": "Shipped by hand"})).await.expect(204);
    confirm(&seen).await.expect_error(409, "PreviewOutdated");

    let seen = preview().await;
    assert_eq!(seen["dismissal"]["note"], "Shipped by hand");
    let resumed = confirm(&seen).await.expect(202).run();
    confirm(&seen).await.expect_error(409, "PreviewOutdated");
    assert_eq!(preview().await["resubmits"][0]["run"], resumed);
    let listed = &server.list("/runs?disposition=Resubmitted").await[0]["properties"];
    assert_eq!(listed["dismissal"]["note"], "Shipped by hand");
}

#[tokio::test]
async fn a_bulk_preview_chooses_each_start_and_its_confirmation_takes_just_what_it_counted() {
    let (server, mock, _) = failed_order().await;
    let fail = async |workflow: &str| server.ended(workflow, &server.invoke(workflow, &json!({})).await.run()).await;
    mock.answer("/charge", 503);
    server.publish("off", &workflow(sequence([("Charge", mock.action("/charge"))]))).await;
    fail("w").await;
    fail("off").await;
    server.manage(Method::PATCH, &path::workflow("off")).json(&json!({"state": "Disabled"})).reply().await.expect(200);
    let ask = async |from: &str, more: Value| {
        let mut request = json!({"filter": {"attention": true}, "from": from});
        request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        server.post("/runs/resubmit", &request).await
    };

    let unsafe_start = ask("trigger", json!({"dryRun": true})).await.json();
    assert_eq!(unsafe_start["repeatedEffects"], json!([{"name": "Charge", "count": 1, "workflow": "w", "runs": 1}]));
    let seen = ask("safe", json!({"dryRun": true})).await.json();
    assert_eq!(
        json!([
            seen["count"],
            seen["selected"],
            seen["fromTrigger"],
            seen["repeatedEffects"],
            seen["refused"][0]["code"]
        ]),
        json!([2, 3, 1, [], "WorkflowDisabled"])
    );
    fail("w").await;
    ask("trigger", json!({"revision": seen["revision"]})).await.expect_error(409, "PreviewOutdated");
    let operation = ask("safe", json!({"revision": seen["revision"]})).await.expect(202).json();
    assert_eq!(
        json!([operation["properties"]["progress"]["total"], operation["properties"]["progress"]["refused"]]),
        json!([3, 1])
    );
}

#[tokio::test]
async fn a_correction_is_in_lineage_and_the_audit_log_and_hidden_from_viewers() {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    let mut ship = mock.action("/ship");
    ship["inputs"]["body"] = "@triggerBody()".into();
    server.publish("w", &workflow(sequence([("Charge", mock.action("/charge")), ("Ship", ship)]))).await;
    mock.answer("/ship", 400);
    let xml = |city: &str| {
        [b"<to>", city.chars().map(|letter| letter as u8).collect::<Vec<_>>().as_slice(), b"</to>"].concat()
    };
    let sent = reqwest::Client::new().post(server.trigger_url("w").await).body(xml("Malm?"));
    let run = sent.header("content-type", "application/xml; charset=iso-8859-1").reply().await.run();
    server.ended("w", &run).await;
    mock.answer("/ship", 200);

    let old = server.cli(&["runs", "show", &run, "--body"]).await.stdout;
    assert_eq!(old, b"<to>Malm?</to>");
    let printed = server.cli_reading(&["runs", "resubmit", &run, "--body", "-", "--json"], "<to>Malmö</to>").await;
    let resumed = serde_json::from_slice::<Value>(&printed.stdout).unwrap()["newRun"].as_str().unwrap().to_owned();
    let lineage = &server.ended("w", &resumed).await["lineage"];
    assert_eq!(json!([lineage["from"], lineage["by"]]), json!(["failure", "admin"]));
    assert_eq!(
        lineage["corrections"][0]["differences"],
        json!([{"pointer": "", "before": "<to>Malm?</to>", "after": "<to>Malmö</to>"}])
    );
    let sent = server.content(&server.action("w", &resumed, "Ship").await["inputsLink"]).await;
    assert_eq!(
        (mock.calls("/charge").len(), &sent["body"]["$content"]),
        (1, &json!(BASE64_STANDARD.encode(xml("Malmö"))))
    );
    let again = server.cli_reading(&["runs", "resubmit", &run, "--body", "-"], "<to/>").await;
    assert!(String::from_utf8_lossy(&again.stderr).contains("--include-handled") && !again.status.success());

    let audit = server.get("/audit").await.to_string();
    assert!(audit.contains("with a corrected trigger body") && !audit.contains("Malm"), "{audit}");
    let viewer = Visitor::admin().token(&server, "viewer").await.0;
    for route in [path::run("w", &resumed), path::lineage("w", &run), "/runs".to_owned()] {
        let seen = viewer.open(&server, Method::GET, &format!("{}{route}", path::BASE)).reply().await.expect(200).text;
        assert!(seen.contains(r#""hidden":true"#) && !seen.contains("Malm"), "{seen}");
    }
}

#[tokio::test]
async fn a_given_result_goes_on_after_the_failure_unless_another_start_is_named() {
    let (server, mock, run) = failed_order().await;
    let results = json!({"Ship": {"outputs": {"body": 18_446_744_073_709_551_615_u64}}});
    let resumed = server.post(&path::resubmit("w", &run), &json!({"results": results})).await.expect(202).run();
    assert_eq!(server.ended("w", &resumed).await["status"], "Succeeded");
    assert_eq!(
        server.content(&server.action("w", &resumed, "Ship").await["outputsLink"]).await,
        results["Ship"]["outputs"]
    );
    assert_eq!((mock.calls("/charge").len(), mock.calls("/ship").len()), (1, 1));
}
