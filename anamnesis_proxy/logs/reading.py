"""Opens a log of any client."""

import gzip
import json
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import zstandard

from ..common.errors import UserError
from ..core.formats.message import Json
from . import (
    aider,
    bodies,
    claude_code,
    cline,
    codex,
    copilot,
    gemini_cli,
    opencode,
    openhands,
    pi,
    qwen_code,
)
from .transcript import Transcript

LARGEST_FILE = 512 << 20
MOST_SESSIONS = 10  # of a file that holds many
FORMATS = (  # the first that recognises a log reads it
    *(codex.FORMAT, qwen_code.FORMAT, claude_code.FORMAT, gemini_cli.FORMAT, cline.FORMAT),
    *(copilot.FORMAT, pi.FORMAT, openhands.FORMAT, bodies.TRAJECTORY, opencode.FORMAT),
    *(bodies.BODIES, bodies.LIST),
)
EXPECTED = f"the formats are: aider, {', '.join(form.client for form in FORMATS)}"


def read_log(path: Path, session: str = "") -> list[Transcript]:
    """Its conversations, newest first. Most logs hold one."""
    try:
        transcripts = _transcripts(path, session)[:MOST_SESSIONS]
    except (ValueError, OSError, EOFError, zlib.error, zstandard.ZstdError, sqlite3.Error) as error:
        raise UserError(f"{path}: {error}.") from None
    except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise UserError(f"{path}: a record is damaged ({type(error).__name__}: {error}).") from None
    for number, transcript in enumerate(transcripts, 1):
        transcript.name = f"{path.name} ({number})" if len(transcripts) > 1 else path.name
    return transcripts


def opened(path: Path) -> IO[bytes]:
    opener: Any = {".gz": gzip.open, ".zst": zstandard.open}.get(path.suffix.lower(), open)
    file: IO[bytes] = opener(path, "rb")
    return file


def _transcripts(path: Path, session: str) -> list[Transcript]:
    if path.is_dir() or path.name == openhands.STATE_FILE:
        if not (events := openhands.event_files(path)):
            raise ValueError("it is a folder, and no OpenHands conversation. Name the logs in it")
        return [_transcript([json.loads(_text(file)) for file in events])]
    if path.suffix.lower() == ".db":
        names = [session] if session else [log.session for log in opencode.sessions(path)]
        return [_transcript([opencode.exported(path, name)]) for name in names[:MOST_SESSIONS]]
    text = _text(path)
    if text.lstrip().startswith("#") and (chats := aider.chats(text)):
        return chats
    values = list(_values(text))
    return [_transcript(values[0] if len(values) == 1 and isinstance(values[0], list) else values)]


def _text(path: Path) -> str:
    data = bytearray()
    with opened(path) as file:
        while chunk := file.read(1 << 24):
            data += chunk
            if len(data) > LARGEST_FILE:
                raise ValueError(f"it is over {LARGEST_FILE >> 20} MiB")
    return data.decode(json.detect_encoding(data), "replace")


def _values(text: str) -> Iterator[Any]:
    """One JSON value, or one on each line. A log that is still being written may end mid-line."""
    try:
        yield json.loads(text)
        return
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            fault = f"line {error.lineno} is not valid JSON: {error.msg}"
            raise ValueError(f"unknown format ({fault}); {EXPECTED}") from None
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            if number < len(lines):
                raise ValueError(f"line {number} is not valid JSON: {error.msg}") from None


def _transcript(records: list[Json]) -> Transcript:
    if records and all(isinstance(record, dict) for record in records):
        for form in FORMATS:
            if form.recognises(records):
                return replace(form.read(records), client=form.client)
    raise ValueError(f"unknown format; {EXPECTED}")
