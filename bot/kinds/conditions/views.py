"""What a conditions job shows."""

from datetime import timedelta

from bot.kinds.alert_views import SetViews
from bot.kinds.conditions.runs import ConditionsRuns
from jobs.kinds.conditions import ConditionsJob
from jobs.runtime.times import show_duration


class ConditionsViews(SetViews[ConditionsJob]):
    runs = ConditionsRuns
    pause_effect = "What still holds afterwards alerts then."

    def why_still_open(self, gone_for: timedelta) -> str:
        if gone_for < self.job.resolve_after:
            return f"It is resolved once that has lasted {show_duration(self.job.resolve_after)}."
        return super().why_still_open(gone_for)

    def subject_in(self, url: str) -> str | None:
        return self.job.templates.url.key_in(url)
