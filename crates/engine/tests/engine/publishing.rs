use std::borrow::Cow;

use engine::{Change, Configuration, Rejection, Release, Validator};
use serde_json::{Value as Json, json};
use store::Origin;
use wdl::Environment;
use wdl::Status::Succeeded;

use crate::fixture::*;

async fn changes(fixture: &Fixture, origin: Origin, workflows: &[(&str, &Json)]) -> Vec<Change> {
    let published = fixture.engine.publisher.publish(Release { origin, ..release(workflows) }).await.unwrap();
    published.iter().map(|published| published.change).collect()
}

fn serving(fixture: &Fixture) -> Vec<(String, u32, bool)> {
    let describe = |workflow: &std::sync::Arc<engine::Workflow>| {
        (workflow.name.to_string(), workflow.version.number.unwrap(), workflow.enabled)
    };
    fixture.engine.registry().iter().map(describe).collect()
}

const INVALID: Change = Change::Refused(Rejection::Invalid);

#[tokio::test]
async fn a_deployment_is_all_or_nothing() {
    let fixture = Fixture::new().await;
    let (good, bad) = (workflow(json!({"A": compose(1)})), workflow(json!({"A": compose("@outputs('Nobody')")})));
    assert_eq!(changes(&fixture, Origin::Api, &[("a", &good), ("b", &bad)]).await, [Change::Created, INVALID]);
    assert_eq!(changes(&fixture, Origin::Api, &[("../a", &good)]).await, [Change::Refused(Rejection::BadName)]);
    assert_eq!(serving(&fixture), []);
    assert_eq!(changes(&fixture, Origin::Api, &[("a", &good)]).await, [Change::Created]);
    assert_eq!(changes(&fixture, Origin::Api, &[("A", &good)]).await, [Change::Unchanged]);
}

#[tokio::test]
async fn a_project_keeps_its_last_good_versions_and_its_switches() {
    let fixture = Fixture::new().await;
    let (good, bad, calling) =
        (workflow(json!({"A": compose(1)})), json!("broken"), workflow(json!({"A": call_child("new")})));
    changes(&fixture, Origin::Project, &[("kept", &good), ("off", &good), ("removed", &good)]).await;
    fixture.engine.publisher.set_enabled("off", false, &store::Precondition::NONE).await.unwrap();
    assert_eq!(changes(&fixture, Origin::Api, &[("kept", &good)]).await, [Change::Refused(Rejection::FromProject)]);

    let other = workflow(json!({"A": compose(2)}));
    let reloaded =
        changes(&fixture, Origin::Project, &[("kept", &bad), ("off", &other), ("new", &bad), ("parent", &calling)])
            .await;
    assert_eq!(reloaded, [INVALID, Change::Changed, INVALID, INVALID]);
    assert_eq!(serving(&fixture), [("kept".into(), 1, true), ("off".into(), 2, false), ("removed".into(), 1, false)]);
    changes(&fixture, Origin::Project, &[("removed", &good)]).await;
    assert!(fixture.engine.workflows.get("removed").unwrap().enabled);
}

#[test]
fn a_source_is_compiled_again_only_if_its_verdict_can_have_changed() {
    let source = r#"{"triggers": {"manual": {"type": "Request"}}, "actions": {
        "Call": {"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}}}}"#;
    let plan = wdl::plan_of(source).unwrap();
    let mut validator = Validator::default();
    let mut verdict = |workflows: &[&str], parameters: &[&str]| {
        let names = |names: &[&str]| Some(names.iter().map(|name| (*name).to_owned()).collect());
        let against = Environment { workflows: names(workflows), parameters: names(parameters), ..Default::default() };
        match validator.validate(&[(source, Some(&plan))], &against)[0].plan {
            Some(Cow::Borrowed(_)) => "remembered",
            Some(Cow::Owned(_)) => "compiled",
            None => "invalid",
        }
    };
    assert_eq!(verdict(&["child"], &[]), "compiled");
    assert_eq!(verdict(&["Child", "new"], &[]), "remembered");
    assert_eq!(verdict(&["child"], &["region"]), "compiled");
    assert_eq!(verdict(&["new"], &["region"]), "invalid");
}

#[tokio::test]
async fn an_unchanged_workflow_keeps_its_warnings_and_is_refused_once_its_child_has_gone() {
    let fixture = Fixture::new().await;
    let child = workflow(json!({"A": with(respond(1), "inputs/statusCode", json!(301))}));
    let parent = workflow(json!({"A": call_child("child")}));
    for _ in 0..2 {
        let project = Release { origin: Origin::Project, ..release(&[("child", &child), ("parent", &parent)]) };
        let published = fixture.engine.publisher.publish(project).await.unwrap();
        assert!(published[0].problems.iter().any(|problem| problem.code == "ResponseWillFail"));
    }
    assert_eq!(changes(&fixture, Origin::Project, &[("parent", &parent)]).await, [INVALID]);
}

#[tokio::test]
async fn a_changed_parameter_makes_a_new_version_of_just_the_workflows_that_use_it() {
    let fixture = Fixture::new().await;
    let configuration = |region: &str| Configuration {
        parameters: [("region".to_owned(), json!({"type": "String", "value": region}))].into_iter().collect(),
        ..Configuration::default()
    };
    fixture.configure(configuration("north")).await;
    fixture.publish("uses", &workflow(json!({"A": compose("@parameters('region')")}))).await;
    fixture.publish("ignores", &workflow(json!({"A": compose(1)}))).await;
    fixture.configure(configuration("south")).await;
    assert_eq!(serving(&fixture), [("ignores".into(), 1, true), ("uses".into(), 2, true)]);
    assert_eq!(fixture.outputs(fixture.run("uses", json!({}), Succeeded).await, "A").await, "south");
}

#[tokio::test]
async fn a_setting_is_in_use_if_an_expression_reads_it_however_that_is_spelt() {
    let fixture = Fixture::new().await;
    let settings = [("Read", "a-value-that-is-read"), ("Mentioned", "a-value-that-is-not")];
    let app_settings = settings.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
    let actions = json!({"A": compose("@appSetting ( 'Read' )"), "B": compose("See appsetting('Mentioned').")});
    fixture.publish("reads", &workflow(actions)).await;
    let finder = fixture.engine.registry().settings.in_use();
    assert_eq!(settings.map(|(_, value)| finder.search(&value.into()).is_clear()), [false, true]);
}

#[test]
fn only_a_whole_expression_that_reads_a_setting_or_a_parameter_is_a_reference() {
    for text in ["@appsetting('A')", "@{ AppSetting('A') }", "@parameters('p')?['a}']"] {
        assert!(engine::credentials::is_reference(text), "{text}");
    }
    for text in ["@appsetting(hunter2", "@appsetting('A')hunter2", "@{appsetting('A')}hunter2", "@concat('hunter2')"] {
        assert!(!engine::credentials::is_reference(text), "{text}");
    }
}
