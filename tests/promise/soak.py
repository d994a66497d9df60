"""`make soak`: random days, until enough faults have been injected."""

import argparse
import random
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.doubles.slack import Slack
from tests.promise.world import CASE_NUMBERS, CRASHES, FAULTS, HISTORY, JOBS, REPLIES, World

STEPS_A_DAY = 22


class ShowsNoHistory(Slack):
    """Switches the look-up off: whatever it asks, it finds nothing."""

    def _call(self, method, token, params):
        if method in (HISTORY, REPLIES):
            return self._reply({"ok": True, "messages": []})
        return super()._call(method, token, params)


def live_a_day(chance, folder, slack):
    layout = chance.choice(["per_assignee", "single_thread"])
    world = World(folder, slack, forgetful=chance.random() < 0.5, layout=layout)
    for _ in range(STEPS_A_DAY):
        world.an_hour_passes()
        for _ in range(chance.randrange(7)):
            world.row_lands(chance.choice(CASE_NUMBERS), chance.randrange(600))
        world.status_changes(chance.choice(CASE_NUMBERS), chance.random() < 0.5)
        world.backlog_moves(chance.randrange(78))
        slack.heal()
        for _ in range(chance.randrange(7)):
            world.slack_misbehaves(chance.choice(FAULTS), chance.randint(1, 3), chance.randrange(3))
        job = chance.choices(JOBS, [3, 1])[0]
        if chance.random() < 0.2:
            world.run_and_crash(job, chance.choice(CRASHES), chance.randrange(3))
        else:
            world.run(job)
        if chance.random() < 0.4:
            chance.choice([world.disk_is_wiped, world.backup_is_made, world.backup_is_restored])()
    world.recover()
    return Counter(
        days=1,
        faults=slack.faults_injected + world.kills,
        kills=world.kills,
        messages=len(slack.messages()),
        repeats=world.repeats(),
        losses=world.losses(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-look", action="store_true", help="show that the test can fail")
    options, totals, started = parser.parse_args(), Counter(), time.monotonic()
    seed = options.seed
    while totals["faults"] < options.faults:
        with (
            TemporaryDirectory() as folder,
            (ShowsNoHistory if options.no_look else Slack)() as slack,
        ):
            day = live_a_day(random.Random(seed), Path(folder), slack)
        if (day["repeats"] or day["losses"]) and not options.no_look:
            print(f"--seed {seed}: {dict(day)}")
        totals.update(day)
        seed += 1
    print(", ".join(f"{name} {count:,}" for name, count in totals.items()), end="")
    print(f", in {time.monotonic() - started:.0f} s")
    return bool(totals["repeats"] or totals["losses"])


if __name__ == "__main__":
    raise SystemExit(main())
