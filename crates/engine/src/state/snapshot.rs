use std::collections::VecDeque;
use std::sync::Arc;

use super::{Body, State};
use crate::record::{Place, Record, Start};

impl State {
    /// The fewest records that fold to this state. A snapshot is no second format: it is a shorter journal.
    pub fn snapshot(&self) -> Vec<Record> {
        // History has the trigger's bytes from the first record.
        let mut records = vec![Record::Started(Arc::new(Start { raw: None, ..Start::clone(&self.start) }))];
        let inherited = self.inherited.iter();
        records.extend(inherited.map(|(place, inheritance)| Record::Inherited(place.clone(), inheritance.clone())));
        records.extend(self.notes.records());

        let mut bodies = VecDeque::from([Body::ROOT]);
        while let Some(body) = bodies.pop_front() {
            for action in &self.program().plan.blocks[body.block].actions {
                let place = body.place(*action);
                self.snapshot_slot(&place, &mut records);
                match self.program().step(*action) {
                    step if step.is_loop() => bodies.extend(self.bodies_in(&place)),
                    step => bodies.extend(step.blocks().into_iter().map(|block| Body::within(&place, block))),
                }
            }
        }
        // Last, so that they replace whatever the changes above add up to.
        records.extend(self.snapshot_variables());
        records
    }

    fn snapshot_slot(&self, place: &Place, records: &mut Vec<Record>) {
        let slot = self.slot(place);
        records.extend(slot.began.clone().map(Record::Began));
        records.extend(slot.steps.iter().map(|step| Record::Progressed(place.clone(), step.clone())));
        records.extend(slot.iterations.as_ref().map(|loop_| Record::Tallied(place.clone(), loop_.statuses.clone())));
        records.extend(slot.ended.clone().map(Record::Ended));
    }
}
