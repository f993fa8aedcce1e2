use store::*;

use crate::fixture::Fixture;
use crate::past_runs::OPERATOR;

const DONE: Outcome = Outcome::Done { new_run: None };

fn reason() -> Reason {
    Reason { code: "AlreadyHandled".into(), message: "It was dealt with.".into() }
}

pub async fn create(fixture: &Fixture, key: Option<&str>, runs: &[(RunId, Outcome)]) -> OperationId {
    fixture.store.create_operation(NewOperation { key, request: b"request", runs }).await.unwrap()
}

async fn read(fixture: &Fixture, operation: OperationId) -> Operation {
    fixture.store.operation(operation).await.unwrap().unwrap()
}

async fn outcomes(fixture: &Fixture, operation: OperationId, kind: Option<OutcomeKind>) -> Vec<Outcome> {
    let page = OutcomePage { kind, after: None, limit: 10 };
    fixture.store.outcomes(operation, page).await.unwrap().into_iter().map(|run| run.outcome).collect()
}

#[tokio::test]
async fn an_outcome_is_written_once_and_the_last_ends_the_operation() {
    let fixture = Fixture::new().await;
    let [first, second, third] = [1, 2, 3].map(RunId);
    let runs = [(first, Outcome::Pending), (second, Outcome::Skipped(reason())), (third, Outcome::Pending)];
    let operation = create(&fixture, None, &runs).await;

    let resubmitted = Outcome::Done { new_run: Some(RunId(9)) };
    fixture.store.record_outcomes(operation, &[(first, resubmitted.clone())]).await.unwrap();
    fixture.store.record_outcomes(operation, &[(first, DONE), (second, DONE)]).await.unwrap();
    let open = read(&fixture, operation).await;
    assert_eq!((open.done, open.skipped, open.pending(), open.ended_at), (1, 1, 1, None));

    fixture.store.record_outcomes(operation, &[(third, Outcome::Refused(reason()))]).await.unwrap();
    assert!(read(&fixture, operation).await.ended_at.is_some());
    let expected = [resubmitted, Outcome::Skipped(reason()), Outcome::Refused(reason())];
    assert_eq!(outcomes(&fixture, operation, None).await, expected);
    assert_eq!(outcomes(&fixture, operation, Some(OutcomeKind::Refused)).await, expected[2..]);
}

#[tokio::test]
async fn a_repeated_key_gives_the_first_operation() {
    let fixture = Fixture::new().await;
    let first = create(&fixture, Some("click"), &[(RunId(1), Outcome::Pending)]).await;
    assert_eq!(create(&fixture, Some("click"), &[]).await, first);
    assert_eq!(read(&fixture, first).await.total, 1);
    assert_ne!(create(&fixture, None, &[]).await, create(&fixture, None, &[]).await);
}

#[tokio::test]
async fn open_operations_are_listed_however_many_have_ended_since() {
    let fixture = Fixture::new().await;
    let open = create(&fixture, None, &[(RunId(1), Outcome::Pending)]).await;
    create(&fixture, None, &[]).await;
    let stopped = create(&fixture, None, &[(RunId(1), Outcome::Pending)]).await;
    fixture.store.stop_operation(stopped).await.unwrap();
    let listed = fixture.store.operations(1).await.unwrap();
    assert_eq!(listed.iter().map(|operation| operation.id).collect::<Vec<_>>(), [open, stopped]);
}

#[tokio::test]
async fn a_dismissal_is_recorded_only_for_the_runs_that_it_dismissed() {
    let fixture = Fixture::new().await;
    let runs = [fixture.past(2).failed("Reserve", "503").store().await, fixture.past(1).store().await];
    let operation = create(&fixture, None, &runs.map(|run| (run, Outcome::Pending))).await;
    fixture.store.dismiss_selected(operation, &runs, OPERATOR).await.unwrap();
    assert_eq!(outcomes(&fixture, operation, None).await, [DONE, Outcome::Pending]);
    assert_eq!(fixture.needing_attention().await, []);
}
