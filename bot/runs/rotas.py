"""Keeps the rotas' feeds read, beside the runs and never in their way."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

from bot.runs.logs import log
from jobs.kinds.job import Job
from jobs.people.rotas import READ_EVERY, is_due, renew, troubles
from jobs.runtime import waiting
from jobs.runtime.times import wall_clock
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from storage import rotas
from storage.files import open_state
from storage.state import StateError

# From the start of a run. A feed that takes longer serves the next one.
PATIENCE_SECONDS = 5


def renew_rota(settings: Settings, name: str, at: datetime | None = None) -> None:
    """Read the rota's feed if that is due, and log any trouble that is new."""
    zone, rota, now = settings.timezone, settings.rotas[name], at or wall_clock()
    # The jobs' own work reports both.
    with suppress(StateError, waiting.Stopped), open_state(settings.state) as state:
        waiting.check()
        if is_due(before := rotas.get(state, name), rota, zone, now):
            known = set(troubles(before, zone, now))
            for trouble in troubles(renew(state, name, rota, zone, now), zone, now):
                if trouble not in known:
                    log.warning(trouble)


@contextmanager
def renewing_rotas(context: JobContext[Job], *, is_served: bool) -> Iterator[Callable[[], None]]:
    """Read the job's rotas on threads during the block. Yields a short wait for their ends.

    It does not wait for a feed that failed last time, or for one that `serve` keeps fresh.
    """
    settings, threads, awaited = context.settings, [], []
    deadline = time.monotonic() + PATIENCE_SECONDS

    for name in settings.rotas_of(context.job):
        kept = rotas.get(context.state, name)
        # A copy from before downtime may lack a swap.
        if is_served and kept and abs(context.now - kept.tried_at) < 2 * READ_EVERY:
            continue
        read = partial(renew_rota, settings, name, context.now)
        threads.append(thread := threading.Thread(target=read, daemon=True))
        thread.start()
        if not (kept and kept.error):
            awaited.append(thread)

    def wait_for_feeds() -> None:
        for each in awaited:
            each.join(max(deadline - time.monotonic(), 0))

    yield wait_for_feeds
    while any(each.is_alive() for each in threads) and not waiting.stop_requested.wait(0.02):
        pass
