//! The list of workflows: tags, runs, dependencies, and what a search may find for each role.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::access::Visitor;
use crate::harness::{Millrace, Sendable, compose, eventually, respond, sequence, triggered_by, workflow};

/// None of these is ever run.
fn get(uri: &str) -> Value {
    json!({"type": "Http", "inputs": {"method": "GET", "uri": uri}})
}

fn provided(provider: &str, operation: &str, connection: &str, parameters: Value) -> Value {
    let id = format!("/serviceProviders/{provider}");
    let configuration = json!({"connectionName": connection, "operationId": operation, "serviceProviderId": id});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": configuration}})
}

async fn put(server: &Millrace, path: &str, body: Value) {
    server.manage(Method::PUT, path).json(&body).reply().await.expect(201);
}

async fn search(server: &Millrace, visitor: &Visitor, text: &str) -> Value {
    let address = format!("{}{}", path::BASE, path::inventory(Some(text)));
    visitor.open(server, Method::GET, &address).reply().await.expect(200).json()
}

fn names(inventory: &Value) -> Vec<&str> {
    inventory["value"].as_array().unwrap().iter().map(|entry| entry["workflow"]["name"].as_str().unwrap()).collect()
}

async fn entry(server: &Millrace, name: &str) -> Value {
    let all = server.get(path::INVENTORY).await;
    all["value"][names(&all).iter().position(|known| *known == name).unwrap()].clone()
}

fn uses(entry: &Value) -> Vec<String> {
    let text = |used: &Value| format!("{} {}", used["kind"].as_str().unwrap(), used["name"].as_str().unwrap());
    entry["uses"].as_array().unwrap().iter().map(text).collect()
}

#[tokio::test]
async fn a_workflow_is_listed_with_its_tags_trigger_callers_and_all_that_it_uses() {
    let server = Millrace::start().await;
    let bus = json!({"serviceProvider": {"id": "/serviceProviders/serviceBus"}, "parameterValues": {"connectionString": "builtin"}});
    put(&server, "/serviceProviderConnections/Bus", bus).await;
    put(&server, "/functionConnections/price", json!({"triggerUrl": "https://pricing.test:8443/api"})).await;
    put(&server, "/gates/pricing", json!({"limit": 1, "hosts": ["pricing.test"]})).await;
    put(&server, "/maps/Order.liquid/text", json!({"text": "{}"})).await;
    server.publish("Child", &workflow(sequence([("Reply", respond(1))]))).await;
    let mut call = get("https://erp.test/orders/@{triggerBody()}");
    call["metadata"] = json!({"millrace": {"gate": "erp"}});
    let inner = sequence([
        ("Call_ERP", call),
        ("Anywhere", get("https://api-@{triggerBody()}.test/")),
        ("Price", json!({"type": "Function", "inputs": {"function": {"connectionName": "price"}}})),
        (
            "Send",
            provided("serviceBus", "sendMessage", "bus", json!({"entityName": "done", "message": {"contentData": 1}})),
        ),
        ("Map", json!({"type": "Liquid", "kind": "JsonToJson", "inputs": {"content": "{}", "map": {"name": "order"}}})),
        ("Check", json!({"type": "XmlValidation", "inputs": {"content": "<a/>", "schema": {"name": "Gone.xsd"}}})),
        ("Ask", json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}})),
    ]);
    let trigger = provided("serviceBus", "receiveQueueMessages", "bus", json!({"queueName": "orders"}));
    let mut file = triggered_by(trigger, json!({"Group": {"type": "Scope", "actions": inner}}));
    file["definition"]["metadata"] = json!({"millrace": {"tags": ["Sales", "nightly"]}});
    file["state"] = "Disabled".into();
    server.publish("parent", &file).await;
    let foreign = provided("AzureBlob", "whenABlobIsAdded", "blobs", json!({}));
    server.publish("foreign", &triggered_by(foreign, json!({}))).await;

    let parent = entry(&server, "parent").await;
    let expected = [
        "workflow child",
        "host erp.test",
        "host pricing.test:8443",
        "queue done",
        "queue orders",
        "connection Bus",
        "connection price",
        "map Order.liquid",
        "schema Gone.xsd",
        "gate erp",
        "gate pricing",
    ];
    assert_eq!(uses(&parent), expected);
    assert_eq!((&parent["tags"], &parent["unknownAddresses"]), (&json!(["Sales", "nightly"]), &json!(1)));
    assert!(parent["triggers"][0].as_str().unwrap().starts_with("When a"), "{parent}");
    assert_eq!(entry(&server, "foreign").await["triggers"], json!(["AzureBlob: whenABlobIsAdded"]));
    assert_eq!(entry(&server, "Child").await["calledBy"], json!(["parent"]));

    let admin = Visitor::admin();
    let found = search(&server, &admin, "ERP.test/ord").await;
    let place = json!([{"action": "Call_ERP", "text": "uri: https://erp.test/orders/@{triggerBody()}"}]);
    assert_eq!((names(&found), &found["value"][0]["matches"]), (vec!["parent"], &place));
    for text in ["call erp", "https://pricing.test:8443/api", "NIGHTLY", "order.liquid"] {
        assert_eq!(names(&search(&server, &admin, text).await), ["parent"], "{text}");
    }
    let none = search(&server, &admin, "schema.management").await;
    assert_eq!((names(&none).len(), &none["uncertain"], &none["tags"]), (0, &json!(1), &json!(["nightly", "Sales"])));

    // A connection is live, so the list follows it though no version is made.
    let moved = json!({"triggerUrl": "https://moved.test/api"});
    server.manage(Method::PUT, "/functionConnections/price").json(&moved).reply().await.expect(200);
    assert_eq!(names(&search(&server, &admin, "moved.test").await), ["parent"]);
    assert!(!uses(&entry(&server, "parent").await).iter().any(|used| used.contains("pricing")));
}

