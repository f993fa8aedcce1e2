-- The index of a long run's journal. It is worked out from the journal, and made again if it is deleted.
CREATE TABLE journal_indexes (
    run_id  INTEGER PRIMARY KEY,
    entries INTEGER NOT NULL, -- how many of the journal's entries it covers
    head    BLOB NOT NULL
) STRICT;

CREATE TABLE journal_index_pages (
    run_id INTEGER NOT NULL,
    page   INTEGER NOT NULL,
    data   BLOB NOT NULL,
    UNIQUE (run_id, page)
) STRICT;
