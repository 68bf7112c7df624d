-- +goose Up

-- The format version of kgen's tables is the highest number here.
CREATE TABLE kgen_schema (
    version integer PRIMARY KEY
);

-- One row for each event whose effect is in this database.
CREATE TABLE kgen_handled (
    -- SHA-256 of the group and the event's id, so that ids of any length and
    -- any bytes compare exactly.
    id_hash        bytea PRIMARY KEY,
    consumer_group text NOT NULL,
    topic          text NOT NULL,
    partition_id   integer NOT NULL,
    record_offset  bigint NOT NULL,
    handled_at     timestamptz NOT NULL DEFAULT now()
);

INSERT INTO kgen_schema (version) VALUES (1);
