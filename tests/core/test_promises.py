"""The product's promises, over generated conversations in all four formats."""

import copy
import json
import re
import tempfile
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from anamnesis_proxy import Profile, Rewriter, Settings, Tuning
from anamnesis_proxy.config.caller import Caller
from anamnesis_proxy.embedding.vocabulary import count_tokens
from anamnesis_proxy.store import breaker, opening
from anamnesis_proxy.store.database import StoreError
from anamnesis_proxy.store.erasure import purge_traffic
from anamnesis_proxy.store.sqlite import SQLite

from ..support import provider
from ..support.cache import PromptCache
from ..support.client import DIALECTS, Client, code, prose, readable

GROWTH = ["call", "call", "call", "parallel", "huge", "question"]
EVENTS = ["retry", "branch", "restart", "other worker", "system", "smaller model", "idle"]
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None  # a new store waits for the disk
PIN = "Use tabs, not spaces."
OURS = re.compile(
    r"</?anamnesis-|\[#|…|\[… |\[Earlier|Past messages|Work done|From earlier calls|Files, with"
    r"|Added by|These al"
)


def sessions(steps, **fixed):
    options = {
        "dialect": st.sampled_from(DIALECTS),
        "seed": st.integers(0, 999),
        "budget": st.sampled_from([1_200, 2_500, 6_000]),
        "marks": st.booleans(),
        "thinks": st.booleans(),
        "manual": st.booleans(),
        "pins": st.sampled_from([(), (PIN,)]),
        "steps": st.lists(st.sampled_from(steps), min_size=10, max_size=40),
    }
    return st.builds(Session, **options | {name: st.just(value) for name, value in fixed.items()})


class Session:
    """Plays a conversation, and gives each exchange: what the client sent, and our result."""

    def __init__(self, dialect, seed, budget, marks, thinks, manual, pins, steps):
        self.thinks, self.steps = thinks, steps
        self.client = Client(dialect, seed, marks=marks)
        if manual and thinks:
            self.client.model = "claude-sonnet-4-5"
            self.client.extra = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
        self.settings = {"budget": budget, "pins": pins}
        self.window, self.now, self.store_is_down = None, 0, False
        self.prices, self.tuning = (), None

    def __repr__(self):
        return f"Session({vars(self.client) | vars(self) | {'items': '…', 'chance': '…'}})"

    def play(self):
        real_run = SQLite.run

        def run(database, *arguments):
            if self.store_is_down:
                raise StoreError("down")
            return real_run(database, *arguments)

        with (
            tempfile.TemporaryDirectory(dir=IN_MEMORY) as home,
            patch.object(SQLite, "run", run),
            patch.object(breaker, "REST_SECONDS", 0),
        ):
            self.home = Path(home)
            self.workers = [self.start(), self.start()]
            self.client.ask("Tidy the ledger module.")
            self.points = []
            for step in ["retry", *self.steps]:
                if self.take(step):
                    self.body, self.now = self.client.body(), self.now + 10
                    profile = Profile(self.client.model, self.window, *self.prices)
                    self.result = self.workers[0].rewrite(self.body, now=self.now, profile=profile)
                    self.points.append((len(self.client.items), self.result.body))
                    assert self.result.report.fallback != "error"
                    yield step, self.body, self.result

    def start(self):
        return Rewriter(Settings(home=self.home, **self.settings), self.tuning)

    def talk(self):
        """What the person wrote, and the replies to them."""
        items = self.client.items
        for before, item in pairwise(items):
            if item.get("role") == "user" and isinstance(item["content"], str):
                yield item["content"]
                yield next(b["text"] for b in provider.blocks(before["content"]) if "text" in b)

    def take(self, step):
        """True if the step ends in a request."""
        client, chance = self.client, self.client.chance
        if step == "branch":
            del self.points[chance.randrange(len(self.points)) + 1 :]
            del client.items[self.points[-1][0] :]
        after = self.points[-1][1] if self.thinks and self.points else None
        if step in ("question", "branch"):
            client.say(prose(chance, 30), after).ask(prose(chance, 12))
        elif step in GROWTH:
            sizes = {"call": [20], "parallel": [5, 30, 12], "huge": [900]}[step]
            reads = [
                ("Read", {"path": f"f{chance.randrange(9)}.py"}, code(chance, n)) for n in sizes
            ]
            client.call(*reads, after=after, text=chance.choice(["", prose(chance, 8)]))
        elif step == "restart":
            self.workers[0] = self.start()
        elif step == "other worker":
            self.workers.reverse()
        elif step == "system":
            client.system = prose(chance, 20)
        elif step == "smaller model":
            self.window = 1_500
        elif step == "idle":
            self.now += 4_000
        elif step in ("on", "off", "shadow"):
            self.settings["mode"] = step
            self.workers = [self.start(), self.start()]
        elif step == "purge":
            purge_traffic(opening.open_store(self.workers[0].settings), Caller())
        elif step == "outage":
            self.store_is_down = not self.store_is_down
        return step in (*GROWTH, "retry", "branch")


def accepted(dialect, body):
    try:
        provider.check(dialect, body)
    except provider.RejectedError:
        return False
    return True


def size(body):
    """Counted apart from the product: the texts that a model reads."""

    def texts(value, key=""):
        if isinstance(value, str):
            return (
                [value]
                if key in ("content", "text", "output", "arguments", "system", "instructions")
                else []
            )
        if isinstance(value, dict):
            if "args" in value:
                return [json.dumps(value["args"])]
            if value.get("type") == "tool_use":
                return [json.dumps(value["input"])]
            return [text for name, inner in value.items() for text in texts(inner, name)]
        return [t for item in value for t in texts(item, key)] if isinstance(value, list) else []

    return sum(map(count_tokens, texts(body)))


