use std::time::Duration;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use store::GrantKind::{Link, Session};
use store::{AuditPage, Change, Deed, Grant, GrantKind, Holder, NewToken, PendingEntry, UserChange, UserId};

use crate::fixture::Fixture;

fn in_minutes(minutes: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_mins(minutes)
}

fn grant(kind: GrantKind, digest: &[u8], user: Option<UserId>, minutes: i64) -> Grant {
    Grant { kind, digest: digest.to_vec(), user, expires_at: in_minutes(minutes) }
}

fn token(digest: &[u8], user: Option<UserId>, minutes: Option<i64>) -> NewToken<'_> {
    NewToken { digest, label: "ci", user, role: "operator", expires_at: minutes.map(in_minutes) }
}

#[tokio::test]
async fn a_grant_holds_for_its_kind_until_it_is_taken_or_expires() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    store.add_grant(&grant(Link, b"stale", None, -1)).await.unwrap();
    assert!(!store.has_any_grant(Link).await.unwrap());
    assert_eq!(store.grant_holder(Link, b"stale").await.unwrap(), None);
    assert_eq!(store.take_grant(Link, b"stale").await.unwrap(), None);

    store.add_grant(&grant(Link, b"fresh", None, 10)).await.unwrap();
    assert!(store.has_any_grant(Link).await.unwrap());
    assert_eq!(store.grant_holder(Link, b"fresh").await.unwrap(), Some(Holder::Admin));
    assert_eq!(store.grant_holder(Session, b"fresh").await.unwrap(), None);
    let takers = join_all((0..8).map(|_| store.take_grant(Link, b"fresh"))).await;
    assert_eq!(takers.into_iter().filter_map(Result::unwrap).count(), 1);
}

#[tokio::test]
async fn a_name_is_one_user_in_any_letter_case() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let added = store.add_user("Åsa", "viewer", "hash").await.unwrap().unwrap();
    assert_eq!(store.add_user("åSA", "admin", "other").await.unwrap(), None);
    assert_eq!(store.user("ÅSA").await.unwrap().as_ref(), Some(&added));
    assert_eq!(store.user("Åsa\0").await.unwrap(), None);
    assert_eq!(store.users().await.unwrap(), [added]);
}

#[tokio::test]
async fn a_session_follows_its_users_role_and_ends_with_the_password() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let user = store.add_user("ana", "viewer", "first").await.unwrap().unwrap().id;
    for (digest, user) in [(b"one", Some(user)), (b"two", Some(user)), (b"own", None)] {
        store.add_grant(&grant(Session, digest, user, 10)).await.unwrap();
    }
    let holder = async |digest: &[u8]| store.grant_holder(Session, digest).await.unwrap();
    let mut changes = store.changes_of(&[Change::Access]);
    changes.next().await;

    store.change_user(user, UserChange { role: Some("operator"), ..UserChange::default() }).await.unwrap();
    assert_eq!(changes.next().await.unwrap(), [Change::Access]);
    let Some(Holder::User(now)) = holder(b"two").await else { panic!("the session has ended") };
    assert_eq!((&*now.role, &*now.password_hash, now.signed_in_at.is_some()), ("operator", "first", true));

    let password = UserChange { password_hash: Some("second"), ..UserChange::default() };
    store.change_user(user, UserChange { kept_session: Some(b"one"), ..password }).await.unwrap();
    assert!(holder(b"one").await.is_some() && holder(b"two").await.is_none());
    store.change_user(user, password).await.unwrap();
    assert_eq!((holder(b"one").await, holder(b"own").await), (None, Some(Holder::Admin)));
}

#[tokio::test]
async fn nothing_of_a_removed_user_passes_to_the_admin_or_to_a_namesake() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let user = store.add_user("ana", "viewer", "hash").await.unwrap().unwrap().id;
    store.add_grant(&grant(Session, b"session", Some(user), 10)).await.unwrap();
    store.add_token(&token(b"token", Some(user), None)).await.unwrap();
    store.remove_user(user, &store::Precondition::NONE).await.unwrap();
    store.add_user("ana", "admin", "hash").await.unwrap();

    assert!(store.add_grant(&grant(Session, b"session", Some(user), 10)).await.is_err());
    assert_eq!(store.grant_holder(Session, b"session").await.unwrap(), None);
    assert_eq!(store.tokens().await.unwrap(), []);
    assert_eq!(store.change_user(user, UserChange::default()).await.unwrap(), None);
}

#[tokio::test]
async fn a_token_works_until_it_expires_or_is_removed() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let user = store.add_user("ana", "developer", "hash").await.unwrap().unwrap();
    let stale = store.add_token(&token(b"stale", None, Some(-1))).await.unwrap();
    let fresh = store.add_token(&token(b"fresh", Some(user.id), Some(1))).await.unwrap();
    assert_eq!((&*fresh.role, fresh.holder.user(), &stale.holder), ("operator", Some(&user), &Holder::Admin));
    assert_eq!(store.token_with(b"stale").await.unwrap(), None);
    assert_eq!(store.tokens().await.unwrap(), [fresh.clone(), stale]);

    store.note_token_use(fresh.id).await.unwrap();
    assert!(store.token_with(b"fresh").await.unwrap().unwrap().used_at.is_some());
    store.remove_token(fresh.id).await.unwrap();
    assert_eq!(store.token_with(b"fresh").await.unwrap(), None);
}

#[tokio::test]
async fn guesses_made_at_once_all_count() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let pause = |tries| if tries < 3 { Duration::ZERO } else { Duration::from_hours(1) };
    let guesses = join_all((0..10).map(|_| store.admit_guess(b"ana", pause))).await;
    assert_eq!(guesses.into_iter().filter(|admitted| *admitted.as_ref().unwrap()).count(), 3);
    assert!(store.admit_guess(b"bo", pause).await.unwrap());
    store.forget_guesses(b"ana").await.unwrap();
    assert!(store.admit_guess(b"ana", pause).await.unwrap());
}

#[tokio::test]
async fn the_audit_log_is_paged_searched_and_expired() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let deed = |actor: &str, target: &str| Deed { actor: actor.into(), target: target.into(), ..Deed::default() };
    for (actor, target) in [("ana", "/gates/erp"), ("bo", "/gates/100%"), ("Ana", "/workers/\0")] {
        store.save_audit_entry(&PendingEntry::new(deed(actor, target)), Duration::from_hours(1)).await.unwrap();
    }
    let all = AuditPage { limit: 10, ..AuditPage::default() };
    let actors = async |page| -> Vec<String> {
        store.audit_entries(page).await.unwrap().into_iter().map(|entry| entry.deed.actor).collect()
    };
    assert_eq!(actors(all).await, ["Ana", "bo", "ana"]);
    assert_eq!(actors(AuditPage { actor: Some("ANA"), ..all }).await, ["Ana", "ana"]);
    assert_eq!(actors(AuditPage { search: Some("GATES"), ..all }).await, ["bo", "ana"]);
    assert_eq!(actors(AuditPage { search: Some("%"), ..all }).await, ["bo"]);
    let before = Some(store.audit_entries(all).await.unwrap()[0].id);
    assert_eq!(actors(AuditPage { before, limit: 1, ..all }).await, ["bo"]);

    store.save_audit_entry(&PendingEntry::new(deed("cy", "/")), Duration::ZERO).await.unwrap();
    assert_eq!(actors(all).await, ["cy"]);
}
