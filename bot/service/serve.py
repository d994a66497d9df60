"""`duebell serve`: the scheduler and Socket Mode in one process."""

import threading
from contextlib import suppress

from bot.listeners.app import Listeners
from bot.runs.alarms import silent_failure_warning
from bot.runs.logs import log
from bot.service.scheduler import Scheduler
from bot.service.socket_mode import Socket
from bot.slack.client import Slack
from bot.slack.connection import read_app_token
from jobs.runtime import waiting
from jobs.runtime.waiting import stopping_on_signals
from jobs.settings.root import Settings
from storage.files import open_state, verify_if_due

FOR_ANSWERS_SECONDS = 12


def serve(settings: Settings) -> None:
    slack = Slack(settings)
    app_token = read_app_token()
    verify_if_due(settings.state)
    with open_state(settings.state):
        log.info(f"serving {', '.join(settings.jobs) or 'no jobs'}, with state in {settings.state}")
    if warning := silent_failure_warning(settings):
        log.warning(warning)

    scheduler = Scheduler(settings, slack)
    listeners = Listeners(settings, slack, scheduler.start_run, scheduler.send_waiting)
    socket = Socket(settings, listeners.app(), app_token)
    if settings.monitoring:
        from bot.service.monitoring import start_monitoring  # most never pay for its imports

        start_monitoring(settings, settings.monitoring, scheduler.is_alive, socket)
    with stopping_on_signals(exit_code=0):
        scheduler.start()
        with suppress(waiting.Stopped), waiting.finishing():
            threading.Thread(target=socket.keep_open, daemon=True).start()
            waiting.stop_requested.wait()
            log.info("stopping")
            socket.close()
            listeners.finish(FOR_ANSWERS_SECONDS)
        scheduler.stop()
