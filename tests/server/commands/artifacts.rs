use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_has, command};
use crate::harness::{Millrace, Mock, Sendable, compose, eventually, sequence, workflow};

const MAP: &str = "app/Artifacts/Maps/orders/Order.xslt";

fn write_map(server: &Millrace, text: &str) {
    let stylesheet = format!(
        "\u{feff}<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>\
         <xsl:template match='/'><a>{text}</a></xsl:template></xsl:stylesheet>"
    );
    fs::create_dir_all(server.path(MAP).parent().unwrap()).unwrap();
    fs::write(server.path(MAP), Vec::from_iter(stylesheet.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
}

fn write_workflows(server: &Millrace) {
    let transform = json!({"type": "Xslt", "inputs": {"content": "<a/>", "map": {"name": "orders/Order.xslt"}}});
    server.write("app/uses/workflow.json", workflow(sequence([("Transform", transform)])));
    server.write("app/ignores/workflow.json", workflow(sequence([("Only", compose(1))])));
}

#[tokio::test]
async fn maps_are_checked_deployed_and_exported_as_they_were_saved() {
    let server = Millrace::start().await;
    write_workflows(&server);
    let checked = command(&server, "check app --json", 0).await.json_lines().remove(1);
    let missing = checked["problems"].as_array().unwrap().iter().find(|it| it["code"] == "ArtifactNotFound").unwrap();
    assert_eq!(missing["pointer"], "/definition/actions/Transform/inputs/map/name");

    write_map(&server, "één");
    assert!(!command(&server, "check app --json", 0).await.stdout.contains("ArtifactNotFound"));
    command(&server, "deploy app", 0).await;
    write_map(&server, "twee");
    let printed = command(&server, "deploy app", 0).await.stdout;
    assert_has(&printed, "unchanged  ignores (version 1)\nupdate     uses (version 2)");

    command(&server, "export copy", 0).await;
    assert_eq!(fs::read(server.path(&MAP.replace("app", "copy"))).unwrap(), fs::read(server.path(MAP)).unwrap());
}

#[tokio::test]
async fn a_served_project_follows_its_maps() {
    let server = Millrace::stopped().flags(&["--project", "app"]);
    write_workflows(&server);
    write_map(&server, "one");
    let server = server.launched().await;
    write_map(&server, "two");
    eventually("a new version", async || (server.get("/workflows/uses").await["version"] != "1").then_some(())).await;
    assert_eq!(server.get("/workflows/ignores").await["version"], "1");
}

#[tokio::test]
async fn check_says_why_a_map_cannot_run() {
    let server = Millrace::stopped();
    write_workflows(&server);
    let script = "<msxsl:script implements-prefix='u' language='C#'/>";
    for (version, content, runnable, reason) in [
        ("3.0", "", false, "it is written in XSLT 3.0"),
        (
            "1.0",
            &format!("{script}<xsl:variable name='a' select='u:Trim(.)'/>"),
            false,
            "u:Trim(), which is a .NET script",
        ),
        ("1.0", "<xsl:include href='Absent.xslt'/>", false, "InvalidMap"),
    ] {
        let namespaces =
            "xmlns:xsl='http://www.w3.org/1999/XSL/Transform' xmlns:msxsl='urn:schemas-microsoft-com:xslt'";
        let map =
            format!("<xsl:stylesheet version='{version}' {namespaces} xmlns:u='urn:u'>{content}</xsl:stylesheet>");
        fs::create_dir_all(server.path(MAP).parent().unwrap()).unwrap();
        fs::write(server.path(MAP), map).unwrap();
        let checked = command(&server, "check app --json", 0).await.json_lines();
        assert_eq!((&checked[0]["runnable"], &checked[1]["runnable"]), (&json!(true), &json!(runnable)), "{reason}");
        assert_has(&checked[1]["problems"].to_string(), reason);
    }
}

#[tokio::test]
async fn a_lone_run_has_its_project_s_maps_and_connections() {
    let (server, function) = (Millrace::stopped(), Mock::start().await);
    let transform = json!({"type": "Xslt", "inputs": {"content": "<a/>", "map": {"name": "orders/Order.xslt"}}});
    let call =
        json!({"type": "Function", "inputs": {"function": {"connectionName": "f"}, "body": "@body('Transform')"}});
    server.write("app/w/workflow.json", workflow(sequence([("Transform", transform), ("Call", call)])));
    server.write("app/host.json", "{}");
    server.write("app/connections.json", json!({"functionConnections": {"f": {"triggerUrl": function.url("/f")}}}));
    write_map(&server, "één");
    command(&server, "run app/w", 0).await;
    assert_has(&function.called("/f").await.body, "<a>één</a>");
}

fn stylesheet(version: &str, content: &str) -> String {
    format!(
        "<xsl:stylesheet version='{version}' xmlns:xsl='http://www.w3.org/1999/XSL/Transform'>{content}</xsl:stylesheet>"
    )
}

fn schema(content: &str) -> String {
    format!(
        "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns:b='http://schemas.microsoft.com/BizTalk/2003'>{content}</xs:schema>"
    )
}

fn flat_file_schema(structure: &str) -> String {
    let note = |info: &str| format!("<xs:annotation><xs:appinfo><b:{info}/></xs:appinfo></xs:annotation>");
    let record = note(&format!("recordInfo structure='{structure}' child_delimiter_type='char' child_delimiter=','"));
    let fields = "<xs:complexType><xs:sequence><xs:element name='a' type='xs:string'/></xs:sequence></xs:complexType>";
    schema(&format!("{}<xs:element name='Row'>{record}{fields}</xs:element>", note("schemaInfo standard='Flat File'")))
}

/// A workflow whose one action is of this type, with the file at this path below `Artifacts`.
fn using(type_name: &str, file: &str) -> Value {
    let (folder, name) = file.split_once('/').unwrap();
    let input = if folder == "Maps" { "map" } else { "schema" };
    let mut action =
        json!({"type": type_name, "inputs": {"content": "<a/>", input: {"source": "LogicApp", "name": name}}});
    if type_name == "Liquid" {
        action["kind"] = if name.starts_with("json") { "JsonToJson" } else { "JsonToText" }.into();
    }
    workflow(sequence([("Use", action)]))
}

async fn upload(server: &Millrace, file: &str, text: &str) -> crate::harness::Reply {
    let path = format!("/{}", file.replace("Maps/", "maps/").replace("Schemas/", "schemas/"));
    server.manage(Method::PUT, &path).body(text.to_owned()).reply().await
}

#[tokio::test]
async fn a_broken_map_or_schema_never_replaces_a_working_one() {
    let (map, xsd) = (stylesheet("1.0", "<xsl:template match='/'/>"), schema("<xs:element name='a'/>"));
    let cases = [
        ("Xslt", "Maps/cut.xslt", map.clone(), map[..map.len() - 9].to_owned()),
        ("Xslt", "Maps/wrong.xslt", map.clone(), stylesheet("1.0", "<xsl:variable name='a' select='1 +'/>")),
        ("Xslt", "Maps/later.xslt", map.clone(), stylesheet("3.0", "")[..90].to_owned()),
        ("Liquid", "Maps/cut.liquid", "{% if a %}b{% endif %}".to_owned(), "{% if a %}b".to_owned()),
        ("Liquid", "Maps/empty.liquid", "a".to_owned(), String::new()),
        ("Liquid", "Maps/blank.liquid", "a".to_owned(), " \n\0\0".to_owned()),
        ("Liquid", "Maps/json.liquid", "{\"a\": [{{ 1 }}]}".to_owned(), "{\"a\": [{{ 1 }}]".to_owned()),
        ("XmlValidation", "Schemas/cut.xsd", xsd.clone(), xsd[..xsd.len() - 5].to_owned()),
        ("XmlValidation", "Schemas/wrong.xsd", xsd.clone(), schema("<xs:element name='a' type='Absent'/>")),
        ("FlatFileDecoding", "Schemas/flat.xsd", flat_file_schema("delimited"), flat_file_schema("sideways")),
    ];
    let (server, served) = (Millrace::start().await, Millrace::stopped().flags(&["--project", "app"]));
    let write = |file: &str, text: &str| [&server, &served].map(|it| it.write(&format!("app/{file}"), text));
    for (number, (type_name, file, good, _)) in cases.iter().enumerate() {
        write(&format!("w{number}/workflow.json"), &using(type_name, file).to_string());
        write(&format!("Artifacts/{file}"), good);
    }
    let served_now = served.launched().await;
    let write = |file: &str, text: &str| [&server, &served_now].map(|it| it.write(&format!("app/{file}"), text));
    command(&server, "deploy app", 0).await;

    for (number, (_, file, good, broken)) in cases.iter().enumerate() {
        let (name, path) = (file.split_once('/').unwrap().1, format!("/workflows/w{number}"));
        let health_is = async |state: &str| {
            eventually(file, async || Some(served_now.get(&path).await).filter(|it| it["health"]["state"] == state))
                .await
        };
        write(&format!("Artifacts/{file}"), broken);
        upload(&server, file, broken).await.expect_error(400, "InvalidArtifact");
        let checked = command(&server, "check app", 1).await.stdout;
        assert!(checked.contains(&format!("{file}: error: ")) && !checked.contains("is not in"), "{checked}");
        assert_has(&command(&server, "deploy app", 1).await.stderr, name);
        let (deployed, reloaded) = (server.get(&path).await, health_is("Unhealthy").await);
        assert_eq!(
            json!([deployed["version"], deployed["health"]["state"], reloaded["version"]]),
            json!(["1", "Healthy", "1"])
        );
        assert_has(reloaded["health"]["error"]["message"].as_str().unwrap(), name);
        write(&format!("Artifacts/{file}"), good);
        health_is("Healthy").await;
    }
}

#[tokio::test]
async fn what_needs_another_file_or_a_missing_feature_is_taken_and_marks_its_workflow() {
    let server = Millrace::start().await;
    let error = async |name: &str| server.get(&format!("/workflows/{name}")).await["health"]["error"]["code"].take();
    let whole = stylesheet("1.0", "<xsl:include href='Part.xslt'/><xsl:variable name='rate' select='2'/>");
    let redefining = schema("<xs:redefine schemaLocation='plain.xsd'/>");
    let cases = [
        ("later", "Xslt", "Maps/Later.xslt", stylesheet("2.0", ""), "MapNotSupported"),
        ("whole", "Xslt", "Maps/Whole.xslt", whole, "InvalidMap"),
        ("plain", "FlatFileDecoding", "Schemas/plain.xsd", schema("<xs:element name='a'/>"), "InvalidSchema"),
        ("redefining", "XmlValidation", "Schemas/new.xsd", redefining, "SchemaNotSupported"),
    ];
    for (name, type_name, file, text, code) in cases {
        server.publish(name, &using(type_name, file)).await;
        assert_eq!(error(name).await, "ArtifactNotFound");
        upload(&server, file, &text).await.expect(201);
        assert_eq!(error(name).await, code);
    }
    let part = stylesheet("1.0", "<xsl:template match='/'><xsl:value-of select='$rate'/></xsl:template>");
    upload(&server, "Maps/Part.xslt", &part).await.expect(201);
    assert_eq!(error("whole").await, Value::Null);

    command(&server, "export app", 0).await;
    let verdicts = "not runnable   later\nnot runnable   plain\nnot runnable   redefining\nrunnable       whole\n";
    assert_has(&command(&server, "check app", 0).await.stdout, verdicts);
    assert_has(&command(&server, "deploy app", 0).await.stdout, "it is written in XSLT 2.0");
}
