use std::sync::Arc;

use jiff::Timestamp;
use store::*;
use wdl::{GateSettings, Rate, Status};

use crate::fixture::{Fixture, LEASE, ended};

const ANY: &Precondition = &Precondition::NONE;

async fn gate(fixture: &Fixture, limit: u32) -> GateId {
    fixture.store.save_gate("ERP", &GateSettings { limit, ..GateSettings::default() }, ANY).await.unwrap();
    fixture.store.gates().await.unwrap()[0].id
}

fn call() -> CallKey {
    CallKey { action: "Send".into(), indexes: vec![3, 0] }
}

async fn change(fixture: &Fixture, run: RunId, edit: impl FnOnce(&mut TicketWrite)) {
    let (left, requested, kept, consumed) = Default::default();
    let workflow = fixture.workflow.id;
    let mut tickets = TicketWrite {
        run,
        workflow,
        unrecorded_on: None,
        left,
        requested,
        kept,
        withheld: None,
        consumed,
        max_waiting: None,
        is_last: false,
    };
    edit(&mut tickets);
    fixture.store.commit(Arc::new(Commit { tickets: Some(tickets), ..Commit::default() })).await.unwrap();
}

async fn enter_in(fixture: &Fixture, gate: GateId, lane: Lane, reaches_out: bool) -> RunId {
    let run = fixture.start(fixture.held()).await;
    change(fixture, run, |tickets| {
        tickets.requested.push(TicketRequest { gate, call: call(), lane, reaches_out, is_in_flight: false })
    })
    .await;
    run
}

async fn enter<const N: usize>(fixture: &Fixture, gate: GateId) -> [RunId; N] {
    let mut runs = [RunId(0); N];
    for run in &mut runs {
        *run = enter_in(fixture, gate, Lane::Depth(0), true).await;
    }
    runs
}

async fn holders(fixture: &Fixture, gate: GateId) -> Vec<RunId> {
    let tickets = fixture.store.tickets_at(gate, 100).await.unwrap();
    tickets.iter().filter(|ticket| ticket.granted_at.is_some()).map(|ticket| ticket.run).collect()
}

#[tokio::test]
async fn slots_go_first_come_first_served_as_calls_leave_and_runs_end() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 2).await;
    let [a, b, c, d, e] = enter(&fixture, erp).await;
    assert_eq!(holders(&fixture, erp).await, [a, b]);
    assert_eq!(fixture.store.place_in_queue(e).await.unwrap(), Some(QueuePlace { gate: "ERP".into(), place: 3 }));
    assert_eq!(fixture.store.tickets_of(e).await.unwrap()[0].call, call());
    assert_eq!(fixture.store.signalled_runs(fixture.worker).await.unwrap().len(), 2);

    change(&fixture, b, |tickets| tickets.left.push(call())).await;
    assert_eq!(holders(&fixture, erp).await, [a, c]);
    fixture.write(fixture.update(a, Fence::default(), 1, Some(ended(Status::Cancelled)))).await;
    assert_eq!(holders(&fixture, erp).await, [c, d]);

    let listed = fixture.store.gates().await.unwrap().remove(0);
    assert_eq!((listed.held, listed.waiting), (2, 1));
    let minutes = fixture.store.gate_use(erp, Timestamp::UNIX_EPOCH).await.unwrap();
    assert_eq!((minutes.iter().map(|minute| minute.passes).sum::<u64>(), minutes.last().unwrap().most_held), (4, 2));
}

#[tokio::test]
async fn a_limit_changes_live_and_a_grant_wakes_a_run_that_has_left_memory() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 0).await;
    let [a, b, _] = enter(&fixture, erp).await;
    let for_good = RunState::Released { wake_at: Timestamp::MAX, waiting_for: None };
    fixture.write(fixture.update(b, Fence::default(), 1, Some(for_good))).await;
    assert_eq!((holders(&fixture, erp).await, fixture.claim().await), (vec![], vec![]));

    gate(&fixture, 2).await;
    assert_eq!(holders(&fixture, erp).await, [a, b]);
    assert_eq!(fixture.claim().await[0].run, b);
    // A signal would cost it a commit, and tell it nothing that its tickets don't.
    assert_eq!(fixture.store.signalled_runs(fixture.worker).await.unwrap(), [a]);
}

