"""Search and relevance: uv run --with amnitex python -m benchmarks.memory"""

import random
import statistics
import string
import tempfile
from itertools import accumulate
from pathlib import Path

import atex
from atex.tex_retriever import TexRetriever

from anamnesis_proxy import Memory, Rewriter, Settings
from anamnesis_proxy.memory.entries import rules

from . import reworded, unrelated
from .timing import timed

QUERIES = 300


def corpus(count, chance):
    """50 words each, by Zipf's law, and one word that no other entry has."""

    def word():
        return "".join(chance.choices(string.ascii_lowercase, k=8))

    words = [word() for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(100, len(words) + 100)))
    return [[word(), *chance.choices(words, cum_weights=weights, k=49)] for _ in range(count)]


def search(count, folder):
    chance = random.Random(count)
    entries, memory = corpus(count, chance), Memory.open(Settings(home=folder))
    memory.take_in(rules.fact(f"e/{n}", " ".join(words), "") for n, words in enumerate(entries))
    store = atex.KnowledgeBase(str(folder / "atex"))
    for n, words in enumerate(entries):
        store.add(f"manual::e/{n}", " ".join(words))
    store.flush()
    rival = TexRetriever(str(folder / "atex"))
    rival.build()
    systems = {"ours": lambda q: memory.search(q, 3), "amnitex": lambda q: rival.retrieve(q, 3)}
    for kind, pick in {
        "one word": lambda w: w[:1],
        "four words": lambda w: chance.sample(w, 4),
    }.items():
        asked = [(n, " ".join(pick(entries[n]))) for n in chance.sample(range(count), QUERIES)]
        for name, find in systems.items():
            micros = statistics.median(1_000 * timed(find, query) for _, query in asked)
            first = statistics.mean(
                [hit[0] for hit in find(q)[:1]] == [f"manual::e/{n}"] for n, q in asked
            )
            print(f"{count:>6,} entries, {kind}, {name}: {micros:.0f} µs, recall@1 {first:.1%}")


def reworded_questions(folder):
    facts = [*unrelated.facts(1_000), *((p.key, p.fact) for p in reworded.PAIRS)]
    Memory.open(Settings(home=folder)).take_in(rules.fact(key, text, "") for key, text in facts)
    rewriter = Rewriter(Settings(home=folder))
    rewriter.ready()
    bodies = [
        (p.fact, {"messages": [{"role": "user", "content": p.question}]}) for p in reworded.PAIRS
    ]
    got = sum(
        fact in rewriter.rewrite(body).body["messages"][0]["content"] for fact, body in bodies
    )
    print(f"Reworded questions that get their fact, among 1,000 others: {got} of {len(bodies)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000, 20_000):
            search(size, Path(scratch, str(size)))
        reworded_questions(Path(scratch, "reworded"))
