-- The `unsubscribe` calls of webhook actions that have ended, until each has been made.
CREATE TABLE unsubscribes (
    unsubscribe_id BIGINT PRIMARY KEY,
    worker_id      BIGINT,        -- null while no worker is making the call
    request        BYTEA NOT NULL -- sealed
);

-- Whether an action has ever asked the queue for messages.
ALTER TABLE queues ADD COLUMN was_fetched_from BOOLEAN NOT NULL DEFAULT false;
