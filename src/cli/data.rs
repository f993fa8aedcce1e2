//! Where a store and its secrets are, for the commands that open one themselves.

use std::env::VarError;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::{KEY_CHECK, Keyring};
use store::{Location, PostgresStore, SqliteStore, Store};

use crate::auth::{self, private};

pub const SECRET_KEY: (&str, &str) = ("MILLRACE_SECRET_KEY", "secret-key");
pub const NEW_KEY: (&str, &str) = ("MILLRACE_NEW_SECRET_KEY", "secret-key-next");
pub const ADMIN_TOKEN: (&str, &str) = ("MILLRACE_ADMIN_TOKEN", "admin-token");

#[derive(clap::Args)]
pub struct DataArgs {
    /// The folder for the database and its key [default: the user's data folder]
    #[arg(long, env = "MILLRACE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,

    /// A postgres:// URL, for several workers, which then need the same secrets [default: SQLite in --data]
    #[arg(long, env = "MILLRACE_DATABASE", value_name = "URL", hide_env_values = true)]
    database: Option<String>,
}

pub fn default_folder() -> Option<PathBuf> {
    dirs::data_local_dir().map(|folder| folder.join("millrace"))
}

impl DataArgs {
    pub fn folder(&self) -> Result<PathBuf> {
        self.data.clone().or_else(default_folder).context("this user has no data folder: give one with --data")
    }

    pub fn make_folder(&self) -> Result<PathBuf> {
        let folder = self.folder()?;
        private::create_folder(&folder).with_context(|| format!("cannot make the data folder {}", folder.display()))?;
        Ok(folder)
    }

    pub fn location(&self) -> Result<Location> {
        Ok(match &self.database {
            Some(url) => Location::Postgres(url.clone()),
            None => Location::Folder(self.folder()?),
        })
    }

    /// `patience` is how long PostgreSQL waits for this process in the middle of a write.
    pub async fn open_store(&self, patience: Duration) -> Result<Arc<dyn Store>> {
        Ok(match self.location()? {
            Location::Folder(folder) => Arc::new(SqliteStore::open(&folder).await?),
            Location::Postgres(url) => Arc::new(PostgresStore::open(&url, patience).await.map_err(cannot_open)?),
        })
    }

    /// None when there is no store yet.
    pub async fn key_check(&self) -> Result<Option<Vec<u8>>> {
        self.location()?.property(KEY_CHECK).await.map_err(cannot_open)
    }

    pub fn key_file(&self) -> Result<PathBuf> {
        Ok(self.folder()?.join(SECRET_KEY.1))
    }

    pub fn admin_token(&self) -> Result<String> {
        self.secret(ADMIN_TOKEN)
    }

    /// The key that opens the store. One is made only for a store that has none yet.
    pub async fn secret_key(&self) -> Result<String> {
        let Some(sealed) = self.key_check().await? else { return self.secret(SECRET_KEY) };
        let (variable, file) = (SECRET_KEY.0, self.key_file()?);
        let next = file.with_file_name(NEW_KEY.1);
        let is_next = std::fs::read_to_string(&next).is_ok_and(|key| Keyring::new(key.trim()).unseal(&sealed).is_ok());
        ensure!(
            !is_next || std::env::var_os(variable).is_some(),
            "`millrace rotate-key` was cut short: run it again, and keep {}, which the store now needs",
            next.display()
        );
        ensure!(
            std::env::var_os(variable).is_some() || file.exists(),
            "the store is sealed with a secret key, and {} is missing: put that file back, or set {variable}",
            file.display()
        );
        let key = self.secret(SECRET_KEY)?;
        Keyring::new(&key).unseal(&sealed)?;
        Ok(key)
    }

    pub fn secret(&self, (variable, file): (&str, &str)) -> Result<String> {
        match std::env::var(variable) {
            Ok(secret) if secret.trim().is_empty() => {
                bail!("{variable} is empty: give it a long random value, or unset it")
            }
            Ok(secret) => Ok(secret.trim().to_owned()),
            Err(VarError::NotPresent) => auth::stored_secret(&self.make_folder()?.join(file)),
            Err(VarError::NotUnicode(_)) => bail!("{variable} is not valid text"),
        }
    }
}

/// The URL stays out of the message, since it may hold a password.
fn cannot_open(error: store::Error) -> anyhow::Error {
    anyhow!("cannot open the database: {error}")
}
