//! The admin token, sign-in links and `--no-auth`.

use api::path;
use reqwest::Method;
use serde_json::json;

use super::{cookie, sign_in_form, status_with};
use crate::harness::{Millrace, Reply, Sendable, TOKEN, compose, sequence, workflow};

async fn sign_in(server: &Millrace, token: &str, next: &str) -> Reply {
    sign_in_form(server, &[("token", token), ("next", next)]).reply().await.expect(303)
}

#[tokio::test]
async fn only_health_and_sign_in_are_open() {
    let server = Millrace::start().await;
    server.publish("payroll", &workflow(json!({}))).await;
    for open in ["/healthz", "/readyz", "/sign-in", "/favicon.svg"] {
        server.anonymous(Method::GET, open).reply().await.expect(200);
    }
    for prefix in [path::BASE, path::AZURE_BASE] {
        for closed in ["/workflows", "/workflows/payroll", "/events", "/export", "/no-such-route"] {
            let reply = server.anonymous(Method::GET, &format!("{prefix}{closed}")).reply().await;
            reply.expect_error(401, "AuthenticationFailed");
        }
    }
    let page = server.anonymous(Method::GET, "/workflows?q=1").reply().await.expect(303);
    assert_eq!(page.header("location"), "/sign-in?next=%2Fworkflows%3Fq%3D1");
    assert!(!server.anonymous(Method::GET, "/no/such/page").reply().await.expect(404).text.contains("payroll"));

    assert_eq!(status_with(&server, "authorization", &format!("bearer {TOKEN}")).await, 200);
    assert_eq!(status_with(&server, "x-functions-key", TOKEN).await, 200);
    assert_eq!(status_with(&server, "authorization", &format!("Bearer {TOKEN}x")).await, 401);
    assert_eq!(status_with(&server, "x-functions-key", "").await, 401);
}

#[tokio::test]
async fn a_page_is_rendered_with_the_visitors_data_under_a_strict_policy() {
    let server = Millrace::start().await;
    server.publish("payroll", &workflow(sequence([("Add_up", compose(1))]))).await;
    let session = sign_in(&server, TOKEN, "/workflows").await;
    assert_eq!(session.header("location"), "/workflows");
    assert!(session.header("set-cookie").contains("; HttpOnly; SameSite=Lax"));

    let page = server.anonymous(Method::GET, "/workflows").header("cookie", cookie(&session)).reply().await.expect(200);
    assert!(page.text.contains("payroll"));
    let nonce = page.header("content-security-policy").split("'nonce-").nth(1).unwrap().split('\'').next().unwrap();
    assert!(page.text.contains(&format!("nonce=\"{nonce}\"")));

    let stylesheet = page.text.split('"').find(|text| text.starts_with("/pkg/") && text.ends_with(".css")).unwrap();
    let stylesheet = server.anonymous(Method::GET, stylesheet).reply().await.expect(200);
    assert_eq!(stylesheet.header("content-type"), "text/css");
    assert!(stylesheet.header("cache-control").contains("immutable"));
}

#[tokio::test]
async fn pages_that_render_at_once_keep_their_own_titles() {
    let server = Millrace::start().await;
    let pages = [("/", "Overview"), ("/runs", "Runs"), ("/workflows", "Workflows")];
    let visit = async |(page, title)| {
        let page = server.anonymous(Method::GET, page).bearer_auth(TOKEN).reply().await.expect(200);
        assert!(page.text.contains(&format!("<title>{title} ")), "{}", page.text);
    };
    futures_util::future::join_all(pages.repeat(30).into_iter().map(visit)).await;
}

#[tokio::test]
async fn signing_in_needs_the_token_and_never_leads_to_another_site() {
    let server = Millrace::start().await;
    let refused = sign_in(&server, "wrong", "/runs").await;
    assert_eq!(refused.header("location"), "/sign-in?failed=1&next=%2Fruns");
    assert!(!refused.headers.contains_key("set-cookie"));
    for next in ["https://other.example", "//other.example", "/\\other.example", "/\t/other.example", ""] {
        assert_eq!(sign_in(&server, TOKEN, next).await.header("location"), "/");
    }
}

#[tokio::test]
async fn the_first_start_prints_a_link_that_works_once_and_a_command_prints_another() {
    let server = Millrace::stopped().variable("MILLRACE_ADMIN_TOKEN", None).launched().await;
    let log = server.log();
    let printed = log.split_whitespace().find(|word| word.contains("/sign-in?code=")).unwrap();
    let another = String::from_utf8(server.cli(&["sign-in"]).await.stdout).unwrap();
    for link in [printed, another.trim()] {
        let session = server.http.get(link).reply().await.expect(303);
        assert_eq!(status_with(&server, "cookie", cookie(&session)).await, 200);
        assert!(server.http.get(link).reply().await.header("location").contains("failed=1"));
    }

    let generated = std::fs::read_to_string(server.path("data/admin-token")).unwrap();
    assert_eq!(status_with(&server, "x-functions-key", generated.trim()).await, 200);
    assert!(!log.contains(generated.trim()));
}

