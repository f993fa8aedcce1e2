//! Delete and rename. Each acts on one particular file, and leaves a later one of the same name alone.

use std::io::ErrorKind;

use super::error::{At, Result, failure, not_found};
use super::memory::{Known, Use};
use super::path::FilePath;
use super::stamp::Stamp;
use super::writing::{Existing, place};
use super::{Step, Task, growth};

pub fn delete(task: &mut Task, path: &str, may_be_absent: bool) -> Result<Step> {
    let path = task.source_path(path)?;
    let found = checked_stamp_at(task, &path)?;
    let Some(meant) = meant(task, &path) else {
        return match found {
            Some(found) => Ok(Step::Record(found.to_value())),
            None if may_be_absent => Ok(Step::OK),
            None => Err(not_found(&path)),
        };
    };
    task.memory.remember(&path, meant.stamp, Use::Removed);
    // The file is checked again under a hidden name, where no namesake can take its place before it is deleted.
    let aside = path.scratch(&format!("deleting {}", task.key()));
    if found.is_some_and(|found| meant.is(found)) {
        task.store.rename(&path, &aside).unless_absent().at(&path)?;
    }
    match stamp_at(task, &aside)? {
        Some(taken) if meant.is(taken) => {
            task.store.delete(&aside).at(&path)?;
            growth::note_settled(task, &path);
            task.store.sync_name(&path).map(|()| Step::OK)
        }
        Some(other) => put_back(task, &aside, other, &path),
        None => Ok(nothing_to_do(found)),
    }
}

pub fn rename(task: &mut Task, path: &str, new_name: &str) -> Result<Step> {
    let from = task.source_path(path)?;
    let wanted = from.parent().join(new_name)?;
    let mut to = match task.spellings.find(task.store, &wanted)? {
        // Only the case of its letters changes.
        to if to == from => from.parent().child(wanted.name()),
        to => to,
    };
    if to == from && from.name() != FilePath::parse(path)?.name() {
        return Ok(nothing_to_do(None));
    }
    let (found, target) = (checked_stamp_at(task, &from)?, stamp_at(task, &to)?);
    let Some(meant) = meant(task, &from) else {
        return found.map(|found| Step::Record(found.to_value())).ok_or_else(|| not_found(&from));
    };
    let has_begun = task.call.state.is_some();
    let (stamp, step) = match found {
        Some(found) if meant.is(found) && !has_begun => return Ok(Step::Record(found.to_value())),
        Some(found) if meant.is(found) => {
            let existing = if task.memory.is_known_to_ancestor(&to) { Existing::AcceptEqual } else { Existing::Refuse };
            let stamp;
            (to, stamp) = task.spellings.make(task.store, &to, |spelled| {
                let to = if spelled == from { to.clone() } else { spelled };
                place(task.store, &from, found, &to, existing).map(|stamp| (to, stamp))
            })?;
            task.store.sync_name(&to)?;
            if from.parent() != to.parent() {
                task.store.sync_name(&from)?;
            }
            // A namesake or more bytes may have come between the check and the move.
            if let Some(other) = stamp_at(task, &to)?.filter(|moved| *moved != stamp && !meant.is(*moved)) {
                return put_back(task, &to, other, &from);
            }
            (stamp, Step::OK)
        }
        None if !has_begun && meant.last_use != Use::Removed && !target.is_some_and(|target| meant.is(target)) => {
            return Err(not_found(&from));
        }
        _ => (meant.stamp, nothing_to_do(found)),
    };
    if found.is_none_or(|found| meant.is(found)) {
        growth::note_moved(task, &from, &to);
    }
    task.memory.remember(&from, meant.stamp, Use::Removed);
    task.memory.remember(&to, stamp, if meant.last_use == Use::Written { Use::Written } else { Use::Read });
    Ok(step)
}

fn stamp_at(task: &Task, path: &FilePath) -> Result<Option<Stamp>> {
    Ok(task.store.find(path)?.as_ref().map(Stamp::of))
}

/// Fails if the run has seen only a part of the file.
fn checked_stamp_at(task: &mut Task, path: &FilePath) -> Result<Option<Stamp>> {
    let found = stamp_at(task, path)?;
    growth::check(task, path)?;
    let read = task.memory.known(path).filter(|known| known.last_use == Use::Read);
    let is_rewritten =
        || task.memory.kept(path).and_then(|kept| kept.tail?.refreshed(task.store, path).err()).is_some();
    let is_changed = |(read, found): (Known, Stamp)| {
        read.stamp.identity == found.identity && (read.stamp != found || is_rewritten())
    };
    if read.zip(found).is_some_and(is_changed) {
        return Err(failure(409, "FileChanged", format!("'{path}' has changed since the run read it, so it stays.")));
    }
    Ok(found)
}

/// Returns a file that was moved by mistake. If yet another has its name by now, it gets a longer one.
fn put_back(task: &Task, now: &FilePath, stamp: Stamp, former: &FilePath) -> Result<Step> {
    match task.store.rename_to_new(now, former) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            task.store.rename_to_new(now, &former.parent().child(&format!("{:016x}-{}", stamp.version, former.name())))
        }
        renamed => renamed,
    }
    .at(former)?;
    task.store.sync_name(former).map(|()| nothing_to_do(Some(stamp)))
}

/// The file that the run knows by this name, or else the one that this call found on its first step. The run hasn't
/// read that one, so it may have grown since.
fn meant(task: &Task, path: &FilePath) -> Option<Known> {
    let recorded = || Some(Known::new(Stamp::from_value(task.call.state.as_ref()?)?, Use::Written));
    task.memory.known(path).or_else(recorded)
}

fn nothing_to_do(found: Option<Stamp>) -> Step {
    Step::Done(if found.is_some() { "NewerFileKept" } else { "AlreadyDone" }, None)
}
