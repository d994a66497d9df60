"""A cases job, which alerts on each case that needs its owner and follows what becomes of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.alerts import stamp
from bot.alerts.subjects import Draft, Owner, Subject
from bot.delivery.marker import MOST_FINGERPRINTS, marker_in
from bot.kinds.cases import layout
from bot.kinds.people_check import warn_of_near_misses
from bot.kinds.window import Judged, WindowRuns
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.alerts import keys, life
from jobs.kinds.cases.activities import Activity, case_key_of, read_activities
from jobs.kinds.cases.review import CaseReview, Reviewer, by_case, recall
from jobs.kinds.cases.rules import (
    HANDOVERS,
    CaseAlert,
    Header,
    Rules,
    is_answered,
    is_closed,
    outbound_times,
    rules_for,
    waiting_since,
)
from jobs.kinds.cases.settings import CasesJob
from jobs.kinds.window import Window
from jobs.people.roster import Match, Roster, unpinged
from jobs.runtime.values import fold
from jobs.runtime.waiting import computed_once
from jobs.settings.context import JobContext
from storage import alerts, job_records, outbox, verdicts
from storage.alerts import Alert

Cases = Mapping[str, Sequence[Activity]]  # by case key, oldest first


@dataclass(frozen=True)
class CaseSubjects:
    context: JobContext[CasesJob]
    roster: Roster
    rules: Rules

    def draft(self, alert: CaseAlert, window: Window) -> Draft:
        lead, job, owner = alert.lead, self.context.job, self._owner(alert.lead)
        late_by = self.context.now - lead.created_at if lead.created_at < window.opens else None
        subject = Subject(
            lead.case_number, owner, alert.header.value, layout.case_url(job, lead.case_number),
            lead.route, lambda: layout.case_alert(job, alert, owner.match.name, late_by),
        )  # fmt: skip
        return Draft(
            keys.alert_key(job.id, lead.id), subject, lead.created_at, alert.waiting_since,
            _fingerprints(alert), alert.covers[0].created_at, alert.covers[-1].created_at,
        )  # fmt: skip

    def of(self, followed: Sequence[Alert], cases: Cases) -> Iterator[tuple[Alert, Subject]]:
        matched = self._read_whole(list(self._with_cases(followed, cases)))
        owners = defaultdict(set)
        for alert, activities in matched:
            owners[activities[0].case_key].add(alert.owner_hash)
        for alert, activities in matched:
            subject = self._subject(alert, activities)
            if alert.round_at is None and subject.owner:
                # One that is still to be posted stays with its row's owner, unless the present
                # one is of the team and would otherwise not hear of it.
                is_told = keys.owner_hash(subject.owner.id) in owners[activities[0].case_key]
                if is_told or fold(activities[-1].owner) not in self.rules.team:
                    subject = replace(subject, owner=None)
            yield alert, subject

    def _read_whole(
        self, matched: list[tuple[Alert, Sequence[Activity]]]
    ) -> list[tuple[Alert, Sequence[Activity]]]:
        """Leaves out each case whose newest rows the read lacks, as its status would be stale."""
        case_keys = {activities[0].case_key for _, activities in matched}
        seen = verdicts.sightings(self.context.state, case_keys)

        def is_whole(alert: Alert, newest: Activity) -> bool:
            last_seen = seen[newest.case_key].last_at if newest.case_key in seen else alert.led_at
            return newest.created_at >= max(last_seen, alert.led_at) - stamp.ROUNDING

        return [(alert, rows) for alert, rows in matched if is_whole(alert, rows[-1])]

    def told_in_a_thread(self, cases: Cases) -> dict[str, set[str]]:
        """Returns, by case, the owners whom an alert tells that the case is theirs."""
        by_about = {keys.subject_hash(each[-1].case_number): each for each in cases.values()}
        told = defaultdict(set)
        for alert in alerts.about(self.context.state, by_about):
            activities = by_about[alert.about]
            newest = activities[-1]
            is_theirs = alert.owner_hash == keys.owner_hash(newest.owner)
            if life.is_over(alert):
                tells = (
                    is_theirs
                    and alert.handed_over
                    and (alert.since or alert.led_at) >= newest.created_at
                )
            elif is_theirs:
                tells = bool(alert.handed_over or alert.moved)
            else:
                is_followed = self.context.now - alert.activity_at <= self.context.job.max_lookback
                tells = (
                    is_followed
                    and bool(alert.owner_hash)
                    and not self._subject(alert, activities).over
                )
            post = outbox.get(self.context.state, alert.key) if tells else None
            if post and post.has_message:  # one that was marked as sent has no thread
                told[newest.case_key].add(newest.owner_key)
        return told

    def _subject(self, alert: Alert, activities: Sequence[Activity]) -> Subject:
        newest, over = activities[-1], ""
        if is_closed(activities, self.rules):
            over = f"the case is {inline(newest.case_status, 40)}"
        elif is_answered(alert.activity_at, outbound_times(activities, self.rules), self.rules):
            over = "the case was answered"
        return Subject(
            newest.case_number,
            self._owner(newest),
            url=layout.case_url(self.context.job, newest.case_number),
            route=newest.route,
            content=lambda: self._content_again(alert, activities),
            over=over,
            still_pings=alert.header in HANDOVERS and not is_closed(activities, self.rules),
        )

    def _content_again(self, alert: Alert, activities: Sequence[Activity]) -> Message:
        """Lays out a posted alert anew, for another place, with the case's present owner."""
        job, newest = self.context.job, activities[-1]
        lead = min(
            activities,
            key=lambda each: (
                keys.alert_key(job.id, each.id) != alert.key,
                abs(each.created_at - alert.led_at),
            ),
        )
        lead = replace(lead, case_status=newest.case_status)
        again = CaseAlert(Header(alert.header or Header.NEW), lead, (lead,), alert.activity_at)
        owner = self._owner(newest).match.name or alert.owner
        return layout.case_alert(job, again, owner, None)

    def _owner(self, activity: Activity) -> Owner:
        if not activity.owner or fold(activity.owner) in self.rules.queues:
            return Owner("", Match(activity.owner))
        return Owner(activity.owner, self.roster.owner(activity.owner))

    def _with_cases(
        self, followed: Sequence[Alert], cases: Cases
    ) -> Iterator[tuple[Alert, Sequence[Activity]]]:
        """Pairs each alert with its case's rows, by its number, its hash or its marker."""
        by_about, by_hash = {}, {}
        if any(not alert.subject for alert in followed):
            by_about = {keys.subject_hash(each[0].case_number): each for each in cases.values()}
        if any(not (alert.subject or alert.about) for alert in followed):
            by_hash = {keys.activity_hash(a.id): a for each in cases.values() for a in each}
        for alert in followed:
            activities = cases.get(case_key_of(alert.subject)) or by_about.get(alert.about)
            if by_hash and not activities and (covered := self._covered(alert, by_hash)):
                lead, activities = covered[0], cases[covered[0].case_key]
                since = waiting_since(lead, covered, self.rules)
                alert = replace(alert, led_at=lead.created_at, activity_at=since)
            if activities:
                yield alert, activities

    def _covered(self, alert: Alert, by_hash: Mapping[str, Activity]) -> list[Activity]:
        post = outbox.get(self.context.state, alert.key)
        hashes = marker_in(post).fingerprints if post else ()
        return [by_hash[each] for each in hashes if each in by_hash]


