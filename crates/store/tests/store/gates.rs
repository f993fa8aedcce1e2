use std::sync::Arc;

use jiff::Timestamp;
use store::*;
use wdl::{GateSettings, Rate, Status};

use crate::fixture::{Fixture, ended};

async fn gate(fixture: &Fixture, limit: u32) -> GateId {
    fixture.store.save_gate("ERP", &GateSettings { limit, ..GateSettings::default() }).await.unwrap();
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
        consumed,
        max_waiting: None,
        is_last: false,
    };
    edit(&mut tickets);
    fixture.store.commit(Arc::new(Commit { tickets: Some(tickets), ..Commit::default() })).await.unwrap();
}

async fn enter_in(fixture: &Fixture, gate: GateId, lane: Lane, reaches_out: bool) -> RunId {
    let run = fixture.start(fixture.held()).await;
    change(fixture, run, |tickets| tickets.requested.push(TicketRequest { gate, call: call(), lane, reaches_out }))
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
        stateless.requested.push(TicketRequest { gate: erp, call: call(), lane: Lane::Depth(0), reaches_out: true });
    })
    .await;
    let [later] = enter(&fixture, erp).await;
    assert_eq!(holders(&fixture, erp).await.len(), 3);

    gate(&fixture, 0).await;
    fixture.store.release_worker(fixture.worker, Letting::Exiting).await.unwrap();
    assert_eq!(holders(&fixture, erp).await, [polling]);
    gate(&fixture, 2).await;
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
    assert!(!fixture.store.save_gate("erp", &settings).await.unwrap());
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
    assert!(!fixture.store.delete_gate(erp, false).await.unwrap());
    assert!(fixture.store.delete_gate(erp, true).await.unwrap());
    assert_eq!(fixture.store.tickets_of(waiter).await.unwrap(), []);

    let [late] = enter(&fixture, erp).await;
    for run in [waiter, late] {
        assert_eq!(fixture.store.signals(run).await.unwrap().len(), 1);
    }
}
