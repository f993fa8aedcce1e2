//! One task takes whatever commits are queued and makes them one transaction. There is no timer: the commits that
//! arrive during one sync are the next batch.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::batches::Batches;
use super::workers::{ACTIVE, WORKING};
use super::{AMONG_IDS, BY_ID, Write, Writer, admission, closing, id_list, query, query_as, run_writes};
use super::{health, message_writes, receipts, runs, set_aside, signals, tickets, triggers, unsubscribes};
use crate::{Author, Change, Commit, Committed, Error, Fence, Handling, Result, RunId, RunState, RunWrite, Signal};
use crate::{PendingEntry, QueueChange, Take, TicketWrite, Unsubscribe, WorkerId};

type Request = (Arc<Commit>, Requester);

struct Requester {
    reply: oneshot::Sender<Result<Committed>>,
    audit_entry: Option<PendingEntry>,
}

pub struct GroupCommit {
    requests: mpsc::UnboundedSender<Request>,
}

impl GroupCommit {
    pub fn start(writer: Writer) -> Self {
        let (requests, queue) = mpsc::unbounded_channel();
        tokio::spawn(serve(writer, Batches::new(queue)));
        Self { requests }
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> Result<Committed> {
        let stopped = || Error::Commit("the writer has stopped".to_owned());
        let (reply, answer) = oneshot::channel();
        let requester = Requester { reply, audit_entry: PendingEntry::current() };
        self.requests.send((commit, requester)).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

async fn serve(writer: Writer, mut batches: Batches<Requester>) {
    let mut requests = Vec::new();
    while batches.next(&mut requests).await {
        let (outcomes, is_shared) = (health::watched(&writer, transact(&writer, &requests)).await, requests.len() > 1);
        if let Err(error) = &outcomes {
            writer.note_failure(error);
        }
        for (position, request) in requests.drain(..).enumerate() {
            let outcome = match &outcomes {
                Ok(outcomes) => Ok(outcomes[position].clone()),
                // One commit that the database refuses must not take the others with it.
                Err(Error::Database(sqlx::Error::Database(_))) if is_shared => {
                    transact(&writer, std::slice::from_ref(&request)).await.map(|mut outcomes| outcomes.remove(0))
                }
                Err(error) => Err(Error::Commit(error.to_string())),
            };
            // A caller that has gone needs no answer.
            let _ = request.1.reply.send(outcome);
        }
    }
}

async fn transact(writer: &Writer, requests: &[Request]) -> Result<Vec<Committed>> {
    let commits: Vec<&Commit> = requests.iter().map(|(commit, _)| &**commit).collect();
    let mut write = writer.begin_for_runs().await?;
    let mut batch = Batch::for_commits(&mut write, &commits).await?;
    let mut outcomes = Vec::with_capacity(commits.len());
    for (commit, requester) in requests {
        let outcome = batch.accept(&mut write, commit).await?;
        if let (Committed::Done { .. }, Some(entry)) = (&outcome, &requester.audit_entry) {
            write.audit(entry.clone());
        }
        outcomes.push(outcome);
    }
    batch.apply(&mut write).await?;
    write.commit().await?;
    Ok(outcomes)
}

/// The writes that have passed their checks, and what later checks must know of them before they are in the tables.
#[derive(Default)]
struct Batch<'a> {
    runs: Vec<&'a RunWrite>,
    signals: Vec<&'a Signal>,
    cascades: Vec<&'a Signal>,
    tickets: Vec<&'a TicketWrite>,
    queue_changes: Vec<&'a QueueChange>,
    unsubscribes: Vec<&'a Unsubscribe>,
    owned: HashMap<RunId, Owned>,
    working: Vec<WorkerId>,
    has_active_worker: bool,
    resubmit_keys: HashMap<&'a str, RunId>,
    queues: admission::Queues,
}

struct Owned {
    fence: Fence,
    has_crashed: bool,
}

impl<'a> Batch<'a> {
    /// Reads, in one round trip, the workers that are working and the fence of each run that some commit claims to own.
    async fn for_commits(write: &mut Write, commits: &[&Commit]) -> Result<Self> {
        let runs = commits.iter().flat_map(|commit| &commit.runs);
        let claimed: Vec<i64> = runs.filter(|run| run.new_run().is_none()).map(|run| run.run.0).collect();
        if claimed.is_empty() && commits.iter().all(|commit| relied_on(commit).next().is_none()) {
            return Ok(Self::default());
        }
        let select = query_as::<(i64, Option<i64>, bool)>(format!(
            "SELECT run_id, fence, crashes > 0 FROM open_runs {BY_ID} WHERE run_id {AMONG_IDS} AND worker_id IS NOT NULL
             UNION ALL SELECT worker_id, NULL, {ACTIVE} FROM workers WHERE {WORKING}"
        ));
        let (select, mut batch) = (select.bind(id_list(claimed)), Self::default());
        for row in select.fetch_all(write.db()).await? {
            match row {
                (run, Some(fence), has_crashed) => {
                    _ = batch.owned.insert(RunId(run), Owned { fence: Fence(fence), has_crashed })
                }
                (worker, None, is_active) => {
                    batch.working.push(WorkerId(worker));
                    batch.has_active_worker |= is_active;
                }
            }
        }
        Ok(batch)
    }

    async fn accept(&mut self, write: &mut Write, commit: &'a Commit) -> Result<Committed> {
        if relied_on(commit).any(|worker| !self.working.contains(&worker)) {
            return Ok(Committed::Stale);
        }
        for run in &commit.runs {
            if matches!(run.author, Author::Owner(fence) if self.owned.get(&run.run).is_none_or(|it| it.fence != fence))
            {
                return Ok(Committed::Stale);
            }
            if let Some(key) = resubmit_key(run)
                && let Some(first) = self.resubmitted_with(write, key).await?
            {
                return Ok(Committed::Repeated(first));
            }
        }
        for expected in &commit.expected {
            if self.handling(write, expected.run).await? != Some(*expected) {
                return Ok(Committed::Stale);
            }
        }
        if !has_what_it_refers_to(write, commit).await? {
            return Ok(Committed::Stale);
        }
        let takes: Vec<&Take> = takes(commit).collect();
        if !takes.is_empty() && !message_writes::are_there(write, &takes).await? {
            return Ok(Committed::Stale);
        }
        if let Some(receipt) = &commit.receipt
            && !receipts::add(write, receipt).await?
        {
            return Ok(Committed::Stale);
        }
        if let Some(trigger) = &commit.trigger
            && !triggers::apply(write, trigger).await?
        {
            return Ok(Committed::Stale);
        }
        if !takes.is_empty() {
            message_writes::take(write, &takes).await?;
        }

        let mut refused = Vec::new();
        for run in &commit.runs {
            if let Some(RunState::Queued { max_waiting, if_refused }) = &run.state
                && !self.queues.join(write, run.workflow, *max_waiting).await?
            {
                refused.push(run.run);
                self.signals.extend(if_refused);
                continue;
            }
            self.resubmit_keys.extend(resubmit_key(run).map(|key| (key, run.run)));
            self.runs.push(run);
        }
        self.signals.extend(&commit.signals);
        self.cascades.extend(&commit.cascades);
        if let Some(run) = &commit.tickets {
            if run.max_waiting.is_none() || self.queues.join(write, run.workflow, run.max_waiting).await? {
                self.tickets.push(run);
            } else {
                refused.push(run.run);
            }
        }
        self.queue_changes.extend(&commit.queue_changes);
        self.unsubscribes.extend(&commit.unsubscribes);
        Ok(Committed::Done { refused })
    }

    /// Signals and grants come after the runs' own writes, so that they wake a run which has just been released.
    async fn apply(&self, write: &mut Write) -> Result<()> {
        let by_runs = self.runs.iter().flat_map(|run| &run.consumed);
        signals::consume(write, by_runs.chain(self.tickets.iter().flat_map(|run| &run.consumed)).copied().collect())
            .await?;
        if !self.runs.is_empty() {
            run_writes::apply(write, &self.runs).await?;
            self.clear_crashes(write).await?;
            write.note(Change::Runs);
        }
        signals::pass_to_new_children(write, &self.runs).await?;
        // First, so that a run hears of its cancellation before it hears the answer of a child that was cancelled too.
        signals::cascade(write, &self.cascades).await?;
        signals::send(write, &self.signals).await?;
        admission::apply_unrecorded(write, &self.tickets).await?;
        message_writes::apply(write, &self.queue_changes).await?;
        unsubscribes::add(write, &self.unsubscribes).await?;

        let mut gates = BTreeSet::new();
        for tickets in &self.tickets {
            gates.extend(tickets::apply(write, tickets).await?);
        }
        let recorded = self.runs.iter().filter(|run| run.new_run().is_none() && run.ending().is_some());
        let unrecorded = self.tickets.iter().filter(|run| run.is_last).map(|run| run.run.0);
        gates.extend(closing::forget(write, recorded.map(|run| run.run.0).chain(unrecorded).collect()).await?);
        gates.extend(set_aside::review(write, self.left_without_worker()).await?);
        tickets::grant_at(write, gates).await
    }

    /// The runs that are released while no worker would claim them.
    fn left_without_worker(&self) -> Vec<i64> {
        let is_released = |run: &RunWrite| matches!(run.state, Some(RunState::Released { .. }));
        let runs = self.runs.iter().filter(|run| !self.has_active_worker && is_released(run));
        runs.filter(|run| run.new_run().is_none() || self.tickets.iter().any(|tickets| tickets.run == run.run))
            .map(|run| run.run.0)
            .collect()
    }

    async fn clear_crashes(&self, write: &mut Write) -> Result<()> {
        let has_crashed = |run: RunId| self.owned.get(&run).is_some_and(|owned| owned.has_crashed);
        let cleared = self.runs.iter().filter(|run| run.is_progress() && has_crashed(run.run));
        let cleared: Vec<i64> = cleared.map(|run| run.run.0).collect();
        if !cleared.is_empty() {
            let clear = query(format!("UPDATE open_runs SET crashes = 0 WHERE run_id {AMONG_IDS}"));
            clear.bind(id_list(cleared)).execute(write.db()).await?;
        }
        Ok(())
    }

    /// None for a run that has expired, or that this batch resubmits.
    async fn handling(&self, write: &mut Write, run: RunId) -> Result<Option<Handling>> {
        let mut resubmissions = self.runs.iter().filter_map(|run| run.new_run()?.resubmission.as_ref());
        if resubmissions.any(|resubmission| resubmission.parent == run) {
            return Ok(None);
        }
        runs::handling(write.db(), run).await
    }

    async fn resubmitted_with(&self, write: &mut Write, key: &str) -> Result<Option<RunId>> {
        match self.resubmit_keys.get(key) {
            Some(run) => Ok(Some(*run)),
            None => runs::resubmitted_with(write.db(), key).await,
        }
    }
}

/// A resubmit refers to the large values of its parent, which may have expired since they were listed.
async fn has_what_it_refers_to(write: &mut Write, commit: &Commit) -> Result<bool> {
    let Some(first) = commit.runs.first().filter(|_| commit.runs.iter().all(|run| run.new_run().is_some())) else {
        return Ok(true);
    };
    let refers = first.blobs.iter().any(crate::Blob::is_reference);
    let Some(resubmission) = first.new_run().and_then(|run| run.resubmission.as_ref()).filter(|_| refers) else {
        return Ok(true);
    };
    let exists = super::scalar("SELECT count(*) > 0 FROM runs WHERE run_id = $1").bind(resubmission.parent.0);
    Ok(exists.fetch_one(write.db()).await?)
}

fn takes(commit: &Commit) -> impl Iterator<Item = &Take> {
    commit.takes.iter().chain(commit.trigger.iter().flat_map(|trigger| &trigger.takes))
}

fn resubmit_key(run: &RunWrite) -> Option<&str> {
    run.new_run()?.resubmission.as_ref()?.key.as_deref()
}

/// The workers to which a commit entrusts something that has no fence yet.
fn relied_on(commit: &Commit) -> impl Iterator<Item = WorkerId> {
    let new_runs = commit.runs.iter().filter(|run| run.new_run().is_some());
    let holders = new_runs.filter_map(|run| match run.state {
        Some(RunState::Held { worker, .. }) => Some(worker),
        _ => run.home,
    });
    holders
        .chain(takes(commit).filter_map(|take| take.unrecorded_on))
        .chain(commit.tickets.as_ref().and_then(|tickets| tickets.unrecorded_on))
}
