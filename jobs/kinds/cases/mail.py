"""What a customer has just written, out of an email's HTML and the mail that it quotes."""

import re

MOST_HTML_CHARACTERS = 1_000_000
MOST_HTML_TAGS = 5_000
_TAG = (
    "html|head|body|meta|title|style|script|div|p|span|font|center|table|tr|td|ul|ol|li|h[1-6]"
    "|blockquote|pre|a|b|i|u|em|strong|img"
)
_ATTRIBUTE = r"\s+[\w:-]{1,40}\s*="
_STARTS_AS_HTML = re.compile(
    rf"\s*<(?:!doctype html|\?xml|!--|/?(?:{_TAG})>|(?:{_TAG}){_ATTRIBUTE})", re.I
)
# A lone "<b>" in a sentence is not enough, nor a tag between spaces or quotes: a customer may be
# writing about it.
_CLOSING = rf"(?:</(?:{_TAG})>|<br ?/?>)"
_MARKUP = re.compile(
    rf"""[^\s"'`(]{_CLOSING}|{_CLOSING}[^\s"'`).,?!]|<(?:img|br|div|p){_ATTRIBUTE}\s*["']""", re.I
)
_LINE_BREAK = re.compile(r"<br ?/?>\s*$|>\s*\Z", re.IGNORECASE | re.MULTILINE)
_ADDRESS = re.compile(r"<(?=https?://|mailto:|[\w.+-]{1,64}@)", re.IGNORECASE)
_FORWARDED = re.compile(r"forwarded message", re.IGNORECASE)
_QUOTED_LINES = re.compile(r"^>.*\n(?:\n?>.*\n)*+", re.MULTILINE)
_QUOTE_START, _QUOTE_END = "\ue000", "\ue001"  # private characters, which mark a <blockquote>
_UNSEEN = ("head", "script", "style", "template", "title", "xml")
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
# More than any alert shows. Finding a quote takes time by the square of these.
MOST_CHARACTERS, MOST_LINES = 6000, 200


def newest_words(body: str) -> str:
    """Returns a mail's words without the mail that it quotes, or with it if it has no others."""
    text = "\n".join(readable_text(body).splitlines()) + "\n"
    # Each quote is cut to the lines that show what it is, so that what follows is within reach.
    short = _QUOTED_LINES.sub(lambda quote: _first_lines(quote[0]), text)
    short = "\n".join(short[:MOST_CHARACTERS].split("\n")[:MOST_LINES])
    own = _own_words(short)
    return own if own and own != short.strip() else text.strip()


def _first_lines(quote: str) -> str:
    return "".join([f"{line[:200]}\n" for line in quote.splitlines() if line][:3])


def _own_words(text: str) -> str:
    from quotequail import unwrap  # type: ignore[import-untyped]

    if not (parts := unwrap(text)):
        return text.strip()
    top = parts.get("text_top", "")
    is_mail = "@" in parts.get("from", "") or {"from", "subject"} <= parts.keys()
    # Lines such as "From: Rome" and "To: Oslo" only look like headers, and a forward is the news.
    if parts["type"] == "forward" and (not is_mail or _FORWARDED.search(text[: len(top) + 100])):
        return text.strip()
    below = _QUOTED_LINES.sub("\n", parts.get("text_bottom", "") + "\n")
    return re.sub(r"\n\s*\n", "\n\n", f"{top}\n\n{_own_words(below)}").strip()


def _is_html(text: str) -> bool:
    if _STARTS_AS_HTML.match(text):
        return True
    # HTML cannot hold an address in brackets, and needs tags to break its lines.
    has_own_lines = "\n" in text.strip() and not _LINE_BREAK.search(text)
    return bool(_MARKUP.search(text)) and not has_own_lines and not _ADDRESS.search(text)


def readable_text(text: str) -> str:
    """Returns the words of HTML, with "> " before each quoted line, or plain text as it is."""
    start = text[:MOST_HTML_CHARACTERS]
    if "<" not in start or not _is_html(start):
        return text
    # These are slow to import, and most sources hold no HTML.
    from inscriptis.html_engine import Inscriptis  # type: ignore[import-untyped]
    from lxml import html  # type: ignore[import-untyped]

    markup = "<".join(_ADDRESS.sub("&lt;", start).split("<", MOST_HTML_TAGS)[:MOST_HTML_TAGS])
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    # The first tag makes a document even of a text that holds nothing else.
    page = html.document_fromstring(b"<html>" + markup.encode(errors="replace"), parser)
    for element in page.iter():
        # Layout means nothing in a preview, and one wide margin could fill the memory.
        if element.tag in _UNSEEN or _HIDDEN.search(element.get("style", "")):
            element.tag = "style"
            element.clear(keep_tail=True)
        elif element.tag in ("table", "tr", "td", "th"):
            element.tag = "div"
        elif element.tag == "blockquote" and (element.get("type") or element.get("class")):
            # Mail programs mark their quotes. An unmarked one is only the writer's indentation.
            element.text = _QUOTE_START + (element.text or "")
            element.tail = _QUOTE_END + (element.tail or "")
        element.attrib.clear()
    lines, depth = [], 0
    for line in Inscriptis(page).get_text().splitlines():
        depth += line.count(_QUOTE_START) - line.count(_QUOTE_END)
        if words := line.replace(_QUOTE_START, "").replace(_QUOTE_END, "").split():
            lines.append(" ".join([">", *words] if depth > 0 else words))
    return "\n".join(lines)
