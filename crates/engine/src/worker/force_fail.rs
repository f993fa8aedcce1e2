//! Ends a run that can't go on, which would otherwise hold its slots and keep its parent waiting, unseen.

use store::{Author, Cause, Commit, Ending, Fence, RunId, RunState, RunWrite};
use wdl::Status;

use super::{Worker, now};
use crate::Result;
use crate::journal::encode_signal;
use crate::record::{Answer, Signal};

pub async fn force_fail(worker: &Worker, run: RunId, fence: Fence, code: &str, message: &str) -> Result<()> {
    let row = worker.archive.run(run).await?;
    let workflow = &row.workflow_name;
    tracing::error!(%run, %workflow, error = message, "the run can't go on, and is set aside as failed");
    let cause = Cause { action: None, code: code.to_owned(), message: message.to_owned() };
    let ending = Ending { status: Status::Failed, started_at: row.started_at, ended_at: now(), cause: Some(cause) };
    worker.metrics.run_ended(&row.workflow_name, run, &ending);
    worker.live.local_locks.remove(run);
    let write = RunWrite {
        run,
        workflow: row.workflow,
        author: Author::Owner(fence),
        entries: Vec::new(),
        blobs: Vec::new(),
        tracked: Vec::new(),
        consumed: Vec::new(),
        state: Some(RunState::Ended(ending)),
        home: None,
    };
    let answer = Signal::ChildAnswered { child: run, answer: Answer::error(502, code, message) };
    let signals = row.caller.iter().map(|parent| encode_signal(parent.run, &answer, &worker.keyring)).collect();
    worker.commit(Commit { runs: vec![write], signals, ..Commit::default() }).await.map(drop)
}
