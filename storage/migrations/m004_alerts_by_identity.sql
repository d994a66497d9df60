ALTER TABLE alerts ADD COLUMN identity TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN warning TEXT NOT NULL DEFAULT '';
CREATE INDEX alerts_by_identity ON alerts (job, identity) WHERE identity != '';
