//! Reads a run's history without its [twins](crate::twins), from the patterns in the index.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use wdl::plan::ActionId;

use super::Reader;
use super::rows::{Pattern, Table, column_of};
use super::tree::visit_patterns;
use crate::record::{Place, Record};
use crate::twins::Twins;
use crate::{History, Result, Settings};

/// The same for two iterations that have the same pattern, and whose inner loops have the same shapes at the same indexes.
type Shape = usize;
/// The iterations of one execution of a loop, in order.
type Shapes = Vec<(Range<u32>, Shape)>;

struct Abridger<'a> {
    reader: &'a Reader<'a>,
    /// The loops in each table.
    loops: HashMap<Table, Vec<ActionId>>,
    /// The iterations that are no twins whatever their shape: those asked for, and those that hold an inheritance.
    singled_out: HashMap<Place, BTreeSet<u32>>,
    shapes: HashMap<(Pattern, Vec<Shapes>), Shape>,
    last_shape: Shape,
    twins: Twins,
    /// Those that hold the records of all but the twins.
    blocks: BTreeSet<u32>,
}

impl Reader<'_> {
    /// The run's history with one iteration for all that went alike, but for those around `singled_out`.
    /// None if it has large values of the first release, which only the whole journal can be read with.
    pub fn abridged(&self, singled_out: &[Place], settings: Arc<Settings>) -> Result<Option<History>> {
        let (head, version) = (&self.index.head, self.version());
        if head.has_dependent_values {
            return Ok(None);
        }
        let Abridger { twins, mut blocks, .. } = Abridger::new(self, singled_out)?.abridge()?;
        // A long run may have a note for each item, which no plan reads.
        let has_notes = twins.is_empty();
        blocks.extend(head.note_blocks.iter().filter(|_| has_notes));
        let is_wanted = |record: &Record| match (record, record.place()) {
            (Record::Noted(_), _) => has_notes,
            (Record::Forked(..), _) => false,
            (_, Some(place)) if !twins.is_empty() => {
                let is_own = |index| twins.representative_in(place, index) == index;
                twins.representative(place) == *place && record.iteration().is_none_or(is_own)
            }
            _ => true,
        };
        let records = self.blocks.retained(&self.index, &Vec::from_iter(blocks), is_wanted)?;
        let history = History::of_records(self.journal.run, version.clone(), records, self.blocks.missing(), settings)?;
        let lacks_notes = !has_notes && !head.note_blocks.is_empty();
        Ok(Some(History { twins, lacks_notes, length: head.records, room: self.room(), ..history }))
    }
}

impl<'a> Abridger<'a> {
    fn new(reader: &'a Reader<'a>, asked_for: &[Place]) -> Result<Self> {
        let (head, version, program) = (&reader.index.head, reader.version(), reader.program());
        let mut loops: HashMap<_, Vec<_>> = HashMap::default();
        for action in (0..program.actions.len()).filter(|action| program.step(*action).is_loop()) {
            loops.entry(column_of(program, action).0).or_default().push(action);
        }
        let is_inheritance = |record: &Record| matches!(record, Record::Inherited(..));
        let inherited = reader.blocks.outlines(&reader.index, &head.inheritance_blocks, is_inheritance)?;
        let mut singled_out: HashMap<_, BTreeSet<_>> = HashMap::default();
        for place in inherited.iter().filter_map(Record::place).chain(asked_for) {
            version
                .iterations_around(place)
                .for_each(|(of, index)| _ = singled_out.entry(of).or_default().insert(index));
        }
        let blocks = head.run_blocks.iter().chain(&head.inheritance_blocks).copied().collect();
        let (shapes, twins) = (HashMap::default(), Twins::none(version.clone()));
        Ok(Self { reader, loops, singled_out, shapes, last_shape: 0, twins, blocks })
    }

    fn abridge(mut self) -> Result<Self> {
        self.add_iteration(None, &[]).map(|()| self)
    }

    fn add_iteration(&mut self, table: Table, indexes: &[u32]) -> Result<()> {
        let Some(row) = self.reader.row(table, indexes)? else { return Ok(()) };
        self.blocks.extend(row.cells.iter().flat_map(|cell| &cell.blocks));
        self.loops_in(table, indexes).iter().try_for_each(|of| self.add_loop(of))
    }

    fn add_loop(&mut self, of: &Place) -> Result<()> {
        let is_chained = self.reader.program().step(of.action).is_chained();
        let mut firsts = HashMap::default();
        for (Range { start, end }, shape) in self.shapes_in(of)? {
            let (twins, representative) = if is_chained {
                // A resume keeps the passes before some point, which is at one end or the other of those that went alike.
                (if end - start > 4 { start + 2..end - 2 } else { end..end }, start + 1)
            } else {
                let first = *firsts.entry(shape).or_insert(start);
                (start + u32::from(first == start)..end, first)
            };
            for index in (start..twins.start).chain(twins.end..end) {
                self.add_iteration(Some(of.action), &[&of.indexes[..], &[index]].concat())?;
            }
            self.twins.add(of, twins, representative);
        }
        Ok(())
    }

    fn shapes_in(&mut self, of: &Place) -> Result<Shapes> {
        let (index, mut shapes) = (&self.reader.index, Shapes::new());
        let Some(root) = index.head.tables.get(&Some(of.action)) else { return Ok(shapes) };
        let mut push = |indexes: Range<u32>, shape| match shapes.last_mut() {
            Some((last, same)) if *same == shape && last.end == indexes.start => last.end = indexes.end,
            _ => shapes.push((indexes, shape)),
        };
        visit_patterns(&index.pages, root, &of.indexes, &mut |indexes, pattern| {
            if pattern.is_unique() || self.loops.contains_key(&Some(of.action)) || self.singled_out.contains_key(of) {
                for index in indexes {
                    push(index..index + 1, self.shape(of, index, pattern)?);
                }
            } else {
                push(indexes.clone(), self.shape(of, indexes.start, pattern)?);
            }
            Ok(())
        })?;
        Ok(shapes)
    }

    fn shape(&mut self, of: &Place, index: u32, pattern: &Pattern) -> Result<Shape> {
        self.last_shape += 1;
        let unused = self.last_shape;
        if pattern.is_unique() || self.singled_out.get(of).is_some_and(|indexes| indexes.contains(&index)) {
            return Ok(unused);
        }
        let inner = self.loops_in(Some(of.action), &[&of.indexes[..], &[index]].concat());
        let inner = inner.iter().map(|inner| self.shapes_in(inner)).collect::<Result<_>>()?;
        Ok(*self.shapes.entry((pattern.clone(), inner)).or_insert(unused))
    }

    fn loops_in(&self, table: Table, indexes: &[u32]) -> Vec<Place> {
        let loops = self.loops.get(&table).into_iter().flatten();
        loops.map(|action| Place { action: *action, indexes: indexes.to_vec() }).collect()
    }
}
