use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use engine::connector::{Call, Outcome, Purpose};
use serde_json::{Value as Json, json};

use super::{Share, each};
use crate::support::{message, outputs};

struct Trigger<'a> {
    share: &'a Share,
    call: Call,
    after: Option<Duration>,
}

impl Share {
    fn trigger(&self, operation: &str, mut parameters: Json) -> Trigger<'_> {
        parameters["folderPath"] = "/in".into();
        Trigger { share: self, call: Call { purpose: Purpose::Poll, ..self.call(operation, parameters) }, after: None }
    }

    fn added(&self) -> Trigger<'_> {
        self.trigger("whenFilesAreAdded", json!({}))
    }

    fn drop_dated(&self, path: &str, days: u64) {
        self.drop_file(path, "dated");
        let file = File::options().write(true).open(self.path(path)).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_hours(24 * days)).unwrap();
    }
}

impl Trigger<'_> {
    /// The names that fire. Each poll has a new connector, as after a restart.
    async fn poll(&mut self) -> Json {
        let outcome = self.share.connector().call(self.call.clone()).await;
        let Outcome::Polled { reply, fired, state, after, .. } = outcome else { panic!("{outcome:?}") };
        (self.call.state, self.after) = (state, after);
        if fired { each(&outputs(&reply)["body"], "name") } else { json!([]) }
    }
}

#[tokio::test]
async fn each_file_fires_once_whatever_its_date_and_a_namesake_fires_again() {
    let share = Share::new();
    ["in/a", "in/.hidden", "in/b.PART", "in/sub/c"].iter().for_each(|path| share.drop_file(path, "x"));
    let mut trigger = share.added();
    assert_eq!(trigger.poll().await, json!(["a"]));
    assert_eq!(trigger.poll().await, json!([]));
    fs::rename(share.path("in/b.PART"), share.path("in/b")).unwrap();
    share.drop_dated("in/old", 1);
    assert_eq!(trigger.poll().await, json!(["old", "b"]));
    share.drop_dated("in/old", 1);
    assert_eq!(trigger.poll().await, json!(["old"]));

    fs::rename(share.path("in"), share.path("away")).unwrap();
    fs::create_dir(share.path("in")).unwrap();
    trigger.poll().await;
    assert_eq!(
        trigger.call.state.as_ref().unwrap().to_json(),
        r#"{"fired":[],"seen":[],"since":[],"tails":[],"outgrown":[]}"#
    );
}

#[tokio::test]
async fn a_file_that_is_written_over_or_grows_fires_again_and_one_that_is_renamed_does_not() {
    for operation in ["whenFilesAreAdded", "whenFilesAreAddedOrModified"] {
        let share = Share::new();
        share.drop_dated("in/a", 1);
        let mut trigger = share.trigger(operation, json!({}));
        assert_eq!(trigger.poll().await, json!(["a"]));
        for text in ["other", "other, and more"] {
            fs::write(share.path("in/a"), text).unwrap();
            assert_eq!([trigger.poll().await, trigger.poll().await], [json!(["a"]), json!([])]);
        }
        if fs::metadata(share.path("in")).unwrap().created().is_ok() {
            fs::rename(share.path("in/a"), share.path("in/a.done")).unwrap();
            assert_eq!(trigger.poll().await, json!([]));
        }
    }
}

#[tokio::test]
async fn a_backlog_comes_in_batches_from_the_oldest_after_the_cut_off() {
    let share = Share::new();
    [("in/a", 4), ("in/b", 3), ("in/c", 2), ("in/d", 1)].iter().for_each(|(path, days)| share.drop_dated(path, *days));
    let parameters = json!({"maxFileCount": "2", "oldFileCutOffTimestamp": "1970-01-03T00:00:00"});
    let mut trigger = share.trigger("whenFilesAreAdded", parameters);
    assert_eq!((trigger.poll().await, trigger.after), (json!(["c", "b"]), Some(Duration::ZERO)));
    assert_eq!((trigger.poll().await, trigger.after), (json!(["a"]), None));

    for parameters in [json!({"maxFileCount": 0}), json!({"maxFileCount": 101}), json!({"oldFileCutOffTimestamp": "x"})]
    {
        let call = share.trigger("whenFilesAreAdded", parameters).call;
        message(&share.run().finish(call, 1).await, "InvalidParameter");
    }
}