@given(sessions(GROWTH * 2 + EVENTS + ["outage"]))
def test_the_provider_accepts_every_rewrite(session):
    for step, body, result in session.play():
        if session.store_is_down and step == "retry" and len(session.points) > 1:
            return  # which of two unrecorded attempts a reply follows cannot be known
        if result.body == body and not accepted(session.client.dialect, body):
            assert "system" in session.steps  # the client broke its own thinking
            return
        provider.check(session.client.dialect, result.body)


@given(sessions([*GROWTH, "on", "off", "off", "shadow", "retry", "purge", "branch"], thinks=True))
def test_off_takes_effect_at_once_and_thinking_stays_valid(session):
    for _, body, result in session.play():
        provider.check(session.client.dialect, result.body)
        if session.settings.get("mode", "on") != "on":
            sent, given = (provider.prompt(b, thinking=False) for b in (result.body, body))
            assert sent == given


@given(sessions(GROWTH * 2 + EVENTS + ["outage"]))
def test_every_request_fits_and_keeps_what_is_never_cut(session):
    for _, body, result in session.play():
        limit = min(session.settings["budget"], session.window or 10**9)
        assert size(result.body) <= result.report.tokens_out <= limit
        assert not result.report.overrun
        text = readable(result.body)
        requests = [i for i in session.client.items if isinstance(i.get("content"), str)]
        assert [i for i in requests if i["role"] == "user"][-1]["content"] in text
        assert session.client.system in text
        assert all(pin in text for pin in session.settings["pins"])
        assert body == session.client.body()


@given(sessions(GROWTH + EVENTS[:5] + ["outage", "idle"], budget=500_000, pins=()))
def test_a_history_that_fits_is_untouched(session):
    for _, body, result in session.play():
        assert result.body is body
        assert result.report.action == "untouched"


@given(sessions(GROWTH * 2 + ["retry", "restart", "other worker", "idle"]))
def test_between_cuts_each_request_extends_the_last(session):
    last = []
    for _, _, result in session.play():
        sent = provider.prompt(provider.history(result.body))
        if result.report.action != "cut":
            assert sent[: len(last)] == last
        assert result.report.cause != "thinking"
        last = sent


@given(sessions(GROWTH + EVENTS, pins=()))
def test_every_line_is_the_originals_own_or_marked_as_ours(session):
    for _, body, result in session.play():
        original = set(readable(body).splitlines()) | {"", "text", "input_text"}
        for line in readable(result.body).splitlines():
            assert line in original or OURS.match(line)


@given(sessions(GROWTH + EVENTS))
def test_no_conversation_text_reaches_the_disk(session):
    for _, body, _ in session.play():
        stored = b"".join(path.read_bytes() for path in session.home.iterdir())
        lines = [line for line in readable(body).splitlines() if len(line) > 20]
        assert stored
        assert not any(line[:20].encode() in stored for line in lines[-20:] + lines[:5])


@given(sessions([*GROWTH, "branch"]))
def test_a_conversation_that_is_read_again_gives_the_same_result(session):
    again = copy.deepcopy(session)
    again.steps = [taken for step in session.steps for taken in ("restart", step)]
    session.thinks = again.thinks = False  # signatures are random
    results = [[result.body for _, _, result in each.play()] for each in (session, again)]
    assert results[0] == results[1]


@settings(max_examples=settings().max_examples // 3)
@given(sessions(GROWTH))
def test_one_owners_views_are_never_anothers(session):
    for _, body, _ in session.play():
        stranger = session.start().rewrite(body, team="other", now=session.now).body
        with tempfile.TemporaryDirectory(dir=IN_MEMORY) as empty:
            alone = Rewriter(Settings(home=empty, **session.settings)).rewrite(body).body
        assert stranger == alone
        SQLite(session.home / opening.FILE_NAME, 1, durable=False).run(
            "DELETE FROM prefixes WHERE owner = 'team:other'"
        )


@given(sessions([*GROWTH, "question", "question", "restart", "idle"]))
def test_the_person_is_heard(session):
    for _, _, result in session.play():
        text, items = readable(result.body), session.client.items
        said = [
            i["content"] for i in items if i.get("role") == "user" and isinstance(i["content"], str)
        ]
        assert said[0] in text
        assert said[-1] in text
        if not all(words in text for words in said):
            assert "left out" in text
            assert not re.search(r"\[#\d+ Read|\[#file", text)


PRICES = [(0.1, 1.25, 300), (0.025, 2, 3_600), (0.02, 1, 86_400), (0.5, 1, 600), (1, 1, 0)]


@settings(max_examples=settings().max_examples // 2)
@given(
    sessions([*GROWTH * 2, "branch", "retry", "restart", "idle"], budget=None, pins=()),
    st.sampled_from(PRICES),
)
def test_a_conversation_is_never_dearer_and_keeps_all_its_talk(session, prices):
    session.prices, session.tuning = prices, Tuning(first_cut=4_000, least_drop=1_000)
    session.steps *= 2
    ours, theirs = PromptCache(*prices), PromptCache(*prices)
    for _, body, result in session.play():
        ours.charge(result.body, session.now)
        theirs.charge(body, session.now)
        assert ours.bill <= 1.05 * theirs.bill
        text = readable(result.body)
        assert all(words in text for words in session.talk())
