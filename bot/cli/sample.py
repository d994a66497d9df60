"""A small warehouse, people file and settings for the demo. Nobody in it is real."""

import csv
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from jobs.calendar.days import Calendar, days_between
from jobs.calendar.settings import CalendarSettings

SETTINGS = """
timezone = "Asia/Seoul"
people = "people.csv"
slack = { send_interval = "0s", admins = ["U003"] }
calendar = { country = "KR", hours = "09:00-18:00" }
sources.warehouse = { kind = "sql", url = "sqlite:///warehouse.db" }

[jobs.cases]
kind = "cases"
channel = "#support"
source = "warehouse"
query = "SELECT * FROM activity WHERE created_at >= :since"
case_url = "https://crm.example.com/cases/{case}"

[jobs.overdue]
kind = "overdue"
title = "Overdue tickets"
channel = "#support"
source = "warehouse"
query = "SELECT * FROM ticket"
layout = "single_thread"
sla = { source = "warehouse", query = "SELECT * FROM sla" }
pause_on = ["Waiting for customer"]
history = { source = "warehouse", query = "SELECT * FROM history" }

[jobs.breaches]
kind = "deadlines"
backlog = "overdue"
channel = "#support"
escalate = { late = "15m", to = "U002" }

[jobs.refunds]
kind = "events"
channel = "#billing"
source = "warehouse"
query = "SELECT * FROM refund WHERE amount > 500 AND created_at >= :since"
title = "Refund of {amount} for {customer}"

[jobs.outages]
kind = "conditions"
channel = "#support"
source = "warehouse"
query = "SELECT name AS key, owner FROM store WHERE NOT is_online"
title = "The {key} store is offline"
"""

ANA, BO, CY = "U001", "U002", "U003"
ANALYSTS = {ANA: "Ana", BO: "Bo", CY: "Cy"}
CASE, URGENT_TICKET = "1-4471", "BTS-42"
HOUR = timedelta(hours=1)

# Key, summary, age in business days, assignee, category and priority. Three are overdue.
_TICKETS = [
    ("BTS-7", "Card refund not received", 9, "Ana", "Refund", "P2"),
    ("BTS-19", "Order arrived damaged", 6, "Ana", "Refund", "P3"),
    ("BTS-12", "Invoice shows the wrong total", 13, "Bo", "Billing", "P3"),
    *((f"BTS-{n}", "Change of billing address", 2, "Cy", "Billing", "P4") for n in range(20, 40)),
]


def write_sample(folder: Path, now: datetime) -> Path:
    """Write the sample as of 10:00 on a business day in Seoul, and return its settings file."""
    with (folder / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("slack_id", "name"), *ANALYSTS.items()])
    with closing(sqlite3.connect(folder / "warehouse.db")) as warehouse, warehouse:
        for table, rows in _tables(now).items():
            warehouse.execute(f"CREATE TABLE {table}")
            places = ", ".join("?" * len(rows[0]))
            texts = [[str(v) if isinstance(v, datetime) else v for v in row] for row in rows]
            warehouse.executemany(f"INSERT INTO {table} VALUES ({places})", texts)
    (folder / "duebell.toml").write_text(SETTINGS)
    return folder / "duebell.toml"


def change_sample(folder: Path, statement: str) -> None:
    with closing(sqlite3.connect(folder / "warehouse.db")) as warehouse, warehouse:
        warehouse.execute(statement)


def _tables(now: datetime) -> dict[str, Sequence[Sequence[object]]]:
    calendar, today = Calendar(CalendarSettings(country="KR")), now.date()
    days = filter(calendar.is_business_day, days_between(today - timedelta(days=40), today))
    # 10:00 today and on each business day before it, so that an index is an age.
    mornings = [datetime.combine(day, now.timetz()) for day in days][::-1]
    tickets = [(key, summary, mornings[age], *rest) for key, summary, age, *rest in _TICKETS]
    # It has four working hours and waits for one of them, so it is due at 11:00 today.
    opened = mornings[1] + 5 * HOUR
    tickets.append((URGENT_TICKET, "Checkout fails for every card", opened, "Cy", "Urgent", "P1"))
    inbound, waiting = "Email - Inbound", "Pending Customer Reply"
    email = "Our card reader has been offline since we opened. Can you call?"
    return {
        "activity (activity_id, case_number, activity_type, created_at, case_status, owner, "
        "previous_owner, description)": [
            ("A1", CASE, inbound, now - HOUR / 2, "Open", "Ana", None, email),
            ("A2", "1-4390", inbound, now - HOUR / 3, waiting, "Bo", None, "Here is the receipt."),
            ("A3", "1-4468", "Assignment", now - HOUR / 4, "Open", "Cy", "COMMERCIAL_SUPPORT", ""),
        ],
        "ticket (key, summary, created_at, assignee, category, priority, status, url)": [
            (*ticket, "Open", f"https://jira.example.com/browse/{ticket[0]}") for ticket in tickets
        ],
        "history (key, status, changed_at)": [
            (URGENT_TICKET, "Waiting for customer", opened + HOUR),
            (URGENT_TICKET, "Open", opened + 2 * HOUR),
        ],
        "sla (category, target)": [("Urgent", "4h"), ("Refund", "3d"), ("Billing", "10d")],
        "refund (key, created_at, owner, amount, customer)": [
            ("R-880", now - HOUR, "Ana", 35, "Corner Books"),
            ("R-881", now - HOUR / 2, "Bo", 1240, "Maple Bakery"),
        ],
        "store (name, owner, is_online)": [("Harbour", "Ana", False), ("Station", "Bo", True)],
    }
