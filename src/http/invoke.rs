//! Calls to Request and webhook triggers. This is the hot path: it logs nothing, and its workflows are in memory.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use connectors::headers::{CLIENT_TRACKING_ID, RUN_ID, Spellings, WORKFLOW_ID, WORKFLOW_NAME, WORKFLOW_VERSION};
use engine::{Answer, Answers, Fired, Registry, Room, Started, Workflow};
use percent_encoding::percent_decode_str;
use tokio::sync::oneshot;
use wdl::plan::{Trigger, TriggerSource};

use super::address::{Parameters, RunAddresses, Signature};
use super::callers::Received;
use super::message::{self, Incoming};
use super::{ApiError, ApiResult, Base, BodyLimit, Server, header, relative_path, run_addresses};

pub const PREFIX: &str = "/api";

const SIZE_SETTING: &str = "Runtime.Backend.HttpOperation.MaxContentSize";
const SECURED_MISMATCH: &str =
    "The body does not match the trigger's schema. It is secured, so only the caller was told how.";

const REQUEST_ID: HeaderName = HeaderName::from_static("x-ms-request-id");
const TRACKING_ID: HeaderName = HeaderName::from_static("x-ms-tracking-id");
const CORRELATION_ID: HeaderName = HeaderName::from_static("x-ms-correlation-id");
const HISTORY_NAME: HeaderName = HeaderName::from_static("x-ms-trigger-history-name");
const SYSTEM_ID: HeaderName = HeaderName::from_static("x-ms-workflow-system-id");

/// `/api/{workflow}/triggers/{trigger}/invoke/{relative path}`
struct Route<'a> {
    workflow: Cow<'a, str>,
    trigger: Cow<'a, str>,
    relative_path: &'a str,
}

impl<'a> Route<'a> {
    fn parse(path: &'a str) -> Option<Self> {
        let mut segments = path.splitn(7, '/').skip(2);
        let mut name_before = |word: &str| {
            let name = percent_decode_str(segments.next()?).decode_utf8_lossy();
            segments.next()?.eq_ignore_ascii_case(word).then_some(name)
        };
        let (workflow, trigger) = (name_before("triggers")?, name_before("invoke")?);
        Some(Self { workflow, trigger, relative_path: segments.next().unwrap_or_default() })
    }
}

pub async fn answer(server: &Server, request: Request) -> Response {
    authorize(server, request).await.unwrap_or_else(IntoResponse::into_response)
}

/// Past this, the caller has shown a signature, and so may learn the workflow's id and version.
async fn authorize(server: &Server, request: Request) -> ApiResult<Response> {
    let (head, body) = request.into_parts();
    let route = Route::parse(head.uri.path()).ok_or_else(|| {
        ApiError::not_found("NotFound", "A trigger's address is /api/{workflow}/triggers/{trigger}/invoke.")
    })?;
    let registry = server.engine.registry();
    let note = |refusal: &ApiError| {
        if let Some(workflow) = registry.get(&route.workflow)
            && let Some(trigger) = workflow.version.plan().trigger_id(&route.trigger)
        {
            note_refusal(server, workflow, trigger, refusal);
        }
    };
    let (workflow, queries) = check_signature(&registry, &route, &head.uri).inspect_err(note)?;

    let plan = workflow.version.plan();
    let index = plan.trigger_id(&route.trigger).ok_or_else(|| ApiError::no_trigger(&route.trigger))?;
    let (trigger, limits) = (&plan.triggers[index], &registry.settings.host.http);
    let call = async {
        let path_parameters = check_route(trigger, &head.method, route.relative_path).inspect_err(note)?;
        let probe = message::answer_to_probe(&head.method).filter(|_| !takes(trigger, &head.method));
        if let Some(answer) = probe.or_else(|| message::answer_to_prefetch(&head.method, &head.headers)) {
            return Ok((answer, None));
        }
        let limit = BodyLimit { bytes: limits.max_content_size, setting: Some(SIZE_SETTING) };
        let content_type = header(&head.headers, CONTENT_TYPE).unwrap_or_default();
        let Received { bytes, room } =
            server.callers.receive(body, limit, content_type, &workflow.name).await.inspect_err(note)?;
        let spellings = Spellings::of(&head.headers, head.extensions);
        let incoming = Incoming { headers: head.headers, spellings, queries, path_parameters, body: bytes.into() };
        start(server, workflow, index, incoming, room, limits.request_timeout).await
    };
    let (mut response, started) = call.await.unwrap_or_else(|refusal| (refusal.into_response(), None));
    if !trigger.settings.has_option("SuppressWorkflowHeadersOnResponse") {
        describe(response.headers_mut(), workflow, started.as_ref());
    }
    Ok(response)
}

/// Gives the caller's own query parameters too.
fn check_signature<'a>(
    registry: &'a Registry,
    route: &Route<'_>,
    uri: &'a Uri,
) -> ApiResult<(&'a Arc<Workflow>, Parameters<'a>)> {
    let workflow = registry.get(&route.workflow);
    if let Some(workflow) = workflow.filter(|workflow| Signature::is_usual(workflow, &route.trigger, uri)) {
        return Ok((workflow, Parameters::new()));
    }
    let (signature, queries) = Signature::of(uri)?;
    let workflow = workflow.ok_or_else(|| ApiError::no_workflow(&route.workflow))?;
    signature.check_trigger(workflow, &route.trigger)?;
    if queries.is_empty() {
        signature.remember(workflow, &route.trigger, uri);
    }
    Ok((workflow, queries))
}

