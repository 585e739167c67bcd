"""Through a real proxy, with the plugin and without: uv run python -m benchmarks.gateway"""

import json
import tempfile
import threading
import time
from pathlib import Path

import httpx

from tests.support import replies
from tests.support.proxy import ADMIN, MODELS, started
from tests.support.upstream import Upstream

from .sessions import Session
from .timing import spread, timed

PATHS = {"chat": "/v1/chat/completions", "messages": "/v1/messages", "responses": "/v1/responses"}
HEADERS = {"authorization": f"Bearer {ADMIN}", "content-type": "application/json"}


class Instant(Upstream):
    """It checks nothing, so that a large request costs it little."""

    def answer(self, dialect, body):
        self.headers.clear()
        return replies.Reply("1", body["model"], "Done.", 0, None)


def session(dialect, seed, tokens):
    return Session(dialect, seed, MODELS.get(dialect, "claude-opus-5-5")).grow(tokens)


def post(client, dialect, encoded):
    client.post(PATHS[dialect], content=encoded).raise_for_status()


def connect(proxy):
    return httpx.Client(base_url=proxy.url, headers=HEADERS, timeout=120)


def long_requests(proxies):
    for dialect in PATHS:
        growing, times = session(dialect, 1, 95_000), {name: [] for name in proxies}
        clients = {name: connect(proxy) for name, proxy in proxies.items()}
        for _ in range(81):
            encoded = json.dumps(growing.step().body())
            for name, client in clients.items():
                times[name].append(timed(post, client, dialect, encoded))
        print(
            f"{dialect}, about 130,000 tokens:",
            "; ".join(f"{n} {spread(t[1:])}" for n, t in times.items()),
        )


def small_beside_large(proxies):
    large = [json.dumps(session("chat", seed, 450_000).body()) for seed in range(10, 22)]
    small = json.dumps(session("chat", 2, 1_000).body())
    for name, proxy in proxies.items():

        def send_large(client):
            for encoded in large:
                post(client, "chat", encoded)
                time.sleep(0.5)

        sender, client, times = (
            threading.Thread(target=send_large, args=[connect(proxy)]),
            connect(proxy),
            [],
        )
        sender.start()
        while sender.is_alive():
            times.append(timed(post, client, "chat", small))
        print(
            f"A small request beside first sights of {len(large[0]) / 1e6:.1f} MB, {name}:"
            f" {spread(times)}"
        )


if __name__ == "__main__":
    upstream = Instant()
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as two,
        started(Path(one), upstream, {"budget": 32_000}) as ours,
        started(Path(two), upstream, plugin=False) as bare,
    ):
        for measure in (long_requests, small_beside_large):
            measure({"with": ours, "without": bare})
