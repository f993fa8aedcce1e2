use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Share, binary, each};
use crate::support::outputs;

fn archive_with(method: CompressionMethod, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    archive_with(CompressionMethod::Deflated, files)
}

#[tokio::test]
async fn an_archive_is_extracted_though_each_step_is_repeated() {
    let share = Share::new();
    share.drop_file("in/a.zip", archive(&[("a.txt", b"A"), ("empty/", b""), ("deep\\Zoë.txt", b"Zz")]));
    let run = share.run();
    let reply = run.finish(run.call("extractArchive", json!({"filePath": "in/a.zip", "folderPath": "out"})), 2).await;
    let body = &outputs(&reply)["body"];
    assert_eq!(each(body, "path"), json!(["out/a.txt", "out/empty", "out/deep/Zoë.txt"]));
    assert_eq!([each(body, "isFolder"), each(body, "actualFileSize")], [json!([false, true, false]), json!([1, 0, 2])]);
    assert_eq!(share.names("out"), ["a.txt", "deep", "empty"]);
    assert_eq!([share.text("out/a.txt"), share.text("out/deep/Zoë.txt")], ["A", "Zz"]);
}

#[tokio::test]
async fn a_file_that_exists_fails_it_or_is_skipped_or_overwritten() {
    let share = Share::new();
    share.drop_file("in/b", "old");
    let body = binary(&archive(&[("a", b"A"), ("b", b"B")]));
    let parameters = |overwrite| json!({"body": body, "folderPath": "in", "overwrite": overwrite});
    share.run().fails("extractArchive", parameters("Fail"), "FileExists").await;
    share.run().fails("extractArchive", parameters("Yes"), "InvalidParameter").await;
    assert_eq!(share.names("in"), ["b"]);
    for (overwrite, expected) in [("Skip", "old"), ("Overwrite", "B")] {
        share.run().body("extractArchive", parameters(overwrite)).await;
        assert_eq!([share.text("in/a"), share.text("in/b")], ["A", expected]);
    }
}

#[tokio::test]
async fn nothing_of_a_bad_archive_is_written() {
    let share = Share::new().setting("FILE_ARCHIVE_LIMIT_MB", "1");
    let mut damaged = archive_with(CompressionMethod::Stored, &[("a", b"A"), ("b", b"intact")]);
    let position = damaged.windows(6).position(|bytes| bytes == b"intact").unwrap();
    damaged[position] = b'x';
    let mut link = ZipWriter::new(Cursor::new(Vec::new()));
    link.add_symlink("link", "..", SimpleFileOptions::default()).unwrap();
    let zeros = vec![0; 600_000];
    for (bytes, code, cause) in [
        (archive(&[("a", b"A"), ("../beside", b"B")]), "InvalidArchive", "leads out"),
        (link.finish().unwrap().into_inner(), "InvalidArchive", "is a link"),
        (damaged, "InvalidArchive", "checksum"),
        (b"plain text".to_vec(), "InvalidArchive", "can't be extracted"),
        (archive(&[("a", &zeros), ("b", &zeros)]), "ContentTooLarge", "FILE_ARCHIVE_LIMIT_MB"),
    ] {
        let message =
            share.run().fails("extractArchive", json!({"body": binary(&bytes), "folderPath": "out"}), code).await;
        assert!(message.contains(cause), "{message}");
        assert_eq!(share.names(""), ["in"]);
    }
}
