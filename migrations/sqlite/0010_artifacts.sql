-- Maps and schemas. A content lasts while the library or some version has it.

CREATE TABLE artifact_contents (
    hash    BLOB PRIMARY KEY, -- keyed, so it says nothing of the content
    content BLOB NOT NULL     -- sealed
) STRICT;

-- The library: those that new versions choose from.
CREATE TABLE artifacts (
    is_managed INTEGER NOT NULL, -- made through the API, and not from a project's files
    path       TEXT NOT NULL,    -- such as Artifacts/Maps/Order.xslt
    hash       BLOB NOT NULL REFERENCES artifact_contents,
    PRIMARY KEY (is_managed, path)
) STRICT;

CREATE TABLE version_artifacts (
    version_id INTEGER NOT NULL REFERENCES versions ON DELETE CASCADE,
    path       TEXT NOT NULL,
    hash       BLOB NOT NULL REFERENCES artifact_contents,
    PRIMARY KEY (version_id, path)
) STRICT;
CREATE INDEX version_artifacts_by_hash ON version_artifacts (hash);
