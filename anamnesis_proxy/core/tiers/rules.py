"""Spots a lasting rule in a person's message, for when not all their words can be kept."""

import re

LONGEST_MESSAGE = 50_000  # characters; rules are not looked for further in
_RULE = re.compile(
    r"(?im)(?:^|[.!:>] *|^\W{1,4})(?:(?:please|and|also),? )?(?:pin[:：]|always |never (?!mind))"
    r"|\b(?:from (?:now|here) on|going forward|ab (?:jetzt|sofort)|à partir de maintenant"
    r"|a partir de a[hg]ora|отныне)\b|从现在(?:开始|起)|今后|今後は|これからは|앞으로는"
)
_TAG = re.compile(r"<(/?)[\w-]{1,40}(?: [^>\n]{0,200})?>\s*$", re.MULTILINE)


def has_rule(text: str, first: int, start: int, end: int) -> bool:
    """Whether `text` has one from `start` to `end`. The person's words begin at `first`."""
    if start - first > LONGEST_MESSAGE or not (found := _RULE.search(text, start, end)):
        return False
    return not _is_quoted(text[first : found.end()].lstrip())


def _is_quoted(before: str) -> bool:
    """In a fence, a quotation or a tag. A tag around the whole message is the client's."""
    depth = sum(-1 if tag[1] else 1 for tag in _TAG.finditer(before, 1))
    is_fenced = before.count("```") % 2 == 1
    return is_fenced or depth > 0 or before.rpartition("\n")[2].startswith(">")
