//! Delete and rename. Each acts on one particular file, and leaves a later one of the same name alone.

use super::error::{At, Result, not_found};
use super::memory::{Known, Use};
use super::path::FilePath;
use super::stamp::Stamp;
use super::writing::{Existing, place};
use super::{Step, Task};

pub fn delete(task: &mut Task) -> Result<Step> {
    let (path, may_be_absent) = (task.path("filePath")?, task.flag("skipIfFileNotPresent")?);
    let found = stamp_at(task, &path)?;
    let Some(meant) = meant(task, &path) else {
        return match found {
            Some(found) => Ok(Step::Record(found.to_value())),
            None if may_be_absent => Ok(Step::OK),
            None => Err(not_found(&path)),
        };
    };
    task.memory.remember(&path, meant.stamp, Use::Removed);
    if !found.is_some_and(|found| meant.is(found)) {
        return Ok(nothing_to_do(found));
    }
    task.mount.dir.remove_file(&path).unless_absent().at(&path)?;
    task.mount.sync_name(&path).map(|()| Step::OK)
}

pub fn rename(task: &mut Task) -> Result<Step> {
    let from = task.path("filePath")?;
    let to = from.parent().join(&task.parameters.required_text("newName")?)?;
    let (found, target) = (stamp_at(task, &from)?, stamp_at(task, &to)?);
    let Some(meant) = meant(task, &from) else {
        return found.map(|found| Step::Record(found.to_value())).ok_or_else(|| not_found(&from));
    };
    let has_begun = task.call.state.is_some();
    let (stamp, step) = match found {
        Some(found) if meant.is(found) && !has_begun => return Ok(Step::Record(found.to_value())),
        Some(found) if meant.is(found) => {
            let existing = if task.memory.is_known_to_ancestor(&to) { Existing::AcceptEqual } else { Existing::Refuse };
            task.mount.make_folder(&to.parent())?;
            let stamp = place(task.mount, &from, found, &to, existing)?;
            if from.parent() != to.parent() {
                task.mount.sync_name(&from)?;
            }
            (stamp, Step::OK)
        }
        None if !has_begun && meant.last_use != Use::Removed && !target.is_some_and(|target| meant.is(target)) => {
            return Err(not_found(&from));
        }
        _ => (meant.stamp, nothing_to_do(found)),
    };
    task.memory.remember(&from, meant.stamp, Use::Removed);
    task.memory.remember(&to, stamp, if meant.last_use == Use::Written { Use::Written } else { Use::Read });
    Ok(step)
}

fn stamp_at(task: &Task, path: &FilePath) -> Result<Option<Stamp>> {
    Ok(task.mount.find(path)?.as_ref().map(Stamp::of))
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
