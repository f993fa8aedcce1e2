//! Managed connectors, functions and API Management, with a mock as the endpoint that the user supplies.

use std::time::Duration;

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Gauge, Millrace, Mock, Sendable, eventually, sequence, triggered_by, workflow};

fn connections(base: &str) -> Value {
    json!({
        "managedApiConnections": {"office": {
            "connection": {"id": "/subscriptions/s/connections/office-1"},
            "connectionRuntimeUrl": format!("{base}/office/"),
            "authentication": {"type": "Raw", "scheme": "Key", "parameter": "hush-managed"},
        }},
        "functionConnections": {"price": {
            "function": {"id": "/subscriptions/s/sites/shop/functions/Price"},
            "triggerUrl": format!("{base}/api/price"),
            "authentication": {"type": "QueryString", "name": "Code", "value": "hush-function=="},
        }},
        "apiManagementConnections": {"erp": {"baseUrl": format!("{base}/erp"), "subscriptionKey": "hush-apim"}},
    })
}

async fn serve(base: &str, file: Value) -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    server.write("project/connections.json", connections(base));
    server.write("project/w/workflow.json", file);
    server.launched().await
}

fn managed(type_name: &str, path: &str) -> Value {
    let host = json!({"connection": {"referenceName": "office"}});
    json!({"type": type_name, "inputs": {"host": host, "method": "post", "path": path, "retryPolicy": {"type": "none"}}})
}

fn webhook() -> Value {
    let host = json!({"connection": {"referenceName": "office"}});
    json!({"type": "ApiConnectionWebhook", "inputs": {"host": host, "path": "/hooks", "body": "@listCallbackUrl()"}})
}

async fn run(server: &Millrace, body: Value) -> String {
    let run = server.invoke("w", &body).await.run();
    server.ended("w", &run).await;
    run
}

async fn assert_no_key_is_shown(server: &Millrace, run: &str) {
    let mut shown = server.log();
    for action in server.list(&path::actions("w", run)).await {
        shown += &action.to_string();
        for uri in ["inputsLink", "outputsLink"].iter().filter_map(|link| action["properties"][link]["uri"].as_str()) {
            shown += &server.http.get(uri).reply().await.text;
        }
    }
    assert!(!shown.contains("hush-"), "{shown}");
}

#[tokio::test]
async fn each_type_calls_its_connections_address_with_its_key_in_both_of_azures_forms() {
    let mock = Mock::start().await;
    let mut mail = managed("ApiConnection", "/v2/@{encodeURIComponent(encodeURIComponent('a/b'))}");
    mail["inputs"]["queries"] = json!({"top": 1});
    let named = |name: &str| {
        let mut action = managed("ApiConnection", "/old");
        action["inputs"]["host"] = json!({"connection": {"name": name}});
        action
    };
    let function = |function| json!({"type": "Function", "inputs": {"function": function, "queries": {"sku": "7"}}});
    let template = json!({"template": "/orders/{id}", "parameters": {"id": 7}});
    let order = json!({"apiManagement": {"connection": "erp"}, "method": "get", "pathTemplate": template});
    let old_order = json!({"api": {"id": "/service/s/apis/erp"}, "method": "get", "pathTemplate": template, "subscriptionKey": "hush-own"});
    let mut file = workflow(sequence([
        ("Mail", mail),
        ("By_name", named("@parameters('$connections')['office']['connectionId']")),
        ("By_id", named("/subscriptions/s/connections/office-1")),
        ("Price", function(json!({"connectionName": "price"}))),
        ("Old_price", function(json!({"id": "/subscriptions/s/sites/shop/functions/Price"}))),
        ("Order", json!({"type": "ApiManagement", "inputs": order})),
        ("Old_order", json!({"type": "ApiManagement", "inputs": old_order})),
    ]));
    file["definition"]["parameters"] = json!({"$connections": {"type": "Object", "defaultValue": {}}});
    let server = serve(&mock.url(""), file).await;
    let run = run(&server, json!({})).await;
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");

    let mail = mock.called("/office/v2/a%252Fb").await;
    assert_eq!((&*mail.query, mail.headers["authorization"].to_str().unwrap()), ("top=1", "Key hush-managed"));
    assert_eq!(mock.calls("/office/old").len(), 2);
    let prices =
        Vec::from_iter(mock.calls("/api/price").into_iter().map(|call| format!("{} {}", call.method, call.query)));
    assert_eq!(prices, ["POST Code=hush-function%3D%3D&sku=7"; 2]);
    let orders = mock.calls("/erp/orders/7");
    assert_eq!(
        Vec::from_iter(orders.iter().map(|call| &call.headers["ocp-apim-subscription-key"])),
        ["hush-apim", "hush-own"]
    );
    assert_no_key_is_shown(&server, &run).await;
}

