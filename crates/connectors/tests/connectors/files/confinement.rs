use std::fs;
use std::os::unix::fs::symlink;

use connectors::Folders;
use expr::Value;
use serde_json::json;

use super::{Share, each};

#[tokio::test]
async fn no_path_leaves_the_root() {
    let share = Share::new();
    share.drop_file("../outside/secret", "secret");
    share.drop_file("own.txt", "own");
    symlink("../../outside", share.path("in/relative")).unwrap();
    symlink(share.path("../outside"), share.path("in/absolute")).unwrap();
    symlink("../../outside/secret", share.path("in/file")).unwrap();
    symlink("../../outside/new", share.path("in/dangling")).unwrap();
    let run = share.run();
    let paths =
        "../outside/secret in\\..\\..\\outside\\secret in/relative/secret in/absolute/new/file in/file in/dangling";
    for path in paths.split(' ') {
        let file = json!({"filePath": path, "folderPath": path, "body": "x", "newName": "/taken", "createFileIfNotPresent": true});
        let plain = "getFileContent getFileMetadata listFolder createFile updateFile appendFile deleteFile renameFile";
        for (operation, parameters) in plain.split(' ').map(|operation| (operation, file.clone())).chain([
            ("copyFile", json!({"source": path, "destination": "taken"})),
            ("copyFile", json!({"source": "own.txt", "destination": path, "overwrite": true})),
            ("renameFile", json!({"filePath": "own.txt", "newName": path})),
            ("extractArchive", json!({"filePath": path, "folderPath": "taken"})),
        ]) {
            run.fails(operation, parameters, "PathOutsideRoot").await;
        }
    }
    assert_eq!(
        (share.names("../outside"), share.text("../outside/secret")),
        (vec!["secret".to_owned()], "secret".into())
    );
    assert!(share.triggered().await.is_empty());

    symlink("..", share.path("in/circle")).unwrap();
    assert_eq!(run.read("in/circle/own.txt").await, "own");
    let listed = run.body("listFolder", json!({"folderPath": "/", "enableRecursiveListing": true})).await;
    assert_eq!(each(&listed, "path"), json!(["in", "in/circle", "own.txt"]));
}

#[tokio::test]
async fn a_mount_path_is_bounded_by_the_operator() {
    let mut share = Share::new();
    let home = share.home.path().canonicalize().unwrap();
    ["data/keys", "other"].iter().for_each(|folder| fs::create_dir_all(home.join(folder)).unwrap());
    symlink(home.join("data"), share.path("data")).unwrap();
    let (own, protected) = (Some(home.join("data/files")), vec![home.join("data")]);
    share.folders = Folders { own, protected, allowed: vec![home.join("share")] };
    let home = home.to_str().unwrap();
    for (mount_path, said) in [
        ("HOME/share/in", "/share/in can be read"),
        ("drop/zone", "/data/files/drop/zone can be read"),
        ("HOME/data/files/drop", "Files and folders in it: 1."),
        ("HOME/data", "its own secrets"),
        ("HOME/data/keys", "its own secrets"),
        ("HOME/share/data", "its own secrets"),
        ("HOME", "its own secrets"),
        ("drop/../..", "leads out"),
        ("HOME/share/../other", "--allow-folder"),
        ("HOME/share/absent", "can't be opened"),
        ("\\\\server\\share", "must be mounted"),
        ("", "'mountPath' is required"),
    ] {
        share.mount_path = mount_path.replace("HOME", home);
        let found = share.connector().test(&Value::from(&share.connection())).await;
        let found = found.map_or_else(|failure| failure.message, |tested| format!("{tested:?}"));
        assert!(found.contains(said), "{mount_path}: {found}");
    }
}
