use std::collections::BTreeMap;

use api::List;
use api::queue::{Holder, Message, MessageState, QUEUES, Queue, Requeue, Requeued, Sent};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::NoContent;
use connectors::Receivers;
use engine::queues::{LARGEST_MESSAGE, Letter};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{Browse, MessageId};
use wdl::queue::QueueSettings;

use super::{Route, refusable};
use crate::http::idempotency::{Keyed, KeyedRequest};
use crate::http::media::{MessageBody, RawBody};
use crate::http::permission::{Operate, ReadPayloads, View};
use crate::http::reply::{Created, Reply, Saved};
use crate::http::{
    ApiError, ApiResult, BodyLimit, Caller, Conditional, Description, Input, JsonBody, JsonObject, Paging, Shared,
    Tagged,
};
use crate::http::{etag_header, header, present};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(QUEUES, View, "List the queues and subscriptions", list),
        Route::get("/queues/{queue}", View, "Read a queue's depth and settings", read),
        Route::put("/queues/{queue}", Operate, "Save a queue", save),
        Route::delete("/queues/{queue}", Operate, "Delete a queue", delete),
        Route::post("/queues/{queue}/requeue", Operate, "Requeue dead letters", requeue),
        Route::get("/queues/{queue}/messages", ReadPayloads, "List a queue's messages", browse),
        // Like a call to a trigger, this is how work arrives, and too frequent for the audit log.
        Route::post("/queues/{queue}/messages", Operate, "Send a message", send).audited(false).own_idempotency(),
        Route::get("/queues/{queue}/messages/{number}", ReadPayloads, "Read a message without taking it", read_message),
        Route::delete("/queues/{queue}/messages/{number}", Operate, "Delete a message", discard),
    ]
}

