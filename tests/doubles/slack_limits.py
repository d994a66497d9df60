"""What is wrong with a payload: what Slack refuses, and what it accepts but should not be sent."""

import json
import re
from typing import NamedTuple

from .slack_blocks import InvalidBlocks, check_blocks
from .slack_text import USER_ID, is_mrkdwn, text_objects

BLOCK_BUDGET = 10_000
TEXT_BYTES = 4_000
METADATA_BYTES = 4_000

_BARE_BROADCAST = re.compile(r"(?<!\w)@(here|channel|everyone)\b", re.IGNORECASE)
_BROADCAST = re.compile(r"<!(here|channel|everyone|group)(\|[^<>]*)?>", re.IGNORECASE)
# A date needs whole seconds, a format and a fallback.
_GROUP_OR_DATE = r"!subteam\^S[A-Z0-9_]+|!date\^-?\d+\^[^<>|]+(?=\|[^<>])"
_ONLY_IN_MRKDWN = re.compile(rf"<(?:{_GROUP_OR_DATE})")
_MARKUP = re.compile(
    rf"<(?:@{USER_ID}|#[CG]\w+|{_GROUP_OR_DATE}|(?:\w+://|mailto:)[^\s<>|]+)"
    r"(?:\|([^<>]*))?>"
)
_QUOTE = re.compile(r"^>+", re.MULTILINE)
_UNESCAPED = re.compile(r"[<>]|&(?!(?:amp|lt|gt);)")


class Problem(NamedTuple):
    detail: str
    error: str | None = None  # Slack's error code, or None if Slack lets it through.


def message_problems(message):
    text, blocks = message.get("text") or "", message.get("blocks")
    if not isinstance(text, str):
        return [Problem("text is not a string", "invalid_arguments")]
    if not text and not blocks:
        return [Problem("neither text nor blocks", "no_text")]
    problems = _markup_problems(text, verbatim=not _links_names(message))
    if (size := len(text.encode(errors="replace"))) > TEXT_BYTES:
        problems.append(Problem(f"text has {size} bytes, over {TEXT_BYTES}"))
    if blocks:
        problems += _block_problems(blocks, 50)
    if blocks and not any(problem.error for problem in problems):
        others = [each for each in blocks if each["type"] != "data_table"]  # it has its own limit
        size = sum(len(text["text"]) for text in text_objects(others))
        if size > BLOCK_BUDGET:
            detail = f"blocks hold {size} characters, over {BLOCK_BUDGET}"
            problems.append(Problem(detail, "msg_blocks_too_long"))
    return problems


def unfurl_problems(post):
    return [
        Problem(f"{flag} is not turned off")
        for flag in ("unfurl_links", "unfurl_media")
        if post.get(flag) not in (False, "false", "0")
    ]


def view_problems(view, kind="home"):
    if not isinstance(view, dict) or view.get("type") != kind:
        return [Problem(f"the view is not of type {kind}", "invalid_arguments")]
    problems = _block_problems(view.get("blocks"), 100, kind)
    faults = {
        "the view is over 250 kB": len(json.dumps(view).encode()) > 250_000,
        "private_metadata is over 3000": len(view.get("private_metadata", "")) > 3000,
    }
    if kind == "modal" and not problems:
        labels = [view.get("title", {}), *(view[e] for e in ("submit", "close") if e in view)]
        has_input = any(block["type"] == "input" for block in view["blocks"])
        faults["an input block needs submit"] = has_input and "submit" not in view
        faults["a title or a button is not 1 to 24 plain characters"] = not all(
            each.get("type") == "plain_text" and 0 < len(each["text"]) <= 24 for each in labels
        )
    problems += [Problem(detail, "invalid") for detail, holds in faults.items() if holds]
    return [Problem(detail, error and "invalid_arguments") for detail, error in problems]


def metadata_problems(metadata):
    if not isinstance(metadata, dict) or not isinstance(metadata.get("event_payload"), dict):
        return [Problem("metadata has no event_payload object")]
    event_type = metadata.get("event_type")
    if not isinstance(event_type, str) or not re.fullmatch(r"[A-Za-z0-9_-]+", event_type):
        return [Problem(f"metadata has a bad event_type: {event_type!r}")]
    if (size := len(json.dumps(metadata, separators=(",", ":")))) > METADATA_BYTES:
        return [Problem(f"metadata has {size} bytes, over {METADATA_BYTES}")]
    return []


def is_true(flag):
    return flag in (True, "true", "1")


def _links_names(message):
    return is_true(message.get("link_names")) or message.get("parse") == "full"


def _block_problems(blocks, most, surface="message"):
    if not isinstance(blocks, list):
        return [Problem("blocks is not a list", "invalid_blocks_format")]
    try:
        check_blocks(blocks, most, surface)
    except InvalidBlocks as error:
        return [Problem(str(error), "invalid_blocks")]
    others = [each for each in blocks if each["type"] != "data_table"]
    return [problem for text in text_objects(others) for problem in _text_problems(text)]


def _text_problems(text):
    if is_mrkdwn(text):
        return _markup_problems(text["text"], verbatim=text.get("verbatim") is True)
    found = _ONLY_IN_MRKDWN.findall(text["text"])
    return [Problem(f"{markup}> does not work in plain_text") for markup in found]


def _markup_problems(text, verbatim):
    problems = []
    if found := _BROADCAST.search(text):
        problems.append(Problem(f"{found[0]} pings everyone"))
    if not verbatim and (found := _BARE_BROADCAST.search(text)):
        problems.append(Problem(f"a bare {found[0]} goes live without verbatim"))
    # With whole links, mentions and quote marks gone, any <, > or & left must be an entity.
    prose = _MARKUP.sub(r" \1 ", _QUOTE.sub("", _BROADCAST.sub(" ", text)))
    if found := _UNESCAPED.search(prose):
        near = prose[max(0, found.start() - 30) : found.end() + 30]
        problems.append(Problem(f"a cut entity or link, or an unescaped {found[0]}, in {near!r}"))
    return problems
