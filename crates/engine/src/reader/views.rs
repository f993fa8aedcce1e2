//! The questions that a reader answers.

use std::sync::Arc;

use jiff::Timestamp;
use wdl::Status;
use wdl::plan::ActionId;

use super::Reader;
use super::index::is_of_whole_run;
use super::rows::{Cell, Filter, ITERATION, Row, Table, Totals, column_of, place_of};
use super::tree::Scan;
use crate::history::RECORD_BYTES;
use crate::journal::Missing;
use crate::large::Large;
use crate::program::Program;
use crate::record::{Answer, IterationMark, Payload, Place, Record, Start};
use crate::state::{Memory, State, overall_status};
use crate::{ActionView, Iteration, Result, Room, Version};

/// A part of a list of executions or iterations.
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    /// Those with lower indexes are left out, before any is skipped.
    pub from: &'a [u32],
    pub skip: usize,
    pub take: usize,
}

impl Span<'_> {
    pub const ALL: Self = Self { from: &[], skip: 0, take: usize::MAX };
    const FIRST: Self = Self { take: 1, ..Self::ALL };
}

/// The iterations of one execution of a loop, in numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LoopTally {
    pub last: u32,
    pub failed: u32,
    pub first_failed: Option<u32>,
}

impl Reader<'_> {
    pub fn version(&self) -> &Arc<Version> {
        self.journal.version
    }

    /// The reading's room in the memory budget. Keep it with a large answer, until that is dropped.
    pub fn room(&self) -> Room {
        self.journal.source.room()
    }

    /// About the memory of the run's whole [`crate::History`].
    pub(crate) fn weight(&self) -> usize {
        self.index.head.records * RECORD_BYTES + self.index.head.value_weight
    }

    /// A state with no action's records: the run's start, its cancellation and its finish.
    pub fn run_state(&self) -> Result<State> {
        self.fold(self.blocks.records(&self.index, &self.index.head.run_blocks, is_of_whole_run)?)
    }

    /// For all but its payloads.
    pub fn start(&self) -> Result<Arc<Start>> {
        Ok(self.state_of(&[])?.start)
    }

    pub fn response(&self) -> Result<Option<ActionView>> {
        self.response_place().map_or(Ok(None), |place| self.action(&place))
    }

    /// What the caller is told, once that is settled.
    pub fn answer(&self) -> Result<Option<Answer>> {
        self.fetching(Self::response, |response| Vec::from_iter(response.as_ref().and_then(|it| it.outputs.as_ref())))?;
        let mut state = self.run_state()?;
        if let Some(place) = self.response_place() {
            self.records(&place, &self.cell(&place)?)?.iter().for_each(|record| state.apply(record));
        }
        Ok(state.answer())
    }

    /// Where to look first in a run that failed.
    pub fn cause(&self) -> Result<Option<Place>> {
        if !self.knows_cause {
            return self.find_cause();
        }
        Ok(self.index.head.cause.clone().map(|(action, indexes)| Place { action, indexes }))
    }

    /// None for an action that the run hasn't reached.
    pub fn status(&self, place: &Place) -> Result<Option<Status>> {
        Ok(self.cell(place)?.status)
    }

    /// None for an action that the run hasn't reached.
    pub fn action(&self, place: &Place) -> Result<Option<ActionView>> {
        let cell = self.cell(place)?;
        let Some(status) = cell.status else { return Ok(None) };
        let mut records = self.records(place, &cell)?;
        if self.program().step(place.action).is_loop() {
            // The last iteration that has begun shows how many have.
            let last = self.last_row(place.action, &place.indexes, &Filter::statuses(|it| it != Status::Waiting))?;
            records.extend(last.and_then(|row| iteration_record(place.action, &row)));
        }
        Ok(Some(ActionView::new(&self.state_of(&records)?, place, status)))
    }

    /// An action as a flat list shows it: inside a loop, one view stands for all its repetitions.
    pub fn summary(&self, action: ActionId) -> Result<Option<ActionView>> {
        let (place, is_finished) = (Place { action, indexes: Vec::new() }, self.index.head.is_finished);
        let never_ran = || self.state_of(&[]).map(|state| ActionView::never_ran(&state, &place));
        let Some(outermost) = self.version().loops_around(action).first() else {
            return self.action(&place)?.map(Ok).or_else(|| is_finished.then(never_ran)).transpose();
        };
        let totals = self.totals(action);
        if totals.count() == 0 {
            let is_over = is_finished || self.status(&place.sibling(*outermost))?.is_some_and(Status::is_final);
            return is_over.then(|| Ok(ActionView { repetition_count: Some(0), ..never_ran()? })).transpose();
        }
        let status = overall_status(totals.statuses());
        let mut records = Vec::new();
        for (typical, _) in self.executions(action, &[], &Filter::statuses(|it| it == status), Span::FIRST)? {
            records = self.outlines(&typical, &self.cell(&typical)?)?;
        }
        let typical =
            records.iter().rev().find_map(|it| if let Record::Ended(ended) = it { Some(ended) } else { None });
        Ok(Some(ActionView {
            code: typical.map(|ended| ended.code.clone()),
            error: typical.and_then(|ended| ended.error.clone()),
            started_at: time(totals.starts.map(|(first, _)| first)),
            ended_at: time(totals.last_end).filter(|_| status.is_final()),
            repetition_count: Some(totals.count()),
            failed_repetitions: totals.failures(),
            reused: totals.reused == totals.count(),
            ..ActionView::new(&self.state_of(&[])?, &place, status)
        }))
    }

    /// The executions of an action whose indexes begin with `within`, in order, each with its status and times.
    pub fn executions(
        &self,
        action: ActionId,
        within: &[u32],
        filter: &Filter,
        span: Span,
    ) -> Result<Vec<(Place, Iteration)>> {
        self.list(action, column_of(self.program(), action), within, filter, span)
    }

    /// The iterations of a loop whose indexes begin with `within`, in order. A place's last index is the iteration's own.
    pub fn iterations(
        &self,
        action: ActionId,
        within: &[u32],
        filter: &Filter,
        span: Span,
    ) -> Result<Vec<(Place, Iteration)>> {
        self.list(action, (Some(action), ITERATION), within, filter, span)
    }

    /// None until the loop has an iteration.
    pub fn tally(&self, of: &Place) -> Result<Option<LoopTally>> {
        if of.indexes.len() != self.version().loops_around(of.action).len() {
            return Ok(None);
        }
        let Some(last) = self.last_row(of.action, &of.indexes, &Filter::default())? else { return Ok(None) };
        let failures = Filter::statuses(Status::is_failure);
        let first_failed = self.iterations(of.action, &of.indexes, &failures, Span::FIRST)?.pop();
        Ok(Some(LoopTally {
            last: last.indexes[of.indexes.len()],
            failed: self.count(of.action, &of.indexes, &failures)? as u32,
            first_failed: first_failed.map(|(_, iteration)| iteration.index),
        }))
    }

    /// The length of a payload's JSON: exact, unless it has large values that are stored apart.
    pub fn size(&self, payload: &Payload) -> u64 {
        Missing::size(&payload.value)
    }

    /// One payload, for which only its own large values are fetched. A hidden one may be incomplete.
    pub fn content(&self, choose: impl Fn(&Self) -> Result<Option<Payload>>) -> Result<Option<Payload>> {
        self.fetching(choose, |payload| payload.iter().filter(|payload| !payload.is_hidden()).collect())
    }

    /// What `read` gives once the large values of its `payloads` have been fetched. One may refer to others, so
    /// reading and fetching take turns.
    pub fn fetching<T, E: From<crate::Error>>(
        &self,
        read: impl Fn(&Self) -> Result<T, E>,
        payloads: impl Fn(&T) -> Vec<&Payload>,
    ) -> Result<T, E> {
        self.having(read, |answer| Missing::lacked_by(payloads(answer).iter().map(|payload| &payload.value).collect()))
    }

    /// What `read` gives once `lacking` asks for no more large values.
    pub(crate) fn having<T, E: From<crate::Error>>(
        &self,
        read: impl Fn(&Self) -> Result<T, E>,
        lacking: impl Fn(&T) -> Vec<Arc<Large>>,
    ) -> Result<T, E> {
        loop {
            let answer = read(self)?;
            let lacking = lacking(&answer);
            if lacking.is_empty() {
                return Ok(answer);
            }
            drop(answer);
            self.blocks.fetch(&lacking)?;
        }
    }

    /// What `read` gives once it meets no stub for a large value of the first release, which only its block can load.
    pub(crate) fn with_dependent_values<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        self.having(read, |_| self.blocks.missing().dependent())
    }
}

