use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use super::Millrace;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres");
const PGBOUNCER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/pgbouncer");

/// The server that the tests share. Its script stops it when this process ends.
static SHARED: LazyLock<Postgres> = LazyLock::new(Postgres::start);

/// A PostgreSQL database of a test's own, which ends with the test.
pub struct Postgres {
    pub url: String,
    /// `None` on the shared server.
    own_server: Option<Server>,
}

struct Server {
    folder: String,
    _script: Script,
}

impl Postgres {
    pub const SECRET_KEY: &str = "the key that all the workers share";

    /// A new database on the shared server. Roles, `pg_locks` and `pg_stat_activity` are shared too.
    pub fn shared() -> Self {
        let name = format!("test_{}", fastrand::u64(..));
        SHARED.execute(&format!("CREATE DATABASE {name}"));
        Self { url: format!("postgres://millrace@{}/{name}", SHARED.address()), own_server: None }
    }

    /// A whole server, for a test that crashes, replicates or reconfigures it, or reads its files.
    pub fn start() -> Self {
        Self::served_by(&["serve"])
    }

    /// An asynchronous replica of this server.
    pub fn standby(&self) -> Self {
        Self::served_by(&["serve", &self.url])
    }

    fn served_by(arguments: &[&str]) -> Self {
        let (script, line) = Script::start(SCRIPT, arguments);
        let (url, folder) = line.split_once(' ').unwrap();
        Self { url: url.into(), own_server: Some(Server { folder: folder.into(), _script: script }) }
    }

    /// The server's host and port.
    pub fn address(&self) -> &str {
        self.url.split(['@', '/']).nth(3).unwrap()
    }

    /// The database's name.
    pub fn name(&self) -> &str {
        self.url.rsplit_once('/').unwrap().1
    }

    fn folder(&self) -> &str {
        &self.own_server.as_ref().expect("this needs a server of its own, from Postgres::start").folder
    }

    /// A file in the server's data folder.
    pub fn path(&self, name: &str) -> PathBuf {
        Path::new(self.folder()).join("data").join(name)
    }

    pub fn crash(&self) {
        run(&["crash", self.folder()]);
    }

    pub fn recover(&self) {
        run(&["start", self.folder()]);
    }

    /// Runs SQL behind the workers' backs, and gives what it selects.
    pub fn execute(&self, sql: &str) -> String {
        run(&["sql", &self.url, sql])
    }

    /// Selects `what` from this database's sessions that are in `pg_sleep`.
    pub fn sleepers(&self, what: &str) -> String {
        self.execute(&format!(
            "SELECT {what} FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        ))
    }

    pub fn execute_meanwhile(&self, sql: &str) -> Child {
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
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.own_server.is_none() {
            // `FORCE` ends the statements that killed workers have left running.
            let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name());
            _ = Command::new(SCRIPT).args(["sql", &SHARED.url, &sql]).output();
        }
    }
}

fn run(arguments: &[&str]) -> String {
    let output = Command::new(SCRIPT).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A PgBouncer in session mode, which ends with the test.
pub struct PgBouncer {
    pub url: String,
    _script: Script,
}

impl PgBouncer {
    pub fn before(postgres: &Postgres) -> Self {
        let (script, address) = Script::start(PGBOUNCER, &["serve", postgres.address()]);
        Self { url: postgres.url.replace(postgres.address(), &address), _script: script }
    }
}

/// A script that keeps a server up until its input ends: when this is dropped, or when the tests' process dies.
struct Script(Child);

impl Script {
    /// Also gives the line that the script prints once its server is up.
    fn start(script: &str, arguments: &[&str]) -> (Self, String) {
        let mut child =
            Command::new(script).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        (Self(child), line.unwrap_or_else(|| panic!("{script} started no server")).unwrap())
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.0.wait();
    }
}
