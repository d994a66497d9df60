"""Slash commands, buttons and forms as data, one person's request, and the words in it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import unescape
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from bot.kinds.viewer import Declined, SomeJob, User, Viewer
from bot.slack import blocks
from bot.slack.blocks import Block, Message
from bot.slack.text import inline
from jobs.alerts.keys import job_hash
from jobs.kinds.job import Job
from jobs.people.roster import MENTION
from jobs.runtime.wording import did_you_mean
from jobs.settings.root import Settings

LONGEST_COMMAND = 2000  # characters
_WORD = re.compile(r"<[^<>]*>|\S+")


@dataclass(frozen=True)
class Request(Viewer):
    """One person's command or click."""

    start_run: Callable[[Job], object]
    send_waiting: Callable[[Job], object]

    def choose(self, jobs: Sequence[SomeJob], name: str | None) -> SomeJob:
        """Return the job of that name, or the only one, or the one that posts in this channel."""
        by_name = {job.name.lower(): job for job in jobs}
        names = ", ".join(job.name for job in jobs)
        if not jobs:
            raise Declined("No such job is set up. An admin can add one to the settings.")
        if name:
            if name.lower() not in by_name:
                hint = did_you_mean(name, by_name) or f" The jobs are: {names}."
                raise Declined(f'There is no job "{inline(name)}".{hint}')
            return by_name[name.lower()]
        if len(jobs) == 1:
            return jobs[0]
        here = [job for job in jobs if self.asking_in(job, job.channels)]
        if len(here) != 1:
            raise Declined(f"Which job? Add one of these names: {names}.")
        return here[0]

    def named_or_all(self, words: Sequence[str]) -> list[Job]:
        """Return the job that is named after a verb of /alerts, or else every job."""
        refuse_any(self.settings.slack.commands.alerts, words[1:])
        jobs: list[Job] = list(self.settings.jobs.values())
        return [self.choose(jobs, words[0])] if words else jobs

    def job_by_hash(self, jobs: Iterable[SomeJob], hashed: str) -> SomeJob:
        """Return the job that a button or a marker names."""
        for job in jobs:
            if job_hash(job.id) == hashed:
                return job
        raise Declined("That is from a job that is no longer set up.")


@dataclass(frozen=True)
class Later(Message):
    """A first answer, after which slow work gives the real one."""

    finish: Callable[[Request], Message | None]


def trimmed(message: Message) -> Message:
    """Cut an answer about several jobs to what fits in one message."""
    return Message(message.text, blocks.trimmed(message.blocks, "For more, add a job's name."))


def later(notice: str, finish: Callable[[Request], Message]) -> Later:
    return Later(notice, blocks.sections([notice]), finish)


@dataclass(frozen=True)
class Verb:
    """One line of a command's help, and what answers it."""

    usage: str  # it begins with the verb
    about: str
    # It gets all the other words, and uses or refuses each. A further usage of a verb has none.
    answer: Callable[[Request, list[str]], Message] | None = None


@dataclass(frozen=True)
class Command:
    """A slash command. Its dispatch, its help and its hints all follow from its verbs."""

    setting: str  # the one under `slack.commands` that names it
    about: str
    verbs: Sequence[Verb]
    # With a default verb, a verb may stand anywhere. Without one it stands first.
    default: str | None = None

    def name(self, settings: Settings) -> str:
        return str(getattr(settings.slack.commands, self.setting))

    @property
    def answers(self) -> dict[str, Callable[[Request, list[str]], Message]]:
        own = {verb.usage.split()[0]: verb.answer for verb in self.verbs if verb.answer}
        return own | {"help": self._help}

    def answer(self, request: Request, text: str) -> Message:
        """Answer what was typed after the command's name, or raise Declined."""
        if len(text) > LONGEST_COMMAND:
            raise Declined(
                f"That is too long: a command takes up to {LONGEST_COMMAND:,} characters. In place "
                "of a link, give the key."
            )
        words, answers = _WORD.findall(text), self.answers
        for at, word in enumerate(words if self.default else words[:1]):
            if word.lower() in answers and word.isalpha():
                return answers[word.lower()](request, words[:at] + words[at + 1 :])
        if words and not self.default:
            raise unknown_word(self.name(request.settings), words[0], answers)
        return answers[self.default or "help"](request, words)

    def _help(self, request: Request, words: list[str]) -> Message:
        """List the verbs, with the three that most people want set apart at the top."""
        name, verbs = self.name(request.settings), [*self.verbs, Verb("help", "this")]
        refuse_any(name, words)
        lines = [f"`{name} {verb.usage}`: {verb.about}" for verb in verbs]
        rest = ["*More*", *lines[3:], "With several jobs, add a job's name or ask in its channel."]
        return Message(f"Help for {name}", [*blocks.sections(lines[:3]), *blocks.sections(rest)])


@dataclass(frozen=True)
class Click:
    action: str
    value: str
    message: dict[str, Any]  # with the button. It is empty on Home and in a private answer
    block_id: str = ""


@dataclass(frozen=True)
class Button:
    """A button or a menu. On Home, its answer stands at the top of the page."""

    action: str
    answer: Callable[[Request, Click], Message | None]
    replaces: bool = False  # whether the answer takes the place of the message
    page: str = ""  # of Home, to which it turns


@dataclass(frozen=True)
class Form:
    """A form, which the button with its `action` opens. Its answer stands at the top of Home.

    Slack waits three seconds for each of the two functions, so neither may wait for anything.
    """

    action: str
    title: str
    draw: Callable[[Request], list[Block]]
    # It gets the value of each field that is filled in, and names a field in Declined.
    submit: Callable[[Request, dict[str, Any]], Message]

    @property
    def button(self) -> Block:
        return blocks.button(self.title, self.action, self.action)

    def view(self, request: Request) -> dict[str, Any]:
        return blocks.modal(self.action, self.title, self.draw(request))


def unknown_word(command: str, word: str, choices: Iterable[str]) -> Declined:
    if word.startswith("@"):
        return Declined("Pick the person from the list that Slack offers as you type @.")
    hint = did_you_mean(word, choices)
    return Declined(f'I do not know "{inline(word)}".{hint} See `{command} help`.')


def refuse_any(command: str, extra: Sequence[str]) -> None:
    """Raise Declined if a verb has words left over, so that none is ever ignored."""
    if extra:
        shown = "a person" if person_in(extra[0]) else f'"{inline(extra[0])}"'
        raise Declined(f"That does not go with {shown}, so I did nothing. See `{command} help`.")


def person_in(word: str) -> User | None:
    person = MENTION.fullmatch(word)
    return User(person[1], person[2] or "") if person else None


def key_in(text: str, readers: Iterable[Callable[[str], str | None]] = ()) -> str:
    """Return the key that someone typed, or the one in the link that they pasted.

    Slack sends a link as <url> or <url|label>. Each reader knows the links of one job.
    """
    if not (text.startswith("<") and _WORD.fullmatch(text)):
        return unescape(text.strip("`*"))
    url = unescape(text.strip("<>").partition("|")[0])
    if known := next(filter(None, (read(url) for read in readers)), None):
        return known
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    last = unquote(parts.path.rstrip("/").rpartition("/")[2])
    return parse_qs(parts.query).get("selectedIssue", [last or url])[0]
