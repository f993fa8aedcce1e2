//! What the index knows of each iteration and of each action in it, and the totals of many.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wdl::Status;
use wdl::plan::Step;

use crate::program::Program;
use crate::record::{CallStep, Place, Record};

/// The column of the iteration itself. Its actions follow, in the order of their slots.
pub const ITERATION: usize = 0;

/// One iteration of a loop, or the top level.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub indexes: Vec<u32>,
    pub cells: Vec<Cell>,
    /// The id of the version that did it, if a resume on another has kept it.
    done_by: Option<i64>,
}

/// How an iteration went, apart from its inner loops, in all that a resubmit's plan looks at.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    /// Each cell's status and facts.
    cells: Vec<(Option<Status>, u8)>,
    done_by: Option<i64>,
}

/// What a plan asks of an execution besides its status, as bits.
mod fact {
    pub const BEGAN: u8 = 1;
    pub const IN_DOUBT: u8 = 2;
    pub const ACCEPTED: u8 = 4;
    pub const CUT_OFF: u8 = 8;
    /// It may have child runs, which no other execution has.
    pub const CALLED_CHILD: u8 = 16;
}

/// An iteration, or one execution of an action. Times are in microseconds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Cell {
    /// Absent for an action that the run hasn't reached.
    pub status: Option<Status>,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
    reused: bool,
    facts: u8,
    /// The blocks that hold its records.
    pub blocks: Vec<u32>,
    /// The last block has only polls, which the next poll makes needless.
    ends_with_polls: bool,
}

/// What one record does to a cell.
pub struct Update {
    pub column: usize,
    block: u32,
    event: Event,
    facts: u8,
}

enum Event {
    Began(i64),
    Progressed,
    Polled,
    Ended { started_at: i64, at: i64, status: Status, reused: bool },
    Iterated { at: i64, status: Status },
    Kept { version: i64 },
}

/// The loop whose iterations are a table's rows. The top level's table has none.
pub type Table = Option<wdl::plan::ActionId>;

/// The table and the column of an action.
pub fn column_of(program: &Program, action: wdl::plan::ActionId) -> (Table, usize) {
    let action = &program.actions[action];
    (action.loops.last().copied(), 1 + action.slot)
}

pub fn columns(program: &Program, table: Table) -> usize {
    1 + table.map_or(program.root_slots, |container| program.actions[container].inner_slots)
}

/// The execution of an action that a record is a part of.
pub fn place_of(record: &Record) -> Option<&Place> {
    match record {
        Record::Began(began) => Some(&began.place),
        Record::Progressed(place, _) => Some(place),
        Record::Ended(ended) => Some(&ended.place),
        _ => None,
    }
}

impl Update {
    /// With the table and the indexes of its row. None for a record of no action or iteration.
    pub fn of(record: &Record, block: u32, program: &Program) -> Option<(Table, Vec<u32>, Self)> {
        let event = match record {
            Record::Iterated(_, mark) => Event::Iterated { at: mark.at.as_microsecond(), status: mark.status },
            Record::Kept(_, kept) => Event::Kept { version: kept.version.0 },
            Record::Began(began) => Event::Began(began.at.as_microsecond()),
            Record::Progressed(_, CallStep::Pending { .. }) => Event::Polled,
            Record::Ended(ended) => {
                let (started_at, at) = (ended.started_at().as_microsecond(), ended.at.as_microsecond());
                Event::Ended { started_at, at, status: ended.status, reused: ended.reused }
            }
            Record::Progressed(..) => Event::Progressed,
            _ => return None,
        };
        let place = record.place()?;
        let ((table, column), indexes) = match record.iteration() {
            Some(index) => ((Some(place.action), ITERATION), [&place.indexes[..], &[index]].concat()),
            None => (column_of(program, place.action), place.indexes.clone()),
        };
        Some((table, indexes, Self { column, block, event, facts: facts_in(record, program) }))
    }
}

fn facts_in(record: &Record, program: &Program) -> u8 {
    let given = |holds: bool, fact: u8| if holds { fact } else { 0 };
    match record {
        Record::Began(began) => {
            fact::BEGAN | given(matches!(program.step(began.place.action), Step::Workflow { .. }), fact::CALLED_CHILD)
        }
        Record::Progressed(_, CallStep::Failed(attempt)) => given(attempt.in_doubt, fact::IN_DOUBT),
        Record::Progressed(_, CallStep::Pending { .. } | CallStep::Subscribed(_)) => fact::ACCEPTED,
        Record::Ended(ended) => given(ended.in_doubt, fact::IN_DOUBT) | given(ended.was_cut_off(), fact::CUT_OFF),
        _ => 0,
    }
}

impl Pattern {
    /// Whether the iteration may differ from others that have this pattern.
    pub fn is_unique(&self) -> bool {
        self.cells.iter().any(|(status, facts)| *status == Some(Status::Running) || facts & fact::CALLED_CHILD != 0)
    }
}

