"""Keeps secrets out of whatever is written down."""

# Shorter values would blank out ordinary words and figures.
SHORTEST = 4

_secrets: frozenset[str] = frozenset()


def protect(secret: str) -> str:
    global _secrets
    if len(secret) >= SHORTEST:
        _secrets |= {secret}
    return secret


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text
