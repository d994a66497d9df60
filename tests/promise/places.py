"""Where a day's jobs post, how that changes, and where each message therefore belongs."""

from tests.doubles.slack import controls
from tests.promise.lives import DESK, ESCALATION
from tests.promise.reader import ALERT, EDIT, LEFT_BEHIND, NOTE, REPLY_EDIT, SUCCESSOR
from tests.team import ANN, BOB, CASES, CY, LEAD

SEOUL, BUSAN, NEW_CHANNEL, NEW_ROUTE = "C3", "C4", "C5", "C6"
MEMBERS = {
    SEOUL: [ANN, BOB, LEAD],
    BUSAN: [BOB, CY, LEAD],
    NEW_CHANNEL: [ANN, BOB, CY, LEAD],
    NEW_ROUTE: [ANN, CY, LEAD],
}


class Places:
    """All jobs share their channels, so each must also pass over the others' messages."""

    def __init__(self, team, jobs, *, routed, direct):
        self._team, self._jobs = team, jobs
        self.channel, self.direct = CASES, direct
        self.routes = {"Seoul": SEOUL, "Busan": BUSAN} if routed else {}
        self.changes = []
        self._used = set()
        for channel, members in MEMBERS.items():
            team.slack.add_channel(channel, channel.lower(), members=members)
        self._write()

    def change(self, what):
        self.changes.append(what)
        if what == "channel":
            self.channel = NEW_CHANNEL if self.channel == CASES else CASES
        elif what == "route":
            is_first = self.routes.get("Busan") == BUSAN
            self.routes = {"Seoul": BUSAN, "Busan": NEW_ROUTE} if is_first else {"Busan": BUSAN}
        else:
            self.direct = not self.direct
        self._write()

    def of(self, life, leave):
        """Where that alert would be posted today."""
        reader = leave.get(life.owner, life.owner)
        return f"D{reader}" if self.direct and reader != DESK else self._routed(life.region)

    def differ(self, before, after):
        """Whether an alert's work has changed in a way that moves it."""
        has_passed_on = (before.owner, before.cover) != (after.owner, after.cover)
        is_rerouted = self._routed(before.region) != self._routed(after.region)
        return is_rerouted or (self.direct and has_passed_on)

    def is_right(self, write, region, alert, *, may_fall_back):
        """`may_fall_back` where a direct conversation may have refused the message."""
        if write.kind in (EDIT, REPLY_EDIT, NOTE, LEFT_BEHIND):
            return True
        readers = set() if write.kind == ESCALATION else write.mentions - {DESK}
        present = {f"D{reader}" for reader in readers if self.direct}
        if may_fall_back or not present:
            present.add(self._routed(region))
        is_post = write.kind in (ALERT, SUCCESSOR)
        if is_post and not write.mentions and (self.direct or not controls(write.message)):
            return True  # it names no reader, or the source may no longer show where it would go
        channel, home = write.message["channel"], alert["channel"]
        can_see = home in self._in_use() and readers <= self._team.slack.channels[home].members
        if not is_post and (can_see or channel == home):
            is_in_thread = write.message.get("thread_ts") == alert.get("thread_ts", alert["ts"])
            return is_in_thread and (can_see or channel in present)
        return channel in present

    def _routed(self, region):
        return self.routes.get(region, self.channel)

    def _in_use(self):
        return {self.channel, *self.routes.values()}

    def _write(self):
        self._used |= self._in_use()
        for job in self._jobs:
            route = {"route": {"by": "region", "to": self.routes}} if self.routes else {}
            self._team.set(
                f"jobs.{job}",
                channel=self.channel,
                former_channels=sorted(self._used - self._in_use()),
                direct=self.direct,
                **route,
            )