#[tokio::test]
async fn a_lost_worker_frees_its_slots_but_those_whose_work_goes_on() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 3).await;
    let [polling, interrupted] = enter(&fixture, erp).await;
    change(&fixture, polling, |tickets| tickets.kept.push(call())).await;
    change(&fixture, fixture.ids.next(Timestamp::now()), |stateless| {
        stateless.unrecorded_on = Some(fixture.worker);
        stateless.requested.push(TicketRequest {
            gate: erp,
            call: call(),
            lane: Lane::Depth(0),
            reaches_out: true,
            is_in_flight: false,
        });
    })
    .await;
    let [later] = enter(&fixture, erp).await;
    assert_eq!(holders(&fixture, erp).await.len(), 3);

    gate(&fixture, 0).await;
    fixture.store.release_worker(fixture.worker, ReleaseReason::Exiting).await.unwrap();
    assert_eq!(holders(&fixture, erp).await, [polling]);
    gate(&fixture, 2).await;
    assert_eq!(holders(&fixture, erp).await, [polling], "no worker could make the others' calls");
    fixture.store.register_worker("two", LEASE).await.unwrap();
    assert_eq!(holders(&fixture, erp).await, [polling, interrupted]);
    assert_eq!(fixture.store.place_in_queue(later).await.unwrap().unwrap().place, 1);
}

#[tokio::test]
async fn children_pass_a_gate_that_their_parents_fill_but_never_more_than_its_limit() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 1).await;
    let parent = enter_in(&fixture, erp, Lane::Depth(0), false).await;
    enter_in(&fixture, erp, Lane::Depth(0), false).await;
    let child = enter_in(&fixture, erp, Lane::Depth(1), true).await;
    enter_in(&fixture, erp, Lane::Depth(2), true).await;
    enter_in(&fixture, erp, Lane::Onward, true).await;
    assert_eq!(holders(&fixture, erp).await, [parent, child]);
}

#[tokio::test]
async fn a_rate_holds_back_calls_that_the_limit_would_let_pass() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 10).await;
    let settings =
        GateSettings { limit: 10, rate: Some(Rate { count: 2, per: "1h".into() }), hosts: vec!["a:1".into()] };
    assert!(!fixture.store.save_gate("erp", &settings, ANY).await.unwrap());
    assert_eq!(fixture.store.gates().await.unwrap()[0].settings, settings);

    let [a, b, _] = enter(&fixture, erp).await;
    change(&fixture, a, |tickets| tickets.left.push(call())).await;
    assert_eq!(holders(&fixture, erp).await, [b]);
    let due = fixture.store.next_wake(&Claimant::new(fixture.worker, 0)).await.unwrap().unwrap();
    assert_eq!(due.duration_since(Timestamp::now()).as_mins() / 10, 5);
}

#[tokio::test]
async fn a_gate_with_waiters_is_deleted_only_on_purpose_and_they_are_told() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 0).await;
    let [waiter] = enter(&fixture, erp).await;
    assert!(!fixture.store.delete_gate("erp", 0, ANY).await.unwrap());
    assert!(fixture.store.delete_gate("erp", 1, ANY).await.unwrap());
    assert_eq!(fixture.store.tickets_of(waiter).await.unwrap(), []);

    let [late] = enter(&fixture, erp).await;
    for run in [waiter, late] {
        assert_eq!(fixture.store.signals(run).await.unwrap().len(), 1);
    }
}

fn request(gate: GateId, lane: Lane) -> TicketRequest {
    TicketRequest { gate, call: call(), lane, reaches_out: true, is_in_flight: false }
}

async fn enter_stateless(fixture: &Fixture, gate: GateId) -> RunId {
    let run = fixture.ids.next(Timestamp::now());
    change(fixture, run, |tickets| {
        tickets.unrecorded_on = Some(fixture.worker);
        tickets.requested.push(request(gate, Lane::Depth(0)));
    })
    .await;
    run
}

async fn release(fixture: &Fixture, run: RunId, home: Option<WorkerId>) {
    let released = RunState::Released { wake_at: Timestamp::MAX, waiting_for: None };
    fixture.write(RunWrite { home, ..fixture.update(run, Fence::default(), 1, Some(released)) }).await;
}

async fn set_active(fixture: &Fixture, worker: WorkerId, is_active: bool) {
    assert!(fixture.store.order_worker(worker, (!is_active).then_some(LEASE), ANY).await.unwrap());
}

async fn second_gate(fixture: &Fixture, limit: u32) -> GateId {
    fixture.store.save_gate("WMS", &GateSettings { limit, ..GateSettings::default() }, ANY).await.unwrap();
    fixture.store.gates().await.unwrap()[1].id
}

