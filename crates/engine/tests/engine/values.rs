//! How values are stored: shared, apart when large, and sealed when secure.

use std::sync::Arc;

use engine::journal::decompress;
use engine::{Configuration, Engine, Error, Fired, Firing, Place, RawBody, Resubmit};
use expr::Value;
use serde_json::{Value as Json, json};
use store::{JournalSpan, RunId};
use wdl::Status::{Failed, Succeeded};

use crate::fixture::*;

async fn post(fixture: &Fixture, content_type: &str, bytes: &[u8]) -> RunId {
    let body = expr::content::decode(Some(content_type), bytes).unwrap().unwrap();
    let raw = Some(RawBody::new(content_type.into(), bytes.to_vec().into()));
    let firing = Firing { outputs: Value::object([("body", body)]), raw, ..Firing::default() };
    let fired = fixture.engine.worker.fire(&fixture.engine.workflows.get("orders").unwrap(), firing).await.unwrap();
    let Fired::Started(started) = fired else { panic!("{fired:?}") };
    fixture.ended(started.run).await.id
}

fn files(fixture: &Fixture) -> Vec<u8> {
    std::fs::read_dir(fixture.folder.path())
        .unwrap()
        .flat_map(|file| std::fs::read(file.unwrap().path()).unwrap())
        .collect()
}

#[tokio::test]
async fn a_large_payload_is_stored_once_however_many_actions_and_runs_pass_it_on() {
    let fixture = Fixture::new().await;
    let wrap =
        |earlier: &str| compose(json!({"lines": format!("@outputs('{earlier}').lines"), "all": "@triggerBody()"}));
    let send = with(http("send"), "inputs/body", json!("@outputs('C')"));
    let actions =
        chain(json!({"A": compose("@triggerBody()"), "B": wrap("A"), "Send": http("x"), "C": wrap("B"), "D": send}));
    fixture.publish("orders", &workflow(actions)).await;
    let noise = |seed| fastrand::Rng::with_seed(seed).u128(..).to_string();
    let order = json!({"lines": (0..25_000).map(noise).collect::<Vec<_>>()});
    let bytes = serde_json::to_vec_pretty(&order).unwrap();

    let run = post(&fixture, "application/json", &bytes).await;
    let once = files(&fixture).len();
    let again = fixture.engine.operator.resubmit(run, &Resubmit::default()).await.unwrap();
    fixture.ended(again).await;
    assert!(files(&fixture).len() - once < bytes.len() / 2, "the second run stored the payload again");
    for run in [run, again] {
        let entries = fixture.store.journal(run, JournalSpan::Whole).await.unwrap();
        assert!(entries.iter().map(|entry| entry.records.len()).sum::<usize>() < 2000);
        assert_eq!(fixture.engine.archive.whole_history(run).await.unwrap().start().raw.as_ref().unwrap().bytes, bytes);
    }

    let outputs = |history: &engine::History| {
        history.action(&Place { action: history.version.plan().action_id("C")?, indexes: Vec::new() })?.outputs
    };
    let light = fixture.engine.archive.history(again).await.unwrap();
    assert!(outputs(&light).unwrap().value.size() < 100 && light.size(&outputs(&light).unwrap()) > 1_000_000);
    let place = Place { action: light.version.plan().action_id("C").unwrap(), indexes: Vec::new() };
    let fetch = move |reader: &engine::Reader| reader.content(|it| Ok(it.action(&place)?.unwrap().outputs));
    let fetched = fixture.engine.archive.read(&fixture.ended(again).await, fetch).await.unwrap().unwrap();
    assert_eq!(Json::from(&fetched.value), json!({"lines": order["lines"], "all": order}));
}

