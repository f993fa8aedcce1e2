//! Evaluates again single steps of a resume's kept records, so that they follow a corrected trigger body.

use std::sync::Arc;

use jiff::Timestamp;
use wdl::Status;

use super::Sequencer;
use super::flow::Started;
use crate::Settings;
use crate::large::Large;
use crate::record::{Began, Fault, Place, Record};
use crate::state::State;

/// A run's state, built up record by record. It makes no call and starts nothing.
pub struct Rework(Sequencer);

impl Rework {
    pub fn new(state: State, settings: Arc<Settings>) -> Self {
        let at = state.start.at;
        Self(Sequencer::resume(state, settings, at))
    }

    pub fn apply(&mut self, record: &Record) {
        self.0.state.apply(record);
    }

    /// The large values that its evaluations have lacked. While there are any, their results are worth nothing.
    pub fn wanted(&self) -> Vec<Arc<Large>> {
        self.0.state.stubs.wanted()
    }

    /// The record that an inline action, a branch or a loop gives in the present state, with the clock at `at`.
    pub fn evaluate(&mut self, place: &Place, at: Timestamp) -> Result<Record, Option<Fault>> {
        let sequencer = &mut self.0;
        sequencer.now = at;
        match sequencer.start_action(place).unwrap_or_else(|refusal| Started::Ended(sequencer.refused(place, refusal)))
        {
            Started::Began(inputs, opening) => {
                Ok(Record::Began(Arc::new(Began { place: place.clone(), at, inputs, opening })))
            }
            Started::Ended(ending) if ending.status == Status::Succeeded => {
                Ok(sequencer.ending_record(place.clone(), ending))
            }
            Started::Ended(ending) => Err(ending.error),
        }
    }
}
