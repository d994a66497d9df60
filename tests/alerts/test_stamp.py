"""The stamp that carries an alert's life through Slack."""

import random
from dataclasses import make_dataclass, replace
from datetime import UTC, datetime

import pytest

from bot.alerts import stamp
from bot.alerts.stamp import FIELDS, Choice, Flag, Hash, Key, Number, Text, Time
from bot.alerts.subjects import Subject, described
from bot.delivery.marker import BLOCK_ID_LIMIT
from jobs.alerts import keys
from storage import alerts
from storage.alerts import Alert, Owed, Status
from tests.team import DAY, HOUR, MINUTE, NOW

THEN = NOW - HOUR
BLANK = Alert("", NOW, NOW)
FULL = Alert(
    "0123456789abcdef", THEN, THEN, about="about-hash", identity="ident-hash",
    owner_hash="owner-hash", handle="UANN", status="snoozed", holder="UBOB", since=THEN, until=NOW,
    waited=60, round=2, round_at=THEN, escalated=True, handed_over=True, owed="s", pings=3, stage=1,
    paused=True, missing_since=NOW - MINUTE, content_hash="what-shows", version=5, warning="75%",
)  # fmt: skip
WRITTEN = (
    "life2:02:3j___:04ZHMU9gytlxVOiM0xVOiM0about-hashowner-hash"
    "what-shows4UANN4UBOB23000500020003010000yxVOiM0xVOjEGxVOiM0xVOjDKident-hash375%"
)
LIFE1 = (
    "life1:2:0123456789abcdef:about-hash:owner-hash:snoozed:s:what-shows:UANN:UBOB:5:2:3:1:60:"
    "0:1:1:1:1:1741737600:1741737600:1741737600:1741741200:1741737600:1741741140"
)
# The format keeps room for these.
RESERVED = {"a_number": Number(2), "a_flag": Flag()}


def read(block_id):
    return stamp.stamp_in({"blocks": [{}, {"block_id": block_id}]})


def longest(field_type):
    match field_type:
        case Text(longest=length) | Hash(length=length):
            return "x" * length
        case Choice(values=values):
            return values[-1]
    return {Key: "f" * 16, Number: 10**12, Time: NOW, Flag: True}[type(field_type)]


def with_fields(alert, types, **values):
    """The alert as a later release would hold it."""
    later = make_dataclass(
        "Later", [(name, object, None) for name in types], bases=(Alert,), frozen=True
    )
    return later(**{name: getattr(alert, name) for name in FIELDS} | values)


def test_the_stamp_is_a_stored_format():
    assert stamp.stamp_of(FULL, 2) == WRITTEN
    known = read(f"{WRITTEN}:status")
    assert (known.replies, known.onto(BLANK)) == (2, FULL)
    assert not known.is_news_to(stamp.offered(FULL))


def test_absent_fields_take_their_defaults():
    known = read("life2:00:7:04ZHMU9gytlxVOjEGxVOjEG")
    assert known.onto(FULL) == Alert(FULL.key, NOW, NOW, identity=FULL.identity)


def test_fields_of_a_later_release_are_ignored():
    later = with_fields(FULL, RESERVED, **{name: longest(t) for name, t in RESERVED.items()})
    packed = stamp.pack(later, FIELDS | RESERVED)
    assert read(f"life2:00:{packed}").onto(BLANK) == FULL
    assert stamp.unpack(packed, FIELDS | RESERVED)["a_number"] == 64**2 - 1


def test_the_longest_stamp_fits_in_a_block_id_with_room_for_what_is_reserved():
    types = FIELDS | RESERVED
    values = {name: longest(field_type) for name, field_type in types.items()}
    packed = stamp.pack(with_fields(BLANK, RESERVED, **values | {"owner_knows": False}), types)
    assert stamp.unpack(packed, types).keys() == types.keys()
    frame = len(stamp.stamp_of(FULL, 10**6)) - len(stamp.pack(FULL)) + len(":status")
    assert frame + len(packed) <= BLOCK_ID_LIMIT


def test_any_mix_of_fields_is_read_back():
    chance = random.Random(1)
    for _ in range(300):
        values = {name: getattr(FULL, name) for name in FIELDS if chance.random() < 0.5}
        values |= {
            "status": chance.choice(list(Status)),
            "owed": chance.choice(list(Owed)),
            "waited": chance.choice([None, 0, chance.randrange(10**9)]),
            "owner_knows": chance.random() < 0.5,
            "may_escalate": chance.random() < 0.5,
            "handle": chance.choice([None, "ann.lee-1"]),
            "led_at": NOW - chance.randrange(700_000) * DAY,
        }
        alert = replace(Alert(f"{chance.getrandbits(64):016x}", NOW, NOW), **values)
        assert read(stamp.stamp_of(alert)).onto(BLANK) == alert


def test_every_digit_of_a_number_is_read_back():
    for version in range(130):
        assert read(stamp.stamp_of(replace(FULL, version=version))).version == version


def test_a_value_that_is_too_long_harms_no_other():
    known = read(stamp.stamp_of(replace(FULL, handle="u" * 80, waited=10**12)))
    assert known.onto(BLANK) == replace(FULL, handle=None, waited=64**5 - 1)


def test_a_stamp_of_version_0_2_is_read_and_known_by_the_hash_that_its_state_remembers():
    known = read(f"{LIFE1}:status")
    assert (known.replies, known.onto(BLANK)) == (2, replace(FULL, identity="", warning=""))
    assert known.onto(FULL).identity == FULL.identity
    assert known.is_news_to(FULL)
    assert not known.is_news_to(replace(FULL, stamps={"zBKvHgkHQD": 5}))


@pytest.mark.parametrize(
    "text",
    [
        "life1:",
        "life1:0:a1",
        "life1:x" + ":" * 24,
        "life2:0",
        "life2:00::",
        "life2:00:!:",
        "life3:",
    ],
)
def test_a_stamp_that_cannot_be_read_is_ignored(text):
    assert read(text) is None


def test_a_stamp_that_is_cut_short_is_ignored():
    assert [length for length in range(len(WRITTEN)) if read(WRITTEN[:length])] == []


def test_times_that_a_wrong_clock_stamped_are_not_waited_for():
    far = NOW + 365_000 * DAY
    fields = read(stamp.stamp_of(replace(FULL, round_at=far, until=far))).fields
    assert max(fields["round_at"], fields["until"]) <= datetime.now(UTC)


def test_an_alert_is_found_by_the_sources_own_id_whatever_its_subject_is_called(team, state):
    job = team.settings().job("cases")
    alert = described(job, Alert("a1", NOW, NOW), Subject("BTS-1", None, id="10001"))
    alert = described(job, alert, Subject("OPS-7", None))
    other = described(job, Alert("a2", NOW, NOW), Subject("BTS-2", None))
    alerts.save(state.of("cases"), [alert, other])
    alerts.save(state.of("another"), [replace(alert, key="a3")])
    assert alerts.identified(state.of("cases"), [keys.identity_hash("10001"), ""]) == [alert]
