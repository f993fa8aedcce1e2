use api::action::RepetitionIndex;
use api::path;
use reqwest::Method;
use serde_json::{Value, json};
use wdl::Status;

use crate::harness::{Millrace, Mock, Sendable, compose, respond, sequence, triggered_by, wait_seconds, workflow};

fn names(resources: &[Value]) -> Vec<&str> {
    resources.iter().map(|resource| resource["name"].as_str().unwrap()).collect()
}

async fn finished(server: &Millrace, body: Value) -> String {
    let run = server.invoke("w", &body).await.run();
    server.ended("w", &run).await;
    run
}

#[tokio::test]
async fn runs_and_trigger_histories_are_paged_and_filtered_newest_first() {
    let server = Millrace::start().await;
    server.publish("w", &workflow(sequence([("Divide", compose("@div(1, triggerBody())"))]))).await;
    let mut runs = Vec::new();
    for divisor in [1, 0, 1, 0, 1] {
        runs.insert(0, finished(&server, json!(divisor)).await);
    }
    let middle = server.ended("w", &runs[2]).await["startTime"].as_str().unwrap().to_owned();
    let filtered = async |list: String, filter: &str| {
        server.list(&path::with_query(list, [("$top", "2"), ("$filter", filter)])).await
    };

    for list in [path::runs("w"), path::histories("w", "manual")] {
        assert_eq!(names(&filtered(list.clone(), "").await), runs);
        assert_eq!(names(&filtered(list.clone(), &format!("startTime ge {middle}")).await), runs[..3]);
        assert_eq!(names(&filtered(list.clone(), &format!("startTime le {middle}")).await), runs[2..]);
        assert_eq!(filtered(list.clone(), "status eq 'Aborted'").await.len(), 0);
        assert!(server.get(&format!("{list}?$top=5")).await.get("nextLink").is_none());
        for query in ["$filter=status", "$top=0", "$top=x", "$skiptoken=x"] {
            server.manage(Method::GET, &format!("{list}?{query}")).reply().await.expect(400);
        }
    }
    assert_eq!(names(&filtered(path::runs("w"), "status eq 'Failed'").await), [&runs[1], &runs[3]]);
    assert_eq!(names(&filtered(path::runs("w"), &format!("clientTrackingId eq '{}'", runs[4])).await), [&runs[4]]);

    assert_eq!(server.list(&path::runs("w")).await[1]["properties"]["error"]["code"], "ActionFailed");

    let history = &server.get(&format!("{}/{}", path::histories("w", "manual"), runs[1])).await["properties"];
    assert_eq!(json!([history["fired"], history["run"]["name"]]), json!([true, runs[1]]));
    assert_eq!(server.content(&history["outputsLink"]).await["body"], 0);
}

#[tokio::test]
async fn a_run_has_azures_shape_and_belongs_to_its_own_workflow() {
    let server = Millrace::start().await;
    let definition = workflow(sequence([("Say hi?", compose("<script>1</script>")), ("Reply", respond("done"))]));
    server.publish("w", &definition).await;
    server.publish("other", &definition).await;
    let name = finished(&server, json!({"a": 1})).await;

    let run = server.get(&format!("{}?$expand=properties/actions,workflow/properties", path::run("w", &name))).await;
    assert_eq!(json!([run["id"], run["type"]]), json!([path::run("w", &name), "workflows/runs"]));
    let run = &run["properties"];
    assert_eq!(run["workflow"]["properties"]["definition"], definition["definition"]);
    assert_eq!(
        json!([run["response"]["name"], run["outputs"], run["correlation"]]),
        json!(["Reply", {}, {"clientTrackingId": name}])
    );
    assert_eq!(server.content(&run["trigger"]["outputsLink"]).await["body"], json!({"a": 1}));
    assert_eq!(server.content(&run["trigger"]["inputsLink"]).await, json!({}));

    let link = &run["actions"]["Say hi?"]["outputsLink"];
    let uri = link["uri"].as_str().unwrap();
    let content = server.http.get(uri).reply().await.expect(200);
    assert_eq!(json!([content.json(), link["contentSize"]]), json!(["<script>1</script>", content.text.len()]));
    assert!(content.header("content-type").starts_with("application/json"));
    assert_eq!(content.header("x-content-type-options"), "nosniff");
    server
        .http
        .get(uri.replace("ActionOutputs", "ActionInputs"))
        .reply()
        .await
        .expect_error(401, "AuthorizationFailed");

    for missing in [path::run("other", &name), path::run("w", "nonsense")] {
        server.manage(Method::GET, &missing).reply().await.expect_error(404, "WorkflowRunNotFound");
    }
    server.manage(Method::GET, &path::action("w", &name, "Nope")).reply().await.expect(404);
}

