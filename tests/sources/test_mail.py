"""A case's alert shows what the customer has just written."""

import pytest

from jobs.kinds.cases.mail import newest_words, readable_text

INTRO = "On Mon, 3 Mar 2025 at 10:00, Support <help@example.com> wrote:"
HEADERS = "From: Support <help@example.com>\nSent: Monday\nTo: Kim\nSubject: Your order"


@pytest.mark.parametrize(
    ("html", "words"),
    [
        (
            "<html><head><title>Mail</title><style>p {color: red}</style></head>"
            "<body><script>go()</script><p>My card&nbsp;reader &amp; till</p><p>고장</p></body>",
            "My card reader & till\n고장",
        ),
        ('<?xml version="1.0" encoding="latin-1"?><html><body>Café</body></html>', "Café"),
        ('<meta charset="windows-1252"><div>Café</div>', "Café"),
        ("Hello<br>there", "Hello\nthere"),
        ("Where is <b>my</b> order?", "Where is my order?"),
        ('<div style="display: none">Preview</div>Help<!-- hidden -->', "Help"),
        ("<table><tr><td>Order</td><td>5</td></tr></table>", "Order\n5"),
        ("<html><head><style>p {color: red; cut off by the warehou", ""),
        ("</p>", ""),
        ('<p style="margin-top: 9999999999em; padding-left: 9999999999em">Hi</p>', "Hi"),
    ],
)
def test_html_gives_the_customers_words(html, words):
    assert readable_text(html) == words


@pytest.mark.parametrize(
    "text",
    ["a < b", "a <b and c> d", "Ann <ann@example.com>", "<a@b.example>", "The <div> tag\n  &amp;"],
)
def test_plain_text_is_left_alone(text):
    assert readable_text(text) == text


@pytest.mark.parametrize("filler", ["<p>word</p>", "<div>", "<table><tr><td>", "<ul><li>"])
def test_only_the_start_of_a_huge_page_is_read(filler):
    words = readable_text("<p>Help</p>" + filler * 300_000)
    assert words.startswith("Help")
    assert len(words) < 20_000


@pytest.mark.parametrize(
    "text",
    [
        "Your page shows </div> at the top. Write to Kim <kim@example.com>",
        "I typed <b>bold</b> and it broke. Write to <kim@example.com>",
        'Hello,\nyour form prints "<br>" and <script>alert(1)</script> in my name.\nKim',
        "Should I use `<br/>` or <br>?",
        "From: Rome\nTo: Oslo\nDate: 3 May\nPlease rebook me.",
        "Please rebook me.\nFrom: Rome\nTo: Oslo",
        "We see\n> 500 errors a minute\nsince noon.",
        f"See below.\n\n---------- Forwarded message ---------\n{HEADERS}\n\nIt never came.",
        f"{INTRO}\n> Nothing\n> but\n> a\n> quote",
    ],
)
def test_a_mail_that_only_looks_like_html_or_like_a_quote_keeps_every_word(text):
    assert newest_words(text) == text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"Still broken.\r\n\r\n{INTRO}\r\n> Try again.\r\n", "Still broken."),
        (f"Still broken.\n\n-----Original Message-----\n{HEADERS}\n\nTry again.", "Still broken."),
        (f"Still broken.\n\n{HEADERS}\n\nTry again.", "Still broken."),
        ("Kaputt.\n\nAm 03.03.2025 um 10:00 schrieb Support:\n> Bitte testen", "Kaputt."),
        (f"{INTRO}\n" + "> Try again, please.\n" * 5000 + "\nStill broken.", "Still broken."),
        (f"Hi\n{INTRO}\n> Which card?\nVisa\n> When?\n>> Old\n\nToday", "Hi\n\nVisa\n\nToday"),
        (
            f'<div>Still broken.</div><div class="gmail_quote"><div>{INTRO}</div><blockquote '
            'class="gmail_quote"><p>Which card?</p></blockquote>Visa<blockquote type="cite">When?'
            "</blockquote><p>Today</p></div>",
            "Still broken.\n\nVisa\n\nToday",
        ),
        ("<p>It says:</p><blockquote>Card refused</blockquote>", "It says:\nCard refused"),
        ("<p>Write to <kim@example.com></p>", "Write to <kim@example.com>"),
    ],
    ids=range(9),
)
def test_quoted_mail_is_left_out_and_answers_between_its_lines_stay(body, words):
    assert newest_words(body) == words


@pytest.mark.parametrize(
    "filler", ["a: b\n", "Am schrieb ", ">\n\n", "\n", "<br", f"{INTRO}\n>\nx\n"]
)
def test_only_the_start_of_a_huge_mail_is_searched_for_quotes(filler):
    assert newest_words("Help\n" + filler * (900_000 // len(filler))).startswith("Help")


def test_a_cases_alert_shows_a_reply_beneath_a_long_quote(team):
    team.activity("C-1", text=f"{INTRO}\n" + "> Try again, please.\n" * 500 + "Still broken.")
    team.run()
    assert ("Still broken." in team.texts()[0], "Try again" in team.texts()[0]) == (True, False)
