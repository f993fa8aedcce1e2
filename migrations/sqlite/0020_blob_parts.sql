-- A large value that is stored in parts. Its row in `blobs` has no data.
CREATE TABLE blob_uploads (
    upload     BLOB PRIMARY KEY,
    hash       BLOB UNIQUE REFERENCES blobs (hash) ON DELETE CASCADE, -- null until a commit uses the parts
    started_at INTEGER NOT NULL
) STRICT;

CREATE TABLE blob_parts (
    upload BLOB NOT NULL REFERENCES blob_uploads (upload) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (upload, number)
) STRICT;
