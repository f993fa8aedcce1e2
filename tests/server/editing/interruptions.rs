//! An edit is all or nothing, whatever comes between its steps.

use std::fs;

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{ODD, caller_of, draft_of, editable, files, git, put, read, save_draft, switch_off, value_of};
use crate::harness::{Disk, Millrace, Pause, Sendable, eventually, noise};

/// Synced when the first file's new content is ready, before anything is replaced.
const STAGED: &str = "-0-new";
/// Stands for the journal's folder, which is synced when the last step is made.
const JOURNAL: &str = "journal";

/// The workflows `a` and `b` call `w`.
async fn with_callers() -> (Millrace, Pause) {
    let (server, pause) = Pause::of(editable());
    for caller in ["a", "b"] {
        server.write(&format!("project/{caller}/workflow.json"), caller_of("w"));
    }
    (server.launched().await, pause)
}

fn rename(server: &Millrace) -> reqwest::RequestBuilder {
    server.manage(Method::POST, &path::rename("w")).json(&json!({"name": "quote"}))
}

async fn names(server: &Millrace) -> Vec<Value> {
    server.get(path::WORKFLOWS).await.as_array().unwrap().iter().map(|it| it["name"].clone()).collect()
}

#[tokio::test]
async fn a_file_that_changes_just_before_it_is_replaced_is_kept() {
    let (server, pause) = with_callers().await;
    let mut expected = files(&server);
    for name in ["w", "new"] {
        let (file, theirs) = (format!("{name}/workflow.json"), ODD.replace("old", "theirs"));
        pause.set(STAGED);
        let mine = server.manage(Method::PUT, &path::workflow(name)).json(&value_of(&ODD.replace("old", "mine")));
        let reply = tokio::spawn(mine.reply());
        pause.reached().await;
        server.write(&format!("project/{file}"), &theirs);
        pause.release();
        assert!(reply.await.unwrap().expect_error(412, "PreconditionFailed").starts_with(&file));
        expected.insert(file, theirs.into());
        assert_eq!(files(&server), expected);
    }
}

#[tokio::test]
async fn a_rename_that_is_refused_half_way_is_undone() {
    let (server, pause) = with_callers().await;
    let (mut expected, theirs) = (files(&server), caller_of("w") + "\n");
    pause.set("project/a");
    let reply = tokio::spawn(rename(&server).reply());
    pause.reached().await;
    assert_eq!(read(&server, "a/workflow.json"), caller_of("quote"));
    server.write("project/b/workflow.json", &theirs);
    pause.release();
    reply.await.unwrap().expect_error(412, "PreconditionFailed");
    expected.insert("b/workflow.json".into(), theirs.into());
    assert_eq!(files(&server), expected);
    assert_eq!(server.get("/workflows/a").await["version"], "1");
}

/// Lets a rename go from pause to pause, and kills the server at the last.
async fn kill_renaming(server: &mut Millrace, pause: &Pause, points: &[&str]) {
    let mut reply = None;
    for point in points {
        let journal = || files(server).into_keys().find_map(|file| Some(file.strip_suffix("/.millrace-begun")?.into()));
        pause.set(&if *point == JOURNAL { journal().unwrap() } else { point.to_string() });
        reply.get_or_insert_with(|| tokio::spawn(rename(server).send()));
        pause.reached().await;
    }
    server.kill();
    pause.release();
    assert!(reply.unwrap().await.unwrap().is_err());
}

#[tokio::test]
async fn a_rename_that_a_kill_cuts_short_is_undone_at_the_next_start() {
    let (mut server, pause) = with_callers().await;
    server.write("project/.millrace-backup/notes.md", "mine");
    let mut before = files(&server);
    for (points, has_moved) in [(&[STAGED][..], false), (&["project/a"], false), (&["project/b", "project"], true)] {
        kill_renaming(&mut server, &pause, points).await;
        assert_ne!(files(&server), before);
        assert_eq!(server.path("project/quote").exists(), has_moved);
        server.launch().await;
        assert_eq!(files(&server), before, "{points:?}");
        assert_eq!(names(&server).await, ["a", "b", "w"]);
    }

    kill_renaming(&mut server, &pause, &["project/b"]).await;
    let mended = caller_of("w") + "\n";
    server.write("project/a/workflow.json", &mended);
    server.launch().await;
    before.insert("a/workflow.json".into(), mended.into());
    assert_eq!(files(&server), before, "what was changed since the kill stays");
}

