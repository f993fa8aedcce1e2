//! What every member of a family of connectors must do. A member implements the family's `Member`, and calls its `suite!`.

pub mod brokers;
pub mod file_stores;

use serde_json::{Value, json};

use crate::harness::Millrace;

/// A trigger or an action of a service provider, through the connection `member`.
pub fn operation(provider: &str, id: &str, parameters: Value) -> Value {
    let id = json!({"connectionName": "member", "operationId": id, "serviceProviderId": format!("/serviceProviders/{provider}")});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": id}})
}

/// A server with the connection `member`, which has passed its test, and these workflows.
pub async fn serve(provider: &str, values: Value, workflows: &[(&str, Value)]) -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project"]).variable("FILE_QUIET_SECONDS", Some("0"));
    let entry = json!({"serviceProvider": {"id": format!("/serviceProviders/{provider}")}, "parameterValues": values});
    server.write("project/connections.json", json!({"serviceProviderConnections": {"member": entry}}));
    workflows.iter().for_each(|(name, file)| server.write(&format!("project/{name}/workflow.json"), file));
    let server = server.launched().await;
    let verdict = server.post("/serviceProviderConnections/member/test", &json!({})).await.expect(200).json();
    assert_eq!((&verdict["succeeded"], &verdict["conclusive"]), (&json!(true), &json!(true)), "{verdict}");
    server
}

/// Resubmits a run of `w` from its trigger, and gives the new run once it has succeeded.
async fn resubmit(server: &Millrace, run: &str) -> String {
    let again = server.post(&api::path::resubmit("w", run), &json!({})).await.expect(202).run();
    let ended = server.ended("w", &again).await;
    assert_eq!(ended["status"], "Succeeded", "{ended}");
    again
}

/// Makes a test of each of a family's functions, for one member.
macro_rules! tests {
    ($family:ident, $member:ty: $($test:ident),*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $test() {
            crate::families::$family::$test::<$member>().await;
        }
    )*};
}
pub(crate) use tests;
