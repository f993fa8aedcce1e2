//! `--editable`: what the API's writes do to a project's files.

#[cfg(unix)]
mod guards;
mod resources;
mod settings;
mod workflows;

use std::collections::BTreeMap;
use std::fs;

use reqwest::Method;
use serde_json::Value;

use crate::harness::{Millrace, Reply, Sendable};

/// As Windows and a person have left it.
const ODD: &str = "\u{feff}// Quotes a price.\r\n{\r\n\t\"kind\" : \"Stateful\",\r\n\t\"definition\": {\r\n\
    \t\t\"triggers\": {\"manual\": {\"type\": \"Request\"}},\r\n\t\t\"actions\": {\r\n\
    \t\t\t\"Reply\": {\r\n\t\t\t\t\"type\": \"Response\", // the only one\r\n\
    \t\t\t\t\"inputs\": {\"statusCode\": 200, \"body\": {\"z\": \"old\", \"price\": 1.50, \"n\": 1E2, \"mark\": \"\\u00e9\"}}\r\n\
    \t\t\t}\r\n\t\t}\r\n\t}\r\n}";

fn editable() -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project", "--editable"]);
    server.write("project/w/workflow.json", ODD);
    server
}

fn value_of(text: &str) -> Value {
    wdl::Json::parse(text).unwrap().to_value()
}

fn read(server: &Millrace, file: &str) -> String {
    fs::read_to_string(server.path("project").join(file)).unwrap()
}

/// Every file of the project, hidden ones too.
fn files(server: &Millrace) -> BTreeMap<String, Vec<u8>> {
    let root = server.path("project");
    let found = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &std::path::Path| path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
    found.map(|entry| (name(entry.path()), fs::read(entry.path()).unwrap())).collect()
}

async fn put(server: &Millrace, path: &str, body: &Value) -> Reply {
    server.manage(Method::PUT, path).json(body).reply().await
}

async fn delete(server: &Millrace, path: &str) -> Reply {
    server.manage(Method::DELETE, path).reply().await
}
