import pytest

from tests.doubles.jira import issue, move
from tests.sources.jira_reading import reading
from tests.team import DAY, HOUR, MINUTE, NOW

START = NOW - 9 * DAY
WAITING, WORKING = "Waiting for customer", "In Progress"
CHANGES = [(START + HOUR, WAITING), (START + DAY, WORKING), (START + 2 * DAY, WAITING)]
HISTORY = [(START, "Open"), *CHANGES]


@pytest.fixture(params=["data center", "cloud"])
def read(request):
    with reading(cloud=request.param == "cloud") as each:
        yield each


@pytest.fixture
def cloud():
    with reading(cloud=True) as each:
        yield each


@pytest.mark.parametrize("announced", [True, False])
def test_a_history_starts_with_the_status_at_creation(read, announced):
    read.jira.page_cap = 1
    read.jira.add(START, changes=CHANGES)
    read.jira.add(START, status=WAITING)
    tickets = read.tickets(history=announced)
    searches = len(read.calls("search"))
    assert read.histories(tickets) == {"BTS-1": HISTORY, "BTS-2": [(START, WAITING)]}
    assert read.report.warnings == []
    assert (len(read.calls("search")) == searches) == (announced or read.jira.cloud)


def test_a_renamed_status_has_todays_name_throughout(read):
    read.jira.add(START, changes=CHANGES[:2])
    read.jira.rename_status(WAITING, "고객 대기")
    assert [status for _, status in read.histories()["BTS-1"]] == ["Open", "고객 대기", WORKING]
    assert {"고객 대기", WAITING} & read.source.statuses(NOW) == {"고객 대기"}


def test_a_long_history_is_whole_and_other_fields_are_ignored(read):
    changes = [(START + n * MINUTE, (WORKING, WAITING)[n % 2]) for n in range(1, 121)]
    lookalike = {"field": "status", "fieldtype": "custom", "fieldId": "customfield_1", "to": "9"}
    read.jira.add(START, changes=changes)["histories"][5]["items"].append(lookalike)
    assert read.histories() == {"BTS-1": [(START, "Open"), *changes]}


def test_changes_in_one_instant_go_by_id_and_none_precedes_creation(read):
    made = read.jira.add(START, changes=[(START - HOUR, WAITING), (START - HOUR, WORKING)])
    made["histories"][0]["id"], made["histories"][1]["id"] = "99", "100"
    assert read.histories() == {"BTS-1": [(START, "Open"), (START, WAITING), (START, WORKING)]}


def test_a_transition_that_was_logged_twice_is_no_gap(read):
    histories = read.jira.add(START, changes=CHANGES[:1])["histories"]
    histories.append(histories[0] | {"id": "999999"})
    assert read.histories()["BTS-1"][-1] == CHANGES[0]


@pytest.mark.parametrize("lost", [[1], [2], [0, 1, 2]], ids=["middle", "last", "all"])
def test_a_history_with_a_part_missing_is_left_out(read, lost):
    broken = read.jira.add(START, changes=CHANGES)
    read.jira.add(START, changes=CHANGES)
    read.jira.withheld_changes = {broken["histories"][n]["id"] for n in lost}
    assert read.histories() == {"BTS-2": HISTORY}
    assert "no whole status history for 1 ticket (BTS-1)" in read.report.warnings[0]


def test_an_unreadable_or_deleted_ticket_affects_only_itself(read):
    for _ in range(3):
        read.jira.add(START, changes=CHANGES)
    read.jira.issues[0]["histories"][1]["created"] = "0001-01-01T00:00:00.000+0000"
    tickets = read.tickets(history=read.jira.cloud)
    del read.jira.issues[1]
    assert read.histories(tickets) == {"BTS-3": HISTORY}


def test_a_ticket_that_moves_meanwhile_keeps_the_history_that_it_was_read_with(read):
    moving = read.jira.add(START, changes=CHANGES)
    tickets = read.tickets()
    move(moving, NOW, "Done")
    assert (read.histories(tickets), read.report.warnings) == ({"BTS-1": HISTORY}, [])


@pytest.mark.parametrize("as_text", [True, False])
def test_cloud_joins_an_issue_that_spans_pages(cloud, as_text):
    cloud.jira.changelog_page_cap, cloud.jira.changelog_times_as_text = 2, as_text
    keys = [cloud.jira.add(START, changes=CHANGES)["key"] for _ in range(3)]
    assert cloud.histories() == dict.fromkeys(keys, HISTORY)
    assert (len(cloud.calls("changelog")), len(cloud.calls("issue/bulkfetch"))) == (5, 1)


def test_cloud_is_asked_for_a_thousand_histories_at_a_time(cloud):
    cloud.jira.issues = [issue(n, START, cloud=True) for n in range(1001)]
    assert len(cloud.histories()) == 1001
    assert sorted(len(body["issueIdsOrKeys"]) for body in cloud.calls("changelog")) == [1, 1000]


@pytest.mark.parametrize("fault", ["empty_page", "repeat_token"])
def test_cloud_is_asked_in_another_way_when_the_bulk_changelog_fails(cloud, fault):
    cloud.jira.add(START, changes=CHANGES)
    cloud.jira.add(START, changes=[(NOW + n * HOUR, (WORKING, WAITING)[n % 2]) for n in range(41)])
    cloud.jira.fail("changelog", fault, times=None)
    assert cloud.histories() == {"BTS-1": HISTORY}  # the other is too long for that way


def test_an_imported_ticket_that_never_moved_has_a_history(cloud):
    cloud.jira.add(START, fields={"statuscategorychangedate": "2025-03-11T00:00:00.000+0000"})
    assert cloud.histories() == {"BTS-1": [(START, "Open")]}
