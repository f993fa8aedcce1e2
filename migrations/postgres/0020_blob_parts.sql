-- The rest of a large value that is too long for one row, numbered from 1. Its start is in `blobs`.
CREATE TABLE blob_parts (
    hash   BYTEA NOT NULL REFERENCES blobs (hash) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (hash, number)
);
