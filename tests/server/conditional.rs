//! Writes with `If-Match` and `If-None-Match`.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Reply, Sendable, compose, sequence, workflow};

async fn etag(server: &Millrace, path: &str) -> String {
    server.manage(Method::GET, path).reply().await.expect(200).header("etag").to_owned()
}

async fn write(server: &Millrace, method: Method, path: &str, etag: &str, body: &Value) -> Reply {
    server.manage(method, path).header("if-match", etag).json(body).reply().await
}

#[tokio::test]
async fn of_those_who_read_the_same_only_one_writes_and_nobody_brings_it_back() {
    type Content = fn(usize) -> Value;
    let resources: [(&str, Content); 5] = [
        ("/queues/in", |n| json!({"maxDeliveryCount": n + 1})),
        // Only its secret differs.
        ("/functionConnections/f", |n| {
            let authentication = json!({"type": "QueryString", "name": "Code", "value": format!("secret {n}")});
            json!({"triggerUrl": "http://127.0.0.1:1/", "authentication": authentication})
        }),
        ("/maps/a.liquid", |n| json!(n)),
        ("/schemas/a.json", |n| json!(n)),
        ("/workflows/w", |n| workflow(sequence([("Note", compose(n))]))),
    ];
    let server = &Millrace::start().await;
    for (path, content) in resources {
        let create =
            async |n| server.manage(Method::PUT, path).header("if-none-match", "*").json(&content(n)).reply().await;
        create(0).await.expect(201);
        create(1).await.expect_error(412, "PreconditionFailed");

        let read = &etag(server, path).await;
        let saves = (1..5).map(async |n| write(server, Method::PUT, path, read, &content(n)).await.status);
        let mut statuses = join_all(saves).await;
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 412, 412, 412], "{path}");
        write(server, Method::DELETE, path, read, &json!({})).await.expect(412);

        let current = etag(server, path).await;
        write(server, Method::DELETE, path, &format!("{read}, {current}"), &json!({})).await.expect(204);
        for expected in [current.as_str(), "*"] {
            let reason =
                write(server, Method::PUT, path, expected, &content(0)).await.expect_error(412, "PreconditionFailed");
            assert!(reason.ends_with("no longer exists."), "{reason}");
        }
        server.manage(Method::GET, path).reply().await.expect(404);
    }
}

#[tokio::test]
async fn a_workflow_is_run_or_switched_only_at_the_version_that_was_read() {
    let server = Millrace::start().await;
    for n in [1, 2] {
        server.publish("w", &workflow(sequence([("Note", compose(n))]))).await;
    }
    for (method, path, body, done) in [
        (Method::POST, "/workflows/w/runs", json!({}), 200),
        (Method::POST, "/workflows/w/triggers/manual/run", json!({}), 202),
        (Method::PATCH, "/workflows/w", json!({"state": "Disabled"}), 200),
    ] {
        write(&server, method.clone(), path, "\"1\"", &body).await.expect(412);
        write(&server, method, path, "\"2\"", &body).await.expect(done);
    }
    assert_eq!(server.list("/workflows/w/runs").await.len(), 2);
}

#[tokio::test]
async fn a_user_is_not_taken_for_an_earlier_self_or_a_namesake() {
    let (server, path) = (Millrace::start().await, "/users/ada");
    let (ada, promote) =
        (json!({"name": "ada", "role": "viewer", "password": "correct horse battery"}), json!({"role": "admin"}));
    server.post("/users", &ada).await.expect(201);
    let first = etag(&server, path).await;
    write(&server, Method::PATCH, path, &first, &json!({"password": "another long password"})).await.expect(200);
    write(&server, Method::PATCH, path, &first, &promote).await.expect(412);
    write(&server, Method::DELETE, path, &etag(&server, path).await, &json!({})).await.expect(204);
    server.post("/users", &ada).await.expect(201);
    write(&server, Method::PATCH, path, &first, &promote).await.expect(412);
    write(&server, Method::DELETE, path, &first, &json!({})).await.expect(412);
    assert_eq!(server.get(path).await["properties"]["role"], "viewer");
}
