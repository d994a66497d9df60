"""`duebell export`"""

from bot.cli.arguments import overdue_job, time_option
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import print_bytes, print_doubts, print_json, print_warnings
from jobs.kinds.overdue import export
from jobs.kinds.overdue.reading import read_backlog
from jobs.runtime.report import RunReport
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings


def export_backlog(settings: Settings, name: str, at: str | None, form: str) -> None:
    job, report = overdue_job(settings, name, "export"), RunReport()
    now = time_option(settings, "--at", at) if at else wall_clock()
    with progress_bars():
        backlog = read_backlog(job, now, report, exact=True)
    if form == "json":
        print_json(list(export.rows(backlog.tickets, backlog.assignees, job.zone)))
    else:
        print_bytes(export.csv_bytes(backlog.tickets, backlog.assignees, job.zone))
    print_warnings(report)
    print_doubts(job, backlog.tickets)
