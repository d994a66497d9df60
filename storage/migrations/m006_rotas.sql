CREATE TABLE rotas (
    name TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    tried_at TIME_TEXT NOT NULL,
    error TEXT,
    read_at TIME_TEXT,
    shifts JSON_TEXT NOT NULL,
    flaws JSON_TEXT NOT NULL
)
