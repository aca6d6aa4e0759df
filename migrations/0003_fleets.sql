-- +goose Up
CREATE TABLE overrides (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: scope and name
CREATE TABLE online_lists (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the app that is followed
CREATE INDEX online_lists_by_key ON online_lists (key);
CREATE TABLE tallies (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- key: the audit action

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