/// Puts a call that never reached the engine in the trigger's history. No refusal quotes a header, the address or a
/// value of the body, but that of a schema names the body's properties.
pub fn note_refusal(server: &Server, workflow: &Workflow, trigger: usize, refusal: &ApiError) {
    let (api::Error { code, message, .. }, settings) =
        (refusal.error(), &workflow.version.plan().triggers[trigger].settings);
    let is_hidden = code == message::SCHEMA_MISMATCH && (settings.secure_inputs || settings.secure_outputs);
    server.engine.worker.note_refusal(workflow, trigger, code, if is_hidden { SECURED_MISMATCH } else { message });
}

/// Gives the relative path's parameters.
fn check_route<'a>(trigger: &'a Trigger, method: &Method, path: &str) -> ApiResult<Vec<(&'a str, String)>> {
    let (expected_method, pattern) = accepts(trigger)?;
    if let Some(expected) = expected_method.filter(|expected| method != expected) {
        let message = format!("The trigger takes {expected}, not {method}.");
        return Err(ApiError::bad_request("TriggerRequestMethodNotValid", message));
    }
    let pattern = pattern.unwrap_or_default();
    relative_path::capture(pattern, path).ok_or_else(|| {
        let message = format!("The path does not fit the trigger's relative path '{pattern}'.");
        ApiError::not_found("TriggerRelativePathNotValid", message)
    })
}

/// Whether a method that only asks about an address is meant for the workflow. With no method of its own, a Request
/// trigger takes OPTIONS, so that its Response can answer a browser's preflight or a service's handshake.
fn takes(trigger: &Trigger, method: &Method) -> bool {
    matches!(&trigger.source, TriggerSource::Request { method: own, .. } if own.is_some() || method == Method::OPTIONS)
}

/// The method and the relative path that a trigger insists on.
pub fn accepts(trigger: &Trigger) -> ApiResult<(Option<&str>, Option<&str>)> {
    match &trigger.source {
        TriggerSource::Request { method, relative_path, .. } => Ok((method.as_deref(), relative_path.as_deref())),
        TriggerSource::Webhook => Ok((None, None)),
        _ => {
            let message =
                format!("'{}' is a {} trigger, which has no address.", trigger.name, trigger.settings.type_name);
            Err(ApiError::bad_request("TriggerNotCallable", message))
        }
    }
}

async fn start(
    server: &Server,
    workflow: &Arc<Workflow>,
    trigger: usize,
    incoming: Incoming<'_>,
    room: Room,
    timeout: Duration,
) -> ApiResult<(Response, Option<Started>)> {
    let poll_base =
        (workflow.version.answers() == Answers::Asynchronously).then(|| Base::of(server, &incoming.headers));
    let mut firing = incoming
        .firing(&server.engine, &workflow.version, trigger)
        .await
        .inspect_err(|refusal| note_refusal(server, workflow, trigger, refusal))?;
    firing.caller_waits = true;
    let Fired::Started(mut started) = server.engine.worker.fire(workflow, firing).await? else {
        return Ok((StatusCode::ACCEPTED.into_response(), None));
    };
    // The run counts its trigger from here on.
    drop(room);
    let response = match (started.answer.take(), poll_base) {
        (Some(answer), _) => match wait(answer, timeout).await {
            Ok(answer) => message::response(&workflow.name, &answer).await.into_response(),
            Err(error) => error.into_response(),
        },
        (None, Some(Base(base))) => {
            let keyring = &server.engine.keyring;
            let addresses = RunAddresses { keyring, base: &base, workflow: &workflow.public_id, run: started.run };
            poll_again(addresses.sign(run_addresses::RESPONSE, None))
        }
        (None, None) => StatusCode::ACCEPTED.into_response(),
    };
    Ok((response, Some(started)))
}

pub async fn wait(answer: oneshot::Receiver<Answer>, timeout: Duration) -> ApiResult<Answer> {
    match tokio::time::timeout(timeout, answer).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(_)) => {
            Err(ApiError::new(StatusCode::BAD_GATEWAY, "NoResponse", "The server stopped before the run answered."))
        }
        Err(_) => {
            let message = format!("The run did not answer within {timeout:?}. It goes on.");
            Err(ApiError::new(StatusCode::GATEWAY_TIMEOUT, "ResponseTimeout", message))
        }
    }
}

pub fn poll_again(location: String) -> Response {
    (StatusCode::ACCEPTED, [(RETRY_AFTER, "10")], [(LOCATION, location)]).into_response()
}

/// Azure's `x-ms` headers. They replace any that a Response has passed on from another workflow.
fn describe(headers: &mut HeaderMap, workflow: &Workflow, started: Option<&Started>) {
    let mut set = |name, text: &str| {
        if let Ok(value) = HeaderValue::from_str(text) {
            headers.insert(name, value);
        }
    };
    let mut request_id = [b':'; 1 + uuid::fmt::Hyphenated::LENGTH];
    let guid = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid();
    guid.hyphenated().encode_lower(&mut request_id[1..]);
    let request_id = str::from_utf8(&request_id).unwrap_or(":");

    set(REQUEST_ID, request_id);
    set(TRACKING_ID, &request_id[1..]);
    set(WORKFLOW_ID, &workflow.public_id);
    set(WORKFLOW_NAME, &workflow.name);
    set(WORKFLOW_VERSION, &workflow.version.number.unwrap_or_default().to_string());
    set(SYSTEM_ID, &["/scaleunits/prod-00/workflows/", &workflow.public_id].concat());
    if let Some(started) = started {
        let name = started.run.name();
        let name = str::from_utf8(&name).unwrap_or_default();
        set(RUN_ID, name);
        set(HISTORY_NAME, name);
        set(CLIENT_TRACKING_ID, started.tracking_id.as_deref().unwrap_or(name));
        set(CORRELATION_ID, &request_id[1..]);
    }
}
