CREATE TABLE artifact_contents (
    hash    BYTEA PRIMARY KEY,
    content BYTEA NOT NULL
);

CREATE TABLE artifacts (
    is_managed BOOLEAN NOT NULL,
    path       TEXT NOT NULL,
    hash       BYTEA NOT NULL REFERENCES artifact_contents,
    PRIMARY KEY (is_managed, path)
);

CREATE TABLE version_artifacts (
    version_id BIGINT NOT NULL REFERENCES versions ON DELETE CASCADE,
    path       TEXT NOT NULL,
    hash       BYTEA NOT NULL REFERENCES artifact_contents,
    PRIMARY KEY (version_id, path)
);
CREATE INDEX version_artifacts_by_hash ON version_artifacts (hash);
