use store::*;
use wdl::Status;

use crate::fixture::{Fixture, change, ended};

#[tokio::test]
async fn one_stale_change_refuses_them_all() {
    let fixture = Fixture::new().await;
    let changes = [change("invoices", None, "new"), change("ORDERS", None, "lost update")];
    let alongside = Alongside { properties: vec![("setting", vec![1])], ..Alongside::default() };
    assert!(!fixture.store.save_workflows(&changes, &alongside).await.unwrap());
    assert_eq!(fixture.store.workflows().await.unwrap(), std::slice::from_ref(&fixture.workflow));
    assert_eq!(fixture.store.property("setting").await.unwrap(), None);
}

#[tokio::test]
async fn deleting_waits_for_open_runs_and_never_frees_a_version_number() {
    let fixture = Fixture::new().await;
    let run = fixture.start(fixture.held()).await;
    assert!(!fixture.store.delete_workflow(fixture.workflow.id, fixture.workflow.version.unwrap()).await.unwrap());
    fixture.write(fixture.update(run, Fence::default(), 1, Some(ended(Status::Succeeded)))).await;
    assert!(fixture.store.delete_workflow(fixture.workflow.id, fixture.workflow.version.unwrap()).await.unwrap());

    let draft = change("orders", None, "draft");
    fixture.store.save_draft(&draft.identity, &draft.version.unwrap(), &[]).await.unwrap();
    assert!(fixture.store.save_workflows(&[change("orders", None, "second")], &Alongside::default()).await.unwrap());
    let versions = fixture.store.versions(fixture.workflow.id, None, 10).await.unwrap();
    let versions: Vec<_> =
        versions.iter().map(|version| (version.number, str::from_utf8(&version.content.source).unwrap())).collect();
    assert_eq!(versions, [(Some(2), "second"), (Some(1), "first")]);
    assert_eq!(fixture.run(run).await.version_number, Some(1));
}

#[tokio::test]
async fn a_save_that_was_worked_out_from_an_earlier_revision_is_refused() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let alongside = Alongside { expected_revision: Some(store.revision().await.unwrap()), ..Alongside::default() };
    assert!(store.save_workflows(&[], &alongside).await.unwrap());
    assert!(!store.save_workflows(&[], &alongside).await.unwrap());
}

#[tokio::test]
async fn a_content_lasts_while_the_library_or_a_version_has_it() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let [pinned, loose] = [1, 2].map(|hash| Artifact { path: format!("map {hash}"), hash: vec![hash] });
    let library = Library { from_files: vec![pinned.clone()], managed: vec![loose] };
    let contents = vec![(vec![1], b"one".to_vec()), (vec![2], b"two".to_vec())];
    let user = WorkflowChange { pinned: vec![pinned.clone()], ..change("user", None, "") };
    let filled = Alongside { library: Some(library.clone()), contents, ..Alongside::default() };
    assert!(store.save_workflows(&[user], &filled).await.unwrap());
    assert_eq!(store.library().await.unwrap(), library);

    let emptied = Alongside { library: Some(Library::default()), ..Alongside::default() };
    assert!(store.save_workflows(&[], &emptied).await.unwrap());
    let version = store.workflows().await.unwrap().pop().unwrap().version.unwrap();
    assert_eq!(store.pinned_artifacts(version).await.unwrap(), [pinned]);
    assert_eq!(store.artifact_content(&[1]).await.unwrap(), Some(b"one".to_vec()));
    assert_eq!(store.artifact_content(&[2]).await.unwrap(), None);
}
