//! Drives the real binary from outside: a [`Millrace`] server, its [`Reply`]s, and a [`Mock`] back end.

#[cfg(target_os = "linux")]
mod disk;
mod gauge;
mod line;
mod mock;
mod postgres;
#[cfg(target_os = "linux")]
mod preload;
mod rabbit;
mod reply;
mod server;
mod stored;

use std::time::{Duration, Instant};

#[cfg(target_os = "linux")]
pub use disk::Disk;
pub use gauge::Gauge;
pub use line::{Line, Loss};
pub use mock::{Call, Mock};
pub use postgres::{PgBouncer, Postgres};
#[cfg(target_os = "linux")]
pub use preload::{Pause, preloading};
pub use rabbit::{Queue, Rabbit};
pub use reply::{Reply, Sendable};
use serde_json::{Value, json};
pub use server::{Millrace, TOKEN};
pub use stored::{files_in, unpacked};

/// Long enough for a busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Asks until `probe` has an answer.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// A stateful `workflow.json` with a Request trigger named `manual`.
pub fn workflow(actions: Value) -> Value {
    triggered_by(json!({"type": "Request", "kind": "Http"}), actions)
}

pub fn triggered_by(trigger: Value, actions: Value) -> Value {
    json!({
        "kind": "Stateful",
        "definition": {
            "$schema": "https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#",
            "contentVersion": "1.0.0.0",
            "triggers": {"manual": trigger},
            "actions": actions,
        },
    })
}

/// Actions that each run when the one before has succeeded.
pub fn sequence<const N: usize>(steps: [(&str, Value); N]) -> Value {
    let mut run_after = json!({});
    let link = |(name, mut action): (&str, Value)| {
        action["runAfter"] = std::mem::replace(&mut run_after, json!({name: ["Succeeded"]}));
        (name.to_owned(), action)
    };
    Value::Object(steps.into_iter().map(link).collect())
}

/// Text that compression can't shrink much.
pub fn noise(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect()
}

pub fn compose(inputs: impl Into<Value>) -> Value {
    json!({"type": "Compose", "inputs": inputs.into()})
}

pub fn respond(body: impl Into<Value>) -> Value {
    json!({"type": "Response", "kind": "Http", "inputs": {"statusCode": 200, "body": body.into()}})
}

pub fn wait_seconds(count: u32) -> Value {
    json!({"type": "Wait", "inputs": {"interval": {"count": count, "unit": "Second"}}})
}
