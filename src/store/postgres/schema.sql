-- What a PostgreSQL store has in addition to `../schema.sql`, in the same dialect.

-- Replaces the counter `object`. Each value is the first id of a block.
CREATE SEQUENCE object_ids INCREMENT BY 64;
SELECT setval('object_ids', (SELECT value + 1 FROM counters WHERE name = 'object'), false);

-- Committed changes that have not been numbered and moved to `changes`. Each transaction has its own `batch_id`.
CREATE TABLE pending_changes (
    batch_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    is_event INTEGER NOT NULL,
    at INTEGER NOT NULL,
    caller TEXT NOT NULL,
    address TEXT,
    action TEXT NOT NULL,
    catalog TEXT,
    database_name TEXT,
    table_name TEXT,
    table_id INTEGER,
    body BLOB NOT NULL,
    request_id INTEGER,
    PRIMARY KEY (batch_id, position)
) STRICT;

-- These tables have few live rows, so SQLite scans them. PostgreSQL would also scan the rows that await a vacuum.
CREATE INDEX claims_by_intent ON claims (intent_id);
CREATE INDEX lock_scopes_by_lock ON lock_scopes (lock_id);
CREATE INDEX locks_by_connection ON locks (server_id, connection);
