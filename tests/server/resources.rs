//! Connections, maps and schemas through the API.

use api::path;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Postgres, Reply, Sendable, compose, eventually, sequence, workflow};

const FUNCTION: &str = "/functionConnections/Price";
const SCHEMA: &str = "<schema xmlns='http://www.w3.org/2001/XMLSchema'/>";
const MAP: &str = "/maps/orders%2FOrder.xslt";

async fn put(server: &Millrace, path: &str, entry: &Value) -> Reply {
    server.manage(Method::PUT, path).json(entry).reply().await
}

async fn upload(server: &Millrace, path: &str, bytes: impl Into<Vec<u8>>) -> Reply {
    server.manage(Method::PUT, path).body(bytes.into()).reply().await
}

async fn delete(server: &Millrace, path: &str) -> Reply {
    server.manage(Method::DELETE, path).reply().await
}

async fn names(server: &Millrace, path: &str) -> Vec<Value> {
    server.list(path).await.iter().map(|item| item["name"].clone()).collect()
}

fn function(url: &str, key: impl Into<Value>) -> Value {
    json!({"triggerUrl": url, "authentication": {"type": "QueryString", "name": "Code", "value": key.into()}})
}

fn calling_function() -> Value {
    workflow(sequence([("Call", json!({"type": "Function", "inputs": {"function": {"connectionName": "price"}}}))]))
}

fn transforming() -> Value {
    let transform = json!({"type": "Xslt", "inputs": {"content": "<a/>", "map": {"name": "orders/Order.xslt"}}});
    workflow(sequence([("Transform", transform)]))
}

fn stylesheet(text: &str) -> String {
    format!(
        "<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'><xsl:output method='text'/>\
         <xsl:template match='/'>{text}</xsl:template></xsl:stylesheet>"
    )
}

#[tokio::test]
async fn no_reply_or_file_holds_a_secret() {
    let server = Millrace::start().await;
    let provider = |id: &str, values| json!({"serviceProvider": {"id": id}, "parameterValues": values});
    let entries = [
        (FUNCTION, function("http://127.0.0.1:1/?code=hush-1", "hush-2")),
        (
            "/apiManagementConnections/a",
            json!({"baseUrl": "http://me:hush-3@127.0.0.1:1", "subscriptionKey": "hush-4"}),
        ),
        (
            "/serviceProviderConnections/b",
            provider("rabbitmq", json!({"connectionString": "amqp://a:hush-5@127.0.0.1:1/"})),
        ),
        ("/serviceProviderConnections/c", provider("sap", json!({"novel": ["hush-6"], "pin": "@int('hush-7')"}))),
    ];
    let mut shown = String::new();
    for (path, entry) in entries {
        shown += &put(&server, path, &entry).await.expect(201).text;
        let verdict = server.post(&format!("{path}/test"), &json!({})).await.expect(200);
        assert_eq!(verdict.json()["succeeded"], false);
        shown += &verdict.text;
    }
    let refused = put(&server, FUNCTION, &function("http://127.0.0.1:1", "@hush-8")).await;
    shown += &refused.expect_error(400, "InvalidConnection");
    shown += &format!("{}{}{}", server.get(path::CONNECTIONS).await, server.get(path::EXPORT).await, server.log());
    assert!(shown.contains("'authentication.value'") && shown.contains("'parameterValues.pin'"), "{shown}");
    for file in std::fs::read_dir(server.path("data")).unwrap() {
        shown += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap());
    }
    assert_eq!(shown.find("hush").map(|at| &shown[at..at + 6]), None);

    let open = function("https://@{appsetting('Host')}/api", "@appsetting('Key')");
    assert_eq!(put(&server, FUNCTION, &open).await.expect(200).json()["properties"]["entry"], open);
}

