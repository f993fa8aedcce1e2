use api::path;
use reqwest::{Method, Response};
use serde_json::json;

use super::{PASSWORD, Visitor, cookie, sign_in_form, try_password};
use crate::harness::{Millrace, Postgres, Sendable, TOKEN};

const NEW_PASSWORD: &str = "ett helt nytt lösenord";

async fn refusal(server: &Millrace, name: &str, password: &str) -> String {
    let reply = try_password(server, name, password).await;
    assert!(!reply.headers.contains_key("set-cookie"));
    reply.header("location").split(['=', '&']).nth(1).unwrap().to_owned()
}

/// Reads on until the stream has this text, or has ended.
async fn hears(stream: &mut Response, text: &str) -> bool {
    let mut heard = String::new();
    while !heard.contains(text) {
        let Some(chunk) = stream.chunk().await.unwrap() else { return false };
        heard += str::from_utf8(&chunk).unwrap();
    }
    true
}

#[tokio::test]
async fn a_password_opens_a_session_and_is_stored_only_as_a_hash() {
    let mut server = Millrace::start().await;
    let ana = Visitor::user(&server, "Ana@example.com", "operator").await;
    let me = ana.get(&server, path::ME).await.json();
    assert_eq!(me, json!({"name": "Ana@example.com", "role": "operator", "isUser": true}));
    Visitor::signed_in(&server, " ana@EXAMPLE.com ", PASSWORD).await;
    for (name, password) in
        [("ana@example.com", "wrong"), ("nobody", PASSWORD), ("ana@example.com", TOKEN), ("", PASSWORD)]
    {
        assert_eq!(refusal(&server, name, password).await, "1");
    }
    assert_eq!(Visitor::signed_in(&server, "admin", TOKEN).await.role(&server).await.unwrap(), "admin");
    let (token, _) = ana.token(&server, "viewer").await;
    let token = token.1.trim_start_matches("Bearer ");
    assert_eq!(refusal(&server, "", token).await, "1", "an API token opens no session");

    server.kill();
    let files =
        std::fs::read_dir(server.path("data")).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned() + &server.log();
    assert!(stored.contains("$argon2id$v=19$m=19456,t=2,p=1$"));
    for secret in [PASSWORD, token, ana.1.split_once('=').unwrap().1, "nobody"] {
        assert!(!stored.contains(secret), "{secret} is stored");
    }
}

#[tokio::test]
async fn a_bad_user_is_refused_with_the_cause() {
    let server = Millrace::start().await;
    let ada = Visitor::user(&server, "ada", "admin").await;
    let cases = [
        ("ADA", "viewer", PASSWORD, 409, "UserExists"),
        ("", "viewer", PASSWORD, 400, "InvalidUserName"),
        ("a/b", "viewer", PASSWORD, 400, "InvalidUserName"),
        ("..", "viewer", PASSWORD, 400, "InvalidUserName"),
        ("bo", "viewer", "elevenchars", 400, "InvalidPassword"),
        ("bo", "root", PASSWORD, 400, "InvalidRequestContent"),
    ];
    for (name, role, password, status, code) in cases {
        server
            .post(path::USERS, &json!({"name": name, "role": role, "password": password}))
            .await
            .expect_error(status, code);
    }
    ada.send(&server, Method::PATCH, "/users/ada", &json!({})).await.expect_error(400, "InvalidRequestContent");
    ada.send(&server, Method::PATCH, "/users/ada", &json!({"role": "viewer"})).await.expect_error(409, "OwnAccount");
    ada.send(&server, Method::DELETE, "/users/ADA", &json!({})).await.expect_error(409, "OwnAccount");
    ada.get(&server, "/users/bo").await.expect_error(404, "UserNotFound");
    assert_eq!(server.list(path::USERS).await.len(), 1);
}

#[tokio::test]
async fn changing_ones_password_takes_the_old_one_and_ends_the_other_sessions() {
    let server = Millrace::start().await;
    let here = Visitor::user(&server, "ana", "viewer").await;
    let elsewhere = Visitor::signed_in(&server, "ana", PASSWORD).await;
    let change = async |visitor: &Visitor, current| {
        visitor.send(&server, Method::PUT, path::OWN_PASSWORD, &json!({"current": current, "new": NEW_PASSWORD})).await
    };
    change(&here, "a guess").await.expect_error(400, "WrongPassword");
    change(&Visitor::admin(), TOKEN).await.expect_error(409, "NotAUser");
    change(&here, PASSWORD).await.expect(204);
    assert!(here.role(&server).await.is_some() && elsewhere.role(&server).await.is_none());
    assert_eq!(refusal(&server, "ana", PASSWORD).await, "1");
    Visitor::signed_in(&server, "ana", NEW_PASSWORD).await;
}

