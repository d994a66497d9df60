"""What an events job shows, such as why a row did or did not alert."""

from collections.abc import Sequence

from bot.kinds.alert_views import WindowViews
from bot.kinds.events.runs import EventsRuns
from bot.kinds.views import Explanation
from bot.slack.text import inline, when
from jobs.alerts import keys
from jobs.kinds.events import EventsJob, Verdict
from storage import fingerprints, verdicts

_VERDICTS = {
    Verdict.ALERTED: "Alerted.",
    Verdict.MARKED_SENT: "No alert: an admin marked it as already sent.",
    Verdict.TOO_EARLY: "No alert: it is from before Duebell began to watch.",
    Verdict.FUTURE: "No alert yet: its created_at was in the future, and it waits until then.",
    Verdict.UNREADABLE: "No alert yet: its created_at cannot be read. `duebell check` says why.",
}


class EventsViews(WindowViews[EventsJob]):
    runs = EventsRuns

    def subject_in(self, url: str) -> str | None:
        return self.job.templates.url.key_in(url)

    def explain(self, subject: str) -> Sequence[Explanation]:
        if alerted := super().explain(subject):
            return alerted
        title = f"*{inline(subject)}* in {self.job.name}"
        mark = fingerprints.find(self.state, [keys.activity_hash(subject)])
        judged = verdicts.of_activities(self.state, [subject]).get(subject)
        if judged is None:
            return [Explanation([title, _VERDICTS[Verdict.MARKED_SENT]])] if mark else []
        seen = when(judged.first_seen, self.job.zone)
        line = f"• First seen {seen}. {_VERDICTS[Verdict(judged.verdict)]}"
        return [
            Explanation(
                [title, line], self.roster.anyone(judged.owner).handle if judged.owner else None
            )
        ]

    def never_seen(self) -> str:
        record, name = self.context.record(), self.job.name
        if record.read_at and record.watermark is None:  # which is no fault in a quiet log
            read_at = when(record.read_at, self.job.zone)
            return f"{name} last read its source at {read_at}, and has found no row yet."
        return super().never_seen()
