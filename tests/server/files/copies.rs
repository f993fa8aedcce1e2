//! A file keeps its bytes, whichever way its content goes.

use std::fs;

use api::path;
use serde_json::{Value, json};

use super::{connect, drop_file, operation};
use crate::harness::{Millrace, Mock, compose, noise, respond, sequence, triggered_by, workflow};

fn utf_16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let order = "{ \"id\" : 123456789012345678901234567890,\r\n\t\"price\": 1.10, \"name\": \"Zo\\u00eb\" }\r\n";
    vec![
        ("order.json", order.into()),
        ("marked.json", format!("\u{feff}{order}").into()),
        ("wide.json", utf_16(order, u16::to_le_bytes)),
        ("list.json", "[ 1E2, 0.1234567890123456789012 ]".into()),
        // Its member is large enough to be stored apart.
        ("large.json", format!("{{ \"id\": 1.50, \"scan\": \"{}\" }}", noise(100_000)).into()),
        ("marked.csv", "\u{feff}Zoë;1\r\n".into()),
        ("wide.txt", utf_16("Zoë\r\n", u16::to_be_bytes)),
        ("latin.csv", b"Zo\xeb\r\n".into()),
        ("marked.xml", "\u{feff}<a  b='1'/>\r\n".into()),
        ("wide.xml", utf_16("<a>ë</a>", u16::to_le_bytes)),
        ("scan.pdf", b"%PDF\xe2\xe3".into()),
        ("empty-text.json", "\"\"".into()),
    ]
}

fn write(folder: &str, name: &str, body: &str) -> Value {
    operation("createFile", json!({"filePath": format!("{folder}/@{{{name}}}"), "body": body}))
}

fn bus(id: &str, parameters: Value) -> Value {
    let provider =
        json!({"connectionName": "bus", "operationId": id, "serviceProviderId": "/serviceProviders/serviceBus"});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": provider}})
}

/// Writes each message of the queue `q` to the file that its label names.
async fn save_messages(server: &Millrace) {
    let connection = json!({"serviceProvider": {"id": "/serviceProviders/serviceBus"}, "parameterValues": {"connectionString": "builtin"}});
    let connections = json!({"serviceProviderConnections": {"bus": connection}}).to_string();
    server.post(path::DEPLOYMENTS, &json!({"files": {"connections.json": connections}})).await.expect(200);
    let mut receive = bus("receiveQueueMessages", json!({"queueName": "q"}));
    receive["splitOn"] = "@triggerOutputs()?['body']".into();
    let save = write("queue", "triggerBody()['label']", "@triggerBody()['contentData']");
    server.publish("receive", &triggered_by(receive, sequence([("Write", save)]))).await;
}

#[tokio::test]
async fn a_file_keeps_its_bytes_on_every_way_and_through_a_restart() {
    let (mut server, mock) = (Millrace::start().await, Mock::start().await);
    let share = server.path("share");
    connect(&server, &share).await;
    save_messages(&server).await;

    let (name, header) = ("triggerBody()", "triggerOutputs()['headers']['x-name']");
    let echo = [("Write", write("received", header, "@triggerBody()")), ("Reply", respond("@triggerBody()"))];
    server.publish("echo", &workflow(sequence(echo))).await;

    let variable = json!({"name": "files", "type": "array", "value": ["@outputs('Pass')['file']"]});
    let call = json!({"host": {"workflow": {"id": "echo"}}, "headers": {"x-name": "@triggerBody()"}, "body": "@variables('files')[0]"});
    let message = json!({"contentData": "@body('Child')", "label": "@triggerBody()"});
    let read = operation("getFileContent", json!({"filePath": "in/@{triggerBody()}"}));
    let actions = sequence([
        ("Read", read.clone()),
        ("Pass", compose(json!({"file": "@body('Read')"}))),
        ("Keep", json!({"type": "InitializeVariable", "inputs": {"variables": [variable]}})),
        ("Pause", mock.action("/pause")),
        ("Child", json!({"type": "Workflow", "inputs": call})),
        ("Write", write("child", name, "@body('Child')")),
        ("Encoded", write("base64", name, "@base64ToBinary(base64(body('Read')))")),
        ("Send", bus("sendMessage", json!({"entityName": "q", "message": message}))),
    ]);
    server.publish("copy", &workflow(actions)).await;
    let (samples, paused) = (samples(), mock.hold().await);
    for (name, bytes) in &samples {
        drop_file(&share.join("in"), name, bytes);
        server.invoke("copy", &json!(name)).await.expect(202);
    }
    let all_paused = async || (mock.calls("/pause").len() == samples.len()).then_some(());
    crate::harness::eventually("every run to pause", all_paused).await;
    server.kill();
    drop(paused);
    server.launch().await;
    server.ended_runs("receive", samples.len()).await;
    let assert_copied = |folder: &str| {
        for (name, bytes) in &samples {
            assert!(fs::read(share.join(folder).join(name)).unwrap() == *bytes, "{folder}/{name}");
        }
        fs::remove_dir_all(share.join(folder)).unwrap();
    };
    ["received", "child", "base64", "queue"].into_iter().for_each(assert_copied);

    server.publish("serve", &workflow(sequence([("Read", read), ("Reply", respond("@body('Read')"))]))).await;
    let get = json!({"method": "POST", "uri": server.trigger_url("serve").await, "body": "@triggerBody()"});
    let post = json!({"method": "POST", "uri": server.trigger_url("echo").await, "headers": {"x-name": "@triggerBody()"}, "body": "@body('Read')"});
    let actions = sequence([
        ("Get", json!({"type": "Http", "inputs": get})),
        ("Write", write("fetched", name, "@body('Get')")),
        ("Read", operation("getFileContent", json!({"filePath": "in/@{triggerBody()}"}))),
        ("Post", json!({"type": "Http", "inputs": post})),
        ("Reply", respond("done")),
    ]);
    server.publish("http", &workflow(actions)).await;
    for (name, _) in &samples {
        server.invoke("http", &json!(name)).await.expect(200);
    }
    ["fetched", "received"].into_iter().for_each(assert_copied);
}

