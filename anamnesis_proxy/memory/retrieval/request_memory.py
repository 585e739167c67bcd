"""Memory's part in one request: what stays cited, what is pinned, and what the turn calls for."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from cachetools import LRUCache
from msgspec.structs import replace

from ...common.log import Once
from ...config.settings import Policy
from ...core.clients import outcomes
from ...core.clients.client import Voice
from ...core.formats.message import hashed
from ...core.history.history import History
from ...core.view.template import defused
from ...core.view.view import MemoryItem, View
from ...embedding.static import StaticEmbedder
from ...store.database import StoreError
from ...store.entries import Entries, Entry, Mark, Scope
from ..entries import rules, wording
from . import relevance
from .library import Library
from .relevance import Match

MEMORY_SHARE, LEAST_ROOM = 0.08, 350  # of the budget, for all that is recalled between two cuts
ITEM_WRAPPING_TOKENS = 40
MOST_ERRORS = 8
Screen = Callable[[str], str | None]
"""A text as the gateway's guardrails let it pass, or None if they refuse it."""
MOST_SCOPES, MOST_CITED = 2_000, 2_000


@dataclass(slots=True)
class ScopeState:
    """A scope as it was at one revision."""

    mark: Mark = field(default_factory=Mark)
    trusted_until: float = 0.0
    pins: list[Entry] = field(default_factory=list)
    cited: dict[int, Entry | None] = field(default_factory=dict)
    is_doubtful: bool = False  # the store does not answer, so any of it may have been forgotten


class MemoryCache:
    """Remembers each scope's pins and cited entries, until its revision changes."""

    def __init__(self, library: Library, once: Once) -> None:
        self.library, self._once = library, once
        self._known: LRUCache[Scope, ScopeState] = LRUCache(MOST_SCOPES)
        self._lock = threading.Lock()

    def known(self, scope: Scope) -> ScopeState:
        with self._lock:
            known = self._known.setdefault(scope, ScopeState())
        if time.monotonic() >= known.trusted_until:
            try:
                known = self._read(scope, known)
            except StoreError:
                known.is_doubtful = True
            with self._lock:
                self._known[scope] = known
        return known

    @contextmanager
    def tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            self._once.warn(("store", str(error)), "%s. Requests lack some memory.", error)

    def _read(self, scope: Scope, known: ScopeState) -> ScopeState:
        entries = self.library.entries
        if (mark := entries.mark(scope.owner)) != known.mark or len(known.cited) > MOST_CITED:
            known = ScopeState(mark, pins=entries.pins(scope))
        known.is_doubtful = False
        known.trusted_until = time.monotonic() + entries.database.staleness
        return known


