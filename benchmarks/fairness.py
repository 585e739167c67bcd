"""One team's burst of large requests, beside another's: uv run python -m benchmarks.fairness"""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from anamnesis_proxy import Memory, Settings
from tests.support.client import Client
from tests.support.proxy import key

from .gateway import RUNS, connect, post, session, side_by_side
from .timing import resident_mb, timed

BURST, TOKENS, PAUSE_SECONDS = 40, 265_000, 0.1
QUESTION = "Which port does the staging database use?"


def beside_a_burst(proxy, bodies):
    """The quiet team's worst wait, how many of its answers lacked the fact, and the peak size."""
    loud, quiet = connect(proxy, key(team_id="loud")), connect(proxy, key(team_id="quiet"))
    waits, lacking, sizes = [], [], []

    def ask():
        body = Client(model="gpt-4o").ask(f"{QUESTION} ({len(waits)})").body()
        tiers = post(quiet, "chat", json.dumps(body)).headers.get("x-anamnesis-tiers", "")
        lacking.append("recalled=0" in tiers)

    ask()
    with ThreadPoolExecutor(BURST) as threads:
        sent = [threads.submit(timed, post, loud, "chat", body) for body in bodies]
        while not all(each.done() for each in sent):
            waits.append(timed(ask))
            sizes.append(resident_mb(proxy.process.pid))
            time.sleep(PAUSE_SECONDS)
    return max(waits), sum(lacking), max(sizes), max(each.result() for each in sent)


if __name__ == "__main__":
    with side_by_side({"budget": 32_000}) as (ours, bare):
        memory = Memory.open(Settings(home=ours.folder / "home"), "quiet")
        memory.remember("db/port", "The staging database listens on port 5433.")
        runs = []
        for run in range(RUNS):
            burst = [json.dumps(session("chat", f"{run} {n}", TOKENS).body()) for n in range(BURST)]
            runs.append([beside_a_burst(proxy, burst) for proxy in (ours, bare)])
    print(f"{BURST} first sights of {len(burst[0]) / 1e6:.1f} MB, at once:")
    for side, name in enumerate(("with", "without")):
        waits, lacking, sizes, totals = zip(*(run[side] for run in runs), strict=True)
        print(
            f"{name}: the other team's worst wait {statistics.median(waits):.0f} ms, facts lost"
            f" {sum(lacking)}, worker at most {max(sizes):.0f} MB, the burst"
            f" {statistics.median(totals) / 1000:.1f} s"
        )
