//! A reader of parts gives the answers of the whole fold, at a cost that doesn't grow with the run.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use engine::journal::{Blobs, Reading};
use engine::large::Part;
use engine::reader::{Filter, Journal, Layout, LoopTally, Source, Span};
use engine::record::Record;
use engine::resubmit::Resumption;
use engine::{ActionView, Error, History, Iteration, Payload, Place, Reader, Result, ResumeFrom, Room, Version};
use fastrand::Rng;
use serde_json::{Value as Json, json};
use store::{BlobHash, Entry, IndexHead, IndexWrite, JournalExtent};
use wdl::Status;

use crate::fixture::{Fixture, chain, change, compose, patiently, variable, wait, with, workflow};
use crate::generated::Generator;
use crate::simulator::{Simulator, Snapshots};

/// So small that a generated run has deep trees, many saves, and every kind of block.
const TINY: Layout = Layout {
    block_records: 7,
    block_bytes: 700,
    sliced_entry_bytes: 1500,
    page_blocks: 5,
    leaf_cells: 1,
    branch_links: 3,
    batch_work: 60,
    saved_work: 20,
};

/// A store that holds the first entries of a simulated run.
struct Shelf<'a> {
    played: &'a Simulator,
    layout: &'a Layout,
    entries: Cell<usize>,
    head: RefCell<Option<IndexHead>>,
    pages: RefCell<HashMap<u32, Vec<u8>>>,
    is_full: bool,
    bytes_read: Cell<usize>,
}

impl<'a> Shelf<'a> {
    fn new(played: &'a Simulator, layout: &'a Layout) -> Self {
        let (head, pages, bytes_read) = Default::default();
        Self { played, layout, entries: played.entries.len().into(), head, pages, is_full: false, bytes_read }
    }

    fn read<T>(&self, read: impl Fn(&Reader) -> Result<T>) -> T {
        let Simulator { run, version, keyring, .. } = self.played;
        Journal { run: *run, version, keyring, source: self, layout: self.layout }.read(read).unwrap()
    }

    fn history(&self, blobs: &Blobs) -> History {
        let Simulator { run, version, keyring, entries, .. } = self.played;
        let reading = Reading::new(&entries[..self.entries.get()], blobs, version, keyring).unwrap();
        History::new(*run, version.clone(), reading, Arc::default()).unwrap()
    }

    fn count(&self, bytes: &[u8]) {
        self.bytes_read.set(self.bytes_read.get() + bytes.len());
    }
}

impl Source for Shelf<'_> {
    fn extent(&self) -> Result<JournalExtent> {
        self.head.borrow().iter().for_each(|head| self.count(&head.data));
        Ok(JournalExtent { entries: self.entries.get() as u32, index: self.head.borrow().clone() })
    }

    fn entries(&self, sequences: Range<u32>, _: u32) -> Result<Vec<Entry>> {
        let entries = &self.played.entries[sequences.start as usize..sequences.end as usize];
        entries.iter().for_each(|entry| self.count(&entry.records));
        Ok(entries.to_vec())
    }

    fn blob(&self, hash: &BlobHash) -> Result<bytes::Bytes> {
        self.count(&self.played.blobs[hash]);
        Ok(zstd::bulk::compress(&self.played.blobs[hash], 1).unwrap().into())
    }

    fn index_page(&self, page: u32) -> Result<Option<Vec<u8>>> {
        Ok(self.pages.borrow().get(&page).inspect(|page| self.count(page)).cloned())
    }

    fn save_index(&self, write: IndexWrite) -> Result<bool> {
        if self.is_full {
            return Err(Error::Store(store::Error::Commit("the disk is full".into())));
        }
        if self.head.borrow().as_ref().map_or(0, |head| head.entries) != write.builds_on {
            return Ok(false);
        }
        self.head.replace(Some(write.head));
        write.removed_pages.iter().for_each(|page| _ = self.pages.borrow_mut().remove(page).unwrap());
        self.pages.borrow_mut().extend(write.pages);
        Ok(true)
    }

    fn room(&self) -> Room {
        Room::default()
    }

    fn reserve(&self, _: usize) -> Result<()> {
        Ok(())
    }
}

