"""App Home: each person's own work and, for admins and leads, the team's."""

from collections.abc import Sequence

from bot.kinds.commands import Request
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined
from bot.listeners.away import leave_summary
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Block
from bot.slack.text import when
from jobs.kinds.job import Job
from jobs.runtime.errors import describe
from storage import job_records, runs
from storage.runs import Outcome

MOST_BLOCKS = 100


def home_view(request: Request, notice: str = "") -> dict[str, object]:
    """Draw Home, with a notice at the top that answers a click on it."""
    view = [*blocks.sections([notice] if notice else []), leave_summary(request)]
    parts = [_part(request, job) for job in request.settings.jobs.values()]
    shares = _shares([len(part) for part in parts], MOST_BLOCKS - len(view) - 1)
    is_whole = True
    for part, share in zip(parts, shares, strict=True):
        packed = _packed(part, share)
        view += packed[:share]
        is_whole &= len(packed) <= share
    if not is_whole:
        command = request.settings.slack.commands.overdue
        view.append(blocks.context(f"More than fits here: see `{command} help`."))
    return {"type": "home", "blocks": view}


def _part(request: Request, job: Job) -> list[Block]:
    kind = views_of(request.context(job))
    try:
        work = kind.home(request)
    except Declined as declined:
        work = [blocks.section(str(declined))]
    except Exception as error:  # one job must not take the others' place
        log.error(f"cannot show {job.name} to {request.user.id}: {describe(error)}")
        work = [blocks.section("This cannot be shown just now. The cause is in Duebell's log.")]
    return [blocks.header(job.name), *_why_stale(request, job), *work]


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    """Share out the room equally, and give what a small part does not need to the larger ones."""
    shares = [0] * len(sizes)
    for done, at in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[at] = min(sizes[at], room // (len(sizes) - done))
        room -= shares[at]
    return shares


def _packed(part: list[Block], share: int) -> list[Block]:
    """Join the last blocks, which lose their menus, as far as it takes to fit the share."""
    packed = part
    for kept in reversed(range(min(share, len(part)))):
        if len(packed) <= share:
            break
        texts = (text for block in part[kept:] for text in blocks.texts_of(block))
        packed = [*part[:kept], *blocks.sections(texts)]
    return packed


def _why_stale(request: Request, job: Job) -> list[Block]:
    if until := job_records.get(request.state.of(job.id)).pause_end(request.now):
        return [blocks.section(f"*Paused* until {when(until, job.zone)}.")]
    if (run := runs.last(request.state.of(job.id))) and run.outcome == Outcome.FAILED:
        return [blocks.section("*The last run failed*, so there may be more than is shown here.")]
    return []
