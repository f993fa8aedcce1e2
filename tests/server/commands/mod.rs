//! The commands that work on files: `check`, `run`, `eval`, `deploy` and `export`.

mod artifacts;
mod check;
mod eval;
mod run;
mod transfer;

use serde_json::{Value, json};

use crate::harness::Millrace;

struct Printed {
    stdout: String,
    stderr: String,
}

impl Printed {
    fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Runs a command whose arguments hold no spaces, and checks its exit status.
async fn command(millrace: &Millrace, line: &str, status: i32) -> Printed {
    let output = millrace.cli(&Vec::from_iter(line.split(' '))).await;
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let printed = Printed { stdout: text(output.stdout), stderr: text(output.stderr) };
    assert_eq!(output.status.code(), Some(status), "{line}\n{}{}", printed.stdout, printed.stderr);
    printed
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

fn call_child(name: &str) -> Value {
    json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": name}}, "body": "@triggerBody()"}})
}

/// An action that Azure has and Millrace doesn't.
fn call_sap() -> Value {
    let configuration =
        json!({"connectionName": "sap", "operationId": "callRfc", "serviceProviderId": "/serviceProviders/sap"});
    json!({"type": "ServiceProvider", "inputs": {"parameters": {}, "serviceProviderConfiguration": configuration}})
}
