ALTER TABLE places ADD COLUMN is_secondary INTEGER NOT NULL DEFAULT 0;

ALTER TABLE intents ADD COLUMN epoch INTEGER NOT NULL DEFAULT 0;
ALTER TABLE intents ADD COLUMN origin INTEGER NOT NULL DEFAULT 0;
ALTER TABLE intents ADD COLUMN created_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE intents ADD COLUMN retry_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE intents ADD COLUMN error TEXT;
ALTER TABLE intents ADD COLUMN manifest BLOB;

ALTER TABLE trash ADD COLUMN origin INTEGER NOT NULL DEFAULT 0;
ALTER TABLE trash ADD COLUMN retry_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE trash ADD COLUMN error TEXT;
DROP INDEX trash_by_age;
CREATE INDEX trash_by_age ON trash (origin, at);
CREATE INDEX trash_failing ON trash (retry_at) WHERE error IS NOT NULL;

DROP INDEX places_by_table;
DROP INDEX places_by_path;
DROP INDEX series_by_table;
DROP INDEX series_dropped;
ALTER TABLE places RENAME TO table_paths;
ALTER TABLE series RENAME TO statistics_sets;
ALTER TABLE receipts RENAME TO idempotency_keys;
ALTER TABLE databases RENAME COLUMN made TO is_created_by_server;
ALTER TABLE databases DROP COLUMN stamp;
ALTER TABLE tables RENAME COLUMN made TO is_created_by_server;
ALTER TABLE tables DROP COLUMN stamp;
ALTER TABLE table_paths RENAME COLUMN buried TO dropped_after_id;
ALTER TABLE partitions RENAME COLUMN made TO is_created_by_server;
ALTER TABLE partitions RENAME COLUMN place_id TO table_path_id;
ALTER TABLE statistics RENAME COLUMN series_id TO set_id;
ALTER TABLE locks RENAME COLUMN away TO is_idle;
ALTER TABLE changes ADD COLUMN request_id INTEGER;
CREATE INDEX table_paths_by_table ON table_paths (table_id, holds_partitions, location);
CREATE INDEX table_paths_by_path ON table_paths (path) WHERE dropped_after_id = 0;
CREATE INDEX statistics_sets_by_table ON statistics_sets (table_id);
CREATE INDEX statistics_sets_dropped ON statistics_sets (id) WHERE dropped = 1;

CREATE TABLE listing_versions (
    owner_id INTEGER NOT NULL,
    shard INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (owner_id, shard)
) STRICT, WITHOUT ROWID;
CREATE TABLE grants (
    owner_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (owner_id, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE constraints (table_id INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;
CREATE TABLE table_references (
    parent_id INTEGER NOT NULL,
    child_id INTEGER NOT NULL,
    PRIMARY KEY (parent_id, child_id)
) STRICT, WITHOUT ROWID;
CREATE TABLE tokens (digest TEXT PRIMARY KEY, body BLOB NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO grants SELECT owner_id, name, body FROM entries WHERE kind = 'grant';
INSERT INTO constraints SELECT owner_id, body FROM entries WHERE kind = 'constraints';
INSERT INTO table_references SELECT owner_id, CAST(name AS INTEGER) FROM entries WHERE kind = 'referrer';
INSERT INTO tokens SELECT name, body FROM entries WHERE kind = 'token';
DELETE FROM entries WHERE kind IN ('grant', 'constraints', 'referrer', 'token');
