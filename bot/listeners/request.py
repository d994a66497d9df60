"""One person's command or click, and the words in it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.kinds.viewer import Declined, User, Viewer
from bot.slack.text import inline
from jobs.kinds.job import Job
from jobs.people.roster import MENTION
from jobs.runtime.wording import did_you_mean

SomeJob = TypeVar("SomeJob", bound=Job)
_WORD = re.compile(r"<[^>]*>|\S+")


@dataclass(frozen=True)
class Request(Viewer):
    start_run: Callable[[Job], object]
    send_waiting: Callable[[Job], object]

    def choose(self, jobs: Sequence[SomeJob], name: str | None) -> SomeJob:
        """By name, else the only one, else the one that posts in this channel."""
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


def unknown_word(command: str, word: str, choices: Iterable[str]) -> Declined:
    if word.startswith("@"):
        return Declined("Pick the person from the list that Slack offers as you type @.")
    hint = did_you_mean(word, choices)
    return Declined(f'I do not know "{inline(word)}".{hint} See `{command} help`.')


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def person_in(word: str) -> User | None:
    person = MENTION.fullmatch(word)
    return User(person[1], person[2] or "") if person else None
