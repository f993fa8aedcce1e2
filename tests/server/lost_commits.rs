//! A worker whose connection to PostgreSQL breaks or goes silent at a commit, so that it can't see whether the write landed.

use serde_json::json;

use crate::harness::{Line, Loss, Millrace, Mock, Postgres, Sendable, eventually, sequence, workflow};

/// Its workflow makes two calls, and records the text `halfway` between them.
async fn worker_on(line: &Line, mock: &Mock) -> Millrace {
    let worker = Postgres::worker_at(&line.url, "w0").flags(&["--lease-time", "9s"]).launched().await;
    let mut first = mock.action("/first");
    first["trackedProperties"] = json!({"stage": "halfway"});
    worker.publish("w", &workflow(sequence([("First", first), ("Second", mock.action("/second"))]))).await;
    worker
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caller_is_told_truly_whether_its_run_was_accepted() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let line = Line::to(&postgres).await;
    let worker = worker_on(&line, &mock).await;
    let order = async |loss| {
        line.lose(loss, "order-17");
        let request = worker.http.post(worker.trigger_url("w").await).header("x-ms-client-tracking-id", "order-17");
        let reply = request.reply().await;
        assert!(line.has_been_cut());
        reply
    };

    order(Loss::Commit).await.expect(503);
    let run = order(Loss::Answer).await.expect(202).run();
    assert_eq!(worker.ended("w", &run).await["status"], "Succeeded");
    assert_eq!((worker.list("/runs").await.len(), mock.calls("/first").len()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_s_progress_is_recorded_once_and_no_call_is_repeated() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let line = Line::to(&postgres).await;
    let worker = worker_on(&line, &mock).await;
    for (runs, loss) in [(1, Loss::Commit), (2, Loss::Answer), (3, Loss::Silence)] {
        line.lose(loss, "halfway");
        let run = worker.invoke("w", &json!({})).await.expect(202).run();
        eventually("the second call", async || (mock.calls("/second").len() == runs).then_some(())).await;
        assert_eq!(worker.ended("w", &run).await["status"], "Succeeded", "{loss:?}");
        assert!(line.has_been_cut());
        assert_eq!((mock.calls("/first").len(), mock.calls("/second").len()), (runs, runs), "{loss:?}");
    }
    worker.logged("no answer in").await;
}
