"""A case alert's content, and the link to a case."""

from datetime import timedelta
from urllib.parse import quote

from bot.alerts.layout import OWNER_FIELD, label_of
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import cut, escape, inline, link, when
from jobs.kinds.cases.mail import newest_words
from jobs.kinds.cases.rules import CaseAlert
from jobs.kinds.cases.settings import CasesJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted

LONGEST_DESCRIPTION = 1500


def case_url(job: CasesJob, case_number: str) -> str:
    return (job.case_url or "").replace("{case}", quote(case_number, safe=""))


def case_alert(job: CasesJob, alert: CaseAlert, owner: str, late_by: timedelta | None) -> Message:
    lead = alert.lead
    shown = zip(job.fields, lead.fields, strict=False)
    facts = [
        ("Case Number", link(case_url(job, lead.case_number), lead.case_number)),
        (OWNER_FIELD, inline(owner)),
        ("Case Status", inline(lead.case_status) or "none"),
        ("Date", when(lead.created_at, job.zone)),
    ]
    further = [(label_of(name), inline(value, 200)) for name, value in shown if value]
    layout = [blocks.header(alert.header.value), *blocks.fields(facts), *blocks.fields(further)]
    description = escape(newest_words(lead.description)[: 2 * LONGEST_DESCRIPTION]).strip()
    if description:
        layout.append(blocks.section(cut(description, LONGEST_DESCRIPTION)))
    remarks = []
    if more := len(alert.covers) - 1:
        remarks.append(f"Covers {counted(more, 'more activity', 'more activities')} on this case.")
    if late_by:
        remarks.append(f"Arrived late: first seen {show_duration(late_by)} after it happened.")
    if remarks:
        layout.append(blocks.context(" ".join(remarks)))
    return Message(f"{alert.header}: {inline(lead.case_number)}", layout)
