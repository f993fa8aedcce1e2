use std::sync::Arc;
use std::time::Duration;

use connectors::Options;
use engine::Connectors;
use engine::connector::{Call, Origin, Outcome, Purpose, Reply, RunOrigin};
use expr::Value;
use serde_json::{Value as Json, json};
use wdl::plan::{Kind, Settings};
use wdl::{HostSettings, Status};

/// One call, to be adjusted and then made.
#[derive(Clone)]
pub struct Case {
    pub call: Call,
    pub connectors: Connectors,
}

pub fn get(uri: impl Into<String>) -> Case {
    http(json!({"method": "GET", "uri": uri.into()}))
}

pub fn http(inputs: Json) -> Case {
    Case::new("Http", inputs)
}

impl Case {
    pub fn new(type_name: &str, inputs: Json) -> Self {
        let run =
            RunOrigin { name: "run-1".into(), client_tracking_id: "Zoë 7".into(), idempotency_key: "key-1".into() };
        let origin = Origin {
            workflow: "orders".into(),
            workflow_id: "0123456789abcdef0123456789abcdef".into(),
            version: 3,
            kind: Kind::Stateful,
            operation: "Send".into(),
            run: Some(run),
        };
        let written = json!({"type": type_name, "inputs": inputs});
        let text = |path: &str| written.pointer(path)?.as_str();
        let entry = wdl::catalogue::action(text).filter(|entry| entry.runnable).or(wdl::catalogue::trigger(text));
        let call = Call {
            secrets: Default::default(),
            purpose: Purpose::Action,
            inputs: Value::from(&inputs),
            state: None,
            context: None,
            settings: Arc::new(Settings { entry, type_name: type_name.into(), ..Settings::default() }),
            origin,
            host: Arc::default(),
            app_settings: Arc::default(),
            connections: Arc::default(),
            artifacts: Arc::default(),
            kept: None,
            notes: Default::default(),
            departure: None,
            room: Default::default(),
        };
        Self { call, connectors: Connectors::default() }.allowing("127.0.0.1")
    }

    pub fn allowing(self, host: &str) -> Self {
        Self {
            connectors: connectors::all(Options { allowed_hosts: vec![host.parse().unwrap()], ..Options::default() }),
            ..self
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Call)) -> Self {
        change(&mut self.call);
        self
    }

    pub fn input(self, name: &str, value: Json) -> Self {
        let mut inputs = self.call.inputs.as_object().unwrap().clone();
        inputs.insert(name, Value::from(&value));
        self.with(|call| call.inputs = inputs.into())
    }

    pub fn option(self, name: &str) -> Self {
        self.with(|call| Arc::make_mut(&mut call.settings).options.push(name.into()))
    }

    pub fn configured(self, configuration: Json) -> Self {
        self.with(|call| Arc::make_mut(&mut call.settings).runtime_configuration = configuration)
    }

    pub fn chunked(self) -> Self {
        self.configured(json!({"contentTransfer": {"transferMode": "Chunked"}}))
    }

    /// Marked `Chunked`, with a body from an earlier action that is too large to go whole.
    pub fn uploading(self, body: &str) -> Self {
        let case = self.chunked().input("body", json!(body)).host(|host| host.http.max_content_size = body.len() - 1);
        case.with(|call| Arc::make_mut(&mut call.settings).body_reads_an_action = true)
    }

    pub fn paged(self, count: u32) -> Self {
        self.configured(json!({"paginationPolicy": {"minimumItemCount": count}}))
    }

    pub fn host(self, change: impl FnOnce(&mut HostSettings)) -> Self {
        self.with(|call| change(Arc::make_mut(&mut call.host)))
    }

    pub fn app_setting(self, name: &str, value: &str) -> Self {
        self.with(|call| drop(Arc::make_mut(&mut call.app_settings).insert(name.into(), value.into())))
    }

    pub async fn outcome(&self) -> Outcome {
        self.connectors.of(self.call.settings.provider().unwrap()).unwrap().call(self.call.clone()).await
    }

    pub async fn done(&self) -> Reply {
        match self.outcome().await {
            Outcome::Done(reply) => reply,
            other => panic!("expected a final reply, got {other:?}"),
        }
    }

    pub async fn retryable(&self) -> (Reply, Option<Duration>) {
        match self.outcome().await {
            Outcome::Retryable { reply, after } => (reply, after),
            other => panic!("expected a retryable reply, got {other:?}"),
        }
    }

    /// The call that the engine would make next, and the wait before it.
    pub async fn pending(&self) -> (Self, Duration) {
        match self.outcome().await {
            Outcome::Pending { state, after } => (self.clone().with(|call| call.state = Some(state)), after),
            other => panic!("expected a pending call, got {other:?}"),
        }
    }

    pub async fn succeeds(&self) -> Json {
        let reply = self.done().await;
        assert_eq!(reply.status, Status::Succeeded, "{reply:?}");
        outputs(&reply)
    }

    /// Gives the error's message.
    pub async fn fails(&self, error_code: &str) -> String {
        message(&self.done().await, error_code)
    }
}

pub fn outputs(reply: &Reply) -> Json {
    serde_json::from_str(&reply.outputs.as_ref().expect("outputs").to_json()).unwrap()
}

pub fn message(reply: &Reply, error_code: &str) -> String {
    let error = reply.error.as_ref().unwrap_or_else(|| panic!("no error in {reply:?}"));
    assert_eq!((reply.status, &*error.code), (Status::Failed, error_code), "{reply:?}");
    error.message.to_string()
}
