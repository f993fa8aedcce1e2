//! What the connectors of file stores share: watching a folder, firing once for each file, and actions that are safe
//! to repeat. A member provides a [`FileStore`], and maps its operations onto the functions here.
//!
//! Every call may be made again, after a crash or in a resubmit, and the folder may have changed in between. So a file
//! is told from a namesake by its [`stamp`], and a run has a [`memory`] of the files that it has met.

pub mod archive;
pub mod error;
pub mod growth;
pub mod memory;
pub mod path;
pub mod reading;
pub mod removal;
mod spelling;
pub mod stamp;
pub mod store;
mod tail;
pub mod trigger;
pub mod writing;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use engine::Services;
use engine::connector::{Call, Outcome, Reply};
use expr::{Failure, Value};

use self::error::Result;
use self::memory::Memory;
use self::path::FilePath;
use self::spelling::Spellings;
use self::store::FileStore;
use crate::heavy;

const SIZE_SETTING: &str = "FILE_SIZE_LIMIT_MB";
const DEFAULT_MEGABYTES: u32 = 100;

/// A member's [`crate::connector::Connector::Client`].
pub trait Client: Send + Sync + 'static {
    type Store: FileStore;

    /// Opens the store for one call. It may block.
    fn open(&self) -> Result<Self::Store>;

    fn services(&self) -> &Services;
}

/// One call, with its store open. All of it blocks.
pub struct Task<'a> {
    services: &'a Services,
    pub call: &'a Call,
    store: &'a dyn FileStore,
    pub memory: Memory<'a>,
    pub spellings: Spellings,
}

/// How far an action has come.
pub enum Step {
    /// With the action's `code` and `body`.
    Done(&'static str, Option<Value>),
    /// Put this on disk, and call again with it.
    Record(Value),
    /// Call again with this much room in the memory budget.
    MakeRoom(usize),
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new("InternalError", error.to_string()))?
}

fn with_task<C: Client, T>(client: &C, call: &Call, work: impl FnOnce(Task, &C::Store) -> Result<T>) -> Result<T> {
    let store = &client.open()?;
    let (memory, spellings) = (Memory::new(call, store), Spellings::default());
    work(Task { services: client.services(), call, store, memory, spellings }, store)
}

/// Takes an action's next step on a thread that may block. A wait for room in the memory budget holds no thread.
pub async fn act<C: Client>(
    client: Arc<C>,
    call: Call,
    action: impl Fn(&mut Task, &C::Store) -> Result<Step> + Send + Sync + 'static,
) -> Result<Outcome> {
    let shared = Arc::new((client, call, action));
    loop {
        let own = shared.clone();
        let step = move || with_task(&*own.0, &own.1, |mut task, store| conclude(own.2(&mut task, store), task));
        match blocking(step).await? {
            Break(outcome) => return Ok(outcome),
            Continue(size) => shared.1.room.grow_to(size).await?,
        }
    }
}

fn conclude(step: Result<Step>, task: Task) -> Result<ControlFlow<Outcome, usize>> {
    let noted = |reply| Break(Outcome::Noted { reply, notes: task.memory.into_notes() });
    Ok(match step {
        Ok(Step::Done(code, body)) => noted(Reply { code: code.into(), ..Reply::ok(body) }),
        Ok(Step::Record(state)) => Break(Outcome::Pending { state, after: Duration::ZERO }),
        Ok(Step::MakeRoom(size)) => Continue(size),
        Err(failure) if failure.error_code == growth::INCOMPLETE => noted(failure.into()),
        Err(failure) => return Err(failure),
    })
}

impl Step {
    fn giving(body: Value) -> Self {
        Self::Done("OK", Some(body))
    }

    pub const OK: Self = Self::Done("OK", None);
}

impl Task<'_> {
    /// A path as the store spells it.
    pub fn path(&self, given: &str) -> Result<FilePath> {
        self.spellings.find(self.store, &FilePath::parse(given)?)
    }

    /// The path of a file that the run may know though it is gone, and must not take a later namesake for.
    fn source_path(&mut self, given: &str) -> Result<FilePath> {
        let given = FilePath::parse(given)?;
        if self.store.is_exact(&given) {
            return Ok(given);
        }
        if let Some(known) = self.memory.spelling_of(&given) {
            return Ok(known);
        }
        let found = self.spellings.find(self.store, &given)?;
        self.memory.remember_spelling(&given, &found);
        Ok(found)
    }

    /// The call's idempotency key, which is the same each time that it is made.
    pub fn key(&self) -> &str {
        self.call.origin.run.as_ref().map_or("", |run| &run.idempotency_key)
    }

    /// The most bytes of one file that are read into memory.
    fn size_limit(&self) -> Result<u64> {
        Ok(u64::from(heavy::limit(&self.call.app_settings, SIZE_SETTING, DEFAULT_MEGABYTES)?) << 20)
    }
}

fn number(count: u64) -> Value {
    Value::Integer(count.try_into().unwrap_or(i64::MAX))
}
