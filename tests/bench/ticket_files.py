"""`duebell try` on a large export, from the start of its process to its end."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.figure import at_most, under
from tests.bench.in_process import LARGE, SMALL
from tests.team import DAY, MINUTE, NOW

# It reports its own peak, since that of a child process starts at its parent's.
PROGRAM = """
import atexit, sys
from bot.cli.main import duebell
from tests.bench.memory import peak_megabytes
atexit.register(lambda: print(peak_megabytes(), file=sys.stderr))
duebell()
"""


def large_export():
    (small, _), (large, peak) = _tried(SMALL), _tried(LARGE)
    work = f"`try` on a Jira export of {LARGE:,} tickets, half of them closed"
    yield at_most(work, large, small, f"for {SMALL:,}", 12)
    yield under("Its peak memory", peak, 300, "MB")


def _tried(size):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "tickets.csv"
        header = "Summary,Issue key,Status,Priority,Assignee,Created,Resolved,Description\n"
        path.write_text(header + "".join(map(_line, range(size))))
        options = ["try", str(path), "--timezone", "Asia/Seoul", "--at", NOW.isoformat()]
        os.sync()
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, *options], capture_output=True, text=True, check=True
        )
        seconds = time.perf_counter() - started
    assert f"{size // 2:,} closed, {size // 2:,} open, {size // 2:,} overdue" in done.stdout
    return seconds, float(done.stderr)


def _line(n):
    created = NOW - 10 * DAY - n * 3 * MINUTE
    resolved = f"{created + n % 7 * DAY:%d/%b/%y %I:%M %p}" if n % 2 else ""
    return (
        f"The card refund for order {n} has not been received,BTS-{n},{('Open', 'Done')[n % 2]},"
        f"High,Analyst {n % 99},{created:%d/%b/%y %I:%M %p},{resolved},{'Please help. ' * 40}\n"
    )
