//! Polls a folder. Times on a share can't be trusted to say what is new, so the state lists the files that have fired
//! and are still there.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::TryLockError;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use engine::connector::{Call, Outcome, Reply};
use expr::time::parse_timestamp;
use expr::{Failure, Value, content};
use jiff::Timestamp;

use super::error::Result;
use super::memory::Kept;
use super::mount::Entry;
use super::reading::{describe, read_within};
use super::stamp::{Stamp, changed, digest, modified, tells_files_apart};
use super::tail::{Tail, file_key};
use super::writers::open_for_writing;
use super::{Shared, Task, blocking, with_task};
use crate::heavy;

const QUIET_SETTING: &str = "FILE_QUIET_SECONDS";
const DEFAULT_QUIET: Duration = Duration::from_secs(3);
/// A poll holds up a drain, so a longer quiet time is left to a later poll.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const MOST_FILES: u64 = 100;
/// A batch takes no further file once it holds this many bytes.
const BATCH_BYTES: u64 = 16 << 20;
const MOST_OUTGROWN: usize = 256;
/// What programs call a file until it is whole.
const UNFINISHED: [&str; 5] = [".tmp", ".part", ".partial", ".filepart", ".crdownload"];

#[derive(Default)]
struct State {
    /// The marks of the files that have fired.
    fired: HashSet<i64>,
    /// For each version of a file that hasn't, when it was first seen, in milliseconds.
    seen_at: HashMap<i64, i64>,
    /// How each file ended when it last fired, by its key.
    tails: HashMap<i64, Tail>,
    /// The marks of the latest tails that their files have grown past, oldest first.
    outgrown: Vec<i64>,
}

struct Candidate {
    entry: Entry,
    stamp: Stamp,
    /// This file under this name, whatever it holds.
    name_mark: i64,
    /// This content, under any name if that is safe. So a workflow that renames its file doesn't start again.
    content_mark: i64,
    key: i64,
}

/// What could be read of a file.
#[derive(Default)]
struct Reading {
    content: Option<Value>,
    tail: Option<Tail>,
}

/// One look at the folder.
struct Look {
    state: Value,
    descriptions: Vec<Value>,
    kept: Vec<Value>,
    /// Some new file was left for later.
    has_more: bool,
    quiet: Duration,
}

pub async fn poll(shared: Arc<Shared>, call: Call) -> Result<Outcome> {
    let look_after = |state| {
        let (shared, call) = (shared.clone(), Call { state, ..call.clone() });
        blocking(move || with_task(&shared, &call, look))
    };
    let mut look = look_after(call.state.clone()).await?;
    if look.descriptions.is_empty() && look.has_more && look.quiet <= LONGEST_WAIT {
        tokio::time::sleep(look.quiet).await;
        look = look_after(Some(look.state)).await?;
    }
    let fired = !look.descriptions.is_empty();
    let reply = Reply::succeeded(Value::object([("body", look.descriptions.into())]));
    Ok(Outcome::Polled {
        reply: if fired { reply } else { Reply { code: "NoNewFiles".into(), outputs: None, ..reply } },
        fired,
        kept: look.kept,
        state: Some(look.state),
        after: (fired && look.has_more).then_some(Duration::ZERO),
    })
}

fn look(task: Task) -> Result<Look> {
    let quiet = heavy::setting(&task.call.app_settings, QUIET_SETTING, "a whole number of 0 or more")?;
    let quiet = quiet.map_or(DEFAULT_QUIET, Duration::from_secs);
    let (most_files, size_limit) = (most_files(&task)?, task.size_limit()?);
    let (mut state, ready) = survey(&task, quiet)?;
    let names: HashSet<_> = ready.iter().map(|file| OsStr::new(file.entry.path.name())).collect();
    let being_written = if ready.is_empty() { HashSet::new() } else { open_for_writing(&names) };

    let (mut descriptions, mut kept, mut bytes) = (Vec::new(), Vec::new(), 0);
    for file in ready.iter().filter(|file| !being_written.contains(&file.stamp.identity)) {
        if descriptions.len() == most_files || bytes >= BATCH_BYTES {
            break;
        }
        let Some(Reading { content, tail }) = file.read(&task, size_limit) else { continue };
        let Entry { path, metadata, .. } = &file.entry;
        let description = describe(path, metadata);
        bytes += if content.is_some() { metadata.len() } else { 0 };
        let own = Kept { stamp: file.stamp, description: &description, content: content.as_ref(), tail };
        kept.push(if file.can_be_named() { task.memory.keep(path, own) } else { Value::Null });
        descriptions.push(description);
        state.fired.insert(file.content_mark);
        let earlier = state.tails.remove(&file.key).filter(|earlier| earlier.has_grown(task.mount, path) == Some(true));
        if earlier.is_some() {
            let workflow = &task.call.origin.workflow;
            tracing::warn!("A file has grown since it started {workflow}, so a run got a part. Raise {QUIET_SETTING}.");
        }
        state.outgrown.extend(earlier.map(Tail::mark));
        state.tails.extend(tail.map(|tail| (file.key, tail)));
        state.seen_at.remove(&file.sighting());
    }
    Ok(Look { has_more: !state.seen_at.is_empty(), state: state.to_value(), descriptions, kept, quiet })
}