#[tokio::test]
async fn a_secret_is_kept_only_for_the_address_that_it_was_given_for() {
    let server = Millrace::start().await;
    let (here, there) = ("http://127.0.0.1:1/api", "http://127.0.0.1:2/api");
    put(&server, FUNCTION, &function(here, "hush")).await.expect(201);
    let kept = put(&server, FUNCTION, &function(here, Value::Null)).await.expect(200).json();
    assert_eq!(kept["properties"]["entry"], function(here, Value::Null));

    let (moved, mut disguised) = (function(there, Value::Null), function(here, Value::Null));
    disguised["TRIGGERURL"] = there.into();
    for entry in [&moved, &disguised] {
        let file = json!({"functionConnections": {"price": entry}}).to_string();
        for refused in [
            put(&server, FUNCTION, entry).await,
            server.post(&format!("{FUNCTION}/test"), entry).await,
            server.post(path::DEPLOYMENTS, &json!({"files": {"connections.json": file}})).await,
        ] {
            assert!(refused.expect_error(400, "SecretRequired").contains("'authentication.value'"));
        }
    }
    let export = server.get(path::EXPORT).await;
    server.post(path::DEPLOYMENTS, &export).await.expect(200);
    assert_eq!(server.get(FUNCTION).await, kept);
    put(&server, FUNCTION, &function(there, "new")).await.expect(200);
}

