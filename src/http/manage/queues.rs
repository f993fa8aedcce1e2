use std::collections::BTreeMap;

use api::List;
use api::Permission::{Operate, ReadPayloads, View};
use api::queue::{Holder, Message, MessageState, QUEUES, Queue, Requeue, Requeued, Sent};
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use connectors::Receivers;
use engine::queues::{LARGEST_MESSAGE, Letter};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use store::{Browse, MessageId};
use wdl::queue::QueueSettings;

use super::{Content, Route, refusable};
use crate::http::idempotency::KeyedRequest;
use crate::http::{ApiError, ApiResult, BodyLimit, Caller, Conditional, JsonBody, Paging, Shared};
use crate::http::{etag_header, header, present};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(QUEUES, View, "List the queues and subscriptions", list).gives::<List<Queue>>(),
        Route::get("/queues/{queue}", View, "Read a queue's depth and settings", read).gives::<Queue>(),
        Route::put("/queues/{queue}", Operate, "Save a queue", save)
            .conditional()
            .takes::<serde_json::Map<String, Value>>()
            .gives::<Queue>()
            .gives_as::<Queue>(StatusCode::CREATED),
        Route::delete("/queues/{queue}", Operate, "Delete a queue", delete)
            .conditional()
            .query(
                "upTo",
                "Deletes its messages too, but refuses with 412 if one has a higher sequence number than this",
            )
            .query("force", "With true, even one that has messages")
            .answers(StatusCode::NO_CONTENT, None),
        Route::post("/queues/{queue}/requeue", Operate, "Requeue dead letters", requeue)
            .conditional()
            .takes::<Requeue>()
            .gives::<Requeued>(),
        Route::get("/queues/{queue}/messages", ReadPayloads, "List a queue's messages", browse)
            .query("state", "active unless given; or locked, scheduled, deferred or deadLettered")
            .query("order", "oldest unless given, or newest: which come first")
            .query("from", "The sequence number to start at, or else the nearest one after it")
            .paged()
            .gives::<List<Message>>(),
        // Like a call to a trigger, this is how work arrives, and too frequent for the audit log.
        Route::post("/queues/{queue}/messages", Operate, "Send a message", send)
            .audited(false)
            .own_idempotency()
            .takes_content(Content::Other("*/*"))
            .gives_as::<Sent>(StatusCode::CREATED),
        Route::get("/queues/{queue}/messages/{number}", ReadPayloads, "Read a message without taking it", read_message)
            .gives::<Value>(),
        Route::delete("/queues/{queue}/messages/{number}", Operate, "Delete a message", discard)
            .conditional()
            .answers(StatusCode::NO_CONTENT, None),
    ]
}