fn payloads(view: &ActionView) -> Vec<&Payload> {
    let replies = view.attempts.iter().flat_map(|attempt| &attempt.outputs);
    [&view.inputs, &view.outputs, &view.tracked].into_iter().flatten().chain(replies).collect()
}

/// Stubs are equal only to themselves, so each is replaced by where its value is.
fn comparable(mut view: ActionView) -> ActionView {
    let replies = view.attempts.iter_mut().flat_map(|attempt| &mut Arc::make_mut(attempt).outputs);
    for payload in [&mut view.inputs, &mut view.outputs, &mut view.tracked].into_iter().flatten().chain(replies) {
        let located = payload.value.with_stubs_loaded(&mut |stub| {
            let Part { large, index } = stub.location().unwrap();
            Some(format!("part {index} of {:?}", large.hash).into())
        });
        payload.value = located.unwrap_or(payload.value.clone());
    }
    view
}

type Listed = (Place, Iteration);

/// Asks for the whole list, and for random pages of it with random filters.
fn assert_same_pages(all: &[Listed], rng: &mut Rng, list: impl Fn(&[u32], &Filter, Span) -> Result<Vec<Listed>>) {
    assert_eq!(list(&[], &Filter::default(), Span::ALL).unwrap(), all);
    for _ in 0..all.len().min(8) {
        let (mut chooser, mut pick) = (rng.fork(), || rng.choice(all).unwrap());
        let (outer, from) = (&pick().0.indexes, &pick().0.indexes);
        let (within, from) = (&outer[..chooser.usize(..=outer.len())], &from[..chooser.usize(..=from.len())]);
        let filter = Filter {
            statuses: chooser.bool().then(|| vec![pick().1.status, Status::Failed]),
            since: pick().1.started_at.filter(|_| chooser.u8(..3) == 0),
            until: pick().1.started_at.filter(|_| chooser.u8(..3) == 0),
        };
        let matching: Vec<_> = all
            .iter()
            .filter(|(place, _)| place.indexes.starts_with(within) && *place.indexes >= *from)
            .filter(|(_, it)| filter.statuses.as_ref().is_none_or(|statuses| statuses.contains(&it.status)))
            .filter(|(_, it)| filter.since.is_none_or(|since| it.started_at.is_some_and(|at| at >= since)))
            .filter(|(_, it)| filter.until.is_none_or(|until| it.started_at.is_some_and(|at| at <= until)))
            .collect();
        let span = Span { from, skip: chooser.usize(..=matching.len()), take: chooser.usize(1..9) };
        let page: Vec<_> = matching.into_iter().skip(span.skip).take(span.take).cloned().collect();
        assert_eq!(list(within, &filter, span).unwrap(), page, "{within:?} {filter:?} {span:?}");
    }
}

fn assert_same_answers(reader: &Reader, history: &History, mut rng: Rng) -> Result<()> {
    let state = reader.run_state()?;
    assert_eq!((&state.start.outputs, state.finish.as_deref()), (&history.start().outputs, history.finish()));
    assert_eq!((reader.response()?, reader.cause()?), (history.response(), history.cause()));
    for (action, planned) in history.version.plan().actions.iter().enumerate() {
        assert_eq!(
            reader.summary(action)?.map(comparable),
            history.summary(action).map(comparable),
            "{}",
            planned.name
        );
        let (mut executions, mut iterations) = (Vec::new(), Vec::new());
        for place in history.repetitions(action) {
            let (view, expected) = (reader.action(&place)?.unwrap(), history.action(&place).unwrap());
            assert_eq!(comparable(view.clone()), comparable(expected.clone()));
            for (payload, expected) in payloads(&view).into_iter().zip(payloads(&expected)) {
                assert_eq!(reader.size(payload), history.size(expected));
            }
            let own = history.iterations(&place);
            let failed: Vec<_> = own.iter().filter(|it| it.status.is_failure()).map(|it| it.index).collect();
            let (first_failed, failed) = (failed.first().copied(), failed.len() as u32);
            assert_eq!(reader.tally(&place)?, own.last().map(|it| LoopTally { last: it.index, failed, first_failed }));
            let inside = |index| Place { action, indexes: [&place.indexes[..], &[index]].concat() };
            assert_eq!(reader.action(&inside(0))?, None);
            iterations.extend(own.into_iter().map(|iteration| (inside(iteration.index), iteration)));
            let (index, ActionView { status, started_at, ended_at, .. }) = (*place.indexes.last().unwrap_or(&0), view);
            executions.push((place, Iteration { index, status, started_at, ended_at }));
        }
        assert_same_pages(&executions, &mut rng, |within, filter, span| {
            reader.executions(action, within, filter, span)
        });
        assert_same_pages(&iterations, &mut rng, |within, filter, span| {
            reader.iterations(action, within, filter, span)
        });
    }
    Ok(())
}

