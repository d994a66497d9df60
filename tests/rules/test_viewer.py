"""The rule of who sees what, asked directly."""

from datetime import timedelta

import pytest

from bot.kinds.viewer import Declined, User, Viewer, identify, not_a_member
from bot.slack.in_memory import InMemorySlack
from jobs.runtime.errors import Failure
from storage import absences, alerts
from storage.absences import Absence
from storage.alerts import Alert
from storage.files import open_state
from tests.team import ADMIN, ANN, BOB, DAY, LEAD, NOW, STRANGER, empty_state

MAIN, PUBLIC, PRIVATE, GONE = "C1", "C5", "C6", "#gone"
IN_MAIN, IN_PUBLIC, IN_PRIVATE, IN_BOTH = "UMAIN", "UPUBLIC", "UPRIVATE", "UBOTH"


class Workspace(InMemorySlack):
    """The job's own channel is private too, which hides nothing from its members."""

    def __init__(self):
        super().__init__()
        self.inside = {
            MAIN: {IN_MAIN, IN_BOTH},
            PUBLIC: {IN_PUBLIC},
            PRIVATE: {IN_PRIVATE, IN_BOTH},
        }
        self.asked = []

    def channel_id(self, setting):
        if setting == GONE:
            raise Failure("no such channel")
        return setting

    def is_private(self, channel):
        return channel != PUBLIC

    def channel_members(self, channel):
        self.asked.append(channel)
        if channel not in self.inside:
            raise Failure("no answer")
        return self.inside[channel]


class Desk:
    def __init__(self, team, state):
        self.team, self.state, self.slack = team, state, Workspace()
        self.set(route={"by": "region", "to": {"a": PUBLIC, "b": PRIVATE}}, leads=[LEAD])

    def set(self, table="jobs.cases", **values):
        self.team.set(table, **values)
        self.settings = self.team.settings()
        self.job, self.other = self.settings.job("cases"), self.settings.job("overdue")

    def viewer(self, user, channel="", name=""):
        return Viewer(self.settings, self.slack, self.state, User(user, name), channel, NOW)

    def cover(self, away, cover, until=NOW + DAY):
        absences.save(self.state, Absence(away, "", cover, until, None, away))

    def alert(self, age=DAY, **values):
        alerts.save(self.state.of("cases"), [Alert("k", NOW - age, NOW - age, **values)])


@pytest.fixture
def desk(team):
    team.state.touch(0o600)
    team.state.write_bytes(empty_state())
    with open_state(team.state) as state:
        yield Desk(team, state)


def refusal(ask, *arguments):
    with pytest.raises(Declined) as raised:
        ask(*arguments)
    assert raised.value.field == ""
    return str(raised.value)


CANNOT_CHECK = (
    "I cannot check that you are a member of the job's channel, so I cannot answer. "
    "Try again, or ask an admin to run `duebell check`."
)
ROUTES = [MAIN, PUBLIC, PRIVATE, None]  # None is a route that is not known


@pytest.mark.parametrize(
    ("user", "sees", "barred", "counts"),
    [
        (ADMIN, ROUTES, [], True),
        (LEAD, ROUTES, [], True),
        (IN_BOTH, ROUTES, [], True),
        (IN_MAIN, [MAIN, PUBLIC], [PRIVATE, None], True),
        (IN_PUBLIC, [PUBLIC], [PRIVATE, None], False),
        (IN_PRIVATE, [PRIVATE], [], False),
        (STRANGER, [], [PRIVATE, None], False),
    ],
)
def test_what_each_sees_of_the_work_of_others(desk, user, sees, barred, counts):
    viewer, job = desk.viewer(user), desk.job
    assert [each for each in ROUTES if viewer.may_see(job, each, ANN)] == sees
    assert [each for each in ROUTES if viewer.is_barred(job, each, ANN)] == barred
    assert viewer.visible_channels(job) == [each for each in sees if each]
    assert (viewer.sees_counts(job), viewer.sees_all(job)) == (counts, sees == ROUTES)


def test_an_owner_and_each_cover_see_that_work_wherever_it_is(desk):
    desk.cover(ANN, BOB)
    desk.cover(BOB, STRANGER)
    desk.cover(IN_MAIN, STRANGER, until=NOW - DAY)
    for viewer in map(desk.viewer, (ANN, BOB, STRANGER)):
        assert all(viewer.may_see(desk.job, each, ANN) for each in ROUTES)
        assert not any(viewer.is_barred(desk.job, each, ANN) for each in ROUTES)
        assert not viewer.may_see(desk.job, MAIN, IN_MAIN)
        assert not viewer.may_see(desk.job, MAIN, None)
    assert (desk.viewer(ANN).covered, desk.viewer(BOB).covered) == ([], [ANN])


def test_a_lead_leads_only_their_job(desk):
    assert [desk.viewer(each).leads(desk.other) for each in (LEAD, ADMIN)] == [False, True]


