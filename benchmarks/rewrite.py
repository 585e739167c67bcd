"""The library alone: uv run --with cliffcompaction python -m benchmarks.rewrite"""

import json
import tempfile

from cliffcompaction.config import Config
from cliffcompaction.dialects.openai_chat import DIALECT
from cliffcompaction.engine import Engine

from anamnesis_proxy import Rewriter, Settings

from .sessions import Session
from .timing import resident_mb, spread, timed

BUDGET = 32_000


def off_the_wire(session):
    return json.loads(json.dumps(session.body()))


def start(home):
    rewriter = Rewriter(Settings(budget=BUDGET, home=home))
    rewriter.ready()
    return rewriter


def beside_the_rival(home):
    for tokens in (2_000, 130_000, 400_000, 1_300_000):
        session, rewriter = Session(seed=tokens).grow(tokens), start(home)
        engine, ours, theirs = Engine(Config(threshold_tokens=BUDGET)), [], []
        body = off_the_wire(session)
        first = timed(rewriter.rewrite, body)
        size = rewriter.rewrite(body).report.tokens_in
        for _ in range(100 if tokens > 2_000 else 20):
            ours.append(timed(rewriter.rewrite, off_the_wire(session.step())))
            theirs.append(
                timed(
                    lambda b, e=engine: e.prepare(b, DIALECT).outgoing_body(), off_the_wire(session)
                )
            )
        print(
            f"{size:>9,} tokens: first sight {first:.0f} ms; then {spread(ours)}; cliffcompaction"
            f" {spread(theirs)}"
        )


def first_round(home):
    session = Session().say("Yes?").ask("The vault code is quokka-7.").grow(1_900_000)
    body, report = start(home).rewrite(session.say("Done.").ask("What is the vault code?").body())
    print(
        f"A fact from round 1, after {report.messages // 2:,} rounds:"
        f" {'recalled' if 'quokka-7' in str(body) else 'LOST'}"
    )


def many_conversations(home):
    rewriter, outputs = start(home), []
    before = resident_mb()
    for seed in [*range(200), 0]:
        body = rewriter.rewrite(off_the_wire(Session(seed=seed).grow(130_000)), now=0).body
        outputs += [body] * (seed == 0)
    print(
        f"200 conversations of 130,000 tokens add {resident_mb() - before:.0f} MB; the first again"
        f" gives the same: {outputs[0] == outputs[1]}"
    )


if __name__ == "__main__":
    for measure in (many_conversations, beside_the_rival, first_round):
        with tempfile.TemporaryDirectory() as folder:
            measure(folder)
