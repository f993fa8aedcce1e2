use api::path;
use serde_json::{Value, json};

use crate::harness::{Millrace, compose, respond, sequence, workflow};

fn files() -> Value {
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}});
    let parameters = json!({"Name": {"type": "String", "value": "@appsetting('NAME')"}, "Pin": {"type": "SecureString", "value": "pin-4711"}});
    let connection =
        json!({"parameterValues": {"connectionString": "Endpoint=sb://bus;Key=bus-key"}, "displayName": "Bus"});
    json!({
        "caller/workflow.json": workflow(sequence([("Call", call), ("Reply", respond("@body('Call')"))])).to_string(),
        "child/workflow.json": workflow(sequence([("Reply", respond("@{parameters('Name')} @{parameters('Pin')}"))])).to_string(),
        "parameters.json": parameters.to_string(),
        "connections.json": json!({"serviceProviderConnections": {"bus": connection}}).to_string(),
        "local.settings.json": json!({"Values": {"NAME": "setting-value"}}).to_string(),
    })
}

#[tokio::test]
async fn a_deployment_publishes_everything_or_nothing() {
    let server = Millrace::start().await;
    for (file, text) in
        [("zebra/workflow.json", workflow(sequence([("A", compose("@nope("))])).to_string()), ("host.json", "{".into())]
    {
        let mut broken = files();
        broken[file] = text.into();
        let refusal = server.post(path::DEPLOYMENTS, &json!({"files": broken})).await;
        assert!(refusal.expect_error(400, "InvalidTemplate").contains(file));
    }
    server
        .post(path::DEPLOYMENTS, &json!({"files": {"notes.txt": ""}}))
        .await
        .expect_error(400, "InvalidRequestContent");
    let planned = server.post(path::DEPLOYMENTS, &json!({"files": files(), "dryRun": true})).await.expect(200).json();
    assert_eq!(planned["workflows"][0], json!({"name": "caller", "change": "Created", "version": "1"}));
    assert_eq!(server.get("/workflows").await, json!([]));

    assert_eq!(server.post(path::DEPLOYMENTS, &json!({"files": files()})).await.json(), planned);
    assert_eq!(server.invoke("caller", &json!({})).await.text, "setting-value pin-4711");
}

#[tokio::test]
async fn an_export_holds_no_secret_and_deploying_it_changes_nothing() {
    let server = Millrace::start().await;
    server.post(path::DEPLOYMENTS, &json!({"files": files()})).await.expect(200);
    let export = server.get(path::EXPORT).await;
    assert_eq!(export["files"]["child/workflow.json"], files()["child/workflow.json"]);
    for secret in ["pin-4711", "bus-key", "setting-value"] {
        assert!(!export.to_string().contains(secret), "{export}");
    }

    let deployed = server.post(path::DEPLOYMENTS, &export).await.expect(200).json();
    assert_eq!(deployed["workflows"][1], json!({"name": "child", "change": "Unchanged", "version": "1"}));
    assert_eq!(server.invoke("caller", &json!({})).await.text, "setting-value pin-4711");
    assert_eq!(server.get(path::EXPORT).await, export);
}
