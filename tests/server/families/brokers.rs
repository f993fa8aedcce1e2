//! The suite of the brokers. Each test sends through the workflow `send`, and receives with `w`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{resubmit, serve};
use crate::harness::{Millrace, Mock, eventually, sequence, triggered_by, workflow};

/// An empty queue of a test's own, and its provider's words for the usual operations.
pub trait Member {
    const PROVIDER: &str;
    /// An expression, without its `@`, for the content of a run's message.
    const CONTENT: &str;

    /// `queue` is a name that no other test has.
    async fn start(queue: &'static str) -> Self;
    /// The connection's `parameterValues`.
    fn connection(&self) -> Value;

    fn send(&self, content: &str) -> Value;
    /// A trigger that starts a run for each message, and settles it.
    fn receive(&self) -> Value;
    /// A trigger that leaves its message for [`Self::complete`] or [`Self::abandon`].
    fn peek_lock(&self) -> Value;
    fn complete(&self) -> Value;
    fn abandon(&self) -> Value;
}

macro_rules! suite {
    ($member:ty) => {
        crate::families::tests!(brokers, $member:
            a_message_arrives_as_it_was_sent,
            an_abandoned_message_comes_again_and_a_completed_one_leaves_a_resubmit_nothing_to_settle,
            no_message_is_lost_through_kills
        );
    };
}
pub(crate) use suite;

async fn serve_with<M: Member>(broker: &M, receiver: Value) -> Millrace {
    let each = json!({"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Send": broker.send("@item()")}});
    serve(M::PROVIDER, broker.connection(), &[("send", workflow(sequence([("Each", each)]))), ("w", receiver)]).await
}

async fn send(server: &Millrace, messages: Value) {
    let run = server.invoke("send", &messages).await.run();
    assert_eq!(server.ended("send", &run).await["status"], "Succeeded");
}

/// Posts the message's content to `/work`.
fn work<M: Member>(mock: &Mock) -> Value {
    let mut action = mock.action("/work");
    action["inputs"]["body"] = json!({"content": format!("@{}", M::CONTENT)});
    action
}

fn worked_on(mock: &Mock) -> Vec<String> {
    let content = |body: &str| serde_json::from_str::<Value>(body).unwrap()["content"].to_string();
    mock.calls("/work").iter().map(|call| content(&call.body)).collect()
}

pub async fn a_message_arrives_as_it_was_sent<M: Member>() {
    let (broker, mock) = (M::start("family-sent").await, Mock::start().await);
    let server = serve_with(&broker, triggered_by(broker.receive(), sequence([("Work", work::<M>(&mock))]))).await;
    let messages = [json!("Zoë & <Co>\r\n"), json!({"id": 7, "lines": [null]})];
    send(&server, json!(messages)).await;
    assert_eq!(Vec::from_iter(server.ended_runs("w", 2).await.into_iter().map(|run| run.1)), ["Succeeded"; 2]);
    assert_eq!(BTreeSet::from_iter(worked_on(&mock)), messages.iter().map(Value::to_string).collect());
}

pub async fn an_abandoned_message_comes_again_and_a_completed_one_leaves_a_resubmit_nothing_to_settle<M: Member>() {
    let (broker, mock) = (M::start("family-settled").await, Mock::start().await);
    let mut actions = sequence([("Work", work::<M>(&mock)), ("Complete", broker.complete())]);
    actions["Abandon"] = broker.abandon();
    actions["Abandon"]["runAfter"] = json!({"Work": ["Failed"]});
    let server = serve_with(&broker, triggered_by(broker.peek_lock(), actions)).await;
    mock.answer("/work", 400);
    let held = mock.hold().await;
    send(&server, json!(["order"])).await;
    mock.called("/work").await;
    mock.answer("/work", 200);
    drop(held);
    let has_succeeded =
        async || server.ended_runs("w", 2).await.into_iter().next().filter(|(_, status)| status == "Succeeded");
    let (completing, _) = eventually("a run that completes the message", has_succeeded).await;
    assert_eq!(server.action("w", &completing, "Complete").await["code"], "OK");
    let again = resubmit(&server, &completing).await;
    assert_eq!(server.action("w", &again, "Complete").await["code"], "NothingToSettle");
}

pub async fn no_message_is_lost_through_kills<M: Member>() {
    const MANY: usize = 200;
    let (broker, mock) = (M::start("family-many").await, Mock::start().await);
    let mut trigger = broker.peek_lock();
    trigger["runtimeConfiguration"] = json!({"concurrency": {"runs": 10}});
    let receiver = triggered_by(trigger, sequence([("Work", work::<M>(&mock)), ("Complete", broker.complete())]));
    let mut server = serve_with(&broker, receiver).await;
    let (held, messages) = (mock.hold().await, Vec::from_iter((0..MANY).map(|number| json!(format!("m{number}")))));
    send(&server, json!(messages)).await;
    drop(held);
    let done = || BTreeSet::from_iter(worked_on(&mock));
    for count in [MANY / 4, MANY / 2] {
        eventually("messages", async || (done().len() >= count).then_some(())).await;
        server.kill();
        server.launch().await;
    }
    eventually("every message", async || (done().len() == MANY).then_some(())).await;
    assert_eq!(done(), messages.iter().map(Value::to_string).collect());
}