impl Row {
    /// An iteration waits until it begins. After a resume it may hold reused results before then.
    pub fn new(indexes: Vec<u32>, columns: usize) -> Self {
        let mut cells = vec![Cell::default(); columns];
        cells[ITERATION].status = Some(Status::Waiting);
        Self { indexes, cells, done_by: None }
    }

    pub fn update(&mut self, update: &Update) {
        if let Event::Kept { version } = update.event {
            self.done_by = Some(version);
        }
        self.cells[update.column].update(update);
    }

    pub fn pattern(&self) -> Pattern {
        Pattern { cells: self.cells.iter().map(|cell| (cell.status, cell.facts)).collect(), done_by: self.done_by }
    }
}

impl Cell {
    fn update(&mut self, update: &Update) {
        self.facts |= update.facts;
        match update.event {
            Event::Iterated { at, status } => {
                *(if status.is_final() { &mut self.ended_at } else { &mut self.started_at }) = Some(at);
                self.status = Some(status);
            }
            Event::Began(at) => (self.status, self.started_at) = (self.status.or(Some(Status::Running)), Some(at)),
            Event::Ended { started_at, at, status, reused } => {
                (self.status, self.ended_at, self.reused) = (Some(status), Some(at), reused);
                self.started_at.get_or_insert(started_at);
            }
            Event::Progressed | Event::Polled | Event::Kept { .. } => {}
        }
        let is_poll = matches!(update.event, Event::Polled);
        if self.blocks.last() == Some(&update.block) {
            self.ends_with_polls &= is_poll;
            return;
        }
        if std::mem::replace(&mut self.ends_with_polls, is_poll) && is_poll {
            self.blocks.pop();
        }
        self.blocks.push(update.block);
    }
}

/// Of the cells of one column that have a status.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    /// In the order of [`Status::ALL`].
    counts: [u32; Status::ALL.len()],
    /// The first and the last.
    pub starts: Option<(i64, i64)>,
    has_unstarted: bool,
    pub last_end: Option<i64>,
    pub reused: u32,
}

impl Totals {
    pub fn add_cell(&mut self, cell: &Cell) {
        let Some(status) = cell.status else { return };
        self.counts[status as usize] += 1;
        self.has_unstarted |= cell.started_at.is_none();
        self.add_details(cell.started_at.map(|at| (at, at)), cell.ended_at, cell.reused.into());
    }

    pub fn add(&mut self, other: &Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.has_unstarted |= other.has_unstarted;
        self.add_details(other.starts, other.last_end, other.reused);
    }

    fn add_details(&mut self, starts: Option<(i64, i64)>, last_end: Option<i64>, reused: u32) {
        if let Some((first, last)) = starts {
            self.starts = Some(self.starts.map_or((first, last), |own| (own.0.min(first), own.1.max(last))));
        }
        self.last_end = self.last_end.max(last_end);
        self.reused += reused;
    }

    pub fn statuses(&self) -> impl Iterator<Item = Status> {
        Status::ALL.into_iter().filter(|status| self.counts[*status as usize] > 0)
    }

    pub fn failures(&self) -> u32 {
        self.statuses().filter(|status| status.is_failure()).map(|status| self.counts[status as usize]).sum()
    }

    pub fn count(&self) -> u32 {
        self.counts.iter().sum()
    }
}

/// Chooses by status, and by a start time between two inclusive bounds.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub statuses: Option<Vec<Status>>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Filter {
    pub fn statuses(is_wanted: impl Fn(Status) -> bool) -> Self {
        Self {
            statuses: Some(Status::ALL.into_iter().filter(|status| is_wanted(*status)).collect()),
            ..Self::default()
        }
    }

    pub(super) fn matches(&self, cell: &Cell) -> bool {
        let mut totals = Totals::default();
        totals.add_cell(cell);
        self.count(&totals) == Some(1)
    }

    /// How many of the cells match, if their totals can tell.
    pub(super) fn count(&self, totals: &Totals) -> Option<usize> {
        let wanted = totals.statuses().filter(|status| self.statuses.as_ref().is_none_or(|it| it.contains(status)));
        let by_status = wanted.map(|status| totals.counts[status as usize] as usize).sum();
        if by_status == 0 || (self.since.is_none() && self.until.is_none()) {
            return Some(by_status);
        }
        let Some((first, last)) = totals.starts else { return Some(0) };
        let is_early = |at: i64| self.since.is_some_and(|since| i128::from(at) * 1000 < since.as_nanosecond());
        let is_late = |at: i64| self.until.is_some_and(|until| i128::from(at) * 1000 > until.as_nanosecond());
        if is_early(last) || is_late(first) {
            return Some(0);
        }
        (!is_early(first) && !is_late(last) && !totals.has_unstarted).then_some(by_status)
    }
}
