//! The runs whose work a resubmit of another takes over, which a bulk operation must not resubmit as well.

use std::collections::HashSet;

use store::{RunId, Standing};

use super::children::{Fate, calling_places};
use super::plan::Plan;
use super::{Planner, Resubmit};
use crate::Result;
use crate::record::EarlierChild;

#[derive(Default)]
pub(crate) struct Coverage {
    /// Resumed: the runs under them are covered only if they are named too.
    resumed: HashSet<RunId>,
    /// Started again, and with them all that is under them.
    pub restarted: HashSet<RunId>,
    /// Calls that are made again and whose children the journal doesn't name, by run and action.
    calls: HashSet<(RunId, String)>,
}

impl Coverage {
    pub fn has_resumed(&self, run: RunId) -> bool {
        self.resumed.contains(&run)
    }

    /// Whether all that is under a run starts again.
    pub fn has_restarted(&self, run: &Standing) -> bool {
        self.restarted.contains(&run.run)
            || run.caller.as_ref().is_some_and(|caller| self.calls.contains(&(caller.run, caller.action.clone())))
    }

    fn add(&mut self, plan: &Plan) {
        let state = &plan.history.state;
        for place in
            calling_places(&plan.history).into_iter().filter(|place| plan.resumption.marks.runs_again(state, place))
        {
            let inherited =
                state.inherited.get(&place).and_then(|inheritance| inheritance.child).map(EarlierChild::run);
            let earlier: Vec<RunId> = state.slot(&place).children_by_try().flatten().chain(inherited).collect();
            match plan.children.get(&place) {
                Some(Fate::Answered(..)) => {}
                Some(Fate::Resumed(child)) => self.add_resumed(child),
                Some(Fate::Restarted(child)) => self.restarted.extend(earlier.into_iter().chain([child.id])),
                None if earlier.is_empty() => {
                    _ = self.calls.insert((state.run, state.program().actions[place.action].name.to_string()))
                }
                None => self.restarted.extend(earlier),
            }
        }
        plan.stopped.iter().for_each(|stopped| self.add_resumed(&stopped.plan));
    }

    fn add_resumed(&mut self, plan: &Plan) {
        self.resumed.insert(plan.row.id);
        self.add(plan);
    }
}

impl Planner {
    pub(crate) async fn cover(&self, run: RunId, request: &Resubmit, coverage: &mut Coverage) -> Result<()> {
        coverage.add(&self.plan_resubmit(run, request).await?);
        Ok(())
    }
}
