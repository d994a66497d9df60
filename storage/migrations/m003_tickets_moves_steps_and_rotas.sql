CREATE TABLE sizes (
    job TEXT PRIMARY KEY, search TEXT NOT NULL, rows INTEGER NOT NULL, shrunk_at TIME_TEXT
);
CREATE TABLE sla_rows (job TEXT PRIMARY KEY, query TEXT NOT NULL, rows JSON_TEXT NOT NULL);

-- A deadlines job now shares the set of its overdue job, and its own copy goes.
DELETE FROM tickets WHERE job IN (SELECT id FROM jobs WHERE kind = 'deadlines');
DELETE FROM assignees WHERE job IN (SELECT id FROM jobs WHERE kind = 'deadlines');
DELETE FROM backlogs WHERE job IN (SELECT id FROM jobs WHERE kind = 'deadlines');
ALTER TABLE backlogs ADD COLUMN lacking_since TIME_TEXT;
ALTER TABLE backlogs ADD COLUMN routed_by TEXT;
-- An empty `search` fits any, since the search of that read is not known.
INSERT INTO sizes SELECT job, '', open, (SELECT emptied_at FROM jobs WHERE id = job)
    FROM (SELECT job, open, max(day) FROM backlogs GROUP BY job);

CREATE TABLE old_tickets AS SELECT row_number() OVER () AS number, * FROM tickets;
DROP TABLE tickets;
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY, job TEXT NOT NULL, key TEXT NOT NULL,
    shown_key TEXT NOT NULL COLLATE NOCASE, source_id TEXT NOT NULL, assignee TEXT NOT NULL,
    route TEXT NOT NULL, verdict TEXT NOT NULL, runs_out_at TIME_TEXT, rank TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (job, key)
);
CREATE TABLE ticket_times (id INTEGER PRIMARY KEY, used TEXT NOT NULL);
INSERT INTO ticket_times SELECT number, json_array(used_seconds) FROM old_tickets;
INSERT INTO tickets SELECT
    number, t.job, t.key, t.key, '', assignee, route, verdict,
    CASE WHEN verdict = 'due_soon' AND is_timed THEN due_at END, printf('%08d', rank),
    json_object(
        'key', t.key, 'summary', summary, 'url', url, 'created_on', created_on,
        'created_at', coalesce(created_at, created_on || 'T12:00:00Z'),
        'assignee', json_object('id', a.id, 'name', a.name, 'email', a.email, 'login', a.login),
        'status', status, 'category', category, 'store', store, 'region', region,
        'priority', priority, 'details', json(details), 'route', route,
        'timings', json_array(json_object(
            'verdict', verdict, 'basis', nullif(basis, ''), 'due_at', due_at, 'due_on', due_on,
            'lead_days', lead_days, 'days_late', days_late, 'allowed', allowed_seconds,
            'paused', paused, 'pauses', json(pauses), 'problem', problem, 'start', created_at,
            'origin', json_object(
                'clock', CASE WHEN round_the_clock THEN '24x7' ELSE '' END,
                'history_skipped', history_skipped
            )
        ))
    )
    FROM old_tickets AS t JOIN assignees AS a ON a.job = t.job AND a.id = t.assignee;
DROP TABLE old_tickets;
CREATE INDEX tickets_by_shown_key ON tickets (job, shown_key);
CREATE INDEX tickets_by_assignee ON tickets (job, verdict, assignee, rank, route);
CREATE INDEX tickets_by_due_time ON tickets (job, assignee, runs_out_at, route)
    WHERE runs_out_at IS NOT NULL;

ALTER TABLE jobs DROP COLUMN emptied_at;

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
ALTER TABLE jobs ADD COLUMN unsure_since TIME_TEXT;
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
DROP TABLE absences;

ALTER TABLE leaves ADD COLUMN set_by TEXT NOT NULL DEFAULT '';

CREATE TABLE rotas (
    name TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    tried_at TIME_TEXT NOT NULL,
    error TEXT,
    read_at TIME_TEXT,
    shifts JSON_TEXT NOT NULL,
    flaws JSON_TEXT NOT NULL
)
