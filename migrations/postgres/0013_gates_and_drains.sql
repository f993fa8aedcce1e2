ALTER TABLE gates ADD COLUMN is_paused BOOLEAN NOT NULL DEFAULT false;
-- The last limit above 0, which a gate with a limit of 0 resumes at.
ALTER TABLE gates ADD COLUMN last_slots BIGINT;
-- The store's revision when the gate's settings last changed.
ALTER TABLE gates ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
UPDATE gates SET last_slots = nullif(slots, 0);

-- The run's owner is handing it over, and won't make the call.
ALTER TABLE tickets ADD COLUMN is_withheld BOOLEAN NOT NULL DEFAULT false;
-- The call can't be made now, for that reason or another. It keeps its place, and those behind it pass.
ALTER TABLE tickets ADD COLUMN is_set_aside BOOLEAN NOT NULL DEFAULT false;

DROP INDEX tickets_waiting;
CREATE INDEX tickets_waiting ON tickets (gate_id, is_set_aside, lane, ticket_id) WHERE granted_at IS NULL;

-- How often the worker has been told to drain or to be active.
ALTER TABLE workers ADD COLUMN orders BIGINT NOT NULL DEFAULT 0;
-- The store's revision up to whose gates the worker's calls in flight have tickets.
ALTER TABLE workers ADD COLUMN counted_revision BIGINT NOT NULL DEFAULT 0;

-- How many runs without history each worker last said that it had in memory.
CREATE TABLE open_unrecorded (
    worker_id   BIGINT, -- null once the worker is lost, until the runs have been counted as failed
    worker_name TEXT NOT NULL,
    workflow_id BIGINT NOT NULL,
    version_id  BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    runs        BIGINT NOT NULL
);