#[tokio::test]
async fn a_call_that_cannot_be_made_says_why_and_shows_no_key() {
    let mock = Mock::start().await;
    mock.answer("/api/price", 301);
    mock.locate("/api/price", "/api/price/?Code=hush-function==&sku=7");
    let mut absent = managed("ApiConnection", "/");
    absent["inputs"]["host"]["connection"]["referenceName"] = "absent".into();
    let actions = json!({
        "Moved": {"type": "Function", "inputs": {"function": {"connectionName": "price"}}},
        "Outside": managed("ApiConnection", "/a/%2e%2e/../admin"),
        "Absent": absent,
    });
    let server = serve(&mock.url(""), workflow(actions.clone())).await;
    let first = run(&server, json!({})).await;
    let moved = server.content(&server.action("w", &first, "Moved").await["outputsLink"]).await;
    assert_eq!(moved["headers"]["Location"], "/api/price/?sku=7");
    assert_eq!(server.action("w", &first, "Outside").await["error"]["code"], "InvalidRequestInputs");
    assert_eq!(server.action("w", &first, "Absent").await["error"]["code"], "ConnectionNotFound");
    assert_no_key_is_shown(&server, &first).await;

    let server = serve(&mock.url("").replace("127.0.0.1", "localhost"), workflow(actions)).await;
    let refused = run(&server, json!({})).await;
    assert_eq!(server.action("w", &refused, "Moved").await["code"], "HostNotAllowed");
    assert_no_key_is_shown(&server, &refused).await;
}

#[tokio::test]
async fn a_polled_address_gets_the_key_whether_or_not_it_repeats_it() {
    let mock = Mock::start().await;
    for (path, location) in [("/api/price", "/api/busy?Code=hush-function=="), ("/api/busy", "/api/done?job=7")] {
        mock.answer(path, 202);
        mock.locate(path, location);
    }
    let price = json!({"type": "Function", "inputs": {"function": {"connectionName": "price"}}});
    let server = serve(&mock.url(""), workflow(json!({"Price": price}))).await;
    let run = run(&server, json!({})).await;
    for path in ["/api/busy", "/api/done"] {
        assert_eq!(mock.called(path).await.query.matches("Code=hush-function").count(), 1);
    }
    assert_no_key_is_shown(&server, &run).await;
}

#[tokio::test]
async fn a_gate_that_lists_the_connections_host_applies() {
    let erp = Gauge::start(Duration::from_millis(50)).await;
    let each =
        json!({"type": "Foreach", "foreach": "@range(0, 8)", "actions": {"Send": managed("ApiConnection", "/")}});
    let server = serve(&format!("http://{}", erp.host), workflow(sequence([("Each", each)]))).await;
    let gate = server.manage(Method::PUT, &path::gate("erp")).json(&json!({"limit": 1, "hosts": [erp.host]}));
    assert!(gate.reply().await.status < 300);
    run(&server, json!({})).await;
    assert_eq!((erp.seen().calls, erp.seen().most_at_once), (8, 1));
}

#[tokio::test]
async fn a_poll_goes_on_from_its_location_until_the_connection_leads_elsewhere() {
    let (mock, moved) = (Mock::start().await, Mock::start().await);
    mock.locate("/office/news", "/office/more");
    mock.answer("/office/more", 202);
    mock.locate("/office/more", "/office/more");
    let mut trigger = managed("ApiConnection", "/news");
    trigger["recurrence"] = json!({"frequency": "Second", "interval": 1});
    let server = serve(&mock.url(""), triggered_by(trigger, json!({}))).await;
    assert_eq!(mock.called("/office/more").await.headers["authorization"], "Key hush-managed");
    assert_eq!(server.list(&path::runs("w")).await.len(), 1);
    server.write("project/connections.json", connections(&moved.url("")));
    moved.called("/office/news").await;
}

#[tokio::test]
async fn a_webhook_action_waits_for_its_callback_and_then_deletes_its_subscription() {
    let mock = Mock::start().await;
    mock.locate("/office/hooks", "hooks/1");
    let server = serve(&mock.url(""), workflow(sequence([("Approve", webhook())]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    let subscribed = mock.called("/office/hooks").await;
    assert_eq!(subscribed.method, Method::POST);
    server.run_when("w", &run, |run| run.get("waitingFor").is_some()).await;
    assert!(server.http.post(&subscribed.body).json(&json!("yes")).reply().await.status < 300);
    server.ended("w", &run).await;
    assert_eq!(server.content(&server.action("w", &run, "Approve").await["outputsLink"]).await["body"], "yes");
    let deleted = mock.called("/office/hooks/1").await;
    assert_eq!(
        (deleted.method, deleted.headers["authorization"].to_str().unwrap()),
        (Method::DELETE, "Key hush-managed")
    );
}

#[tokio::test]
async fn a_webhook_trigger_follows_its_connection_and_sends_no_key_to_another_host() {
    let (mock, registry, moved) = (Mock::start().await, Mock::start().await, Mock::start().await);
    mock.locate("/office/hooks", &registry.url("/1"));
    let server = serve(&mock.url(""), triggered_by(webhook(), json!({}))).await;
    let callback = mock.called("/office/hooks").await.body;
    assert!(server.http.post(&callback).json(&json!({})).reply().await.status < 300);
    eventually("a run", async || server.list(&path::runs("w")).await.pop()).await;

    server.write("project/connections.json", connections(&moved.url("")));
    assert_eq!(moved.called("/office/hooks").await.body, callback);
    let deleted = registry.called("/1").await;
    assert_eq!((deleted.method, deleted.headers.get("authorization")), (Method::DELETE, None));
}
