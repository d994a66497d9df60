"""The state's folder, the timetable, and who hears of a failure."""

import os
from collections.abc import Iterator
from itertools import islice

from bot.kinds.finding import Finding, failed, passed, warned
from bot.runs.alarms import connect_smtp, silent_failure_warning
from jobs.calendar import schedule
from jobs.kinds.job import Job
from jobs.runtime.errors import root_cause
from jobs.runtime.times import show_time
from jobs.settings.context import JobContext
from jobs.settings.root import Settings

SHOWN = 3


def state_folder(settings: Settings) -> Finding:
    if os.access(settings.state.parent, os.W_OK):
        return passed(f"state: {settings.state} can be used")
    return failed(f"state: cannot write in {settings.state.parent}. Create it, or set state")


def timetable(context: JobContext[Job]) -> Iterator[Finding]:
    settings, job, where = context.settings, context.job, context.where
    zone = job.zone
    coming = list(islice(job.timetable().runs_after(context.now), SHOWN))
    if until := context.record().pause_end(context.now):
        resume = f"{settings.slack.commands.alerts} resume {job.name}"
        yield warned(f"{where}: paused until {show_time(until, zone)}. To end that: {resume}")
    if job.schedule == schedule.OFF:
        yield passed(
            f'{where}.schedule: "off", so something else must call `duebell run {job.name}`'
        )
    elif coming:
        times = ", ".join(show_time(time, zone) for time in coming)
        yield passed(f"{where}.schedule: next runs are {times}")
    else:
        yield failed(f"{where}.schedule: it never fires in working time. Change it")
    days = [job.local_date(time) for time in coming]
    if job.only_on_business_days and len(set(days)) < len(days):
        yield warned(
            f"{where}.schedule: it fires more than once a day, but a day has one digest, so the "
            "later runs post nothing. Give it one time a day; for alerts during the day, add a "
            "deadlines job"
        )


def alarms(settings: Settings) -> Iterator[Finding]:
    if warning := silent_failure_warning(settings):
        yield warned(warning)
    elif (email := settings.failure_email) is None:
        yield passed(
            "alarms: every job has a heartbeat_url (not pinged here, as that would count as a run)"
        )
    else:
        try:
            connect_smtp(email).quit()
            yield passed(f"failure_email: {email.host} answers")
        except OSError as error:
            yield failed(
                f"failure_email: cannot use {email.host} ({root_cause(error)}). "
                "Check host, port, tls and the sign-in"
            )