/// At some moments while the run is open, at its end, and once more from the index that this has left.
fn assert_reads_as_the_fold(shelf: &Shelf, seed: u64) {
    let (mut rng, end) = (Rng::with_seed(seed), shelf.played.entries.len());
    let mut moments = [rng.usize(1..=end), rng.usize(1..=end), end, end];
    moments.sort_unstable();
    for moment in moments {
        println!("seed {seed}, after {moment} of {end} entries");
        shelf.entries.set(moment);
        let (history, rng) = (shelf.history(&Blobs::default()), rng.fork());
        shelf.read(|reader| assert_same_answers(reader, &history, rng.clone()));
    }
    assert_eq!(shelf.read(|reader| reader.answer()), shelf.history(&shelf.played.blobs).answer());
}

fn simulator(workflow: &Json, seed: u64) -> Simulator {
    let mut simulator = Simulator::new(workflow, seed);
    simulator.snapshots = if seed.is_multiple_of(3) { Snapshots::Often } else { Snapshots::WhenDue };
    simulator.crashes = Box::new(move |commit| seed.is_multiple_of(4) && commit.is_multiple_of(17));
    simulator
}

#[test]
fn a_reader_answers_as_the_whole_fold_does() {
    let mut causes_in_loops = 0;
    for seed in 0..90 {
        let workflow = if seed < 30 { Generator::workflow(seed, true) } else { Generator::looping(seed) };
        let played = simulator(&workflow, seed).play();
        let layout = if seed.is_multiple_of(5) { &Layout::USUAL } else { &TINY };
        assert_reads_as_the_fold(&Shelf { is_full: seed.is_multiple_of(7), ..Shelf::new(&played, layout) }, seed);
        causes_in_loops += played.history().cause().iter().filter(|it| it.indexes.iter().any(|at| *at > 0)).count();
    }
    assert!(causes_in_loops > 15, "only {causes_in_loops} runs failed after a loop's first iteration");
}

#[test]
fn a_resumed_run_reads_as_the_whole_fold_does() {
    let mut resumed_runs = 0;
    for seed in 100..130 {
        let workflow = Generator::looping(seed);
        let (failed, resumed) = (simulator(&workflow, seed).play(), simulator(&workflow, seed));
        let (history, version) = (failed.history(), &resumed.version);
        let Ok(resumption) = Resumption::new(&history, &ResumeFrom::Failure, version, &Default::default()) else {
            continue;
        };
        let records = resumption.into_records(&history, version, resumed.start().at);
        assert_reads_as_the_fold(&Shelf::new(&resumed.play_from(&records), &TINY), seed);
        resumed_runs += 1;
    }
    assert!(resumed_runs > 15, "only {resumed_runs} runs were resumed");
}

/// Checkpoints on every third action, at any depth.
fn add_checkpoints(json: &mut Json, count: &mut u32) {
    let Some(members) = json.as_object_mut() else { return };
    members.values_mut().for_each(|member| add_checkpoints(member, count));
    if members.contains_key("runAfter") {
        *count += 1;
        members.extend(count.is_multiple_of(3).then(|| ("metadata".into(), json!({"millrace": {"checkpoint": true}}))));
    }
}

/// Inheritances come first, in any order.
fn sorted(mut records: Vec<Record>) -> Vec<Record> {
    let inherited = records.iter().filter(|record| matches!(record, Record::Inherited(..))).count();
    records[1..=inherited].sort_by_key(|record| record.place().cloned());
    records
}

