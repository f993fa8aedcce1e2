use futures_util::future::join_all;
use store::{DraftKey, DraftQuota, Error, Etags, Precondition};

use crate::fixture::Fixture;

const QUOTA: DraftQuota = DraftQuota { count: 2, bytes: 10 };
const ANY: &Precondition = &Precondition::NONE;

#[tokio::test]
async fn a_user_has_one_draft_of_a_workflow_within_a_quota_and_it_goes_with_them() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let ada = store.add_user("ada", "developer", "hash").await.unwrap().unwrap().id;
    let key = |user, workflow| DraftKey { user, workflow };
    let put = async |key, content: &str| store.put_draft(key, content.as_bytes(), ANY, QUOTA).await.unwrap().is_some();

    assert!(put(key(None, "Åtta"), "admin's").await);
    assert!(put(key(Some(ada), "Åtta"), "0123456789").await);
    assert!(put(key(Some(ada), "åTTA"), "012345678").await, "a draft doesn't count against its own replacement");
    assert!(!put(key(Some(ada), "second"), "01").await);
    assert!(put(key(Some(ada), "second"), "0").await);
    assert!(!put(key(Some(ada), "third"), "").await);
    assert_eq!(store.draft(key(Some(ada), "ÅTTA")).await.unwrap().unwrap().1, b"012345678");
    assert_eq!(store.drafts().await.unwrap().len(), 3);

    store.remove_user(ada, ANY).await.unwrap();
    let (left, content) = store.draft(key(None, "åtta")).await.unwrap().unwrap();
    assert_eq!((store.drafts().await.unwrap(), content), (vec![left], b"admin's".to_vec()));
}

#[tokio::test]
async fn of_the_writers_who_read_the_same_draft_one_wins() {
    let fixture = Fixture::new().await;
    let (store, key) = (&fixture.store, DraftKey { user: None, workflow: "w" });
    let first = store.put_draft(key, b"0", ANY, QUOTA).await.unwrap().unwrap();
    let as_read = Precondition { if_match: Some(Etags::OneOf(vec![first.etag])), if_none_match: None };
    let writers = join_all((0..8).map(|_| store.put_draft(key, b"1", &as_read, QUOTA))).await;
    assert_eq!(writers.iter().filter(|outcome| matches!(outcome, Err(Error::PreconditionFailed(_)))).count(), 7);

    store.remove_draft(key, ANY).await.unwrap();
    store.put_draft(key, b"another", ANY, QUOTA).await.unwrap();
    assert!(matches!(store.remove_draft(key, &as_read).await, Err(Error::PreconditionFailed(_))));
}
