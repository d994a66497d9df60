"""The keys that hold a piece of text, for someone who has typed only a part of one."""

from storage.state import JobState

MOST = 30


def of_alerts(state: JobState, text: str) -> list[str]:
    return _holding(state, "alerts", "case_number", text)


def of_cases(state: JobState, text: str) -> list[str]:
    return _holding(state, "verdicts INDEXED BY verdicts_by_case", "case_key", text)


def of_tickets(state: JobState, text: str) -> list[str]:
    return _holding(state, "tickets INDEXED BY tickets_by_shown_key", "shown_key", text)


def _holding(state: JobState, table: str, column: str, text: str) -> list[str]:
    """Return the shortest such keys, which are the nearest, in any letter case."""
    sql = f"""SELECT DISTINCT {column} FROM {table} WHERE job = ? AND instr(lower({column}), ?)
        ORDER BY length({column}), 1 LIMIT {MOST}"""
    return [key for (key,) in state.rows(sql, (state.job, text.lower()))]
