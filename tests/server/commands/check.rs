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
    assert_has(&printed, "not runnable   erp\nneeds a child  intake\nneeds setup    plain\n");
    assert_has(&printed, "Missing from Millrace:\n  ServiceProvider (sap callRfc) action: erp\n");
    assert_has(&printed, "The app setting 'Unset' is in neither");
    assert!(!printed.contains("'known'"), "{printed}");
    assert_has(&printed, "3 workflows: 0 will run, 1 needs setup, 2 valid but can't run yet, 0 invalid.");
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
    assert_has(&printed, "not runnable   azure\nneeds endpoint mail\nrunnable       own\n");
    assert_has(&printed, "Missing from Millrace:\n  Service Bus connection 'azure': azure\n");
    assert_has(&printed, "in connections.json:\n  managedApiConnections.office.connectionRuntimeUrl: mail\n");
    assert_has(&printed, "warning: There is no connection named 'office'");
    assert_has(&printed, "3 workflows: 1 will run, 1 needs an endpoint, 1 valid but can't run yet, 0 invalid.");
    assert!(!printed.contains("hush"), "{printed}");
    let alone = &command(&folder, "check --json app/mail/workflow.json", 0).await.json_lines()[0];
    assert_eq!(
        json!([alone["endpoints"], alone["problems"]]),
        json!([["managedApiConnections.office.connectionRuntimeUrl"], []])
    );
}

/// Each definition's name and verdict.
async fn verdicts(folder: &Millrace, path: &str) -> Vec<String> {
    let lines = command(folder, &format!("check --json {path}"), 0).await.json_lines();
    lines
        .iter()
        .map(|line| format!("{}: {}", line["name"].as_str().unwrap(), line["verdict"].as_str().unwrap()))
        .collect()
}

#[tokio::test]
async fn a_service_bus_is_real_until_it_is_shown_to_be_built_in_and_holds_up_its_callers() {
    let folder = Millrace::stopped();
    let configuration = json!({"connectionName": "bus", "operationId": "sendMessage", "serviceProviderId": "/serviceProviders/serviceBus"});
    let inputs = json!({"parameters": {"entityName": "q"}, "serviceProviderConfiguration": configuration});
    folder.write("app/send/workflow.json", workflow(json!({"Send": {"type": "ServiceProvider", "inputs": inputs}})));
    folder.write("app/top/workflow.json", workflow(sequence([("Call", call_child("send"))])));
    for key in ["fullyQualifiedNamespace", "connectionString"] {
        let bus = json!({"parameterValues": {key: "@appsetting('BUS')"}});
        folder.write("app/connections.json", json!({"serviceProviderConnections": {"bus": bus}}));
        assert_eq!(verdicts(&folder, "app").await, ["send: not runnable", "top: needs a child"]);
    }
    folder.write("app/local.settings.json", json!({"Values": {"BUS": "builtin"}}));
    assert_eq!(verdicts(&folder, "app").await, ["send: runnable", "top: runnable"]);
    assert_eq!(verdicts(&folder, "app/send/workflow.json").await, ["send: needs setup"]);
}

#[tokio::test]
async fn a_managed_identity_is_asked_for_wherever_it_is_named() {
    let server = Millrace::start().await;
    let call = |authentication| {
        let inputs = json!({"method": "GET", "uri": "http://127.0.0.1:1/", "authentication": authentication});
        workflow(json!({"Call": {"type": "Http", "inputs": inputs}}))
    };
    let identity = json!({"type": "ManagedServiceIdentity"});
    let own = json!({"type": "ManagedServiceIdentity", "identity": "/x/order-bot", "audience": "@triggerBody()"});
    server.write("app/own/workflow.json", call(own));
    server.write("app/parameter/workflow.json", call(json!("@parameters('Sign')")));
    server.write("app/parameters.json", json!({"Sign": {"type": "Object", "value": identity}}));
    let mail = json!({"host": {"connection": {"referenceName": "office"}}, "method": "get", "path": "/mail"});
    server.write("app/mail/workflow.json", workflow(json!({"Read": {"type": "ApiConnection", "inputs": mail}})));
    let office = json!({"connectionRuntimeUrl": "@appsetting('UNSET')", "authentication": identity});
    server.write("app/connections.json", json!({"managedApiConnections": {"office": office}}));
    server.write("app/top/workflow.json", workflow(sequence([("Call", call_child("own"))])));

    let printed = command(&server, "check app", 0).await.stdout;
    assert_has(&printed, "MANAGED_IDENTITY_SECRET: mail, parameter\n");
    assert_has(&printed, "MANAGED_IDENTITY_ORDER_BOT_SECRET: own\n");
    assert_has(&printed, "4 workflows: 0 will run, 1 needs an endpoint, 3 need setup,");
    assert_has(&command(&server, "deploy app --dry-run", 0).await.stdout, "MANAGED_IDENTITY_ORDER_BOT_TOKEN");
    server.write("app/local.settings.json", json!({"Values": {"MANAGED_IDENTITY_TOKEN": "t"}}));
    assert_has(&command(&server, "check app", 0).await.stdout, "4 workflows: 3 will run, 1 needs an endpoint, 0 valid");
}

