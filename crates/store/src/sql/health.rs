//! Makes test writes for as long as there is doubt about the store.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{SqlStore, Writer, query};
use crate::{Error, Health, Result};

const PAUSE: Duration = Duration::from_millis(500);
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// More than fits in a page's spare room, as a heartbeat does even on a full disk.
const TEST_BYTES: usize = 64 << 10;

impl Health for SqlStore {
    fn is_writable(&self) -> bool {
        !self.writer.status.is_failing() && self.writer.link.check_room().is_ok()
    }
}

pub async fn monitor(writer: Writer) {
    let status = &writer.status;
    loop {
        if timeout(PAUSE, status.doubted()).await.is_err() && writer.link.check_room().is_ok() {
            continue;
        }
        loop {
            let mut test = pin!(test_write(&writer));
            let (outcome, is_slow) = match timeout(STALLED_AFTER, &mut test).await {
                Ok(outcome) => (outcome, false),
                Err(_) => {
                    status.report(Some(&Error::Stalled), true);
                    (test.await, true)
                }
            };
            status.report(outcome.as_ref().err(), is_slow);
            let Err(error) = outcome else { break };
            writer.link.note_failure(&error);
            sleep(PAUSE).await;
        }
    }
}

/// A write that gets no answer, as behind someone's lock on the tables, raises doubt as a failure does.
pub async fn watched<T>(writer: &Writer, write: impl Future<Output = T>) -> T {
    let mut write = pin!(write);
    if let Ok(outcome) = timeout(STALLED_AFTER, &mut write).await {
        return outcome;
    }
    writer.status.doubt();
    write.await
}

async fn test_write(writer: &Writer) -> Result<()> {
    let mut write = writer.begin_even_if_stalled().await?;
    writer.link.check_room()?;
    let incompressible: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(TEST_BYTES).collect();
    query("INSERT INTO properties VALUES ('test write', $1)").bind(incompressible).execute(write.db()).await?;
    query("DELETE FROM properties WHERE name = 'test write'").execute(write.db()).await?;
    write.commit().await
}
