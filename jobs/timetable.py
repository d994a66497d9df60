"""When a job is on duty, and which of its scheduled runs will do any work."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile

from jobs.business_days import BusinessCalendar
from jobs.schedule import times_after
from jobs.settings.jobs import CasesJob, Job
from jobs.settings.root import Settings
from jobs.working_hours import WorkingTime

# Far enough for a schedule that fires only on 29 February.
HORIZON = timedelta(days=5 * 366)


class Timetable:
    def __init__(self, settings: Settings, job: Job) -> None:
        self.calendar = BusinessCalendar(settings.calendar_of(job))
        self._settings = settings
        self._job = job

    def why_off_duty(self, moment: datetime) -> str | None:
        if isinstance(self._job, CasesJob):
            shifts = WorkingTime(self._job.working_hours, self.calendar, self._settings.timezone)
            return None if shifts.includes(moment) else "outside working hours"
        day = self._settings.local_date(moment)
        if self.calendar.is_business_day(day):
            return None
        return f"{day} is no business day ({self.calendar.holiday_name(day) or 'weekend'})"

    def is_on_duty(self, moment: datetime) -> bool:
        return self.why_off_duty(moment) is None

    def runs_after(self, moment: datetime, schedule: str | None = None) -> Iterator[datetime]:
        times = times_after(schedule or self._job.schedule, moment, self._settings.timezone)
        return filter(self.is_on_duty, takewhile(lambda time: time < moment + HORIZON, times))