#[tokio::test]
async fn a_resubmit_has_the_triggers_bytes_whatever_their_type() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(json!({"Body": compose("@triggerBody()")}))).await;
    let bodies: [(&str, &[u8]); 4] = [
        ("application/json", b"\xEF\xBB\xBF{ \"price\": 1.50, \"a\": 1, \"a\": 2 }"),
        ("text/plain; charset=iso-8859-1", b"G\xE4ste"),
        ("text/csv", b"a;b\r\n"),
        ("application/pdf", b"%PDF\x00\xFF"),
    ];
    for (content_type, bytes) in bodies {
        let run = post(&fixture, content_type, bytes).await;
        let again = fixture.ended(fixture.engine.operator.resubmit(run, &Resubmit::default()).await.unwrap()).await.id;
        assert_eq!(fixture.outputs(again, "Body").await, fixture.outputs(run, "Body").await);
        let start = fixture.engine.archive.whole_history(again).await.unwrap().start().clone();
        let body = start.outputs.value.get("body").unwrap();
        let kept = start.raw.map_or_else(|| expr::content::bytes_of(body).unwrap().to_vec(), |raw| raw.bytes.to_vec());
        assert_eq!(kept, bytes, "{content_type}");
    }
}

#[tokio::test]
async fn secure_values_reach_the_back_end_and_never_the_store_or_an_error() {
    let fixture = Fixture::new().await;
    let parameters =
        json!({"key": {"type": "SecureString", "value": "@appsetting('Key')"}}).as_object().cloned().unwrap();
    let app_settings = [("Key".into(), "MARKER-parameter".into())].into();
    fixture.configure(Configuration { parameters, app_settings, ..Configuration::default() }).await;
    let secured = json!({"properties": ["inputs", "outputs"]});
    let basic = json!({"type": "Basic", "username": "miller", "password": "@parameters('key')"});
    let actions = chain(json!({
        "Login": with(with(http("login"), "inputs/body", json!("MARKER-typed")), "runtimeConfiguration/secureData", secured),
        "OneStep": compose("@body('Login')"),
        "TwoSteps": compose("@length(outputs('OneStep'))"),
        "Held": variable("held", "string"),
        "Hold": change("SetVariable", "held", "@toLower(parameters('key'))"),
        "Derived": compose("@toUpper(variables('held'))"),
        "Further": compose("@outputs('Derived')"),
        "Signed": with(with(http("signed"), "inputs/authentication", basic), "inputs/headers", json!({"Authorization": "MARKER-header", "api-key": "MARKER-key"})),
        "Mistake": compose("@int(outputs('Further'))"),
    }));
    fixture.publish("orders", &workflow(actions)).await;
    let run = fixture.run("orders", json!({}), Failed).await;

    let sent = Json::from(&fixture.backend.calls_to("signed")[0].inputs);
    assert_eq!(
        (&sent["authentication"]["password"], &sent["headers"]["Authorization"]),
        (&json!("MARKER-parameter"), &json!("MARKER-header"))
    );
    let shown = fixture.action(run, "Signed", &[]).await.inputs.unwrap();
    assert!(!shown.is_hidden());
    assert_eq!(Json::from(&shown.value)["headers"], json!({"Authorization": "*sanitized*", "api-key": "*sanitized*"}));
    assert_eq!(
        Json::from(&shown.value)["authentication"],
        json!({"type": "Basic", "username": "miller", "password": "*sanitized*"})
    );
    for (action, hidden) in
        [("Login", true), ("OneStep", true), ("TwoSteps", true), ("Derived", true), ("Further", true)]
    {
        assert_eq!(fixture.action(run, action, &[]).await.outputs.unwrap().is_hidden(), hidden, "{action}");
    }

    let mut stored = files(&fixture);
    for entry in fixture.store.journal(run, JournalSpan::Whole).await.unwrap() {
        stored.extend(decompress(&entry.records[2..]).unwrap_or_default());
    }
    let stored = String::from_utf8_lossy(&stored).to_uppercase();
    assert!(stored.contains("MILLER") && !stored.contains("MARKER-"));
}

#[tokio::test]
async fn the_wrong_key_stops_the_start() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(json!({"A": compose(1)}))).await;
    fixture.run("orders", json!({}), Succeeded).await;
    let config = engine::Config { secret_key: "another".into(), ..config(Arc::default()) };
    assert!(matches!(Engine::open(fixture.store.clone(), config).await, Err(Error::WrongKey)));
}
