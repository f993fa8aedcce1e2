//! The records that an expression's reference to an action comes to.

use wdl::Status;
use wdl::plan::ActionId;

use super::rows::{Filter, ITERATION, place_of};
use super::{Reader, Span, iteration_record};
use crate::Result;
use crate::record::{Place, Record};
use crate::state::Slot;

struct Search<'a> {
    reader: &'a Reader<'a>,
    action: ActionId,
    /// The indexes in the loops that are around both the action and the expression.
    shared: &'a [u32],
    records: Vec<Record>,
}

impl Reader<'_> {
    /// What a state needs for an expression at `from` to read an action, and the loops around that.
    pub(crate) fn referred_to(&self, action: ActionId, from: Option<&Place>) -> Result<Vec<Record>> {
        let version = self.version();
        let (own_loops, indexes) =
            from.map_or((&[][..], &[][..]), |it| (version.loops_around(it.action), &it.indexes[..]));
        let shared =
            version.loops_around(action).iter().zip(own_loops).take_while(|(theirs, own)| theirs == own).count();
        let mut search = Search { reader: self, action, shared: &indexes[..shared], records: Vec::new() };
        search.descend(Vec::new(), false)?;
        Ok(search.records)
    }
}

impl Search<'_> {
    /// Adds the records of the action and its loops. Of a chained loop only the last iteration is meant, unless a loop
    /// around it `wants_each`.
    fn descend(&mut self, indexes: Vec<u32>, wants_each: bool) -> Result<()> {
        let (reader, program) = (self.reader, self.reader.program());
        let container = program.actions[self.action].loops.get(indexes.len()).copied();
        let place = Place { action: container.unwrap_or(self.action), indexes };
        let is_own = |record: &Record| place_of(record) == Some(&place);
        self.records.extend(reader.blocks.retained(&reader.index, &reader.cell(&place)?.blocks, is_own)?);

        let within = |index: u32| [&place.indexes[..], &[index]].concat();
        let is_chained = program.step(place.action).is_chained();
        match (container, self.shared.get(place.indexes.len())) {
            // An Until's own expressions read how many passes it has made.
            (None, _) if is_chained => self.iterations(&place).map(drop),
            (None, _) => Ok(()),
            (Some(_), Some(index)) => self.descend(within(*index), false),
            (Some(_), None) => {
                let (mut marks, is_each) = (self.iterations(&place)?, wants_each || !is_chained);
                marks.drain(..if is_each { 0 } else { marks.len().saturating_sub(1) });
                reader.blocks.charge(marks.len() * program.actions[place.action].inner_slots * size_of::<Slot>())?;
                for (index, mark) in marks {
                    self.records.extend(mark);
                    self.descend(within(index), is_each)?;
                }
                Ok(())
            }
        }
    }

    /// Adds a loop's tally, and gives each iteration's index with the record of its status.
    fn iterations(&mut self, of: &Place) -> Result<Vec<(u32, Option<Record>)>> {
        let (mut marks, mut statuses) = (Vec::new(), Vec::new());
        self.reader.scan((Some(of.action), ITERATION), &of.indexes, &Filter::default(), Span::ALL, &mut |row| {
            let index = row.indexes[of.indexes.len()];
            statuses.resize(index as usize, None);
            statuses.push(row.cells[ITERATION].status.filter(|status| *status != Status::Waiting));
            marks.push((index, iteration_record(of.action, row)));
            Ok(())
        })?;
        self.records.extend((!marks.is_empty()).then(|| Record::Tallied(of.clone(), statuses)));
        Ok(marks)
    }
}