def test_work_in_a_channel_that_is_no_longer_routed_to(desk):
    desk.set(route=None)
    sees = [desk.viewer(e).may_see(desk.job, PRIVATE, ANN) for e in (IN_MAIN, IN_PRIVATE, IN_BOTH)]
    assert sees == [False, False, True]


def test_a_routed_channel_that_cannot_be_checked_hides_only_its_own_work(desk):
    desk.set(route={"by": "region", "to": {"a": GONE, "b": PRIVATE}})
    del desk.slack.inside[PRIVATE]
    assert desk.viewer(IN_BOTH).visible_channels(desk.job) == [MAIN]


def test_a_jobs_channel_that_cannot_be_checked_hides_only_that_job(desk):
    viewer, jobs = desk.viewer(IN_MAIN), [desk.other, desk.job]
    assert viewer.jobs_in_sight(jobs, viewer.sees_counts) == [desk.job]
    assert refusal(viewer.jobs_in_sight, [desk.other], viewer.sees_counts) == CANNOT_CHECK
    assert refusal(viewer.is_member, "C9") == CANNOT_CHECK
    desk.set(channel=GONE)
    assert refusal(desk.viewer(IN_MAIN).sees_counts, desk.job) == CANNOT_CHECK


def test_a_refusal_names_the_channels(desk):
    viewer, jobs = desk.viewer(STRANGER), [desk.job, desk.other, desk.job]
    assert viewer.jobs_in_sight(jobs, lambda job: True) == jobs
    text = "That is for members of the job's channel{}, and for Duebell's admins."
    assert refusal(viewer.jobs_in_sight, jobs, lambda job: False) == text.format(" (<#C1>, <#C2>)")
    assert str(not_a_member()) == text.format("")
    many = [desk.job.model_copy(update={"channel": f"#a&{n}"}) for n in range(6)]
    names = ", ".join(f"#a&amp;{n}" for n in range(5))
    assert str(not_a_member(*many)) == text.format(f" ({names} and 1 more)")
    assert Declined("Too late.", "until").field == "until"


def test_slack_is_asked_once_for_each_request(desk):
    viewer = desk.viewer(IN_MAIN)
    assert (viewer.is_member(MAIN), viewer.is_member(MAIN), desk.slack.asked) == (
        True,
        True,
        [MAIN],
    )
    desk.slack.inside[MAIN].clear()
    assert not desk.viewer(IN_MAIN).is_member(MAIN)


def test_the_channel_in_which_they_ask(desk):
    names = [GONE, MAIN, PUBLIC]
    found = [desk.viewer(ANN, each).asking_in(desk.job, names) for each in (PUBLIC, PRIVATE, "")]
    assert found == [PUBLIC, None, None]


def test_a_context_is_that_of_the_job_and_the_moment(desk):
    context = desk.viewer(ANN).context(desk.job)
    assert (context.settings, context.job, context.now) == (desk.settings, desk.job, NOW)
    assert context.state.job == "cases"


def test_who_may_own_work(desk):
    assert [desk.viewer(each).may_own(desk.job) for each in (ANN, STRANGER)] == [True, False]
    desk.cover("UUNLISTED", STRANGER)
    assert desk.viewer(STRANGER).may_own(desk.job)


@pytest.mark.parametrize(
    "values", [{"handle": STRANGER}, {"holder": STRANGER, "status": "snoozed"}]
)
def test_whoever_has_an_alert_may_own_work_until_retention_ends(desk, values):
    desk.alert(**values)
    assert [desk.viewer(each).may_own(desk.job) for each in (STRANGER, IN_MAIN)] == [True, False]
    assert not desk.viewer(STRANGER).may_own(desk.other)
    desk.alert(desk.settings.retention_of(desk.job) + timedelta(days=1), **values)
    assert not desk.viewer(STRANGER).may_own(desk.job)


def test_an_assignee_who_is_matched_by_email_may_own_work(desk):
    desk.team.tickets(1, "Someone", email="stranger@example.com")
    desk.team.run("overdue")
    assert [desk.viewer(each).may_own(desk.other) for each in (STRANGER, IN_MAIN)] == [True, False]


def test_a_username_counts_only_where_the_settings_and_the_people_file_allow(desk):
    def identified(user, name=""):
        return identify(desk.settings, desk.state, User(user, name), NOW)

    assert identified(STRANGER, "sam") == User(STRANGER)
    desk.set("slack", mentions="username")
    assert identified(STRANGER, "sam") == identified(STRANGER) == User(STRANGER, "sam")
    assert identified(ANN, "bob") == User(ANN)
    assert (User(ANN, "Sam").handles, User(ANN).handles) == ({ANN, "sam"}, {ANN})
    assert desk.viewer(STRANGER, name="Sam").may_see(desk.job, PRIVATE, "sam")
