"""Finds a command that failed and later passed, and words that as a lesson.

Most recoveries teach nothing: the model mends a slip in code that it has just written. What is
kept are failures of the surroundings, which the next session would meet again.
"""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from ...core.clients import outcomes
from ...core.clients.actions import Action, Edit, bare_lines
from ...core.clients.client import FAILURES, Outcome, Purpose
from ...core.clients.shell import essence
from ...core.history.history import History
from ...core.tiers.record import results
from ...store.entries import Content
from ..entries.wording import shortened

LOOKED_BACK = 40  # messages
NEAR_RUNS = 3  # a changed command counts as the same one only this soon after
MOST_STEPS, COMMAND_CHARS, LONGEST_ERROR = 4, 200, 400
_OPTION = re.compile(r"[a-z]+(?:_[a-z]+)+")  # an argument's value, such as require_escalated
_SURROUNDINGS = re.compile(
    r"(?i)command not found|not permitted|permission denied|no module named|not installed"
    r"|cannot find (?:module|package)|cannot import name|unknown (?:flag|option|command)|usage:"
    r"|unrecognized (?:arg|option)|go\.sum|go mod tidy|lock ?file|\.lock\b|resolve host|read-only"
    r"|error connecting|connection refused|already in use|requires? .*\d+\.\d|not trusted|not set\b"
    r"|codec can't|no matches found|not properly formatted|\bsafe fix|formatter would|cannot write"
    r"|(?:error|cannot|failed).*\bsign|rejected\]|no upstream|ignored by|improperlyconfigured"
    r"|:\d+: .* \((?!typecheck|unused)[a-z]{4,}\)$"  # a linter's rule
)
_PLACE = re.compile(
    r"[\w./~-]*/[\w./~-]*(?::\d+)*:?|\b[\w-]+\.\w{1,4}(?::\d+)+:?|\b[0-9a-f]{7,}\b|\b\d+(?:\.\d+)?s\b"
)


class Run(NamedTuple):
    at: int  # the message with its output
    maker: int
    action: Action
    command: str
    output: str
    outcome: Outcome


class Recovery(NamedTuple):
    failed_at: int
    lesson: Content


def recoveries(history: History, first: int) -> Iterator[Recovery]:
    """Those that end in a message from `first` on."""
    for passed in _runs(history, range(first, len(history))):
        if passed.action.purpose is Purpose.LOOK or passed.outcome != "done":
            continue
        earlier = list(_runs(history, range(max(passed.at - LOOKED_BACK, 0), passed.at)))
        attempts = (run for age, run in enumerate(reversed(earlier)) if _is_same(run, passed, age))
        if (failed := next(attempts, None)) and failed.outcome in FAILURES:
            lines = outcomes.ends(failed.output).splitlines()
            short = (line.strip() for line in lines if len(line) < LONGEST_ERROR)
            errors = list(filter(_SURROUNDINGS.search, short))
            if errors and (steps := _steps(history, failed, passed)):
                yield Recovery(failed.at, _lesson(errors, steps, failed, passed))


def _runs(history: History, messages: range) -> Iterator[Run]:
    for index in messages:
        for result, outputs in results(history, index):
            if (found := history.caller(index, result.id)) and found[1].command:
                maker, action = found
                output = "\n".join(history.messages[index].parts[o.part].text for o in outputs)
                outcome, _ = history.reader.ending(action, output, result)
                yield Run(index, maker, action, essence(action.command), output, outcome)


def _is_same(failed: Run, passed: Run, runs_between: int) -> bool:
    before, after = set(failed.command.split()), set(passed.command.split())
    is_variant = 2 * len(before & after) >= max(len(before), len(after), 2)
    is_variant &= not passed.command.startswith("git") or before <= after
    return failed.command == passed.command or (is_variant and runs_between < NEAR_RUNS)


def _steps(history: History, failed: Run, passed: Run) -> list[str]:
    """What was done between the two. Without any, the failure was a fluke."""
    steps: list[str] = []
    for index in range(failed.at + 1, passed.at):
        for action in history.actions(index).values():
            command = essence(action.command)
            if not command:
                steps += (_edit_step(history, index, edit) for edit in action.edits)
            elif (
                command not in (failed.command, passed.command) and action.purpose in outcomes.RUNS
            ):
                steps.append(f"run `{shortened(command, COMMAND_CHARS)}`")
    steps = list(dict.fromkeys(steps))[:MOST_STEPS]
    if failed.command != passed.command:
        steps.append(f"run it as `{shortened(passed.command, COMMAND_CHARS)}`")
    if options := _new_options(failed, passed):
        steps.append(f"run it again with {options}")
    return steps


def _edit_step(history: History, index: int, edit: Edit) -> str:
    """Names the file, and the lines that the edit brought, or else what it took away."""
    lines = history.text(index, edit.written).splitlines() if edit.written else []
    old = bare_lines(history.text(index, edit.replaced)) if edit.replaced else []
    is_patch = any(line.startswith("@@") for line in lines)
    added = [line[1:] for line in lines if line[:1] == "+"] if is_patch else lines
    new = " ".join(line for line in added if line.strip() not in old)
    change = shortened(new or f"remove {min(edit.removed, default='')}", COMMAND_CHARS)
    return f"edit {PureWindowsPath(history.text(index, edit.path)).name}: {change}"


def _new_options(failed: Run, passed: Run) -> str:
    """Such as a request to leave the sandbox."""

    def options(run: Run) -> set[str]:
        return set(filter(_OPTION.fullmatch, (given.text for given in run.action.arguments)))

    return ", ".join(sorted(options(passed) - options(failed)))


def _lesson(errors: list[str], steps: list[str], failed: Run, passed: Run) -> Content:
    # Without places and times, the same failure elsewhere gets the same title, and reinforces it.
    words = [word for word in failed.command.split() if "=" not in word]
    error = shortened(_PLACE.sub("", errors[0]), 120).strip(": ")
    return Content(
        text="; then ".join(steps),
        title=f"{_PLACE.sub('', ' '.join(words[:2]))[:60].strip()}: {error}",
        problem="\n".join(dict.fromkeys(errors[:3])),
        tags=("captured",),
        evidence=(
            f"`{shortened(failed.command, COMMAND_CHARS)}` failed, and passed"
            f" {passed.at - failed.at} messages later"
        ),
    )
