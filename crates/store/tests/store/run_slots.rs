use store::*;
use wdl::Status;

use crate::fixture::{Fixture, change, ended};

async fn limit(fixture: &Fixture, max_runs: Option<u32>) {
    let change = WorkflowChange { max_runs, version: None, ..change("orders", fixture.workflow.version, "") };
    assert!(fixture.store.save_workflows(&[change], &Alongside::default()).await.unwrap());
}

fn queued(max_waiting: Option<u32>) -> RunState {
    RunState::Queued { max_waiting, if_refused: None }
}

#[tokio::test]
async fn a_singleton_admits_one_run_at_a_time_in_order() {
    let fixture = Fixture::new().await;
    limit(&fixture, Some(1)).await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(fixture.start(queued(None)).await);
    }
    assert_eq!(fixture.run(runs[1]).await.status, Status::Waiting);
    for run in runs {
        let claims = fixture.claim().await;
        assert_eq!(claims.iter().map(|claim| claim.run).collect::<Vec<_>>(), [run]);
        assert_eq!(fixture.run(run).await.status, Status::Running);
        fixture.write(fixture.update(run, claims[0].fence, 1, Some(ended(Status::Succeeded)))).await;
    }
}

#[tokio::test]
async fn a_full_queue_refuses_all_but_those_that_must_wait() {
    let fixture = Fixture::new().await;
    limit(&fixture, Some(1)).await;
    fixture.start(queued(Some(0))).await;
    fixture.start(queued(Some(1))).await;

    let one_too_many = fixture.new_run(queued(Some(1)));
    let refused = vec![one_too_many.run];
    assert_eq!(fixture.write(one_too_many).await, Committed::Done { refused: refused.clone() });
    assert_eq!(fixture.store.run(refused[0]).await.unwrap(), None);
    fixture.start(queued(None)).await;
}

#[tokio::test]
async fn raising_or_removing_the_limit_admits_waiting_runs() {
    let fixture = Fixture::new().await;
    limit(&fixture, Some(1)).await;
    for _ in 0..6 {
        fixture.start(queued(None)).await;
    }
    assert_eq!(fixture.claim().await.len(), 1);
    limit(&fixture, Some(3)).await;
    assert_eq!(fixture.claim().await.len(), 2);
    limit(&fixture, None).await;
    assert_eq!(fixture.claim().await.len(), 3);
}
