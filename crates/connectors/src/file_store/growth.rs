//! A file that grows after it fired was taken for finished too early. It fires again, and the run that got only a
//! part of it fails: at its next call that has an effect, or else at its end.

use std::sync::Arc;

use engine::Services;
use engine::connector::{Call, Kept, Outcome, Reply};
use expr::{Failure, Text, Value};
use tokio::runtime::Handle;

use super::error::{Result, failure};
use super::path::FilePath;
use super::tail::{Tail, file_key};
use super::trigger::was_outgrown;
use super::{Client, Task, blocking};
use crate::connector::Clients;

pub const INCOMPLETE: &str = "FileIncomplete";

/// A file that started the run, or a run above it.
struct Fired {
    tail: Tail,
    /// Its first place, and the trigger that fired for it. A child run doesn't have this.
    origin: Option<Value>,
}

/// What a run notes of such a file.
#[derive(Debug, Clone, Copy)]
enum Fate {
    /// The run has deleted it or written to it, so its size says nothing any more.
    Settled,
    /// With its connection and its path.
    Moved,
    /// It makes every resubmit fail too, as each would read the same part.
    Incomplete,
}

impl Fate {
    fn key(self, tail: Tail) -> String {
        let name = match self {
            Self::Settled => "settled",
            Self::Moved => "moved",
            Self::Incomplete => "incomplete",
        };
        format!("{name}:{:016x}", tail.mark())
    }
}

/// The parts of what a trigger keeps by which its file is followed.
pub fn follow(poll: &Call, path: &FilePath, tail: Tail) -> Kept {
    let origin = [
        ("place", place(poll, path)),
        ("workflow", poll.origin.workflow_id.clone().into()),
        ("trigger", poll.origin.operation.clone().into()),
    ];
    let shared = Kept::shared_until(&Fate::Settled.key(tail), [("tail", tail.to_value())]);
    Kept { confirm: Some(Value::object(origin)), ..shared }
}

pub fn tail_in(kept: &Kept) -> Option<Tail> {
    Tail::from_value(kept.shared.as_ref()?.get("tail")?)
}

fn place(call: &Call, path: &FilePath) -> Value {
    Value::array([call.connection_name().into(), path.to_string().into()])
}

fn all_fired(call: &Call) -> impl Iterator<Item = Fired> {
    Kept::all(call.kept.as_ref()).filter_map(|kept| Some(Fired { tail: tail_in(&kept)?, origin: kept.confirm }))
}

/// The fired file that the run means by `path`, or else the one that is there.
fn fired_at(task: &Task, path: &FilePath) -> Option<Fired> {
    all_fired(task.call).next()?;
    let file = match task.memory.kept(path) {
        Some(kept) => kept.tail?.file,
        None => file_key(path, &task.store.find(path).ok()??),
    };
    all_fired(task.call).find(|fired| fired.tail.file == file)
}

/// Fails if the file at `path`, which is about to be read, moved or deleted, has grown since it started the run.
pub fn check(task: &mut Task, path: &FilePath) -> Result<()> {
    match fired_at(task, path) {
        Some(fired) if fired.is_incomplete(task.call, task.services, || fired.tail.has_grown(task.store, path)) => {
            task.memory.add_note(Fate::Incomplete.key(fired.tail), true.into());
            Err(incomplete(path))
        }
        _ => Ok(()),
    }
}

/// Checks all of a run's files where it last had them: as it ends, and before a run of one file has an effect.
pub async fn confirm<C: Client>(clients: Clients<'_, C>, services: Services, call: Call) -> Result<Outcome> {
    let located = |fired: Fired| -> Option<(Fired, FilePath, Option<Arc<C>>)> {
        let first_place = fired.origin.as_ref()?.get("place");
        let place = fired.note(&call, Fate::Moved).or_else(|| first_place.cloned())?;
        let [connection, path] = place.as_array()? else { return None };
        Some((fired, FilePath::parse(path.as_str()?).ok()?, connection.as_str().and_then(clients)))
    };
    let mut files: Vec<_> = all_fired(&call).filter_map(located).collect();
    blocking(move || {
        files.retain(|(fired, path, client)| {
            fired.is_incomplete(&call, &services, || fired.tail.has_grown(&client.as_ref()?.open().ok()?, path))
        });
        let reply = files.first().map_or(Reply::succeeded(Value::Null), |(_, path, _)| incomplete(path).into());
        let notes = files.iter().map(|(fired, ..)| (Text::from(Fate::Incomplete.key(fired.tail)), true.into()));
        Ok(Outcome::Noted { reply, notes: notes.collect() })
    })
    .await
}

/// Notes that the run has deleted the file at `path`, or written to it.
pub fn note_settled(task: &mut Task, path: &FilePath) {
    if let Some(fired) = fired_at(task, path) {
        task.memory.add_note(Fate::Settled.key(fired.tail), true.into());
    }
}

pub fn note_moved(task: &mut Task, from: &FilePath, to: &FilePath) {
    if let Some(fired) = fired_at(task, from) {
        task.memory.add_note(Fate::Moved.key(fired.tail), place(task.call, to));
    }
}

impl Fired {
    fn note(&self, call: &Call, fate: Fate) -> Option<Value> {
        call.notes.get(&fate.key(self.tail))
    }

    /// `has_grown` looks at the store. Where the file is gone, the run that got all of it may have removed it.
    fn is_incomplete(&self, call: &Call, services: &Services, has_grown: impl FnOnce() -> Option<bool>) -> bool {
        self.note(call, Fate::Incomplete).is_some()
            || self.note(call, Fate::Settled).is_none() && has_grown().unwrap_or_else(|| self.has_fired_again(services))
    }

    fn has_fired_again(&self, services: &Services) -> bool {
        let trigger_state = || {
            let text = |name| self.origin.as_ref()?.get(name)?.as_str();
            Handle::current().block_on(services.poll_states().ok()?.get(text("workflow")?, text("trigger")?)).ok()?
        };
        trigger_state().is_some_and(|state| was_outgrown(&state, self.tail))
    }
}

fn incomplete(path: &FilePath) -> Failure {
    let message = format!(
        "'{path}' has grown since it started the run, which got only a part of it. If it is still in the watched \
         folder, the whole file starts a run of its own."
    );
    failure(409, INCOMPLETE, message)
}
