-- +goose Up
CREATE TABLE webhooks (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the name
