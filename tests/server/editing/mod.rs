//! `--editable`: what the API's writes do to a project's files.

#[cfg(unix)]
mod guards;
#[cfg(target_os = "linux")]
mod interruptions;
mod renames;
mod resources;
mod settings;
mod under_git;
mod workflows;

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Reply, Sendable, respond, sequence, workflow};

/// As Windows and a person have left it.
const ODD: &str = "\u{feff}// Quotes a price.\r\n{\r\n\t\"kind\" : \"Stateful\",\r\n\t\"definition\": {\r\n\
    \t\t\"triggers\": {\"manual\": {\"type\": \"Request\"}},\r\n\t\t\"actions\": {\r\n\
    \t\t\t\"Reply\": {\r\n\t\t\t\t\"type\": \"Response\", // the only one\r\n\
    \t\t\t\t\"inputs\": {\"statusCode\": 200, \"body\": {\"z\": \"old\", \"price\": 1.50, \"n\": 1E2, \"mark\": \"\\u00e9\"}}\r\n\
    \t\t\t}\r\n\t\t}\r\n\t}\r\n}";

fn editable() -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project", "--editable"]);
    server.write("project/w/workflow.json", ODD);
    server.variable("PATH", env::var("PATH").ok().as_deref())
}

/// The text of a workflow that calls another.
fn caller_of(name: &str) -> String {
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": name}}}});
    format!("{:#}", workflow(sequence([("Call", call), ("Reply", respond("@body('Call')"))])))
}

/// Runs git in the project, with none of the machine's configuration, and gives what it prints.
fn git(server: &Millrace, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.current_dir(server.path("project")).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
    command.envs(env::var("PATH").map(|path| ("PATH", path)));
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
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

async fn switch_off(server: &Millrace, name: &str) {
    server.manage(Method::PATCH, &path::workflow(name)).json(&json!({"state": "Disabled"})).reply().await.expect(200);
}

async fn save_draft(server: &Millrace, name: &str, base: &str) {
    put(server, &path::draft(name), &json!({"base": base, "source": "mine"})).await.expect(200);
}

async fn draft_of(server: &Millrace, name: &str) -> Value {
    value_of(server.get(&path::draft(name)).await["content"].as_str().unwrap())
}
