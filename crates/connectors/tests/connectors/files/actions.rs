use std::fs;

use serde_json::json;

use super::{Share, binary, each};
use crate::support::outputs;

#[tokio::test]
async fn content_is_read_as_its_name_suggests_and_stays_binary_when_it_is_not_that() {
    let share = Share::new();
    let envelope = |content_type, base64| json!({"$content-type": content_type, "$content": base64});
    let cases: [(&str, &[u8], _); 9] = [
        ("a.csv", "Zoë;1\r\n".as_bytes(), json!("Zoë;1\r\n")),
        ("marked.TXT", b"\xef\xbb\xbfhi", json!("hi")),
        ("wide.txt", b"\xff\xfeh\0i\0", json!("hi")),
        ("empty.txt", b"", json!("")),
        ("latin.csv", b"Zo\xeb", envelope("text/csv", "Wm/r")),
        ("a.json", b"\xef\xbb\xbf{\"id\": 7}", json!({"id": 7})),
        ("broken.json", b"{", envelope("application/json", "ew==")),
        ("a.xml", b"<a/>", envelope("application/xml", "PGEvPg==")),
        ("ORDERS", b"\0\x01", binary(b"\0\x01")),
    ];
    for (name, bytes, expected) in cases {
        share.drop_file(name, bytes);
        assert_eq!(share.run().read(name).await, expected, "{name}");
        let exact = share.run().body("GetFileContent", json!({"filePath": name, "inferContentType": "False"})).await;
        assert_eq!(exact, binary(bytes));
    }
}

#[tokio::test]
async fn json_that_is_no_array_or_plain_object_is_copied_exactly_too() {
    let share = Share::new();
    let binary_content = r#"{"$content-type":"text/plain","$content":"aGk="}"#;
    for text in ["42", "1.10", "true", "null\n", "\"quoted\"", "", "{\"a\":1,\"a\":2}", binary_content] {
        share.drop_file("a.json", text);
        let read = share.run().succeeded("getFileContent", json!({"filePath": "a.json"})).await.outputs.unwrap();
        assert_eq!(expr::content::encode_file(read.get("body").unwrap()).unwrap(), text.as_bytes());
    }
}

