//! A file that grows after it fired was taken for finished too early. It fires again, and the run that got only a
//! part of it fails: at its next call that has an effect, or else at its end.

use engine::connector::kept::{self, CONFIRM, SHARED, UNTIL};
use engine::connector::{Call, Parameters, ProviderCall};
use expr::Value;
use tokio::runtime::Handle;
use wdl::connection::PROVIDER_SECTION;

use super::Task;
use super::error::{Result, failure};
use super::path::FilePath;
use super::tail::{Tail, file_key};
use super::trigger::was_outgrown;

pub const INCOMPLETE: &str = "FileIncomplete";

/// A file that started the run, or a run above it.
#[derive(Clone, Copy)]
struct Fired<'a> {
    tail: Tail,
    /// What [`members`] stored under [`CONFIRM`]. A child run doesn't have it.
    origin: Option<&'a Value>,
}

/// What a run notes of such a file.
#[derive(Debug, Clone, Copy)]
enum Fate {
    /// The run has deleted it or written to it, so its size says nothing any more.
    Settled,
    /// With its connection and its path.
    Moved,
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

/// The members by which a trigger's kept file is followed.
pub fn members(poll: &Call, path: &FilePath, tail: Tail) -> [(&'static str, Value); 2] {
    const PROVIDER: &str = "serviceProviderConfiguration";
    let origin = [
        (PROVIDER, poll.inputs.get(PROVIDER).cloned().unwrap_or_default()),
        ("place", place(poll, path)),
        ("workflow", poll.origin.workflow_id.clone().into()),
        ("trigger", poll.origin.operation.clone().into()),
    ];
    let shared = [("tail", tail.to_value()), (UNTIL, Fate::Settled.key(tail).into())];
    [(CONFIRM, Value::object(origin)), (SHARED, Value::object(shared))]
}

pub fn tail_in(item: &Value) -> Option<Tail> {
    Tail::from_value(item.get(SHARED)?.get("tail")?)
}

fn place(call: &Call, path: &FilePath) -> Value {
    Value::array([ProviderCall::of(&call.inputs).connection_name.into(), path.to_string().into()])
}

fn all_fired(call: &Call) -> impl Iterator<Item = Fired<'_>> {
    let items = kept::items(call.kept.as_ref()).iter();
    items.filter_map(|item| Some(Fired { tail: tail_in(item)?, origin: item.get(CONFIRM) }))
}

/// The one that the run means by `path`, or else the one that is there.
fn fired_at<'a>(task: &Task<'a>, path: &FilePath) -> Option<Fired<'a>> {
    all_fired(task.call).next()?;
    let file = match task.memory.kept(path) {
        Some(kept) => kept.tail?.file,
        None => file_key(path, &task.mount.find(path).ok()??),
    };
    all_fired(task.call).find(|fired| fired.tail.file == file)
}

/// Before the file at `path` is read, moved or deleted.
pub fn check(task: &mut Task, path: &FilePath) -> Result<()> {
    match fired_at(task, path) {
        Some(fired) if fired.is_incomplete(task, || fired.tail.has_grown(task.mount, path)) => {
            fired.refuse(task, &format!("'{path}'"))
        }
        _ => Ok(()),
    }
}

/// As the run ends, and before a run of one file makes a call that has an effect.
pub fn check_all(task: &mut Task) -> Result<()> {
    let incomplete: Vec<_> = all_fired(task.call).filter_map(|it| Some((it, it.path_if_incomplete(task)?))).collect();
    let refusals: Vec<_> = incomplete.iter().map(|(fired, path)| fired.refuse(task, &format!("'{path}'"))).collect();
    refusals.into_iter().collect()
}

/// After the run has deleted the file at `path`, or written to it.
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

impl Fired<'_> {
    fn note(self, task: &Task, fate: Fate) -> Option<Value> {
        task.call.notes.get(&fate.key(self.tail))
    }

    /// `has_grown` looks at the disk. Where the file is gone, the run that got all of it may have removed it.
    fn is_incomplete(self, task: &Task, has_grown: impl FnOnce() -> Option<bool>) -> bool {
        self.note(task, Fate::Incomplete).is_some()
            || (self.note(task, Fate::Settled).is_none() && has_grown().unwrap_or_else(|| self.has_fired_again(task)))
    }

    /// Looks where the run last had the file.
    fn path_if_incomplete(self, task: &Task) -> Option<FilePath> {
        let first_place = self.origin?.get("place");
        let place = self.note(task, Fate::Moved).or_else(|| first_place.cloned())?;
        let [connection, path] = place.as_array()? else { return None };
        let path = FilePath::default().join(path.as_str()?).ok()?;
        let has_grown = || {
            let connection = task.call.connections.get(PROVIDER_SECTION, connection.as_str()?).ok()?;
            self.tail.has_grown(&task.shared.folders.open(Parameters::of_connection(connection)).ok()?, &path)
        };
        self.is_incomplete(task, has_grown).then_some(path)
    }

    fn has_fired_again(self, task: &Task) -> bool {
        let trigger_state = || {
            let text = |name| self.origin?.get(name)?.as_str();
            let state = task.shared.poll_states.get()?.get(text("workflow")?, text("trigger")?);
            Handle::current().block_on(state).ok()?
        };
        trigger_state().is_some_and(|state| was_outgrown(&state, self.tail))
    }

    /// The note makes every resubmit fail too, as each would read the same part.
    fn refuse(self, task: &mut Task, file: &str) -> Result<()> {
        task.memory.add_note(Fate::Incomplete.key(self.tail), true.into());
        let message = format!(
            "{file} has grown since it started the run, which got only a part of it. If it is still in the watched \
             folder, the whole file starts a run of its own."
        );
        Err(failure(409, INCOMPLETE, message))
    }
}
