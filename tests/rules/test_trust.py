"""When a loss is confirmed, and when a read is too small to be believed."""

from datetime import timedelta

import pytest

from jobs.tickets.trust import Trust, confirming_read_at, weigh
from storage import backlog
from storage.backlog import Size
from tests.team import HOUR, MINUTE, NOW

WAIT, SECOND = 5 * MINUTE, timedelta(seconds=1)


@pytest.fixture
def state(state):
    return state.of("job")


def test_a_loss_is_confirmed_by_a_later_read_that_may_be_a_little_early():
    since = None, NOW + HOUR, NOW - 293 * SECOND, NOW - 294 * SECOND
    assert [Trust(NOW, WAIT).confirms(each) for each in since] == [False, False, False, True]
    assert [Trust(NOW, timedelta()).confirms(each) for each in since] == [True] * 4
    assert not Trust(NOW, WAIT, shrunk_at=NOW).confirms(NOW - HOUR)


@pytest.mark.parametrize(
    ("before", "rows", "no_loss", "is_shrunk"),
    [
        (50, 24, 0, True),
        (50, 25, 0, False),
        (49, 0, 0, False),
        (50, 4, 20, True),
        (50, 5, 20, False),
    ],
)
def test_under_half_of_a_sizeable_read_is_not_believed(state, before, rows, no_loss, is_shrunk):
    assert weigh(state, "q", before, NOW - HOUR, WAIT) == Trust(NOW - HOUR, WAIT, before, before)
    expected = (before, NOW) if is_shrunk else (rows, None)
    trust = weigh(state, "q", rows, NOW, WAIT, no_loss=no_loss)
    assert trust == Trust(NOW, WAIT, rows + no_loss, *expected)


def test_it_is_believed_an_hour_after_the_first_such_read(state):
    def shrunk_at(rows, minutes):
        return weigh(state, "q", rows, NOW + minutes * MINUTE, WAIT).shrunk_at

    assert [shrunk_at(2000, -5), shrunk_at(5, 9), shrunk_at(5, 0)] == [None, NOW + 9 * MINUTE, NOW]
    assert confirming_read_at(state, None, WAIT) == NOW + HOUR
    assert [shrunk_at(5, 58), shrunk_at(5, 59), shrunk_at(5, 60)] == [NOW, None, None]
    assert [confirming_read_at(state, e, WAIT) for e in (None, NOW)] == [None, NOW + WAIT]


def test_sizes_are_compared_within_one_search_or_with_one_that_is_not_known(state):
    backlog.save_size(state, Size("", 2000))
    trust = weigh(state, "q", 5, NOW, WAIT)
    assert trust.warning("jobs.j") == (
        "jobs.j: the source shows 5 of the 2,000 rows that it had, so the rest are not taken to be "
        "gone. Check the source; if that lasts for an hour, it is believed"
    )
    assert weigh(state, "another", 5, NOW, WAIT).shrunk_at is None
