"""Finds credentials in text, with detect-secrets' patterns. Nothing is sent anywhere."""

from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache

import regex

SECRET_FILES = (
    *(".env", ".env.*", "*.env", "*.pem", "*.key", "*.p12", "*.pfx", ".netrc"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *(".npmrc", ".pypirc", ".pgpass", "credentials", "credentials.json", "*.tfstate"),
)
HARMLESS_FILES = ("*.example", "*.sample", "*.pub")
REDACTED = "[secret]"
LONGEST_LINE = 2_000  # some patterns are slow on one long run, so it is searched in windows
_NOT_SECRETS = ("Public IP (ipv4)",)
_NEWER_KEYS = (  # formats that the scanner's release does not know
    r"\b(?:sk-[\w-]{20,}|AIza[\w-]{35}|github_pat_\w{30,}|hf_[A-Za-z0-9]{30,}|npm_\w{36})",
    r"(?i)\bbearer [\w.~+/-]{16,}",
    # A name such as DB_PASSWORD, then a literal that has a digit or stands in quotes.
    r"(?i)(?:(?:passw(?:or)?d|secret|token|(?:api|access|private|secret|signing)[_-]?key)"
    r"""["']?[ \t]*(?::?=|:)[ \t]*|(?:passw(?:or)?d|-secret|-token|-key) )"""
    r"""(?:["'](?!\$)(?=[^"'\s]*[\d!@#])[^"'\s<{]{6,}["']"""
    r"""|(?=[\w+/!@#-]*\d)[\w+/!@#-]{8,}(?![\w.(\[]))""",
)
_KEY_BLOCK = regex.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END[A-Z ]*-----|\Z)", regex.DOTALL
)


def is_secret_file(name: str) -> bool:
    def matches(patterns: tuple[str, ...]) -> bool:
        return any(fnmatch(name.lower(), pattern) for pattern in patterns)

    return matches(SECRET_FILES) and not matches(HARMLESS_FILES)


def holds_secret(text: str) -> bool:
    return any(pattern.search(window) for window in _windows(text) for pattern in _patterns())


def redacted(text: str) -> str:
    text = _KEY_BLOCK.sub(REDACTED, text)
    for pattern in _patterns():
        text = pattern.sub(REDACTED, text)
    return text


def without_secret_paragraphs(text: str) -> str:
    """A secret's neighbours go with it: its other half may match no pattern."""
    pieces = regex.split(r"(\n\s*\n)", _KEY_BLOCK.sub(REDACTED, text))
    return "".join(REDACTED if holds_secret(piece) else piece for piece in pieces)


def _windows(text: str) -> Iterator[str]:
    return (text[start : start + LONGEST_LINE + 300] for start in range(0, len(text), LONGEST_LINE))


@cache
def _patterns() -> list[regex.Pattern[str]]:
    """The `regex` package runs them several times as fast as `re` does."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    known = [
        regex.compile(pattern.pattern, pattern.flags)
        for name, detector in detectors.items()
        if issubclass(detector, RegexBasedDetector) and name not in _NOT_SECRETS
        for pattern in detector().denylist
    ]
    return [*map(regex.compile, _NEWER_KEYS), *known]
