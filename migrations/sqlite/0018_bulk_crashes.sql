-- How often a worker has set out to act on the run, and died before the outcome. It is counted beforehand.
ALTER TABLE operation_runs ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
