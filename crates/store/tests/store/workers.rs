use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use store::*;

use crate::fixture::{Fixture, LEASE, change, new_database, open};

fn due() -> RunState {
    RunState::Released { wake_at: Timestamp::now(), waiting_for: None }
}

async fn claimed(fixture: &Fixture, claimant: Claimant<'_>) -> Vec<RunId> {
    fixture.store.claim(&claimant).await.unwrap().iter().map(|claim| claim.run).collect()
}

async fn states(fixture: &Fixture) -> Vec<(String, WorkerState)> {
    fixture.store.workers().await.unwrap().into_iter().map(|worker| (worker.name, worker.state)).collect()
}

#[tokio::test]
async fn a_live_worker_s_name_is_refused_and_a_stopped_one_s_is_free() {
    let fixture = Fixture::new().await;
    assert!(matches!(fixture.store.register_worker("one", LEASE).await, Err(Error::NameTaken(_))));
    fixture.store.release_worker(fixture.worker, ReleaseReason::Exiting).await.unwrap();
    assert!(fixture.store.workers().await.unwrap()[0].has_exited);
    assert!(!fixture.store.order_worker(fixture.worker, None, &Precondition::NONE).await.unwrap());

    fixture.store.register_worker("one", LEASE).await.unwrap();
    assert_eq!(states(&fixture).await, [("one".to_owned(), WorkerState::Active)]);
    assert_eq!(fixture.heartbeat(fixture.worker).await, Orders::Quit);
}

#[tokio::test]
async fn the_oldest_active_worker_leads_and_a_draining_one_claims_nothing() {
    let fixture = Fixture::new().await;
    let (one, two) = (fixture.worker, fixture.store.register_worker("two", LEASE).await.unwrap());
    assert_eq!(fixture.heartbeat(two).await, Orders::Serve { leads: false });

    assert!(fixture.store.order_worker(one, Some(LEASE), &Precondition::NONE).await.unwrap());
    assert!(matches!(fixture.heartbeat(one).await, Orders::Drain { time_left } if time_left > LEASE / 2));
    assert_eq!(fixture.heartbeat(two).await, Orders::Serve { leads: true });
    let run = fixture.start(due()).await;
    assert_eq!(fixture.claim().await, []);

    fixture.store.release_worker(one, ReleaseReason::Drained).await.unwrap();
    assert_eq!(fixture.heartbeat(one).await, Orders::Rest);
    assert_eq!(states(&fixture).await, [("two".into(), WorkerState::Active), ("one".into(), WorkerState::Drained)]);
    fixture.store.order_worker(one, None, &Precondition::NONE).await.unwrap();
    assert_eq!(fixture.claim().await[0].run, run);
    assert_eq!(states(&fixture).await[0].0, "two", "the least busy is first");
}

#[tokio::test]
async fn a_worker_that_was_cut_off_itself_takes_nobody_s_runs() {
    let fixture = Fixture::new().await;
    let first_back = fixture.store.register_worker("first back", Duration::ZERO).await.unwrap();
    let second_back = fixture.store.register_worker("second back", Duration::ZERO).await.unwrap();
    for worker in [first_back, second_back] {
        assert_eq!(fixture.heartbeat(worker).await, Orders::Serve { leads: false });
    }
}

#[tokio::test]
async fn work_spreads_by_load_until_it_is_overdue() {
    let fixture = Fixture::new().await;
    let two = fixture.store.register_worker("two", LEASE).await.unwrap();
    for state in [fixture.held(), fixture.held(), due(), due(), due(), due(), due(), due()] {
        fixture.start(state).await;
    }
    let patient = |worker| Claimant { patience: LEASE, ..Claimant::new(worker, 100) };
    assert_eq!(claimed(&fixture, patient(fixture.worker)).await.len(), 2);
    assert_eq!(claimed(&fixture, patient(fixture.worker)).await, []);
    assert_eq!(claimed(&fixture, Claimant { room: 3, ..patient(two) }).await.len(), 3);
    assert_eq!(fixture.claim().await.len(), 1);
}

#[tokio::test]
async fn a_flooded_workflow_does_not_starve_another() {
    let fixture = Fixture::new().await;
    fixture.store.save_workflows(&[change("quiet", None, "")], &Alongside::default()).await.unwrap();
    let quiet = fixture.store.workflows().await.unwrap()[1].id;
    for _ in 0..20 {
        fixture.start(due()).await;
    }
    claimed(&fixture, Claimant::new(fixture.worker, 2)).await;
    let late = RunWrite { workflow: quiet, ..fixture.new_run(due()) };
    let run = late.run;
    fixture.write(late).await;
    assert_eq!(claimed(&fixture, Claimant::new(fixture.worker, 1)).await, [run]);

    let others = Claimant { except: &[fixture.workflow.id], ..Claimant::new(fixture.worker, 5) };
    assert_eq!(fixture.store.next_wake(&others).await.unwrap(), None);
    let later = RunWrite { workflow: quiet, ..fixture.new_run(due()) };
    let run = later.run;
    fixture.write(later).await;
    assert!(fixture.store.next_wake(&others).await.unwrap().is_some());
    assert_eq!(claimed(&fixture, others).await, [run]);
}

#[tokio::test]
async fn each_partition_has_its_own_runs_and_together_they_have_all() {
    let fixture = Fixture::new().await;
    let mut runs = BTreeSet::new();
    for _ in 0..60 {
        runs.insert(fixture.start(due()).await);
    }
    for partition in 0..3 {
        let taken =
            claimed(&fixture, Claimant { partition: (partition, 3), ..Claimant::new(fixture.worker, 100) }).await;
        assert!(!taken.is_empty() && taken.iter().all(|run| runs.remove(run)), "partition {partition}");
    }
    assert_eq!(runs, BTreeSet::new());
}

#[tokio::test]
async fn a_run_with_a_home_is_claimed_only_there_until_that_worker_goes() {
    let fixture = Fixture::new().await;
    let home = fixture.store.register_worker("home", LEASE).await.unwrap();
    let at_home = || RunWrite { home: Some(home), ..fixture.new_run(due()) };
    fixture.write(at_home()).await;
    assert_eq!(fixture.store.next_wake(&Claimant::new(fixture.worker, 1)).await.unwrap(), None);
    assert_eq!(fixture.claim().await, []);
    assert!(fixture.store.claim(&Claimant::new(home, 0)).await.unwrap()[0].is_home);

    fixture.write(at_home()).await;
    fixture.store.release_worker(home, ReleaseReason::Exiting).await.unwrap();
    assert_eq!(fixture.claim().await.iter().map(|claim| claim.is_home).collect::<Vec<_>>(), [false, false]);
}

#[tokio::test]
async fn stores_that_open_together_migrate_once_and_hear_each_other() {
    let (database, folder) = (new_database().await, tempfile::tempdir().unwrap());
    let open = || open(database.as_deref(), folder.path());
    let (one, other) = if database.is_some() {
        tokio::join!(open(), open())
    } else {
        // SQLite has one process, which hears itself.
        let only = open().await;
        (only.clone(), only)
    };
    let mut changes = other.changes_of(&[Change::Workflows, Change::Runs]);
    changes.next().await;
    one.save_workflows(&[change("orders", None, "")], &Alongside::default()).await.unwrap();
    assert_eq!(changes.next().await.unwrap(), [Change::Workflows]);
    assert_eq!(other.revision().await.unwrap(), 1);
}
