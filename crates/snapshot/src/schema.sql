CREATE TABLE objects (hash BLOB PRIMARY KEY, size INTEGER NOT NULL, body INTEGER NOT NULL) WITHOUT ROWID;
-- LZ4 blocks. Apart from `objects`, so that listing those reads little.
CREATE TABLE bodies (id INTEGER PRIMARY KEY, data BLOB NOT NULL);

-- Trees to keep; a higher id is newer. The session '' holds a workspace's first scan.
CREATE TABLE pins (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    workspace BLOB NOT NULL,
    tree BLOB NOT NULL,
    UNIQUE (session, workspace, tree)
);

CREATE TABLE stat_caches (workspace BLOB PRIMARY KEY, epoch INTEGER NOT NULL, data BLOB NOT NULL);

-- The epoch changes when objects are removed, so that trackers know to check for theirs.
CREATE TABLE state (epoch INTEGER NOT NULL, bytes_after_collection INTEGER NOT NULL);
INSERT INTO state VALUES (random(), 0);
