//! Paths in another letter case, on a file system that minds it.

use serde_json::json;

use super::{Share, each};

#[tokio::test]
async fn every_action_finds_a_path_in_any_case_and_makes_no_twin() {
    let share = Share::new();
    let run = share.run();
    run.body("createFile", json!({"filePath": "Out/Zoë.txt", "body": "1"})).await;
    assert_eq!(run.body("updateFile", json!({"filePath": "OUT/ZOË.TXT", "body": "2"})).await["path"], "Out/Zoë.txt");
    run.body("appendFile", json!({"filePath": "out/zoë.txt", "body": "3"})).await;
    assert_eq!(run.read("out/zoË.txt").await, "23");
    run.body("copyFile", json!({"source": "out/zoë.txt", "destination": "IN/b.txt"})).await;
    run.fails("copyFile", json!({"source": "out/zoë.txt", "destination": "in/B.txt"}), "FileExists").await;
    run.fails("renameFile", json!({"filePath": "out/zoë.txt", "newName": "/in/B.txt"}), "FileExists").await;
    run.finish(run.call("renameFile", json!({"filePath": "in/b.txt", "newName": "B.txt"})), 3).await;
    assert_eq!(each(&run.body("listFolder", json!({"folderPath": "In"})).await, "path"), json!(["in/B.txt"]));
    run.body("deleteFile", json!({"filePath": "out/zoë.TXT"})).await;
    assert_eq!((share.names(""), share.names("Out").len()), (vec!["Out".to_owned(), "in".to_owned()], 0));
}

#[tokio::test]
async fn of_two_names_that_differ_only_in_case_each_needs_its_exact_spelling() {
    let share = Share::new();
    ["in/ab.txt", "in/AB.txt"].iter().for_each(|path| share.drop_file(path, path));
    let run = share.run();
    assert_eq!([run.read("IN/ab.txt").await, run.read("in/AB.txt").await], ["in/ab.txt", "in/AB.txt"]);
    let message = run.fails("deleteFile", json!({"filePath": "in/Ab.txt"}), "AmbiguousPath").await;
    assert!(message.contains("'AB.txt' and 'ab.txt'"), "{message}");
    assert_eq!(share.triggered().await.len(), 2);
}

#[tokio::test]
async fn a_resubmit_knows_a_removed_file_in_any_case_and_leaves_a_later_namesake() {
    for is_triggered in [true, false] {
        let share = Share::new();
        share.drop_file("in/a.txt", "first");
        let run = if is_triggered { share.triggered().await.remove(0) } else { share.run() };
        let delete = json!({"filePath": "IN/A.txt"});
        assert_eq!(run.code("deleteFile", delete.clone()).await, "OK");
        share.drop_file("in/A.TXT", "later");
        assert_eq!(run.resubmit().code("deleteFile", delete).await, "AlreadyDone");
        assert_eq!(share.names("in"), ["A.TXT"]);
    }
}

#[tokio::test]
async fn calls_that_make_one_path_at_once_in_different_cases_make_one_file() {
    let share = Share::new();
    for (operation, expected) in [("appendFile", "xxx"), ("createFile", "x")] {
        for round in 0..20 {
            let (run, top) = (share.run(), format!("{operation}{round}"));
            let write = async |path: &str| {
                let parameters =
                    json!({"filePath": format!("{top}/{path}"), "body": "x", "createFileIfNotPresent": true});
                run.code(operation, parameters).await
            };
            tokio::join!(write("out/acme.txt"), write("OUT/ACME.txt"), write("Out/Acme.txt"));
            let [folder] = &share.names(&top)[..] else { panic!("{:?}", share.names(&top)) };
            assert_eq!(share.names(&format!("{top}/{folder}")).len(), 1);
            assert_eq!(run.read(&format!("{top}/oUt/aCme.txt")).await, expected);
        }
    }
}
