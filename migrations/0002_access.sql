-- +goose Up
CREATE TABLE users (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the name
CREATE TABLE sign_outs (owner TEXT NOT NULL, key TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (owner, key)) STRICT; -- owner '', key: the sign-in's id
