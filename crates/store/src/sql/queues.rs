use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use sqlx::Row;
use wdl::queue::{QueueSettings, topic_of};

use super::{DbRow, SqlStore, Write, by_index, message_writes, microseconds, now, query, query_as, scalar};
use super::{time, time_if_any};
use crate::{Browse, Change, Depth, Lock, LockKey, Message, MessageId, Queue, QueueId, Queues};
use crate::{MessageState, Precondition, Result, RunId, SettledBy, SubQueue, WorkerId};

/// How many bytes of messages one read gives, besides its first message.
const PAGE_SIZE: i64 = 16 << 20;
const SELECT_QUEUES: &str = "SELECT queue_id, name, lock_time, max_deliveries, was_fetched_from FROM queues";

#[async_trait]
impl Queues for SqlStore {
    async fn queues(&self) -> Result<Vec<Queue>> {
        let rows = query_as(format!("{SELECT_QUEUES} ORDER BY name_key")).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(queue_from).collect())
    }

    async fn queue(&self, name: &str) -> Result<Option<Queue>> {
        let select = query_as(format!("{SELECT_QUEUES} WHERE name_key = $1")).bind(key_of(name));
        Ok(select.fetch_optional(&self.readers).await?.map(queue_from))
    }

    async fn queue_depth(&self, queue: QueueId) -> Result<Depth> {
        let own = |state| format!("FROM messages WHERE queue_id = $1 AND {}", condition(state));
        let counted = [
            MessageState::Active,
            MessageState::Locked,
            MessageState::Scheduled,
            MessageState::Deferred,
            MessageState::DeadLettered,
        ];
        let counts = counted.map(|state| format!("(SELECT count(*) {})", own(state))).join(", ");
        let (active, newest, dead) = (own(MessageState::Active), select_newest(), select_dead_letters_etag());
        let select = query(format!("SELECT {counts}, (SELECT min(due_at) {active}), ({newest}), ({dead})"));
        let row = select.bind(queue.0).bind(now()).fetch_one(&self.readers).await?;
        let count = |column: usize| row.try_get::<i64, _>(column).map(i64::unsigned_abs);
        Ok(Depth {
            active: count(0)?,
            locked: count(1)?,
            scheduled: count(2)?,
            deferred: count(3)?,
            dead_lettered: count(4)?,
            waiting_since: time_if_any(row.try_get(5)?)?,
            newest: row.try_get::<Option<i64>, _>(6)?.map(MessageId),
            dead_letters_etag: row.try_get(7)?,
        })
    }

    async fn save_queue(
        &self,
        name: &str,
        settings: Option<QueueSettings>,
        precondition: &Precondition,
    ) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        checked_queue(&mut write, name, precondition).await?;
        let is_new = create(&mut write, name).await?.is_some();
        if let Some(settings) = settings {
            let update = query("UPDATE queues SET lock_time = $2, max_deliveries = $3 WHERE name_key = $1");
            let update = update.bind(key_of(name)).bind(microseconds(settings.lock_duration));
            update.bind(i64::from(settings.max_delivery_count)).execute(write.db()).await?;
        }
        write.commit_noting(Change::Queues).await?;
        Ok(is_new)
    }

    async fn note_fetch(&self, queue: QueueId) -> Result<()> {
        let mut write = self.writer.begin().await?;
        query("UPDATE queues SET was_fetched_from = true WHERE queue_id = $1")
            .bind(queue.0)
            .execute(write.db())
            .await?;
        write.commit_noting(Change::Queues).await
    }

    async fn delete_queue(&self, name: &str, newest: MessageId, precondition: &Precondition) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let Some(Queue { id: queue, .. }) = checked_queue(&mut write, name, precondition).await? else {
            return Ok(true);
        };
        if scalar::<Option<i64>>(select_newest()).bind(queue.0).fetch_one(write.db()).await? > Some(newest.0) {
            return Ok(false);
        }
        query("DELETE FROM messages WHERE queue_id = $1").bind(queue.0).execute(write.db()).await?;
        query("DELETE FROM queues WHERE queue_id = $1").bind(queue.0).execute(write.db()).await?;
        write.commit_noting(Change::Queues).await?;
        Ok(true)
    }

    async fn ready_messages(&self, queue: QueueId, sub_queue: SubQueue, limit: u32) -> Result<Vec<Message>> {
        let ready = "tray = $4 AND is_locked = false AND due_at <= $2 AND coalesce(expires_at > $2, true)";
        let select =
            query(page(ready, "ASC")).bind(queue.0).bind(now()).bind(i64::from(limit)).bind(sub_queue.as_str());
        select.fetch_all(&self.readers).await?.iter().map(message_from).collect()
    }

    async fn browse_messages(&self, browse: &Browse) -> Result<Vec<Message>> {
        let (start, beyond, direction) =
            if browse.newest_first { (i64::MAX, '<', "DESC") } else { (i64::MIN, '>', "ASC") };
        let (due_at, id) = browse.after.map_or((start, 0), |(due_at, id)| (due_at.as_microsecond(), id.0));
        let wanted = format!("{} AND (due_at, message_id) {beyond} ($4, $5)", condition(browse.state));
        let select = query(page(&wanted, direction));
        let select = select.bind(browse.queue.0).bind(now()).bind(i64::from(browse.limit)).bind(due_at).bind(id);
        select.fetch_all(&self.readers).await?.iter().map(message_from).collect()
    }

    async fn nearest_message(&self, browse: &Browse, number: MessageId) -> Result<Option<(Timestamp, MessageId)>> {
        let (onward, direction) = if browse.newest_first { ("<=", "DESC") } else { (">=", "ASC") };
        let select = query_as::<(i64, i64)>(format!(
            "SELECT due_at, message_id FROM messages {} WHERE queue_id = $1 AND {} AND message_id {onward} $3
             ORDER BY message_id {direction} LIMIT 1",
            by_index("messages_in_order"),
            condition(browse.state)
        ));
        let found = select.bind(browse.queue.0).bind(now()).bind(number.0).fetch_optional(&self.readers).await?;
        found.map(|(due_at, id)| Ok((time(due_at)?, MessageId(id)))).transpose()
    }

    async fn message(&self, message: MessageId) -> Result<Option<Message>> {
        let select = query("SELECT * FROM messages WHERE message_id = $1").bind(message.0);
        select.fetch_optional(&self.readers).await?.as_ref().map(message_from).transpose()
    }

    async fn locks(&self, key: &LockKey) -> Result<Vec<Lock>> {
        let select = |column: &str| {
            query_as(format!(
                "SELECT lock_token, holder, lock_time FROM messages JOIN queues USING (queue_id)
                 WHERE {column} = $1 AND lock_token IS NOT NULL AND locked_until - $2 > 0 ORDER BY message_id"
            ))
        };
        let select = match key {
            LockKey::Token(token) => select("lock_token").bind(super::storable(token)),
            LockKey::IdDigest(digest) => select("id_digest").bind(&digest[..]),
        };
        let rows: Vec<(String, Option<i64>, i64)> = select.bind(now()).fetch_all(&self.readers).await?;
        let lock = |(token, holder, lock_time): (_, Option<i64>, i64)| Lock {
            token,
            holder: holder.map(RunId),
            lock_duration: Duration::from_micros(lock_time.unsigned_abs()),
        };
        Ok(rows.into_iter().map(lock).collect())
    }

    async fn settled_by(&self, run: RunId, key: &LockKey) -> Result<Option<SettledBy>> {
        let select =
            |column| scalar(format!("SELECT is_inherited FROM settlements WHERE {column} = $1 AND run_id = $2"));
        let select = match key {
            LockKey::Token(token) => select("lock_token").bind(super::storable(token)),
            LockKey::IdDigest(digest) => select("id_digest").bind(&digest[..]),
        };
        let is_inherited: Option<bool> = select.bind(run.0).fetch_optional(&self.readers).await?;
        Ok(is_inherited.map(|is_inherited| if is_inherited { SettledBy::Ancestor } else { SettledBy::Itself }))
    }

    async fn requeue(&self, queue: QueueId, only: Option<MessageId>, precondition: &Precondition) -> Result<u64> {
        let mut write = self.writer.begin().await?;
        if let Some(message) = only {
            check_message(&mut write, queue, message, precondition).await?;
        } else {
            let etag: String = scalar(select_dead_letters_etag()).bind(queue.0).fetch_one(write.db()).await?;
            precondition.check("list of dead letters", Some(&etag))?;
        }
        let requeue = query(
            "UPDATE messages
             SET tray = 'Active', revision = revision + 1, due_at = $3, expires_at = NULL, deliveries = 0,
                 dead_reason = NULL, dead_note = NULL
             WHERE queue_id = $1 AND is_locked = false AND tray IN ('Dead', 'Deferred')
                   AND coalesce(message_id = $2, tray = 'Dead')",
        );
        let requeued = requeue.bind(queue.0).bind(only.map(|id| id.0)).bind(now()).execute(write.db()).await?;
        write.commit_noting(Change::Queues).await?;
        Ok(requeued.rows_affected())
    }

    async fn discard_message(&self, queue: QueueId, message: MessageId, precondition: &Precondition) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        check_message(&mut write, queue, message, precondition).await?;
        let delete = query("DELETE FROM messages WHERE message_id = $2 AND queue_id = $1 AND NOT is_locked");
        let deleted = delete.bind(queue.0).bind(message.0).execute(write.db()).await?;
        write.commit_noting(Change::Queues).await?;
        Ok(deleted.rows_affected() > 0)
    }

    async fn tend_messages(&self, worker: WorkerId) -> Result<()> {
        message_writes::tend(self, worker).await
    }
}

