use api::path;
use serde_json::json;

use crate::harness::{Millrace, Mock, Sendable, TOKEN, compose, sequence, triggered_by};

const VISIBLE: &str = "plain-marker";

#[tokio::test]
async fn secrets_reach_their_back_end_but_not_the_data_folder_or_the_history() {
    let (server, mock) = (Millrace::stopped().flags(&["--project", "project"]), Mock::start().await);
    let mut call = mock.action("/pay");
    call["inputs"]["authentication"] = json!({"type": "Raw", "value": "hush-written"});
    let mut keyed = mock.action("/key");
    keyed["inputs"]["body"] = "key @{parameters('Key')}".into();
    let secured = json!({"secureData": {"properties": ["outputs"]}});
    let trigger = json!({"type": "Request", "kind": "Http", "runtimeConfiguration": secured});
    let steps =
        [("Plain", compose(VISIBLE)), ("Card", compose("@triggerBody().card")), ("Pay", call), ("Keyed", keyed)];
    server.write("project/w/workflow.json", triggered_by(trigger, sequence(steps)));
    server.write("project/parameters.json", json!({"Key": {"type": "SecureString", "value": "@appsetting('KEY')"}}));
    server.write("project/local.settings.json", json!({"Values": {"KEY": "hush-setting"}}));
    let mut server = server.launched().await;

    let run = server.invoke("w", &json!({"card": "hush-card"})).await.run();
    let ended = server.ended("w", &run).await;
    assert_eq!(mock.called("/pay").await.headers["authorization"], "hush-written");
    assert_eq!(mock.called("/key").await.body, "key hush-setting");

    let hidden = json!({"secureData": {"properties": ["outputs"]}});
    assert_eq!(
        [&ended["trigger"]["outputsLink"], &server.action("w", &run, "Card").await["outputsLink"]],
        [&hidden; 2]
    );
    assert_eq!(server.list(&path::runs("w")).await[0]["properties"]["trigger"]["outputsLink"], hidden);
    let mut shown = server.get(&path::version("w", "1")).await["properties"]["parameters"].to_string();
    for action in server.list(&path::actions("w", &run)).await {
        shown += &server.get(&format!("{}/requestHistories", action["id"].as_str().unwrap())).await.to_string();
        for uri in ["inputsLink", "outputsLink"].iter().filter_map(|link| action["properties"][link]["uri"].as_str()) {
            shown += &server.http.get(uri).reply().await.text;
        }
    }
    for expression in ["@triggerBody()", "@outputs('Card')", "@parameters('Key')", "@int(parameters('Key'))"] {
        shown += &server.post(&path::evaluate("w", &run), &json!({"expression": expression})).await.text;
    }
    assert!(shown.contains(VISIBLE) && !shown.contains("hush-"), "{shown}");

    server.kill();
    let files =
        std::fs::read_dir(server.path("data")).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned() + &server.log();
    assert!(stored.contains(VISIBLE), "the search can see what is stored in the clear");
    for secret in ["hush-written", "hush-setting", "hush-card", TOKEN] {
        assert!(!stored.contains(secret), "{secret} is stored in the clear");
    }
}
