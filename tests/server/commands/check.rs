use serde_json::json;

use super::{assert_has, call_child, call_sap, command};
use crate::harness::{Millrace, compose, sequence, workflow};

#[tokio::test]
async fn a_problem_has_its_place_and_the_nearest_name() {
    let folder = Millrace::stopped();
    folder.write("good.json", workflow(sequence([("Call", call_child("elsewhere"))])));
    let typo = workflow(sequence([("Total", compose(1)), ("Show", compose("@outputs('Totl')"))]));
    folder.write("typo.json", format!("{typo:#}"));
    command(&folder, "check good.json", 0).await;

    let lines = command(&folder, "check --json good.json typo.json absent.json", 1).await.json_lines();
    let verdicts = Vec::from_iter(lines.iter().map(|line| json!([line["name"], line["valid"], line["runnable"]])));
    assert_eq!(verdicts, [json!(["good", true, true]), json!(["typo", false, false]), json!(["absent", false, false])]);
    let problem = &lines[1]["problems"][0];
    assert_eq!(problem["pointer"], "/definition/actions/Show/inputs");

    let printed = command(&folder, "check typo.json", 1).await.stdout;
    assert_has(&printed, &format!("typo.json:{}:{}: error: ", problem["line"], problem["column"]));
    assert_has(&printed, "Did you mean 'Total'?");
}

#[tokio::test]
async fn a_project_is_told_what_will_run_and_what_is_missing() {
    let folder = Millrace::stopped();
    folder.write("app/local.settings.json", json!({"Values": {"Known": "1"}}));
    folder.write(
        "app/plain/workflow.json",
        workflow(sequence([("Read", compose("@{appsetting('known')}@{appsetting('Unset')}"))])),
    );
    folder.write("app/erp/workflow.json", workflow(sequence([("Post", call_sap())])));
    folder.write("app/intake/workflow.json", workflow(sequence([("Call", call_child("erp"))])));

    let printed = command(&folder, "check .", 0).await.stdout;
    assert_has(&printed, "not runnable   erp\nneeds a child  intake\nrunnable       plain\n");
    assert_has(&printed, "Missing from Millrace:\n  ServiceProvider (sap callRfc) action: erp\n");
    assert_has(&printed, "The app setting 'Unset' is in neither");
    assert!(!printed.contains("'known'"), "{printed}");
    assert_has(&printed, "3 workflows: 1 will run, 2 valid but can't run yet, 0 invalid.");
}

#[tokio::test]
async fn in_a_project_a_missing_child_or_a_broken_settings_file_is_an_error() {
    let folder = Millrace::stopped();
    folder.write("app/parent/workflow.json", workflow(sequence([("Call", call_child("child"))])));
    assert_has(&command(&folder, "check app", 1).await.stdout, "'child'");

    folder.write("app/child/workflow.json", workflow(json!({})));
    command(&folder, "check app", 0).await;

    folder.write("app/parameters.json", "{");
    let lines = command(&folder, "check app --json", 1).await.json_lines();
    assert_eq!(lines.len(), 2);
    assert_eq!(lines[0]["problems"][0]["file"], "app/parameters.json");
}

#[tokio::test]
async fn a_folder_without_workflows_does_not_pass() {
    let folder = Millrace::stopped();
    folder.write("app/host.json", "{}");
    assert_has(&command(&folder, "check app", 1).await.stdout, "There is no workflow here");
}

#[tokio::test]
async fn the_endpoints_to_supply_are_listed_and_a_projects_connections_are_looked_up() {
    let folder = Millrace::stopped();
    let mail = json!({"host": {"connection": {"referenceName": "office"}}, "method": "get", "path": "/mail"});
    folder.write("app/mail/workflow.json", workflow(json!({"Read": {"type": "ApiConnection", "inputs": mail}})));
    let mut buses = json!({});
    for (name, text) in [("own", "builtin"), ("azure", "Endpoint=sb://bus.example/;SharedAccessKey=hush")] {
        buses[name] = json!({"parameterValues": {"connectionString": text}});
        let configuration = json!({"connectionName": name, "operationId": "sendMessage", "serviceProviderId": "/serviceProviders/serviceBus"});
        let inputs = json!({"parameters": {"entityName": "q"}, "serviceProviderConfiguration": configuration});
        folder.write(
            &format!("app/{name}/workflow.json"),
            workflow(json!({"Send": {"type": "ServiceProvider", "inputs": inputs}})),
        );
    }
    folder.write("app/connections.json", json!({"serviceProviderConnections": buses}));

    let printed = command(&folder, "check app", 0).await.stdout;
    assert_has(&printed, "not runnable   azure\nrunnable       mail\nrunnable       own\n");
    assert_has(&printed, "Missing from Millrace:\n  Service Bus connection 'azure': azure\n");
    assert_has(&printed, "in connections.json:\n  managedApiConnections.office.connectionRuntimeUrl: mail\n");
    assert_has(&printed, "warning: There is no connection named 'office'");
    assert!(!printed.contains("hush"), "{printed}");
    let alone = &command(&folder, "check --json app/mail/workflow.json", 0).await.json_lines()[0];
    assert_eq!(
        json!([alone["endpoints"], alone["problems"]]),
        json!([["managedApiConnections.office.connectionRuntimeUrl"], []])
    );
}
