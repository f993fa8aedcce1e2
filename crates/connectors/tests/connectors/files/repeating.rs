//! Crashes and resubmits.

use std::fs;

use engine::connector::{Call, Outcome};
use serde_json::{Value as Json, json};
use wdl::Status;

use super::{Run, Share};

fn removals() -> [(&'static str, Json); 2] {
    [
        ("deleteFile", json!({"filePath": "in/a.txt"})),
        ("renameFile", json!({"filePath": "in/a.txt", "newName": "../b.txt"})),
    ]
}

async fn after_first_step(run: &Run<'_>, call: Call) -> Call {
    let Outcome::Pending { state, .. } = run.share.connector().call(call.clone()).await else { panic!("no step") };
    Call { state: Some(state), ..call }
}

#[tokio::test]
async fn every_step_of_every_change_can_be_repeated() {
    let share = Share::new();
    let run = share.run();
    for (operation, parameters) in [
        ("createFile", json!({"filePath": "in/a", "body": "1"})),
        ("appendFile", json!({"filePath": "in/a", "body": "1"})),
        ("copyFile", json!({"source": "in/a", "destination": "in/b"})),
        ("renameFile", json!({"filePath": "in/b", "newName": "c"})),
        ("deleteFile", json!({"filePath": "in/a"})),
    ] {
        let reply = run.finish(run.call(operation, parameters), 3).await;
        assert_eq!(reply.status, Status::Succeeded, "{operation}: {reply:?}");
    }
    assert_eq!((share.names("in"), share.text("in/c")), (vec!["c".to_owned()], "11".to_owned()));
}

#[tokio::test]
async fn a_removal_that_was_done_succeeds_again_and_leaves_a_newer_file() {
    for ((operation, parameters), is_triggered) in removals().into_iter().flat_map(|r| [(r.clone(), true), (r, false)])
    {
        let share = Share::new();
        share.drop_file("in/a.txt", "same");
        let run = if is_triggered { share.triggered().await.remove(0) } else { share.run() };
        assert_eq!(run.code(operation, parameters.clone()).await, "OK");
        _ = fs::remove_file(share.path("b.txt"));
        assert_eq!(run.resubmit().code(operation, parameters.clone()).await, "AlreadyDone");
        share.drop_file("in/a.txt", "newer");
        assert_eq!(run.resubmit().code(operation, parameters).await, "NewerFileKept");
        assert_eq!(share.text("in/a.txt"), "newer");
    }
}

#[tokio::test]
async fn a_file_that_comes_during_a_crash_is_left() {
    for (operation, parameters) in removals() {
        let share = Share::new();
        share.drop_file("in/a.txt", "older");
        let _holds_its_inode = fs::File::open(share.path("in/a.txt")).unwrap();
        let run = share.run();
        let call = after_first_step(&run, run.call(operation, parameters)).await;
        share.connector().call(call.clone()).await;
        share.drop_file("in/a.txt", "newer");
        assert_eq!(&*run.finish(call, 1).await.code, "NewerFileKept");
        assert_eq!(share.text("in/a.txt"), "newer");
    }
}

#[tokio::test]
async fn a_file_that_changed_after_it_was_read_stays_until_it_is_read_again() {
    let share = Share::new();
    share.drop_file("in/a.txt", "half");
    let (run, delete) = (share.run(), json!({"filePath": "in/a.txt"}));
    run.read("in/a.txt").await;
    fs::write(share.path("in/a.txt"), "half and half").unwrap();
    run.fails("deleteFile", delete.clone(), "FileChanged").await;

    let again = run.resubmit();
    assert_eq!(again.read("in/a.txt").await, "half and half");
    assert_eq!(again.code("deleteFile", delete.clone()).await, "OK");
    share.drop_file("in/a.txt", "the next in a loop");
    assert_eq!(again.code("deleteFile", delete.clone()).await, "OK");
    again.fails("deleteFile", delete, "PathNotFound").await;
}

#[tokio::test]
async fn a_file_that_grew_after_it_fired_is_not_read_moved_or_deleted_and_no_resubmit_gets_the_part() {
    let others = [
        ("getFileContent", json!({"filePath": "in/a.txt"})),
        ("copyFile", json!({"source": "in/a.txt", "destination": "b.txt"})),
    ];
    let uploads = [("half", "half and half"), ("", "late"), ("\0\0\0\0\0\0", "filled"), ("half\0\0", "half!!")];
    for (operation, parameters) in removals().into_iter().chain(others) {
        for (part, whole) in uploads {
            let share = Share::new();
            share.drop_file("in/a.txt", part);
            let run = share.triggered().await.remove(0);
            fs::write(share.path("in/a.txt"), whole).unwrap();
            run.fails(operation, parameters.clone(), "FileIncomplete").await;
            assert_eq!((share.text("in/a.txt"), share.names("")), (whole.to_owned(), vec!["in".to_owned()]));

            run.body("createFile", json!({"filePath": "errors/a.txt", "body": "A handler can write."})).await;
            fs::remove_file(share.path("in/a.txt")).unwrap();
            run.resubmit().fails("getFileContent", json!({"filePath": "in/a.txt"}), "FileIncomplete").await;
        }
    }
}

#[tokio::test]
async fn a_run_whose_file_was_written_over_has_its_own_bytes_and_leaves_the_new_ones() {
    let share = Share::new();
    share.drop_file("in/a.txt", "Monday");
    let run = share.triggered().await.remove(0);
    fs::write(share.path("in/a.txt"), "Tuesday").unwrap();
    assert_eq!(run.read("in/a.txt").await, "Monday");
    run.fails("deleteFile", json!({"filePath": "in/a.txt"}), "FileChanged").await;
    assert_eq!(share.text("in/a.txt"), "Tuesday");
}

#[tokio::test]
async fn the_triggers_file_is_read_under_each_name_that_the_run_gives_it() {
    let share = Share::new();
    share.drop_file("in/a.txt", "seen");
    let first = share.triggered().await.remove(0);
    for run in [first.clone(), first.resubmit()] {
        assert_eq!(run.read("/in\\a.txt").await, "seen");
        run.body("copyFile", json!({"source": "in/a.txt", "destination": "kept/a.txt"})).await;
        run.body("renameFile", json!({"filePath": "in/a.txt", "newName": "claimed.txt"})).await;
        assert_eq!(run.read("in/claimed.txt").await, "seen");
        let described = run.body("getFileMetadata", json!({"filePath": "in/claimed.txt"})).await;
        assert_eq!(json!([described["name"], described["size"]]), json!(["claimed.txt", 4]));
        run.body("deleteFile", json!({"filePath": "in/claimed.txt"})).await;
        share.drop_file("in/a.txt", "a newer file");
    }
    assert_eq!((share.names("in"), share.text("kept/a.txt")), (vec!["a.txt".to_owned()], "seen".to_owned()));

    share.drop_file("kept/a.txt", "another's");
    first.resubmit().fails("copyFile", json!({"source": "in/a.txt", "destination": "kept/a.txt"}), "FileExists").await;
    assert_eq!(share.names("kept"), ["a.txt"]);
}

#[tokio::test]
async fn a_run_reads_and_removes_what_it_wrote_over_its_own_file() {
    for (operation, expected) in [("updateFile", "!"), ("appendFile", "seen!")] {
        let share = Share::new();
        share.drop_file("in/a.txt", "seen");
        let run = share.triggered().await.remove(0);
        run.body(operation, json!({"filePath": "in/a.txt", "body": "!"})).await;
        assert_eq!(run.read("in/a.txt").await, expected);
        assert_eq!(run.resubmit().read("in/a.txt").await, "seen");
        assert_eq!(run.code("deleteFile", json!({"filePath": "in/a.txt"})).await, "OK");
    }
}

#[tokio::test]
async fn an_append_is_not_mistaken_for_an_equal_one_of_another_run() {
    let share = Share::new();
    share.drop_file("in/log", "");
    let (run, line) = (share.run(), json!({"filePath": "in/log", "body": "tick\n"}));
    let crashed = run.call("appendFile", line.clone());
    share.connector().call(crashed.clone()).await;
    share.run().body("appendFile", line).await;
    run.finish(crashed, 1).await;
    assert_eq!((share.text("in/log"), share.names("in")), ("tick\ntick\n".into(), vec!["log".to_owned()]));
}

#[tokio::test]
async fn an_append_that_was_cut_short_is_finished_by_the_next() {
    use ring::digest::{SHA256, digest};
    // The name of the intent is a stored format.
    let name = digest(&SHA256, &[&3_u64.to_le_bytes()[..], b"log", &9_u64.to_le_bytes(), b"appending"].concat());
    let intent = format!("in/.millrace-{:016x}.tmp", u64::from_le_bytes(name.as_ref()[..8].try_into().unwrap()));
    for written in ["", "cut ", "cut short\n"] {
        let share = Share::new();
        share.drop_file("in/log", "head\n");
        let run = share.run();
        let crashed = run.call("appendFile", json!({"filePath": "in/log", "body": "cut short\n"}));
        share.connector().call(crashed.clone()).await;
        fs::rename(share.path("in").join(&share.names("in")[0]), share.path(&intent)).unwrap();
        fs::write(share.path("in/log"), format!("head\n{written}")).unwrap();

        share.run().body("appendFile", json!({"filePath": "in/log", "body": "next\n"})).await;
        run.finish(crashed, 1).await;
        assert_eq!(
            (share.text("in/log"), share.names("in")),
            ("head\ncut short\nnext\n".into(), vec!["log".to_owned()])
        );
    }
}
