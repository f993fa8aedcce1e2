use jiff::{SignedDuration, Timestamp};
use store::{Grant, GrantKind};

use crate::fixture::{new_database, open};

#[tokio::test]
async fn a_grant_holds_for_its_kind_until_it_is_taken_or_expires() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(new_database().await.as_deref(), folder.path()).await;
    let link = |digest: &[u8], minutes| Grant {
        kind: GrantKind::Link,
        digest: digest.to_vec(),
        expires_at: Timestamp::now() + SignedDuration::from_mins(minutes),
    };

    store.add_grant(&link(b"stale", -1)).await.unwrap();
    assert!(!store.has_any_grant(GrantKind::Link).await.unwrap());
    assert!(!store.has_grant(GrantKind::Link, b"stale").await.unwrap());
    assert!(!store.take_grant(GrantKind::Link, b"stale").await.unwrap());

    store.add_grant(&link(b"fresh", 10)).await.unwrap();
    assert!(store.has_any_grant(GrantKind::Link).await.unwrap());
    assert!(store.has_grant(GrantKind::Link, b"fresh").await.unwrap());
    assert!(!store.has_grant(GrantKind::Session, b"fresh").await.unwrap());
    assert!(store.take_grant(GrantKind::Link, b"fresh").await.unwrap());
    assert!(!store.take_grant(GrantKind::Link, b"fresh").await.unwrap());
}
