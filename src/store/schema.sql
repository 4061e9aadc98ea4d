-- Written for SQLite. `postgres/schema.rs` translates the types, which must be in capitals.
-- Each `body` is Thrift in the binary encoding, as on the wire. The other columns duplicate its searchable fields.
-- A `location` is written as clients see it, and a `path` is its canonical form. Times are milliseconds since 1970.

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO counters VALUES ('object', 0), ('change', 0), ('event', 0);

-- `is_created_by_server` is set if Skep created the directory. A dropped row stays as a tombstone for the retention
-- period.
CREATE TABLE databases (
    id INTEGER PRIMARY KEY,
    catalog TEXT NOT NULL,
    name TEXT NOT NULL,
    location TEXT NOT NULL,
    path TEXT NOT NULL,
    is_created_by_server INTEGER NOT NULL,
    dropped_at INTEGER,
    body BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX databases_by_name ON databases (catalog, name) WHERE dropped_at IS NULL;
CREATE INDEX databases_by_path ON databases (path) WHERE dropped_at IS NULL;
CREATE INDEX databases_dropped ON databases (dropped_at) WHERE dropped_at IS NOT NULL;

CREATE TABLE tables (
    id INTEGER PRIMARY KEY,
    database_id INTEGER NOT NULL,
    catalog TEXT NOT NULL,
    database_name TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    location TEXT,
    is_created_by_server INTEGER NOT NULL,
    version INTEGER NOT NULL,
    dropped_at INTEGER,
    body BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX tables_by_name ON tables (catalog, database_name, name) WHERE dropped_at IS NULL;
CREATE INDEX tables_dropped ON tables (dropped_at) WHERE dropped_at IS NOT NULL;
CREATE INDEX tables_dropped_by_name ON tables (catalog, database_name, name, dropped_at) WHERE dropped_at IS NOT NULL;
CREATE INDEX materialized_views ON tables (id) WHERE type = 'MATERIALIZED_VIEW' AND dropped_at IS NULL;

-- The version of a database's listing of tables, or a table's listing of partitions, is the sum of its rows. Each
-- change to the listing adds a random number to one row. A database has up to 16, so that its writers rarely share one.
CREATE TABLE listing_versions (
    owner_id INTEGER NOT NULL,
    shard INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (owner_id, shard)
) STRICT, WITHOUT ROWID;

-- Each table's listing summary. It is a separate table, so that a listing reads few pages.
CREATE TABLE summaries (table_id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;

-- A table's definitions, past and present. The latest has no `replaced_at`.
CREATE TABLE versions (
    table_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    replaced_at INTEGER,
    body BLOB NOT NULL,
    PRIMARY KEY (table_id, number)
) STRICT;
CREATE INDEX versions_by_age ON versions (replaced_at) WHERE replaced_at IS NOT NULL;

-- The directories that a table occupies: its own, and those that hold its partitions. `uses` counts partitions.
-- `dropped_after_id` keeps a tombstone's rows out of the index of paths. It is the last id before the drop, or 1
-- if that is unknown, and need not be set on all of them.
-- Of several tables at one path, the lowest id has precedence. `is_secondary` ranks a row last.
CREATE TABLE table_paths (
    id INTEGER PRIMARY KEY,
    table_id INTEGER NOT NULL,
    holds_partitions INTEGER NOT NULL,
    location TEXT NOT NULL,
    path TEXT NOT NULL,
    uses INTEGER NOT NULL,
    dropped_after_id INTEGER NOT NULL DEFAULT 0,
    is_secondary INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX table_paths_by_table ON table_paths (table_id, holds_partitions, location);
CREATE INDEX table_paths_by_path ON table_paths (path) WHERE dropped_after_id = 0;

-- The columns and formats that partitions share: a storage descriptor with no location.
CREATE TABLE descriptors (
    id INTEGER PRIMARY KEY,
    table_id INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    uses INTEGER NOT NULL,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX descriptors_by_table ON descriptors (table_id, digest);

-- A partition's location is `suffix` relative to its table path, or its name if `suffix` is null.
CREATE TABLE partitions (
    table_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    id INTEGER NOT NULL,
    descriptor_id INTEGER,
    table_path_id INTEGER,
    suffix TEXT,
    is_created_by_server INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (table_id, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX partitions_by_suffix ON partitions (table_path_id, suffix) WHERE suffix IS NOT NULL;

-- Small named objects, of the kinds in `EntryKind`. The owner is a database, a table, or 0.
CREATE TABLE entries (
    owner_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (owner_id, kind, name)
) STRICT, WITHOUT ROWID;

-- The owner is a database, a table, or 0. `name` joins the partition, column, principal, privilege and grantor.
CREATE TABLE grants (
    owner_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (owner_id, name)
) STRICT, WITHOUT ROWID;

-- All constraints of one table.
CREATE TABLE constraints (table_id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;

-- The child table has, or once had, a foreign key to the parent table.
CREATE TABLE table_references (
    parent_id INTEGER NOT NULL,
    child_id INTEGER NOT NULL,
    PRIMARY KEY (parent_id, child_id)
) STRICT, WITHOUT ROWID;

-- Delegation tokens, by the SHA-256 of their identifier.
CREATE TABLE tokens (digest TEXT PRIMARY KEY, body BLOB NOT NULL) STRICT, WITHOUT ROWID;

-- One column's statistics, for a table or for all its partitions, so that one update discards them all.
CREATE TABLE statistics_sets (
    id INTEGER PRIMARY KEY,
    table_id INTEGER NOT NULL,
    of_partitions INTEGER NOT NULL,
    engine TEXT NOT NULL,
    column_name TEXT NOT NULL,
    dropped INTEGER NOT NULL
) STRICT;
CREATE INDEX statistics_sets_by_table ON statistics_sets (table_id);
CREATE INDEX statistics_sets_dropped ON statistics_sets (id) WHERE dropped = 1;

CREATE TABLE statistics (
    set_id INTEGER NOT NULL,
    partition_name TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (set_id, partition_name)
) STRICT;

-- `server_id` and `connection` identify the connection that acquired the lock, until it closes. An idle waiter blocks no
-- other lock.
CREATE TABLE locks (
    id INTEGER PRIMARY KEY,
    server_id INTEGER,
    connection INTEGER,
    granted_at INTEGER,
    renewed_at INTEGER NOT NULL,
    is_idle INTEGER NOT NULL,
    body BLOB NOT NULL
) STRICT;

-- An empty `table_name` denotes the whole database.
CREATE TABLE lock_scopes (
    database_name TEXT NOT NULL,
    table_name TEXT NOT NULL,
    lock_id INTEGER NOT NULL,
    PRIMARY KEY (database_name, table_name, lock_id)
) STRICT, WITHOUT ROWID;

-- File operations in progress. `plan` is JSON, and `manifest` is a list of objects as JSON in zstd. `epoch` counts
-- takeovers. `origin` identifies the instance of the store that wrote a row, so that a restored copy does not act on
-- it.
CREATE TABLE intents (
    id INTEGER PRIMARY KEY,
    server_id INTEGER NOT NULL,
    plan TEXT NOT NULL,
    epoch INTEGER NOT NULL DEFAULT 0,
    origin INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    manifest BLOB
) STRICT;

-- The paths that intents reserve.
CREATE TABLE claims (
    path TEXT NOT NULL,
    intent_id INTEGER NOT NULL,
    exclusive INTEGER NOT NULL,
    PRIMARY KEY (path, intent_id)
) STRICT, WITHOUT ROWID;

-- The directories of the trash. `at` is 0 once a directory's deletion may have begun.
CREATE TABLE trash (
    location TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    origin INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER NOT NULL DEFAULT 0,
    error TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX trash_by_age ON trash (origin, at);
CREATE INDEX trash_failing ON trash (retry_at) WHERE error IS NOT NULL;

-- The change log. `event_id` numbers, without gaps, the changes in the notification log. `body` is zstd.
-- `request_id` marks the events of a call that returns their ids.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    event_id INTEGER,
    at INTEGER NOT NULL,
    caller TEXT NOT NULL,
    address TEXT,
    action TEXT NOT NULL,
    catalog TEXT,
    database_name TEXT,
    table_name TEXT,
    table_id INTEGER,
    body BLOB NOT NULL,
    request_id INTEGER
) STRICT;
CREATE UNIQUE INDEX changes_by_event ON changes (event_id) WHERE event_id IS NOT NULL;

-- Digests of recent conditional alters, which identify a retried request.
CREATE TABLE idempotency_keys (digest BLOB PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Views for operators' queries.
CREATE VIEW table_list AS
SELECT catalog, database_name, name, type, location FROM tables WHERE dropped_at IS NULL;

CREATE VIEW partition_list AS
SELECT t.catalog, t.database_name, t.name AS table_name, p.name,
       CASE p.suffix WHEN '' THEN l.location ELSE l.location || '/' || coalesce(p.suffix, p.name) END AS location
FROM tables t
JOIN partitions p ON p.table_id = t.id
LEFT JOIN table_paths l ON l.id = p.table_path_id
WHERE t.dropped_at IS NULL;
