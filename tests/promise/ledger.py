"""Holds all that Slack is sent for one alert job against what the manual says is due.

It never reads a state file. After a run that failed or was killed, it is not known whether the run
saw the source, so the ledger keeps each life that an alert may have. Every post and edit must fit
one of them, and after a run without a fault the message must show it, with no ping left due. An
alert that moves stays one alert here, with a new message.

Lives follow what the reads showed. Apart from that, each "Resolved", breach and owner that a
message states must be something that the true source has held.

It allows two outcomes in these cases only:

- A change that Slack never recorded lives in one state. It is lost with that state, and gives way
  to what another host records first, but for an escalation. A resolved alert stays resolved.
- A host need not know what another has recorded of an alert until it writes to that alert itself.
- A state that may remember no read of a subject may believe a lost owner at once, and may miss that
  a due time moved into the future and passed again.
- A row that returns over two hours after it was first missed may be a new alert.
- A changed setting moves nothing, so after one an alert may stay although its row has changed.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime

from tests.promise.duty import steps_naming
from tests.promise.lives import (
    BREACH,
    CONFIRMED_AFTER,
    DESK,
    EARLY,
    ESCALATION,
    LOOK,
    MOVED,
    RESOLVED,
    Life,
)
from tests.promise.reader import (
    ALERT,
    EDIT,
    LEFT_BEHIND,
    NOTE,
    PAST_DUE,
    REPLY_EDIT,
    SUCCESSOR,
    face_of,
    flaws,
    row_of,
    shows_status,
    statements,
    subject_of,
)

REPEAT, LOSS, FALSE, WRONG = "repeats", "losses", "false statements", "wrong messages"


@dataclass(frozen=True)
class Owners:
    """What a state's reads have shown of one subject's owner."""

    last: frozenset = frozenset()  # whom it may remember
    is_sure: bool = False  # whether it certainly remembers a read
    may_lack_since: datetime | None = None
    lacks_since: datetime | None = None

    def believed(self, turn):
        """What a read that shows no owner may be taken for: nobody, or None for no change."""
        may, must = (
            bool(since) and turn.now - since >= CONFIRMED_AFTER
            for since in (self.may_lack_since, self.lacks_since)
        )
        if must and not turn.is_lied_to:
            return {DESK}
        return {DESK, None} if may or not self.is_sure else {None}

    def after(self, turn, owner):
        if owner != DESK and turn.has_read:
            return Owners(frozenset({owner}), is_sure=True)
        if owner != DESK:
            return replace(self, last=self.last | {owner}, lacks_since=None)
        believed = self.believed(turn)
        return Owners(
            frozenset({DESK}) if believed == {DESK} and turn.has_read else self.last | believed,
            self.is_sure,
            min(self.may_lack_since or turn.now, turn.now),
            self.lacks_since or (turn.now if turn.has_read else None),
        )


@dataclass
class Memory:
    """What one state file may know beyond what Slack records."""

    lives: dict = field(default_factory=dict)  # by alert
    unposted: dict = field(default_factory=dict)  # by subject, the lives of its next alert
    owners: dict = field(default_factory=lambda: defaultdict(Owners))  # by row
    owed: set = field(default_factory=set)  # the subjects whose alert it has certainly queued
    behind: set = field(default_factory=set)  # the alerts that another host wrote to last

    def copy(self):
        return Memory(*(each.copy() for each in vars(self).values()))


@dataclass(frozen=True)
class Turn:
    """A run, a click or the work between runs, as it looked from outside."""

    host: str
    now: datetime  # on that host's clock
    true_now: datetime
    leave: dict  # who stands in for each person who is away
    is_lied_to: bool
    may_have_read: bool
    has_read: bool
    is_clean: bool  # it met no fault and ended well, so nothing may be left to do


@dataclass
class Posted:
    subject: str
    message: dict  # Slack's own copy
    recorded: set  # its possible lives at its newest post, edit or reply
    held: set  # each statement that has been true of it
    settings: int  # how often those had changed when it was posted
    stand_ins: list = field(default_factory=list)  # the pings that stand outside its thread
    left_behind: list = field(default_factory=list)  # its messages from before it moved
    known_only_to: Memory | None = None  # the state whose newest record is outside the thread
    has_lapsed: bool = False
    is_settled: bool = False  # whether a run without a fault has followed its post


class Ledger:
    def __init__(self, source, slack, places, hours, report):
        self.alerts = {}  # by the ts of its first post. One that has had a finding is dropped
        self._source, self._slack, self._report = source, slack, report
        self._places, self._hours = places, hours
        self._memories = defaultdict(Memory)
        self._posts = Counter()
        self._held = defaultdict(set)  # by subject, what has been true of it

    def state_is_lost(self, name):
        self._memories.pop(name, None)

    def state_is_copied(self, name, to):
        """A restored state reads all of Slack before it acts."""
        self._memories[to] = self._memories[name].copy()
        self._memories[to].behind.clear()

    def can_judge_a_click(self, host, ts):
        """A click reads the alert's thread, and not the other places where a reply may stand."""
        writer = self.alerts[ts].known_only_to
        return writer is None or writer is self._memories[host]

    def clicked(self, turn, ts, click, was_declined, writes):
        """`click` takes a life to the next, or to None where it is to be declined."""
        before = self._lives(turn.host, ts)
        after = {click(life) or life for life in before if (click(life) is None) == was_declined}
        if self._keep(turn, ts, after, WRONG, f"a click was answered wrongly, in {before}"):
            if not was_declined and all(life.is_over for life in after):
                self.alerts[ts].held.add(RESOLVED)  # by hand
            self._take_in(turn, writes)

    def ran(self, turn, writes):
        memory = self._memories[turn.host]
        known = self.alerts.keys() - memory.behind
        self._note_the_truth(turn)
        facts = self._source.read(turn.now) if turn.may_have_read else {}
        for ts, alert in self.alerts.items():
            seen = lives = self._lives(turn.host, ts)
            if shown := facts.get(alert.subject):
                seen = {e for life in lives for e in self._followed(turn, alert, life, shown)}
                seen |= set() if turn.has_read and ts in known else lives
            is_on_duty = self._hours.include(turn.now)
            memory.lives[ts] = seen | {life.woken(turn.now) for life in seen if is_on_duty}
        for subject, shown in facts.items():
            self._raise(turn, subject, shown)
        for row, owner in {row_of(s): e.owner for s, e in facts.items() if not e.missing}.items():
            memory.owners[row] = memory.owners[row].after(turn, owner)
        before = set(self.alerts)
        self._take_in(turn, writes)
        if turn.is_clean:
            for ts in sorted(self.alerts.keys() & known | self.alerts.keys() - before):
                self._check_at_rest(turn, ts)
            for subject in sorted(memory.owed):
                self._report(LOSS, subject, "its alert was not posted")
            memory.owed.clear()

    def _lives(self, host, ts):
        return self._memories[host].lives.get(ts) or self.alerts[ts].recorded

    def _in_slack(self, post):
        return self._slack.channels[post["channel"]].by_ts[post["ts"]]

    def _alerts_on(self, subject):
        return [ts for ts, alert in self.alerts.items() if alert.subject == subject]

    def _note_the_truth(self, turn):
        true = self._source.facts(turn.true_now)
        held = {
            subject: {facts.owner}
            | ({RESOLVED} if facts.over or facts.missing else set())
            | ({PAST_DUE} if facts.stage == BREACH else set())
            for subject, facts in true.items()
        }
        for subject, statements_now in held.items():
            self._held[subject] |= statements_now | ({RESOLVED} if true[subject].cycle else set())
        for alert in self.alerts.values():
            if facts := true.get(alert.subject):
                is_an_earlier_cycle = any(life.cycle != facts.cycle for life in alert.recorded)
                alert.held |= held[alert.subject] | ({RESOLVED} if is_an_earlier_cycle else set())

    def _seen(self, turn, subject, life, facts):
        """Yields each life that may come of this one when a read shows those facts."""
        owners = self._memories[turn.host].owners[row_of(subject)]
        if facts.missing and life.missing_since and self._source.is_doubted:
            yield life
            return
        if life.has_lapsed(turn.now) and not facts.missing:
            yield life.resolved()
        is_lost = facts.owner == DESK != life.owner and not facts.missing
        for owner in owners.believed(turn) if is_lost else [facts.owner]:
            yield life.seeing(replace(facts, owner=owner), turn.now, turn.leave)
            if life.stage == BREACH == facts.stage and not owners.is_sure:
                unaware = replace(life, put_off=facts.put_off)
                yield unaware.seeing(replace(facts, owner=owner), turn.now, turn.leave)

    def _followed(self, turn, alert, life, facts):
        """Like `_seen`, for an alert that is in Slack and so may have to move."""
        places = self._places
        if life.has_lapsed(turn.now) and not facts.missing and not alert.has_lapsed:
            alert.has_lapsed = True
            alert.held.add(RESOLVED)
            self._source.allow_another_alert(alert.subject)
        for seen in self._seen(turn, alert.subject, life, facts):
            is_elsewhere = places.of(seen, turn.leave) != alert.message["channel"]
            if seen.is_over or not (
                self._source.moves and is_elsewhere and places.differ(life, seen)
            ):
                yield seen
                continue
            is_news = places.direct and seen.cover != life.cover and seen.owner == life.owner
            yield replace(seen, moving=True, owed=seen.owed | ({LOOK} if is_news else set()))
            if alert.settings != len(places.changes):
                yield seen

    def _raise(self, turn, subject, facts):
        memory, source = self._memories[turn.host], self._source
        owners = {facts.owner}
        if facts.owner == DESK and source.remembers_owners:
            known = memory.owners[row_of(subject)]
            believed = known.believed(turn)
            owners = (believed | (known.last if None in believed else set())) - {None} or {DESK}
        new = {Life.of(replace(facts, owner=e), turn.leave) for e in owners if facts.raises}
        before = memory.unposted.get(subject, {None})
        after = {e for life in before - {None} for e in self._seen(turn, subject, life, facts)}
        has_ended = source.recurs and any(life.is_over for life in after)
        if new and source.recurs:
            after = {life for life in after if not life.is_over}
        if None in before or has_ended or (source.recurs and self._posts[subject]):
            after |= {e for life in new for e in self._seen(turn, subject, life, facts)} or {None}
        memory.unposted[subject] = after if turn.has_read else after | before
        earlier = self._alerts_on(subject)
        is_new = not self._posts[subject] or (
            source.recurs
            and len(earlier) == self._posts[subject]
            and all(life.is_over for ts in earlier for life in self._lives(turn.host, ts))
            and memory.behind.isdisjoint(earlier)
        )
        if new and is_new and turn.has_read and not facts.may_wait:
            memory.owed.add(subject)

    def _take_in(self, turn, writes):
        for write in writes:
            if write.kind == ALERT:
                self._first_post(turn, write)
            elif write.alert in self.alerts and self._is_true(write):
                follow = {SUCCESSOR: self._successor, LEFT_BEHIND: self._left_behind}
                follow.get(write.kind, self._follow_up)(turn, write)

    def _is_true(self, write):
        if false := statements(write) - self.alerts[write.alert].held:
            self._report(FALSE, self.alerts.pop(write.alert).subject, f"{false} in {write.text!r}")
        return not false

    def _first_post(self, turn, write):
        subject, face = subject_of(write.message), face_of(write.message)
        self._posts[subject] += 1
        for memory in self._memories.values():
            memory.owed.discard(subject)
        message, held = self._in_slack(write.message), set(self._held[subject])
        alert = Posted(subject, message, set(), held, len(self._places.changes))
        self.alerts[write.alert] = alert
        if not self._is_true(write):
            return None
        del self.alerts[write.alert]
        if self._posts[subject] > self._source.most_alerts(subject):
            return self._report(REPEAT, subject, "it has one alert too many")
        lives = self._memories[turn.host].unposted.get(subject, set()) - {None}
        if self._source.recurs and face.status == RESOLVED:
            lives = {Life("", status=RESOLVED)}  # it may be one that a newer has overtaken
        elif self._source.recurs:
            for ts in self._alerts_on(subject):
                over = {life for life in self._lives(turn.host, ts) if life.is_over}
                if self._keep(turn, ts, over, REPEAT, "a second alert came before it was over"):
                    self._record(turn, ts)
        self.alerts[write.alert] = alert
        if self._post_fits(turn, write, lives, WRONG) and face.status != RESOLVED:
            # That an earlier alert was over is no reason to resolve this one.
            waiting = (e for m in self._memories.values() for e in m.unposted.get(subject, ()))
            if not any(life and (life.is_over or life.missing_since) for life in waiting):
                alert.held.discard(RESOLVED)
        return None

    def _successor(self, turn, write):
        alert = self.alerts[write.alert]
        alert.left_behind += [alert.message, *alert.stand_ins]
        alert.message, alert.stand_ins = self._in_slack(write.message), []
        alert.known_only_to, alert.is_settled = None, False
        moving = {life for life in self._lives(turn.host, write.alert) if life.moving}
        self._post_fits(turn, write, moving, REPEAT)

    def _post_fits(self, turn, write, lives, fault):
        face = face_of(write.message)
        posted = (e for e in lives if write.mentions == e.mentions_in_post(turn.leave))
        fitting = {e for e in (life.posted(turn.now) for life in posted) if e.has_face(face)}
        if self._keep(turn, write.alert, fitting, fault, f"{write.text!r} fits none of {lives}"):
            self._record(turn, write.alert)
        return bool(fitting)

    def _left_behind(self, turn, write):
        if face_of(write.message).status != MOVED:
            self._keep(turn, write.alert, set(), WRONG, f"{write.text!r} is in its former place")

    def _follow_up(self, turn, write):
        ts, lives = write.alert, self._lives(turn.host, write.alert)
        if write.kind in (EDIT, NOTE):
            face, is_quiet = face_of(write.message), write.kind == EDIT or not write.mentions
            fitting = {life for life in lives if life.has_face(face) and is_quiet}
        elif write.kind == REPLY_EDIT:
            fitting = {life for life in lives if shows_status(write.message, life)}
        else:
            if "thread_ts" not in write.message:
                self.alerts[ts].stand_ins.append(self._in_slack(write.message))
            if write.kind == ESCALATION:
                fitting = set(self._escalated(turn, write, lives))
            else:
                told = (e for e in lives if write.mentions == {e.reader(turn.leave)})
                fitting = {life.pinged(write.kind) for life in told} - {None}
        fault = WRONG if write.kind in (EDIT, REPLY_EDIT, NOTE) else REPEAT
        if self._keep(
            turn, ts, fitting, fault, f"{write.kind} {write.text!r} fits none of {lives}"
        ):
            self._record(turn, ts, is_escalation=write.kind == ESCALATION)
            is_apart = write.kind != EDIT and "thread_ts" not in write.message
            self.alerts[ts].known_only_to = self._memories[turn.host] if is_apart else None

    def _escalated(self, turn, write, lives):
        """One ping names each step that is due, and no other."""
        named = steps_naming(write.mentions, turn.now)
        for life in lives:
            due = life.steps_due(turn.now, self._hours)
            may = life.steps_due(turn.now, self._hours, EARLY)
            if named and due <= named <= may and write.named_owner in (life.owner, None):
                yield replace(life, sent=life.sent | named)

    def _record(self, turn, ts, *, is_escalation=False):
        """Slack now records what this host knows."""
        alert = self.alerts[ts]
        recorded = alert.recorded = self._lives(turn.host, ts)
        for name, memory in self._memories.items():
            if name == turn.host:
                memory.behind.discard(ts)
                continue
            kept = {e for e in memory.lives.get(ts, ()) if e.is_over or is_escalation}
            sent = {e.waiting_since: e.sent for e in recorded}
            kept = {replace(e, sent=e.sent | sent.get(e.waiting_since, set())) for e in kept}
            memory.lives[ts] = recorded | kept
            memory.behind.add(ts)
            row = row_of(alert.subject)
            memory.owners[row] = replace(memory.owners[row], is_sure=False, lacks_since=None)

    def _check_at_rest(self, turn, ts):
        alert, lives = self.alerts[ts], self._lives(turn.host, ts)
        done = {life for life in lives if not life.due(turn.now, self._hours)}
        alert.is_settled = True
        if not self._keep(turn, ts, done, LOSS, f"a ping or a move is still due in {lives}"):
            return
        if self._slack.edits_refused:
            shown = {life.face for life in alert.recorded}
            right = {life for life in done if life.face in shown}
        else:
            face, left = face_of(alert.message), {face_of(e).status for e in alert.left_behind}
            shown = face, left, [flaw for e in done for flaw in flaws(alert.message, e)]
            right = {e for e in done if e.has_face(face) and not any(flaws(alert.message, e))}
            right = {e for e in right if all(shows_status(reply, e) for reply in alert.stand_ins)}
            right = right if left <= {MOVED} else set()
        self._keep(turn, ts, right, WRONG, f"it shows {shown}, and is one of {done}")

    def _keep(self, turn, ts, lives, fault, finding):
        """Narrow an alert down to these lives. With none left, that is a finding."""
        self._memories[turn.host].lives[ts] = lives
        if not lives:
            self._report(fault, self.alerts.pop(ts).subject, finding)
        return bool(lives)