/// The records that a resume starts with, which an abridged history and the whole must agree on. None if it is refused.
fn resume_both_ways(shelf: &Shelf, from: &ResumeFrom, version: &Arc<Version>, case: &str) -> Option<Vec<Record>> {
    let (played, now) = (shelf.played, shelf.played.start().at);
    let (whole, abridged) = (played.history(), shelf.read(|reader| reader.abridged(&[], Arc::default())).unwrap());
    let [expected, resumption] = [&whole, &abridged].map(|it| Resumption::new(it, from, version, &Default::default()));
    assert_eq!(resumption.as_ref().err().map(Error::code), expected.as_ref().err().map(Error::code), "{case}");
    let (expected, resumption) = (expected.ok()?.into_records(&whole, version, now), resumption.ok()?);

    let (mut records, mut copy) =
        (resumption.first_records(&abridged, version, now), resumption.copier(&abridged, version, now));
    played.read(&played.entries).records.iter().for_each(|record| copy(record, &mut records).unwrap());
    assert!(sorted(records) == sorted(expected.clone()), "{case}");
    Some(expected)
}

#[test]
fn a_resume_keeps_the_same_records_when_it_is_planned_from_an_abridged_history() {
    let (mut abridged_runs, mut resumes) = (0, 0);
    for seed in 200..280 {
        let mut workflow = Generator::looping(seed);
        add_checkpoints(&mut workflow, &mut 0);
        let mut played = simulator(&workflow, seed).play();
        // The second is the resume of the first.
        for generation in 1..=2 {
            let (shelf, mut rng) = (Shelf::new(&played, &TINY), Rng::with_seed(seed));
            let mut any = || vec![rng.choice(&played.version.plan().actions).unwrap().name.clone()];
            let starts = [ResumeFrom::Checkpoint, ResumeFrom::Actions(any()), ResumeFrom::ActionsInFailedItems(any())];
            let resume = |from: &ResumeFrom| {
                resume_both_ways(
                    &shelf,
                    from,
                    &played.version,
                    &format!("seed {seed}, run {generation}, from {from:?}"),
                )
            };
            resumes += starts.iter().filter_map(resume).count();
            abridged_runs +=
                usize::from(shelf.read(|reader| reader.abridged(&[], Arc::default())).unwrap().is_abridged());
            let Some(records) = resume(&ResumeFrom::Failure) else { break };
            played = simulator(&workflow, seed).play_from(&records);
        }
    }
    assert!(abridged_runs > 40 && resumes > 100, "{abridged_runs} runs were abridged, and {resumes} resumed");
}

#[test]
fn a_long_until_is_resumed_at_the_same_pass_from_an_abridged_history() {
    for checkpoint_at in ["Before", "After"] {
        let mut steps = chain(json!({
            "Before": compose(1),
            "Check": compose("@div(1, mod(add(iterationIndexes('Passes'), 1), 20))"),
            "After": compose(2),
        }));
        steps[checkpoint_at]["metadata"] = json!({"millrace": {"checkpoint": true}});
        let passes = json!({"type": "Until", "expression": "@equals(1, 2)", "limit": {"count": 40}, "actions": steps});
        let played = simulator(&workflow(json!({"Passes": passes})), 1).play();
        let shelf = Shelf::new(&played, &TINY);
        assert!(shelf.read(|reader| reader.abridged(&[], Arc::default())).unwrap().is_abridged());
        for from in [ResumeFrom::Failure, ResumeFrom::Checkpoint, ResumeFrom::Actions(vec!["After".into()])] {
            resume_both_ways(&shelf, &from, &played.version, &format!("{checkpoint_at}, {from:?}")).unwrap();
        }
    }
}

#[test]
fn ten_times_the_items_cost_an_abridged_history_little_more() {
    let cost = |items: u32| {
        let steps = json!({"Name": compose("@concat('item ', item())"), "Check": compose("@div(1, sub(item(), 777))")});
        let played = simulator(&workflow(json!({"Each": each(format!("@range(0, {items})"), steps)})), 1).play();
        let shelf = Shelf::new(&played, &Layout::USUAL);
        shelf.read(|_| Ok(()));
        shelf.bytes_read.set(0);
        let history = shelf.read(|reader| reader.abridged(&[], Arc::default())).unwrap();
        let checks = history.repetitions(played.version.plan().action_id("Check").unwrap());
        assert_eq!(checks.iter().map(|place| place.indexes[0]).collect::<Vec<_>>(), [0, 777]);
        shelf.bytes_read.get()
    };
    let (short, long) = (cost(6000), cost(60_000));
    assert!(long < 3 * short, "{short} bytes were read of the short run, and {long} of the long one");
}

