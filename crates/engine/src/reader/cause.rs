//! Finds where a run failed, from a sample of its iterations.
//!
//! The search for a cause looks only at statuses, and prefers a Foreach's lowest item and an Until's last pass. So of
//! the iterations in which everything ended alike, one stands for all, and the state that is searched stays small.

use foldhash::HashMap;
use wdl::Status;
use wdl::plan::ActionId;

use super::rows::{Filter, ITERATION, Row, Table, column_of};
use super::{Reader, Span};
use crate::Result;
use crate::record::{Place, Record};
use crate::state::State;

/// The same for two iterations whose actions have the same statuses, in inner loops too.
type Shape = usize;
/// What makes a shape: the statuses in a row, and the shapes of each inner loop's sample.
type Outline = (Vec<Option<Status>>, Vec<Vec<Shape>>);

struct Sampler<'a> {
    reader: &'a Reader<'a>,
    /// The actions of each table.
    actions: HashMap<Table, Vec<ActionId>>,
    /// Whether anything failed in each loop.
    has_failure: Vec<bool>,
    shapes: HashMap<Outline, Shape>,
}

impl Reader<'_> {
    pub(super) fn find_cause(&self) -> Result<Option<Place>> {
        let mut state = self.run_state()?;
        if state.finish.as_ref().is_none_or(|finish| finish.status != Status::Failed) {
            return Ok(None);
        }
        let program = self.program();
        let has_failure = vec![false; program.actions.len()];
        let mut sampler =
            Sampler { reader: self, actions: HashMap::default(), has_failure, shapes: HashMap::default() };
        for (id, action) in program.actions.iter().enumerate() {
            sampler.actions.entry(column_of(program, id).0).or_default().push(id);
            if self.totals(id).statuses().any(Status::is_failure) {
                action.loops.iter().for_each(|around| sampler.has_failure[*around] = true);
            }
        }
        sampler.add_iteration(None, &[], &mut state)?;
        Ok(state.cause())
    }
}

impl Sampler<'_> {
    fn add_iteration(&mut self, table: Table, indexes: &[u32], state: &mut State) -> Result<()> {
        let reader = self.reader;
        let Some(row) = reader.row(table, indexes)? else { return Ok(()) };
        let mut records = Vec::from_iter(table.and_then(|action| super::iteration_record(action, &row)));
        for action in self.actions_of(table) {
            let place = Place { action, indexes: indexes.to_vec() };
            records.extend(reader.outlines(&place, &row.cells[column_of(reader.program(), action).1])?);
        }
        records.iter().for_each(|record: &Record| state.apply(record));
        for inner in self.loops_of(table) {
            for (index, _) in self.sample(inner, indexes)? {
                self.add_iteration(Some(inner), &[indexes, &[index]].concat(), state)?;
            }
        }
        Ok(())
    }

    /// The iterations that stand for all of one execution of a loop, in order.
    fn sample(&mut self, action: ActionId, within: &[u32]) -> Result<Vec<(u32, Shape)>> {
        let (reader, all) = (self.reader, Filter::default());
        if !self.has_failure[action] {
            return Ok(Vec::from_iter(
                reader.last_row(action, within, &all)?.map(|row| (row.indexes[within.len()], 0)),
            ));
        }
        let is_chained = reader.program().step(action).is_chained();
        let mut index_of = HashMap::default();
        reader.scan((Some(action), ITERATION), within, &all, Span::ALL, &mut |row| {
            let (index, shape) = (row.indexes[within.len()], self.shape(Some(action), row)?);
            if is_chained || !index_of.contains_key(&shape) {
                index_of.insert(shape, index);
            }
            Ok(())
        })?;
        let mut iterations = Vec::from_iter(index_of.into_iter().map(|(shape, index)| (index, shape)));
        iterations.sort_unstable();
        Ok(iterations)
    }

    fn shape(&mut self, table: Table, row: &Row) -> Result<Shape> {
        let mut inner_shapes = Vec::new();
        for inner in self.loops_of(table) {
            if self.has_failure[inner] {
                let mut shapes: Vec<_> =
                    self.sample(inner, &row.indexes)?.into_iter().map(|(_, shape)| shape).collect();
                if !self.reader.program().step(inner).is_chained() {
                    shapes.sort_unstable();
                }
                inner_shapes.push(shapes);
            }
        }
        let (statuses, next) = (row.cells.iter().map(|cell| cell.status).collect(), self.shapes.len());
        Ok(*self.shapes.entry((statuses, inner_shapes)).or_insert(next))
    }

    fn actions_of(&self, table: Table) -> Vec<ActionId> {
        self.actions.get(&table).cloned().unwrap_or_default()
    }

    fn loops_of(&self, table: Table) -> Vec<ActionId> {
        let mut actions = self.actions_of(table);
        actions.retain(|action| self.reader.program().step(*action).is_loop());
        actions
    }
}
