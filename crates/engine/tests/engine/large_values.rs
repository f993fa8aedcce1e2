//! Large values that leave memory and come back, which no run can tell.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use engine::record::Record;
use engine::resubmit::Corrections;
use engine::{Configuration, Resubmit, ResumeFrom};
use expr::Value;
use serde_json::{Value as Json, json};
use store::{Author, Blob, Commit, Entry, NewRun, RunState, RunWrite};
use wdl::Status::{Failed, Succeeded};

use crate::fixture::*;
use crate::simulator::{Outcomes, Simulator, Snapshots};

/// Rows that are large together, and a text that is large alone.
fn order() -> Json {
    let row = |id: usize| json!({"id": id, "note": format!("{id:0>900}")});
    json!({"id": "A-1", "rows": (0..90).map(row).collect::<Vec<_>>(), "scan": "s".repeat(40_000)})
}

/// The back end answers with the body that it is sent.
fn echo(body: impl Into<Json>) -> Json {
    with(http("https://erp/echo"), "inputs/body", body.into())
}

fn secured(action: Json) -> Json {
    with(action, "runtimeConfiguration/secureData", json!({"properties": ["inputs", "outputs"]}))
}

/// Reads large values in each way that there is. The calls between make sure that they have left memory by then.
fn reader() -> Json {
    let data = |kind: &str, inputs: Json| json!({"type": kind, "inputs": inputs});
    let each = |items: &str, actions: Json| json!({"type": "Foreach", "foreach": items, "actions": chain(actions)});
    let code = "return workflowContext.actions.Copy.outputs.body.length";
    let actions = chain(json!({
        "Log": variable("log", "string"),
        "List": variable("list", "array"),
        "Copy": echo("@concat(triggerBody().scan, '!')"),
        "Pinned": echo("@concat(triggerBody().scan, 'pinned')"),
        "Rows": echo("@json(string(triggerBody().rows))"),
        "Secret": secured(echo(json!({"scan": "@concat(body('Copy'), '?')", "rows": "@body('Rows')"}))),
        "Odd": data("Query", json!({"from": "@body('Rows')", "where": "@equals(mod(item().id, 2), 1)"})),
        "Notes": data("Select", json!({"from": "@body('Odd')", "select": {"note": "@item().note"}})),
        "Fetch": each("@take(skip(body('Notes'), 3), 3)", json!({
            "Get": echo("@concat(item().note, body('Copy'))"),
            "Pause": echo(1),
            "Head": compose("@substring(body('Get'), 895, 10)"),
        })),
        "Seed": change("SetVariable", "log", "@body('Copy')"),
        "Fill": change("SetVariable", "list", "@body('Rows')"),
        "Rest": wait(1, "Hour"),
        "Append": change("AppendToStringVariable", "log", "@body('Secret').scan"),
        "Push": change("AppendToArrayVariable", "list", "@first(body('Get'))"),
        "Again": {"type": "Until", "limit": {"count": 3},
            "expression": "@greater(iterationIndexes('Again'), sub(length(body('Notes')), 45))",
            "actions": {"Flaky": with(with(echo("@body('Rows')"), "inputs/uri", json!("https://erp/flaky")),
                "inputs/retryPolicy", json!({"type": "fixed", "count": 3, "interval": "PT10S"}))}},
        "Script": data("JavaScriptCode", json!({"code": code})),
        "Tracked": with(echo("@body('Copy')"), "trackedProperties",
            json!({"own": "@length(action().inputs.body)", "other": "@length(body('Pinned'))"})),
        "Path": compose("@outputs('Rows')?['body/none']"),
        "Deep": compose("@outputs('Secret')['body/rows'][7].note"),
        "Table": data("Table", json!({"from": "@body('Odd')", "format": "CSV", "columns": [{"header": "id", "value": "@item().id"}]})),
        "Walk": with(each("@body('Odd')", json!({"Id": compose("@item().id")})), "runtimeConfiguration/concurrency", json!({"repetitions": 1})),
        "Bodies": compose("@body('Get')"),
        "Sent": echo(json!({"bodies": "@outputs('Bodies')", "log": "@variables('log')", "list": "@variables('list')",
            "named": "@body(concat('Co', 'py'))", "last": "@last(result('Fetch')[0].outputs).outputs.body"})),
    }));
    with(workflow(actions), "definition/outputs", json!({"id": {"type": "String", "value": "@body('Pinned')"}}))
}

