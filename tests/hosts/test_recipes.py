"""The recipes for hosts that wipe their disk, run as docs/deployment.md gives them."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from storage.files import QUICKLY_VERIFIED_BYTES, open_state, verify_if_due
from storage.locks import DatedFile
from storage.state import StateError
from tests.doubles.slack import pinged
from tests.doubles.waiting import wait_for
from tests.project.test_manifest import ROOT
from tests.serve.serving import NEVER, PATIENCE, Served
from tests.team import ADMIN, BOB, CASES, DAY, HOUR, NOW


def recipe(start):
    page = (ROOT / "docs/deployment.md").read_text()
    (found,) = re.findall(rf"```\w+\n({re.escape(start)}.*?)```", page, re.DOTALL)
    return found


def environment(team, *folders, **more):
    """With `duebell` on the path, as this checkout has it."""
    (programs := team.folder / "bin").mkdir(exist_ok=True)
    team.write("bin/duebell", f'#!/bin/sh\nexec "{sys.executable}" -m bot "$@"\n').chmod(0o755)
    path = os.pathsep.join(map(str, [programs, *folders, os.environ["PATH"]]))
    return os.environ | team.env | {"PATH": path, "PYTHONPATH": str(ROOT)} | more


def wipe_the_disk(team):
    team.wipe_state()
    for folder in team.folder.glob("*duebell.db?*"):
        shutil.rmtree(folder)


class Worker(Served):
    """The Procfile's worker, in a process group of its own."""

    def __init__(self, team):
        super().__init__(team)
        self.replica = f"file://{team.folder}/bucket"
        programs = Path(os.environ["LITESTREAM_HOME"]) / "bin"
        self.litestream = programs / "litestream"
        self.env = environment(team, programs, REPLICA_URL=self.replica)

    @contextmanager
    def running(self):
        command = ["sh", "-c", recipe("worker:").removeprefix("worker:")]
        with (self.team.folder / "output.log").open("ab") as output:
            process = subprocess.Popen(
                command,
                cwd=self.team.folder,
                env=self.env,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            self.slack.wait_connected(PATIENCE)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self.slack.drop_socket()
            print(self.team.output)

    def has_replicated(self, sql):
        copy = self.team.folder / "peek.db"
        copy.unlink(missing_ok=True)
        subprocess.run([self.litestream, "restore", "-o", copy, self.replica], capture_output=True)
        with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as state:
            return state.execute(sql).fetchall()
        return None


@pytest.fixture
def worker(team):
    team.work_every_day()
    team.set("jobs.cases", schedule=NEVER)
    team.set("jobs.overdue", schedule="off", refresh="off")
    return Worker(team)


@pytest.mark.litestream
def test_litestream_brings_everything_back_after_a_kill_and_a_wiped_disk(team, slack, worker):
    now = datetime.now(UTC)
    team.tickets(3, at=now - 9 * DAY)
    with worker.running():
        for day in (now - 2 * DAY, now - DAY):
            assert team.run("overdue", day).outcome == "ok"
        worker.new_alert("T-1")
        worker.ask(f"/alerts away 3d <@{BOB}>")
        worker.ask("/alerts pause overdue 2h", ADMIN)
        paused_until = team.status("overdue")["paused_until"]
        wait_for(lambda: worker.has_replicated("SELECT 1 FROM jobs WHERE paused_until"), PATIENCE)
    wipe_the_disk(team)
    # Only the state can now tell that this alert was sent.
    slack.delete(CASES, slack.messages(CASES)[0]["ts"])

    with worker.running():
        assert team.status("overdue")["paused_until"] == paused_until is not None
        assert pinged(worker.new_alert("T-2")) == {BOB}
        worker.ask("/overdue trend")
        worker.wait_until_sent("overdue")

    assert team.alerted_cases() == ["T-2"]
    (chart,) = [block["chart"] for block in slack.messages()[-1]["blocks"] if "chart" in block]
    assert [point["value"] for point in chart["series"][0]["data"]] == [3, 3]


@pytest.mark.litestream
def test_a_replica_that_is_behind_slack_repeats_nothing(team, worker):
    with worker.running() as litestream:
        worker.new_alert("T-1")
        wait_for(lambda: worker.has_replicated("SELECT 1 FROM runs WHERE outcome = 'ok'"), PATIENCE)
        litestream.terminate()
        assert litestream.wait(25) == 0
    assert "INFO stopping" in team.output
    worker.new_alert("T-2")
    wipe_the_disk(team)

    with worker.running():
        assert team.query_state("SELECT count(*) FROM runs") == [(1,)]
        worker.new_alert("T-3")

    assert team.alerted_cases() == ["T-1", "T-2", "T-3"]


@pytest.mark.install
def test_the_databricks_script_keeps_the_state_of_good_and_failed_runs(team, slack):
    team.set("jobs.cases", schedule="off")
    (volume := team.folder / "volume").mkdir()
    script = recipe("#!/bin/sh").replace("/tmp/duebell.db", str(team.state))
    script = script.replace("/Volumes/main/support/duebell", str(volume))

    def on_a_new_cluster():
        wipe_the_disk(team)
        env = environment(team, DUEBELL_CONFIG=str(team.config))
        return subprocess.run(["sh", "-c", script], env=env, capture_output=True).returncode

    cases = team.new_cases(2, datetime.now(UTC) - HOUR)
    slack.fail("chat.postMessage", "not_in_channel", times=None)
    assert on_a_new_cluster() == 1
    slack.heal()
    team.script("DELETE FROM activity")  # the alerts now wait in the backup alone
    assert [on_a_new_cluster(), on_a_new_cluster()] == [0, 0]

    assert team.alerted_cases() == cases
    assert [each.name for each in volume.iterdir()] == ["duebell.db"]


@pytest.mark.processes
def test_the_cron_line_runs_with_the_file_that_systemd_takes(team):
    environment(team)
    team.write("duebell.env", "".join(f"{name}={value}\n" for name, value in team.env.items()))
    line = recipe("0 * * * *").removeprefix("0 * * * *")
    for folder in ("/etc", "/opt/duebell", "/var/lib/duebell"):
        line = line.replace(f" {folder}/", f" {team.folder}/")
    cases = team.new_cases(1, datetime.now(UTC) - HOUR)
    as_in_cron = {"PATH": "/usr/bin:/bin", "PYTHONPATH": str(ROOT)}
    assert subprocess.run(["/bin/sh", "-c", line], env=as_in_cron).returncode == 0
    assert team.alerted_cases() == cases


def test_a_state_that_is_new_to_the_disk_reconciles_as_a_backup_does(team):
    team.cli("run", "cases", "--at", NOW.isoformat())
    verify_if_due(team.state)
    assert team.query_state("SELECT must_look FROM jobs") == [(0,)]
    shutil.rmtree(f"{team.state}.locks")
    verify_if_due(team.state)
    assert team.query_state("SELECT must_look FROM jobs") == [(1,)]


def test_litestreams_own_tables_in_a_new_state_are_no_damage(team):
    for table in ("_litestream_seq", "_litestream_lock"):
        team.query_state(f"CREATE TABLE {table} (id INTEGER)")
    assert team.run().outcome == "ok"


def test_a_stamp_from_a_clock_that_was_ahead_does_not_put_off_verifying(team):
    with open_state(team.state):
        pass
    with team.state.open("r+b") as file:
        file.write(b"garbage")
        file.truncate(QUICKLY_VERIFIED_BYTES)
    verified, now = DatedFile(team.state, "verified"), datetime.now(UTC)
    verified.write(now - HOUR)
    verify_if_due(team.state)
    verified.write(now + timedelta(days=365))
    with pytest.raises(StateError, match="is damaged"):
        verify_if_due(team.state)
