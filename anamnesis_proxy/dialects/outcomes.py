"""Reads from a tool's output whether a command failed, and with what."""

from . import habits

END_CHARS = 2_000  # a verdict stands near one end of the output
MOST_ERROR_LINES = 6


def has_failed(output: str) -> bool:
    stated = habits.EXIT_CODE.search(output, 0, 200)
    # After a pipe, the exit code is the last command's, so the text counts too.
    return bool(stated and int(stated[1])) or bool(habits.FAILURE.search(_ends(output)))


def error_lines(output: str) -> list[str]:
    """The lines that name the failure, or else the last ones."""
    ends = _ends(output)
    lines = habits.ERROR_LINE.findall(ends) or [line[:300] for line in ends.splitlines()[-3:]]
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))[:MOST_ERROR_LINES]


def _ends(output: str) -> str:
    return (
        output if len(output) <= 2 * END_CHARS else f"{output[:END_CHARS]}\n{output[-END_CHARS:]}"
    )
