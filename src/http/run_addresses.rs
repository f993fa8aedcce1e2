//! A run's signed addresses: its inputs and outputs, its asynchronous Response, and its webhook actions' callbacks.

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use bytes::Bytes;
use connectors::headers::{RUN_ID, Spellings};
use engine::{Payload, Place, Reader, Room, Settings, Sight, heavy};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use store::RunId;

use super::address::{self, RUNS_ROOT, Signature};
use super::message::{self, Incoming};
use super::present::{Part, WITH_SETTINGS, credentials, shown};
use super::{ApiError, ApiResult, Base, BodyLimit, Shared, compression, invoke};

/// Where the caller of a run with an asynchronous Response asks for it, below the run.
pub const RESPONSE: &str = "/operations/response";
/// How long after a run's end its addresses work, if a retired key signed them.
const LATE_ANSWER: SignedDuration = SignedDuration::from_hours(1);
const SIZE_SETTING: &str = "Runtime.Backend.HttpWebhookOperation.MaxContentSize";

pub fn routes(server: Shared) -> Router<Shared> {
    let run = format!("{RUNS_ROOT}/{{workflow}}/runs/{{run}}");
    let mut router = Router::new().route(&format!("{run}{RESPONSE}"), get(response));
    let mut owners = vec![run.clone()];
    for action in ["actions/{action}", "actions/{action}/repetitions/{repetition}"] {
        router = router.route(&format!("{run}/{action}/run"), any(call_back));
        owners.extend([format!("{run}/{action}"), format!("{run}/{action}/attempts/{{attempt}}")]);
    }
    for owner in owners {
        for (ending, sight) in [("", Sight::Names), (WITH_SETTINGS, Sight::Values)] {
            let content = get(move |server, target| content(server, target, sight)).layer(compression());
            router = router.route(&format!("{owner}/contents/{{part}}{ending}"), content);
        }
    }
    router.route_layer(from_fn_with_state(server, require_signature))
}

async fn require_signature(State(server): State<Shared>, request: Request, next: Next) -> ApiResult<Response> {
    let uri = request.uri().clone();
    let from_runs = uri.path().strip_prefix(RUNS_ROOT).and_then(|rest| rest.find("/runs/").map(|start| &rest[start..]));
    let (path, signature) = (from_runs.unwrap_or_default(), Signature::of(&uri)?.0);
    let check = |since| signature.check_run(&server.engine.keyring, path, since);
    if let Err(refusal) = check(Timestamp::MAX) {
        // A callback's or a Response's address outlasts a rotation of the secret key, while someone may be waiting.
        let is_lasting = path.ends_with("/run") || path.ends_with(RESPONSE);
        let run = path.split('/').nth(2).and_then(|run| run.parse::<RunId>().ok());
        let Some(run) = run.filter(|run| is_lasting && check(run.time()).is_ok()) else { return Err(refusal) };
        if server.engine.archive.run(run).await?.ended_at.is_some_and(|at| at + LATE_ANSWER < Timestamp::now()) {
            return Err(refusal);
        }
    }
    Ok(next.run(request).await)
}

#[derive(Deserialize)]
struct Target {
    run: String,
    action: Option<String>,
    repetition: Option<String>,
    attempt: Option<usize>,
    part: Option<Part>,
}

impl Target {
    fn run(&self) -> ApiResult<RunId> {
        self.run.parse().map_err(|_| ApiError::no_run())
    }

    fn indexes(&self) -> Vec<u32> {
        self.repetition.as_deref().and_then(address::repetition_indexes).unwrap_or_default()
    }

    fn payload(&self, reader: &Reader) -> engine::Result<Option<Payload>> {
        let (version, Some(part)) = (reader.version(), self.part) else { return Ok(None) };
        let id = self.action.as_deref().and_then(|name| version.plan().action_id(name));
        let action = || id.map_or(Ok(None), |action| reader.action(&Place { action, indexes: self.indexes() }));
        Ok(match (part, self.attempt) {
            (Part::TriggerInputs, _) => {
                let trigger = &version.plan().triggers[reader.run_state()?.start.trigger];
                let inputs = trigger.inputs.constant().filter(|inputs| !inputs.is_null());
                Some(Payload::clear((&inputs.unwrap_or(serde_json::json!({}))).into()))
            }
            (Part::TriggerOutputs, _) => Some(reader.run_state()?.start.outputs.clone()),
            (Part::ActionInputs, _) => action()?.and_then(|action| action.inputs),
            (Part::ActionOutputs | Part::ResponseBody, None) => action()?.and_then(|action| action.outputs),
            (Part::ActionOutputs | Part::ResponseBody, Some(number)) => {
                action()?.and_then(|action| action.attempts.get(number)?.outputs.clone())
            }
        })
    }

