use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Sendable, eventually, respond, sequence, workflow};

fn answering(body: &str) -> Value {
    workflow(sequence([("Reply", respond(body))]))
}

fn project() -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    server.write("project/w/workflow.json", answering("one"));
    server
}

async fn workflow_when(server: &Millrace, holds: impl Fn(&Value) -> bool) -> Value {
    eventually("the project to reload", async || Some(server.get("/workflows/w").await).filter(&holds)).await
}

async fn answer(server: &Millrace) -> String {
    server.invoke("w", &json!({})).await.expect(200).text
}

#[tokio::test]
async fn a_changed_file_is_published_and_a_broken_one_leaves_the_last_good_version() {
    let mut server = project().launched().await;
    assert_eq!(answer(&server).await, "one");
    server.write("project/w/workflow.json", answering("two"));
    workflow_when(&server, |workflow| workflow["version"] == "2").await;

    server.write("project/w/workflow.json", "{\n  \"definition\": oops");
    let broken = workflow_when(&server, |workflow| workflow["health"]["state"] == "Unhealthy").await;
    assert_eq!(json!([broken["runnable"], broken["problems"][0]["line"]]), json!([true, 2]));
    assert!(server.log().contains("w/workflow.json: line 2"));

    server.kill();
    server.launch().await;
    assert_eq!(answer(&server).await, "two");
    server.write("project/w/workflow.json", answering("two"));
    assert_eq!(workflow_when(&server, |workflow| workflow["health"]["state"] == "Healthy").await["version"], "2");
}

#[tokio::test]
async fn a_workflow_that_never_loaded_is_listed_and_stops_no_other() {
    let server = project();
    server.write("project/bad/workflow.json", "");
    std::fs::write(server.path("project/bad/workflow.json"), b"{\"kind\": \"\xFF\"}").unwrap();
    let server = server.launched().await;
    let listed = server.get("/workflows").await;
    assert_eq!(
        json!([listed[0]["name"], listed[0]["health"]["error"]["code"], listed[1]["runnable"]]),
        json!(["bad", "InvalidEncoding", true])
    );
    assert_eq!(server.get(path::PROJECT).await["problems"][0]["file"], "bad/workflow.json");
    server.manage(Method::POST, &path::callback_url("bad", "manual")).reply().await.expect(404);
}

#[tokio::test]
async fn the_folder_owns_its_definitions_and_the_api_owns_the_switch() {
    let server = project().launched().await;
    server
        .manage(Method::PUT, "/workflows/W")
        .json(&answering("mine"))
        .reply()
        .await
        .expect_error(409, "WorkflowFromProject");
    server.manage(Method::DELETE, "/workflows/w").reply().await.expect(409);

    let switch =
        async |state| server.manage(Method::PATCH, "/workflows/w").json(&json!({"state": state})).reply().await;
    switch("Disabled").await.expect(200);
    server.write("project/w/workflow.json", answering("two"));
    assert_eq!(workflow_when(&server, |workflow| workflow["version"] == "2").await["isDisabled"], true);
    assert_eq!(switch("Enabled").await.json()["isDisabled"], false);

    std::fs::remove_dir_all(server.path("project/w")).unwrap();
    workflow_when(&server, |workflow| workflow["isDisabled"] == true).await;
}

#[tokio::test]
async fn settings_come_from_the_files_and_the_environment_but_never_from_millraces_own() {
    let server = project().variable("REGION", Some("north"));
    server.write("project/w/workflow.json", answering("@{parameters('Greeting')} @{appsetting('REGION')}"));
    server.write("project/nosy/workflow.json", answering("@appsetting('MILLRACE_ADMIN_TOKEN')"));
    server.write("project/parameters.json", json!({"Greeting": {"type": "String", "value": "@appsetting('WORD')"}}));
    server.write(
        "project/local.settings.json",
        "\u{feff}{ // local\r\n\"Values\": {\"WORD\": \"hi\", \"REGION\": \"south\"}}",
    );
    let server = server.launched().await;
    assert_eq!(answer(&server).await, "hi north");
    server.invoke("nosy", &json!({})).await.expect_error(502, "NoResponse");

    server.write("project/local.settings.json", "{\"Values\": ");
    let reported = async || {
        server.get(path::PROJECT).await["problems"]
            .as_array()
            .unwrap()
            .iter()
            .find(|found| found["file"] == "local.settings.json")
            .cloned()
    };
    eventually("the broken file to be reported", reported).await;
    assert_eq!(answer(&server).await, "hi north");

    server.write("project/local.settings.json", json!({"Values": {"WORD": "hello"}}));
    eventually("the new setting", async || (answer(&server).await == "hello north").then_some(())).await;
}