#[tokio::test]
async fn content_that_is_changed_or_given_a_charset_is_encoded_anew() {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    let share = server.path("share");
    connect(&server, &share).await;
    let bytes = utf_16("{ \"id\": 1.50 }", u16::to_le_bytes);
    drop_file(&share, "a.json", &bytes);
    let mut post = mock.action("/in");
    post["inputs"]["body"] = "@body('Read')".into();
    post["inputs"]["headers"] = json!({"Content-Type": "application/json; charset=utf-8"});
    let append =
        |body| operation("appendFile", json!({"filePath": "log", "body": body, "createFileIfNotPresent": true}));
    let actions = sequence([
        ("Read", operation("getFileContent", json!({"filePath": "a.json"}))),
        ("Changed", write("out", "'changed'", "@setProperty(body('Read'), 'id', add(body('Read')['id'], 1))")),
        ("Text", write("out", "'text'", "@concat(body('Read'), '')")),
        ("Alone", write("out", "'alone'", "@{body('Read')}")),
        ("First", append("@body('Read')")),
        ("Second", append("@body('Read')")),
        ("Third", append("!")),
        ("Post", post),
    ]);
    server.publish("w", &workflow(actions)).await;
    server.invoke("w", &json!({})).await.expect(202);
    assert_eq!(mock.called("/in").await.body, "{ \"id\": 1.50 }");
    let read = |path| fs::read(share.join(path)).unwrap();
    assert_eq!(
        [read("out/changed"), read("out/text"), read("out/alone")],
        [&b"{\"id\":2.5}"[..], b"{\"id\":1.5}", &bytes]
    );
    assert_eq!(read("log"), utf_16("{ \"id\": 1.50 }{ \"id\": 1.50 }!", u16::to_le_bytes));
}

#[tokio::test]
async fn a_lone_interpolation_and_a_queue_keep_any_bytes() {
    let server = Millrace::start().await;
    let share = server.path("share");
    connect(&server, &share).await;
    save_messages(&server).await;
    let (name, lone) = ("triggerBody()", "@{body('Read')}");
    let send = |folder: &str, content: &str| {
        let message = json!({"contentData": content, "label": format!("{folder}/@{{{name}}}")});
        bus("sendMessage", json!({"entityName": "q", "message": message}))
    };
    let append = json!({"filePath": "appended/@{triggerBody()}", "body": lone, "createFileIfNotPresent": true});
    let actions = sequence([
        ("Read", operation("getFileContent", json!({"filePath": "in/@{triggerBody()}"}))),
        ("Write", write("lone", name, lone)),
        ("Append", operation("appendFile", append)),
        ("Send", send("whole", "@body('Read')")),
        ("Send_lone", send("lone", lone)),
    ]);
    server.publish("w", &workflow(actions)).await;
    let mut samples = samples();
    let lookalike = r#"{"$content-type":"text/plain","$content":"YQ=="}"#;
    let values = [("null.json", "null"), ("true.json", "true"), ("number.json", "1.10\n"), ("like.json", lookalike)];
    samples.extend(values.map(|(name, text)| (name, text.into())));
    for (name, bytes) in &samples {
        drop_file(&share.join("in"), name, bytes);
        server.invoke("w", &json!(name)).await.expect(202);
    }
    server.ended_runs("receive", 2 * samples.len()).await;
    for folder in ["lone", "appended", "queue/whole", "queue/lone"] {
        for (name, bytes) in &samples {
            assert!(fs::read(share.join(folder).join(name)).unwrap() == *bytes, "{folder}/{name}");
        }
    }
}
