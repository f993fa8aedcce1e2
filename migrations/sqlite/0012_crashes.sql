-- How many workers have died with the run in memory since it last got anywhere.
ALTER TABLE open_runs ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
