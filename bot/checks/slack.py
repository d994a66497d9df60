"""Tokens, scopes, the clock, channels and the bot's identity."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from slack_sdk.errors import SlackApiError

from bot.delivery import identity
from bot.delivery.destinations import channel_id
from bot.delivery.marker import Kind, Marker, in_metadata, marker_of, payload_of
from bot.delivery.reconciler import Reconciler
from bot.kinds.finding import Finding, failed, passed, until_failure, warned
from bot.kinds.table import runs_of
from bot.runs import host_clock
from bot.slack import blocks
from bot.slack.api import Result
from bot.slack.client import Slack
from bot.slack.connection import Connection, SocketFailure, read_app_token
from bot.slack.directory import refresh_directory
from bot.slack.manifest import DIRECT_SCOPES, EXPORT_SCOPES, OPTIONAL_SCOPES, SCOPES
from jobs.alerts.keys import job_hash
from jobs.calendar import schedule
from jobs.kinds.job import Job
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.fields import SLACK_USER_ID
from jobs.runtime.report import RunReport
from jobs.runtime.times import CLOCK_MARGIN
from jobs.runtime.wording import some_of
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from storage import destinations
from storage.job_records import JobRecord
from storage.state import State

Samples = Callable[[], Mapping[str, Mapping[str, Any]]]  # messages and views, by name
_HOW = "under the app's OAuth & Permissions, and reinstall the app"


class SlackCheck:
    def __init__(self, settings: Settings, state: State, now: datetime) -> None:
        self.channel_members: dict[str, set[str]] = {}  # by job, in any of its channels
        self._usable: set[tuple[str, str]] = set()  # job and channel
        self._settings = settings
        self._state = state
        self._now = now
        self._slack: Slack | None = None

    def bot_token(self, jobs: Sequence[Job]) -> Iterator[Finding]:
        slack = Slack(self._settings)
        bot = slack.bot()
        self._slack = slack
        yield passed(f"SLACK_BOT_TOKEN: signed in as bot {bot.id}")
        yield from self._scopes(bot.scopes)
        yield from _later_scopes(bot.scopes, jobs)
        # Asking for a list that the scopes forbid would only say the same again.
        if "users:read" in bot.scopes:
            report = RunReport()
            refresh_directory(self._settings, slack, self._state, report, kept_for=timedelta())
            yield from map(warned, report.warnings)

    def _scopes(self, granted: frozenset[str]) -> Iterator[Finding]:
        by_directory = self._settings.slack.mentions == "directory"
        wanted = [scope for scope in SCOPES if by_directory or not scope.startswith("users:")]
        for scope in (missing := [scope for scope in wanted if scope not in granted]):
            # Whether a channel needs its kind's scopes is shown by the channel's own check.
            report = failed if scope in ("chat:write", "commands", "users:read") else warned
            yield report(
                f"scopes: {scope} is missing, so Duebell cannot {SCOPES[scope]}. Add it {_HOW}"
            )
        if "chat:write.public" in granted:
            yield warned("scopes: chat:write.public allows posts that cannot be checked. Remove it")
        if not missing:
            yield passed("scopes: all that every job needs are granted")

    def app_token(self, jobs: Sequence[Job]) -> Iterator[Finding]:
        try:
            token = read_app_token()
        except SettingsError as error:
            is_served = any(job.schedule != schedule.OFF for job in jobs)
            yield (failed if is_served else warned)(f"{error}. Only `duebell serve` needs it")
            return
        try:
            # Slack shares commands among all open sockets, so this one goes at its greeting.
            Connection(self._settings.slack, token).close()
            yield passed("SLACK_APP_TOKEN: opens a socket, and Slack answers on it")
        except SocketFailure as failure:
            yield failed(f"SLACK_APP_TOKEN: cannot open a socket: {failure}")

    def clock(self) -> Iterator[Finding]:
        if self._slack is None:
            return
        if (theirs := self._slack.clock()) is None:
            yield warned("clock: Slack's answers carry no date, so a wrong clock would go unseen")
        elif warning := host_clock.compare_with(theirs):
            yield warned(warning)
        else:
            yield passed("clock: this host's agrees with Slack's")

    def layouts(self, samples: Samples) -> Iterator[Finding]:
        """Have Slack validate a sample of each layout, which posts nothing."""
        if (slack := self._slack) is None:
            return
        refused = []
        for name, sample in samples().items():
            given = {"view": sample} if "type" in sample else {"blocks": sample["blocks"]}
            data = {key: json.dumps(value) for key, value in given.items()}
            try:
                answer = slack.client.api_call("blocks.validate", data=data)
            except SlackApiError as error:
                answer = error.response
            except OSError:
                answer = None
            if answer is None or not (answer.get("ok") or answer.get("errors")):
                yield warned("layouts: Slack did not validate them. Try `duebell check` again")
                return
            errors: list[dict[str, str]] = answer.get("errors") or []
            refused += [f"{name} ({e.get('pointer')}: {e.get('message')})" for e in errors[:1]]
        if refused:
            yield warned(
                f"layouts: Slack refuses {some_of(refused)}. Messages, answers and Home will fall "
                "back to plain text"
            )
        else:
            yield passed(f"layouts: Slack accepts all {len(samples())} samples")

    def channels(self, job: Job) -> Iterator[Finding]:
        """Try each of the job's channels, whatever became of the others."""
        if (slack := self._slack) is None:
            return
        context = JobContext(self._settings, self._state.of(job.id), job, self._now)
        before, known = context.record(), destinations.channels(self._state.of(job.id))
        identity.register(context)
        for name in job.channels:
            yield from until_failure(self._present_channel(slack, job, name))
        for name in job.former_channels:
            yield self._former_channel(slack, job, name)
        if (job.name, job.channel) not in self._usable:
            return
        # Before the search, which forgets the channels that the job has left.
        named = (*job.channels, *job.former_channels)
        now_known = destinations.channels(self._state.of(job.id))
        listed = {*named, *(each.channel for each in now_known if each.name in named)}
        Reconciler(context, slack, runs_of(context).recovery).catch_up()
        left = {each.channel for each in known} - listed
        yield from self._changes(job, before, slack.bot().id, left)

    def _present_channel(self, slack: Slack, job: Job, name: str) -> Iterator[Finding]:
        where = f"{job.where}.{'channel' if name == job.channel else 'route'}"
        try:
            channel = channel_id(slack, self._state, job, name)
            about = slack.call(f"see {name}", slack.client.conversations_info, channel=channel)
            if about["channel"].get("is_archived"):
                raise Failure(f"{name} is archived. Unarchive it, or give the job another")
            slack.history(channel, self._now)
            members = slack.channel_members(channel)
        except Failure as failure:
            raise Failure(f"{where} {name}: {failure}") from None
        self.channel_members.setdefault(job.name, set()).update(members)
        self._usable.add((job.name, name))
        yield passed(f"{where}: the bot is in {name} and can read its history")
        for setting, member in job.members_named():
            if setting != "leads" and SLACK_USER_ID.fullmatch(member) and member not in members:
                yield warned(
                    f"{job.where}.{setting}: {member} is not in {name}, where a ping may not "
                    "reach them. Invite them"
                )

    def _former_channel(self, slack: Slack, job: Job, name: str) -> Finding:
        where = f"{job.where}.former_channels"
        try:
            slack.history(channel_id(slack, self._state, job, name), self._now)
        except Failure as failure:
            return warned(
                f"{where} {name}: if the state is lost, what was posted there may be sent again: "
                f"{failure}"
            )
        return passed(f"{where}: the bot can still read the history of {name}")

    def _changes(self, job: Job, before: JobRecord, bot: str, left: set[str]) -> Iterator[Finding]:
        """Warn of a change of bot or channel that a lost state would not know of."""
        former_bots = self._settings.slack.former_bots
        if before.bots and (last := before.bots[-1]) not in (bot, *former_bots):
            listed = identity.as_setting({last}, former_bots)
            yield warned(
                f"{job.where}: bot {last} last posted, but the token is of bot {bot}. If that "
                "is a mistake, put the old token back. If not, nothing repeats; in case the state "
                f"is lost, set former_bots = {listed} under [slack]"
            )
        if left:
            listed = identity.as_setting(left, job.former_channels)
            yield warned(
                f"{job.where}: it last posted in {', '.join(sorted(left))}. Nothing repeats; "
                f"in case the state is lost, set former_channels = {listed} on the job"
            )

    def send_test(self, job: Job) -> Iterator[Finding]:
        if (slack := self._slack) is None or (job.name, job.channel) not in self._usable:
            raise Failure("--send-test: nothing was posted. First mend the failures above")
        channel = channel_id(slack, self._state, job, job.channel)
        marker = Marker(Kind.TEST, job_hash(job.id), uuid.uuid4().hex)
        message = blocks.note("A test from Duebell. Nothing to do.")
        attempt = slack.post(channel, None, payload_of(message, marker))
        if attempt.result is not Result.POSTED:
            raise Failure(f"--send-test: cannot post to {job.channel}: {attempt.error}")
        history = slack.history(channel, self._now - CLOCK_MARGIN)
        if marker in map(in_metadata, history):
            yield passed(f"--send-test: posted in {job.channel}, and found again by its marker")
        elif marker in map(marker_of, history):
            yield warned("--send-test: found again, but only by the shorter marker in its blocks")
        else:
            yield failed("--send-test: posted, but not found again. Check this machine's clock")


def _later_scopes(granted: frozenset[str], jobs: Sequence[Job]) -> Iterator[Finding]:
    """Report the optional scopes that are missing, as a fault only where a setting needs one."""
    if missing := [scope for scope in DIRECT_SCOPES if scope not in granted]:
        uses = "; ".join(f"{scope}, to {OPTIONAL_SCOPES[scope]}" for scope in missing)
        for job in (each for each in jobs if each.direct):
            yield failed(
                f"{job.where}.direct: the app lacks scopes that this needs ({uses}). Turn on "
                f"the Messages tab under App Home, add the scopes {_HOW}"
            )
    if missing := [scope for scope in EXPORT_SCOPES if scope not in granted]:
        yield passed(
            f"scopes: to get an export as a file in Slack, add {' and '.join(missing)} {_HOW}"
        )
