use engine::{Change, Configuration, Rejection, Release};
use serde_json::{Value as Json, json};
use store::Origin;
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
