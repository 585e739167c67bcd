"""Says in plain words what was done to a request, and why."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from ..common.words import counted
from ..engine.report import Report
from ..store.requests import Sums
from .figures import saving, short
from .records import Record, choices_in_force

ACTIONS = {
    "untouched": "Sent as it came",
    "append": "Continued",
    "cut": "Cut",
    "whole": "Sent whole",
    "shadow": "Only watched",
    "passed": "Passed by",
    "drain": "Continued",
}
CAUSES = {
    "size": "it had outgrown its budget or the model's window",
    "pays": "sending the old text again had come to cost more than a cut",
    "expired": "the provider's cache had expired, so a cut was free",
    "question": "the newest question needed room for older text",
    "reread": "a tool pointed back at a file that had been left out",
    "shared": "another branch of the conversation needed other messages",
    "settings": "its budget had been raised",
    "memory": "a pinned or recalled entry had changed",
    "thinking": "the model's earlier thinking was no longer valid",
    "failure": "an error of ours left only the recent turns",
}
FATES = {
    "whole": "Kept whole",
    "clipped": "Shortened",
    "excerpt": "Quoted",
    "stub": "One line",
    "recalled": "Brought back",
    "evicted": "Left out",
}
REASONS = {"a conclusion, or a deed": "the model concluded it, or did it"}
LEFT_OUT = "other text was more likely to be needed; it comes back if a question calls for it"
ROLES = {"u": "the user", "a": "the model", "t": "tools", "s": "the system"}
TIERS = {
    "fixed": "System prompt and tools, which are never cut",
    "recent": "Messages kept whole",
    "excerpts": "Quotes from older messages, and pins",
    "warm": "One-line records of older calls, and the list of files",
    "recalled": "Added for a question: old lines, facts and lessons",
    "cold": "Left out",
}


class Fate(NamedTuple):
    """Of a run of messages."""

    first: int
    last: int
    authors: str
    shown_as: str
    why: str


def outcome(report: Report) -> str:
    if report.action == "passed":
        return f"It was passed on unread, because {report.cause}."
    change = report.tokens_out - report.tokens_in
    would = "would have " * (report.action == "shadow")
    sent = f"The client sent {counted(report.tokens_in, 'token')}"
    if not change:
        return f"{sent}, and the model {would}got them all."
    verb = "added" if change > 0 else "left out"
    return (
        f"{sent}. We {would}{verb} {abs(change):,}, so the model {would}got {report.tokens_out:,}."
    )


def reason(report: Report) -> str:
    if report.is_cut:
        verb = "would have been" if report.action == "shadow" else "was"
        return f"The history {verb} cut here, because {CAUSES.get(report.cause, report.cause)}."
    if report.held_out:
        return "Its conversation is in the holdout: the share that is left alone, to compare with."
    if report.action == "append" and report.tiers.cold:
        return "It continues an earlier cut, so the provider can read its start from the cache."
    return ""


def run_summary(sums: Sums, is_shadow: bool) -> str:
    """The line that `wrap` ends with."""
    if not sums.requests:
        return "no request came through the proxy."
    requests, left_out = counted(sums.requests, "request"), sums.tokens_in - sums.tokens_out
    if not sums.answered:
        return f"{requests}, and no provider answered any."
    if not (left_out or sums.cut):
        return f"{requests}; nothing needed cutting, so nothing was saved."
    if left_out < 0 and not is_shadow:
        return f"{requests}; added {short(-left_out)} tokens of memory, and saved none."
    tokens = f"{short(sums.tokens_out)} input tokens for {short(sums.tokens_in)}"
    money = f" At list prices, estimated: {saving(sums.cost_without, sums.cost_with, is_shadow)}."
    return f"{requests}; {'would have ' * is_shadow}sent {tokens}.{money * bool(sums.cost_without)}"


def fates(records: list[Record]) -> list[Fate]:
    """What became of each message of the last request, if any is not sent whole."""
    report, cuts = records[-1].report, [r.report for r in records if r.report.is_cut]
    if not (chosen := {choice.message: choice for choice in choices_in_force(records)}):
        return []
    roles = next((r.report.roles for r in reversed(records) if r.report.roles), "")
    cut_at = cuts[-1].messages if cuts else 0

    def fate(index: int) -> tuple[str, str]:
        if choice := chosen.get(index):
            return choice.fate, REASONS.get(choice.reason, choice.reason)
        return ("evicted", LEFT_OUT) if index < cut_at else ("whole", "it came after the cut")

    runs = ((key, list(run)) for key, run in groupby(range(report.messages), fate))
    return [
        Fate(run[0] + 1, run[-1] + 1, _authors(roles[run[0] : run[-1] + 1]), *key)
        for key, run in runs
    ]


def _authors(roles: str) -> str:
    return ", ".join(ROLES[role] for role in Counter(roles))
