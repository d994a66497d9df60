"""The settings file is edited while `serve` runs."""

import json
import threading
from datetime import timedelta

import pytest

from bot.service.settings_file import SettingsFile
from jobs.settings.load import state_named_in
from tests.doubles.waiting import wait_for
from tests.serve.people import say
from tests.serve.serving import PATIENCE, Served
from tests.serve.test_serving import EVERY_SECOND, on_the_wall_clock
from tests.team import ADMIN, ANN, CASES, HOUR, OVERDUE

KEPT = "keeps the old ones"


def settled(file):
    return [file.reload(), file.reload(), file.reload()] == [False, True, False]


def test_a_file_is_taken_up_once_it_has_stopped_changing(team):
    file, whole = SettingsFile(team.config), team.config.read_text()
    assert not file.reload()
    team.write("duebell.toml", whole.partition("jobs =")[0])  # as far as an editor has come
    assert not file.reload()
    team.set(retention="30d")
    assert settled(file)
    assert (file.settings.retention, len(file.settings.jobs)) == (timedelta(days=30), 2)


@pytest.mark.parametrize("mistake", ["retention = 'soon'\n", "[jobs\n", "\udcff"])
def test_wrong_settings_leave_the_old_ones_and_status_says_so(team, mistake):
    team.set(state="elsewhere.db" if mistake.isascii() else "duebell.db")
    file, right = SettingsFile(team.config), team.config.read_text()
    old = file.settings
    team.write("duebell.toml", (right + mistake).encode(errors="surrogateescape"))
    assert [file.reload(), file.reload(), file.settings is old] == [False, False, True]
    status = team.cli("status")
    assert (status.exit_code, KEPT in status.stderr, "duebell.toml" in status.stderr) == (2, 1, 1)

    team.write("duebell.toml", right)
    assert settled(file)
    assert json.loads(team.cli("status", "--json").stdout)["settings_trouble"] is None


def test_a_line_of_a_query_is_not_taken_for_the_path_of_the_state(team):
    team.write("duebell.toml", "[jobs.x]\nquery = '''SELECT * FROM t WHERE\nstate = 'open'\n'''")
    assert state_named_in(team.config) == team.state.resolve()


def test_a_file_that_is_gone_leaves_the_old_settings(team):
    file = SettingsFile(team.config)
    team.config.unlink()
    assert [file.reload(), file.reload(), len(file.settings.jobs)] == [False, False, 2]
    assert KEPT in team.cli("status").stderr


def test_a_setting_that_needs_a_restart_is_named_and_the_others_are_taken_up(team):
    file = SettingsFile(team.config)
    team.set(state="new.db", monitoring={"port": 9}, retention="30d")
    assert settled(file)
    assert (file.settings.state, file.settings.monitoring) == (team.state, None)
    assert file.settings.retention == timedelta(days=30)
    restart = "to take up the change of state and monitoring"
    assert restart in team.cli("status").stdout

    team.set(state=None)
    assert settled(file)
    assert "change of monitoring" in say(team, "/alerts status", ADMIN)


@pytest.mark.processes
def test_serve_follows_its_settings_and_a_run_ends_on_those_it_began_with(team, slack):
    now, posting, carry_on = on_the_wall_clock(team), threading.Event(), threading.Event()
    team.set("slack", timeout="60s")
    first = team.new_cases(2, now - HOUR)
    slack.on("chat.postMessage", lambda: (posting.set() or carry_on.wait(PATIENCE)) and None)
    with Served(team) as served:
        team.set("jobs.cases", schedule="whenever")
        wait_for(lambda: KEPT in team.output, PATIENCE)
        assert "jobs.cases.schedule" in served.say("/alerts status", ADMIN)
        assert f"{KEPT}.\n" in served.say("/alerts status")
        served.ask("/alerts run cases", ADMIN)
        assert posting.wait(PATIENCE)

        team.set("slack", admins=[ANN])
        team.set("jobs.cases", schedule=EVERY_SECOND, channel=OVERDUE)
        wait_for(lambda: "the settings have changed" in team.output, PATIENCE)
        assert KEPT not in served.say("/alerts status")
        assert "is paused" in served.say("/alerts pause overdue 1h", ANN)
        carry_on.set()
        wait_for(lambda: team.alerted_cases() == first, PATIENCE)
        team.new_cases(1, now - HOUR)
        wait_for(lambda: len(team.alerts()) == 3, PATIENCE)

    assert (team.output.count(KEPT), slack.messages()[0]["channel"]) == (1, CASES)
    assert slack.messages()[-1]["channel"] == OVERDUE
