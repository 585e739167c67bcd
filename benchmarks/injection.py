"""What gets injected in real projects: uv run python -m benchmarks.injection FOLDER

FOLDER holds the sources of fastify 5.6.1, restic 0.14.0 and pypinyin 0.55.0, under those names.
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from anamnesis_proxy import Memory, Rewriter, Settings
from anamnesis_proxy.memory.project.ingest import ingest
from anamnesis_proxy.store.entries import Scope
from tests.support.client import readable

from . import prompts
from .timing import timed


def asker(home, project):
    """A function from a prompt to the text that is added to it."""
    settings = Settings(home=Path(home), project=project.name)
    memory, rewriter = Memory.open(settings, project=project.name), Rewriter(settings)
    ingest(memory.entries, Scope("local", project.name), project)
    for key, text in prompts.FACTS.items():
        memory.remember(key, text)
    rewriter.ready()

    def added(prompt):
        body = {"model": "gpt-4o", "messages": [{"role": "user", "content": prompt}]}
        sent = rewriter.rewrite(body).body
        return "" if sent == body else readable(sent["messages"]).replace(prompt, "", 1)

    return added


def measure(project, questions, routine):
    with tempfile.TemporaryDirectory() as home:
        added = asker(home, project)
        pairs = [line.split(" | ") for line in questions.strip().splitlines()]
        given = {question: added(question) for question, _ in pairs}
        missed = [question for question, answer in pairs if not re.search(answer, given[question])]
        noisy = [prompt for prompt in routine if added(prompt)]
        size = statistics.mean(map(len, given.values()))
        took = statistics.median(timed(added, f"So, {question}") for question in given)
    print(f"{project.name}: {len(pairs) - len(missed)} of {len(pairs)} answered,", end=" ")
    print(f"with {size:.0f} characters, in {took:.1f} ms. Missed: {missed}")
    print(f"  {len(noisy)} of {len(routine)} routine prompts got something: {noisy}")


if __name__ == "__main__":
    for name, asked in prompts.QUESTIONS.items():
        measure(Path(sys.argv[1], name), asked, prompts.ROUTINE)
