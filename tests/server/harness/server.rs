use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Output};

use api::path;
use reqwest::{Client, Method, RequestBuilder, redirect};
use serde_json::Value;
use tempfile::TempDir;

use super::{Reply, Sendable, eventually};

pub const TOKEN: &str = "test-token-0123456789abcdef";

/// `millrace serve` on a free port, in a temporary folder that is also its home. Killed when dropped.
pub struct Millrace {
    /// Such as `http://127.0.0.1:40123`. The port changes at each launch.
    pub base: String,
    /// Sends no credential and follows no redirect.
    pub http: Client,
    folder: TempDir,
    flags: Vec<String>,
    variables: Vec<(String, Option<String>)>,
    prelude: Option<String>,
    process: Option<Child>,
}

impl Millrace {
    pub async fn start() -> Self {
        Self::stopped().launched().await
    }

    /// Not yet running: add files, flags and variables, then launch it.
    pub fn stopped() -> Self {
        connectors::install_tls();
        Self {
            base: String::new(),
            http: Client::builder().no_proxy().redirect(redirect::Policy::none()).build().unwrap(),
            folder: TempDir::new().unwrap(),
            flags: Vec::new(),
            variables: vec![("MILLRACE_ADMIN_TOKEN".into(), Some(TOKEN.into()))],
            prelude: None,
            process: None,
        }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// Sets a variable of the server's environment, or with None removes it.
    pub fn variable(mut self, name: &str, value: Option<&str>) -> Self {
        self.variables.push((name.into(), value.map(Into::into)));
        self
    }

    /// Shell commands for the server's process to run first, such as `ulimit`.
    pub fn after(mut self, prelude: &str) -> Self {
        self.prelude =
            Some(self.prelude.take().map_or(prelude.to_owned(), |earlier| format!("{earlier} && {prelude}")));
        self
    }

    /// With a limit on its memory, past which it dies on Linux.
    pub fn capped(self) -> Self {
        self.after("ulimit -d 1500000")
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl ToString) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }

    /// Runs another command of the binary to its end, with the server's folder and home but no token.
    pub async fn cli(&self, arguments: &[&str]) -> Output {
        self.cli_reading(arguments, "").await
    }

    /// With this as its standard input.
    pub async fn cli_reading(&self, arguments: &[&str], input: &str) -> Output {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
        let mut command = self.command(arguments);
        command.stdin(file);
        tokio::task::spawn_blocking(move || command.output().unwrap()).await.unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let binary = env!("CARGO_BIN_EXE_millrace");
        let mut command = Command::new(self.prelude.as_ref().map_or(binary, |_| "/bin/sh"));
        if let Some(prelude) = &self.prelude {
            command.args(["-c", &format!(r#"{prelude} && exec "$0" "$@""#), binary]);
        }
        command.args(arguments).current_dir(self.folder.path()).env_clear().env("HOME", self.folder.path());
        command
    }

    pub async fn launched(mut self) -> Self {
        self.launch().await;
        self
    }

    /// Starts the process, and doesn't wait for it to serve.
    pub fn spawn(&mut self) {
        let log = File::create(self.path("log")).unwrap();
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0", "--data", "data"]);
        command.args(["--allow-host", "127.0.0.1"]).args(&self.flags).stdout(log.try_clone().unwrap()).stderr(log);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        self.process = Some(command.spawn().unwrap());
    }

    pub async fn launch(&mut self) {
        self.spawn();
        self.base = eventually("the server's address", async || {
            assert_eq!(self.exit_status(), None, "{}", self.log());
            let log = self.log();
            Some(log.split_once("is serving at ")?.1.split_once('\n')?.0.to_owned())
        })
        .await;
    }

    /// All that the server has printed since its launch.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    /// SIGTERM.
    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn id(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn signal(&self, name: &str) {
        let id = self.id();
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).status().unwrap().success());
    }

    pub async fn exited(&mut self) -> ExitStatus {
        eventually("the server's exit", async || self.exit_status()).await
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.as_mut().unwrap().try_wait().unwrap()
    }

    /// Waits for `/readyz` to give this status.
    pub async fn readiness_is(&self, status: u16) {
        let probe = async || (self.anonymous(Method::GET, "/readyz").reply().await.status == status).then_some(());
        eventually(&format!("/readyz to say {status}"), probe).await;
    }

    pub async fn logged(&self, text: &str) {
        eventually(&format!("'{text}' in the log"), async || self.log().contains(text).then_some(())).await;
    }

    /// A request with no credential.
    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    /// A request to the management API, with the admin token.
    pub fn manage(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, &format!("{}{path}", path::BASE)).bearer_auth(TOKEN)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.manage(Method::GET, path).reply().await.expect(200).json()
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        self.manage(Method::POST, path).json(body).reply().await
    }

    /// Every item of a list, through all its pages.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let mut page = self.get(path).await;
        let mut items = Vec::new();
        loop {
            items.append(page["value"].as_array_mut().unwrap());
            let Some(next) = page.get("nextLink") else { return items };
            page = self.http.get(next.as_str().unwrap()).bearer_auth(TOKEN).reply().await.expect(200).json();
        }
    }

    pub async fn publish(&self, name: &str, workflow: &Value) -> Value {
        let reply = self.manage(Method::PUT, &path::workflow(name)).json(workflow).reply().await;
        assert!(reply.status < 300, "{}", reply.text);
        reply.json()
    }

    /// The signed address of the trigger `manual`.
    pub async fn trigger_url(&self, name: &str) -> String {
        let callback = self.manage(Method::POST, &path::callback_url(name, "manual")).reply().await.expect(200);
        callback.json()["value"].as_str().unwrap().to_owned()
    }

    pub async fn invoke(&self, name: &str, body: &Value) -> Reply {
        self.http.post(self.trigger_url(name).await).json(body).reply().await
    }

    /// Waits for a run to end, and gives its `properties`.
    pub async fn ended(&self, name: &str, run: &str) -> Value {
        self.run_when(name, run, |run| run.get("endTime").is_some()).await
    }

    /// Waits until a workflow has `count` runs or more, all ended, and gives each one's name and status, newest first.
    pub async fn ended_runs(&self, name: &str, count: usize) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        eventually(&format!("{count} runs of {name}"), async || {
            let runs = self.list(&format!("/runs?workflow={name}&$top=1000")).await;
            let are_ended = runs.len() >= count && runs.iter().all(|run| run["properties"].get("endTime").is_some());
            are_ended.then(|| runs.iter().map(|run| (text(&run["name"]), text(&run["properties"]["status"]))).collect())
        })
        .await
    }

    pub async fn run_when(&self, name: &str, run: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let probe = async || Some(self.get(&path::run(name, run)).await["properties"].take()).filter(&holds);
        eventually(&format!("a change in run {run} of {name}"), probe).await
    }

    /// An action's `properties`.
    pub async fn action(&self, name: &str, run: &str, action: &str) -> Value {
        self.get(&path::action(name, run, action)).await["properties"].take()
    }

    /// What an `inputsLink` or `outputsLink` leads to.
    pub async fn content(&self, link: &Value) -> Value {
        let uri = link["uri"].as_str().unwrap_or_else(|| panic!("no uri in {link}"));
        self.http.get(uri).reply().await.expect(200).json()
    }
}

impl Drop for Millrace {
    fn drop(&mut self) {
        self.kill();
    }
}
