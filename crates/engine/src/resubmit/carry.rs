//! Carries the records that a resume keeps over to the version that it runs on, and refuses where that would be a guess.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use store::{RunId, VersionId};
use wdl::Status;
use wdl::plan::{ActionId, Step};

use super::ResumeFrom;
use super::marks::Marks;
use crate::record::{Began, Change, Ended, Inheritance, Opening, Place, Record, Start};
use crate::{Error, History, Result, Version};

/// What a resubmit starts with.
pub struct Resumption {
    pub(super) marks: Marks,
    trigger: usize,
    /// For each action of the old version, the one in the same position in the new.
    counterparts: Vec<Option<ActionId>>,
    kept: Vec<Record>,
    /// By their places in the old version.
    pub(super) inherited: BTreeMap<Place, Inheritance>,
}

fn changed(action: &str, how: &str, version: &Version) -> Error {
    let message = format!(
        "The result of '{action}' can't be reused on version {}, where {how}. Resume from an earlier point, or on the original version.",
        version.name()
    );
    Error::conflict("ActionChanged", message)
}

impl Resumption {
    /// The history must be whole.
    pub fn new(history: &History, from: &ResumeFrom, version: &Version) -> Result<Self> {
        let (state, old) = (&history.state, &*history.version);
        let triggers = &version.plan().triggers;
        let name = &old.plan().triggers[history.start().trigger].name;
        let trigger = version.plan().trigger_id(name).or((triggers.len() == 1).then_some(0)).ok_or_else(|| {
            Error::conflict("TriggerNotFound", format!("Version {} has no trigger named '{name}'.", version.name()))
        })?;
        let mut counterparts: Vec<Option<ActionId>> = Vec::new();
        for action in 0..old.plan().actions.len() {
            counterparts.push(counterpart(action, old, version, &counterparts));
        }

        let marks = Marks::new(history, from)?;
        let mut resumption =
            Self { marks, trigger, counterparts, kept: state.notes.records(), inherited: BTreeMap::new() };
        let mut unchanged = vec![old.id == version.id; old.plan().actions.len()];
        for record in &history.records {
            if resumption.marks.keeps(state, record) {
                let carried = resumption.carry(record, history, version, &mut unchanged)?;
                resumption.kept.extend(carried);
            }
        }
        if *from != ResumeFrom::Trigger {
            resumption.inherit_keys(history);
        }
        Ok(resumption)
    }

    pub fn into_records(self, start: Start, now: Timestamp) -> Vec<Record> {
        let started = Record::Started(Arc::new(Start { trigger: self.trigger, at: now, ..start }));
        let inherited =
            self.inherited.iter().filter_map(|(place, what)| Some(Record::Inherited(self.moved(place)?, *what)));
        let kept = self.kept.iter().map(|record| match record {
            // An Until's time limit starts anew, or the one that has passed would end it at once.
            Record::Began(began) => match began.opening {
                Opening::Passes { count, deadline } => {
                    let deadline = now.checked_add(deadline.duration_since(began.at)).unwrap_or(Timestamp::MAX);
                    Record::Began(Arc::new(Began {
                        at: now,
                        opening: Opening::Passes { count, deadline },
                        ..Began::clone(began)
                    }))
                }
                _ => record.clone(),
            },
            _ => record.clone(),
        });
        [started].into_iter().chain(inherited).chain(kept).collect()
    }

    /// Whether some action of this kind has succeeded and won't run again.
    pub(super) fn keeps(&self, version: &Version, is_wanted: impl Fn(&Step) -> bool) -> bool {
        self.kept.iter().any(|record| {
            matches!(record, Record::Ended(ended) if ended.status == Status::Succeeded && is_wanted(version.program.step(ended.place.action)))
        })
    }

    /// The Workflow actions that run again after failing or being stopped, each with its child run.
    pub(super) fn failed_children(&self, history: &History) -> Vec<(Place, RunId)> {
        let state = &history.state;
        let endings = history
            .records
            .iter()
            .filter_map(|record| if let Record::Ended(ended) = record { Some(ended) } else { None });
        let failed =
            endings.filter(|ended| ended.status != Status::Succeeded && self.marks.is_redone(state, &ended.place));
        let children = failed.filter_map(|ended| Some((ended.place.clone(), state.slot(&ended.place).child()?)));
        if self.marks.is_everything() { Vec::new() } else { children.collect() }
    }

    pub(super) fn resume_child(&mut self, place: Place, child: RunId, version: VersionId) {
        self.inherited.entry(place).or_default().child = Some((child, version));
    }

    /// A call that got no reply may have taken effect, so its next try must be recognisable as the same call.
    fn inherit_keys(&mut self, history: &History) {
        let state = &history.state;
        let calls = history.records.iter().filter_map(|record| match record {
            Record::Began(began) if matches!(state.program().step(began.place.action), Step::Operation) => {
                Some(&began.place)
            }
            Record::Inherited(place, Inheritance { key_of: Some(_), .. }) => Some(place),
            _ => None,
        });
        for place in calls.filter(|place| state.slot(place).outputs().is_none() && self.marks.is_redone(state, place)) {
            let key_of = state.inherited.get(place).and_then(|earlier| earlier.key_of).or(Some(state.run));
            self.inherited.insert(place.clone(), Inheritance { key_of, child: None });
        }
    }

