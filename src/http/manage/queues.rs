use std::collections::BTreeMap;

use api::List;
use api::Permission::{Operate, ReadPayloads, View};
use api::queue::{Holder, Message, MessageState, QUEUES, Queue, Requeue, Requeued, Sent};
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use engine::queues::{LARGEST_MESSAGE, Letter};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use store::{Browse, MessageId};
use wdl::queue::QueueSettings;

use super::{Content, Route, refusable};
use crate::http::{ApiError, ApiResult, BodyLimit, JsonBody, Paging, Shared, header, present};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(QUEUES, View, "List the queues and subscriptions", list).gives::<List<Queue>>(),
        Route::get("/queues/{queue}", View, "Read a queue's depth and settings", read).gives::<Queue>(),
        Route::put("/queues/{queue}", Operate, "Save a queue", save)
            .takes::<serde_json::Map<String, Value>>()
            .gives::<Queue>()
            .gives_as::<Queue>(StatusCode::CREATED),
        Route::delete("/queues/{queue}", Operate, "Delete a queue", delete)
            .query("force", "With true, even one that has messages")
            .answers(StatusCode::NO_CONTENT, None),
        Route::post("/queues/{queue}/requeue", Operate, "Requeue dead letters", requeue)
            .takes::<Requeue>()
            .gives::<Requeued>(),
        Route::get("/queues/{queue}/messages", ReadPayloads, "List a queue's messages", browse)
            .query("state", "active unless given; or locked, scheduled, deferred or deadLettered")
            .paged()
            .gives::<List<Message>>(),
        // Like a call to a trigger, this is how work arrives, and too frequent for the audit log.
        Route::post("/queues/{queue}/messages", Operate, "Send a message", send)
            .audited(false)
            .takes_content(Content::Other("*/*"))
            .gives_as::<Sent>(StatusCode::CREATED),
        Route::get("/queues/{queue}/messages/{number}", ReadPayloads, "Read a message without taking it", read_message)
            .gives::<Value>(),
        Route::delete("/queues/{queue}/messages/{number}", Operate, "Delete a message", discard)
            .answers(StatusCode::NO_CONTENT, None),
    ]
}

async fn with_depth(server: &Shared, queue: store::Queue) -> ApiResult<Queue> {
    let depth = server.engine.store().queue_depth(queue.id).await?;
    Ok(present::queue(queue, depth))
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<List<Queue>>> {
    let mut value = Vec::new();
    for queue in server.engine.store().queues().await? {
        value.push(with_depth(&server, queue).await?);
    }
    Ok(Json(List { value, next_link: None }))
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Json<Queue>> {
    with_depth(&server, server.engine.queues().named(&name).await?).await.map(Json)
}

async fn save(
    State(server): State<Shared>,
    Path(name): Path<String>,
    JsonBody(body): JsonBody<Value>,
) -> ApiResult<(StatusCode, Json<Queue>)> {
    let settings =
        QueueSettings::from_value(&body).map_err(|message| ApiError::bad_request("InvalidQueue", message))?;
    let status = if server.engine.queues().save(&name, settings).await? { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, read(State(server), Path(name)).await?))
}

#[derive(Deserialize)]
struct DeleteQuery {
    #[serde(default)]
    force: bool,
}

async fn delete(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(query): Query<DeleteQuery>,
) -> ApiResult<StatusCode> {
    server.engine.queues().delete(&name, query.force).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn requeue(
    State(server): State<Shared>,
    Path(name): Path<String>,
    JsonBody(Requeue { sequence_number }): JsonBody<Requeue>,
) -> ApiResult<Json<Requeued>> {
    let queue = server.engine.queues().named(&name).await?;
    match (server.engine.store().requeue(queue.id, sequence_number.map(MessageId)).await?, sequence_number) {
        (0, Some(number)) => Err(no_message(format!("The queue has no dead or deferred message {number}."))),
        (requeued, _) => Ok(Json(Requeued { requeued })),
    }
}

/// The query string takes a message's properties, such as `messageId`, as the `sendMessage` action names them.
async fn send(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(properties): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<(StatusCode, Json<Sent>)> {
    let body = server.callers.read_body(body, BodyLimit::fixed(LARGEST_MESSAGE)).await?;
    let properties = expr::Value::object(properties.into_iter().map(|(name, value)| (name, value.into())));
    let (letter, timing) = connectors::read_message(&properties)
        .map_err(|failure| ApiError::bad_request("InvalidMessage", failure.message))?;
    let letter = Letter { content_type: header(&headers, "content-type").map(str::to_owned), body, ..letter };
    server.engine.queues().send(&name, &letter, timing).await?;
    Ok((StatusCode::CREATED, Json(Sent { message_id: letter.id })))
}

#[derive(Deserialize)]
struct BrowseQuery {
    #[serde(default)]
    state: MessageState,
}

async fn browse(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(BrowseQuery { state }): Query<BrowseQuery>,
    paging: Paging,
    headers: HeaderMap,
) -> ApiResult<Response> {
    // A page may ask about a queue that someone has just deleted.
    refusable(&headers, messages(&server, &name, state, &paging).await)
}

async fn messages(server: &Shared, name: &str, state: MessageState, paging: &Paging) -> ApiResult<List<Message>> {
    let (engine, store) = (&server.engine, server.engine.store());
    let state = match state {
        MessageState::Active => store::MessageState::Active,
        MessageState::Locked => store::MessageState::Locked,
        MessageState::Scheduled => store::MessageState::Scheduled,
        MessageState::Deferred => store::MessageState::Deferred,
        MessageState::DeadLettered => store::MessageState::DeadLettered,
    };
    let after = paging.token::<Position>()?.map(|position| (position.0, position.1));
    let mut browse = Browse { queue: engine.queues().named(name).await?.id, state, after, limit: 0 };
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
            messages.push(present::queued_message(engine.queues().open(message)?, holder));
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
        Ok(connectors::show_message(&server.engine.queues().open(message)?))
    };
    refusable(&headers, found.await)
}

async fn discard(State(server): State<Shared>, Path((name, number)): Path<(String, i64)>) -> ApiResult<StatusCode> {
    let queue = server.engine.queues().named(&name).await?;
    if server.engine.store().discard_message(queue.id, MessageId(number)).await? {
        return Ok(StatusCode::NO_CONTENT);
    }
    Err(no_message(format!("The queue has no message {number}, or a run holds it.")))
}

fn no_message(message: String) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "MessageNotFound", message)
}