#[tokio::test]
async fn a_workflow_is_listed_with_its_last_run_and_failures() {
    let server = Millrace::start().await;
    let mut file = workflow(sequence([("Parse", compose("@int(triggerBody().n)"))]));
    server.publish("stored", &file).await;
    file["kind"] = "Stateless".into();
    server.publish("unrecorded", &file).await;
    assert_eq!(entry(&server, "stored").await["runs"], json!({"ended": 0, "failed": 0, "attention": 0}));
    let mut last = String::new();
    for n in ["x", "y", "1"] {
        last = server.invoke("stored", &json!({"n": n})).await.run();
        server.ended("stored", &last).await;
    }
    let runs = &entry(&server, "stored").await["runs"];
    assert_eq!((&runs["last"]["name"], &runs["last"]["status"]), (&json!(last), &json!("Succeeded")));
    assert_eq!([&runs["ended"], &runs["failed"], &runs["attention"]], [3, 2, 2]);

    server.invoke("unrecorded", &json!({"n": "x"})).await;
    let counted = async || entry(&server, "unrecorded").await["runs"].get("last").cloned();
    let last = eventually("the run to be counted", counted).await;
    assert_eq!((last.get("name"), &last["status"]), (None, &json!("Failed")));
}

/// Each workflow gets its host in another way. `secret` is in every value that an operator may not see.
async fn with_hosts(secret: &str) -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    let address = format!("https://setting-{secret}.test/{secret}-path?key={secret}-key");
    let broker = format!("amqp://app:{secret}-password@broker-{secret}.test/");
    let settings =
        json!({"Address": address, "Queue": format!("queue-{secret}"), "Unused": format!("unused-{secret}")});
    server.write("project/local.settings.json", json!({"Values": settings}));
    let parameters = json!({
        "plain": {"type": "Object", "value": {"url": "https://parameter.test"}},
        "indirect": {"type": "String", "value": "@appsetting('Address')"},
        "secure": {"type": "SecureString", "value": format!("https://secure-{secret}.test/")},
        "declared": {"type": "String", "value": format!("https://declared-{secret}.test/")},
    });
    server.write("project/parameters.json", parameters);
    let rabbit = json!({"serviceProvider": {"id": "/serviceProviders/rabbitmq"}, "parameterValues": {"connectionString": broker}});
    let functions = json!({
        "open": {"triggerUrl": "https://connection.test/", "authentication": {"type": "QueryString", "name": "Code", "value": format!("{secret}-code")}},
        "set": {"triggerUrl": "@appsetting('Address')"},
        "secure": {"triggerUrl": "@parameters('secure')"},
    });
    let connections = json!({"functionConnections": functions, "serviceProviderConnections": {"rabbit": rabbit}});
    server.write("project/connections.json", connections);
    let gates = json!({"guard": {"limit": 1, "hosts": ["setting-hush.test", "secure-hush.test"]}});
    server.write("project/host.json", json!({"version": "2.0", "extensions": {"millrace": {"gates": gates}}}));

    let function = |name: &str| json!({"type": "Function", "inputs": {"function": {"connectionName": name}}});
    let mut typed = get(&format!("https://typed.test/pay?sig={secret}-signature"));
    typed["inputs"]["headers"] = json!({"x-api-key": format!("{secret}-header")});
    let base = json!({"name": "base", "type": "string", "value": "@parameters('plain').url"});
    let queue = json!({"queueName": "@appsetting('Queue')", "message": "text"});
    let calls = [
        ("by-parameter", get("@concat(parameters('plain').url, triggerBody())")),
        ("by-variable", get("@{variables('base')}/orders/@{triggerBody()}")),
        ("by-setting", get("@parameters('indirect')")),
        ("by-secure", get("@parameters('secure')")),
        ("by-declared", get("@parameters('declared')")),
        ("by-default", get("@parameters('fallback')")),
        ("by-connection", function("open")),
        ("by-set-connection", function("set")),
        ("by-secure-connection", function("secure")),
        ("by-broker", provided("rabbitmq", "sendRabbitMQMessage", "rabbit", queue)),
        ("typed", typed),
    ];
    for (name, call) in calls {
        let value = if name == "by-variable" { base.clone() } else { json!({"name": "other", "type": "string"}) };
        let first = json!({"type": "InitializeVariable", "inputs": {"variables": [value]}});
        let mut file = workflow(sequence([("First", first), ("Call", call)]));
        file["definition"]["parameters"] = json!({
            "declared": {"type": "SecureString"},
            "fallback": {"type": "SecureString", "defaultValue": format!("https://default-{secret}.test/")},
        });
        server.write(&format!("project/{name}/workflow.json"), file);
    }
    server.launched().await
}

