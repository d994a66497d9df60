"""When a day's jobs work, who is away, and whom each step of an escalation names."""

from datetime import timedelta

from tests.promise.lives import AFTER_STEPS, LATE_BY, LATE_STEP
from tests.team import ADMIN, DAY, HOUR, LEAD, MINUTE, NOW

MIDNIGHT = NOW - 10 * HOUR  # in Seoul
NIGHT, MORNING, SPARE = "UNIGHT", "UMORNING", "SSPARE"
SHIFTS = {
    NIGHT: (MIDNIGHT, MIDNIGHT + 5 * HOUR),
    MORNING: (MIDNIGHT + 7 * HOUR, MIDNIGHT + 2 * DAY),
}


class Hours:
    """The same spans of each day, in hours from midnight."""

    def __init__(self, *spans):
        self.setting = [f"{start:02}:00-{end:02}:00" for start, end in spans]
        days = (MIDNIGHT, MIDNIGHT + DAY, MIDNIGHT + 2 * DAY)
        self._spans = [(day + a * HOUR, day + b * HOUR) for day in days for a, b in spans]

    def include(self, at):
        return any(start <= at < end for start, end in self._spans)

    def between(self, since, until):
        shared = (min(end, until) - max(start, since) for start, end in self._spans)
        return sum((each for each in shared if each > timedelta()), timedelta())


ALL_HOURS, WORKING_HOURS = Hours((0, 24)), Hours((1, 3), (4, 9), (11, 23))


def steps_setting(job):
    to = {"first": LEAD, "second": "oncall"}
    steps = [{"after": f"{at // MINUTE}m", "to": to[step]} for step, at in AFTER_STEPS.items()]
    return steps + [{"late": f"{LATE_BY // MINUTE}m", "to": ADMIN}] * (job == "deadlines")


def steps_naming(mentions, now):
    """Returns the steps that a ping with these mentions sends. A stranger stands for itself."""
    on_duty = next((who for who, (start, end) in SHIFTS.items() if start <= now < end), SPARE)
    steps = {LEAD: "first", on_duty: "second", ADMIN: LATE_STEP}
    return {steps.get(each, each) for each in mentions}
