from datetime import UTC, datetime
from io import StringIO

from rich.console import Console

from bot.cli.demo import last_business_morning, show_demo


def test_the_demo_tells_its_story_on_a_holiday_and_repeats_nothing():
    out = Console(file=StringIO(), width=120)
    show_demo(out, datetime(2025, 10, 8, 3, tzinfo=UTC))

    rest = out.file.getvalue()
    for part in (
        "New Case",
        "Customer Replied",
        "New Case Assigned",
        "3 overdue",
        "/overdue me",
        "2 overdue tickets for you",
        "/alerts status",
        "outcome ok. Watermark: ",
        "/overdue by category",
        "in the thread",
        "BTS-7",
        "edited: 👀 Taken: @Ana is on it",
        "edited: Now with Bo",
        "@Bo You now have 1-4471",
        "Resolved: the case is Closed",
        "Due soon",
        "BTS-42",
        "@Cy BTS-42 is 5 min late",
        "@Bo BTS-42, P1, is 20 min late",
        "BTS-42 alerted. Past due.",
        "less 1 h paused, is 4 h 20 min of 4 h",
        "Refund of 1240 for Maple Bakery",
        "The Harbour store is offline",
        "edited: ✅ The Harbour store is offline · Resolved",
        "\n0 messages repeated",
    ):
        assert part in rest
        rest = rest.partition(part)[2]


def test_the_demo_plays_on_the_last_business_morning_that_is_over():
    during_the_story = datetime(2025, 10, 10, 1, 30, tzinfo=UTC)
    assert str(last_business_morning(during_the_story)) == "2025-10-02 10:00:00+09:00"
