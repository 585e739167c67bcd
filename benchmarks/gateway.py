"""Through a real proxy, with the plugin and without: uv run python -m benchmarks.gateway"""

import json
import statistics
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import replies
from tests.support.proxy import ADMIN, MODELS, started
from tests.support.upstream import Upstream

from .sessions import Session
from .timing import p99, timed

PATHS = {
    "chat": "/v1/chat/completions",
    "messages": "/v1/messages",
    "responses": "/v1/responses",
    "gemini": "/v1beta/models/gemini-3-pro:generateContent",
}
RUNS = 5
EXCHANGE_TOKENS = 80


class Instant(Upstream):
    """It checks nothing, so that a large request costs it little."""

    def answer(self, dialect, body):
        self.headers.clear()
        return replies.Reply("1", body["model"], "Done.", 0, None)


@contextmanager
def side_by_side(settings):
    """A proxy with the plugin, and one without."""
    upstream = Instant()
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as two,
        started(Path(one), upstream, settings) as ours,
        started(Path(two), upstream, plugin=False) as bare,
    ):
        yield ours, bare


def session(dialect, seed, tokens):
    model = (MODELS | {"gemini": "gemini-3-pro"}).get(dialect, "claude-opus-5-5")
    return Session(dialect, seed, model).grow(tokens)


def post(client, dialect, encoded):
    return client.post(PATHS[dialect], content=encoded).raise_for_status()


def connect(proxy, key=ADMIN):
    headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
    return httpx.Client(base_url=proxy.url, headers=headers, timeout=300)


def compare(title, clients, dialect, bodies):
    """Each body goes to both, in changing order. The figures are medians of the runs."""
    runs = []
    for run in range(RUNS):
        times = ([], [])
        for number, body in enumerate(bodies(run)):
            encoded = json.dumps(body)
            for side in (number % 2, 1 - number % 2):
                times[side].append(timed(post, clients[side], dialect, encoded))
        runs.append([(statistics.median(side[1:]), p99(side[1:])) for side in times])
    figures = [
        f"{name} {statistics.median(ours[n] / bare[n] for ours, bare in runs):.2f} of"
        f" {statistics.median(bare[n] for _, bare in runs):.1f} ms"
        for n, name in enumerate(("p50", "p99"))
    ]
    print(f"{dialect}, {title}: {', '.join(figures)}", flush=True)


def growing(dialect):
    def bodies(run):
        talk = session(dialect, run, 95_000)
        return (talk.step().body() for _ in range(81))

    return bodies


def chats(dialect, tokens):
    """With no budget, a chat is left alone. Every tenth request opens a new one."""

    def bodies(run):
        for number in range(4):
            talk = session(dialect, f"{run} {number}", 0).chatter(tokens // EXCHANGE_TOKENS - 5)
            yield from (talk.chatter(1).body() for _ in range(10))

    return bodies


if __name__ == "__main__":
    with side_by_side({"budget": 32_000}) as proxies:
        for wire in PATHS:
            compare("130,000 tokens, cut", [*map(connect, proxies)], wire, growing(wire))
    with side_by_side({}) as proxies:
        for wire in PATHS:
            for size in (2_000, 100_000):
                title = f"{size:,} tokens, left alone"
                compare(title, [*map(connect, proxies)], wire, chats(wire, size))
