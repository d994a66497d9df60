"""The checks, in the order in which an admin would mend things."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from bot.checks.calendar import calendar_findings, named_calendar_findings, schedule_findings
from bot.checks.rotas import rota_findings
from bot.checks.slack import Samples, SlackCheck
from bot.kinds.finding import Finding, Level, failed, passed, until_failure, warned
from bot.kinds.people_check import PeopleCheck
from bot.kinds.table import KINDS
from bot.runs.alarms import connect_smtp, silent_failure_warning
from bot.runs.scratch import scratch_state
from jobs.kinds.job import Job
from jobs.runtime.errors import describe, root_cause
from jobs.runtime.times import wall_clock
from jobs.runtime.wording import some_of
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from jobs.sources.sql.errors import Denied
from jobs.sources.sql.query import denied_columns
from storage.files import open_state
from storage.state import State, StateError


def check_everything(
    settings: Settings, jobs: Sequence[Job], samples: Samples, *, send_test: bool
) -> Iterator[Finding]:
    now = wall_clock()
    if not jobs:
        yield failed("jobs: there is none. Add a [jobs.NAME] section")
    with ExitStack() as stack:
        try:
            scratch, state = stack.enter_context(_scratch(settings, copy=True))
        except StateError as error:
            yield failed(describe(error))
            scratch, state = stack.enter_context(_scratch(settings, copy=False))
        else:
            yield _state_folder(settings)

        slack = SlackCheck(scratch, state, now)
        yield from until_failure(slack.bot_token(jobs))
        yield from until_failure(slack.clock())
        yield from until_failure(slack.app_token(jobs))
        yield from until_failure(slack.layouts(samples))
        people = PeopleCheck(scratch, state, now, slack.channel_members)
        yield from until_failure(people.file())
        yield from people.named_in_settings(jobs)
        failures: dict[str, str] = {}
        for job in jobs:
            yield from until_failure(slack.channels(job))
            context = JobContext(settings, state.of(job.id), job, now)
            reading = KINDS[job.kind].check(context, people)
            for finding in until_failure(_naming_denied_columns(job, reading)):
                yield _said_once(finding, job, failures)
            yield from until_failure(schedule_findings(context))
            yield from until_failure(calendar_findings(context))
        yield from until_failure(named_calendar_findings(settings, now))
        yield from until_failure(rota_findings(scratch, state, now, slack.channel_members))
        yield from until_failure(_alarms(settings))
        if send_test and jobs:
            yield from until_failure(slack.send_test(jobs[0]))


def _said_once(finding: Finding, job: Job, failures: dict[str, str]) -> Finding:
    """Shorten a failure that an earlier job met. `failures` keeps that job's name for each."""
    if finding.level is not Level.FAIL:
        return finding
    cause = re.sub(r"^jobs\.\S+: (?=sources\.)", "", finding.text)
    if (first := failures.setdefault(cause, job.name)) == job.name:
        return finding
    return warned(f"{job.where}: not checked further, for the same failure as in jobs.{first}")


def _naming_denied_columns(job: Job, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except Denied as denied:
        if not (columns := denied_columns(job.warehouse_named(denied.source), denied)):
            raise
        cause = f"{denied.cause} (the denied column: {some_of(columns)})"
        raise Denied(denied.where, denied.source, denied.query, cause) from None


@contextmanager
def _scratch(settings: Settings, *, copy: bool) -> Iterator[tuple[Settings, State]]:
    """Open a scratch state, so that the checks change nothing."""
    with scratch_state(settings, copy=copy) as scratch, open_state(scratch.state) as state:
        yield scratch, state


def _state_folder(settings: Settings) -> Finding:
    if os.access(settings.state.parent, os.W_OK):
        return passed(f"state: {settings.state} can be used")
    return failed(f"state: cannot write in {settings.state.parent}. Create it, or set state")


def _alarms(settings: Settings) -> Iterator[Finding]:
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