async fn checked_queue(write: &mut Write, name: &str, precondition: &Precondition) -> Result<Option<Queue>> {
    let select = query_as(format!("{SELECT_QUEUES} WHERE name_key = $1")).bind(key_of(name));
    let queue = select.fetch_optional(write.db()).await?.map(queue_from);
    precondition.check(&format!("queue '{name}'"), queue.as_ref().map(Queue::etag).as_deref())?;
    Ok(queue)
}

async fn check_message(
    write: &mut Write,
    queue: QueueId,
    message: MessageId,
    precondition: &Precondition,
) -> Result<()> {
    let select = scalar::<i64>("SELECT revision FROM messages WHERE message_id = $2 AND queue_id = $1");
    let revision = select.bind(queue.0).bind(message.0).fetch_optional(write.db()).await?;
    precondition.check(&format!("message {}", message.0), revision.map(|revision| revision.to_string()).as_deref())
}

/// Reads the queue from `$1`, as does the next.
fn select_newest() -> String {
    format!("SELECT max(message_id) FROM messages {} WHERE queue_id = $1", by_index("messages_in_order"))
}

/// A checksum of the dead letters' numbers, which the index alone can give.
fn select_dead_letters_etag() -> String {
    format!(
        "SELECT count(*) || '-' || coalesce(sum((message_id % 2147483647) * (message_id % 2147483629) % 2147483587), 0)
         FROM messages WHERE queue_id = $1 AND {}",
        condition(MessageState::DeadLettered)
    )
}

