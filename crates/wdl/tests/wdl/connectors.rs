//! The rules that are particular to service providers, maps and managed connectors.

use serde_json::{Value, json};
use wdl::Severity;
use wdl::plan::TriggerSource;

use crate::support::{
    after, assert_clean, assert_one, assert_refused, assert_warned, foreach, hourly, http, stateless, triggered, with,
    workflow,
};

fn provided(provider: &str, operation: &str, parameters: Value) -> Value {
    let id = format!("/serviceProviders/{provider}");
    let configuration = json!({"connectionName": "c", "operationId": operation, "serviceProviderId": id});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": configuration}})
}

fn peek_lock() -> Value {
    let trigger = provided("serviceBus", "peekLockQueueMessagesV2", json!({"queueName": "q"}));
    with(trigger, "/splitOn", json!("@triggerBody()"))
}

fn file(operation: &str) -> Value {
    provided("FileSystem", operation, json!({"filePath": "a", "body": "b"}))
}

fn xslt() -> Value {
    json!({"type": "Xslt", "inputs": {"content": "<a/>", "map": {"name": "a.xslt"}}})
}

#[test]
fn a_queue_trigger_listens_whatever_its_recurrence_and_may_split_when_stateless() {
    let file = triggered(with(peek_lock(), "/recurrence", json!({"frequency": "Never"})), json!({}));
    let plan = wdl::plan_of(&file.to_string()).unwrap();
    assert!(matches!(plan.triggers[0].source, TriggerSource::Listening) && plan.triggers[0].recurrence.is_none());
    assert_clean(stateless(file));
}

#[test]
fn sessions_and_data_mapper_maps_are_valid_but_not_run() {
    let path = "/inputs/parameters/isSessionsEnabled";
    let sessions = |flag| triggered(with(peek_lock(), path, flag), json!({}));
    for flag in [json!(true), json!("True")] {
        assert_one(Severity::Unsupported, sessions(flag), &format!("/triggers/manual{path}"), "sessions");
    }
    assert_clean(sessions(json!(false)));
    let mapped = workflow(json!({"A": with(xslt(), "/kind", json!("DataMapper"))}));
    assert_one(Severity::Unsupported, mapped, "/actions/A/type", "Xslt (DataMapper)");
}

#[test]
fn a_map_is_named_in_the_standard_or_the_consumption_way() {
    let unnamed = json!({"type": "Xslt", "inputs": {"content": "<a/>"}});
    assert_clean(workflow(json!({"A": with(unnamed.clone(), "/inputs/integrationAccount/map/name", json!("a"))})));
    assert_refused(workflow(json!({"A": unnamed})), "/actions/A/inputs/map/name", "needs 'name'");
}

#[test]
fn the_classic_flows_are_warned_of_only_when_a_resubmit_would_do_harm() {
    let steps = |write| {
        json!({
            "Read": file("getFileContentV2"),
            "Map": after("Read", xslt()),
            "Write": after("Map", file(write)),
            "Delete": after("Write", file("deleteFile")),
        })
    };
    assert_clean(workflow(steps("createFile")));
    assert_warned(workflow(steps("appendFile")), "/actions/Write", "If 'Delete' fails");
    let list = provided("FileSystem", "listFolder", json!({"folderPath": "in"}));
    let batch = json!({"List": list, "Each": after("List", foreach("@body('List')", steps("createFile")))});
    assert_warned(triggered(hourly(), batch), "/actions/Each", "all that 'List' fetched");

    let complete = provided("serviceBus", "completeMessage", json!({"messageId": "m"}));
    assert_clean(triggered(peek_lock(), json!({"Complete": complete, "Process": after("Complete", http("POST"))})));
}

#[test]
fn a_consumption_connection_is_named_however_its_expression_is_spelt() {
    let named = |name: &str| {
        let file =
            workflow(json!({"A": {"type": "ApiConnection", "inputs": {"host": {"connection": {"name": name}}}}}));
        wdl::connection::uses(&wdl::Json::from(file)).remove(0).reference
    };
    for name in [
        "@parameters('$connections')['mail']['connectionId']",
        "@Parameters( '$connections' )?.mail.connectionid",
        "@{parameters('$connections')?['mail']?['connectionId']}",
    ] {
        assert_eq!(named(name).as_deref(), Some("mail"), "{name}");
    }
    for name in [
        "@parameters('other')['mail']['connectionId']",
        "@parameters('$connections')[variables('which')]['connectionId']",
        "@parameters('$connections')['mail']['id']",
        "@{parameters('$connections')['mail']['connectionId']}-2",
    ] {
        assert_eq!(named(name), None, "{name}");
    }
}

#[test]
fn an_evaluated_address_s_credentials_may_start_like_expressions() {
    let found = wdl::credentials::credentials_in("https://ann:'hush@erp.example/orders?sig=@hush&page=2");
    assert_eq!(Vec::from_iter(found), ["'hush", "@hush"]);
    assert!(!wdl::credentials::holds_credential("https://erp.example/orders?sig=@{appsetting('SIG')}"));
}
