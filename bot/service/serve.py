"""`duebell serve`: the scheduler and Socket Mode in one process."""

import threading
from contextlib import suppress
from pathlib import Path

from bot.listeners.app import Listeners
from bot.runs.alarms import silent_failure_warning
from bot.runs.logs import log
from bot.service.scheduler import Scheduler
from bot.service.settings_file import SettingsFile
from bot.service.socket_mode import Socket
from bot.service.worker import Pace
from bot.slack.client import Slack
from bot.slack.connection import read_app_token
from jobs.runtime import waiting
from jobs.settings.root import Settings
from storage.files import open_state, verify_if_due

FOR_ANSWERS_SECONDS = 12
WATCH_SECONDS = 1


def serve(config: Path) -> None:
    """Run the schedules and answer in Slack until a signal comes, following the settings file."""
    file = SettingsFile(config)
    settings, slack, app_token = file.settings, Slack(file.settings), read_app_token()
    verify_if_due(settings.state)
    with open_state(settings.state):
        _announce(settings)

    scheduler = Scheduler(Pace())
    scheduler.use(settings, slack)
    listeners = Listeners(settings, slack, scheduler.start_run, scheduler.send_waiting)
    socket = Socket(settings, listeners.app(), app_token)
    if settings.monitoring:
        from bot.service.monitoring import start_monitoring  # most never pay for its imports

        start_monitoring(settings.monitoring, scheduler.is_alive, socket)
    with waiting.stopping_on_signals(exit_code=0):
        scheduler.start()
        with suppress(waiting.Stopped), waiting.finishing():
            threading.Thread(target=socket.keep_open, daemon=True).start()
            while not waiting.stop_requested.wait(WATCH_SECONDS):
                scheduler.follow_the_clock()
                if file.reload():
                    listeners.slack = Slack(file.settings)
                    scheduler.use(file.settings, listeners.slack)
                    listeners.settings = socket.settings = file.settings
                    _announce(file.settings, "the settings have changed: ")
            log.info("stopping")
            socket.close()
            listeners.finish(FOR_ANSWERS_SECONDS)
        scheduler.stop()


def _announce(settings: Settings, news: str = "") -> None:
    jobs = ", ".join(settings.jobs) or "no jobs"
    log.info(f"{news}serving {jobs}, with state in {settings.state}")
    if warning := silent_failure_warning(settings):
        log.warning(warning)