fn each(items: impl Into<Json>, actions: Json) -> Json {
    json!({"type": "Foreach", "foreach": items.into(), "actions": chain(actions)})
}

#[test]
fn large_shared_and_secured_values_read_as_the_whole_fold_has_them() {
    let lines: Vec<_> = (0..40).map(|line| json!({"line": line, "text": format!("{line:->1000}")})).collect();
    let workflow = workflow(chain(json!({
        "Seen": variable("seen", "array"),
        "Large": compose(json!(lines)),
        "Each": each("@outputs('Large')", json!({
            "Own": compose("@concat('a text that is long enough to be shared: ', item().line)"),
            "Send": {"type": "Http", "inputs": {
                "method": "POST", "uri": "http://127.0.0.1/flaky", "body": ["@item()", "@outputs('Own')"],
            }},
            "Hide": with(compose("@outputs('Own')"), "runtimeConfiguration/secureData/properties", json!(["inputs"])),
            "Note": change("AppendToArrayVariable", "seen", "@outputs('Own')"),
        })),
        "All": compose(json!({"seen": "@variables('seen')", "own": "@outputs('Own')", "large": "@outputs('Large')"})),
    })));
    for seed in [1, 3, 4] {
        let played = simulator(&workflow, seed).play();
        let shelf = Shelf::new(&played, &TINY);
        assert_reads_as_the_fold(&shelf, seed);
        let whole = played.history();
        assert_eq!(whole.finish().unwrap().status, Status::Succeeded);
        for place in (0..whole.version.plan().actions.len()).flat_map(|action| whole.repetitions(action)) {
            let fetched = shelf.read(|reader| reader.fetching(|it| it.action(&place).map(Option::unwrap), payloads));
            assert_eq!(Some(fetched), whole.action(&place));
        }
    }
}

#[test]
fn a_reader_starts_again_when_the_index_has_left_its_pages_behind() {
    let played = simulator(&workflow(json!({"Each": each("@range(0, 300)", json!({"A": compose(1)}))})), 1).play();
    let shelf = Shelf::new(&played, &TINY);
    shelf.entries.set(played.entries.len() / 2);
    shelf.read(|_| Ok(()));
    let tries = Cell::new(0);
    let iterations = shelf.read(|reader| {
        tries.set(tries.get() + 1);
        shelf.entries.set(played.entries.len());
        shelf.read(|_| Ok(()));
        reader.iterations(0, &[], &Filter::default(), Span::ALL)
    });
    assert_eq!((tries.get(), iterations.len()), (2, 300));
}

/// Every hundredth item fails.
fn nested(outer: u32, inner: u32) -> Json {
    let steps =
        json!({"Name": compose("@concat('item ', item())"), "Check": compose("@div(1, mod(add(item(), 1), 100))")});
    let inner = each(format!("@range(0, {inner})"), steps);
    workflow(chain(json!({"Outer": each(format!("@range(0, {outer})"), json!({"Inner": inner}))})))
}

#[test]
fn ten_times_the_steps_cost_a_reader_little_more() {
    let cost = |outer: u32| {
        let played = simulator(&nested(outer, 300), 1).play();
        let shelf = Shelf::new(&played, &Layout::USUAL);
        shelf.read(|_| Ok(()));
        shelf.bytes_read.set(0);
        let action = played.version.plan().action_id("Check").unwrap();
        shelf.read(|reader| {
            assert_eq!(reader.cause()?, Some(Place { action, indexes: vec![0, 99] }));
            assert_eq!(reader.summary(action)?.unwrap().repetition_count, Some(outer * 300));
            let last = Span { skip: outer as usize * 3 - 1, ..Span::ALL };
            let (place, _) = reader.executions(action, &[], &Filter::statuses(Status::is_failure), last)?.remove(0);
            assert_eq!(place.indexes, [outer - 1, 299]);
            assert_eq!(reader.action(&place)?.unwrap().status, Status::Failed);
            Ok(())
        });
        shelf.bytes_read.get()
    };
    let (short, long) = (cost(20), cost(200));
    assert!(long < 2 * short, "{short} bytes were read of the short run, and {long} of the long one");
}