/// None if it is there already.
pub async fn create(write: &mut Write, name: &str) -> Result<Option<i64>> {
    let settings = QueueSettings::default();
    let insert = scalar(
        "INSERT INTO queues (name, name_key, topic_key, lock_time, max_deliveries) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT DO NOTHING RETURNING queue_id",
    );
    let insert = insert.bind(name).bind(key_of(name)).bind(topic_of(name).map(key_of));
    let insert = insert.bind(microseconds(settings.lock_duration)).bind(i64::from(settings.max_delivery_count));
    Ok(insert.fetch_optional(write.db()).await?)
}

pub fn key_of(name: &str) -> String {
    super::storable(name).to_lowercase()
}

/// Reads the time from `$2`. Each names the `tray` column, so that all can use the one index.
fn condition(state: MessageState) -> &'static str {
    match state {
        MessageState::Active => "tray = 'Active' AND is_locked = false AND due_at <= $2",
        MessageState::Scheduled => "tray = 'Active' AND is_locked = false AND due_at > $2",
        MessageState::Locked => "tray IN ('Active', 'Deferred', 'Dead') AND is_locked = true",
        MessageState::Deferred => "tray = 'Deferred' AND is_locked = false",
        MessageState::DeadLettered => "tray = 'Dead' AND is_locked = false",
    }
}

/// Reads the queue from `$1` and the limit from `$3`. Contents are fetched only for the messages that fit.
fn page(condition: &str, direction: &str) -> String {
    let (index, order) =
        (by_index("messages_in_order"), format!("ORDER BY due_at {direction}, message_id {direction}"));
    format!(
        "SELECT * FROM messages WHERE message_id IN (
             SELECT message_id FROM (
                 SELECT message_id, sum(size) OVER ({order}) - size AS before
                 FROM (SELECT message_id, due_at, size FROM messages {index}
                       WHERE queue_id = $1 AND {condition} {order} LIMIT $3) AS head) AS summed
             WHERE before < {PAGE_SIZE})
         {order}"
    )
}

fn queue_from((id, name, lock_time, max_deliveries, was_fetched_from): (i64, String, i64, i64, bool)) -> Queue {
    let lock_duration = Duration::from_micros(lock_time.unsigned_abs());
    Queue {
        id: QueueId(id),
        name,
        settings: QueueSettings { lock_duration, max_delivery_count: max_deliveries as u32 },
        was_fetched_from,
    }
}

fn message_from(row: &DbRow) -> Result<Message> {
    Ok(Message {
        id: MessageId(row.try_get("message_id")?),
        queue: QueueId(row.try_get("queue_id")?),
        sub_queue: match row.try_get("tray")? {
            "Active" => SubQueue::Active,
            "Deferred" => SubQueue::Deferred,
            _ => SubQueue::Dead,
        },
        revision: row.try_get("revision")?,
        due_at: time(row.try_get("due_at")?)?,
        deliveries: row.try_get::<i64, _>("deliveries")? as u32,
        locked_until: time_if_any(row.try_get("locked_until")?)?,
        holder: row.try_get::<Option<i64>, _>("holder")?.map(RunId),
        dead_reason: row.try_get("dead_reason")?,
        dead_note: row.try_get("dead_note")?,
        is_hidden: row.try_get("is_hidden")?,
        content: row.try_get("content")?,
    })
}
