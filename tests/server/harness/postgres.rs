use std::process::Command;

use tempfile::TempDir;

use super::Millrace;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres");

/// A PostgreSQL server of a test's own, which ends with the test.
pub struct Postgres {
    pub url: String,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres = Self { url: String::new(), folder: TempDir::new().unwrap() };
        postgres.url = postgres.script("start").unwrap();
        postgres
    }

    pub fn crash(&self) {
        self.script("crash").unwrap();
    }

    pub fn recover(&self) {
        self.script("start").unwrap();
    }

    /// Runs SQL behind the workers' backs.
    pub fn execute(&self, sql: &str) {
        assert!(Command::new(SCRIPT).args(["sql", &self.url, sql]).status().unwrap().success());
    }

    /// Not yet launched. It connects by TLS.
    pub fn worker(&self, name: &str) -> Millrace {
        let flags = ["--database", &format!("{}?sslmode=require", self.url), "--worker", name];
        Millrace::stopped().flags(&flags).variable("MILLRACE_SECRET_KEY", Some("the key that all the workers share"))
    }

    fn script(&self, command: &str) -> Result<String, String> {
        let output = Command::new(SCRIPT).arg(command).arg(self.folder.path()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.script("crash");
    }
}