#[tokio::test]
async fn a_file_fires_only_when_it_has_not_changed_for_the_quiet_time() {
    let share = Share::new().setting("FILE_QUIET_SECONDS", "3600");
    share.drop_dated("in/whole", 1);
    share.drop_dated("in/growing", 1);
    let mut trigger = share.added();
    assert_eq!([trigger.poll().await, trigger.poll().await], [json!([]), json!([])]);

    // An hour passes.
    let mut state = Json::from(trigger.call.state.as_ref().unwrap());
    for since in state["since"].as_array_mut().unwrap() {
        *since = (since.as_i64().unwrap() - 3_600_000).into();
    }
    trigger.call.state = Some((&state).into());
    fs::write(share.path("in/growing"), "dated, and more").unwrap();
    assert_eq!(trigger.poll().await, json!(["whole"]));
}

#[tokio::test]
async fn one_poll_waits_out_a_short_quiet_time() {
    let share = Share::new().setting("FILE_QUIET_SECONDS", "1");
    share.drop_file("in/a", "x");
    assert_eq!(share.added().poll().await, json!(["a"]));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_that_is_open_for_writing_or_locked_waits() {
    let share = Share::new();
    ["in/locked", "in/read"].iter().for_each(|path| share.drop_file(path, "x"));
    let [locked, _reader] = ["in/locked", "in/read"].map(|path| File::open(share.path(path)).unwrap());
    locked.lock().unwrap();
    let mut upload = File::create(share.path("in/upload")).unwrap();
    upload.write_all(b"half").unwrap();
    let mut trigger = share.added();
    assert_eq!(trigger.poll().await, json!(["read"]));
    drop((upload, locked));
    assert_eq!(trigger.poll().await, json!(["locked", "upload"]));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_that_cannot_be_kept_fails_only_its_own_run() {
    use std::os::unix::ffi::OsStrExt;
    let share = Share::new().setting("FILE_SIZE_LIMIT_MB", "1");
    share.drop_file("in/huge", vec![0; 2 << 20]);
    fs::write(share.path("in").join(std::ffi::OsStr::from_bytes(b"latin\xeb")), "x").unwrap();
    share.drop_file("in/small.txt", "small");
    let [huge, latin, small] = &share.triggered().await[..] else { panic!("not three runs") };
    assert_eq!(small.read("in/small.txt").await, "small");
    latin.fails("deleteFile", json!({"filePath": "in/latin\u{fffd}"}), "PathNotFound").await;
    huge.fails("getFileContent", json!({"filePath": "in/huge"}), "ContentTooLarge").await;
    huge.body("copyFile", json!({"source": "in/huge", "destination": "copy"})).await;
    share.drop_file("in/huge", "another");
    huge.fails("getFileContent", json!({"filePath": "in/huge"}), "FileChanged").await;
}

#[cfg(unix)]
#[tokio::test]
async fn other_bytes_under_the_same_size_and_time_fire_and_are_not_deleted() {
    use std::os::unix::fs::MetadataExt;
    let share = Share::new();
    let (path, mut trigger) = (share.path("in/a"), share.added());
    let changed = || fs::metadata(&path).map(|it| (it.ctime(), it.ctime_nsec())).unwrap();
    let copy_over = |start: &str| {
        let before = changed();
        while changed() == before {
            let mut file = File::create(&path).unwrap();
            file.write_all((start.to_owned() + &"x".repeat(5000)).as_bytes()).unwrap();
            file.set_modified(UNIX_EPOCH).unwrap();
        }
    };
    share.drop_file("in/a", "");
    copy_over("one");
    assert_eq!(trigger.poll().await, json!(["a"]));
    let run = share.triggered().await.remove(0);
    copy_over("one");
    assert_eq!(trigger.poll().await, json!([]));
    copy_over("two");
    run.fails("deleteFile", json!({"filePath": "in/a"}), "FileChanged").await;
    assert_eq!([trigger.poll().await, trigger.poll().await], [json!(["a"]), json!([])]);
}
