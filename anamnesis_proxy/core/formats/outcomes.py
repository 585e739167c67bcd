"""Reads from a tool's output whether a command failed, and with what."""

from . import habits

END_CHARS = 2_000  # a verdict stands near one end of the output
MOST_ERROR_LINES = 6


def has_failed(output: str) -> bool:
    stated = habits.EXIT_CODE.search(output, 0, 200)
    # After a pipe, the exit code is the last command's, so the text counts too.
    return bool(stated and int(stated[1])) or bool(habits.FAILURE.search(ends(output)))


def has_passed(output: str) -> bool:
    return not has_failed(output) and not habits.UNFINISHED.search(output, 0, 400)


def error_lines(output: str) -> list[str]:
    """The lines that name the failure, or else the last ones."""
    text = ends(output)
    lines = habits.ERROR_LINE.findall(text) or [line[:300] for line in text.splitlines()[-3:]]
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))[:MOST_ERROR_LINES]


def ends(output: str) -> str:
    is_short = len(output) <= 2 * END_CHARS
    return output if is_short else f"{output[:END_CHARS]}\n{output[-END_CHARS:]}"
