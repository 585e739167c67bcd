"""`anamnesis hook EVENT`: speaks the hook protocols of Claude Code, Cursor and Codex.

Whatever happens it exits 0, soon: any other code can block or erase the user's prompt.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ..common.errors import UserError

if TYPE_CHECKING:
    from ..memory.memory import Memory
    from .hooks import Answer, Moment

DEADLINE_SECONDS = 3.0
LARGEST_CONTEXT = 8_000  # characters; clients set longer text aside
LONGEST_TEXT = 20_000
EVENTS = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "beforesubmitprompt": "prompt",
    "posttooluse": "tool",
    "posttoolusefailure": "failure",
    "sessionend": "end",
    "stop": "end",
}


def run(arguments: list[str]) -> NoReturn:
    timer = threading.Timer(DEADLINE_SECONDS, os._exit, [0])
    timer.start()
    try:
        remote = arguments[arguments.index("--remote") + 1] if "--remote" in arguments else None
        if reply := _reply(arguments[0], json.loads(sys.stdin.buffer.read() or b"{}"), remote):
            print(json.dumps(reply), flush=True)
    except BaseException as error:
        print(f"anamnesis hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _reply(event: str, payload: dict[str, Any], remote: str | None) -> dict[str, Any]:
    from ..core.clients.general import HOOK_MARKER

    if not (kind := EVENTS.get(event.lower())):
        raise ValueError(f"{event} is not an event; the events are {', '.join(EVENTS)}")
    context = ""
    if (moment := _moment(kind, payload)) or kind == "end":
        context = "".join(_texts(moment, payload, remote))
    if context:
        closing = HOOK_MARKER.replace("<", "</")
        context = f"{HOOK_MARKER}\nFrom this project's memory:\n{context}{closing}"
    if event[0].islower():  # Cursor's events are in camel case, and the others' are not
        reply: dict[str, Any] = {"continue": True} if kind == "prompt" else {}
        return reply | ({"additional_context": context} if context else {})
    output = {"hookEventName": event, "additionalContext": context}
    return {"hookSpecificOutput": output} if context else {}


def _moment(kind: str, payload: dict[str, Any]) -> "Moment | None":
    from ..core.clients.outcomes import ends, has_failed

    text = str(payload.get("prompt") or "")[:LONGEST_TEXT]
    if kind in ("tool", "failure"):
        names = ("error", "error_message", "tool_response", "tool_output")
        text = ends(_flattened(next(filter(None, map(payload.get, names)), "")))
        if payload.get("is_interrupt") or not (kind == "failure" or has_failed(text)):
            return None
    if kind == "end":
        return None
    from ..memory.entries.rules import storable
    from .hooks import Moment

    return Moment(
        "start" if kind == "start" else "prompt" if kind == "prompt" else "failure", storable(text)
    )


def _flattened(result: object) -> str:
    """A tool's result as text, its exit code first. Cursor sends it as JSON in a string."""
    if isinstance(result, str) and result.startswith("{") and result.endswith("}"):
        try:
            result = json.loads(result)
        except ValueError:
            return str(result)
    if not isinstance(result, dict):
        return str(result)
    code = result.get("exit_code", result.get("exitCode", 0))
    texts = (value for value in result.values() if isinstance(value, str))
    return "\n".join([f"Exit code {code}", *texts])


def _texts(moment: "Moment | None", payload: dict[str, Any], remote: str | None) -> list[str]:
    """With no moment, the session has ended."""
    from ..config.settings import Settings
    from ..memory.memory import Memory
    from .hooks import answer, fingerprint

    settings = Settings.from_config()
    if settings.mode != "on":
        return []
    folder = Path(payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), "."))
    memory = Memory.open(settings, folder=folder)
    session = str(payload.get("session_id") or payload.get("conversation_id") or "")
    given = settings.home / "sessions" / fingerprint(session)
    if not moment or moment.kind == "start":  # a start may follow a compaction
        given.unlink(missing_ok=True)
    if not moment:
        if memory.workspace and settings.lessons:
            from ..memory.loop.journal import reflect

            reflect(memory, memory.workspace)
        return []
    moment.given = given.read_text().split() if given.exists() else []
    found = _ask(remote, moment, memory) if remote else answer(moment, memory, settings)
    if payload.get("source") == "compact" and (log := payload.get("transcript_path")):
        from ..engine.recap import persons_words

        room = max(LARGEST_CONTEXT - sum(map(len, found.texts)), LARGEST_CONTEXT // 2)
        with suppress(UserError):
            found.texts.insert(0, persons_words(Path(log), room))
    return _new(found, moment.given, given if session else None)


def _ask(remote: str, moment: "Moment", memory: "Memory") -> "Answer":
    import httpx
    import msgspec

    from .hooks import Answer
    from .link import Link

    link = Link(remote, memory.library.settings.home, memory.scope.project)
    response = httpx.post(
        link.route("hook"), json=msgspec.to_builtins(moment), headers=link.headers
    )
    return msgspec.json.decode(response.raise_for_status().content, type=Answer)


def _new(answer: "Answer", had: list[str], given: Path | None) -> list[str]:
    """The notices, and the texts that fit and that this session lacks. The file holds hashes."""
    from .hooks import fingerprint

    held, new = set(had) - answer.notices.keys(), list(answer.notices.values())
    room = LARGEST_CONTEXT - sum(map(len, new))
    for text in answer.texts:
        if fingerprint(text) not in held and len(text) <= room:
            held.add(fingerprint(text))
            new.append(text)
            room -= len(text)
    if given and new:
        given.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        given.parent.mkdir(0o700, exist_ok=True)
        given.touch(0o600)
        given.write_text("\n".join(held))
    return new
