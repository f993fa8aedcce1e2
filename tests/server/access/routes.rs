//! Walks every route that the server declares, so a new one is covered without a word here.

use std::collections::HashSet;

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::Visitor;
use crate::harness::{Millrace, Mock, Sendable, compose, eventually, respond, sequence, triggered_by};

const ROLES: [&str; 4] = ["viewer", "operator", "developer", "admin"];
/// In each thing that a run carries.
const MARKER: &str = "payload-marker";

/// A route's method, its path with `{parameters}`, and what the OpenAPI document says of it.
fn routes(document: &Value) -> Vec<(Method, &str, &Value)> {
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            routes.push((method.to_uppercase().parse().unwrap(), path.as_str(), operation));
        }
    }
    routes
}

fn fill(path: &str, value_of: impl Fn(&str) -> String) -> String {
    let segment = |text: &str| text.strip_prefix('{').map_or(text.into(), |name| value_of(name.trim_end_matches('}')));
    path.split('/').map(segment).collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn every_route_refuses_each_role_below_its_own_and_no_other() {
    let server = Millrace::start().await;
    let document = server.get(path::OPENAPI).await;
    let mut visitors = Vec::new();
    for (rank, role) in ROLES.into_iter().enumerate() {
        visitors.push((rank, Visitor::user(&server, role, role).await));
        visitors.push((rank, Visitor::admin().token(&server, role).await.0));
    }
    for (method, pattern, operation) in routes(&document) {
        let least = ROLES.iter().position(|role| operation["x-role"] == *role).unwrap();
        for prefix in [path::BASE, path::AZURE_BASE] {
            let address = format!("{prefix}{}", fill(pattern, |_| "absent".into()));
            server.anonymous(method.clone(), &address).reply().await.expect_error(401, "AuthenticationFailed");
            for (rank, visitor) in &visitors {
                let answer = visitor.open(&server, method.clone(), &address).send().await.unwrap();
                let (status, case) = (answer.status().as_u16(), format!("{method} {address} as {}", ROLES[*rank]));
                assert!(answer.headers()["content-security-policy"].to_str().unwrap().starts_with("sandbox"), "{case}");
                assert!(![401, 405, 500].contains(&status), "{case}: {status}");
                let is_refused = status == 403 && answer.text().await.unwrap().contains("AuthorizationFailed");
                assert_eq!(is_refused, *rank < least, "{case}: {status}");
            }
        }
    }
}

#[tokio::test]
async fn the_routes_ask_for_the_roles_that_the_manual_promises() {
    let document = Millrace::start().await.get(path::OPENAPI).await;
    let routes = routes(&document);
    let promises = [
        ("viewer", "get", "/runs"),
        ("viewer", "get", "/workflows/{workflow}"),
        ("operator", "post", "/workflows/{workflow}/runs/{run}/resubmit"),
        ("operator", "post", "/workflows/{workflow}/triggers/{trigger}/listCallbackUrl"),
        ("operator", "post", "/runs/cancel"),
        ("operator", "put", "/gates/{gate}"),
        ("operator", "post", "/workers/{worker}/drain"),
        ("developer", "put", "/workflows/{workflow}"),
        ("developer", "post", "/workflows/{workflow}/test"),
        ("developer", "post", "/workflows/{workflow}/runs/{run}/evaluate"),
        ("developer", "post", "/deployments"),
        ("developer", "get", "/export"),
        ("developer", "put", "/serviceProviderConnections/{connection}"),
        ("admin", "post", "/signInLinks"),
        ("admin", "get", "/audit"),
    ];
    for (role, method, path) in promises {
        assert_eq!(document["paths"][path][method]["x-role"], role, "{method} {path}");
    }
    for (method, path, operation) in &routes {
        let is_own_business = ["/me/", "/tokens", "/occurrences"].iter().any(|start| path.starts_with(start));
        assert!(method.is_safe() || is_own_business || operation["x-role"] != "viewer", "{method} {path}");
        assert!(!path.starts_with("/users") || operation["x-role"] == "admin", "{method} {path}");
    }
}

#[tokio::test]
async fn every_page_needs_a_credential_and_shows_no_more_than_the_api() {
    let server = Millrace::start().await;
    let visitors = [Visitor::user(&server, "vic", "developer").await, Visitor::user(&server, "ada", "admin").await];
    let overview = visitors[1].open(&server, Method::GET, "/").reply().await.text;
    let navigation = overview.split("<nav").nth(1).unwrap().split("</nav>").next().unwrap();
    let links: Vec<_> = navigation.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(links.contains(&"/users"));
    for page in links.into_iter().chain(["/workflows/w", "/workflows/w/runs/1", path::API_REFERENCE]) {
        let refused = server.anonymous(Method::GET, page).reply().await.expect(303);
        assert!(refused.header("location").starts_with(path::SIGN_IN));
        for (visitor, is_admin) in visitors.iter().zip([false, true]) {
            let shown = visitor.open(&server, Method::GET, page).reply().await.expect(200);
            assert!(shown.header("content-security-policy").starts_with("default-src 'self'"));
            if ["/users", "/audit"].contains(&page) {
                assert_eq!(shown.text.contains("This takes the admin role"), !is_admin, "{page}");
                assert_eq!(shown.text.contains(">vic<"), is_admin, "{page}");
            }
        }
    }
}

/// A run with the marker in its trigger, tracking id, tracked properties, a loop, a child, a retry and its errors.
struct MarkedRun {
    server: Millrace,
    run: String,
    operation: String,
}

impl MarkedRun {
    async fn new() -> Self {
        let (server, mock) = (Millrace::start().await, Mock::start().await);
        let trigger = json!({"type": "Request", "correlation": {"clientTrackingId": "@triggerBody().id"}});
        let failing = || compose("@int(triggerBody().id)");
        server
            .publish("child", &triggered_by(trigger.clone(), sequence([("Fail", failing()), ("Reply", respond(1))])))
            .await;

        let mut note = compose("@triggerBody()");
        note["trackedProperties"] = json!({"id": "@triggerBody().id"});
        mock.answer("/down", 503);
        let mut call = mock.action("/down?id=@{triggerBody().id}");
        call["inputs"]["retryPolicy"] = json!({"type": "fixed", "count": 1, "interval": "PT5S"});
        let host = json!({"workflow": {"id": "child"}});
        let child = json!({"host": host, "body": "@triggerBody()", "retryPolicy": {"type": "none"}});
        let actions = json!({
            "Note": note,
            "Reply": respond("@triggerBody()"),
            "Call": call,
            "Child": {"type": "Workflow", "inputs": child},
            "Each": {"type": "Foreach", "foreach": "@createArray(triggerBody())", "actions": {"Fail": failing()}},
        });
        server.publish("w", &triggered_by(trigger, actions)).await;
        server.manage(Method::PUT, "/gates/erp").json(&json!({"limit": 1})).reply().await.expect(201);
        let run = server.invoke("w", &json!({"id": MARKER})).await.run();
        server.ended("w", &run).await;
        let operation = server.post("/runs/cancel", &json!({"runs": [run]})).await.expect(202).json();
        let ended = async || server.get(operation["id"].as_str().unwrap()).await["properties"].get("endTime").cloned();
        eventually("the operation's end", ended).await;
        Self { operation: operation["name"].as_str().unwrap().to_owned(), server, run }
    }

    /// Each address that fits a route, but for the stream's.
    fn addresses(&self, pattern: &str) -> HashSet<String> {
        let address = |action: &str| {
            let value_of = |name: &str| {
                match name {
                    "workflow" => "w",
                    "run" | "history" => &self.run,
                    "operation" => &self.operation,
                    "action" => action,
                    "trigger" => "manual",
                    "repetition" => "000000",
                    "version" => "1",
                    "format" => "json",
                    "gate" => "erp",
                    _ => "absent",
                }
                .to_owned()
            };
            let expansion =
                if pattern.ends_with("{run}") { "?$expand=properties/actions,workflow/properties" } else { "" };
            fill(pattern, value_of) + expansion
        };
        ["Note", "Reply", "Call", "Child", "Each", "Fail"]
            .into_iter()
            .filter(|_| pattern != path::EVENTS)
            .map(address)
            .collect()
    }
}

#[tokio::test]
async fn a_viewer_reads_no_payload_by_any_route_or_page() {
    let marked = MarkedRun::new().await;
    let (server, run) = (&marked.server, &marked.run);
    let (viewer, operator) =
        (Visitor::user(server, "vic", "viewer").await, Visitor::user(server, "oda", "operator").await);
    let document = server.get(path::OPENAPI).await;
    let readable = routes(&document).into_iter().filter(|(method, ..)| method == Method::GET);
    let of_api = readable.flat_map(|(_, pattern, _)| marked.addresses(pattern)).map(|path| format!("/manage{path}"));
    let pages = ["/".to_owned(), "/runs".to_owned(), path::run("w", run)];

    let is_revealing = |text: &str| text.contains(MARKER) || text.contains("sig=");
    let mut revealing_to_operators = 0;
    for address in of_api.chain(pages) {
        let shown = viewer.open(server, Method::GET, &address).reply().await.text;
        assert!(!is_revealing(&shown), "{address}: {shown}");
        revealing_to_operators +=
            usize::from(is_revealing(&operator.open(server, Method::GET, &address).reply().await.text));
    }
    assert!(revealing_to_operators >= 25, "the walk would notice a payload: {revealing_to_operators}");

    // Finding a run by a value would confirm a guess at that value.
    let by_tracking_id = format!("/workflows/w/runs?$filter=clientTrackingId eq '{MARKER}'");
    for search in [format!("/runs?q={MARKER}"), format!("/runs/histogram?q={MARKER}"), by_tracking_id] {
        viewer.get(server, &search).await.expect_error(403, "AuthorizationFailed");
        operator.get(server, &search).await.expect(200);
    }
    for name in [run, &run[7..]] {
        let found = viewer.get(server, &format!("/runs?q={name}")).await.json();
        assert_eq!((found["value"].as_array().unwrap().len(), &found["value"][0]["name"]), (1, &json!(run)));
    }
    let failed = viewer.get(server, &format!("{}/000000", path::repetitions("w", run, "Fail"))).await.json();
    assert_eq!(failed["properties"]["error"]["code"], "InvalidTemplate");
}

#[tokio::test]
async fn the_openapi_document_has_what_each_handler_takes_and_gives() {
    let document = Millrace::start().await.get(path::OPENAPI).await;
    let parameter = |operation: &Value, name: &str| {
        operation["parameters"].as_array().unwrap().iter().find(|it| it["name"] == name).cloned().unwrap_or_default()
    };
    let statuses = |operation: &Value| Vec::from_iter(operation["responses"].as_object().unwrap().keys().cloned());

    let (save, delete) = (&document["paths"]["/gates/{gate}"]["put"], &document["paths"]["/gates/{gate}"]["delete"]);
    assert_eq!(
        save["requestBody"]["content"]["application/json"]["schema"]["$ref"],
        "#/components/schemas/GateSettings"
    );
    assert_eq!(statuses(save), ["200", "201", "default"]);
    assert_eq!(statuses(delete), ["204", "default"]);
    assert_eq!(parameter(delete, "force")["schema"]["type"], "boolean");
    assert_eq!(parameter(delete, "force")["description"], "With true, even one that has waiters.");

    let run = |below: &str| &document["paths"][format!("/workflows/{{workflow}}/runs/{{run}}/{below}")];
    assert_eq!(statuses(&run("resubmit")["post"]), ["200", "202", "default"]);
    assert_eq!(parameter(&run("dismiss")["post"], "If-None-Match")["in"], "header");
    assert_eq!(parameter(&run("actions")["get"], "$filter")["in"], "query");
    assert_eq!(parameter(&document["paths"]["/audit"]["get"], "$filter"), Value::Null);
}

#[tokio::test]
async fn answers_fit_their_schemas_in_the_openapi_document() {
    let marked = MarkedRun::new().await;
    let server = &marked.server;
    Visitor::user(server, "ada", "admin").await.token(server, "viewer").await;
    let (document, mut checked) = (server.get(path::OPENAPI).await, 0);
    for (_, pattern, operation) in routes(&document).into_iter().filter(|(method, ..)| method == Method::GET) {
        for address in marked.addresses(pattern) {
            let reply = server.manage(Method::GET, &address).reply().await;
            let described = &operation["responses"][if reply.status == 200 { "200" } else { "default" }];
            let Some(schema) = described["content"]["application/json"].get("schema") else { continue };
            let schema = expr::Schema::new(&json!({"allOf": [schema], "components": document["components"]})).unwrap();
            let violations: Vec<_> =
                schema.violations(&(&reply.json()).into()).iter().map(ToString::to_string).collect();
            assert_eq!(violations, [""; 0], "{address}");
            checked +=
                usize::from(!schema.violations(&(&json!({"value": 1})).into()).is_empty() && reply.status == 200);
        }
    }
    assert!(checked >= 40, "the schemas would notice a wrong answer: {checked}");
}