/// The steps that the answers above are made of.
impl Reader<'_> {
    pub(super) fn program(&self) -> &Program {
        &self.journal.version.program
    }

    /// Gives how many rows were skipped.
    pub(super) fn scan(
        &self,
        (table, column): (Table, usize),
        within: &[u32],
        filter: &Filter,
        Span { from, skip, take }: Span,
        visit: &mut dyn FnMut(&Row) -> Result<()>,
    ) -> Result<usize> {
        let mut scan = Scan { column, within, from, filter, skip, take };
        self.index.head.tables.get(&table).map(|root| scan.walk(&self.index.pages, root, visit)).transpose()?;
        Ok(skip - scan.skip)
    }

    fn list(
        &self,
        action: ActionId,
        (table, column): (Table, usize),
        within: &[u32],
        filter: &Filter,
        span: Span,
    ) -> Result<Vec<(Place, Iteration)>> {
        let mut list = Vec::new();
        self.scan((table, column), within, filter, span, &mut |row| {
            let (cell, index) = (&row.cells[column], row.indexes.last().copied().unwrap_or(0));
            let (started_at, ended_at) = (time(cell.started_at), time(cell.ended_at));
            let iteration = cell.status.map(|status| Iteration { index, status, started_at, ended_at });
            list.extend(iteration.map(|iteration| (Place { action, indexes: row.indexes.clone() }, iteration)));
            Ok(())
        })?;
        Ok(list)
    }

    fn count(&self, of_loop: ActionId, within: &[u32], filter: &Filter) -> Result<usize> {
        self.scan((Some(of_loop), ITERATION), within, filter, Span { skip: usize::MAX, ..Span::ALL }, &mut |_| Ok(()))
    }

    fn nth_row<T>(
        &self,
        table: Table,
        within: &[u32],
        filter: &Filter,
        skip: usize,
        read: impl Fn(&Row) -> T,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.scan((table, ITERATION), within, filter, Span { skip, ..Span::FIRST }, &mut |row| {
            found = Some(read(row));
            Ok(())
        })?;
        Ok(found)
    }

    pub(super) fn row(&self, table: Table, indexes: &[u32]) -> Result<Option<Row>> {
        self.nth_row(table, indexes, &Filter::default(), 0, Row::clone)
    }

    pub(super) fn last_row(&self, of_loop: ActionId, within: &[u32], filter: &Filter) -> Result<Option<Row>> {
        let Some(last) = self.count(of_loop, within, filter)?.checked_sub(1) else { return Ok(None) };
        self.nth_row(Some(of_loop), within, filter, last, Row::clone)
    }

    pub(super) fn cell(&self, place: &Place) -> Result<Cell> {
        if place.indexes.len() != self.version().loops_around(place.action).len() {
            return Ok(Cell::default());
        }
        let (table, column) = column_of(self.program(), place.action);
        let cell = self.nth_row(table, &place.indexes, &Filter::default(), 0, |row| row.cells[column].clone())?;
        Ok(cell.unwrap_or_default())
    }

    pub(super) fn totals(&self, action: ActionId) -> Totals {
        let (table, column) = column_of(self.program(), action);
        self.index.head.tables.get(&table).map(|root| root.totals[column].clone()).unwrap_or_default()
    }

    fn response_place(&self) -> Option<Place> {
        self.index.head.response.clone().map(|(action, indexes)| Place { action, indexes })
    }

    fn records(&self, place: &Place, cell: &Cell) -> Result<Vec<Record>> {
        self.blocks.records(&self.index, &cell.blocks, |record| place_of(record) == Some(place))
    }

    /// An action's records, for all but their payloads.
    pub(super) fn outlines(&self, place: &Place, cell: &Cell) -> Result<Vec<Record>> {
        self.blocks.outlines(&self.index, &cell.blocks, |record| place_of(record) == Some(place))
    }

    /// A state with the run's start and these records.
    fn state_of(&self, records: &[Record]) -> Result<State> {
        let started = self.blocks.outlines(&self.index, &[0], |record| matches!(record, Record::Started(_)))?;
        self.fold([&started, records].concat())
    }

    fn fold(&self, records: Vec<Record>) -> Result<State> {
        State::fold(self.journal.run, self.version().clone(), &records, Memory::Everything)
    }
}

/// A record that gives an iteration the status that it has. None for one that has yet to begin.
pub(super) fn iteration_record(of_loop: ActionId, row: &Row) -> Option<Record> {
    let (cell, (index, outer)) = (&row.cells[ITERATION], row.indexes.split_last()?);
    let mark = IterationMark { index: *index, status: cell.status?, at: time(cell.ended_at.or(cell.started_at))? };
    Some(Record::Iterated(Place { action: of_loop, indexes: outer.to_vec() }, mark))
}

fn time(microseconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_microsecond(microseconds?).ok()
}
