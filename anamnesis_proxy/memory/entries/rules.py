"""What a key, a fact and a lesson may be."""

import hashlib
import re
from pathlib import PurePosixPath

from ...common.errors import UserError
from ...store.entries import FILE, MANUAL, Content, Entry

__all__ = ["FILE", "MANUAL"]
LARGEST_TEXT = 1 << 20  # bytes
LARGEST_PIN = 8_000  # characters: a pin is in every request
LONGEST_TITLE, LARGEST_LESSON = 300, 20_000
PROSE_SUFFIXES = {".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", ".org"}
_KEY = re.compile(r"[a-zA-Z0-9_\-./:]{1,256}")


def fact(key: str, text: str, project: str, pinned: bool = False) -> Entry:
    name = key.removeprefix(MANUAL)
    if not _KEY.fullmatch(name) or ".." in name:
        raise UserError(
            f"The key {key[:80]!r} is not valid: use 1 to 256 of a-z A-Z 0-9 _ - . / : and no '..'."
        )
    if (size := _size(text)) > LARGEST_TEXT:
        raise UserError(f"The text is {size:,} bytes; a fact holds at most {LARGEST_TEXT:,}.")
    if pinned:
        check_pin(text)
    return Entry("fact", MANUAL + name, Content(text), project, pinned=pinned)


def check_pin(text: str) -> None:
    if len(text) > LARGEST_PIN:
        raise UserError(
            f"A pin is in every request, so it holds at most {LARGEST_PIN:,} characters."
        )


def key_for(text: str) -> str:
    """For a fact that was given none: its first words, and a hash that tells it from others."""
    words = re.findall(r"[a-z0-9]+", text[:200].lower())[:5]
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    return f"note/{'-'.join([*words, digest])[-80:]}"


def lesson(content: Content, project: str) -> Entry:
    key = lesson_key(content.title)
    if not key or not content.text.strip():
        raise UserError("A lesson needs a title and a fix.")
    if len(key) > LONGEST_TITLE:
        raise UserError(f"A lesson's title holds at most {LONGEST_TITLE} characters.")
    if _size(searchable(Entry("lesson", key, content)) + content.evidence) > LARGEST_LESSON:
        raise UserError(f"A lesson holds at most {LARGEST_LESSON:,} bytes.")
    return Entry("lesson", key, content, project)


def lesson_key(title: str) -> str:
    """A repeat has the same title, whatever its case and spacing."""
    return " ".join(title.replace("\0", " ").casefold().split())


def tags(listed: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, listed.split(","))))


def searchable(entry: Entry) -> str:
    content = entry.content
    if entry.kind == "fact":
        return content.text
    return "\n".join((content.title, content.problem, content.text, " ".join(content.tags)))


def bare_key(key: str) -> str:
    return key.removeprefix(MANUAL) if key.startswith(MANUAL) else key.removeprefix(FILE)


def is_prose(file: str) -> bool:
    path = PurePosixPath(file)
    return path.suffix.lower() in PROSE_SUFFIXES or (not path.suffix and path.name.isupper())


def storable(text: str) -> str:
    """For looking up: what no database can hold matches nothing."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _size(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError as error:
        raise UserError(f"The text is not valid UTF-8 at character {error.start}.") from None