#[tokio::test]
async fn loops_are_read_by_repetition_iteration_and_position() {
    let server = Millrace::start().await;
    let inner = json!({"type": "Foreach", "foreach": "@items('Outer')", "actions": sequence([("Divide", compose("@div(6, item())"))])});
    let outer = json!({"type": "Foreach", "foreach": "@triggerBody()", "actions": sequence([("Inner", inner)])});
    server.publish("w", &workflow(sequence([("Outer", outer), ("After", compose(1))]))).await;
    let run = finished(&server, json!([[1, 2], [3, 6, 0]])).await;

    let failure = server.ended("w", &run).await["failure"].take();
    let at_failure = json!([{"scopeName": "Outer", "itemIndex": 1}, {"scopeName": "Inner", "itemIndex": 2}]);
    assert_eq!(json!([failure["action"], failure["repetitionIndexes"]]), json!(["Divide", at_failure]));
    assert_eq!(
        names(&server.list(&format!("{}?$top=3", path::actions("w", &run))).await),
        ["Outer", "Inner", "Divide", "After"]
    );
    assert_eq!(server.action("w", &run, "Outer").await["inputsLink"]["metadata"]["foreachItemsCount"], 2);
    let divide = server.action("w", &run, "Divide").await;
    assert!(divide["repetitionCount"] == 5 && divide.get("outputsLink").is_none(), "{divide}");

    let listed = async |list: String, status| server.list(&path::page(list, status, 0, 2)).await;
    let all = ["000000-000000", "000000-000001", "000001-000000", "000001-000001", "000001-000002"];
    assert_eq!(names(&listed(path::repetitions("w", &run, "Divide"), None).await), all);
    assert_eq!(names(&listed(path::iterations("w", &run, "Inner", &[]), None).await), all);
    assert_eq!(names(&listed(path::iterations("w", &run, "Inner", &[0]), None).await), all[..2]);
    let failed = listed(path::iterations("w", &run, "Outer", &[]), Some(Status::Failed)).await;
    assert_eq!(names(&failed), ["000001"]);
    assert_eq!(server.get(failed[0]["id"].as_str().unwrap()).await, failed[0]);

    let records = server.get(&path::records("w", &run, &[])).await;
    assert_eq!(records["loops"]["Inner"], json!({"index": 2, "count": 3, "failed": 1}));
    assert_eq!(
        json!([records["actions"]["Divide"]["status"], records["actions"]["After"]["status"]]),
        json!(["Failed", "Skipped"])
    );
    let at =
        [("Outer", 0), ("Inner", 9)].map(|(name, item_index)| RepetitionIndex { scope_name: name.into(), item_index });
    let records = server.get(&path::records("w", &run, &at)).await;
    assert_eq!(server.content(&records["actions"]["Divide"]["outputsLink"]).await, 3);
}

#[tokio::test]
async fn each_attempt_of_a_call_keeps_its_reply() {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    let settings = json!({"Runtime.Backend.Operation.MinimumRetryInterval": "00:00:01"});
    server.write("project/host.json", json!({"extensions": {"workflow": {"settings": settings}}}));
    let (server, mock) = (server.launched().await, Mock::start().await);
    mock.answer("/down", 503);
    let mut call = mock.action("/down");
    call["inputs"]["retryPolicy"] = json!({"type": "fixed", "count": 1, "interval": "PT1S"});
    server.publish("w", &workflow(sequence([("Call", call)]))).await;
    let run = finished(&server, json!({})).await;

    let retry = &server.action("w", &run, "Call").await["retryHistory"][0];
    assert_eq!(retry["code"], "ServiceUnavailable");
    assert_eq!(server.content(&retry["outputsLink"]).await["body"], json!({"call": 1}));
    let requests = server.list(&format!("{}/requestHistories", path::action("w", &run, "Call"))).await;
    let [_, last] = &requests[..] else { panic!("{requests:?}") };
    assert_eq!(last["properties"]["request"]["uri"], mock.url("/down"));
    assert_eq!(server.content(&last["properties"]["response"]["bodyLink"]).await, json!({"call": 2}));
}

#[tokio::test]
async fn parent_and_child_runs_link_to_each_other_and_say_what_they_wait_for() {
    let server = Millrace::start().await;
    server.publish("child", &workflow(sequence([("Reply", respond("ok")), ("Pause", wait_seconds(3600))]))).await;
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}});
    server.publish("w", &workflow(sequence([("Call", call)]))).await;
    let parent = finished(&server, json!({})).await;

    let link = server.action("w", &parent, "Call").await["childRun"].take();
    assert_eq!(link["workflow"], "child");
    let child =
        server.run_when("child", link["run"].as_str().unwrap(), |run| run["waitingFor"]["until"].is_string()).await;
    assert_eq!(child["caller"], json!({"workflow": "w", "run": parent, "action": "Call"}));
    assert_eq!(child["waitingFor"]["action"], "Pause");
}

#[tokio::test]
async fn any_trigger_can_be_run_by_hand() {
    let server = Millrace::start().await;
    let recurrence = json!({"frequency": "Day", "interval": 1, "startTime": "2070-01-01T06:00:00Z"});
    server.publish("w", &triggered_by(json!({"type": "Recurrence", "recurrence": recurrence}), json!({}))).await;
    let run =
        server.manage(Method::POST, &format!("{}/run", path::trigger("w", "manual"))).reply().await.expect(202).run();
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");

    let trigger = &server.get(&path::trigger("w", "manual")).await["properties"];
    assert_eq!(
        json!([trigger["nextExecutionTime"], trigger["recurrence"]]),
        json!(["2070-01-01T06:00:00Z", recurrence])
    );
    server
        .manage(Method::POST, &path::callback_url("w", "manual"))
        .reply()
        .await
        .expect_error(400, "TriggerNotCallable");
}
