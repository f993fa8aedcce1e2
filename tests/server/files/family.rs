//! A local folder as a member of the file stores.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::families::file_stores::{Member, suite};
use crate::families::operation;

struct Folder(TempDir);

suite!(Folder);

impl Member for Folder {
    const PROVIDER: &str = "FileSystem";
    const PATH: &str = "triggerBody().path";
    const NAME: &str = "triggerBody().name";
    const CONTENT: &str = "body('Read')";
    /// `crashes.rs` has the thousand.
    const MANY: usize = 100;

    async fn start() -> Self {
        let root = TempDir::new().unwrap();
        ["in", "out"].into_iter().for_each(|folder| fs::create_dir(root.path().join(folder)).unwrap());
        Self(root)
    }

    fn connection(&self) -> Value {
        json!({"mountPath": self.0.path()})
    }

    fn watch(&self) -> Value {
        operation(Self::PROVIDER, "whenFilesAreAdded", json!({"folderPath": "in"}))
    }

    fn read(&self, path: &str) -> Value {
        operation(Self::PROVIDER, "getFileContentV2", json!({"filePath": path}))
    }

    fn write(&self, path: &str, content: &str) -> Value {
        operation(Self::PROVIDER, "createFile", json!({"filePath": path, "body": content}))
    }

    fn delete(&self, path: &str) -> Value {
        operation(Self::PROVIDER, "deleteFile", json!({"filePath": path}))
    }

    async fn put(&self, path: &str, content: &[u8]) {
        let (folder, name) = path.split_once('/').unwrap();
        super::drop_file(&self.0.path().join(folder), name, content);
    }

    async fn get(&self, path: &str) -> Vec<u8> {
        fs::read(self.0.path().join(path)).unwrap()
    }

    async fn names(&self, folder: &str) -> Vec<String> {
        super::names(&self.0.path().join(folder))
    }
}
