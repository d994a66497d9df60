import pytest

from jobs.people.directory import Directory, load_directory
from jobs.people.people_file import Person
from jobs.people.roster import Match, Roster
from jobs.runtime.errors import Failure
from storage import members
from storage.absences import Absence
from storage.files import open_state
from storage.members import Member
from storage.tickets import Assignee
from tests.team import ANN, BOB, CY, DAY, NOW

MEMBERS = [
    Member(ANN, "ann", "Ann in Slack", "ann@example.com"),
    Member(BOB, "bob", "Bob in Slack", "bob@example.com"),
    Member(CY, "cy", "Cy in Slack", "cy@example.com"),
    Member("UGONE", "gone", "", "gone@example.com", deactivated=True),
]
PEOPLE = [
    Person("AKIM", ANN, display_name="Ann Kim", email="kim@crm.test", team="retail"),
    Person("Bob Ray", email="bob@example.com"),
]


def roster(*away, people=PEOPLE, mode="directory"):
    leaves = [Absence(user, user[1:].lower(), cover, NOW + DAY) for user, cover in away]
    return Roster(people, Directory(MEMBERS if mode == "directory" else ()), leaves, mode)


@pytest.mark.parametrize(
    ("text", "match"),
    [
        (" ", Match("")),
        ("akim", Match("Ann Kim", ANN)),
        ("KIM@crm.test", Match("Ann Kim", ANN)),
        ("ann@example.com", Match("Ann Kim", ANN)),
        (ANN, Match("Ann Kim", ANN)),
        (f"<@{BOB}|bob>", Match("Bob Ray", BOB)),
        ("Bob@example.com", Match("Bob Ray", BOB)),
        ("cy@example.com", Match("Cy in Slack", CY)),
        ("U0JOINED123", Match("U0JOINED123", "U0JOINED123")),
        ("UGONE", Match("gone", "UGONE", "deactivated in Slack")),
        ("no@example.com", Match("no@example.com", reason="no Slack member fits the email")),
        ("WILLIAMSON", Match("WILLIAMSON", reason="not in the people file")),
        ("S0123456789", Match("S0123456789", reason="not in the people file")),
        ("Cy in Slack", Match("Cy in Slack", reason="not in the people file")),
    ],
)
def test_an_owner_is_a_name_an_email_or_a_member_id(text, match):
    assert roster().anyone(text) == match


def test_an_email_or_an_id_needs_no_people_file():
    bare = roster(people=[])
    assert bare.anyone("ann@example.com") == bare.anyone(ANN) == Match("Ann in Slack", ANN)


def test_a_known_handle_gets_todays_cover():
    assert roster((ANN, BOB), (BOB, CY)).member(ANN) == Match("Ann Kim", ANN, cover=CY)
    assert roster((BOB, CY), mode="username").member("bob") == Match("Bob Ray", "bob", cover=CY)


@pytest.mark.parametrize(
    ("away", "pinged", "is_away"),
    [
        ([], ANN, False),
        ([(ANN, BOB)], BOB, False),
        ([(ANN, "")], ANN, True),
        ([(ANN, BOB), (BOB, "")], BOB, True),
        ([(ANN, "UGONE")], ANN, True),
    ],
)
def test_a_ping_that_ends_at_someone_on_leave_is_marked(away, pinged, is_away):
    match = roster(*away).owner("AKIM")
    assert (match.pinged, match.away) == (pinged, is_away)


def test_a_cover_covers_everyone_up_the_chain():
    away = [(ANN, BOB), (BOB, CY)]
    assert [roster(*away).covered_by(user) for user in (ANN, BOB, CY)] == [[], [ANN], [ANN, BOB]]
    assert roster(*away, mode="username").covered_by(BOB) == [ANN, "ann"]


@pytest.mark.parametrize(
    ("listed", "name", "is_near"),
    [
        ("José Núñez", "Jose Nunez", True),
        ("Søren Li", "Soren Li", True),
        ("Ana Kim", "Kim, Ana", True),
        ("김민수", "김 민수", True),
        ("John Smith", "Jon Smith", True),
        ("John Smith", "Jhon Smith", True),
        ("Katherine Johnson", "Kathrine Jonson", True),
        ("Ana Kim", "ana  kim", False),
        ("Analyst 002", "Analyst 001", False),
        ("Analyst B", "Analyst A", False),
        ("김민수", "김민주", False),
        ("Ann", "Ana", False),
        ("John Smith", "Jane Smith", False),
    ],
)
def test_a_near_miss_is_another_spelling_and_not_another_person(listed, name, is_near):
    found = roster(people=[*PEOPLE, Person(listed)]).near_miss(name)
    assert found == (listed if is_near else None)


def test_a_team_is_its_folded_names():
    assert roster().team("jobs.a", "Retail") == {"akim"}
    assert roster().team("jobs.a", None) == {"akim", "bob ray"}
    with pytest.raises(Failure, match=r"jobs\.a\.team: .*its teams: retail"):
        roster().team("jobs.a", "trade")


def test_the_member_list_is_indexed_once_for_each_read(tmp_path):
    with open_state(tmp_path / "state.db") as state:
        members.replace(state, MEMBERS, NOW)
        assert load_directory(state) is load_directory(state)
        members.replace(state, MEMBERS[:1], NOW)
        assert list(load_directory(state).by_id) == [ANN]


@pytest.mark.parametrize("mode", ["directory", "username"])
@pytest.mark.parametrize(
    ("row", "matched"),
    [
        (Person("Someone Else", ANN), False),
        (Person("Ann Kim", email="ann@example.com"), False),
        (Person("AKIM", ANN, display_name="Ann Lee"), True),
        (Person("Bob Ray", BOB, email="ann@example.com"), True),
    ],
)
def test_a_username_never_overrides_what_the_people_file_says_of_a_member(mode, row, matched):
    directory = Directory([Member(ANN, "ann")] if mode == "directory" else ())
    match = Roster([row], directory, [], mode, {"ann": ANN}).assignee(
        Assignee("1", "Ann Lee", "ann@vendor.test")
    )
    assert (bool(match.handle), row.name in match.reason) == (matched, not matched)