#[tokio::test]
async fn a_host_is_found_wherever_it_comes_from_by_the_roles_that_may_read_it_there() {
    let server = with_hosts("hush").await;
    let cases: [(&str, usize, &[&str]); 6] = [
        ("typed.test", 0, &["typed"]),
        ("connection.test", 0, &["by-connection"]),
        ("parameter.test", 1, &["by-parameter", "by-variable"]),
        ("host parameter.test", 1, &["by-parameter", "by-variable"]),
        ("https://setting-hush.test/", 2, &["by-set-connection", "by-setting"]),
        ("broker-hush.test", 2, &["by-broker"]),
    ];
    for (rank, role) in ["viewer", "operator", "developer", "admin"].into_iter().enumerate() {
        let visitor = Visitor::admin().token(&server, role).await.0;
        for (text, least, workflows) in cases {
            let expected = if rank >= least { workflows } else { &[] };
            assert_eq!(names(&search(&server, &visitor, text).await), expected, "{text} as {role}");
        }
        let whole = search(&server, &visitor, "").await;
        assert_eq!(names(&whole).len(), 11);
        for secret in ["secure-h", "declared-h", "default-h", "unused-h", "hush-"] {
            assert_eq!(names(&search(&server, &visitor, secret).await), [""; 0], "{secret} as {role}");
            assert!(!whole.to_string().contains(secret), "{secret} as {role}");
        }
    }
}

#[tokio::test]
async fn below_developer_the_answers_are_the_same_whatever_the_secrets_are() {
    let servers = [with_hosts("hush").await, with_hosts("other").await];
    for (role, is_same) in [("viewer", true), ("operator", true), ("developer", false)] {
        let mut answers = Vec::new();
        for server in &servers {
            let (visitor, mut seen) = (Visitor::admin().token(server, role).await.0, Vec::new());
            for text in ["", "hush", "h", "guard", ".test", "sig="] {
                let mut answer = search(server, &visitor, text).await;
                for entry in answer["value"].as_array_mut().unwrap() {
                    entry["workflow"] = entry["workflow"]["name"].take();
                }
                seen.push((answer["value"].take(), answer["uncertain"].take()));
            }
            answers.push(seen);
        }
        assert_eq!(answers[0] == answers[1], is_same, "{role}: {answers:?}");
    }
}
