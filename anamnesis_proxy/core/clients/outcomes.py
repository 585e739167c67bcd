"""Reads from a command's output whether it failed, and with what."""

import re

from .client import Purpose

END_CHARS = 2_000  # a verdict stands near one end of the output
MOST_ERROR_LINES = 6
RUNS = (Purpose.ACT, Purpose.CHECK)  # the output of any other command may only quote a failure
_EXIT_CODE = re.compile(
    r"(?i)(?:\bexit(?:ed)?[ _](?:with )?(?:code|status)\W{0,3}|\breturncode\W{1,3})(-?\d{1,9})"
)
_FAILURE = re.compile(
    r"(?m)^(?:Traceback \(|FAIL(?:ED)?\b|--- FAIL|panic: |fatal: |npm (?:ERR!|error)|E {3}"
    r"|[\w.]*(?:Error|Exception): |error(?:\[\w+\])?: |ERROR\b)|: command not found$"
    # Compilers and make, for a client that gives no exit code.
    r"|^\S+\.go:\d+:\d+: |^\S+ (?:- )?error TS\d|^\S+:\d+: (?:fatal )?error: |^g?make\S*: \*\*\* "
)
_ERROR_WORD = re.compile(
    r"error|fail|fatal|panic|exception|cannot|can't|could not|unable to|denied|not found|no such"
    r"|undefined|refused|timed out|not permitted|invalid|unknown|missing"
)


def exit_code(output: str) -> int | None:
    stated = _EXIT_CODE.search(output, 0, 200)
    return int(stated[1]) if stated else None


def has_failed(output: str) -> bool:
    # After a pipe, the exit code is the last command's, so the text counts too.
    return bool(exit_code(output)) or bool(_FAILURE.search(ends(output)))


def names_error(line: str) -> bool:
    return bool(_ERROR_WORD.search(line[:300].lower()))


def error_lines(output: str) -> list[str]:
    """The lines that name the failure, or else the last ones."""
    lines = ends(output).splitlines()
    named = [line[:600] for line in lines if names_error(line)] or [e[:300] for e in lines[-3:]]
    return list(dict.fromkeys(filter(None, map(str.strip, named))))[:MOST_ERROR_LINES]


def ends(output: str) -> str:
    is_short = len(output) <= 2 * END_CHARS
    return output if is_short else f"{output[:END_CHARS]}\n{output[-END_CHARS:]}"
