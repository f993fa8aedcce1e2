//! An expression that someone tries out on a past run, for which only what it reads is loaded.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use expr::Compiled;
use store::JournalSpan;
use wdl::Template;
use wdl::plan::ActionId;

use super::{Archive, room_for};
use crate::journal::{Missing, unfolded_size};
use crate::record::{Ended, Payload, Place, Record};
use crate::state::{Memory, Scope, State};
use crate::time::now;
use crate::{Error, Reader, Result, Room, heavy};

/// An expression's value, or why it has none.
pub type Evaluated = Result<Payload, String>;

impl Archive {
    /// Evaluates a template as an action at `place` would, with the variables as they are at the journal's end.
    /// None if `time` is not enough.
    pub async fn evaluate_in(
        &self,
        run: &store::Run,
        template: &serde_json::Value,
        place: Option<Place>,
        time: Duration,
    ) -> Result<Option<Evaluated>> {
        let (version, settings, room) =
            (self.workflows.version(run.version).await?, self.workflows.settings(), self.budget.room());
        let compiled = match Template::parse(template) {
            Ok(template) => Compiled::new(&template, Some(version.plan())),
            Err(error) => return Ok(Some(Err(error.to_string()))),
        };
        let place = place.filter(|place| place.indexes.len() == version.loops_around(place.action).len());
        let mut state = self.last_state(run, &room).await?;
        let (mut sought, mut loaded) = (BTreeSet::from_iter(place.as_ref().map(|it| it.action)), BTreeSet::new());
        let mut rooms = Vec::new();
        loop {
            // The last state has all that is in no loop.
            let lacking = sought.iter().filter(|it| !version.loops_around(**it).is_empty() && loaded.insert(**it));
            let lacking: Vec<_> = lacking.copied().collect();
            if !lacking.is_empty() {
                rooms.push(self.add_actions(run, lacking, place.clone(), &mut state).await?);
            }
            let evaluate = || {
                let scope = Scope::new(&state, &settings, now(), place.as_ref()).for_trial();
                let evaluated = scope
                    .evaluate(&compiled)
                    .map_err(|failed| settings.scrub(&failed.error.to_string(), &failed.secrets));
                (evaluated, scope.sought.take())
            };
            let Some((evaluated, actions)) = heavy::evaluate(&version.workflow_name, time, evaluate).await else {
                return Ok(None);
            };
            sought = actions;
            if state.stubs.are_wanted() {
                self.load_wanted(&mut state, &room).await?;
            } else if sought.iter().all(|it| version.loops_around(*it).is_empty() || loaded.contains(it)) {
                return Ok(Some(evaluated));
            }
        }
    }

    /// The run's state from its last snapshot on, which has forgotten most iterations.
    async fn last_state(&self, run: &store::Run, room: &Room) -> Result<State> {
        let version = self.workflows.version(run.version).await?;
        let entries = self.store.journal(run.id, JournalSpan::SinceSnapshot).await?;
        if entries.is_empty() {
            return Err(Error::NoRun);
        }
        room.grow(unfolded_size(&entries).min(self.budget.limit() / 4)).await?;
        let (reading, _) = self.read_with(&entries, &version, room, Missing::dependent).await?;
        let fold = || State::fold(run.id, version.clone(), &reading.records, Memory::Everything);
        let mut state = heavy::run_if(heavy::are_large(&reading.records), &version.workflow_name, fold).await?;
        state.stubs.exist = true;
        while !state.load_pinned() {
            self.load_wanted(&mut state, room).await?;
        }
        Ok(state)
    }

    async fn load_wanted(&self, state: &mut State, room: &Room) -> Result<()> {
        let wanted = state.stubs.wanted();
        room.grow(room_for(&wanted)).await?;
        self.load(&wanted).await?.into_iter().for_each(|loaded| state.stubs.add(loaded));
        Ok(())
    }

    /// Gives the room that their records take.
    async fn add_actions(
        &self,
        run: &store::Run,
        actions: Vec<ActionId>,
        from: Option<Place>,
        state: &mut State,
    ) -> Result<Room> {
        let read = move |reader: &Reader| {
            reader.with_dependent_values(|reader| {
                let records = actions.iter().map(|action| reader.referred_to(*action, from.as_ref()));
                Ok((records.collect::<Result<Vec<_>>>()?.concat(), reader.room()))
            })
        };
        let (records, room) = self.read(run, read).await?;
        let apply = |record: &Record| match record {
            // The variables have had these changes already.
            Record::Ended(ended) if !ended.changes.is_empty() => {
                state.apply(&Record::Ended(Arc::new(Ended { changes: Vec::new(), ..Ended::clone(ended) })));
            }
            _ => state.apply(record),
        };
        heavy::run_if(heavy::are_large(&records), &run.workflow_name.as_str().into(), || {
            records.iter().for_each(apply)
        })
        .await;
        Ok(room)
    }
}
