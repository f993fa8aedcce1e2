//! What an edit must never do to a project.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::{ODD, delete, editable, files, put, read, value_of};
use crate::harness::{Millrace, Sendable, compose, workflow};

fn set_mode(server: &Millrace, path: &str, mode: u32) {
    fs::set_permissions(server.path(path), Permissions::from_mode(mode)).unwrap();
}

fn mode(server: &Millrace, path: &str) -> u32 {
    fs::metadata(server.path(path)).unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_change_on_disk_that_nobody_has_seen_is_not_overwritten() {
    let server = editable();
    // The system announces a change through this other name only to those who watch its folder.
    fs::hard_link(server.path("project/w/workflow.json"), server.path("unwatched")).unwrap();
    let server = server.launched().await;
    let mine = value_of(&ODD.replace("old", "mine"));
    server.write("unwatched", ODD.replace("old", "theirs"));
    let stale = server.manage(Method::PUT, "/workflows/w").header("if-match", "1").json(&mine);
    stale.reply().await.expect_error(412, "PreconditionFailed");
    assert_eq!(server.get("/workflows/w").await["version"], "2", "the refusal publishes what it found");

    // With no If-Match, only the file itself can tell. A poll may get there first, and then the write is a plain one.
    for attempt in 0.. {
        let theirs = ODD.replace("old", &format!("theirs {attempt}"));
        server.write("project/w/workflow.json", &theirs);
        let reply = put(&server, "/workflows/w", &mine).await;
        if reply.status != 200 || attempt == 20 {
            assert!(reply.expect_error(412, "PreconditionFailed").contains("w/workflow.json has changed on disk"));
            assert_eq!(read(&server, "w/workflow.json"), theirs);
            break;
        }
    }
}

#[tokio::test]
async fn of_the_writers_who_read_one_version_one_wins() {
    let server = editable().launched().await;
    let write = |number: usize| {
        let body = value_of(&ODD.replace("old", &format!("writer {number}")));
        server.manage(Method::PUT, "/workflows/w").header("if-match", "1").json(&body).reply()
    };
    let statuses: Vec<_> = join_all((0..6).map(write)).await.iter().map(|reply| reply.status).collect();
    assert_eq!(statuses.iter().filter(|status| **status == 412).count(), 5, "{statuses:?}");
    let winner = statuses.iter().position(|status| *status == 200).unwrap();
    assert_eq!(read(&server, "w/workflow.json"), ODD.replace("old", &format!("writer {winner}")));
}

#[tokio::test]
async fn a_file_that_does_not_load_is_left_alone() {
    let server = editable().launched().await;
    let half_done = workflow(json!({"Next": compose("@outputs('Missing')")})).to_string();
    for broken in ["<<<<<<< HEAD\n{}", &half_done] {
        server.write("project/w/workflow.json", broken);
        let reason = put(&server, "/workflows/w", &value_of(ODD)).await.expect_error(409, "FileNotLoaded");
        assert!(reason.starts_with("w/workflow.json doesn't load"), "{reason}");
        delete(&server, "/workflows/w").await.expect_error(409, "FileNotLoaded");
        assert_eq!(read(&server, "w/workflow.json"), broken);
    }

    server.write("project/local.settings.json", "{\"Values\": {\"Only\": \"copy\"");
    let before = files(&server);
    let with_secret = json!({"triggerUrl": "http://127.0.0.1/?code=1"});
    put(&server, "/functionConnections/f", &with_secret).await.expect_error(409, "FileNotLoaded");
    put(&server, "/appSettings/A", &json!({"value": "1"})).await.expect_error(409, "FileNotLoaded");
    assert_eq!(files(&server), before);
}

#[tokio::test]
async fn a_file_that_does_not_load_is_replaced_or_deleted_only_as_it_was_read() {
    let server = editable().launched().await;
    for method in [Method::PUT, Method::DELETE] {
        let write = || server.manage(method.clone(), "/workflows/new/file").body(ODD);
        server.write("project/new/workflow.json", "<<<<<<< HEAD");
        let first = server.get("/workflows/new/file").await;
        assert_eq!(first["text"], "<<<<<<< HEAD");
        write().reply().await.expect_error(409, "FileNotRead");
        let as_first_read = || write().header("if-match", first["etag"].to_string());
        server.write("project/new/workflow.json", "<<<<<<< other");
        as_first_read().reply().await.expect_error(412, "PreconditionFailed");
        server.write("project/new/workflow.json", "<<<<<<< HEAD");
        assert_eq!(as_first_read().reply().await.status, 204);
        let expected = (method == Method::PUT).then(|| ODD.trim_start_matches('\u{feff}'));
        assert_eq!(fs::read_to_string(server.path("project/new/workflow.json")).ok().as_deref(), expected);
    }
}

#[tokio::test]
async fn nothing_invalid_is_written_and_nothing_outside_the_folder() {
    let server = editable();
    server.write("outside/workflow.json", ODD);
    fs::create_dir(server.path("elsewhere")).unwrap();
    symlink(server.path("outside"), server.path("project/linked")).unwrap();
    fs::create_dir(server.path("project/Artifacts")).unwrap();
    symlink(server.path("elsewhere"), server.path("project/Artifacts/Maps")).unwrap();
    let server = server.launched().await;
    let (before, edited) = (files(&server), value_of(&ODD.replace("old", "new")));

    put(&server, "/workflows/w", &workflow(json!({"Bad": compose("@nope(")}))).await.expect(400);
    put(&server, "/workflows/new", &json!({})).await.expect(400);
    for name in ["..%2Fout", "%2Ftmp", "a%5Cb", ".git", "Host.json", "artifacts", "Workflow-Designtime", "lib", "Bin"] {
        put(&server, &format!("/workflows/{name}"), &edited).await.expect(400);
    }
    put(&server, "/maps/..%2F..%2Fout.liquid", &json!("text")).await.expect(400);
    for refused in [
        put(&server, "/workflows/linked", &edited).await,
        delete(&server, "/workflows/linked").await,
        put(&server, "/maps/a.liquid", &json!("text")).await,
    ] {
        assert!(refused.expect_error(409, "ProjectNotWritable").contains("leads out of the project folder"));
    }
    assert_eq!(files(&server), before);
    assert_eq!(fs::read_dir(server.path("elsewhere")).unwrap().count(), 0);
    assert_eq!(read(&server, "linked/workflow.json"), ODD);
}

#[tokio::test]
async fn a_file_keeps_its_mode_and_its_link_and_a_read_only_one_says_so() {
    let server = editable().after("umask 022");
    fs::rename(server.path("project/w/workflow.json"), server.path("project/w/real.json")).unwrap();
    symlink("real.json", server.path("project/w/workflow.json")).unwrap();
    set_mode(&server, "project/w/real.json", 0o775);
    let server = server.launched().await;
    put(&server, "/workflows/w", &value_of(&ODD.replace("old", "new"))).await.expect(200);
    put(&server, "/workflows/fresh", &value_of(ODD)).await.expect(201);
    put(&server, "/appSettings/Key", &json!({"value": "secret"})).await.expect(201);
    assert_eq!(read(&server, "w/real.json"), ODD.replace("old", "new"));
    let modes = ["w/real.json", "fresh/workflow.json", "local.settings.json"];
    assert_eq!(modes.map(|file| mode(&server, &format!("project/{file}"))), [0o775, 0o644, 0o600]);

    let before = files(&server);
    for (path, name, reason) in [
        ("project/w/real.json", "w", "w/workflow.json can't be written: it is read-only."),
        ("project", "other", "other/workflow.json can't be written: its folder is read-only."),
    ] {
        set_mode(&server, path, 0o555);
        let refused = put(&server, &format!("/workflows/{name}"), &value_of(ODD)).await;
        set_mode(&server, path, 0o755);
        assert_eq!(refused.expect_error(409, "ProjectNotWritable"), reason);
    }
    assert_eq!((files(&server), &server.get("/workflows/w").await["version"]), (before, &json!("2")));
}
