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
            'paused', paused, 'is_timed', is_timed, 'pauses', json(pauses), 'problem', problem,
            'start', created_at, 'clock', CASE WHEN round_the_clock THEN '24x7' ELSE '' END,
            'history_skipped', history_skipped
        ))
    )
    FROM old_tickets AS t JOIN assignees AS a ON a.job = t.job AND a.id = t.assignee;
DROP TABLE old_tickets;
CREATE INDEX tickets_by_shown_key ON tickets (job, shown_key);
CREATE INDEX tickets_by_assignee ON tickets (job, verdict, assignee, rank, route);
CREATE INDEX tickets_by_due_time ON tickets (job, assignee, runs_out_at, route)
    WHERE runs_out_at IS NOT NULL;


ALTER TABLE jobs DROP COLUMN emptied_at;
