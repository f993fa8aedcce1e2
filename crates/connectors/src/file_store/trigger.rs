//! Polls a folder. Times on a share can't be trusted to say what is new, so the state lists the files that have fired
//! and are still there.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use engine::connector::{Call, Kept, Outcome, Reply};
use expr::{Value, content};
use jiff::Timestamp;

use super::error::Result;
use super::memory::Seen;
use super::reading::{describe, read_within};
use super::stamp::{Stamp, digest};
use super::store::Entry;
use super::tail::{Tail, file_key};
use super::{Client, Task, blocking, with_task};
use crate::heavy;

const QUIET_SETTING: &str = "FILE_QUIET_SECONDS";
const DEFAULT_QUIET: Duration = Duration::from_secs(3);
/// A poll holds up a drain, so a longer quiet time is left to a later poll.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
pub const MOST_FILES: u64 = 100;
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
    kept: Vec<Kept>,
    /// Some new file was left for later.
    has_more: bool,
    quiet: Duration,
}

/// What a trigger looks for.
#[derive(Clone)]
pub struct Watch {
    pub folder: String,
    /// For one poll.
    pub most_files: usize,
    /// Files that were last written before this are ignored.
    pub cut_off: Option<SystemTime>,
}

pub async fn poll(client: Arc<impl Client>, watch: Watch, call: Call) -> Result<Outcome> {
    let look_after = |state| {
        let (client, watch, call) = (client.clone(), watch.clone(), Call { state, ..call.clone() });
        blocking(move || with_task(&*client, &call, |task, _| look(task, &watch)))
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

fn look(task: Task, watch: &Watch) -> Result<Look> {
    let quiet = heavy::setting(&task.call.app_settings, QUIET_SETTING, "a whole number of 0 or more")?;
    let quiet = quiet.map_or(DEFAULT_QUIET, Duration::from_secs);
    let size_limit = task.size_limit()?;
    let (mut state, ready) = survey(&task, watch, quiet)?;
    let names: HashSet<_> = ready.iter().map(|file| file.entry.path.name()).collect();
    let being_written = if ready.is_empty() { HashSet::new() } else { task.store.open_for_writing(&names) };

    let (mut descriptions, mut kept, mut bytes) = (Vec::new(), Vec::new(), 0);
    for file in ready.iter().filter(|file| !being_written.contains(&file.stamp.identity)) {
        if descriptions.len() == watch.most_files || bytes >= BATCH_BYTES {
            break;
        }
        let Some(Reading { content, tail }) = file.read(&task, size_limit) else { continue };
        let Entry { path, stat, .. } = &file.entry;
        let description = describe(path, stat);
        bytes += if content.is_some() { stat.size } else { 0 };
        let own = Seen { stamp: file.stamp, description: description.clone(), content, tail };
        kept.push(if file.can_be_named() { task.memory.keep(path, own) } else { Kept::default() });
        descriptions.push(description);
        state.fired.insert(file.content_mark);
        let earlier = state.tails.remove(&file.key).filter(|earlier| earlier.has_grown(task.store, path) == Some(true));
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
fn survey(task: &Task, watch: &Watch, quiet: Duration) -> Result<(State, Vec<Candidate>)> {
    let (folder, cut_off) = (task.path(&watch.folder)?, watch.cut_off);
    let before = task.call.state.as_ref().map(State::from_value).unwrap_or_default();
    let outgrown = before.outgrown[before.outgrown.len().saturating_sub(MOST_OUTGROWN)..].to_vec();
    let (mut state, mut ready) = (State { outgrown, ..State::default() }, Vec::new());
    let entries = task.store.entries(&folder)?;
    let now = Timestamp::now().as_millisecond();
    for file in entries.into_iter().filter(is_watched).map(Candidate::new) {
        let (mut tail, mut has_fired) =
            (before.tails.get(&file.key).copied(), before.fired.contains(&file.content_mark));
        // A copy that keeps its source's time can leave the stamp as it was.
        if let Some(touched) = tail.as_mut().filter(|tail| has_fired && !tail.is_current(&file.entry.stat)) {
            has_fired = touched.refreshed(task.store, &file.entry.path).map(|now| *touched = now).is_ok();
        }
        state.tails.extend(tail.map(|tail| (file.key, tail)));
        if has_fired {
            state.fired.insert(file.content_mark);
        } else if cut_off.is_none_or(|cut_off| file.entry.stat.modified >= cut_off) {
            let since = before.seen_at.get(&file.sighting()).map_or(now, |since| now.min(*since));
            state.seen_at.insert(file.sighting(), since);
            if Duration::from_millis(now.abs_diff(since)) >= quiet {
                ready.push(file);
            }
        }
    }
    ready.sort_by_key(|file| file.entry.stat.modified);
    Ok((state, ready))
}

/// Whether the trigger with this state has fired for more of the file than ended in `tail`.
pub fn was_outgrown(state: &Value, tail: Tail) -> bool {
    State::from_value(state).outgrown.contains(&tail.mark())
}

fn is_watched(entry: &Entry) -> bool {
    let name = entry.path.name().to_ascii_lowercase();
    entry.stat.is_file && !name.starts_with('.') && !UNFINISHED.iter().any(|ending| name.ends_with(ending))
}

impl Candidate {
    fn new(entry: Entry) -> Self {
        let stamp = Stamp::of(&entry.stat);
        let name_mark = digest(&[entry.path.name().as_bytes(), &stamp.identity.to_le_bytes()]);
        let mut file =
            Self { key: file_key(&entry.path, &entry.stat), entry, stamp, name_mark, content_mark: name_mark };
        if file.entry.stat.tells_files_apart && file.can_be_named() {
            file.content_mark = stamp.version;
        }
        file
    }

    fn sighting(&self) -> i64 {
        self.name_mark.wrapping_add(self.stamp.version).wrapping_add(self.entry.stat.changed)
    }

    /// One that can't still fires, so that a failed run tells of it, and fires again once it has a better name.
    fn can_be_named(&self) -> bool {
        !self.entry.path.name().contains(['\\', char::REPLACEMENT_CHARACTER])
    }

    /// None while it is being written. A file that can't be read fires without its content, so that it is its own run
    /// that fails, and not the poll.
    fn read(&self, task: &Task, limit: u64) -> Option<Reading> {
        let path = &self.entry.path;
        let opened = task.store.find(path).ok().flatten().map(|_| task.store.read_unless_locked(path));
        let reading = match opened {
            Some(Ok(mut file)) => Reading {
                content: read_within(&mut file, limit).ok().flatten().map(|it| content::envelope(content::BINARY, &it)),
                tail: Tail::read(self.key, &self.entry.stat, file).ok(),
            },
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => return None,
            _ => Reading::default(),
        };
        let is_unchanged = task.store.find(path).ok().flatten().is_some_and(|now| Stamp::of(&now) == self.stamp);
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
