ALTER TABLE alerts ADD COLUMN identity TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN warning TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN route_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN cover_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN moved INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN posts_quietly INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN successor TEXT;
ALTER TABLE alerts ADD COLUMN owner_missing_since TIME_TEXT;
ALTER TABLE alerts ADD COLUMN route_missing_since TIME_TEXT;
ALTER TABLE alerts ADD COLUMN title TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN after_sent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN late_sent INTEGER;
ALTER TABLE alerts ADD COLUMN late_from TIME_TEXT;
ALTER TABLE alerts ADD COLUMN breaches INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN clock_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN ticket TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN ticket_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN priority TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN owner_id TEXT NOT NULL DEFAULT '';
CREATE INDEX alerts_late ON alerts (job, late_from, late_sent)
    WHERE late_from IS NOT NULL AND status != 'resolved';
ALTER TABLE jobs ADD COLUMN steps JSON_TEXT;
ALTER TABLE jobs ADD COLUMN at_all_hours INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN kept_from TIME_TEXT;
CREATE INDEX alerts_by_identity ON alerts (job, identity) WHERE identity != '';
CREATE INDEX alerts_by_name ON alerts (job, case_number) WHERE identity != '';
CREATE INDEX alerts_in_doubt ON alerts (job) WHERE status != 'resolved'
    AND coalesce(missing_since, owner_missing_since, route_missing_since) IS NOT NULL;

-- An alert of the first release has no `about`. Only the outbox knows of its post and escalation.
UPDATE outbox SET alert = old.key, parent_key = old.key
    FROM alerts AS old WHERE old.about IS NULL AND old.round = 0 AND outbox.job = old.job
    AND outbox.key = message_key(old.job, 'escalation', old.key);
UPDATE alerts SET escalated = reply.state = 'sent',
    may_escalate = reply.state NOT IN ('sent', 'expired')
    FROM outbox AS reply WHERE alerts.about IS NULL AND alerts.round = 0 AND reply.job = alerts.job
    AND reply.key = message_key(alerts.job, 'escalation', alerts.key);
-- A recent one that is resolved gets an edit, since its message still offers the button.
UPDATE alerts SET version = version + 1 WHERE about IS NULL AND status = 'resolved'
    AND activity_at >= (SELECT date(read_at, '-7 days') FROM jobs WHERE id = alerts.job);
UPDATE alerts SET about = short_hash('subject', case_number), round_at = coalesce(
    round_at, (SELECT sent_at FROM outbox WHERE job = alerts.job AND key = alerts.key)
) WHERE about IS NULL;

-- The second migration copied what these held to where it is now read.
DROP INDEX alerts_to_escalate;
ALTER TABLE alerts DROP COLUMN answered;
ALTER TABLE jobs DROP COLUMN channel_setting;
ALTER TABLE jobs DROP COLUMN channel;
ALTER TABLE jobs DROP COLUMN looked_in;
DROP TABLE takes;
DROP TABLE absences
