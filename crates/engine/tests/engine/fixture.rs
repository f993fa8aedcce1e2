//! A real engine on a real store, whose Http actions reach a scripted back end in the same process.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{Call, Handler, Outcome, Reply};
use engine::{
    ActionView, Answer, Callback, Change, Config, Configuration, Engine, Expect, Fired, Firing, Place, Release,
    Started, Submission,
};
use expr::Value;
use serde_json::{Value as Json, json};
use store::{Origin, RunId, SqliteStore, Store};
use tokio::sync::watch;
use wdl::Status;

/// Long enough for a slow, busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Fixture {
    pub engine: Engine,
    pub store: Arc<dyn Store>,
    pub backend: Arc<Backend>,
    pub folder: tempfile::TempDir,
}

/// Answers 200 with the request's body, unless a rule is set for the `uri`.
#[derive(Default)]
pub struct Backend {
    calls: watch::Sender<Vec<Call>>,
    rules: watch::Sender<HashMap<String, Rule>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Status(u16),
    /// A polling trigger's answer, with the wait that it asks for and a place to continue from.
    Polled(u16, Option<Duration>),
    /// 202, to be asked again soon.
    Pending,
    /// The connection breaks.
    NoReply,
    /// Until the rule is changed.
    Hang,
}

#[async_trait]
impl Handler for Backend {
    async fn call(&self, call: Call) -> Outcome {
        let (uri, body) = (uri(&call).to_owned(), call.inputs.get("body").cloned());
        self.calls.send_modify(|calls| calls.push(Call { room: Default::default(), ..call }));
        let mut rules = self.rules.subscribe();
        let rule = rules.wait_for(|rules| rules.get(&uri) != Some(&Rule::Hang)).await.unwrap().get(&uri).copied();
        let reply = |status| Reply::http(status, expr::Object::default().into(), body);
        match rule {
            Some(Rule::Pending) => Outcome::Pending { state: "elsewhere".into(), after: Duration::from_millis(20) },
            Some(Rule::NoReply) => {
                let reply = Reply { in_doubt: true, ..expr::Failure::new("ConnectionFailed", "reset").into() };
                Outcome::Retryable { reply, after: None }
            }
            Some(Rule::Status(status @ 500..)) => {
                Outcome::Retryable { reply: reply(status), after: Some(Duration::ZERO) }
            }
            Some(Rule::Polled(status, after)) => Outcome::Polled {
                reply: reply(status),
                fired: status == 200,
                kept: Vec::new(),
                state: Some("further".into()),
                after,
            },
            Some(Rule::Status(status)) => Outcome::Done(reply(status)),
            _ => Outcome::Done(reply(200)),
        }
    }
}

fn uri(call: &Call) -> &str {
    call.inputs.get("uri").and_then(Value::as_str).unwrap_or_default()
}

impl Backend {
    pub fn set(&self, uri: &str, rule: Rule) {
        self.rules.send_modify(|rules| _ = rules.insert(uri.to_owned(), rule));
    }

    pub fn set_only(&self, rules: impl Iterator<Item = (String, Rule)>) {
        self.rules.send_replace(rules.collect());
    }

    pub fn heal(&self) {
        self.rules.send_modify(HashMap::clear);
    }

    pub fn calls_to(&self, to: &str) -> Vec<Call> {
        self.calls.borrow().iter().filter(|call| uri(call) == to).cloned().collect()
    }

    /// The `uri` of each call so far, in order.
    pub fn uris(&self) -> Vec<String> {
        self.calls.borrow().iter().map(|call| uri(call).to_owned()).collect()
    }

    pub async fn reached(&self, to: &str, times: usize) {
        let mut calls = self.calls.subscribe();
        let enough = calls.wait_for(|calls| calls.iter().filter(|call| uri(call) == to).count() >= times);
        patiently(enough).await.unwrap();
    }
}

pub async fn patiently<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it didn't happen in time")
}

pub fn config(backend: Arc<Backend>) -> Config {
    let backend: Arc<dyn Handler> = backend;
    Config {
        worker_name: "test".into(),
        lease_time: Duration::from_secs(600),
        memory_budget: 1 << 30,
        secret_key: "a key for tests".into(),
        connectors: engine::Connectors { handlers: HashMap::from([("Http", backend)]), ..Default::default() },
        environment: HashMap::new(),
        callback_url: Arc::new(|_, workflow, callback| match callback {
            Callback::Trigger { name } => format!("callback/{}/{name}", workflow.name),
            Callback::Action { run, action, indexes } => format!("callback/{run}/{action}/{indexes:?}"),
        }),
        stand_in: None,
    }
}

impl Fixture {
    pub async fn new() -> Self {
        let (folder, backend) = (tempfile::tempdir().unwrap(), Arc::new(Backend::default()));
        let store = Arc::new(SqliteStore::open(folder.path()).await.unwrap());
        let engine = Engine::open(store.clone(), config(backend.clone())).await.unwrap();
        engine.start();
        Self { engine, store, backend, folder }
    }

    /// Stops the worker, giving calls in flight `drain_time`, and starts another on the same store.
    pub async fn restart(&mut self, drain_time: Duration) {
        self.engine.worker.drain(drain_time).await;
        self.engine = Engine::open(self.store.clone(), config(self.backend.clone())).await.unwrap();
        self.engine.start();
    }

    pub async fn publish(&self, name: &str, workflow: &Json) {
        let published = self.engine.publisher.publish(release(&[(name, workflow)])).await.unwrap().remove(0);
        assert!(!matches!(published.change, Change::Refused(_)), "{published:#?}");
    }

    pub async fn configure(&self, configuration: Configuration) {
        self.engine.publisher.publish(Release { configuration: Some(configuration), ..release(&[]) }).await.unwrap();
    }

