"""`make picture`: draws the demo's real blocks at a phone's width. It needs npm and Chromium.

With a second file name, it also draws every answer and form there, to be looked over.
"""

import json
import os
import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from bot.cli import sample
from bot.cli.demo import Demo, last_business_morning, sample_layouts
from tests.team import DAY, NOW

PACKAGES = ["slack-blocks-to-jsx@1.1.1", "react@19", "react-dom@19", "esbuild@0.28"]
WIDTH = 390
SCRIPT = """
import { createRoot } from "react-dom/client";
import { Message } from "slack-blocks-to-jsx";
import "slack-blocks-to-jsx/dist/style.css";
import { columns, users, now } from "./scene.json";
// Slack shows each time in the reader's zone. This reader is in Seoul, on the day of the story.
const shown = (seconds, options) =>
  new Date(seconds * 1000).toLocaleString("en-US", { timeZone: "Asia/Seoul", ...options });
const day = (seconds) => shown(seconds, { dateStyle: "medium" });
const days = { [day(now - 86400)]: "Yesterday", [day(now)]: "Today" };
const hooks = {
  date: ({ timestamp: at }) => `${days[day(at)] ?? day(at)} ${shown(at, { timeStyle: "short" })}`,
};
createRoot(document.querySelector("main")).render(
  Object.entries(columns).map(([title, layouts]) => (
    <section><h2>{title}</h2>{layouts.map((blocks) => (
      <article><Message blocks={blocks} data={{ users }} hooks={hooks} withoutWrapper /></article>
    ))}</section>
  )),
);
"""
PAGE = f"""<meta charset="utf-8"><link rel="stylesheet" href="out.css"><style>
body {{ margin: 0; background: #eee; font: 15px Lato, sans-serif }}
main {{ display: flex }} section {{ width: {WIDTH}px; margin: 0 8px; flex: none }}
article {{ background: white; padding: 8px 16px; margin-bottom: 8px; border-radius: 8px }}
</style><main></main><script src="out.js"></script>"""


def story(folder):
    demo = Demo(folder, Console(file=StringIO()), last_business_morning(NOW + DAY))
    cases = [post.payload["blocks"] for post in demo.run("cases")]
    digest = [post.payload["blocks"] for post in demo.run("overdue")]
    ticket, states = sample.URGENT_TICKET, []
    change = f"UPDATE ticket SET {{}} WHERE key = '{ticket}'"
    demo.step(20, "", change.format("assignee = 'Ana'"))
    (alert,) = demo.run("breaches")

    def after(minutes, statement=""):
        demo.step(minutes, "", statement)
        for job in demo.settings.jobs:
            demo.run(job)
        states.append(demo.slack.message(alert.channel, alert.ts, None)["blocks"])

    after(0)
    after(45)
    after(15)
    home = demo.home(sample.ANA)["blocks"]
    for action, value in (("snooze", "1h"), ("take", "")):
        demo.press(ticket, sample.ANA, action, value)
        after(0)
    after(5, change.format("status = 'Done'"))
    return {
        "A case alert, and the digest": [cases[0], *digest],
        "One deadline's alert…": states[:3],
        "…as it goes on": states[3:],
        "Home": [home],
    }


def drawable(block):
    """The renderer knows only the older kind of table."""
    if block["type"] != "data_table":
        return block
    rows = [
        [{"type": "raw_text", "text": cell["text"]} if "text" in cell else cell for cell in row]
        for row in block["rows"]
    ]
    return {"type": "table", "rows": rows}


def draw(folder, columns, target, height):
    columns = {title: [list(map(drawable, e)) for e in each] for title, each in columns.items()}
    users = [{"id": id, "name": name} for id, name in sample.ANALYSTS.items()]
    # Unlike Slack, the renderer takes `verbatim` to turn off all formatting.
    scene = json.dumps({"columns": columns, "users": users, "now": NOW.timestamp()})
    (folder / "scene.json").write_text(scene.replace('"verbatim": true', '"verbatim": false'))
    (folder / "in.jsx").write_text(SCRIPT)
    (folder / "page.html").write_text(PAGE)
    bundle = ["node_modules/.bin/esbuild", "in.jsx", "--bundle", "--jsx=automatic"]
    subprocess.run([*bundle, "--outfile=out.js", "--log-level=error"], cwd=folder, check=True)
    browser = [
        shutil.which("chromium") or sys.exit("Install Chromium, so that it is on the PATH."),
        "--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={folder / 'profile'}",
        f"--window-size={len(columns) * (WIDTH + 16)},{height}", "--virtual-time-budget=2000",
        f"--screenshot={Path(target).resolve()}", (folder / "page.html").as_uri(),
    ]  # fmt: skip
    subprocess.run(browser, check=True, capture_output=True)


def main(target, others=None):
    with TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["npm", "install", "--silent", "--prefix", name, *PACKAGES], check=True)
        draw(folder, story(folder), target, 800)
        if others:
            layouts = [each["blocks"] for each in sample_layouts().values()]
            draw(folder, {str(n + 1): layouts[n::4] for n in range(4)}, others, 1900)


if __name__ == "__main__":
    main(*sys.argv[1:])
