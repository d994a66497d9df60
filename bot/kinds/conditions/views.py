"""What a conditions job shows."""

from bot.kinds.alert_views import SetViews
from bot.kinds.conditions.runs import ConditionsRuns
from jobs.kinds.conditions import ConditionsJob


class ConditionsViews(SetViews[ConditionsJob]):
    runs = ConditionsRuns
    pause_effect = "What still holds afterwards alerts then."

    def subject_in(self, url: str) -> str | None:
        return self.job.templates.url.key_in(url)
