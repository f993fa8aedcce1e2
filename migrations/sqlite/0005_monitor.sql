-- Set on a child run when its caller failed at the action that started it.
ALTER TABLE runs ADD COLUMN failed_caller INTEGER NOT NULL DEFAULT false;

CREATE INDEX runs_by_version ON runs (version_id);
CREATE INDEX runs_by_root ON runs (root_run_id) WHERE root_run_id IS NOT NULL;

-- The few runs that operators filter for, with every column that a filter tests, so that no filter reads the table.
-- A run that succeeds in its first commit never enters it.
CREATE INDEX notable_runs
    ON runs (run_id, workflow_id, version_id, status, failed_action, error_code, disposition, is_test, failed_caller)
    WHERE status <> 'Succeeded' OR disposition IS NOT NULL;

CREATE INDEX runs_needing_attention ON runs (workflow_id, failed_action, error_code)
    WHERE status IN ('Failed', 'TimedOut') AND disposition IS NULL AND NOT is_test AND NOT failed_caller;

-- Ended runs, counted by when they started. Each run is counted once at each grain.
CREATE TABLE run_totals (
    workflow_id    INTEGER NOT NULL,
    grain          INTEGER NOT NULL, -- the length of the period
    period_start   INTEGER NOT NULL,
    version_id     INTEGER NOT NULL,
    status         TEXT NOT NULL,
    kind           TEXT NOT NULL CHECK (kind IN ('stored', 'test', 'unrecorded')),
    failed_action  TEXT NOT NULL,    -- empty for none, like error_code
    error_code     TEXT NOT NULL,
    runs           INTEGER NOT NULL,
    total_duration REAL NOT NULL,    -- a million long waits would overflow an integer
    max_duration   INTEGER NOT NULL,
    last_run_id    INTEGER NOT NULL,
    PRIMARY KEY (workflow_id, grain, period_start, version_id, status, kind, failed_action, error_code)
) STRICT, WITHOUT ROWID;

-- What an open run can be found by. It moves to run_text, once, when the run ends.
CREATE TABLE open_run_text (
    run_id INTEGER NOT NULL,
    text   TEXT NOT NULL
) STRICT;

CREATE INDEX open_run_text_by_run ON open_run_text (run_id);

-- A run with no tracking id, tracked property or error has no row.
CREATE TABLE run_text (
    run_id INTEGER PRIMARY KEY,
    text   TEXT NOT NULL
) STRICT;

-- The index of run_text, whose rowid is the run's id. Only a contentless index counts what has been removed from it,
-- and so knows which of its parts are worth rewriting to give space back.
CREATE VIRTUAL TABLE run_search
    USING fts5 (text, facets, tokenize = 'trigram case_sensitive 1', detail = none, content = '', contentless_delete = 1);
