-- +goose Up
CREATE TABLE users (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the name
CREATE TABLE sign_outs (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the sign-in's id
CREATE TABLE tokens (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the token's id

-- One row: the audit log's last record, sealed with the cluster key.
CREATE TABLE audit_seal (id INTEGER PRIMARY KEY CHECK (id = 1), sealed TEXT NOT NULL) STRICT;
