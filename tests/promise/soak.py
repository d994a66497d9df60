"""`make soak`: random days, until enough faults have been injected."""

import argparse
import multiprocessing
import random
import time
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from itertools import count

from tests.doubles.slack import Slack
from tests.promise.ledger import FALSE, LOSS, REPEAT, WRONG
from tests.promise.sources import SOURCES
from tests.promise.world import CRASHES, EDIT_FAULTS, FAULTS, HISTORY, REPLIES, Day, World

STEPS_A_DAY = 30
FINDINGS = (REPEAT, LOSS, FALSE, WRONG)
FIGURES = ("days", "faults", "kills", "lies", "messages", "edits", "clicks", "on Home", *FINDINGS)
JOBS = list(SOURCES)


class ShowsNoHistory(Slack):
    """Switches the search off: whatever it asks, it finds nothing."""

    def _call(self, method, token, params):
        if method in (HISTORY, REPLIES):
            return self._reply({"ok": True, "messages": []})
        return super()._call(method, token, params)


def some_day(chance, options):
    jobs = options.job or JOBS
    return Day(
        jobs=tuple(chance.sample(jobs, min(len(jobs), chance.choice([1, 1, 2])))),
        hosts=chance.choice([1, 1, 2]),
        forgetful=chance.random() < 0.6,
        routed=chance.random() < 0.4,
        direct=chance.random() < 0.25,
        refuses_edits=chance.random() < 0.15,
        layout=chance.choice(["per_assignee", "single_thread"]),
        has_hours=chance.random() < 0.3,
        pauses=chance.random() < 0.5,
        is_credulous=options.credulous,
    )


def take_a_step(world, chance):
    def faults(most, among=FAULTS):
        picked = chance.choices(among, k=chance.randint(0, most))
        return [(fault, chance.randint(1, 4), chance.choice([0, 0, 1, 2])) for fault in picked]

    job = chance.choice(world.day.jobs)
    world.time_passes(chance.choice([5, 20, 35, 35, 40, 40]))
    world.source_changes(job, chance.random(), chance.randrange(6))
    for _ in range(chance.randrange(3)):
        world.someone_clicks(job, chance.random(), faults(1, EDIT_FAULTS))
    dice = chance.random()
    if dice < 0.15:
        world.run_and_crash(job, chance.choice(CRASHES), chance.randrange(3), faults(6))
    elif dice < 0.2:
        world.run_with_the_source_down(job, faults(5))
    elif dice < 0.27:
        world.serve_ticks(job, faults(5))
    elif dice < 0.3:
        world.run_days_ahead(job, chance.choice([2, 14, 365]), faults(9))
    elif dice < 0.35:
        world.a_newcomer_overlaps(job, chance.randint(1, 2))
    elif dice < 0.5:
        world.source_lies(job, chance.random(), chance.choice([0, 5, 20]), faults(4))
    else:
        world.run(job, faults(16))
    if chance.random() < 0.4:
        chance.choice([world.disk_is_wiped, world.backup_is_made, world.backup_is_restored])()
    if chance.random() < 0.3:
        world.the_other_host_takes_over()
    if chance.random() < 0.1:
        world.leave_changes(chance.random())
    if chance.random() < 0.06:
        world.settings_change(chance.choice(["channel", "route", "direct"]))
    if chance.random() < (0.4 if world.host.skew else 0.04):
        world.clock_is_set_back(0 if world.host.skew else chance.randint(2, 9))


def live_a_day(seed, options):
    chance = random.Random(seed)
    day, slack = (
        some_day(chance, options),
        ShowsNoHistory() if options.no_look else Slack(),
    )
    with World(day, slack) as world:
        # A digest is over once it is out, so a day of digests alone is short.
        for _ in range(STEPS_A_DAY if world.ledgers else STEPS_A_DAY // 5):
            take_a_step(world, chance)
        world.recover()
    faults = slack.faults_injected + world.counts["kills"]
    figures = Counter(days=1, faults=faults, messages=len(slack.posted), edits=len(slack.edits))
    lines = world.diary if options.diary else world.findings[:3]
    return figures + world.counts, [f"--seed {seed}: {day}", *lines] if lines else []


def days(options):
    """Each day's result in the order of the seeds, so that any number of workers gives the same."""
    seeds, spawn = count(options.seed), multiprocessing.get_context("spawn")
    if options.workers == 1:
        yield from (live_a_day(seed, options) for seed in seeds)
    with ProcessPoolExecutor(options.workers, spawn) as pool:
        ahead = deque()
        try:
            for seed in seeds:
                ahead.append(pool.submit(live_a_day, seed, options))
                if len(ahead) > 2 * options.workers:
                    yield ahead.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1, help="that of the first day")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--job", action="append", choices=JOBS, help="only this kind of job")
    parser.add_argument("--diary", action="store_true", help="tell all of the first day, and stop")
    parser.add_argument("--no-look", action="store_true", help="show that repeats are found")
    parser.add_argument("--credulous", action="store_true", help="show that false statements are")
    options, totals, started = parser.parse_args(), Counter(), time.monotonic()
    for figures, lines in days(options):
        if lines and not (options.no_look or options.credulous):
            print(*lines, sep="\n  ", flush=True)
        totals += figures
        if totals["faults"] >= options.faults or options.diary:
            break
    print(", ".join(f"{name} {totals[name]:,}" for name in FIGURES), end="")
    print(f", in {time.monotonic() - started:.0f} s")
    return any(totals[name] for name in FINDINGS)


if __name__ == "__main__":
    raise SystemExit(main())
