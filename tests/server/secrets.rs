use std::collections::BTreeSet;

use api::path;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Sendable, TOKEN, compose, respond, sequence, triggered_by, workflow};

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

/// Plants a marker in each kind of secret, uses each both well and badly, and reads all that the admin can.
#[tokio::test]
async fn no_route_page_log_export_or_file_holds_a_secret() {
    let (server, mock) =
        (Millrace::stopped().flags(&["--project", "project", "--log-level", "debug"]), Mock::start().await);
    let server = server.variable("MILLRACE_SECRET_KEY", Some("hush-key")).variable("PASSWORD", Some("hush-variable"));
    mock.answer("/refuse", 400);
    let with = |mut action: Value, pointer: &str, member: &str, value: Value| {
        action.pointer_mut(pointer).unwrap()[member] = value;
        action
    };
    let secure =
        |action, parts: Value| with(action, "", "runtimeConfiguration", json!({"secureData": {"properties": parts}}));
    let basic = json!({"type": "Basic", "username": "ada", "password": "@appsetting('PASSWORD')"});
    let office = json!({"connection": {"referenceName": "office"}});
    let broker = json!({"connectionName": "broker", "operationId": "sendRabbitMQMessage", "serviceProviderId": "/serviceProviders/rabbitmq"});
    let never = json!({"type": "none"});
    let actions = json!({
        "Plain": compose(VISIBLE),
        "Basic": with(mock.action("/refuse"), "/inputs", "authentication", basic),
        "Query": with(mock.action("/refuse"), "/inputs", "queries", json!({"key": "@parameters('Key')"})),
        "Unreachable": with(mock.action("/"), "/inputs", "uri", "http://127.0.0.1:1/@{parameters('Key')}".into()),
        "Mistyped": compose("@int(parameters('Key'))"),
        "Tracked": with(compose(1), "", "trackedProperties", json!({"key": "@parameters('Key')"})),
        "Variable": {"type": "InitializeVariable", "inputs": {"variables": [{"name": "v", "type": "integer", "value": "@parameters('Key')"}]}},
        "Script": {"type": "JavaScriptCode", "inputs": {"code": "throw workflowContext.trigger.outputs.body.card"}},
        "Secured": secure(with(mock.action("/pay"), "/inputs", "body", "@appsetting('KEY')".into()), json!(["inputs", "outputs"])),
        "Child": {"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}, "body": "@parameters('Key')", "retryPolicy": never}},
        "Managed": {"type": "ApiConnection", "inputs": {"host": office, "method": "post", "path": "/send"}},
        "Broker": {"type": "ServiceProvider", "inputs": {"parameters": {"queueName": "q", "message": "m"}, "serviceProviderConfiguration": broker, "retryPolicy": never}},
        "Own": compose("@{appsetting('MILLRACE_SECRET_KEY')}@{appsetting('millrace_admin_token')}"),
    });
    let names: Vec<String> = actions.as_object().unwrap().keys().cloned().collect();
    server.write(
        "project/w/workflow.json",
        triggered_by(secure(json!({"type": "Request"}), json!(["outputs"])), actions),
    );
    server.write(
        "project/child/workflow.json",
        workflow(sequence([("Fail", compose("@int(triggerBody())")), ("Reply", respond(1))])),
    );
    server.write("project/parameters.json", json!({"Key": {"type": "SecureString", "value": "hush-parameter"}}));
    server.write("project/local.settings.json", json!({"Values": {"KEY": "hush-setting"}}));
    let key = json!({"type": "Raw", "scheme": "Key", "parameter": "hush-connection"});
    let amqp = json!({"connectionString": "amqp://guest:hush-broker@127.0.0.1:1/"});
    let connections = json!({
        "managedApiConnections": {"office": {"connectionRuntimeUrl": mock.url("/office"), "authentication": key}},
        "serviceProviderConnections": {"broker": {"serviceProvider": {"id": "/serviceProviders/rabbitmq"}, "parameterValues": amqp}},
    });
    server.write("project/connections.json", connections);
    let mut server = server.launched().await;
    let run = server.invoke("w", &json!({"card": "hush-card"})).await.run();
    server.ended("w", &run).await;
    assert_eq!(mock.called("/office/send").await.headers["authorization"], "Key hush-connection");
    assert_eq!(mock.called("/pay").await.body, "hush-setting");
    server.post(path::USERS, &json!({"name": "ada", "role": "admin", "password": "hush-password"})).await.expect(201);
    let child = server.list(&path::runs("child")).await[0]["name"].as_str().unwrap().to_owned();

    let pages = ["/", "/runs", "/workflows", "/workflows/w", "/connections", "/workers", "/users", "/audit", "/queues"];
    let mut unread: BTreeSet<String> = pages.map(String::from).into();
    unread.extend([path::run("w", &run), path::run("child", &child)]);
    let document = server.get(path::OPENAPI).await;
    let readable = document["paths"].as_object().unwrap().iter().filter(|(_, methods)| methods.get("get").is_some());
    let places = names.iter().map(|name| ("w", &run, name.as_str())).chain([("child", &child, "Fail")]);
    for (workflow, run, action) in places {
        let values = [
            ("workflow", workflow),
            ("run", run),
            ("history", run),
            ("action", action),
            ("trigger", "manual"),
            ("version", "1"),
            ("format", "json"),
            ("connection", "office"),
            ("connection", "broker"),
        ];
        for (pattern, _) in readable.clone().filter(|(pattern, _)| *pattern != path::EVENTS) {
            let values = values.iter().filter(|(_, value)| *value != "office" || pattern.starts_with("/managed"));
            let filled =
                values.fold(pattern.clone(), |path, (name, value)| path.replace(&format!("{{{name}}}"), value));
            unread.insert(format!("{}{filled}", path::BASE));
        }
    }
    let (mut read, mut everything) = (BTreeSet::new(), Vec::new());
    while let Some(address) = unread.pop_first() {
        let text = server.anonymous(Method::GET, &address).bearer_auth(TOKEN).reply().await.text;
        read.insert(address.split('?').next().unwrap().to_owned());
        let links = text
            .split('"')
            .filter_map(|word| word.strip_prefix(&server.base))
            .filter(|link| link.contains("/contents/"));
        unread.extend(links.filter(|link| !read.contains(link.split('?').next().unwrap())).map(String::from));
        everything.push((address, text));
    }
    assert!(
        read.iter().filter(|address| address.contains("/contents/")).count() > 5 && read.contains("/manage/export")
    );
    let tested = server.post("/serviceProviderConnections/broker/test", &json!({})).await.text;
    everything.extend([("a connection's test".into(), tested), ("the log".into(), server.log())]);
    server.kill();
    for file in
        std::fs::read_dir(server.path("data")).unwrap().map(|file| file.unwrap().path()).filter(|file| file.is_file())
    {
        everything.push((file.display().to_string(), String::from_utf8_lossy(&std::fs::read(file).unwrap()).into()));
    }

    assert!(everything.iter().filter(|(_, text)| text.contains(VISIBLE)).count() > 5, "the search would find a marker");
    let in_basic_header = BASE64_STANDARD.encode("ada:hush-variable");
    for (place, text) in everything {
        for secret in ["hush-", TOKEN, &in_basic_header] {
            let around =
                text.find(secret).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at + secret.len()]);
            assert_eq!(around, None, "in {place}");
        }
    }
}
