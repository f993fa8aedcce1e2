-- The `unsubscribe` calls of webhook actions that have ended, until each has been made.
CREATE TABLE unsubscribes (
    unsubscribe_id INTEGER PRIMARY KEY,
    worker_id      INTEGER,      -- null while no worker is making the call
    request        BLOB NOT NULL -- sealed
) STRICT;

-- Whether an action has ever asked the queue for messages.
ALTER TABLE queues ADD COLUMN was_fetched_from INTEGER NOT NULL DEFAULT false;
