use reqwest::Method;
use serde_json::{Value, json};

use super::{delete, editable, files, put, read, value_of};
use crate::harness::{Mock, Sendable, respond, sequence, workflow};

const CONNECTIONS: &str = r#"{
    "functionConnections": {
        // Billing's.
        "one": {"triggerUrl": "http://127.0.0.1/one", "note": null, "authentication": {"type": "Raw", "value": "@appsetting('Shared')"}},
        "two": {"triggerUrl": "http://127.0.0.1/two", "authentication": {"type": "Raw", "value": "@appsetting('Shared')"}}
    }
}
"#;
const SETTINGS: &str = "{\n    \"Values\": {\n        \"Shared\": \"both\"\n    }\n}\n";

fn function(path: &str, key: impl Into<Value>) -> Value {
    json!({"triggerUrl": format!("http://127.0.0.1/{path}"), "authentication": {"type": "Raw", "value": key.into()}})
}

#[tokio::test]
async fn a_connections_secrets_go_to_the_local_settings() {
    let server = editable();
    server.write("project/connections.json", CONNECTIONS);
    server.write("project/local.settings.json", SETTINGS);
    let server = server.launched().await;
    let save = async |name: &str, key: Value| {
        put(&server, &format!("/functionConnections/{name}"), &function(name, key)).await
    };

    save("one", "@@first".into()).await.expect(200);
    let own = CONNECTIONS.replacen("Shared", "one_value", 1);
    assert_eq!(read(&server, "connections.json"), own, "the setting that 'two' reads too is not changed");
    let settings = SETTINGS.replace("\"both\"", "\"both\",\n        \"one_value\": \"@first\"");
    assert_eq!(read(&server, "local.settings.json"), settings);

    save("one", "second".into()).await.expect(200);
    save("one", Value::Null).await.expect(200);
    save("one", "pass @{appsetting('Shared')}".into()).await.expect_error(400, "SecretInExpression");
    assert_eq!(read(&server, "connections.json"), own);
    assert_eq!(read(&server, "local.settings.json"), settings.replace("@first", "second"));

    let created = save("third one", 1234.into()).await.expect(201).json();
    assert_eq!(created["properties"]["readOnly"], false);
    assert!(!read(&server, "connections.json").contains("1234"));
    assert_eq!(value_of(&read(&server, "local.settings.json"))["Values"]["third_one_value"], "1234");
    delete(&server, "/functionConnections/THIRD one").await.expect(204);
    assert_eq!(read(&server, "connections.json"), own);
}

#[tokio::test]
async fn a_new_connection_makes_its_files_and_its_secret_reaches_the_other_side() {
    let (server, backend) = (editable().launched().await, Mock::start().await);
    let entry = json!({"triggerUrl": backend.url("/price?code=the-key")});
    put(&server, "/functionConnections/price", &entry).await.expect(201);
    let file = json!({"functionConnections": {"price": {"triggerUrl": "@appsetting('price_triggerUrl')"}}});
    assert_eq!(read(&server, "connections.json"), format!("{file:#}\n"));

    let inputs = json!({"function": {"connectionName": "price"}, "method": "POST"});
    server.publish("caller", &workflow(json!({"Call": {"type": "Function", "inputs": inputs}}))).await;
    server.invoke("caller", &json!({})).await;
    assert_eq!(backend.called("/price").await.query, "code=the-key");
    delete(&server, "/functionConnections/price").await.expect_error(409, "InUse");
}

#[tokio::test]
async fn maps_are_saved_and_deleted_in_the_folder_that_the_project_has() {
    let server = editable();
    server.write("project/artifacts/maps/Greet.liquid", "Hello");
    let map =
        json!({"type": "Liquid", "kind": "JsonToText", "inputs": {"content": {}, "map": {"name": "Greet.liquid"}}});
    server.write("project/w/workflow.json", workflow(sequence([("Map", map), ("Reply", respond("@body('Map')"))])));
    let server = server.launched().await;
    let upload =
        |name: &str, text: &'static str| server.manage(Method::PUT, &format!("/maps/{name}")).body(text).reply();

    upload("greet.LIQUID", "Goodbye").await.expect(200);
    assert_eq!(server.invoke("w", &json!({})).await.text, "Goodbye");
    upload("orders%2Fnew.liquid", "New\r\n").await.expect(201);
    assert_eq!(read(&server, "artifacts/maps/orders/new.liquid"), "New\r\n");
    delete(&server, "/maps/Greet.liquid").await.expect_error(409, "InUse");
    delete(&server, "/maps/orders%2Fnew.liquid").await.expect(204);
    assert_eq!(Vec::from_iter(files(&server).into_keys()), ["artifacts/maps/Greet.liquid", "w/workflow.json"]);

    let schema = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="a"/></xs:schema>"#;
    server.manage(Method::PUT, "/schemas/a.xsd").body(schema).reply().await.expect(201);
    assert_eq!(read(&server, "Artifacts/Schemas/a.xsd"), schema);
}
