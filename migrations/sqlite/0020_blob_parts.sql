-- The rest of a large value that is too long for one row, numbered from 1. Its start is in `blobs`.
CREATE TABLE blob_parts (
    hash   BLOB NOT NULL REFERENCES blobs (hash) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (hash, number)
) STRICT;
