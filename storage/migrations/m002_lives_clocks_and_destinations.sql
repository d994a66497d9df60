ALTER TABLE jobs ADD COLUMN searched_from TIME_TEXT;
ALTER TABLE jobs ADD COLUMN quiet_after TIME_TEXT;
ALTER TABLE jobs ADD COLUMN stalls_at TIME_TEXT;

CREATE TABLE destinations (
    job TEXT NOT NULL, name TEXT NOT NULL, channel TEXT NOT NULL, reconciled_at TIME_TEXT,
    PRIMARY KEY (job, name)
) WITHOUT ROWID;
INSERT INTO destinations
    SELECT id, channel_setting, channel, CASE WHEN looked_in = channel THEN looked_at END
    FROM jobs WHERE channel_setting IS NOT NULL AND channel IS NOT NULL;
INSERT OR IGNORE INTO destinations
    SELECT id, looked_in, looked_in, looked_at FROM jobs WHERE looked_in != channel;

ALTER TABLE outbox ADD COLUMN destination TEXT;
ALTER TABLE outbox ADD COLUMN recipient TEXT;
ALTER TABLE outbox ADD COLUMN alert TEXT;
ALTER TABLE outbox ADD COLUMN failed_runs INTEGER NOT NULL DEFAULT 0;
CREATE INDEX outbox_by_alert ON outbox (job, alert) WHERE alert IS NOT NULL;
ALTER TABLE covers ADD COLUMN about TEXT NOT NULL DEFAULT '';

ALTER TABLE alerts ADD COLUMN about TEXT;
ALTER TABLE alerts ADD COLUMN url TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN destination TEXT;
ALTER TABLE alerts ADD COLUMN owner_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN status TEXT NOT NULL DEFAULT 'open';
ALTER TABLE alerts ADD COLUMN holder TEXT;
ALTER TABLE alerts ADD COLUMN since TIME_TEXT;
ALTER TABLE alerts ADD COLUMN until TIME_TEXT;
ALTER TABLE alerts ADD COLUMN reason TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN waited INTEGER;
ALTER TABLE alerts ADD COLUMN round INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN round_at TIME_TEXT;
ALTER TABLE alerts ADD COLUMN escalated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN handed_over INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN owner_knows INTEGER NOT NULL DEFAULT 1;
ALTER TABLE alerts ADD COLUMN owed TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN pings INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN stage INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN missing_since TIME_TEXT;
ALTER TABLE alerts ADD COLUMN content_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN news JSON_TEXT;
ALTER TABLE alerts ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN offered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN heard INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN stamps JSON_TEXT;
ALTER TABLE alerts ADD COLUMN shown INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN recorded TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN is_editable INTEGER NOT NULL DEFAULT 1;
UPDATE alerts SET status = 'acknowledged',
    holder = (SELECT user FROM takes WHERE job = alerts.job AND key = alerts.key),
    since = (SELECT at FROM takes WHERE job = alerts.job AND key = alerts.key)
    WHERE (job, key) IN (SELECT job, key FROM takes);
UPDATE alerts SET status = 'resolved', reason = 'the case was answered' WHERE answered;
CREATE INDEX alerts_by_subject ON alerts (job, about);
CREATE INDEX alerts_by_status ON alerts (job, status, activity_at, handle, holder, owner, round_at);
CREATE INDEX alerts_by_round ON alerts (job, round_at) WHERE status = 'open' AND may_escalate;
CREATE INDEX alerts_owing ON alerts (job) WHERE owed != '' AND status != 'resolved';
CREATE INDEX alerts_to_edit ON alerts (job) WHERE version > shown;
CREATE INDEX alerts_by_wait ON alerts (job, activity_at, waited) WHERE waited IS NOT NULL;

ALTER TABLE tickets ADD COLUMN created_at TIME_TEXT;
ALTER TABLE tickets ADD COLUMN due_at TIME_TEXT;
ALTER TABLE tickets ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tickets ADD COLUMN is_timed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tickets ADD COLUMN allowed_seconds REAL;
ALTER TABLE tickets ADD COLUMN used_seconds REAL;
ALTER TABLE tickets ADD COLUMN basis TEXT NOT NULL DEFAULT '';
ALTER TABLE tickets ADD COLUMN round_the_clock INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tickets ADD COLUMN pauses TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tickets ADD COLUMN history_skipped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tickets ADD COLUMN problem TEXT NOT NULL DEFAULT '';
ALTER TABLE tickets ADD COLUMN priority TEXT NOT NULL DEFAULT '';
ALTER TABLE tickets ADD COLUMN details JSON_TEXT NOT NULL DEFAULT '{}';
ALTER TABLE tickets ADD COLUMN route TEXT NOT NULL DEFAULT '';
ALTER TABLE backlogs ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE backlogs ADD COLUMN not_judged INTEGER NOT NULL DEFAULT 0;

ALTER TABLE digests ADD COLUMN routes JSON_TEXT;
ALTER TABLE digests ADD COLUMN day_before DATE_TEXT;
ALTER TABLE digests ADD COLUMN overdue_before JSON_TEXT;
ALTER TABLE digests ADD COLUMN routes_before JSON_TEXT;
CREATE INDEX tickets_by_key ON tickets (job, key);
CREATE INDEX tickets_by_due_time ON tickets (job, assignee, due_at, route, verdict, is_timed)
    WHERE verdict = 'due_soon' AND is_timed;
CREATE TABLE ticket_counts (
    job TEXT NOT NULL, verdict TEXT NOT NULL, assignee TEXT NOT NULL, route TEXT NOT NULL,
    tickets INTEGER NOT NULL,
    PRIMARY KEY (job, verdict, assignee, route)
) WITHOUT ROWID;
INSERT INTO ticket_counts SELECT job, verdict, assignee, route, count(*) FROM tickets
    GROUP BY job, verdict, assignee, route;
CREATE TABLE ticket_snoozes (
    job TEXT NOT NULL, key TEXT NOT NULL, until DATE_TEXT NOT NULL, user TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (job, key)
) WITHOUT ROWID;
CREATE TABLE channel_totals (
    job TEXT NOT NULL, day DATE_TEXT NOT NULL, channel TEXT NOT NULL,
    open INTEGER NOT NULL, overdue INTEGER NOT NULL,
    PRIMARY KEY (job, day, channel)
) WITHOUT ROWID;

CREATE TABLE leaves (
    user TEXT NOT NULL, username TEXT NOT NULL, cover TEXT NOT NULL, until TIME_TEXT NOT NULL,
    since TIME_TEXT, PRIMARY KEY (user, until)
);
INSERT INTO leaves (user, username, cover, until) SELECT user, username, cover, until FROM absences;
ALTER TABLE member_reads ADD COLUMN version TEXT
