//! One task takes whatever commits are queued and makes them one transaction. There is no timer: the commits that
//! arrive during one sync are the next batch.

use std::collections::HashMap;
use std::sync::Arc;

use sqlx::SqliteConnection;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{admission, begin, id_list, rollup, run_writes, triggers};
use crate::changes::Announcer;
use crate::{Author, Change, Commit, Committed, Error, Fence, Result, RunId, RunState, RunWrite, Signal};

const MOST_COMMITS: usize = 1024;

type Request = (Arc<Commit>, oneshot::Sender<Result<Committed>>);

pub struct GroupCommit {
    requests: mpsc::UnboundedSender<Request>,
}

impl GroupCommit {
    pub fn start(writer: Arc<Mutex<SqliteConnection>>, changes: Announcer) -> Self {
        let (requests, queue) = mpsc::unbounded_channel();
        tokio::spawn(serve(writer, queue, changes));
        Self { requests }
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> Result<Committed> {
        let stopped = || Error::Commit("the writer has stopped".to_owned());
        let (reply, answer) = oneshot::channel();
        self.requests.send((commit, reply)).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

async fn serve(writer: Arc<Mutex<SqliteConnection>>, mut queue: mpsc::UnboundedReceiver<Request>, changes: Announcer) {
    let mut requests = Vec::new();
    while queue.recv_many(&mut requests, MOST_COMMITS).await > 0 {
        let commits: Vec<&Commit> = requests.iter().map(|(commit, _)| &**commit).collect();
        let outcomes = write(&mut *writer.lock().await, &commits).await;
        if commits.iter().any(|commit| !commit.runs.is_empty()) {
            changes.announce(Change::Runs);
        }
        if commits.iter().any(|commit| commit.trigger.is_some()) {
            changes.announce(Change::Triggers);
        }
        for (position, (_, reply)) in requests.drain(..).enumerate() {
            let outcome = match &outcomes {
                Ok(outcomes) => Ok(outcomes[position].clone()),
                Err(error) => Err(Error::Commit(error.to_string())),
            };
            // A caller that has gone needs no answer.
            let _ = reply.send(outcome);
        }
    }
}

async fn write(connection: &mut SqliteConnection, commits: &[&Commit]) -> Result<Vec<Committed>> {
    let mut transaction = begin(connection).await?;
    let mut batch = Batch { fences: fences(&mut transaction, commits).await?, ..Batch::default() };
    let mut outcomes = Vec::with_capacity(commits.len());
    for commit in commits {
        outcomes.push(batch.accept(&mut transaction, commit).await?);
    }
    let woke = run_writes::apply(&mut transaction, &batch.writes, &batch.signals).await?;
    rollup::record(&mut transaction, &batch.writes).await?;
    transaction.commit().await?;

    for outcome in &mut outcomes {
        if let Committed::Done { wakes, .. } = outcome {
            *wakes = woke;
        }
    }
    Ok(outcomes)
}

/// The writes that have passed their checks, and what later checks must know of them before they are in the tables.
#[derive(Default)]
struct Batch<'a> {
    writes: Vec<&'a RunWrite>,
    signals: Vec<&'a Signal>,
    fences: HashMap<RunId, Fence>,
    resubmit_keys: HashMap<&'a str, RunId>,
    queues: admission::Queues,
}

impl<'a> Batch<'a> {
    async fn accept(&mut self, connection: &mut SqliteConnection, commit: &'a Commit) -> Result<Committed> {
        for write in &commit.runs {
            if matches!(write.author, Author::Owner(fence) if self.fences.get(&write.run) != Some(&fence)) {
                return Ok(Committed::Stale);
            }
            if let Some(key) = resubmit_key(write)
                && let Some(first) = self.resubmitted_with(connection, key).await?
            {
                return Ok(Committed::Repeated(first));
            }
        }
        if let Some(run) = commit.unless_handled
            && self.is_handled(connection, run).await?
        {
            return Ok(Committed::Stale);
        }
        if let Some(trigger) = &commit.trigger
            && !triggers::apply(connection, trigger).await?
        {
            return Ok(Committed::Stale);
        }

        let mut refused = Vec::new();
        for write in &commit.runs {
            if let Some(RunState::Queued { max_waiting, if_refused }) = &write.state
                && !self.queues.join(connection, write.workflow, *max_waiting).await?
            {
                refused.push(write.run);
                self.signals.extend(if_refused);
                continue;
            }
            self.resubmit_keys.extend(resubmit_key(write).map(|key| (key, write.run)));
            self.writes.push(write);
        }
        self.signals.extend(&commit.signals);
        Ok(Committed::Done { refused, wakes: false })
    }

    async fn is_handled(&self, connection: &mut SqliteConnection, run: RunId) -> Result<bool> {
        let mut resubmissions = self.writes.iter().filter_map(|write| write.new_run()?.resubmission.as_ref());
        if resubmissions.any(|resubmission| resubmission.parent == run) {
            return Ok(true);
        }
        let query = sqlx::query_scalar("SELECT count(disposition) FROM runs WHERE run_id = ?").bind(run.0);
        Ok(query.fetch_one(connection).await?)
    }

    async fn resubmitted_with(&self, connection: &mut SqliteConnection, key: &str) -> Result<Option<RunId>> {
        match self.resubmit_keys.get(key) {
            Some(run) => Ok(Some(*run)),
            None => super::runs::resubmitted_with(connection, key).await,
        }
    }
}

fn resubmit_key(write: &RunWrite) -> Option<&str> {
    write.new_run()?.resubmission.as_ref()?.key.as_deref()
}

/// The current fence of each run that some commit claims to own, if it has an owner at all.
async fn fences(connection: &mut SqliteConnection, commits: &[&Commit]) -> Result<HashMap<RunId, Fence>> {
    let writes = commits.iter().flat_map(|commit| &commit.runs);
    let owned: Vec<i64> = writes.filter(|write| write.new_run().is_none()).map(|write| write.run.0).collect();
    if owned.is_empty() {
        return Ok(HashMap::new());
    }
    let rows: Vec<(i64, i64)> = sqlx::query_as(
        "SELECT run_id, fence FROM open_runs WHERE run_id IN (SELECT value FROM json_each(?)) AND worker_id IS NOT NULL",
    )
    .bind(id_list(owned))
    .fetch_all(connection)
    .await?;
    Ok(rows.into_iter().map(|(run, fence)| (RunId(run), Fence(fence))).collect())
}
