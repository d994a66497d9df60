"""The kinds that read a set whole, and alert on each subject for as long as it is in the set."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from bot.alerts.following import follow, release_held
from bot.alerts.queue import raise_alerts
from bot.alerts.stamp import ROUNDING
from bot.alerts.subjects import Draft, Subject
from bot.delivery.reconciler import Reconciler
from bot.kinds.alerting import AlertRuns, SomeJob
from bot.kinds.finding import Finding
from jobs.alerts import keys, life
from jobs.runtime.report import KEYLESS
from jobs.runtime.wording import counted, some_of
from jobs.tickets.trust import Trust
from storage import alerts, job_records, outbox, runs
from storage.alerts import Alert

# A row that returns after so long, with no read in between, has been away.
LONGEST_LAPSE = timedelta(hours=2)


@dataclass(frozen=True)
class WholeSet:
    """One complete read."""

    # By `Subject.about`. It must hold each subject that has an alert, unless that has left the set.
    subjects: Mapping[str, Subject]
    raising: Collection[str]  # those of them that deserve an alert, if they have none
    why_gone: Callable[[Alert], str | None]  # for an alert that it lacks. None where unknown
    trust: Trust
    opens: datetime | None = None  # markers carry it, and a new state finds it in `ignore_before`
    created: Mapping[str, datetime] = field(default_factory=dict)  # each is kept as `led_at`


class SetRuns(AlertRuns[SomeJob]):
    @abstractmethod
    def whole_set(self) -> WholeSet:
        """Return what `read` got, as subjects.

        `read` must fail unless it is complete, so that a partial read resolves nothing. It counts
        the rows that have no key in the report, as `KEYLESS`.
        """

    def plan(self, reconciler: Reconciler) -> None:
        while True:  # a kind's subjects depend on its alerts, so news from Slack starts it anew
            whole = self._by_identity(self.whole_set())
            if self.learns_of_alerts(reconciler, partial(self._shown, whole)):
                continue
            drafts = self._follow(whole)
            if not self.learns_of_drafts(reconciler, drafts):
                break
        if whole.trust.shrunk_at:
            self.report.warn(whole.trust.warning(self.context.where))
        if refusal := self.too_many(drafts):
            raise refusal
        holds = self.holds(drafts, whole.trust, reconciler)
        with self.state.transaction():
            raise_alerts(self.context, drafts, whole.opens, holds=holds)
            release_held(self.context, whole.trust)
            self.note_unpinged(whole.subjects[about].owner for about in whole.raising)
            job_records.note(self.state, read_at=self.now)
        if drafts:
            self.report.counts["alerted"] += len(drafts)

    def abouts_by_id(self, ids: Iterable[str]) -> dict[str, str]:
        """Returns the `about` that the newest alert goes by, for each of these IDs that has one."""
        id_of = {keys.identity_hash(each): each for each in ids if each}
        found = sorted(alerts.identified(self.state, id_of), key=lambda e: not life.is_over(e))
        return {id_of[each.identity]: each.about for each in found if each.about}

    def _by_identity(self, whole: WholeSet) -> WholeSet:
        """Returns the set with each subject under the `about` that its alerts already go by."""
        known = self.abouts_by_id(each.id for each in whole.subjects.values())
        first = {a: known[s.id] for a, s in whole.subjects.items() if known.get(s.id, a) != a}
        if not (first := {now: was for now, was in first.items() if was not in whole.subjects}):
            return whole
        subjects = (replace(s, about=first.get(a, a)) for a, s in whole.subjects.items())
        return replace(
            whole,
            subjects={each.about: each for each in subjects},
            raising=[first.get(about, about) for about in whole.raising],
            created={first.get(about, about): at for about, at in whole.created.items()},
        )

    def _follow(self, whole: WholeSet) -> list[Draft]:
        """Brings the existing alerts up to date, and returns those that are still to raise."""
        with self.state.transaction():
            followed = self.followed()
            shown = self._shown(whole, followed)
            follow(self.context, shown, whole.trust)
            missing = [each for each in followed if each.about not in whole.subjects]
            alerts.save(self.state, list(self._gone(missing, whole)))
            over = {alert.key for alert, subject in shown if subject.over}
            return self._drafts(whole, whole.raising, [e for e in followed if e.key not in over])

    def _has_lapsed(self, alert: Alert, trust: Trust) -> bool:
        """Whether its row went missing long ago, and no read has been made since."""
        if not (since := alert.missing_since) or self.now - since <= max(LONGEST_LAPSE, trust.wait):
            return False
        return (self.context.record().read_at or since) <= since

    def _shown(self, whole: WholeSet, followed: list[Alert]) -> list[tuple[Alert, Subject]]:
        """Returns each alert whose subject is in the set, with that subject."""
        found = ((each, whole.subjects.get(each.about)) for each in followed)
        pairs = [
            (a, replace(s, over=s.over or life.REPLACED) if self._has_lapsed(a, whole.trust) else s)
            for a, s in found
            if s
        ]
        # One that was marked as sent has no message, so the state would keep its text for good.
        changed = (a.key for a, subject in pairs if subject.content_hash != a.content_hash)
        posts = outbox.with_keys(self.state, changed).values()
        marked = {each.key for each in posts if not each.has_message}
        return [(a, replace(s, content=None) if a.key in marked else s) for a, s in pairs]

    def _gone(self, missing: list[Alert], whole: WholeSet) -> Iterator[Alert]:
        """Yields each missing alert that is now resolved, or begins to wait for that."""
        gone = [(alert, reason) for alert in missing if (reason := whole.why_gone(alert))]
        in_doubt = self._in_doubt([alert for alert, _ in gone])
        for alert, reason in gone:
            if whole.trust.confirms(alert.missing_since) and alert.key not in in_doubt:
                self.report.counts["resolved"] += 1
                yield life.resolve(alert, reason, self.now)
            elif not alert.missing_since:
                yield life.go_missing(alert, self.now)

    def _in_doubt(self, missing: list[Alert]) -> set[str]:
        """Returns the keys of the alerts whose row may only have lost its key.

        That is so if more rows have no key than when it was last seen, or that read is not on
        record.
        """
        keyless = self.report.counts[KEYLESS]
        if not (missing and keyless):
            return set()
        oldest = min(each.activity_at for each in missing) - ROUNDING
        reads = runs.counts_of(self.state, KEYLESS, oldest)

        def keyless_when_seen(alert: Alert) -> int:
            gone_at = alert.missing_since - ROUNDING if alert.missing_since else self.now
            before = bisect_left(reads, gone_at, key=lambda read: read[0])
            return reads[before - 1][1] if before else 0

        if doubted := {each.key for each in missing if keyless > keyless_when_seen(each)}:
            self.report.warn(
                f"{self.context.where}: {counted(len(doubted), 'alert is', 'alerts are')} not "
                "resolved, since a row with no key may be the missing row. Give that row a key, or "
                "leave it out of the query"
            )
        return doubted

    def _drafts(self, whole: WholeSet, abouts: Iterable[str], followed: list[Alert]) -> list[Draft]:
        """Drafts an alert for each of these subjects that has none.

        Its key follows from that of the subject's last alert, so any state makes the same.
        """
        state, job, alerted = self.state, self.job.id, {each.about for each in followed}
        new = [about for about in abouts if about not in alerted]
        earlier = alerts.about(state, new)
        last, used = {each.about: each.key for each in earlier}, {each.key for each in earlier}
        key_of, unsure = {about: last.get(about, "") for about in new}, new
        while unsure:
            key_of |= {each: keys.later_alert_key(job, each, key_of[each]) for each in unsure}
            # The outbox may hold a key whose alert is forgotten, and would never send it again.
            used.update(outbox.with_keys(state, (key_of[each] for each in unsure)))
            unsure = [each for each in unsure if key_of[each] in used]
        return [
            Draft(key, whole.subjects[about], whole.created.get(about, self.now), self.now)
            for about, key in key_of.items()
        ]

    def mark_sent(self, ids: set[str]) -> tuple[str, set[str], str]:
        self.read()
        whole = self._by_identity(self.whole_set())
        about_of = {each.name: each.about for each in whole.subjects.values()}
        wanted = {about_of.get(each) or keys.subject_hash(each): each for each in ids}
        self._mark(whole, [about for about in whole.raising if about in wanted])
        found = [e for e in alerts.about(self.state, wanted) if not life.is_over(e)]
        absent = sorted(ids - {wanted[each.about] for each in found})
        advice = (
            f"Nothing is due for {some_of(absent, 5)}, so nothing was marked." if absent else ""
        )
        return counted(len(ids) - len(absent), "key"), {each.key for each in found}, advice

    def mark_all_sent(self) -> str:
        self.read()
        whole = self._by_identity(self.whole_set())
        return counted(self._mark(whole, whole.raising), "new alert")

    def _mark(self, whole: WholeSet, abouts: Collection[str]) -> int:
        """Raises these alerts without a message, so that one that comes back is news again."""
        with self.state.transaction():
            drafts = self._drafts(whole, abouts, self.followed())
            raise_alerts(self.context, drafts, whole.opens)
            return outbox.end_unposted(self.state, (draft.key for draft in drafts))

    def check_raising(self, abouts: Iterable[str]) -> Iterator[Finding]:
        """Returns what `check` says where these subjects deserve an alert."""
        return self.limit_findings(len(set(abouts) - {each.about for each in self.followed()}))
