-- A large value that is stored in parts. Its row in `blobs` has no data.
CREATE TABLE blob_uploads (
    upload     BYTEA PRIMARY KEY,
    hash       BYTEA UNIQUE REFERENCES blobs (hash) ON DELETE CASCADE, -- null until a commit uses the parts
    started_at BIGINT NOT NULL
);

CREATE TABLE blob_parts (
    upload BYTEA NOT NULL REFERENCES blob_uploads (upload) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (upload, number)
);
