use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use store::*;
use wdl::Status;

pub const LEASE: Duration = Duration::from_secs(600);

/// A new database's URL, when the suite runs on PostgreSQL: `scripts/postgres with cargo test ...`.
pub async fn new_database() -> Option<String> {
    let server = std::env::var("MILLRACE_TEST_DATABASE").ok()?;
    let name = format!("test_{}", fastrand::u64(..));
    let mut connection = PgConnection::connect(&server).await.unwrap();
    sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
    Some(format!("{}/{name}", server.rsplit_once('/')?.0))
}

pub async fn open(database: Option<&str>, folder: &std::path::Path) -> Arc<dyn Store> {
    match database {
        Some(url) => Arc::new(PostgresStore::open(url, LEASE).await.unwrap()),
        None => Arc::new(SqliteStore::open(folder).await.unwrap()),
    }
}

/// A store with one published workflow and one worker.
pub struct Fixture {
    pub store: Arc<dyn Store>,
    pub workflow: Workflow,
    pub worker: WorkerId,
    pub ids: RunIds,
    pub folder: tempfile::TempDir,
}

impl Fixture {
    pub async fn new() -> Self {
        Self::on(new_database().await).await
    }

    pub async fn on(database: Option<String>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = open(database.as_deref(), folder.path()).await;
        assert!(store.save_workflows(&[change("orders", None, "first")], &Alongside::default()).await.unwrap());
        let workflow = store.workflows().await.unwrap().remove(0);
        let worker = store.register_worker("one", LEASE).await.unwrap();
        Self { store, workflow, worker, ids: RunIds::new(worker), folder }
    }

    pub fn held(&self) -> RunState {
        RunState::Held { worker: self.worker, waiting_for: None }
    }

    pub fn new_run(&self, state: RunState) -> RunWrite {
        let now = Timestamp::now();
        let new_run = NewRun {
            version: self.workflow.version.unwrap(),
            started_at: now,
            tracking_id: None,
            is_test: false,
            trigger: "manual".into(),
            scheduled_at: None,
            caller: None,
            resubmission: None,
        };
        RunWrite {
            author: Author::Creator(Box::new(new_run)),
            ..self.update(self.ids.next(now), Fence::default(), 0, Some(state))
        }
    }

    pub fn update(&self, run: RunId, fence: Fence, sequence: u32, state: Option<RunState>) -> RunWrite {
        RunWrite {
            run,
            workflow: self.workflow.id,
            author: Author::Owner(fence),
            entries: vec![Entry { sequence, is_snapshot: false, records: vec![sequence as u8] }],
            blobs: Vec::new(),
            tracked: Vec::new(),
            consumed: Vec::new(),
            state,
            home: None,
        }
    }

    pub async fn write(&self, write: RunWrite) -> Committed {
        self.store.commit(Arc::new(Commit { runs: vec![write], ..Commit::default() })).await.unwrap()
    }

    pub async fn start(&self, state: RunState) -> RunId {
        let write = self.new_run(state);
        let run = write.run;
        assert!(matches!(self.write(write).await, Committed::Done { refused } if refused.is_empty()));
        run
    }

    pub async fn claim(&self) -> Vec<Claim> {
        self.store.claim(&Claimant::new(self.worker, 100)).await.unwrap()
    }

    pub async fn heartbeat(&self, worker: WorkerId) -> Orders {
        self.store.heartbeat(worker, LEASE, Vitals::default()).await.unwrap()
    }

    pub async fn run(&self, run: RunId) -> Run {
        self.store.run(run).await.unwrap().unwrap()
    }
}

pub fn ended(status: Status) -> RunState {
    RunState::Ended(Ending { status, started_at: Timestamp::now(), ended_at: Timestamp::now(), cause: None })
}

pub fn change(name: &str, expected: Option<VersionId>, source: &str) -> WorkflowChange {
    WorkflowChange {
        identity: Identity { name: name.into(), public_id: format!("id of {name}"), access_keys: vec![1] },
        expected,
        origin: Origin::Api,
        enabled: true,
        max_runs: None,
        version: Some(NewVersion { source: source.into(), parameters: vec![], author: "admin".into(), comment: None }),
        pinned: Vec::new(),
    }
}