#[tokio::test]
async fn guessing_is_paused_for_a_name_whether_or_not_it_exists() {
    let server = Millrace::start().await;
    let ana = Visitor::user(&server, "ana", "viewer").await;
    for name in ["nobody", "ana"] {
        let mut refusals = futures_util::future::join_all((0..8).map(|_| refusal(&server, name, "a guess"))).await;
        refusals.sort();
        assert_eq!(refusals, ["1", "1", "1", "1", "1", "soon", "soon", "soon"]);
    }
    assert_eq!(refusal(&server, "ANA", PASSWORD).await, "soon");
    assert!(ana.role(&server).await.is_some(), "a session is not affected");
    Visitor::user(&server, "bo", "viewer").await;

    Visitor::admin().send(&server, Method::PATCH, "/users/ana", &json!({"password": NEW_PASSWORD})).await.expect(200);
    assert_eq!(ana.role(&server).await, None);
    Visitor::signed_in(&server, "ana", NEW_PASSWORD).await;
}

#[tokio::test]
async fn passwords_are_not_taken_from_another_site_or_at_its_name() {
    let server = Millrace::stopped().flags(&["--public-url", "https://flows.example"]).launched().await;
    Visitor::user(&server, "ana", "viewer").await;
    let sign_in = async |name, value| {
        sign_in_form(&server, &[("user", "ana"), ("password", PASSWORD)]).header(name, value).reply().await
    };
    sign_in("origin", "https://other.example").await.expect_error(403, "CrossSiteRequest");
    assert!(sign_in("host", "rebound.example").await.header("location").contains("failed=host"));
    for host in ["flows.example", "localhost:7071", "build-box:7071", "[::1]:7071", "192.0.2.7"] {
        assert_eq!(sign_in("host", host).await.header("location"), "/", "{host}");
    }
}

#[tokio::test]
async fn a_users_sign_in_link_is_that_users() {
    let server = Millrace::start().await;
    let ada = Visitor::user(&server, "ada", "admin").await;
    let link = ada.send(&server, Method::POST, path::SIGN_IN_LINKS, &json!({})).await.json();
    let linked = Visitor("cookie", cookie(&server.http.get(link["value"].as_str().unwrap()).reply().await).to_owned());
    assert_eq!(linked.get(&server, path::ME).await.json()["name"], "ada");
    server.manage(Method::DELETE, "/users/ada").reply().await.expect(204);
    assert_eq!(linked.role(&server).await, None);
}

#[tokio::test]
async fn a_change_on_one_worker_holds_on_another_at_once_and_ends_its_streams() {
    let postgres = Postgres::shared();
    let (one, other) = (postgres.worker("one").launched().await, postgres.worker("other").launched().await);
    one.post(path::USERS, &json!({"name": "ana", "role": "developer", "password": PASSWORD})).await.expect(201);
    let session = Visitor::signed_in(&other, "ana", PASSWORD).await;
    let (token, token_path) = session.token(&other, "operator").await;
    let follow = async |visitor: &Visitor| {
        let mut stream = visitor.manage(&other, Method::GET, path::EVENTS).send().await.unwrap();
        assert!(hears(&mut stream, "access").await);
        stream
    };
    let (mut of_session, mut of_token) = (follow(&session).await, follow(&token).await);

    Visitor::admin().send(&one, Method::PATCH, "/users/ana", &json!({"role": "viewer"})).await.expect(200);
    assert_eq!([session.role(&other).await.unwrap(), token.role(&other).await.unwrap()], ["viewer"; 2]);
    assert!(hears(&mut of_session, "access").await, "a page learns of its new role");

    one.manage(Method::DELETE, &token_path).reply().await.expect(204);
    assert_eq!(token.role(&other).await, None);
    assert!(!hears(&mut of_token, "the end").await);

    one.manage(Method::DELETE, "/users/ana").reply().await.expect(204);
    assert_eq!(session.role(&other).await, None);
    assert!(!hears(&mut of_session, "the end").await);

    for server in [&one, &other, &one, &other, &one] {
        assert_eq!(refusal(server, "bo", "a guess").await, "1");
    }
    assert_eq!(refusal(&other, "bo", "a guess").await, "soon");
}
