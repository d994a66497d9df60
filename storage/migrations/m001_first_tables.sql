CREATE TABLE jobs (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL DEFAULT '',
    channel_setting TEXT, channel TEXT, workspace_url TEXT,
    bots JSON_TEXT NOT NULL DEFAULT '[]',
    looked_at TIME_TEXT, looked_in TEXT, must_look INTEGER NOT NULL DEFAULT 1,
    floor TIME_TEXT, watermark TIME_TEXT, read_at TIME_TEXT, swept_at TIME_TEXT,
    gap_from TIME_TEXT, gap_to TIME_TEXT,
    paused_until TIME_TEXT, mailed_at TIME_TEXT,
    refreshed_at TIME_TEXT, refresh_error TEXT, emptied_at TIME_TEXT,
    unpinged JSON_TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, job TEXT NOT NULL, at TIME_TEXT NOT NULL,
    outcome TEXT NOT NULL, detail TEXT,
    counts JSON_TEXT NOT NULL DEFAULT '{}', warnings JSON_TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX runs_by_time ON runs (job, at);
CREATE INDEX runs_by_outcome ON runs (job, outcome);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY, job TEXT NOT NULL, key TEXT NOT NULL,
    marker TEXT NOT NULL, body JSON_TEXT, created_at TIME_TEXT NOT NULL,
    channel TEXT, parent_key TEXT, priority INTEGER NOT NULL, expires_at TIME_TEXT,
    oldest_at TIME_TEXT, state TEXT NOT NULL, plain INTEGER NOT NULL,
    bot TEXT, thread_ts TEXT, claimed_at TIME_TEXT, ended_at TIME_TEXT,
    ts TEXT, sent_at TIME_TEXT, error TEXT,
    UNIQUE (job, key)
);
CREATE INDEX outbox_by_turn ON outbox (job, state, priority, id);
CREATE INDEX outbox_by_activity ON outbox (job, state, oldest_at);
CREATE INDEX outbox_by_thread ON outbox (job, state, parent_key) WHERE parent_key IS NOT NULL;
CREATE INDEX outbox_by_age ON outbox (job, created_at);
CREATE TABLE channel_turns (channel TEXT PRIMARY KEY, free_at REAL NOT NULL);
CREATE TABLE covers (
    job TEXT NOT NULL, hash TEXT NOT NULL, message_key TEXT, at TIME_TEXT NOT NULL,
    PRIMARY KEY (job, hash)
) WITHOUT ROWID;

CREATE TABLE verdicts (
    job TEXT NOT NULL, activity_id TEXT NOT NULL, case_key TEXT NOT NULL,
    activity_type TEXT NOT NULL, created_at TIME_TEXT NOT NULL, case_status TEXT NOT NULL,
    owner TEXT NOT NULL, verdict TEXT NOT NULL, first_seen TIME_TEXT NOT NULL, message_key TEXT,
    PRIMARY KEY (job, activity_id)
) WITHOUT ROWID;
CREATE INDEX verdicts_by_case ON verdicts (job, case_key);
CREATE INDEX verdicts_by_age ON verdicts (job, created_at);
CREATE TABLE cases (
    job TEXT NOT NULL, case_key TEXT NOT NULL, owner TEXT NOT NULL, last_at TIME_TEXT NOT NULL,
    PRIMARY KEY (job, case_key)
) WITHOUT ROWID;
CREATE INDEX cases_by_age ON cases (job, last_at);
CREATE TABLE handovers (
    job TEXT NOT NULL, case_key TEXT NOT NULL, owner TEXT NOT NULL,
    at TIME_TEXT NOT NULL, ended_at TIME_TEXT,
    PRIMARY KEY (job, case_key, owner)
) WITHOUT ROWID;
CREATE INDEX handovers_by_end ON handovers (job, ended_at);
CREATE TABLE lags (
    job TEXT NOT NULL, seen_at TIME_TEXT NOT NULL, minutes INTEGER NOT NULL,
    activities INTEGER NOT NULL
);
CREATE INDEX lags_by_age ON lags (job, seen_at);
CREATE TABLE alerts (
    job TEXT NOT NULL, key TEXT NOT NULL, case_number TEXT NOT NULL, header TEXT NOT NULL,
    owner TEXT NOT NULL, handle TEXT, cover TEXT,
    led_at TIME_TEXT NOT NULL, activity_at TIME_TEXT NOT NULL,
    may_escalate INTEGER NOT NULL, answered INTEGER NOT NULL,
    PRIMARY KEY (job, key)
) WITHOUT ROWID;
CREATE INDEX alerts_by_age ON alerts (job, activity_at);
CREATE INDEX alerts_to_escalate ON alerts (job, led_at) WHERE may_escalate AND NOT answered;
CREATE TABLE takes (
    job TEXT NOT NULL, key TEXT NOT NULL, user TEXT NOT NULL, at TIME_TEXT NOT NULL,
    PRIMARY KEY (job, key)
) WITHOUT ROWID;

CREATE TABLE backlogs (
    job TEXT NOT NULL, day DATE_TEXT NOT NULL, read_at TIME_TEXT NOT NULL, since DATE_TEXT,
    open INTEGER NOT NULL, overdue INTEGER NOT NULL, by_calendar_days INTEGER NOT NULL,
    no_lead_time INTEGER NOT NULL, unreadable INTEGER NOT NULL,
    PRIMARY KEY (job, day)
) WITHOUT ROWID;
CREATE TABLE tickets (
    job TEXT NOT NULL, rank INTEGER NOT NULL, key TEXT NOT NULL COLLATE NOCASE,
    summary TEXT NOT NULL, url TEXT NOT NULL, created_on DATE_TEXT NOT NULL,
    assignee TEXT NOT NULL, status TEXT NOT NULL, category TEXT NOT NULL, store TEXT NOT NULL,
    region TEXT NOT NULL, verdict TEXT NOT NULL, lead_days INTEGER, due_on DATE_TEXT,
    days_late INTEGER NOT NULL,
    PRIMARY KEY (job, rank)
) WITHOUT ROWID;
CREATE INDEX tickets_by_assignee ON tickets (job, verdict, assignee);
CREATE TABLE assignees (
    job TEXT NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL, email TEXT NOT NULL,
    login TEXT NOT NULL,
    PRIMARY KEY (job, id)
) WITHOUT ROWID;
CREATE TABLE digests (
    job TEXT PRIMARY KEY, day DATE_TEXT NOT NULL, overdue JSON_TEXT
);

CREATE TABLE members (
    id TEXT PRIMARY KEY, username TEXT NOT NULL, real_name TEXT NOT NULL, email TEXT NOT NULL,
    deactivated INTEGER NOT NULL, is_bot INTEGER NOT NULL
);
CREATE TABLE member_reads (at TIME_TEXT NOT NULL);
CREATE TABLE usernames (user TEXT PRIMARY KEY, username TEXT NOT NULL);
CREATE TABLE absences (
    user TEXT PRIMARY KEY, username TEXT NOT NULL, cover TEXT NOT NULL, until TIME_TEXT NOT NULL
)