async fn with_depth(
    server: &Shared,
    queue: &store::Queue,
    all: &[store::Queue],
    receivers: &Receivers,
) -> ApiResult<Queue> {
    let depth = server.engine.store().queue_depth(queue.id).await?;
    let problem = receivers.unreceived(queue, &depth, all);
    Ok(present::queue(queue.clone(), depth, problem))
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<List<Queue>>> {
    let (all, receivers, mut value) =
        (server.engine.store().queues().await?, Receivers::of(&server.engine), Vec::new());
    for queue in &all {
        value.push(with_depth(&server, queue, &all, &receivers).await?);
    }
    Ok(Json(List { value, next_link: None }))
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Response> {
    let (queue, all) = (server.engine.queues().named(&name).await?, server.engine.store().queues().await?);
    let shown = with_depth(&server, &queue, &all, &Receivers::of(&server.engine)).await?;
    Ok((etag_header(&queue.etag()), Json(shown)).into_response())
}

async fn save(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(body): JsonBody<Value>,
) -> ApiResult<(StatusCode, Response)> {
    let settings =
        QueueSettings::from_value(&body).map_err(|message| ApiError::bad_request("InvalidQueue", message))?;
    let status = if server.engine.queues().save(&name, settings, &precondition).await? {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((status, read(State(server), Path(name)).await?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeleteQuery {
    up_to: Option<i64>,
    #[serde(default)]
    force: bool,
}

async fn delete(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(query): Query<DeleteQuery>,
    Conditional(precondition): Conditional,
) -> ApiResult<StatusCode> {
    let newest = MessageId(query.up_to.unwrap_or(if query.force { i64::MAX } else { 0 }));
    if server.engine.queues().delete(&name, newest, &precondition).await? {
        Ok(StatusCode::NO_CONTENT)
    } else if query.up_to.is_some() {
        Err(store::Error::PreconditionFailed(format!("The queue '{name}' has had new messages since it was read."))
            .into())
    } else {
        let message = format!("The queue '{name}' holds messages. Add ?force=true to delete them with it.");
        Err(ApiError::conflict("QueueNotEmpty", message))
    }
}

async fn requeue(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(Requeue { sequence_number }): JsonBody<Requeue>,
) -> ApiResult<Json<Requeued>> {
    let queue = server.engine.queues().named(&name).await?;
    match (
        server.engine.store().requeue(queue.id, sequence_number.map(MessageId), &precondition).await?,
        sequence_number,
    ) {
        (0, Some(number)) => Err(no_message(format!("The queue has no dead or deferred message {number}."))),
        (requeued, _) => Ok(Json(Requeued { requeued })),
    }
}

/// The query string takes a message's properties, such as `messageId`, as the `sendMessage` action names them.
async fn send(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(properties): Query<BTreeMap<String, String>>,
    Extension(caller): Extension<Caller>,
    head: Parts,
    body: Body,
) -> ApiResult<Response> {
    let body = server.callers.read_body(body, BodyLimit::fixed(LARGEST_MESSAGE)).await?;
    let keyed = KeyedRequest::of(&server, &caller, &head, &body);
    let properties = expr::Value::object(properties.into_iter().map(|(name, value)| (name, value.into())));
    let (letter, timing) = connectors::read_message(&properties)
        .map_err(|failure| ApiError::bad_request("InvalidMessage", failure.message))?;
    let letter = Letter { content_type: header(&head.headers, "content-type").map(str::to_owned), body, ..letter };
    let sent = (StatusCode::CREATED, Json(Sent { message_id: letter.id.clone() })).into_response();
    let Some(keyed) = keyed else {
        server.engine.queues().send(&name, &letter, timing, None).await?;
        return Ok(sent);
    };
    let (receipt, sent) = keyed.answered(sent).await?;
    while !server.engine.queues().send(&name, &letter, timing, Some(receipt.clone())).await? {
        if let Some(answer) = keyed.first_answer(&server).await? {
            return Ok(answer);
        }
    }
    Ok(sent)
}

#[derive(Deserialize)]
struct BrowseQuery {
    #[serde(default)]
    state: MessageState,
    #[serde(default)]
    order: Order,
    from: Option<i64>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Order {
    #[default]
    Oldest,
    Newest,
}

async fn browse(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Query(query): Query<BrowseQuery>,
    paging: Paging,
    headers: HeaderMap,
) -> ApiResult<Response> {
    // A page may ask about a queue that someone has just deleted.
    refusable(&headers, messages(&server, &caller, &name, query, &paging).await)
}

async fn messages(
    server: &Shared,
    caller: &Caller,
    name: &str,
    query: BrowseQuery,
    paging: &Paging,
) -> ApiResult<List<Message>> {
    let (engine, store) = (&server.engine, server.engine.store());
    let state = match query.state {
        MessageState::Active => store::MessageState::Active,
        MessageState::Locked => store::MessageState::Locked,
        MessageState::Scheduled => store::MessageState::Scheduled,
        MessageState::Deferred => store::MessageState::Deferred,
        MessageState::DeadLettered => store::MessageState::DeadLettered,
    };
    let (queue, newest_first) = (engine.queues().named(name).await?.id, query.order == Order::Newest);
    let after = paging.token::<Position>()?.map(|position| (position.0, position.1));
    let mut browse = Browse { queue, state, after, newest_first, limit: 0 };
    if let (None, Some(number)) = (after, query.from) {
        let Some((due_at, first)) = store.nearest_message(&browse, MessageId(number)).await? else {
            return Ok(List { value: Vec::new(), next_link: None });
        };
        browse.after = Some((due_at, MessageId(first.0 + if newest_first { 1 } else { -1 })));
    }
    let mut messages = Vec::new();
    // The store gives large messages a few at a time.
    while messages.len() <= paging.top {
        browse.limit = (paging.top + 1 - messages.len()) as u32;
        let found = store.browse_messages(&browse).await?;
        let Some(last) = found.last() else { break };
        browse.after = Some((last.due_at, last.id));
        for message in found {
            let holder = match message.holder {
                Some(run) => store.run(run).await?,
                None => None,
            };
            let holder = holder.map(|run| Holder { workflow: run.workflow_name, run: run.id.to_string() });
            messages.push(present::queued_message(engine.queues().open(message)?, holder, caller.sight()));
        }
    }
    Ok(paging.page(messages, |last| format!("{}_{}", last.enqueued_time, last.sequence_number)))
}

struct Position(Timestamp, MessageId);

impl std::str::FromStr for Position {
    type Err = ();

    fn from_str(token: &str) -> Result<Self, ()> {
        let (time, number) = token.split_once('_').ok_or(())?;
        Ok(Self(time.parse().map_err(drop)?, MessageId(number.parse().map_err(drop)?)))
    }
}

async fn read_message(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Path((name, number)): Path<(String, i64)>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let found = async {
        let queue = server.engine.queues().named(&name).await?;
        let message = server.engine.store().message(MessageId(number)).await?.filter(|found| found.queue == queue.id);
        let message = message.ok_or_else(|| no_message(format!("The message {number} has left the queue.")))?;
        if message.is_hidden {
            let reason = "The message was sent with secured inputs, so it isn't shown.";
            return Err(ApiError::new(StatusCode::CONFLICT, "SecuredMessage", reason));
        }
        Ok(connectors::show_message(&server.engine.queues().open(message)?).shown(caller.sight()).unwrap_or_default())
    };
    refusable(&headers, found.await)
}

async fn discard(
    State(server): State<Shared>,
    Path((name, number)): Path<(String, i64)>,
    Conditional(precondition): Conditional,
) -> ApiResult<StatusCode> {
    let queue = server.engine.queues().named(&name).await?;
    if server.engine.store().discard_message(queue.id, MessageId(number), &precondition).await? {
        return Ok(StatusCode::NO_CONTENT);
    }
    Err(no_message(format!("The queue has no message {number}, or a run holds it.")))
}

fn no_message(message: String) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "MessageNotFound", message)
}