fn simulator(workflow: &Json) -> Simulator {
    let mut simulator = Simulator::new(workflow, 1);
    simulator.body = Value::from(&order());
    simulator
}

/// Besides the outcomes: what was sent, tracked and output. A script's context has times, so only a part of it is compared.
fn all_of(played: &Simulator) -> Outcomes {
    let mut all = played.outcomes();
    for (_, place, call) in &played.calls {
        let read = call.context.as_ref().map(|context| Json::from(context)["actions"]["Copy"]["outputs"].take());
        all.insert(format!("the call of {place:?}"), format!("{} {read:?}", call.inputs.to_json()));
    }
    for record in played.read(&played.entries).records {
        match record {
            Record::Ended(ended) => {
                all.insert(format!("what {:?} tracked", ended.place), format!("{:?}", ended.tracked))
            }
            Record::Finished(finish) => all.insert("the outputs".into(), format!("{:?}", finish.outputs)),
            _ => None,
        };
    }
    all
}

#[test]
fn a_run_computes_the_same_whether_or_not_its_values_leave_memory() {
    let calm = simulator(&reader()).play();
    assert_eq!(calm.outcomes()["the run"], "Succeeded None");
    for (crashes_every, snapshots) in [(usize::MAX, Snapshots::WhenDue), (1, Snapshots::WhenDue), (4, Snapshots::Often)]
    {
        let mut frugal = simulator(&reader());
        (frugal.is_frugal, frugal.snapshots) = (true, snapshots);
        frugal.crashes = Box::new(move |commit| commit.is_multiple_of(crashes_every));
        let frugal = frugal.play();
        assert!(frugal.loads > 10, "only {} values came back", frugal.loads);
        let (expected, found) = (all_of(&calm), all_of(&frugal));
        assert!(expected.keys().eq(found.keys()), "with a crash every {crashes_every} commits");
        for ((name, expected), found) in expected.iter().zip(found.values()) {
            let same = expected.bytes().zip(found.bytes()).take_while(|(left, right)| left == right).count();
            let [expected, found] =
                [expected, found].map(|text| &text[same.saturating_sub(80)..text.len().min(same + 200)]);
            assert_eq!(found, expected, "{name}, with a crash every {crashes_every} commits");
        }
    }
}

#[test]
fn passing_results_on_and_looking_at_their_statuses_loads_none() {
    let get = echo("@concat(string(item()), join(range(0, 9000), ' '))");
    let mut frugal = simulator(&workflow(chain(json!({
        "Each": {"type": "Foreach", "foreach": "@range(0, 5)", "actions": {"Get": get}},
        "Rest": wait(1, "Hour"),
        "All": compose("@result('Each')"),
        "Good": {"type": "Query", "inputs": {"from": "@first(outputs('All')).outputs", "where": "@equals(item().outputs.statusCode, 200)"}},
        "Count": compose("@length(body('Good'))"),
    }))));
    frugal.is_frugal = true;
    let frugal = frugal.play();
    assert!(frugal.outcomes()["Count []"].contains("Integer(5)"));
    assert_eq!(frugal.loads, 0);
}

