//! The file system connector, on a real folder.

mod actions;
mod archives;
#[cfg(unix)]
mod confinement;
mod repeating;
#[cfg(target_os = "linux")]
mod spelling;
mod watching;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use connectors::{Folders, Options};
use engine::connector::{Call, Handler, Notes, Outcome, Purpose, Reply};
use engine::{Configuration, Payload, Settings};
use expr::Value;
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use wdl::Status;

use crate::support::{Case, message, outputs};

/// The folder `share`, with room beside it for what must stay out of reach.
struct Share {
    home: TempDir,
    folders: Folders,
    mount_path: String,
    settings: Vec<(&'static str, &'static str)>,
}

/// Plays the engine's part for one run.
#[derive(Clone)]
struct Run<'a> {
    share: &'a Share,
    name: String,
    kept: Option<Value>,
    notes: Notes,
}

fn unique() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed).to_string()
}

impl Share {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir_all(home.path().join("share/in")).unwrap();
        let mount_path = home.path().join("share").to_str().unwrap().to_owned();
        Self { home, folders: Folders::default(), mount_path, settings: vec![("FILE_QUIET_SECONDS", "0")] }
    }

    fn setting(mut self, name: &'static str, value: &'static str) -> Self {
        self.settings.push((name, value));
        self
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join("share").join(relative)
    }

    /// As a new file, even if there is one of that name.
    fn drop_file(&self, relative: &str, content: impl AsRef<[u8]>) {
        let (staged, path) = (self.path("../staged"), self.path(relative));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&staged, content).and_then(|()| fs::rename(staged, path)).unwrap();
    }

    fn text(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Hidden ones too.
    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn connection(&self) -> Json {
        json!({"parameterValues": {"mountPath": self.mount_path}})
    }

    fn connector(&self) -> Arc<dyn Handler> {
        connectors::all(Options { folders: self.folders.clone(), ..Options::default() }).handlers["FileSystem"].clone()
    }

    fn call(&self, operation: &str, parameters: Json) -> Call {
        let connections = json!({"serviceProviderConnections": {"files": self.connection()}});
        let environment = self.settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let settings = Settings::new(Configuration { connections, ..Configuration::default() }, &environment);
        let provider = json!({"connectionName": "files", "operationId": operation, "serviceProviderId": "/serviceProviders/FileSystem"});
        let case =
            Case::new("ServiceProvider", json!({"parameters": parameters, "serviceProviderConfiguration": provider}));
        Call { connections: settings.connections, app_settings: settings.app_settings, ..case.call }
    }

    fn run(&self) -> Run<'_> {
        Run { share: self, name: unique(), kept: None, notes: Notes::default() }
    }

    /// A run for each file in `in`.
    async fn triggered(&self) -> Vec<Run<'_>> {
        let call = Call { purpose: Purpose::Poll, ..self.call("whenFilesAreAdded", json!({"folderPath": "in"})) };
        let Outcome::Polled { kept, .. } = self.connector().call(call).await else { panic!("the poll failed") };
        kept.into_iter().map(|kept| Run { kept: Some(Value::array([kept.into()])), ..self.run() }).collect()
    }
}

impl Run<'_> {
    fn resubmit(&self) -> Self {
        Self { name: unique(), ..self.clone() }
    }

    fn call(&self, operation: &str, parameters: Json) -> Call {
        let mut call = self.share.call(operation, parameters);
        let run = call.origin.run.as_mut().unwrap();
        (run.name, run.idempotency_key) = (self.name.clone(), unique());
        Call { kept: self.kept.clone(), notes: self.notes.clone(), ..call }
    }

    /// Each step is taken `times` times, as if the server crashed before it could record the others.
    async fn finish(&self, mut call: Call, times: usize) -> Reply {
        let connector = self.share.connector();
        loop {
            for _ in 1..times {
                connector.call(call.clone()).await;
            }
            match connector.call(call.clone()).await {
                Outcome::Pending { state, .. } => call.state = Some(state),
                Outcome::Noted { reply, notes } => {
                    notes.into_iter().for_each(|note| self.notes.add(&Payload::clear(Value::object([note]))));
                    return reply;
                }
                Outcome::Done(reply) => return reply,
                other => panic!("{other:?}"),
            }
        }
    }

    async fn succeeded(&self, operation: &str, parameters: Json) -> Reply {
        let reply = self.finish(self.call(operation, parameters), 1).await;
        assert_eq!(reply.status, Status::Succeeded, "{reply:?}");
        reply
    }

    async fn body(&self, operation: &str, parameters: Json) -> Json {
        outputs(&self.succeeded(operation, parameters).await)["body"].take()
    }

    async fn code(&self, operation: &str, parameters: Json) -> String {
        self.succeeded(operation, parameters).await.code.to_string()
    }

    async fn read(&self, path: &str) -> Json {
        self.body("getFileContentV2", json!({"filePath": path})).await
    }

    /// Gives the error's message.
    async fn fails(&self, operation: &str, parameters: Json, error_code: &str) -> String {
        message(&self.finish(self.call(operation, parameters), 1).await, error_code)
    }
}

fn binary(bytes: &[u8]) -> Json {
    Json::from(&expr::content::envelope(expr::content::BINARY, bytes))
}

/// One member of each object in an array.
fn each(array: &Json, member: &str) -> Json {
    array.as_array().unwrap().iter().map(|item| item[member].clone()).collect()
}