#[tokio::test]
async fn what_is_no_address_is_refused_and_one_that_was_only_reached_is_not_said_to_work() {
    let server = Millrace::start().await;
    let broker = json!({"serviceProvider": {"id": "rabbitmq"}, "parameterValues": {"connectionString": "not a url"}});
    for (path, entry, words) in [
        (FUNCTION, function("not a url", "hush"), "'triggerUrl'"),
        ("/managedApiConnections/m", json!({"connectionRuntimeUrl": "ftp://127.0.0.1/"}), "'connectionRuntimeUrl'"),
        ("/serviceProviderConnections/b", broker, "amqp://"),
    ] {
        assert!(put(&server, path, &entry).await.expect_error(400, "InvalidConnection").contains(words));
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let entry = function(&format!("http://{}/", listener.local_addr().unwrap()), "hush");
    let verdict = server.post(&format!("{FUNCTION}/test"), &entry).await.expect(200).json();
    assert_eq!([&verdict["succeeded"], &verdict["conclusive"]], [true, false]);
}

#[tokio::test]
async fn what_a_workflow_uses_is_deleted_only_on_purpose() {
    let server = Millrace::start().await;
    put(&server, FUNCTION, &function("http://127.0.0.1:1", "hush")).await.expect(201);
    upload(&server, MAP, stylesheet("")).await.expect(201);
    server.publish("calls", &calling_function()).await;
    server.publish("transforms", &transforming()).await;
    for (path, user) in [(FUNCTION, "calls"), (MAP, "transforms")] {
        assert_eq!(server.get(path).await["properties"]["usedBy"], json!([user]));
        assert!(delete(&server, path).await.expect_error(409, "InUse").contains(user));
        delete(&server, &format!("{path}?force=true")).await.expect(204);
        delete(&server, path).await.expect(404);
    }
}

#[tokio::test]
async fn a_map_comes_back_as_it_was_sent_and_only_as_an_attachment() {
    let server = Millrace::start().await;
    let text = stylesheet("één");
    let bytes = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    upload(&server, MAP, bytes.clone()).await.expect(201);
    assert_eq!(server.get(MAP).await["properties"]["preview"], text);
    let download = server.manage(Method::GET, &format!("{MAP}/content")).send().await.unwrap();
    assert_eq!(download.headers()["content-disposition"], "attachment; filename*=UTF-8''Order.xslt");
    assert_eq!(download.headers()["content-type"], "application/octet-stream");
    assert_eq!(download.bytes().await.unwrap(), bytes);

    for name in ["..%2Fhost.json", "a%2F%2Fb", "a%5Cb", "C%3Ab", "a%0Ab"] {
        upload(&server, &format!("/schemas/{name}"), "<a/>").await.expect_error(400, "InvalidArtifact");
    }
    upload(&server, MAP, "").await.expect_error(400, "InvalidArtifact");
    upload(&server, MAP, vec![b' '; engine::Artifact::LARGEST + 1]).await.expect(413);
    assert_eq!(names(&server, path::ARTIFACTS).await, ["orders/Order.xslt"]);
}

#[tokio::test]
async fn a_project_s_own_are_read_only_and_its_reloads_keep_the_others() {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    let entry = function("http://127.0.0.1:1", "hush");
    server.write("project/connections.json", json!({"functionConnections": {"price": entry}}));
    server.write("project/Artifacts/Schemas/Order.xsd", SCHEMA);
    server.write("project/transforms/workflow.json", transforming());
    let mut server = server.launched().await;
    for path in [FUNCTION, "/schemas/order.xsd"] {
        assert_eq!(server.get(path).await["properties"]["readOnly"], true);
        assert!(put(&server, path, &entry).await.expect_error(409, "FromProject").contains("project folder"));
        delete(&server, path).await.expect_error(409, "FromProject");
    }

    put(&server, "/functionConnections/mine", &entry).await.expect(201);
    upload(&server, MAP, stylesheet("")).await.expect(201);
    server.write("project/connections.json", "{}");
    eventually("a reload", async || (names(&server, path::CONNECTIONS).await == ["mine"]).then_some(())).await;
    server.kill();
    server.launch().await;
    assert_eq!(names(&server, path::CONNECTIONS).await, ["mine"]);
    assert_eq!(names(&server, path::ARTIFACTS).await, ["orders/Order.xslt", "Order.xsd"]);
    assert_eq!(server.get("/workflows/transforms").await["version"], "2");
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_made_at_once_on_several_workers_are_all_kept() {
    let postgres = Postgres::shared();
    let workers = join_all(["a", "b", "c"].map(|name| postgres.worker(name).launched())).await;
    let entry = function("http://127.0.0.1:1", "hush");
    let edit = async |(number, worker): (usize, &Millrace)| {
        put(worker, &format!("/functionConnections/put{number}"), &entry).await.expect(201);
        upload(worker, &format!("/schemas/{number}.xsd"), format!("{SCHEMA}<!-- {number} -->")).await.expect(201);
        let files = json!({
            "connections.json": json!({"functionConnections": {format!("deployed{number}"): entry}}).to_string(),
            format!("w{number}/workflow.json"): workflow(sequence([("Only", compose(1))])).to_string(),
        });
        worker.post(path::DEPLOYMENTS, &json!({"files": files})).await.expect(200);
    };
    join_all(workers.iter().cycle().take(12).enumerate().map(edit)).await;
    for worker in &workers {
        assert_eq!(worker.list(path::CONNECTIONS).await.len(), 24);
        assert_eq!(worker.list(path::ARTIFACTS).await.len(), 12);
    }
}

#[tokio::test]
async fn a_resubmit_gets_the_map_of_its_version() {
    let server = Millrace::start().await;
    upload(&server, MAP, stylesheet("old")).await.expect(201);
    let transform = transforming()["definition"]["actions"]["Transform"].take();
    let steps = [("Transform", transform), ("Text", compose("@{body('Transform')}"))];
    server.publish("w", &workflow(sequence(steps))).await;
    let first = server.invoke("w", &json!({})).await.run();
    server.ended("w", &first).await;
    upload(&server, MAP, stylesheet("new")).await.expect(200);
    for (version, text) in [("original", "old"), ("latest", "new")] {
        let run = server.post(&path::resubmit("w", &first), &json!({"version": version})).await.expect(202).run();
        server.ended("w", &run).await;
        let outputs = server.content(&server.action("w", &run, "Text").await["outputsLink"]).await;
        assert_eq!(outputs.as_str().map(|text| text.trim_start_matches('\u{feff}')), Some(text));
    }
    let resume = json!({"version": "latest", "actionsToResubmit": [{"name": "Text"}]});
    assert!(server.post(&path::resubmit("w", &first), &resume).await.expect(409).text.contains("map or schema"));
}

#[tokio::test]
async fn a_workflow_calls_with_the_secret_that_an_edit_has_kept() {
    let (server, api) = (Millrace::start().await, Mock::start().await);
    let address = "/managedApiConnections/mail";
    let entry = |scheme: &str, key: Value| json!({"connectionRuntimeUrl": api.url(""), "authentication": {"type": "Raw", "scheme": scheme, "parameter": key}});
    assert_eq!(server.post(&format!("{address}/test"), &entry("Key", "hush".into())).await.json()["succeeded"], true);
    put(&server, address, &entry("Key", "hush".into())).await.expect(201);
    put(&server, address, &entry("Bearer", Value::Null)).await.expect(200);
    let inputs = json!({"host": {"connection": {"referenceName": "mail"}}, "method": "post", "path": "/send"});
    server.publish("w", &workflow(sequence([("Send", json!({"type": "ApiConnection", "inputs": inputs}))]))).await;
    server.invoke("w", &json!({})).await.expect(202);
    assert_eq!(api.called("/send").await.headers["authorization"], "Bearer hush");
}
