"""Fifty conversations while workers die: uv run python -m benchmarks.load [SECONDS]"""

import json
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx

from tests.support.proxy import eventually, started
from tests.support.upstream import Upstream

from .gateway import PATHS, connect, session
from .timing import resident_mb

CONVERSATIONS, PAUSE_SECONDS, LONGEST = 50, 3, 400


class Forgetful(Upstream):
    def answer(self, dialect, body):
        self.bodies, self.headers = [], []
        return super().answer(dialect, body)


def converse(proxy, number, until, outcomes):
    dialect, client, talk = list(PATHS)[number % len(PATHS)], connect(proxy), None
    while time.monotonic() < until:
        if not talk or len(talk.items) > LONGEST:
            talk = session(dialect, number := number + CONVERSATIONS, 50_000)
            talk.extra = {"thinking": {"type": "adaptive"}} if dialect == "messages" else {}
        moves = {"connection": "close"} if talk.chance.random() < 0.1 else {}  # to any worker
        try:
            response = client.post(PATHS[dialect], content=json.dumps(talk.body()), headers=moves)
        except httpx.TransportError:
            outcomes["dropped by a killed worker, and sent again"] += 1
        else:
            outcomes[f"{response.status_code} {response.headers.get('x-anamnesis-action')}"] += 1
            talk.step()
            if dialect == "messages" and response.is_success:
                talk.items[-2]["content"].insert(0, response.json()["content"][0])
        time.sleep(PAUSE_SECONDS)


def workers(proxy):
    """Oldest first. They are children of the proxy that this run started."""
    started_ids = re.findall(r"Started server process \[(\d+)]", proxy.log)
    return [int(process) for process in started_ids if Path(f"/proc/{process}").exists()]


def run(proxy, seconds):
    until, outcomes = time.monotonic() + seconds, Counter()
    threads = [
        threading.Thread(target=converse, args=(proxy, n, until, outcomes))
        for n in range(CONVERSATIONS)
    ]
    for thread in threads:
        thread.start()
    for tenth in range(1, 11):
        time.sleep(seconds / 10)
        print(
            f"{tenth * seconds / 10:4.0f} s: workers of",
            [round(resident_mb(w)) for w in workers(proxy)],
            "MB",
            flush=True,
        )
        if tenth in (2, 4, 6):  # the oldest is spared, so that its memory can be watched
            os.kill(workers(proxy)[-1], signal.SIGKILL)
    for thread in threads:
        thread.join()
    return outcomes


if __name__ == "__main__":
    upstream = Forgetful()
    with (
        tempfile.TemporaryDirectory() as folder,
        started(Path(folder), upstream, {"budget": 32_000}, workers=2) as gateway,
    ):
        eventually(lambda: gateway.log.count("startup complete") == 2, 90)
        print(dict(run(gateway, float(sys.argv[1]) if sys.argv[1:] else 600)))
        print("Rejected upstream:", dict(Counter(upstream.rejections)))
        print("Our warnings:", re.findall(r"anamnesis: .*", gateway.log))
