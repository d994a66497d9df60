"""What a cases job shows, such as why an owner was or was not pinged."""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

from bot.kinds.alert_views import WindowViews
from bot.kinds.cases.layout import case_url
from bot.kinds.cases.runs import CasesRuns
from bot.kinds.viewer import Viewer
from bot.kinds.views import Explanation, Inbox
from bot.slack.text import inline, link, when
from jobs.alerts import life
from jobs.alerts.keys import subject_hash
from jobs.kinds.cases.activities import case_key_of, case_number_in
from jobs.kinds.cases.rules import CaseVerdict
from jobs.kinds.cases.settings import CasesJob
from jobs.runtime.times import show_duration
from jobs.runtime.values import fold, fold_all, key_form
from storage import alerts, verdicts
from storage.verdicts import Judgement


class CasesViews(WindowViews[CasesJob]):
    runs = CasesRuns

    def subject_in(self, url: str) -> str | None:
        pattern = re.escape(self.job.case_url or "").replace(r"\{case\}", "([^/?#&]+)")
        found = re.search(pattern, url) if pattern else None
        return unquote(found[1]) if found else None

    def keys_like(self, typed: str) -> list[str]:
        return list(map(case_number_in, verdicts.cases_like(self.state, typed)))

    def inbox(self, viewer: Viewer) -> Inbox:
        inbox, roster = super().inbox(viewer), viewer.roster
        if not (
            inbox.items or any(viewer.owns(roster.owner(e.name).handle) for e in roster.people)
        ):
            inbox.unmatched = (
                "I cannot match you to a case owner. If you own cases, ask a Duebell admin to add "
                f"a row to the people file, with your name and the slack_id `{viewer.user.id}`."
            )
        return inbox

    def explain(self, subject: str) -> Sequence[Explanation]:
        """Explain a case by its activities or, where a wipe has lost those, by its alerts."""
        return _cases_named(self, subject) or super().explain(subject)


MOST_ACTIVITIES = 12

_VERDICTS = {
    CaseVerdict.ALERTED: "Alerted",
    CaseVerdict.OUTRANKED: "Covered by another alert on this case in the same run",
    CaseVerdict.AUTO_ACK: (
        "No alert: it came less than {within} after our own email, so it was taken for an "
        "automatic acknowledgment"
    ),
    CaseVerdict.ANSWERED: "No alert: we had already answered when it reached the view",
    CaseVerdict.MARKED_SENT: "No alert: an admin marked it as already sent",
    CaseVerdict.NOT_ON_TEAM: "No alert: the owner is not on this job's team in the people file",
    CaseVerdict.NOT_INBOUND: (
        "No alert: it is neither an inbound email nor a handover from the queue"
    ),
    CaseVerdict.OTHER_STATUS: "No alert: the case was neither open nor waiting for the customer",
    CaseVerdict.ALREADY_ANNOUNCED: "No alert: this handover had already been announced",
    CaseVerdict.TOO_EARLY: "No alert: it is from before Duebell began to watch",
}
_IN_THE_QUEUE = (
    "No alert: the queue owned the case, so it had no owner to ping. An admin can set "
    "`unassigned` to ping someone for such cases"
)


def _cases_named(kind: CasesViews, typed: str) -> list[Explanation]:
    """Explain the case of that exact number or, failing that, each that differs in letter case."""
    by_key = defaultdict(list)
    for each in verdicts.of_cases_spelt(kind.state, key_form(typed)):
        by_key[each.case_key].append(each)
    # The first release did not tell spellings apart, so its verdicts belong to any of them.
    inherited = by_key.pop(key_form(typed), [])
    exact = case_key_of(typed)
    wanted = [exact] if exact in by_key or not by_key else sorted(by_key)
    found = ((case_number_in(key), inherited + by_key[key]) for key in wanted)
    return [_explain(kind, case, judgements) for case, judgements in found if judgements]


def _explain(kind: CasesViews, case: str, judgements: list[Judgement]) -> Explanation:
    job, zone = kind.job, kind.job.zone
    judgements.sort(key=lambda each: each.created_at)
    shown = judgements[-MOST_ACTIVITIES:]
    title = f"*Case {link(case_url(job, case), case)}* in {job.name}"
    lines = [
        title + (f": the last {len(shown)} of {len(judgements):,}" if shown != judgements else "")
    ]
    for each in shown:
        lines.append(
            f"• {when(each.created_at, zone)}: {inline(each.activity_type, 40)}, status "
            f"{inline(each.case_status, 40) or 'none'}, owner {inline(each.owner, 40) or 'none'}. "
            f"Activity {inline(each.activity_id, 40)}, first seen {when(each.first_seen, zone)}."
        )
        lines.append("    " + " ".join(filter(None, _outcome(kind, each))))
    # A case can change hands without a new activity, which only its alerts then know.
    raised = alerts.about(kind.state, [subject_hash(case)])
    if raised and raised[-1].handed_over and raised[-1].activity_at >= judgements[-1].created_at:
        handle = raised[-1].handle
    else:
        handle = kind.roster.owner(judgements[-1].owner).handle
    # Only an alert knows the route, and it stops following the case once it is over.
    last = raised[-1] if raised else None
    is_known = last and (not life.is_over(last) or judgements[-1].message_key == last.key)
    if last and is_known:
        answer = f"*Case {inline(case)}* alerted. {kind.standing(last)}"
        return Explanation(lines, handle, last.destination, answer=answer)
    answer = f"*Case {inline(case)}*, by its last activity: {_outcome(kind, judgements[-1])[0]}"
    return Explanation(lines, handle, answer=answer)


def _outcome(kind: CasesViews, judgement: Judgement) -> Sequence[str]:
    job, verdict, key = kind.job, CaseVerdict(judgement.verdict), judgement.message_key
    words = _VERDICTS[verdict].format(within=show_duration(job.ignore_replies_within))
    if verdict is CaseVerdict.NOT_ON_TEAM and fold(judgement.owner) in fold_all(job.queue):
        words = _IN_THE_QUEUE
    elif verdict is CaseVerdict.NOT_ON_TEAM and (listed := kind.roster.near_miss(judgement.owner)):
        words += f", which spells a name {inline(listed)}"
    alert = alerts.get(kind.state, key)
    while alert and alert.successor and (moved := alerts.get(kind.state, alert.successor)):
        alert, key = moved, moved.key
    return [
        f"{words}.",
        *(kind.story(alert) if alert and verdict is CaseVerdict.ALERTED else ()),
        kind.whereabouts(key) if key else "",
    ]
