//! The `FileSystem` service provider.
//!
//! Every call may be made again, after a crash or in a resubmit, and the folder may have changed in between. So a file
//! is told from a namesake by its [`stamp`], and a run has a [`memory`] of the files that it has met.

mod append;
mod archive;
mod error;
mod growth;
mod memory;
mod mount;
mod path;
mod reading;
mod removal;
mod spelling;
mod stamp;
mod tail;
mod trigger;
mod writers;
mod writing;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{Call, Operation, Outcome, Parameters, ProviderCall, Purpose, Reply};
use engine::triggers::PollStates;
use expr::{Failure, Value};

use self::error::Result;
use self::memory::Memory;
use self::mount::Mount;
pub use self::mount::{Folders, check_mount_path};
use self::path::FilePath;
use self::spelling::Spellings;
use crate::heavy;

const SIZE_SETTING: &str = "FILE_SIZE_LIMIT_MB";
const DEFAULT_MEGABYTES: u32 = 100;

pub struct FileSystem(Arc<Shared>);

/// What every call has.
struct Shared {
    folders: Folders,
    poll_states: OnceLock<PollStates>,
}

/// One call, with its folder open. All of it blocks.
struct Task<'a> {
    shared: &'a Shared,
    call: &'a Call,
    parameters: Parameters<'a>,
    mount: &'a Mount,
    memory: Memory<'a>,
    spellings: Spellings,
}

enum Step {
    /// With the action's `code` and `body`.
    Done(&'static str, Option<Value>),
    /// Put this on disk, and call again with it.
    Record(Value),
    /// Call again with this much room in the memory budget.
    MakeRoom(usize),
}

#[async_trait]
impl Operation for FileSystem {
    async fn call(&self, call: Call) -> Outcome {
        let shared = self.0.clone();
        let outcome = match call.purpose {
            Purpose::Poll => trigger::poll(shared, call).await,
            _ => act_with_room(shared, call).await,
        };
        outcome.unwrap_or_else(error::outcome)
    }

    fn attach_poll_states(&self, states: &PollStates) {
        _ = self.0.poll_states.set(states.clone());
    }

    async fn confirm(&self, call: Call) -> Outcome {
        let shared = self.0.clone();
        let confirm = |mut task: Task| {
            let reply = growth::check_all(&mut task).map_or_else(Reply::from, |()| Reply::succeeded(Value::Null));
            Ok(Outcome::Noted { reply, notes: task.memory.into_notes() })
        };
        blocking(move || with_task(&shared, &call, confirm)).await.unwrap_or_else(error::outcome)
    }

    async fn test(&self, connection: &Value) -> Result<String> {
        let (shared, connection) = (self.0.clone(), connection.clone());
        blocking(move || {
            let mount = shared.folders.open(Parameters::of_connection(&connection))?;
            let entries = mount.entries(&FilePath::default())?.len();
            Ok(format!("{} can be read. Files and folders in it: {entries}.", mount.root.display()))
        })
        .await
    }
}

impl FileSystem {
    pub fn new(folders: Folders) -> Self {
        Self(Arc::new(Shared { folders, poll_states: OnceLock::new() }))
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new("InternalError", error.to_string()))?
}

fn with_task<T>(shared: &Shared, call: &Call, work: impl FnOnce(Task) -> Result<T>) -> Result<T> {
    let provider = ProviderCall::of(&call.inputs);
    let mount = &shared.folders.open(provider.connection(call)?)?;
    let (memory, spellings) = (Memory::new(call, mount), Spellings::default());
    work(Task { shared, call, parameters: provider.parameters, mount, memory, spellings })
}

/// The wait for room holds no thread.
async fn act_with_room(shared: Arc<Shared>, call: Call) -> Result<Outcome> {
    let call = Arc::new(call);
    loop {
        let (shared, own_call) = (shared.clone(), call.clone());
        match blocking(move || with_task(&shared, &own_call, act)).await? {
            Break(outcome) => return Ok(outcome),
            Continue(size) => call.room.grow_to(size).await?,
        }
    }
}

fn act(mut task: Task) -> Result<ControlFlow<Outcome, usize>> {
    let operation = ProviderCall::of(&task.call.inputs).operation;
    let action = match operation.to_ascii_lowercase().as_str() {
        "getfilecontent" | "getfilecontentv2" => reading::content,
        "getfilemetadata" => reading::metadata,
        "listfolder" => reading::list,
        "createfile" => writing::create,
        "updatefile" => writing::update,
        "copyfile" => writing::copy,
        "appendfile" => append::append,
        "deletefile" => removal::delete,
        "renamefile" => removal::rename,
        "extractarchive" => archive::extract,
        _ => return Err(Failure::new("NotSupported", format!("The file system has no action '{operation}'."))),
    };
    let step = match action(&mut task) {
        Err(failure) if failure.error_code == growth::INCOMPLETE => {
            return Ok(Break(Outcome::Noted { reply: failure.into(), notes: task.memory.into_notes() }));
        }
        step => step?,
    };
    Ok(match step {
        Step::Done(code, body) => {
            let outputs = [("statusCode", Value::Integer(200))].into_iter().chain(body.map(|body| ("body", body)));
            let reply = Reply { code: code.into(), ..Reply::succeeded(Value::object(outputs)) };
            Break(Outcome::Noted { reply, notes: task.memory.into_notes() })
        }
        Step::Record(state) => Break(Outcome::Pending { state, after: Duration::ZERO }),
        Step::MakeRoom(size) => Continue(size),
    })
}

impl Step {
    fn giving(body: Value) -> Self {
        Self::Done("OK", Some(body))
    }

    const OK: Self = Self::Done("OK", None);
}

impl Task<'_> {
    /// As the workflow spelled it.
    fn given_path(&self, parameter: &str) -> Result<FilePath> {
        FilePath::default().join(&self.parameters.required_text(parameter)?)
    }

    fn path(&self, parameter: &str) -> Result<FilePath> {
        self.spellings.find(self.mount, &self.given_path(parameter)?)
    }

    /// The path of a file that the run may know though it is gone, and must not take a later namesake for.
    fn source_path(&mut self, parameter: &str) -> Result<FilePath> {
        let given = self.given_path(parameter)?;
        if spelling::is_exact(self.mount, &given) {
            return Ok(given);
        }
        if let Some(known) = self.memory.spelling_of(&given) {
            return Ok(known);
        }
        let found = self.spellings.find(self.mount, &given)?;
        self.memory.remember_spelling(&given, &found);
        Ok(found)
    }

    fn flag(&self, parameter: &str) -> Result<bool> {
        Ok(self.parameters.flag(parameter)?.unwrap_or_default())
    }

    /// The same each time that this call is made.
    fn key(&self) -> &str {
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