async fn with_depth(
    server: &Shared,
    queue: &store::Queue,
    all: &[store::Queue],
    receivers: &Receivers,
) -> ApiResult<Queue> {
    let depth = server.store.queue_depth(queue.id).await?;
    let problem = receivers.unreceived(queue, &depth, all);
    Ok(present::queue(queue.clone(), depth, problem))
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<List<Queue>>> {
    let (all, receivers, mut value) = (server.store.queues().await?, Receivers::of(&server.engine.worker), Vec::new());
    for queue in &all {
        value.push(with_depth(&server, queue, &all, &receivers).await?);
    }
    Ok(Json(List { value, next_link: None }))
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Tagged<Queue>> {
    let (queue, all) = (server.engine.queues.named(&name).await?, server.store.queues().await?);
    let shown = with_depth(&server, &queue, &all, &Receivers::of(&server.engine.worker)).await?;
    Ok((etag_header(&queue.etag()), Json(shown)))
}

async fn save(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
    JsonBody(JsonObject(body)): JsonBody<JsonObject>,
) -> ApiResult<Saved<Tagged<Queue>>> {
    let settings =
        QueueSettings::from_value(&body).map_err(|message| ApiError::bad_request("InvalidQueue", message))?;
    let is_new = server.engine.queues.save(&name, settings, &precondition).await?;
    Ok(Saved { is_new, reply: read(State(server), Path(name)).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DeleteQuery {
    /// Deletes its messages too, but refuses with 412 if one has a higher sequence number than this.
    up_to: Option<i64>,
    /// With true, even one that has messages.
    #[serde(default)]
    force: bool,
}

async fn delete(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(query): Query<DeleteQuery>,
    Conditional(precondition): Conditional,
) -> ApiResult<NoContent> {
    let newest = MessageId(query.up_to.unwrap_or(if query.force { i64::MAX } else { 0 }));
    if server.engine.queues.delete(&name, newest, &precondition).await? {
        Ok(NoContent)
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
    let queue = server.engine.queues.named(&name).await?;
    match (server.store.requeue(queue.id, sequence_number.map(MessageId), &precondition).await?, sequence_number) {
        (0, Some(number)) => Err(no_message(format!("The queue has no dead or deferred message {number}."))),
        (requeued, _) => Ok(Json(Requeued { requeued })),
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct MessageProperties(BTreeMap<String, String>);

impl Input for Query<MessageProperties> {
    fn describe(description: &mut Description) {
        let meaning = "Each of the message's properties, such as messageId, as the sendMessage action names them";
        description.parameter("query", "properties", meaning, json!({"type": "object"}));
    }
}

async fn send(
    State(server): State<Shared>,
    Path(name): Path<String>,
    Query(MessageProperties(properties)): Query<MessageProperties>,
    caller: Caller,
    head: Parts,
    RawBody(_, body): RawBody<MessageBody>,
) -> ApiResult<Keyed<Created<Json<Sent>>>> {
    let body = server.callers.read_body(body, BodyLimit::fixed(LARGEST_MESSAGE)).await?;
    let keyed = KeyedRequest::of(&server, &caller, &head, &body);
    let properties = expr::Value::object(properties.into_iter().map(|(name, value)| (name, value.into())));
    let (letter, timing) = connectors::read_message(&properties)
        .map_err(|failure| ApiError::bad_request("InvalidMessage", failure.message))?;
    let letter = Letter { content_type: header(&head.headers, "content-type").map(str::to_owned), body, ..letter };
    let sent = || Created(Json(Sent { message_id: letter.id.clone() }));
    let Some(keyed) = keyed else {
        server.engine.queues.send(&name, &letter, timing, None).await?;
        return Ok(Keyed::First(sent()));
    };
    let (receipt, _) = keyed.answered(Reply::<Operate>::respond(sent(), caller.role)).await?;
    while !server.engine.queues.send(&name, &letter, timing, Some(receipt.clone())).await? {
        if let Some(answer) = keyed.first_answer(&server).await? {
            return Ok(Keyed::Repeat(answer));
        }
    }
    Ok(Keyed::First(sent()))
}

#[derive(Deserialize, JsonSchema)]
struct BrowseQuery {
    /// active unless given; or locked, scheduled, deferred or deadLettered.
    #[serde(default)]
    state: MessageState,
    /// oldest unless given, or newest: which come first.
    #[serde(default)]
    order: Order,
    /// The sequence number to start at, or else the nearest one after it.
    from: Option<i64>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
enum Order {
    #[default]
    Oldest,
    Newest,
}

async fn browse(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<BrowseQuery>,
    paging: Paging,
    headers: HeaderMap,
) -> ApiResult<Json<List<Message>>> {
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
    let (engine, store) = (&server.engine, &server.store);
    let state = match query.state {
        MessageState::Active => store::MessageState::Active,
        MessageState::Locked => store::MessageState::Locked,
        MessageState::Scheduled => store::MessageState::Scheduled,
        MessageState::Deferred => store::MessageState::Deferred,
        MessageState::DeadLettered => store::MessageState::DeadLettered,
    };
    let (queue, newest_first) = (engine.queues.named(name).await?.id, query.order == Order::Newest);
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
            messages.push(present::queued_message(engine.queues.open(message)?, holder, caller.sight()));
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

#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
struct WholeMessage(#[schemars(with = "serde_json::Value")] expr::Value);

async fn read_message(
    State(server): State<Shared>,
    caller: Caller,
    Path((name, number)): Path<(String, i64)>,
    headers: HeaderMap,
) -> ApiResult<Json<WholeMessage>> {
    let found = async {
        let queue = server.engine.queues.named(&name).await?;
        let message = server.store.message(MessageId(number)).await?.filter(|found| found.queue == queue.id);
        let message = message.ok_or_else(|| no_message(format!("The message {number} has left the queue.")))?;
        if message.is_hidden {
            let reason = "The message was sent with secured inputs, so it isn't shown.";
            return Err(ApiError::new(StatusCode::CONFLICT, "SecuredMessage", reason));
        }
        Ok(connectors::show_message(&server.engine.queues.open(message)?).shown(caller.sight()).unwrap_or_default())
    };
    refusable(&headers, found.await.map(WholeMessage))
}

async fn discard(
    State(server): State<Shared>,
    Path((name, number)): Path<(String, i64)>,
    Conditional(precondition): Conditional,
) -> ApiResult<NoContent> {
    let queue = server.engine.queues.named(&name).await?;
    if server.store.discard_message(queue.id, MessageId(number), &precondition).await? {
        return Ok(NoContent);
    }
    Err(no_message(format!("The queue has no message {number}, or a run holds it.")))
}

fn no_message(message: String) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "MessageNotFound", message)
}
