use store::*;
use wdl::Status;

use crate::fixture::{Fixture, change, ended};

#[tokio::test]
async fn one_stale_change_refuses_them_all() {
    let fixture = Fixture::new().await;
    let changes = [change("invoices", None, "new"), change("ORDERS", None, "lost update")];
    assert!(!fixture.store.save_workflows(&changes, &[("setting", vec![1])]).await.unwrap());
    assert_eq!(fixture.store.workflows().await.unwrap(), std::slice::from_ref(&fixture.workflow));
    assert_eq!(fixture.store.property("setting").await.unwrap(), None);
}

#[tokio::test]
async fn deleting_waits_for_open_runs_and_never_frees_a_version_number() {
    let fixture = Fixture::new().await;
    let run = fixture.start(fixture.held()).await;
    assert!(!fixture.store.delete_workflow(fixture.workflow.id).await.unwrap());
    fixture.write(fixture.update(run, Fence::default(), 1, Some(ended(Status::Succeeded)))).await;
    assert!(fixture.store.delete_workflow(fixture.workflow.id).await.unwrap());

    let draft = change("orders", None, "draft");
    fixture.store.save_draft(&draft.identity, &draft.version.unwrap()).await.unwrap();
    assert!(fixture.store.save_workflows(&[change("orders", None, "second")], &[]).await.unwrap());
    let versions = fixture.store.versions(fixture.workflow.id, None, 10).await.unwrap();
    let versions: Vec<_> =
        versions.iter().map(|version| (version.number, str::from_utf8(&version.content.source).unwrap())).collect();
    assert_eq!(versions, [(Some(2), "second"), (Some(1), "first")]);
    assert_eq!(fixture.run(run).await.version_number, Some(1));
}
