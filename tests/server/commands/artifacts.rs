use std::fs;

use serde_json::json;

use super::{assert_has, command};
use crate::harness::{Millrace, Mock, compose, eventually, sequence, workflow};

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
        ("1.0", "<xsl:variable name='a' select='1 +'/>", true, "InvalidMap"),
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