    fn moved(&self, place: &Place) -> Option<Place> {
        Some(place.sibling(self.counterparts[place.action]?))
    }

    /// None for a skipped action that the new version doesn't have. `unchanged` remembers the actions already compared.
    fn carry(
        &self,
        record: &Record,
        history: &History,
        new: &Version,
        unchanged: &mut [bool],
    ) -> Result<Option<Record>> {
        let old = &*history.version;
        let place = match record {
            Record::Began(began) => &began.place,
            Record::Ended(ended) => &ended.place,
            Record::Progressed(place, _) | Record::Iterated(place, _) => place,
            _ => return Ok(None),
        };
        let name = &old.plan().actions[place.action].name;
        let was_skipped = history.state.slot(place).status() == Some(Status::Skipped);
        let Some(moved) = self.moved(place) else {
            return if was_skipped { Ok(None) } else { Err(changed(name, "it has been removed or moved", new)) };
        };
        if !unchanged[place.action] {
            match self.difference(place.action, moved.action, old, new, was_skipped) {
                Some(how) => return Err(changed(name, &how, new)),
                None => unchanged[place.action] = !was_skipped,
            }
        }
        let entered = |block| self.check_contents(name, block, new);
        Ok(Some(match record {
            Record::Began(began) => {
                let opening = match began.opening {
                    Opening::Block(block) => {
                        let branch = new.program.branch(moved.action, &old.program.branch_name(block));
                        Opening::Block(branch.ok_or_else(|| changed(name, "the branch that it took is gone", new))?)
                    }
                    ref other => other.clone(),
                };
                if let (Opening::Block(block), true) = (&opening, self.marks.is_reused(&history.state, place)) {
                    entered(*block)?;
                }
                Record::Began(Arc::new(Began { place: moved, opening, ..Began::clone(began) }))
            }
            Record::Iterated(_, mark) => {
                if mark.status.is_final() {
                    new.program.step(moved.action).blocks().into_iter().try_for_each(entered)?;
                }
                Record::Iterated(moved, *mark)
            }
            Record::Progressed(_, step) => Record::Progressed(moved, step.clone()),
            Record::Ended(ended) => {
                let change = |change: &Change| {
                    let variable = new.plan().variable_id(&old.plan().variables[change.variable].name)?;
                    Some(Change { variable, ..change.clone() })
                };
                let changes = ended.changes.iter().filter_map(change).collect();
                Record::Ended(Arc::new(Ended { place: moved, changes, reused: true, ..Ended::clone(ended) }))
            }
            _ => return Ok(None),
        }))
    }

    /// A body that is reused whole must not have gained an action, which would never run.
    fn check_contents(&self, container: &str, block: usize, new: &Version) -> Result<()> {
        match new.plan().blocks[block].actions.iter().find(|action| !self.counterparts.contains(&Some(**action))) {
            Some(added) => {
                Err(changed(container, &format!("it also holds '{}'", new.plan().actions[*added].name), new))
            }
            None => Ok(()),
        }
    }

    /// What an action depends on is reused too, and so compared in its turn. One that was skipped did nothing, so only
    /// what it runs after matters.
    fn difference(
        &self,
        before: ActionId,
        after: ActionId,
        old: &Version,
        new: &Version,
        was_skipped: bool,
    ) -> Option<String> {
        let (before, after) = (&old.plan().actions[before], &new.plan().actions[after]);
        if was_skipped {
            let mut conditions =
                before.run_after.iter().map(|(action, statuses)| Some((self.counterparts[*action]?, *statuses)));
            let same = before.run_after.len() == after.run_after.len()
                && conditions.all(|condition| condition.is_some_and(|condition| after.run_after.contains(&condition)));
            return (!same).then(|| "it runs after something else".to_owned());
        }
        if before.source != after.source || before.static_result != after.static_result {
            return Some("it has been changed".to_owned());
        }
        if old.artifacts.used_by([before]) != new.artifacts.used_by([after]) {
            return Some("its map or schema has been changed".to_owned());
        }
        let all = 0..old.plan().parameters.len();
        let mut read = all.filter(|id| before.reads.dynamic || before.reads.parameters.contains(id));
        let differs = read.find(|id| {
            let name = &old.plan().parameters[*id].name;
            old.parameter_source(name) != new.parameter_source(name)
        });
        differs.map(|id| format!("its parameter '{}' has another value", old.plan().parameters[id].name))
    }
}

/// The action of the same name in the same branch of the same container, and so in the same loops.
fn counterpart(action: ActionId, old: &Version, new: &Version, earlier: &[Option<ActionId>]) -> Option<ActionId> {
    let namesake = new.program.action_id(&old.plan().actions[action].name)?;
    let (old_block, new_block) = (old.plan().actions[action].block, new.plan().actions[namesake].block);
    let owner = match old.plan().blocks[old_block].owner {
        Some(owner) => Some(earlier[owner]?),
        None => None,
    };
    let same = owner == new.plan().blocks[new_block].owner
        && old.program.branch_name(old_block) == new.program.branch_name(new_block)
        && old.loops_around(action).len() == new.loops_around(namesake).len();
    same.then_some(namesake)
}
