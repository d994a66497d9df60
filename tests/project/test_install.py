"""Installs the package as users do, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.project.test_manifest import ROOT

pytestmark = pytest.mark.install


def call(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(folder, *requirement, cwd):
    call(sys.executable, "-m", "venv", folder / "venv", cwd=folder)
    call(folder / "venv/bin/pip", "install", "-q", *requirement, cwd=cwd)
    return folder / "venv/bin"


def test_the_demo_and_init_run_from_a_wheel_that_holds_no_tests(tmp_path):
    call(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        top_level = {
            name.partition("/")[0] for name in archive.namelist() if "dist-info" not in name
        }
    assert top_level == {"bot", "jobs", "storage"}

    programs = install(tmp_path, wheel, cwd=tmp_path)

    assert "0 messages repeated" in call(programs / "duebell", "demo", cwd=tmp_path)
    assert "Wrote duebell.toml" in call(programs / "duebell", "init", cwd=tmp_path)


def test_the_demo_runs_from_a_git_url(tmp_path):
    programs = install(tmp_path, f"git+{ROOT.as_uri()}", cwd=tmp_path)
    assert "0 messages repeated" in call(programs / "duebell", "demo", cwd=tmp_path)


@pytest.mark.parametrize("extras", ["", "postgresql,mysql"])
def test_the_containers_install_command_includes_the_drivers_asked_for(tmp_path, extras):
    (command,) = re.findall(r"pip install .*(?= \\)", (ROOT / "Dockerfile").read_text())
    call(sys.executable, "-m", "venv", tmp_path, cwd=tmp_path)
    call("env", f"EXTRAS={extras}", "sh", "-c", f"{tmp_path}/bin/{command}", cwd=ROOT)
    installed = call(tmp_path / "bin/pip", "list", "--format=freeze", cwd=tmp_path).lower()
    assert ("psycopg==" in installed, "pymysql==" in installed) == (bool(extras), bool(extras))


def test_the_procfile_starts_with_the_pinned_requirements_and_a_driver(team, slack):
    *pins, project = (ROOT / "requirements.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", pin) for pin in pins)
    edited = team.write("requirements.txt", "\n".join([*pins, f"{project}[postgresql]"]))
    programs = install(team.folder, "-r", edited, cwd=ROOT)
    call(programs / "python", "-c", "import psycopg", cwd=team.folder)
    shutil.copy(ROOT / "Procfile", team.folder)
    env = os.environ | team.env | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    honcho = subprocess.Popen([sys.executable, "-m", "honcho", "start"], cwd=team.folder, env=env)
    try:
        slack.wait_connected(60)
        assert "/overdue" in slack.command("/overdue", "help").answer(30)["text"]
    finally:
        honcho.terminate()
        honcho.wait(30)


def test_the_pinned_requirements_leave_room_for_every_extra(tmp_path):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    project = f".[{','.join(extras['optional-dependencies'].keys() - {'dev'})}]"
    pins = ("-r", "requirements.txt")
    plan = call(sys.executable, "-m", "pip", "install", "--dry-run", "-I", *pins, project, cwd=ROOT)
    assert "databricks" in plan.rpartition("Would install")[2]