def _fingerprints(alert: CaseAlert) -> tuple[str, ...]:
    """Returns an alert's hashes, the most important first, since a long marker loses its end."""
    lead = alert.lead
    found = [keys.activity_hash(lead.id)]
    if alert.header in HANDOVERS:
        found.append(keys.handover_hash(lead.folded_case, lead.owner_key))
    others = [each for each in alert.covers if each is not lead]
    if len(found) + len(others) > MOST_FINGERPRINTS:
        found.append(keys.whole_case_hash(lead.folded_case, lead.owner_key))
    found += (keys.activity_hash(each.id) for each in others[-MOST_FINGERPRINTS:])
    return tuple(found[:MOST_FINGERPRINTS])


class CasesRuns(WindowRuns[CasesJob, Activity]):
    noun = "case alert"
    row_nouns = ("activity", "activities")
    headers = frozenset(Header)
    mark_advice = "The mark works on the query's activity_id, not on a case number."

    @computed_once
    def rules(self) -> Rules:
        return rules_for(self.job, self.roster.team(self.context.where, self.job.team))

    @computed_once
    def _subjects(self) -> CaseSubjects:
        return CaseSubjects(self.context, self.roster, self.rules)

    def rows_since(self, since: datetime) -> list[Activity]:
        self.rules  # noqa: B018  (a fault in the people file is told before a slow query)
        return read_activities(self.job, since, self.report)

    def judge(self, rows: list[Activity], window: Window, *, marks_sent: bool) -> Judged:
        cases = by_case(rows)
        recent = [each for each in rows if each.created_at >= window.since]
        told = self._subjects.told_in_a_thread(cases) if self.job.reassignments else {}
        memory = recall(self.state, recent)
        reviewer = Reviewer(self.job.id, self.rules, window, memory, self.now, told)
        review = reviewer.review(cases.values())
        if marks_sent:
            review.mark_alerts_sent(self.job.id)
        owners = (name for name in {e.owner for e in recent} if fold(name) not in self.rules.queues)
        warn_of_near_misses(self.context, self.roster, owners)
        return Judged(
            drafts=[self._subjects.draft(alert, window) for alert in review.alerts],
            counts=review.counts,
            lags=review.lags,
            save=lambda: self._save(review),
            needs_older_posts=any(alert.header in HANDOVERS for alert in review.alerts),
        )

    def _save(self, review: CaseReview) -> None:
        state, roster = self.state, self.roster
        verdicts.save(state, review.judgements, review.sightings, review.handovers)
        # An owner stays on the list until they can be pinged or have left the people file.
        names = {*self.context.record().unpinged, *(alert.lead.owner for alert in review.alerts)}
        matches = ((name, roster.owner(name)) for name in sorted(names) if roster.lists(name))
        job_records.note(state, unpinged=unpinged(matches))

    def subjects(
        self, alerts: list[Alert], rows: list[Activity]
    ) -> Iterable[tuple[Alert, Subject]]:
        return self._subjects.of(alerts, by_case(rows)) if alerts else ()

    def made_needless(self, ids: set[str]) -> set[str]:
        """Returns the keys of the unsent alerts that cover nothing but these activities."""
        state = self.state
        pending = {*outbox.pending_keys(state), *(each.key for each in outbox.held(state))}
        judged = verdicts.of_activities(state, ids)
        cases = {each.case_key for each in judged.values() if each.message_key in pending}
        covered = [each for case in cases for each in verdicts.of_case(state, case)]
        wanted = {each.message_key for each in covered if each.activity_id in ids}
        others = {each.message_key for each in covered if each.activity_id not in ids}
        return pending & (wanted - others)
