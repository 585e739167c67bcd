"""aider appends every chat to one Markdown file in the project. It lacks the added files."""

import re

from .transcript import Transcript, text

FILE_NAME = ".aider.chat.history.md"
_START = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\r?$", re.MULTILINE)
_MODEL = re.compile(r"^> (?:Main m|M)odel: (\S+)", re.MULTILINE)


def chats(log: str) -> list[Transcript]:
    """Newest first. None, if the text is no such log."""
    before, *fields = _START.split(log)
    found = [] if before.strip() else map(_chat, fields[::2], fields[1::2])
    return [chat for chat in found if chat.items][::-1]


def _chat(started: str, log: str) -> Transcript:
    transcript, runs = Transcript(client="aider"), list[tuple[str, list[str]]]()
    transcript.note_reply((model := _MODEL.search(log)) and model[1])
    for line in log.splitlines():
        if line.startswith("> ") or not (line.strip() or runs):  # aider's own output
            continue
        role = "user" if line.startswith("#### ") else "assistant" if line.strip() else runs[-1][0]
        if not runs or runs[-1][0] != role:
            runs.append((role, []))
        runs[-1][1].append(line[5:].rstrip() if role == "user" else line)
    for role, lines in runs:
        transcript.extend(
            role, [text("\n".join(lines).strip())], None if transcript.items else started
        )
    return transcript
