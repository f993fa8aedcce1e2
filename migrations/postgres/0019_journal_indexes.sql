-- The index of a long run's journal. It is worked out from the journal, and made again if it is deleted.
CREATE TABLE journal_indexes (
    run_id  BIGINT PRIMARY KEY,
    entries BIGINT NOT NULL, -- how many of the journal's entries it covers
    head    BYTEA NOT NULL
);

CREATE TABLE journal_index_pages (
    run_id BIGINT NOT NULL,
    page   BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (run_id, page)
);