class RequestMemory:
    """Gives the texts of the items that a view cites, and offers new ones."""

    def __init__(
        self,
        shared: MemoryCache,
        scope: Scope,
        policy: Policy,
        history: History,
        last: View,
        embedder: StaticEmbedder | None,
        screen: Screen | None = None,
    ) -> None:
        self._library, self._scope, self._policy = shared.library, scope, policy
        self._history, self._last, self._embedder = history, last, embedder
        self._screen = screen
        self._tolerating_failure = shared.tolerating_failure
        self._known = shared.known(scope)
        pins = [
            MemoryItem(f"pin:{hashed(p).hex()}", f"- {defused(p)}\n", True) for p in policy.pins
        ]
        stored = (_item(entry)._replace(pinned=True) for entry in self._known.pins if policy.facts)
        given = set(map(_unscreened, last.items))
        pins += (pin for pin in stored if pin.id in given or not self._known.is_doubtful)
        self.pins = list(filter(None, map(self._screened, pins)))
        self.texts = {pin.id: pin.text for pin in self.pins}
        for item_id in last.items:
            if item_id not in self.texts and (entry := self._entry(item_id)):
                item = self._screened(MemoryItem(_unscreened(item_id), _text(item_id, entry)))
                if item and item.id == item_id:
                    self.texts[item_id] = item.text

    @property
    def is_empty(self) -> bool:
        return not self._known.mark.revision

    def outdates_view(self) -> bool:
        return bool(self.missing_pins(self._last.items) or self._updates())

    def missing_pins(self, given: Sequence[str]) -> list[MemoryItem]:
        return [pin for pin in self.pins if pin.id not in given and not self._came_by_hook(pin)]

    def _updates(self) -> list[MemoryItem]:
        """Tells of each cited entry that has been retired or replaced since."""
        items = []
        for item_id in self._last.items:
            entry = self._entry(item_id) if item_id.startswith(("fact:", "lesson:")) else None
            if entry and entry.status != "active":
                if any(
                    _unscreened(other).endswith(f"-of:{entry.id}") for other in self._last.items
                ):
                    continue
                notice = f"{entry.status}-of:{entry.id}"
                items.append(MemoryItem(notice, _text(notice, entry), urgent=True))
                items += self._successor(entry)
        return self._noted(list(filter(None, map(self._screened, items))))

    def offer(self, given: Sequence[str], usual_room: int) -> list[MemoryItem]:
        """The pins, the updates and what the newest turn calls for, less those `given`."""
        items = self.missing_pins(given)
        if self.is_empty or not (self._policy.facts or self._policy.lessons or self._last.items):
            return items
        items += (item for item in self._updates() if item.id not in given)
        matches: list[Match] = []
        with self._tolerating_failure():
            matches = self._library.current(self._scope, lambda: list(self._matches()))
        if not matches:
            return items
        taken = {*given, *(item.id for item in (*self.pins, *items))}
        recalled = (self.texts.get(id_, "") for id_ in set(given) - {pin.id for pin in self.pins})
        room = max(int(MEMORY_SHARE * usual_room), LEAST_ROOM) - sum(map(self._cost, recalled))
        for _, passage in sorted(matches, key=lambda match: -match.fit):
            if not (item := self._screened(_item(passage.entry, passage.start, passage.end))):
                continue
            tokens = self._cost(item.text)
            if (
                item.id not in taken
                and tokens <= room
                and not passage.entry.pinned
                and not self._came_by_hook(item)
            ):
                taken.add(item.id)
                items.append(item)
                room -= tokens
        return self._noted(items)

    def _screened(self, item: MemoryItem) -> MemoryItem | None:
        """A text that the guardrails change gets an id of its own."""
        text = self._screen(item.text) if self._screen else item.text
        if not text or text == item.text:
            return item if text else None
        return item._replace(id=f"{item.id}~{hashed(text).hex()[:8]}", text=text)

    def _cost(self, text: str) -> int:
        return self._history.count(text) + ITEM_WRAPPING_TOKENS

    def _came_by_hook(self, item: MemoryItem) -> bool:
        """Whether an editor hook has put it into a message that is still sent whole."""
        history, first = self._history, self._last.cut.start if self._last.cut else 0
        hooked = (history.messages[index] for index in history.hooked if index >= first)
        return any(item.text.strip() in part.text for message in hooked for part in message.parts)

    def _matches(self) -> Iterator[Match]:
        history = self._history
        asked = "\n".join(history.said(history.unanswered(), Voice.PERSON))
        failures = filter(outcomes.has_failed, history.outputs(history.unanswered()))
        errors = [line for output in failures for line in outcomes.error_lines(output)]
        for index in self._library.indexes(self._scope, self._policy) if asked or errors else ():
            yield from relevance.for_words(index, asked, self._embedder)
            yield from relevance.for_failure(index, errors[-MOST_ERRORS:], self._embedder)

    def _entry(self, item_id: str) -> Entry | None:
        """None if it has been forgotten, or lies outside this scope."""
        kind, _, place = _unscreened(item_id).partition(":")
        if kind == "pin" or not place:
            return None
        id_, cited = int(place.partition(":")[0]), self._known.cited
        if id_ not in cited:
            with self._tolerating_failure():
                found = self._library.entries.find(self._scope, ids=[id_])
                cited[id_] = self._as_seen_here(found[0]) if found else None
        return cited.get(id_)

    def _as_seen_here(self, entry: Entry) -> Entry:
        """In a project, its own value of a key replaces the general one."""
        may_yield = entry.status == "active" and entry.project != self._scope.project
        if may_yield and self._library.entries.in_force(self._scope, entry) != entry:
            return replace(entry, status="superseded")
        return entry

    def _successor(self, old: Entry) -> list[MemoryItem]:
        with self._tolerating_failure():
            entry = self._library.entries.in_force(self._scope, old)
            if entry and not entry.pinned and len(entry.content.text) <= rules.LARGEST_PIN // 4:
                return [_item(entry)]
        return []

    def _noted(self, items: list[MemoryItem]) -> list[MemoryItem]:
        self.texts.update((item.id, item.text) for item in items)
        return list({item.id: item for item in items}.values())


def stored_text(entries: Entries, owner: str, item: str) -> str | None:
    """Of an item that a view cites, as it was before any guardrail. None for a setting's pin."""
    kind, _, place = _unscreened(item).partition(":")
    ids = [int(place.partition(":")[0])] if place and kind != "pin" else []
    return next((_text(item, entry) for entry in entries.find(owner, ids=ids)), None)


def _unscreened(item_id: str) -> str:
    return item_id.partition("~")[0]


def _item(entry: Entry, start: int = 0, end: int | None = None) -> MemoryItem:
    is_whole = entry.kind == "lesson" or (start, end) in ((0, None), (0, len(entry.content.text)))
    id_ = f"{entry.kind}:{entry.id}" + ("" if is_whole else f":{start}:{end}")
    return MemoryItem(id_, _text(id_, entry))


def _text(item_id: str, entry: Entry) -> str:
    kind, _, *span = _unscreened(item_id).split(":")
    if kind.endswith("-of"):
        return wording.withdrawal(entry, kind.removesuffix("-of"))
    return wording.told(entry, *map(int, span))
