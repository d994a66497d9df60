"""Settings that are edited between a read and the next."""

import pytest

from tests.digest.conftest import Asking
from tests.team import ANN, HOUR, MINUTE, NOW

TERMS = "SELECT *, NULL AS region FROM terms"
EDITS = {
    "no timer": {"timers": None},
    "another timer": {"timers": {"answer": {"start": "promised", "default_target": "9h"}}},
    "match": {"sla": {"source": "warehouse", "query": TERMS, "match": "region"}},
    "show": {"show": "region"},
    "calendar": {"calendar": {"hours": "09:00-18:00"}},
    "closed_status": {"closed_status": []},
    "pause_on": {
        "pause_on": "Waiting",
        "history": {"source": "warehouse", "query": "SELECT * FROM history"},
    },
}


@pytest.mark.parametrize("edit", EDITS)
def test_what_is_remembered_still_answers_and_nothing_is_told_again(watched, edit):
    watched.set(timers={"reply": {"stop": "replied_at", "default_target": "15m"}})
    watched.add(2, promised=NOW - HOUR)
    assert watched.run() == [[ANN]] * 4
    watched.set(**EDITS[edit])
    watched.break_down("work", "DELETE FROM work WHERE key = 'BTS-2'")
    for minutes in (1, 3):
        asking = Asking(watched.team)
        assert "BTS-2" in asking.say("me", at=NOW + minutes * MINUTE)
        assert "30 min" in asking.why("BTS-2")
        assert watched.run(minutes + 1) == []
    watched.mend()
    assert watched.run(5) == []
