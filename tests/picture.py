"""`make picture`: the README's picture, drawn from the demo's own messages."""

import re
import sys
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from bot.cli.demo import Demo
from bot.cli.sample import ANALYSTS, write_sample
from bot.cli.terminal import Terminal
from jobs.settings.load import load_settings
from tests.team import NOW


def main(target):
    out = Console(file=StringIO(), record=True, width=96)
    with TemporaryDirectory() as folder:
        settings = load_settings(write_sample(Path(folder), NOW))
        demo = Demo(settings, Terminal(Console(file=StringIO())), NOW)
        alerts, digest = demo.run("cases"), demo.run("overdue")
    Terminal(out, ANALYSTS).posts([alerts[0], digest[0], digest[-1]])
    # The reader's own monospace font will do, so the picture loads nothing.
    svg = re.sub(r"@font-face \{.*?\}", "", out.export_svg(title="duebell demo"), flags=re.DOTALL)
    Path(target).write_text(re.sub(r"\n\s*\n", "\n", svg))


if __name__ == "__main__":
    main(sys.argv[1])