#[tokio::test]
async fn a_workflow_in_a_subfolder_is_told_of_by_check_deploy_and_serve() {
    let server = Millrace::stopped().flags(&["--project", "app"]);
    ["app", "app/tools/other"].iter().for_each(|project| server.write(&format!("{project}/host.json"), "{}"));
    for folder in ["sales/orders", "bin/Debug/orders", "tools/other/report"] {
        server.write(&format!("app/{folder}/workflow.json"), workflow(json!({})));
    }
    assert_eq!(verdicts(&server, ".").await, ["orders: not runnable", "report: runnable"]);
    let server = server.launched().await;
    let problems = server.get(api::path::PROJECT).await["problems"].take();
    assert_eq!(problems[0]["file"], "sales/orders/workflow.json");
    assert_eq!(server.get("/workflows").await, json!([]));

    server.write("app/plain/workflow.json", workflow(json!({})));
    assert_eq!(verdicts(&server, "app").await, ["plain: runnable", "orders: not runnable", "report: runnable"]);
    server.write("next/new/workflow.json", workflow(json!({})));
    server.write("next/sales/orders/workflow.json", workflow(json!({})));
    let said = command(&server, "deploy next", 0).await.stderr;
    assert_has(&said, "sales/orders/workflow.json");
}

#[tokio::test]
async fn what_would_fail_every_run_is_not_called_runnable() {
    let folder = Millrace::stopped();
    let script = |code| json!({"type": "JavaScriptCode", "inputs": {"code": code}});
    let provider = json!({"connectionName": "mq", "operationId": "sendRabbitMQMessage", "serviceProviderId": "/serviceProviders/rabbitmq"});
    let send = json!({"parameters": {"queueName": "q", "message": "x"}, "serviceProviderConfiguration": provider});
    for (file, action) in [
        ("broker/workflow.json", json!({"type": "ServiceProvider", "inputs": send})),
        ("capital/Workflow.json", script("while (true) {}")),
        ("schema/workflow.json", json!({"type": "ParseJson", "inputs": {"content": {}, "schema": {"$ref": "#/no"}}})),
        ("script/workflow.json", script("return (;")),
        ("vault/workflow.json", compose("@appsetting('Key')")),
    ] {
        folder.write(&format!("app/{file}"), workflow(json!({"Only": action})));
    }
    let broker = json!({"parameterValues": {"connectionString": "nonsense"}});
    folder.write("app/connections.json", json!({"serviceProviderConnections": {"mq": broker}}));
    folder
        .write("app/local.settings.json", json!({"Values": {"Key": "@Microsoft.KeyVault(VaultName=v;SecretName=k)"}}));
    assert_eq!(
        verdicts(&folder, "app").await,
        [
            "broker: needs setup",
            "capital: runnable",
            "schema: not runnable",
            "script: not runnable",
            "vault: needs setup"
        ]
    );
    assert_eq!(verdicts(&folder, "app/script/workflow.json").await, ["script: not runnable"]);
}

#[tokio::test]
async fn a_workflow_beyond_the_limits_of_azure_runs() {
    let server = Millrace::start().await;
    let variables = Vec::from_iter((0..300).map(|index| json!({"name": format!("v{index}"), "type": "integer"})));
    let inner = json!({"é".repeat(400): {"type": "IncrementVariable", "inputs": {"name": "v299", "value": 7}}});
    let nest = |inner, level| json!({format!("Loop{level}"): {"type": "Foreach", "foreach": [1], "actions": inner}});
    let mut actions = sequence([
        ("Start", json!({"type": "InitializeVariable", "inputs": {"variables": variables}})),
        ("Deep", json!({"type": "Scope", "actions": (0..40).fold(inner, nest)})),
        ("Reply", crate::harness::respond("@{variables('v299')}")),
    ]);
    (0..600).for_each(|index| actions[format!("Step{index}")] = compose(index));
    server.publish("w", &workflow(actions)).await;
    assert_eq!(server.invoke("w", &json!({})).await.expect(200).text, "7");
}
