"""Reads a shell command: whether it only looks, checks or changes, and which files it names."""

import re
from typing import NamedTuple

from .client import Purpose

LONGEST_READ = 20_000  # characters
_HEREDOC = re.compile(r"(<<-? ?['\"]?(\w+)['\"]?[^\n]*)\n.*?(?:\n\2\b|\Z)", re.DOTALL)
_QUOTED = re.compile(r"'[^']*'|\"(?:[^\"\\]|\\.)*\"")
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_PREFIX = re.compile(
    r"[\s(]*(?:(?:\w+=\S*|timeout \S+|env|time|do|then|xargs|(?:ba|z)?sh -l?c) +)*"
)
_NEUTRAL = re.compile(r"(?:cd|echo|printf|pwd|true|sleep|export|source|set|for|done|fi|if)\b|#|$")
_LOOKS = re.compile(
    r"(?:cat|sed|awk|nl|head|tail|ls|find|fd|tree|rg|grep|wc|sort|uniq|cut|tr|jq|diff|stat|file"
    r"|which|du|test|go (?:doc|list|env)|git (?:-C \S+ )?(?:--no-pager )?"
    r"(?:diff|show|log|status|grep|blame|ls-\w+|rev-\w+|merge-base"
    r"|branch(?= --show| -[avr]|\s*$)))\b"
)
_FETCHES = re.compile(r"gh \w+ (?:view|list|diff|checks|status)\b")
_CHECKS = re.compile(
    r"(?!git |rm |mv |cp |mkdir |chmod )\S*(?: \S+){0,3}?[ /:-]?"
    r"(?:tests?|lint|build|vet|check|typecheck|tsc|mypy|clippy|jest|rspec|tox|compile)\b"
)
_WRITES_IN_PLACE = re.compile(
    r"(?:sed|perl) +(?:-\w+ +)*-\w*i|(?:tee|(?:git )?(?:mv|rm)|touch|patch) "
)
_REDIRECTION = re.compile(r"(?<![\d=&<>-])>>? *(?!/dev/)([\w./~][^\s;&|)]*)")
_SCRIPT_WRITES = re.compile(r"\.write(?:_text|lines)?\(|writeFile")
_FILE = re.compile(r"(?<![\w./~*$-])[\w./~-]{0,300}\w\.[A-Za-z]\w{0,5}(?![\w./(*-])")
_QUOTED_FILE = re.compile(r"['\"]([\w./~-]{0,300}\w\.[A-Za-z]\w{0,5})['\"]")
_FOLDER = re.compile(r"\s*cd +([^\s;&]+) *(?:&&|;)")
_NOISE = re.compile(r"^\s*cd \S+ *&& *| *2>&1| *\| *(?:head|tail|grep)\b.*")


class Command(NamedTuple):
    purpose: Purpose
    folder: str  # that it starts by changing to
    read: str  # the file that its output shows, if there is just one
    written: list[str]
    removed: frozenset[str] = frozenset()  # of those


def read_command(command: str) -> Command:
    command = command[:LONGEST_READ]
    bare = _QUOTED.sub(_file_or_nothing, _HEREDOC.sub(r"\1", command))
    steps = [_PREFIX.sub("", step, count=1).strip() for step in _SEPARATOR.split(bare)]
    written = _REDIRECTION.findall(bare)
    written += (f for step in steps if _WRITES_IN_PLACE.match(step) for f in _FILE.findall(step))
    if _SCRIPT_WRITES.search(command) and not written:
        written += _QUOTED_FILE.findall(command)
    folder = found[1] if (found := _FOLDER.match(bare)) else ""
    purposes = {_purpose(step) for step in steps if not _NEUTRAL.match(step)}
    order = (Purpose.ACT, Purpose.CHECK, Purpose.FETCH)
    purpose = next((purpose for purpose in order if purpose in purposes), Purpose.LOOK)
    if written:
        removals = (step for step in steps if step.startswith(("rm ", "git rm ")))
        removed = frozenset(file for step in removals for file in _FILE.findall(step))
        return Command(Purpose.ACT, folder, "", list(dict.fromkeys(written)), removed)
    named = set(_FILE.findall(bare)) if purpose is Purpose.LOOK else set()
    return Command(purpose, folder, named.pop() if len(named) == 1 else "", [])


def essence(command: str) -> str:
    """The command without what only moves to a folder or trims its output."""
    return _NOISE.sub("", command[:1_000]).strip()


def _purpose(step: str) -> Purpose:
    if _LOOKS.match(step) and not _WRITES_IN_PLACE.match(step) and "-delete" not in step:
        return Purpose.LOOK
    if _FETCHES.match(step):
        return Purpose.FETCH
    return Purpose.CHECK if _CHECKS.match(step[:200]) else Purpose.ACT


def _file_or_nothing(quoted: re.Match[str]) -> str:
    return found[1] if (found := _QUOTED_FILE.fullmatch(quoted[0])) else "''"