/// The journal is of a run at its Wait. Its large values refer into each other, and into its trigger's body.
#[tokio::test]
async fn a_run_of_the_first_release_goes_on_and_is_resumed() {
    let (fixture, old): (_, Json) = (Fixture::new().await, include_str!("first_release_journal.json").parse().unwrap());
    let host = json!({"extensions": {"workflow": {"settings": {"Runtime.Backend.FlowRunTimeout": "36500.00:00:00"}}}});
    fixture.configure(Configuration { host: Some(host.to_string()), ..Configuration::default() }).await;
    fixture.publish("orders", &workflow(old["actions"].clone())).await;
    fixture.backend.set("send", Rule::Status(400));

    let bytes = |text: &Json| BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap();
    let entry = |(sequence, text)| Entry { sequence, is_snapshot: false, records: bytes(text) };
    let blob = |pair: &Json| Blob { hash: bytes(&pair[0]).try_into().unwrap(), data: bytes(&pair[1]).into() };
    let (run, version) = (
        store::RunIds::new(store::WorkerId(1)).next(jiff::Timestamp::now()),
        fixture.engine.workflows.get("orders").unwrap().version.clone(),
    );
    let (tracking_id, scheduled_at, caller, resubmission, is_test) = Default::default();
    let (started_at, trigger) = (run.time(), "manual".to_owned());
    let row =
        NewRun { version: version.id, started_at, tracking_id, is_test, trigger, scheduled_at, caller, resubmission };
    let write = RunWrite {
        run,
        workflow: version.workflow,
        author: Author::Creator(Box::new(row)),
        entries: (0..).zip(old["entries"].as_array().unwrap()).map(entry).collect(),
        blobs: old["blobs"].as_array().unwrap().iter().map(blob).collect(),
        tracked: Vec::new(),
        consumed: Vec::new(),
        state: Some(RunState::Released { wake_at: started_at, waiting_for: None }),
        home: None,
    };
    fixture.store.commit(Commit { runs: vec![write], ..Commit::default() }.into()).await.unwrap();
    let failed = fixture.ended(run).await;
    assert_eq!(failed.status, Failed);
    for name in ["Copy", "Mixed"] {
        let engine::ActionView { place, outputs, .. } = fixture.action(run, name, &[]).await;
        let read = move |reader: &engine::Reader| reader.content(|it| Ok(it.action(&place)?.unwrap().outputs));
        assert_eq!(fixture.engine.archive.read(&failed, read).await.unwrap(), outputs);
    }

    fixture.backend.heal();
    let resumed =
        fixture.engine.operator.resubmit(run, &Resubmit { from: ResumeFrom::Failure, ..Resubmit::default() }).await;
    assert_eq!(fixture.ended(resumed.unwrap()).await.status, Succeeded);
    let sent: Vec<_> =
        fixture.backend.calls_to("send").iter().map(|call| Json::from(&call.inputs)["body"].take()).collect();
    assert_eq!(sent, [json!([3, 0, 20_001, 90]), json!([3, 0, 20_001, 90])]);
}

#[tokio::test]
async fn a_resume_keeps_what_it_refers_to_and_a_corrected_body_loads_what_it_reads() {
    let fixture = Fixture::new().await;
    let send =
        json!(["@outputs('Line')", "@length(first(outputs('Nested').rows).note)", "@length(outputs('Nested').a)"]);
    let halves = json!({"rows": "@outputs('Rows')", "a": "@take(triggerBody().scan, 20000)", "b": "@take(triggerBody().scan, 20001)"});
    let actions = chain(json!({
        "Fetch": with(http("fetch"), "inputs/body", json!("@json(string(triggerBody().rows))")),
        "Rows": compose("@body('Fetch')"),
        "Nested": compose(halves),
        "Line": compose("@concat(triggerBody().id, '/', last(body('Fetch')).id)"),
        "Send": with(http("send"), "inputs/body", send),
    }));
    fixture.publish("orders", &workflow(actions)).await;
    fixture.backend.set("send", Rule::Status(400));
    let run = fixture.run("orders", order(), Failed).await;

    for trigger_body in [None, Some(Value::from(&with(order(), "id", json!("B-2"))))] {
        let corrections = Corrections { trigger_body, ..Corrections::default() };
        let request = Resubmit { from: ResumeFrom::Failure, corrections, ..Resubmit::default() };
        let resumed = fixture.ended(fixture.engine.operator.resubmit(run, &request).await.unwrap()).await.id;
        let (store, rows) = (&fixture.store, fixture.outputs(resumed, "Nested").await["rows"].take());
        let kept = store.blobs_of(resumed).await.unwrap();
        assert!(store.blobs_of(run).await.unwrap().iter().all(|hash| kept.contains(hash)) && rows == order()["rows"]);
    }
    let sent: Vec<_> =
        fixture.backend.calls_to("send").iter().map(|call| Json::from(&call.inputs)["body"].take()).collect();
    assert_eq!(sent, ["A-1/89", "A-1/89", "B-2/89"].map(|line| json!([line, 900, 20_000])));
    assert_eq!(fixture.backend.calls_to("fetch").len(), 1);
}