#[tokio::test]
async fn a_file_is_created_with_its_folders_and_replaced_whole() {
    let share = Share::new();
    let run = share.run();
    let created = run.body("createFile", json!({"filePath": "/out\\2026/./Zoë.txt", "body": "first"})).await;
    assert_eq!(created, json!({"name": "Zoë.txt", "path": "out/2026/Zoë.txt", "size": 5}));
    let reader = fs::File::open(share.path("out/2026/Zoë.txt")).unwrap();

    let bodies = [(json!({"a": 1}), "{\"a\":1}"), (binary(b"bytes"), "bytes"), (json!(null), "")];
    for ((body, written), operation) in bodies.into_iter().zip(["createFile", "updateFile", "createFile"]) {
        run.body(operation, json!({"filePath": created["path"], "body": body})).await;
        assert_eq!(share.text("out/2026/Zoë.txt"), written);
    }
    assert_eq!(std::io::read_to_string(reader).unwrap(), "first");
    assert_eq!(share.names("out/2026"), ["Zoë.txt"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_replaced_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let share = Share::new();
    share.drop_file("private", "old");
    fs::set_permissions(share.path("private"), fs::Permissions::from_mode(0o640)).unwrap();
    share.run().body("updateFile", json!({"filePath": "private", "body": "new"})).await;
    assert_eq!(fs::metadata(share.path("private")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[tokio::test]
async fn a_missing_file_is_a_404_unless_the_action_allows_it() {
    let share = Share::new();
    let run = share.run();
    let parameters = json!({
        "filePath": "in/a", "folderPath": "in/a", "source": "in/a", "destination": "b", "newName": "b", "body": "x"
    });
    let operations =
        "getFileContent getFileMetadata listFolder updateFile appendFile copyFile deleteFile renameFile extractArchive";
    for operation in operations.split(' ') {
        let reply = run.finish(run.call(operation, parameters.clone()), 1).await;
        assert_eq!((&*reply.code, &outputs(&reply)["statusCode"]), ("NotFound", &json!(404)), "{operation}");
        assert_eq!(&*reply.error.unwrap().message, "'in/a' doesn't exist.");
    }
    run.body("deleteFile", json!({"filePath": "in/a", "skipIfFileNotPresent": true})).await;
    for line in ["one\n", "two\n"] {
        run.body("appendFile", json!({"filePath": "logs/a", "body": line, "createFileIfNotPresent": "True"})).await;
    }
    assert_eq!((share.text("logs/a"), share.names("logs")), ("one\ntwo\n".into(), vec!["a".to_owned()]));
}

#[tokio::test]
async fn a_copy_or_rename_replaces_nothing_unless_asked() {
    let share = Share::new();
    share.drop_file("in/a", "A");
    share.drop_file("in/b", "B");
    let (run, copy) = (share.run(), json!({"source": "in/a", "destination": "kept/a"}));
    run.body("copyFile", copy.clone()).await;
    run.fails("copyFile", copy, "FileExists").await;
    run.fails("renameFile", json!({"filePath": "in/a", "newName": "b"}), "FileExists").await;
    run.resubmit().fails("renameFile", json!({"filePath": "in/a", "newName": "a"}), "FileExists").await;
    assert_eq!([share.text("in/a"), share.text("in/b"), share.text("kept/a")], ["A", "B", "A"]);

    run.body("copyFile", json!({"source": "in/b", "destination": "kept/a", "overwrite": true})).await;
    run.body("renameFile", json!({"filePath": "in/a", "newName": "c"})).await;
    run.body("renameFile", json!({"filePath": "in/b", "newName": "../done/b"})).await;
    assert_eq!([share.text("kept/a"), share.text("in/c"), share.text("done/b")], ["B", "A", "B"]);
    assert_eq!(share.names("in"), ["c"]);
}

#[tokio::test]
async fn a_folder_is_listed_in_order_and_a_file_described() {
    let share = Share::new();
    for name in ["in/b.csv", "in/a/deep.txt", "in/.millrace-0.tmp"] {
        share.drop_file(name, "four");
    }
    let file = fs::File::options().write(true).open(share.path("in/b.csv")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_hours(24)).unwrap();
    let run = share.run();
    let listed = run.body("listFolder", json!({"folderPath": "in/"})).await;
    assert_eq!([each(&listed, "name"), each(&listed, "isFolder")], [json!(["a", "b.csv"]), json!([true, false])]);
    let all = run.body("listFolder", json!({"folderPath": "/", "enableRecursiveListing": "True"})).await;
    assert_eq!(each(&all, "path"), json!(["in", "in/a", "in/a/deep.txt", "in/b.csv"]));
    assert_eq!(
        run.body("getFileMetadata", json!({"filePath": "in/b.csv"})).await,
        json!({
            "name": "b.csv", "path": "in/b.csv", "size": 4, "contentType": "text/csv",
            "createdTime": listed[1]["createdTime"], "lastUpdatedTime": "1970-01-02T00:00:00.0000000Z"
        })
    );
}

#[tokio::test]
async fn what_cannot_be_done_says_why() {
    let share = Share::new().setting("FILE_SIZE_LIMIT_MB", "1");
    share.drop_file("full", vec![0; 1 << 20]);
    share.drop_file("over", vec![0; (1 << 20) + 1]);
    let run = share.run();
    run.read("full").await;
    assert!(run.fails("getFileContent", json!({"filePath": "over"}), "ContentTooLarge").await.contains("1 MB"));
    run.body("copyFile", json!({"source": "over", "destination": "copy"})).await;
    for path in ["in", "/", "full/a", "nul\0", &"n".repeat(300)] {
        run.fails("createFile", json!({"filePath": path}), "InvalidPath").await;
    }
    run.fails("deleteFile", json!({"filePath": "in"}), "InvalidPath").await;
    assert!(run.fails("deleteFile", json!({}), "InvalidParameter").await.contains("filePath"));
    assert_eq!(share.names(""), ["copy", "full", "in", "over"]);
}
