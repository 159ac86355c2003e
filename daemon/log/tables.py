"""The log's tables, in today's format and in each released one."""

FORMAT_VERSION = 2

SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE records (
    position INTEGER PRIMARY KEY,
    command_id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    time REAL NOT NULL,
    is_work INTEGER NOT NULL,
    is_redo INTEGER NOT NULL,
    -- Of the plain body, so that it does not depend on the packing.
    checksum BLOB NOT NULL,
    packing INTEGER NOT NULL,
    base INTEGER,
    spent INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX records_by_session ON records (session, position);
CREATE TABLE blobs (
    sha256 TEXT PRIMARY KEY,
    packing INTEGER NOT NULL,
    base TEXT,
    spent INTEGER NOT NULL,
    data BLOB NOT NULL
);

-- Indexes for undo, which follow from the records.
CREATE TABLE touches (
    domain TEXT, subject_group TEXT, subject_name TEXT, position INTEGER,
    PRIMARY KEY (domain, subject_group, subject_name, position)
) WITHOUT ROWID;
CREATE TABLE undone (position INTEGER PRIMARY KEY, undone_by INTEGER NOT NULL);
CREATE INDEX undone_by_undo ON undone (undone_by);

-- What the user's files held when they were last known to be safely on disk.
CREATE TABLE synced_files (
    domain TEXT, path TEXT, sha256 TEXT NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (domain, path)
) WITHOUT ROWID;
"""
# Format 1 packed nothing. These views give its tables today's columns, for reading.
FORMAT_1 = """
CREATE TEMP VIEW IF NOT EXISTS records AS
    SELECT *, NOT is_work AND instr(body, CAST('"redoes":[' AS BLOB)) > 0 AS is_redo,
    0 AS packing, NULL AS base, 0 AS spent FROM main.records;
CREATE TEMP VIEW IF NOT EXISTS blobs AS
    SELECT *, 0 AS packing, NULL AS base, 0 AS spent FROM main.blobs;
"""