#[tokio::test]
async fn a_session_survives_a_restart_but_not_signing_out_or_a_new_token() {
    let mut server = Millrace::start().await;
    let (kept, ended) = (sign_in(&server, TOKEN, "/").await, sign_in(&server, TOKEN, "/").await);
    server.anonymous(Method::POST, path::SIGN_OUT).header("cookie", cookie(&ended)).reply().await.expect(303);
    assert_eq!(status_with(&server, "cookie", cookie(&ended)).await, 401);

    // The port changes at each launch, and the cookie's name with it.
    let host = server.base.trim_start_matches("http://").to_owned();
    let status = async |server: &Millrace| {
        let request = server.anonymous(Method::GET, "/manage/workflows").header("host", &host);
        request.header("cookie", cookie(&kept)).reply().await.status
    };
    server.kill();
    server.launch().await;
    assert_eq!(status(&server).await, 200);
    assert!(!server.log().contains("code="));

    server.kill();
    let server = server.variable("MILLRACE_ADMIN_TOKEN", Some("another-token")).launched().await;
    assert_eq!(status(&server).await, 401);
}

#[tokio::test]
async fn another_site_cannot_write_with_a_visitors_session() {
    let server = Millrace::start().await;
    let session = sign_in(&server, TOKEN, "/").await;
    let put = async |name: &str, value: &str| {
        let request = server.anonymous(Method::PUT, "/manage/workflows/w").header("cookie", cookie(&session));
        request.header(name, value).json(&workflow(json!({}))).reply().await
    };
    for (name, value) in [("sec-fetch-site", "same-site"), ("origin", "http://127.0.0.1:1"), ("origin", "null")] {
        put(name, value).await.expect_error(403, "CrossSiteRequest");
    }
    put("origin", &server.base).await.expect(201);
    put("sec-fetch-site", "same-origin").await.expect(200);
}

#[tokio::test]
async fn no_auth_serves_only_this_machines_own_names() {
    let server = Millrace::stopped().flags(&["--no-auth"]).launched().await;
    assert_eq!(status_with(&server, "host", "localhost:7071").await, 200);
    assert_eq!(status_with(&server, "host", "[::1]:7071").await, 200);
    assert_eq!(status_with(&server, "host", "localhost.rebound.example").await, 403);
    server.anonymous(Method::GET, "/workflows").header("host", "rebound.example").reply().await.expect(403);
    let write = server.anonymous(Method::POST, "/manage/signInLinks").header("origin", "https://other.example");
    write.reply().await.expect_error(403, "CrossSiteRequest");
}

#[tokio::test]
async fn a_short_admin_token_is_warned_of_and_guessed_slowly() {
    let server = Millrace::stopped().variable("MILLRACE_ADMIN_TOKEN", Some("short")).launched().await;
    assert!(server.log().contains("easy to guess"));
    let began = std::time::Instant::now();
    let guesses = futures_util::future::join_all((0..5).map(|_| status_with(&server, "x-functions-key", "guess")));
    assert_eq!(guesses.await, [401; 5]);
    assert!(began.elapsed().as_millis() >= 1000, "guesses made at once must wait for each other");
    assert_eq!(status_with(&server, "x-functions-key", "short").await, 200);
}

#[tokio::test]
async fn behind_a_proxy_addresses_are_public_and_cookies_secure() {
    let public = "https://flows.example";
    let server = Millrace::stopped().flags(&["--public-url", public]).launched().await;
    server.publish("w", &workflow(sequence([("Note", compose(1))]))).await;
    let address = server.trigger_url("w").await;
    let call = server.anonymous(Method::POST, address.strip_prefix(public).unwrap());
    let run = server.ended("w", &call.json(&json!({})).reply().await.expect(202).run()).await;
    assert!(run["trigger"]["outputsLink"]["uri"].as_str().unwrap().starts_with(public));

    // A proxy may pass the Host on, or name the server by its own address.
    for (name, value) in [("host", "flows.example"), ("origin", public), ("x-forwarded-proto", "https")] {
        let session = sign_in_form(&server, &[("token", TOKEN)]).header(name, value).reply().await.expect(303);
        assert!(session.header("set-cookie").ends_with("; Secure"), "{name}");
    }
    assert!(!sign_in(&server, TOKEN, "/").await.header("set-cookie").contains("Secure"));
}