/// The state as the folder is now, and the new files that haven't changed for the quiet time, oldest first.
fn survey(task: &Task, quiet: Duration) -> Result<(State, Vec<Candidate>)> {
    let (folder, cut_off) = (task.path("folderPath")?, cut_off(task)?);
    let before = task.call.state.as_ref().map(State::from_value).unwrap_or_default();
    let outgrown = before.outgrown[before.outgrown.len().saturating_sub(MOST_OUTGROWN)..].to_vec();
    let (mut state, mut ready) = (State { outgrown, ..State::default() }, Vec::new());
    let entries = task.mount.entries(&folder)?;
    let now = Timestamp::now().as_millisecond();
    for file in entries.into_iter().filter(is_watched).map(Candidate::new) {
        let (mut tail, mut has_fired) =
            (before.tails.get(&file.key).copied(), before.fired.contains(&file.content_mark));
        // A copy that keeps its source's time can leave the stamp as it was.
        if let Some(touched) = tail.as_mut().filter(|tail| has_fired && !tail.is_current(&file.entry.metadata)) {
            has_fired = touched.refreshed(task.mount, &file.entry.path).map(|now| *touched = now).is_ok();
        }
        state.tails.extend(tail.map(|tail| (file.key, tail)));
        if has_fired {
            state.fired.insert(file.content_mark);
        } else if cut_off.is_none_or(|cut_off| modified(&file.entry.metadata) >= cut_off) {
            let since = before.seen_at.get(&file.sighting()).map_or(now, |since| now.min(*since));
            state.seen_at.insert(file.sighting(), since);
            if Duration::from_millis(now.abs_diff(since)) >= quiet {
                ready.push(file);
            }
        }
    }
    ready.sort_by_key(|file| modified(&file.entry.metadata));
    Ok((state, ready))
}

/// Whether the trigger with this state has fired for more of the file than ended in `tail`.
pub fn was_outgrown(state: &Value, tail: Tail) -> bool {
    State::from_value(state).outgrown.contains(&tail.mark())
}

fn is_watched(entry: &Entry) -> bool {
    let name = entry.path.name().to_ascii_lowercase();
    entry.metadata.is_file() && !name.starts_with('.') && !UNFINISHED.iter().any(|ending| name.ends_with(ending))
}

fn most_files(task: &Task) -> Result<usize> {
    match task.parameters.count("maxFileCount")?.unwrap_or(MOST_FILES) {
        count @ 1..=MOST_FILES => Ok(count as usize),
        _ => Err(Failure::bad_request(
            "InvalidParameter",
            format!("The parameter 'maxFileCount' must be 1 to {MOST_FILES}."),
        )),
    }
}

fn cut_off(task: &Task) -> Result<Option<SystemTime>> {
    let message = "The parameter 'oldFileCutOffTimestamp' must be a time such as 2026-01-31T08:00:00.";
    let parse = |text: String| {
        let time = parse_timestamp(&text).ok().and_then(|time| SystemTime::try_from(time).ok());
        time.ok_or_else(|| Failure::bad_request("InvalidParameter", message))
    };
    task.parameters.text("oldFileCutOffTimestamp").map(parse).transpose()
}

impl Candidate {
    fn new(entry: Entry) -> Self {
        let stamp = Stamp::of(&entry.metadata);
        let name_mark = digest(&[entry.path.name().as_bytes(), &stamp.identity.to_le_bytes()]);
        let mut file =
            Self { key: file_key(&entry.path, &entry.metadata), entry, stamp, name_mark, content_mark: name_mark };
        if tells_files_apart(&file.entry.metadata) && file.can_be_named() {
            file.content_mark = stamp.version;
        }
        file
    }

    fn sighting(&self) -> i64 {
        self.name_mark.wrapping_add(self.stamp.version).wrapping_add(changed(&self.entry.metadata))
    }

    /// One that can't still fires, so that a failed run tells of it, and fires again once it has a better name.
    fn can_be_named(&self) -> bool {
        !self.entry.path.name().contains(['\\', char::REPLACEMENT_CHARACTER])
    }

    /// None while it is being written. A file that can't be read fires without its content, so that it is its own run
    /// that fails, and not the poll.
    fn read(&self, task: &Task, limit: u64) -> Option<Reading> {
        let path = &self.entry.path;
        let reading = match task.mount.open(path).map(|(file, _)| file.into_std()) {
            Ok(file) if matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) => return None,
            Ok(file) => Reading {
                content: read_within(&file, limit).ok().flatten().map(|it| content::envelope(content::BINARY, &it)),
                tail: Tail::read(self.key, &self.entry.metadata, &file).ok(),
            },
            Err(_) => Reading::default(),
        };
        let is_unchanged = task.mount.find(path).ok().flatten().is_some_and(|now| Stamp::of(&now) == self.stamp);
        (is_unchanged || !self.can_be_named()).then_some(reading)
    }
}

impl State {
    fn from_value(value: &Value) -> Self {
        let items = |name| value.get(name).and_then(Value::as_array).unwrap_or_default().iter();
        let list = |name| items(name).filter_map(Value::as_integer);
        Self {
            fired: list("fired").collect(),
            seen_at: list("seen").zip(list("since")).collect(),
            tails: items("tails").filter_map(Tail::from_value).map(|tail| (tail.file, tail)).collect(),
            outgrown: list("outgrown").collect(),
        }
    }

    fn to_value(&self) -> Value {
        let (seen, since): (Vec<Value>, Vec<Value>) =
            self.seen_at.iter().map(|(file, since)| (Value::from(*file), Value::from(*since))).unzip();
        let fired = Value::array(self.fired.iter().copied().map(Value::from));
        let tails = Value::array(self.tails.values().map(|tail| tail.to_value()));
        let outgrown = Value::array(self.outgrown.iter().copied().map(Value::from));
        Value::object([
            ("fired", fired),
            ("seen", seen.into()),
            ("since", since.into()),
            ("tails", tails),
            ("outgrown", outgrown),
        ])
    }
}
