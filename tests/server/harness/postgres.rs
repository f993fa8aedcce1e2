use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::Millrace;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres");
const PGBOUNCER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/pgbouncer");

/// A PostgreSQL server of a test's own, which ends with the test.
pub struct Postgres {
    pub url: String,
    folder: TempDir,
}

impl Postgres {
    pub const SECRET_KEY: &str = "the key that all the workers share";

    pub fn start() -> Self {
        Self::made_by("start", &[])
    }

    /// An asynchronous replica of this server.
    pub fn standby(&self) -> Self {
        Self::made_by("standby", &[&self.url])
    }

    fn made_by(command: &str, arguments: &[&str]) -> Self {
        let mut postgres = Self { url: String::new(), folder: TempDir::new().unwrap() };
        postgres.url = postgres.script(command, arguments).unwrap();
        postgres
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        self.url.split(['@', '/']).nth(3).unwrap()
    }

    /// A file in its data folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("data").join(name)
    }

    pub fn crash(&self) {
        self.script("crash", &[]).unwrap();
    }

    pub fn recover(&self) {
        self.script("start", &[]).unwrap();
    }

    /// Runs SQL behind the workers' backs, and gives what it selects.
    pub fn execute(&self, sql: &str) -> String {
        let output = Command::new(SCRIPT).args(["sql", &self.url, sql]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn execute_meanwhile(&self, sql: &str) -> std::process::Child {
        Command::new(SCRIPT).args(["sql", &self.url, sql]).spawn().unwrap()
    }

    /// Whether `psql` can connect by a URL.
    pub fn accepts(url: &str) -> bool {
        Command::new(SCRIPT).args(["sql", url, "SELECT"]).output().unwrap().status.success()
    }

    /// Not yet launched. It connects by TLS.
    pub fn worker(&self, name: &str) -> Millrace {
        Self::worker_at(&format!("{}?sslmode=require", self.url), name)
    }

    pub fn worker_at(url: &str, name: &str) -> Millrace {
        let worker = Millrace::stopped().capped().flags(&["--database", url, "--worker", name]);
        worker.variable("MILLRACE_SECRET_KEY", Some(Self::SECRET_KEY))
    }

    fn script(&self, command: &str, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(SCRIPT).arg(command).arg(self.folder.path()).args(arguments).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.script("crash", &[]);
    }
}

/// A PgBouncer in session mode, which ends with the test.
pub struct PgBouncer {
    pub url: String,
    script: Child,
}

impl PgBouncer {
    pub fn before(postgres: &Postgres) -> Self {
        let mut command = Command::new(PGBOUNCER);
        command.args(["serve", postgres.address()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = command.spawn().unwrap();
        let url = BufReader::new(script.stdout.take().unwrap()).lines().next().expect("PgBouncer starts").unwrap();
        Self { url, script }
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.script.wait();
    }
}
