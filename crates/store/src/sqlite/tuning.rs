//! Settings of SQLite that have no pragma. They are made here and not by its compile flags, which `cargo install --git`
//! would leave out.

#![expect(unsafe_code, reason = "sqlx has no setter for these")]

use std::ffi::c_int;
use std::path::Path;
use std::sync::Once;

use libsqlite3_sys::{SQLITE_CONFIG_MEMSTATUS, SQLITE_DBCONFIG_ENABLE_QPSG, sqlite3_config, sqlite3_db_config};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, SqliteConnection};

/// The options for opening `file`. Every connection starts here, so that SQLite is configured before its first use.
pub fn options(file: &Path) -> SqliteConnectOptions {
    static CONFIGURED: Once = Once::new();
    // SQLite's count of its memory takes a lock that all connections share, at each allocation.
    // SAFETY: the option takes one int, and no thread can use SQLite until this has returned.
    CONFIGURED.call_once(|| _ = unsafe { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) });
    SqliteConnectOptions::new().filename(file).disable_statement_logging()
}

/// Has a connection plan each statement once. It would plan again whenever a limit, or an id such as 1, is bound.
pub async fn keep_plans(connection: &mut SqliteConnection) -> sqlx::Result<()> {
    let mut locked = connection.lock_handle().await?;
    let no_answer = std::ptr::null_mut::<c_int>();
    // SAFETY: the handle is open and locked, and the option takes an int and a pointer that may be null.
    unsafe { sqlite3_db_config(locked.as_raw_handle().as_ptr(), SQLITE_DBCONFIG_ENABLE_QPSG, 1, no_answer) };
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pooled_connection_keeps_its_plans_and_counts_no_memory() {
        let folder = tempfile::tempdir().unwrap();
        let file = options(&folder.path().join("db")).create_if_missing(true);
        let pool = crate::sqlite::pool(1).connect_with(file).await.unwrap();
        let mut connection = pool.acquire().await.unwrap();
        let mut locked = connection.lock_handle().await.unwrap();
        let mut keeps_plans: c_int = 0;
        // SAFETY: as above. With -1, the option is only read.
        let counted = unsafe {
            sqlite3_db_config(locked.as_raw_handle().as_ptr(), SQLITE_DBCONFIG_ENABLE_QPSG, -1, &raw mut keeps_plans);
            libsqlite3_sys::sqlite3_memory_used()
        };
        assert_eq!((keeps_plans, counted), (1, 0));
    }
}