async fn indexed_entries(fixture: &Fixture, run: store::RunId) -> (Option<u32>, u32) {
    let extent = fixture.store.journal_extent(run).await.unwrap();
    (extent.index.map(|head| head.entries), extent.entries)
}

#[tokio::test]
async fn a_long_run_is_indexed_as_it_goes_and_a_short_one_never() {
    let fixture = Fixture::new().await;
    fixture.publish("short", &nested(2, 20)).await;
    let short = fixture.run("short", json!({}), Status::Succeeded).await;
    fixture.engine.archive.read(&fixture.ended(short).await, |reader| reader.summary(0)).await.unwrap();
    assert_eq!(indexed_entries(&fixture, short).await.0, None);

    let pause = with(wait(1, "Hour"), "runAfter", json!({"Outer": ["Failed"]}));
    fixture.publish("long", &with(nested(40, 300), "definition/actions/Pause", pause)).await;
    let long = fixture.start("long", json!({})).await;
    let until = async |holds: fn((Option<u32>, u32)) -> bool| {
        while !holds(indexed_entries(&fixture, long).await) {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    patiently(until(|(indexed, _)| indexed.is_some())).await;
    fixture.engine.worker.cancel(long, "admin", None).await.unwrap();
    fixture.ended(long).await;
    patiently(until(|(indexed, entries)| indexed == Some(entries))).await;
}

#[tokio::test]
async fn an_expression_that_is_tried_reads_iterations_that_the_last_snapshot_has_forgotten() {
    let fixture = Fixture::new().await;
    let last_pass = "@equals(iterationIndexes('Passes'), mod(items('Outer'), 3))";
    let pass = json!({"Pass": compose("@concat(items('Outer'), '/', iterationIndexes('Passes'))")});
    let large = format!("@if(equals(item(), 7), replace('{}', 'x', '{}'), '')", "x".repeat(200), ".".repeat(200));
    let steps = json!({
        "Passes": {"type": "Until", "expression": last_pass, "limit": {"count": 5}, "actions": pass},
        "Inner": each("@range(0, mod(item(), 10))", json!({"Line": compose("@mul(item(), 2)")})),
        "Large": compose(large),
        "Bump": change("IncrementVariable", "count", 1),
    });
    let actions = json!({"Count": variable("count", "integer"), "Outer": each("@range(0, 300)", steps)});
    fixture.publish("long", &workflow(chain(actions))).await;
    let run = fixture.ended(fixture.run("long", json!({}), Status::Succeeded).await).await;
    let recent = fixture.store.journal(run.id, store::JournalSpan::SinceSnapshot).await.unwrap();
    assert!(recent[0].is_snapshot);

    let version = fixture.engine.workflows.version(run.version).await.unwrap();
    for (expression, at, expected) in [
        ("@outputs('Pass')", Some(("Bump", vec![5])), json!("5/2")),
        ("@outputs('Pass')", Some(("Pass", vec![5, 1])), json!("5/1")),
        ("@iterationIndexes('Passes')", Some(("Passes", vec![4])), json!(1)),
        ("@outputs('Line')", Some(("Bump", vec![13])), json!([0, 2, 4])),
        ("@outputs('Line')", Some(("Bump", vec![20])), json!([])),
        ("@createArray(item(), items('Outer'))", Some(("Line", vec![19, 6])), json!([6, 19])),
        ("@length(outputs(concat('Lar', 'ge')))", Some(("Bump", vec![7])), json!(40_000)),
        ("@createArray(length(outputs('Line')), length(outputs('Pass')))", None, json!([1350, 600])),
        ("@createArray(actions('Bump').repetitionCount, variables('count'))", None, json!([300, 300])),
    ] {
        let place = at.map(|(name, indexes)| Place { action: version.plan().action_id(name).unwrap(), indexes });
        let tried = fixture.engine.archive.evaluate_in(&run, &json!(expression), place, std::time::Duration::MAX).await;
        assert_eq!(Json::from(&tried.unwrap().unwrap().unwrap().value), expected, "{expression}");
    }
}
