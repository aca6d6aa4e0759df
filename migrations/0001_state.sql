-- +goose Up

-- Journaled tables share one shape, so that a journal entry is a list of rows that any
-- version can apply. The owner is an app unless noted, and doc is a model type as JSON.
CREATE TABLE apps (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the app
CREATE TABLE environments (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the name
CREATE TABLE draft_files (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the file's name
CREATE TABLE variables (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- the draft's; key: scope and name
CREATE TABLE secrets (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the secret's id
CREATE TABLE servers (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the server's id
CREATE TABLE releases (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the number
CREATE TABLE rejections (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the release's number
CREATE TABLE receipts (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the request's id
CREATE TABLE approvals (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the number
CREATE TABLE rollouts (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the release's number
CREATE TABLE rollout_steps (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the release's and the step's numbers
CREATE TABLE note_batches (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the center's id
CREATE TABLE users (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the name
CREATE TABLE sign_outs (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the sign-in's id
CREATE TABLE tokens (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the token's id
CREATE TABLE overrides (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: scope and name
CREATE TABLE online_lists (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the app that is followed
CREATE TABLE tallies (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the audit action
CREATE TABLE webhooks (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the name
CREATE INDEX online_lists_by_key ON online_lists (key);

-- File contents and release contents, by SHA-256.
CREATE TABLE blobs (hash TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;

-- The hashes of the latest journal entries, and at position 0 the store's id. The last row is this center's cursor.
CREATE TABLE journal (position INTEGER PRIMARY KEY, hash TEXT NOT NULL) STRICT;

-- The last entry that touched an owner's rows of a table. Caches are keyed by it.
CREATE TABLE revisions (
    owner    TEXT NOT NULL,
    name     TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT, WITHOUT ROWID;

-- record is the event as JSON, and hash covers it and the hash before it.
CREATE TABLE audit (
    id     INTEGER PRIMARY KEY,
    record TEXT NOT NULL,
    hash   TEXT NOT NULL,
    time   REAL AS (unixepoch(record ->> 'time', 'subsec')),
    actor  TEXT AS (record ->> 'actor'),
    app    TEXT AS (coalesce(record ->> 'app', '')),
    action TEXT AS (record ->> 'action'),
    noun   TEXT AS (substr(action, 1, instr(action, '.') - 1))
) STRICT;
CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_actor ON audit (actor);
CREATE INDEX audit_by_app ON audit (app);
CREATE INDEX audit_by_action ON audit (action);
CREATE INDEX audit_by_noun ON audit (noun);

-- One row: the audit log's last record, sealed with the cluster key.
CREATE TABLE audit_seal (id INTEGER PRIMARY KEY CHECK (id = 1), sealed TEXT NOT NULL) STRICT;

-- What this center saw each server run. It is never journaled. Times are Unix milliseconds,
-- and until is NULL while the period lasts.
CREATE TABLE timeline (
    app    TEXT NOT NULL,
    server TEXT NOT NULL,
    since  INTEGER NOT NULL,
    until  INTEGER,
    ending TEXT NOT NULL DEFAULT '',
    doc    TEXT NOT NULL,
    PRIMARY KEY (app, server, since)
) STRICT;
CREATE INDEX timeline_by_end ON timeline (app, until);

-- What this center keeps for itself and never journals, such as the peers that it has met.
CREATE TABLE local (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT;
