"""Reading a message, an ack payload, a response or a view as a person would see it."""

import re

USER_ID = r"[UW][A-Z0-9_]+"
_MENTION = re.compile(rf"<@({USER_ID})(?:\|[^<>]*)?>")
_GROUP_MENTION = re.compile(r"<!subteam\^(S[A-Z0-9_]+)(?:\|[^<>]*)?>")


def text_objects(node):
    """Every text object under a list of blocks. A chart's words count as plain text."""
    if isinstance(node, list):
        for child in node:
            yield from text_objects(child)
    elif isinstance(node, dict):
        if node.get("type") in ("mrkdwn", "plain_text"):
            yield node
            return
        if node.get("type") == "data_table":
            for row in node["rows"]:
                cells = (c["elements"][0]["elements"][0] if "elements" in c else c for c in row)
                yield {"type": "plain_text", "text": " | ".join(cell["text"] for cell in cells)}
            return
        for key, child in node.items():
            if key in ("title", "name", "label") and isinstance(child, str):
                yield {"type": "plain_text", "text": child}
            else:
                yield from text_objects(child)


def text_of(message):
    if not message.get("blocks"):
        return message.get("text") or ""
    return "\n".join(text["text"] for text in text_objects(message["blocks"]))


def pinged(message):
    """The members that a message mentions."""
    return set(_MENTION.findall(_live_text(message)))


def mentioned(message):
    """The members and the user groups that a message mentions."""
    return pinged(message) | set(_GROUP_MENTION.findall(_live_text(message)))


def _live_text(message):
    live = [text["text"] for text in text_objects(message.get("blocks")) if is_mrkdwn(text)]
    return "\n".join([message.get("text") or "", *live])


def is_mrkdwn(text):
    return text["type"] == "mrkdwn"


def buttons(message):
    return [control for control in controls(message) if control["type"] == "button"]


def controls(message):
    """Every button and menu."""
    return [control for block in message.get("blocks") or () for control in controls_in(block)]


def controls_in(block):
    elements = block["elements"] if block["type"] == "actions" else [block.get("accessory")]
    return [element for element in elements if element]


def with_block_ids(blocks):
    """Slack names the blocks that arrive without a block_id."""
    return [{"block_id": f"auto{index}", **block} for index, block in enumerate(blocks)]
