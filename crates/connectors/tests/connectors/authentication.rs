use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::mock::{Mock, answer, json_answer};
use crate::support::{get, message};

pub fn oauth(authority: &Mock) -> Value {
    json!({
        "type": "ActiveDirectoryOAuth", "authority": authority.url, "tenant": "contoso", "clientId": "client-1",
        "audience": "api://orders", "secret": "hidden&=",
    })
}

/// Gives `token-1`, `token-2` and so on.
pub async fn authority(lifetime: &'static str) -> Mock {
    let count = AtomicU32::new(1);
    let token = move || format!("token-{}", count.fetch_add(1, Ordering::Relaxed));
    Mock::start(move |_| json_answer(200, json!({"access_token": token(), "expires_in": lifetime}))).await
}

fn authorizations(mock: &Mock) -> Vec<String> {
    mock.seen().iter().map(|seen| seen.header("authorization").unwrap_or_default().to_owned()).collect()
}

#[tokio::test]
async fn basic_and_raw_set_the_header() {
    let mock = Mock::ok().await;
    for authentication in [
        json!({"type": "basic", "username": "miller", "password": "not:secret"}),
        json!({"type": "Raw", "value": "Token t"}),
        json!({"type": "Raw", "scheme": "Key", "parameter": "k"}),
        json!({"type": "None"}),
    ] {
        get(&mock.url).input("authentication", authentication).succeeds().await;
    }
    assert_eq!(authorizations(&mock), ["Basic bWlsbGVyOm5vdDpzZWNyZXQ=", "Token t", "Key k", ""]);
}

#[tokio::test]
async fn a_token_is_fetched_once_for_callers_with_the_same_credentials() {
    let (api, authority) = (Mock::ok().await, authority("3599").await);
    let case = get(&api.url).input("authentication", oauth(&authority));
    tokio::join!(case.succeeds(), case.succeeds(), case.succeeds());
    let mut other = oauth(&authority);
    other["secret"] = json!("another");
    case.input("authentication", other).succeeds().await;

    assert_eq!(authorizations(&api), ["Bearer token-1", "Bearer token-1", "Bearer token-1", "Bearer token-2"]);
    assert_eq!(authority.targets()[0], "POST /contoso/oauth2/token");
    let form = authority.seen()[0].form();
    let sent = ["grant_type", "client_id", "resource", "client_secret"].map(|name| &*form[name]);
    assert_eq!(sent, ["client_credentials", "client-1", "api://orders", "hidden&="]);
}

#[tokio::test]
async fn a_token_that_has_expired_or_was_refused_is_replaced() {
    for (lifetime, status) in [("0", 200), ("3599", 401)] {
        let api = Mock::start(move |_| answer(status, &[], "")).await;
        let case = get(&api.url).input("authentication", oauth(&authority(lifetime).await));
        case.done().await;
        case.done().await;
        assert_eq!(authorizations(&api), ["Bearer token-1", "Bearer token-2"]);
    }
}

#[tokio::test]
async fn a_refusal_gives_its_codes_and_never_the_secret() {
    let refusal =
        json!({"error": "invalid_client", "error_codes": [7000215], "error_description": "'hidden&=' is wrong"});
    let (api, authority) = (Mock::ok().await, Mock::sequence([json_answer(401, refusal), answer(503, &[], "")]).await);
    let case = get(&api.url).input("authentication", oauth(&authority));
    let reply = case.done().await;
    assert!(message(&reply, "TokenRequestFailed").contains("status 401, invalid_client, AADSTS7000215"));
    assert!(!format!("{reply:?}").contains("hidden"));
    assert!(message(&case.retryable().await.0, "TokenRequestFailed").contains("503"));
    assert!(api.seen().is_empty());
}

#[tokio::test]
async fn a_managed_identity_comes_from_the_app_settings() {
    let (api, authority) = (Mock::ok().await, authority("3599").await);
    let identity =
        json!({"type": "ManagedServiceIdentity", "audience": "api://orders", "identity": "/identities/my-app"});
    let case = get(&api.url).input("authentication", identity);
    assert!(case.fails("ManagedIdentityNotConfigured").await.contains("MANAGED_IDENTITY_MY_APP_TOKEN"));

    let client = case
        .app_setting("MANAGED_IDENTITY_AUTHORITY", &authority.url)
        .app_setting("MANAGED_IDENTITY_TENANT", "contoso")
        .app_setting("MANAGED_IDENTITY_CLIENT_ID", "client-1")
        .app_setting("MANAGED_IDENTITY_SECRET", "s");
    client.succeeds().await;
    client.app_setting("MANAGED_IDENTITY_MY_APP_TOKEN", "its-own").succeeds().await;
    assert_eq!(authorizations(&api), ["Bearer token-1", "Bearer its-own"]);
    assert_eq!(authority.seen()[0].form()["resource"], "api://orders");
}