    /// The payload's JSON, for which only its own large values are fetched.
    fn json(&self, reader: &Reader, settings: &Settings, sight: Sight) -> ApiResult<Bytes> {
        let payload = reader.content(|reader| self.payload(reader))?;
        let payload = payload.ok_or_else(|| ApiError::not_found("ContentNotFound", "Nothing is recorded here."))?;
        let Some(value) = shown(reader, settings, &payload, sight)? else {
            let message = "This data is secured, and is never shown.";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "ContentSecured", message));
        };
        let (version, action) = (reader.version(), self.action.as_deref());
        let text = match (self.part, action.and_then(|name| version.plan().action_id(name))) {
            (Some(Part::ResponseBody), _) if value.as_object().is_some() => {
                value.get("body").unwrap_or(&expr::Value::Null).to_json()
            }
            (Some(Part::ActionInputs), Some(id)) => {
                credentials::inputs(version, &version.plan().actions[id].name, value).to_json()
            }
            _ => value.to_json(),
        };
        Ok(Bytes::from_owner(Counted { text, _room: reader.room() }))
    }
}

/// Text that keeps its room in the memory budget until it has been sent.
struct Counted {
    text: String,
    _room: Room,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

/// Always JSON, whatever the payload holds, so that no stored page or script ever runs.
async fn content(State(server): State<Shared>, Path(target): Path<Target>, sight: Sight) -> ApiResult<Response> {
    let run = server.engine.archive.run(target.run()?).await?;
    let settings = server.engine.registry().settings.clone();
    let json = server.engine.archive.read(&run, move |reader| target.json(reader, &settings, sight)).await?;
    let headers = [
        (CONTENT_TYPE, "application/json; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, "sandbox"),
        (CACHE_CONTROL, "no-store"),
        // Azure's designer reads these from another origin. The signature is what guards them.
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    Ok((headers, json).into_response())
}

async fn response(
    State(server): State<Shared>,
    base: Base,
    uri: Uri,
    Path(target): Path<Target>,
) -> ApiResult<Response> {
    let run = target.run()?;
    let row = server.engine.archive.run(run).await?;
    let workflow = server.engine.workflows.version(row.version).await?.workflow_name.clone();
    let mut response = match server.engine.archive.read(&row, |reader| reader.answer()).await? {
        Some(answer) => message::response(&workflow, &answer).await?,
        None => invoke::poll_again(format!("{}{uri}", base.0)),
    };
    response.headers_mut().extend(run.to_string().try_into().map(|name| (RUN_ID, name)));
    Ok(response)
}

async fn call_back(State(server): State<Shared>, Path(target): Path<Target>, request: Request) -> ApiResult<Response> {
    let (head, body) = request.into_parts();
    let prefetch = || message::answer_to_prefetch(&head.method, &head.headers);
    if let Some(answer) = message::answer_to_probe(&head.method).or_else(prefetch) {
        return Ok(answer);
    }
    let bytes = server.engine.registry().settings.host.webhook.max_content_size;
    let content_type = super::header(&head.headers, CONTENT_TYPE).unwrap_or_default();
    let limit = BodyLimit { bytes, setting: Some(SIZE_SETTING) };
    let body = server.callers.receive(body, limit, content_type, &heavy::NO_WORKFLOW).await?;
    let body = bytes::Bytes::from_owner(body);
    let (spellings, queries) = (Spellings::of(&head.headers, head.extensions), Signature::of(&head.uri)?.1);
    let incoming = Incoming { headers: head.headers, spellings, queries, body, ..Incoming::default() };
    let action = target.action.as_deref().unwrap_or_default();
    let outputs = heavy::run_if(incoming.is_large(), &heavy::NO_WORKFLOW, || incoming.outputs(false)).await?;
    server.engine.worker.call_back(target.run()?, action, &target.indexes(), outputs).await?;
    Ok(StatusCode::OK.into_response())
}