#[tokio::test]
async fn a_rename_whose_files_were_all_written_is_finished_at_the_next_start() {
    let (mut server, pause) = with_callers().await;
    switch_off(&server, "w").await;
    save_draft(&server, "w", "1").await;
    kill_renaming(&mut server, &pause, &["project/b", JOURNAL]).await;
    server.launch().await;
    assert_eq!(Vec::from_iter(files(&server).into_keys()), ["a", "b", "quote"].map(|it| format!("{it}/workflow.json")));
    assert_eq!(names(&server).await, ["a", "b", "quote"]);
    assert_eq!(server.get("/workflows/quote").await["isDisabled"], true);
    assert_eq!(draft_of(&server, "quote").await["base"], "1");
}

#[tokio::test]
async fn a_rename_outlasts_a_caller_who_hangs_up() {
    let (server, pause) = with_callers().await;
    pause.set("project/a");
    let reply = tokio::spawn(rename(&server).send());
    pause.reached().await;
    reply.abort();
    _ = reply.await;
    server.get(path::WORKFLOWS).await;
    pause.release();
    eventually("the rename", async || (names(&server).await == ["a", "b", "quote"]).then_some(())).await;
}

#[tokio::test]
async fn a_secret_that_a_kill_leaves_behind_is_hidden_from_git_and_then_removed() {
    let (server, pause) = Pause::of(editable());
    server.write("project/.gitignore", "local.settings.json\n");
    git(&server, "init");
    let mut server = server.launched().await;
    let (before, status) = (files(&server), git(&server, "status --porcelain"));
    pause.set(STAGED);
    let reply = tokio::spawn(server.manage(Method::PUT, "/appSettings/Key").json(&json!({"value": "hush"})).send());
    pause.reached().await;
    server.kill();
    pause.release();
    assert!(reply.await.unwrap().is_err());
    assert!(files(&server).values().any(|bytes| String::from_utf8_lossy(bytes).contains("hush")));
    assert_eq!(git(&server, "status --porcelain"), status);
    server.launch().await;
    assert_eq!(files(&server), before);
}

#[tokio::test]
async fn a_full_disk_under_the_project_refuses_each_edit_whole() {
    let server = Millrace::stopped().flags(&["--project", "project", "--editable"]);
    let (server, disk) = Disk::at(server, "project", 1);
    let server = server.launched().await;
    server.publish("w", &value_of(ODD)).await;
    server.publish("a", &value_of(&caller_of("w"))).await;
    let listing = || {
        let entries = walkdir::WalkDir::new(&disk.folder).sort_by_file_name().into_iter().flatten();
        Vec::from_iter(
            entries.filter(|it| it.file_name() != "filler").map(|it| (fs::read(it.path()).ok(), it.into_path())),
        )
    };
    let before = listing();
    // With each page of room, an edit gets a step further.
    for pages in 0..3 {
        disk.fill();
        let filler = fs::File::options().write(true).open(disk.folder.join("filler")).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - pages * 4096).unwrap();
        for reply in [
            put(&server, "/workflows/w", &value_of(&ODD.replace("old", "new"))).await,
            put(&server, "/workflows/new", &value_of(&ODD.replace("old", &noise(10_000)))).await,
            put(&server, "/functionConnections/f", &json!({"triggerUrl": "http://127.0.0.1/?code=1"})).await,
            rename(&server).reply().await,
        ] {
            assert!(reply.expect_error(409, "ProjectNotWritable").contains("No space left on device"));
        }
        assert_eq!(listing(), before);
    }
    disk.remove_filler();
    rename(&server).reply().await.expect(200);
}

#[tokio::test]
async fn an_edit_that_the_store_has_no_room_for_is_undone() {
    let (server, pause) = Pause::of(editable());
    let (server, disk) = Disk::under(server, 64);
    let server = server.launched().await;
    let (before, map) = (files(&server), noise(8_000_000));
    let upload = || server.manage(Method::PUT, "/maps/a.liquid").body(map.clone()).reply();
    pause.set(STAGED);
    let reply = tokio::spawn(upload());
    pause.reached().await;
    disk.fill();
    server.readiness_is(503).await;
    // Each write has the store give up some of its reserve.
    for _ in 0..12 {
        server.invoke("w", &json!({})).await.expect_error(503, "StoreUnavailable");
        disk.fill();
    }
    pause.release();
    reply.await.unwrap().expect_error(503, "StoreUnavailable");
    assert!(files(&server) == before && !server.path("project/Artifacts").exists());

    disk.remove_filler();
    server.readiness_is(200).await;
    put(&server, "/workflows/w", &value_of(&ODD.replace("old", "new"))).await.expect(200);
    upload().await.expect(201);
}
