CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace BLOB NOT NULL,
    parent TEXT,
    title TEXT NOT NULL,
    messages INTEGER NOT NULL,
    status TEXT NOT NULL,
    cost_usd REAL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    extra TEXT NOT NULL,
    damage TEXT,
    -- How far the log has been read, and which file and record that was.
    log_offset INTEGER NOT NULL,
    log_seq INTEGER NOT NULL,
    log_inode INTEGER NOT NULL,
    log_crc INTEGER
);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX sessions_damaged ON sessions (id) WHERE damage IS NOT NULL;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX texts_by_session ON texts (session);