    pub async fn fire(&self, name: &str, body: Json) -> engine::Result<Started> {
        let outputs = Value::object([("body", Value::from(&body))]);
        let firing = Firing { outputs, caller_waits: true, ..Firing::default() };
        match self.engine.worker.fire(&self.engine.workflows.get(name).unwrap(), firing).await? {
            Fired::Started(started) => Ok(started),
            other => panic!("no run started: {other:?}"),
        }
    }

    pub async fn start(&self, name: &str, body: Json) -> RunId {
        self.fire(name, body).await.unwrap().run
    }

    pub async fn ask(&self, name: &str, body: Json) -> (RunId, Answer) {
        let started = self.fire(name, body).await.unwrap();
        (started.run, patiently(started.answer.unwrap()).await.unwrap())
    }

    pub async fn ended(&self, run: RunId) -> store::Run {
        patiently(self.engine.archive.ended(run)).await.unwrap()
    }

    /// Starts a run, and expects it to end with this status.
    pub async fn run(&self, name: &str, body: Json, status: Status) -> RunId {
        let ended = self.ended(self.start(name, body).await).await;
        assert_eq!(ended.status, status, "{ended:#?}");
        ended.id
    }

    pub async fn until(&self, run: RunId, holds: impl Fn(&store::Run) -> bool) -> store::Run {
        let mut changes = self.store.changes();
        loop {
            patiently(changes.next()).await;
            if let Some(row) = self.store.run(run).await.unwrap().filter(&holds) {
                return row;
            }
        }
    }

    pub async fn matching(&self, filter: store::RunFilter) -> Vec<RunId> {
        let mut runs = self.store.matching_runs(&filter, 10_000).await.unwrap();
        runs.reverse();
        runs
    }

    pub async fn needing_attention(&self) -> Vec<RunId> {
        self.matching(store::RunFilter { attention: true, ..Default::default() }).await
    }

    /// Until no run is open.
    pub async fn idle(&self) {
        let mut changes = self.store.changes();
        while !self.matching(store::RunFilter { open: true, ..Default::default() }).await.is_empty() {
            patiently(changes.next()).await;
        }
    }

    pub async fn action(&self, run: RunId, name: &str, indexes: &[u32]) -> ActionView {
        let history = self.engine.archive.whole_history(run).await.unwrap();
        let place = Place { action: history.version.plan().action_id(name).unwrap(), indexes: indexes.to_vec() };
        history.action(&place).unwrap_or_else(|| panic!("{name} {indexes:?} has no record"))
    }

    pub async fn outputs(&self, run: RunId, name: &str) -> Json {
        Json::from(&self.action(run, name, &[]).await.outputs.unwrap().value)
    }
}

pub fn release(workflows: &[(&str, &Json)]) -> Release {
    let submission = |(name, workflow): &(&str, &Json)| Submission {
        name: (*name).to_owned(),
        source: workflow.to_string(),
        expect: Expect::Any,
        enabled: None,
    };
    let workflows = workflows.iter().map(submission).collect();
    Release {
        workflows,
        origin: Origin::Api,
        configuration: None,
        author: "admin".into(),
        comment: None,
        dry_run: false,
    }
}

/// A stateful workflow with a Request trigger.
pub fn workflow(actions: Json) -> Json {
    json!({"kind": "Stateful", "definition": {
        "$schema": "https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#",
        "contentVersion": "1.0.0.0",
        "triggers": {"manual": {"type": "Request", "kind": "Http"}},
        "actions": actions,
    }})
}

/// Makes each action that has no `runAfter` run after the one before it.
pub fn chain(mut actions: Json) -> Json {
    let mut previous: Option<String> = None;
    for (name, action) in actions.as_object_mut().unwrap() {
        if let Some(previous) = previous.replace(name.clone()).filter(|_| action.get("runAfter").is_none()) {
            action["runAfter"] = json!({previous: ["Succeeded"]});
        }
    }
    actions
}

/// Sets the member at a path, making the objects on the way.
pub fn with(mut json: Json, path: &str, value: Json) -> Json {
    *path.split('/').fold(&mut json, |json, key| &mut json[key]) = value;
    json
}

pub fn http(uri: &str) -> Json {
    json!({"type": "Http", "inputs": {"method": "POST", "uri": uri, "retryPolicy": {"type": "none"}}})
}

pub fn compose(inputs: impl Into<Json>) -> Json {
    json!({"type": "Compose", "inputs": inputs.into()})
}

pub fn respond(body: impl Into<Json>) -> Json {
    json!({"type": "Response", "kind": "Http", "inputs": {"statusCode": 200, "body": body.into()}})
}

pub fn call_child(name: &str) -> Json {
    json!({"type": "Workflow", "inputs": {
        "host": {"workflow": {"id": name}}, "body": "@triggerBody()", "retryPolicy": {"type": "none"},
    }})
}

pub fn for_each(items: &str, actions: Json) -> Json {
    json!({"type": "Foreach", "foreach": items, "actions": chain(actions), "operationOptions": "Sequential"})
}

pub fn wait(count: u32, unit: &str) -> Json {
    json!({"type": "Wait", "inputs": {"interval": {"count": count, "unit": unit}}})
}

pub fn variable(name: &str, kind: &str) -> Json {
    json!({"type": "InitializeVariable", "inputs": {"variables": [{"name": name, "type": kind}]}})
}

pub fn change(how: &str, name: &str, value: impl Into<Json>) -> Json {
    json!({"type": how, "inputs": {"name": name, "value": value.into()}})
}

pub fn after(action: Json, earlier: &str, statuses: &[&str]) -> Json {
    with(action, "runAfter", json!({earlier: statuses}))
}