#[tokio::test]
async fn runs_that_no_worker_would_claim_give_up_their_slots_and_keep_their_places() {
    let fixture = Fixture::new().await;
    let (erp, other) = (gate(&fixture, 2).await, fixture.store.register_worker("two", LEASE).await.unwrap());
    let [before, during, queued, awaited] = enter(&fixture, erp).await;
    let stateless = enter_stateless(&fixture, erp).await;
    for (run, home) in [(before, None), (queued, None), (awaited, Some(fixture.worker))] {
        release(&fixture, run, home).await;
    }
    set_active(&fixture, fixture.worker, false).await;
    assert_eq!(holders(&fixture, erp).await, [before, during], "the other worker can make their calls");
    set_active(&fixture, other, false).await;
    assert_eq!(holders(&fixture, erp).await, [during, awaited]);
    release(&fixture, during, None).await;
    assert_eq!(holders(&fixture, erp).await, [awaited, stateless]);

    enter_stateless(&fixture, erp).await;
    set_active(&fixture, other, true).await;
    gate(&fixture, 4).await;
    assert_eq!(holders(&fixture, erp).await, [before, during, awaited, stateless]);
}

#[tokio::test]
async fn the_loss_of_the_last_active_worker_leaves_the_slots_to_a_draining_one() {
    let fixture = Fixture::new().await;
    let (erp, other) = (gate(&fixture, 1).await, fixture.store.register_worker("two", LEASE).await.unwrap());
    let [stateful] = enter(&fixture, erp).await;
    let stateless = enter_stateless(&fixture, erp).await;
    release(&fixture, stateful, None).await;
    set_active(&fixture, fixture.worker, false).await;
    assert_eq!(holders(&fixture, erp).await, [stateful]);
    fixture.store.heartbeat(other, std::time::Duration::ZERO, Vitals::default()).await.unwrap();
    fixture.heartbeat(fixture.worker).await;
    assert_eq!(holders(&fixture, erp).await, [stateless]);
}

#[tokio::test]
async fn a_withheld_call_gives_back_its_slot_and_its_share_of_the_rate() {
    let fixture = Fixture::new().await;
    let erp = gate(&fixture, 1).await;
    let settings = GateSettings { limit: 1, rate: Some(Rate { count: 2, per: "1h".into() }), hosts: Vec::new() };
    fixture.store.save_gate("erp", &settings, ANY).await.unwrap();
    let [withheld, next, _] = enter(&fixture, erp).await;
    change(&fixture, withheld, |tickets| tickets.withheld = Some(vec![call()])).await;
    assert_eq!(holders(&fixture, erp).await, [next]);
    change(&fixture, withheld, |tickets| tickets.withheld = Some(Vec::new())).await;
    change(&fixture, next, |tickets| tickets.left.push(call())).await;
    assert_eq!(holders(&fixture, erp).await, [withheld]);
}

#[tokio::test]
async fn a_call_that_is_set_aside_keeps_its_place_at_each_gate_and_takes_them_in_order() {
    let fixture = Fixture::new().await;
    let (erp, wms) = (gate(&fixture, 1).await, second_gate(&fixture, 1).await);
    let ([both, only_erp], [only_wms]) = (enter(&fixture, erp).await, enter(&fixture, wms).await);
    change(&fixture, both, |tickets| tickets.requested.push(request(wms, Lane::Onward))).await;
    let [later] = enter(&fixture, wms).await;

    change(&fixture, both, |tickets| tickets.withheld = Some(vec![call()])).await;
    change(&fixture, both, |tickets| tickets.withheld = Some(Vec::new())).await;
    let [latest] = enter(&fixture, wms).await;
    change(&fixture, only_wms, |tickets| tickets.left.push(call())).await;
    assert_eq!((holders(&fixture, erp).await, holders(&fixture, wms).await), (vec![only_erp], vec![later]));

    for run in [only_erp, later] {
        change(&fixture, run, |tickets| tickets.left.push(call())).await;
    }
    assert_eq!((holders(&fixture, erp).await, holders(&fixture, wms).await), (vec![both], vec![both]));
    assert_eq!(fixture.store.place_in_queue(latest).await.unwrap().unwrap().place, 1);
}

#[tokio::test]
async fn a_call_that_waits_at_a_paused_gate_holds_no_slot_at_another() {
    let fixture = Fixture::new().await;
    let (erp, wms) = (gate(&fixture, 1).await, second_gate(&fixture, 1).await);
    fixture.store.pause_gate("wms", ANY).await.unwrap();
    let [both, only_erp, _] = enter(&fixture, erp).await;
    change(&fixture, both, |tickets| tickets.requested.push(request(wms, Lane::Onward))).await;
    assert_eq!(holders(&fixture, erp).await, [only_erp]);

    fixture.store.resume_gate("wms", None, ANY).await.unwrap();
    assert_eq!(holders(&fixture, wms).await, []);
    change(&fixture, only_erp, |tickets| tickets.left.push(call())).await;
    assert_eq!((holders(&fixture, erp).await, holders(&fixture, wms).await), (vec![both], vec![both]));
}
