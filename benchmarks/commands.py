"""Times every command and route, on a well-used store: uv run python -m benchmarks.commands"""

import json
import statistics
import sys
import tempfile
import time
from itertools import chain, count
from pathlib import Path

import httpx
from msgspec.structs import replace

from anamnesis_proxy import Memory, Rewriter, Settings
from anamnesis_proxy.core.policy.prices import Prices
from anamnesis_proxy.embedding.static import cache_folder
from anamnesis_proxy.memory.entries import rules
from anamnesis_proxy.reports import records
from tests.support import logs
from tests.support.command import Command
from tests.support.files import json_lines, write
from tests.support.upstream import Upstream

from . import unrelated
from .sessions import Session
from .timing import timed

SCALE = int(sys.argv[1]) if sys.argv[1:] else 1
FACTS, LESSONS, FILES, REQUESTS = 2_000 * SCALE, 100 * SCALE, 200 * SCALE, 100_000 * SCALE
CALLS, REPEATS, TEAMS, LOGS = 200, 3, 20, 10
PAGES = (
    *("overview", "overview?by=team&by=key&by=model&by=day", "overview.csv?by=key&by=day"),
    *("conversations", "conversations?only=losses", "memory", "memory?q=importer"),
)
BY_ID = ("pages/conversations", "pages/requests", "requests")
PROMPT = json.dumps({"prompt": "Where does the atlas importer write its logs?"}).encode()


def fill(anamnesis, home):
    memory = Memory.open(Settings(home=home))
    memory.take_in(rules.fact(key, text, "") for key, text in unrelated.facts(FACTS))
    for title, problem, fix in unrelated.lessons(min(LESSONS, 1_000)):
        memory.learn(title, fix, problem)
    for number in range(FILES):
        (anamnesis.folder / f"part_{number}.py").write_text(Session(seed=number % 9).source(100))

    rewriter, session = Rewriter(Settings(home=home, budget=32_000)), Session()
    reports = [rewriter.rewrite(session.step().body()).report for _ in range(CALLS)]
    (anamnesis.folder.parent / "session.json").write_text(json.dumps(session.body()))
    for number in range(REQUESTS // CALLS):
        start = time.time() - 20 * 86_400 * number * CALLS / REQUESTS - CALLS
        renamed = (
            replace(r, conversation=str(number), request_id=f"{number}.{r.request_id}")
            for r in reports
        )
        whose = {"owner": f"team:{number % TEAMS}", "key": f"key {number % (10 * TEAMS)}"}
        rows = [
            records.Record(r, start + n, f"model {number % 7}", Prices(3e-6, 3e-7, 4e-6), **whose)
            for n, r in enumerate(renamed)
        ]
        records.save(memory.library.database, rows)
    for number in range(LOGS):
        talk = Session("messages", number).grow(180_000)
        lines = (line | {"cwd": str(anamnesis.folder)} for line in logs.claude_code(talk))
        write(home.parent, {f".claude/projects/p/{number}.jsonl": json_lines(lines)})
    return f"0.{reports[0].request_id}"


def commands(anamnesis):
    def run(line, **options):
        anamnesis.run(*line.format(next(numbers)).split(), **options)

    numbers = count()
    anamnesis.git("init")
    anamnesis.git("config", "user.name", "Test")
    anamnesis.git("config", "user.email", "test@example.com")
    yield "init", timed(run, "init")
    (anamnesis.folder.parent / "export.jsonl").write_text(anamnesis("export"))
    for line in [
        *("version", "--help", "remember k{0} text", "get note/7", "search importer", "keys"),
        *(
            "retire note/{0}",
            "forget note/{0} --project=",
            "ingest",
            "start",
            "recall timeout",
            "digest",
        ),
        *(
            "learn --title t{0} --fix f",
            "note hello",
            "watch true",
            "eval true",
            "reflect",
            "review",
        ),
        *("stats", "explain", "purge --user none --yes", "export", "import ../export.jsonl", "mcp"),
        *("lessons", "recap", "recap why did the ledger parser fail?"),
        *("wire --yes", "upgrade", "unwire --yes", "replay ../session.json"),
    ]:
        yield line, statistics.median(timed(run, line) for _ in range(REPEATS))
    yield "hook UserPromptSubmit", timed(run, "hook UserPromptSubmit", stdin=PROMPT)
    first, second, *_ = (item["id"] for item in anamnesis.json("review"))
    for line in (f"apply {first}", f"reject {second}", "rollback", "demo"):
        yield line.split()[0], timed(run, line)


def routes(anamnesis, request_id):
    key = anamnesis.environment["LITELLM_MASTER_KEY"] = "sk-" + "k" * 30
    headers = {"authorization": f"Bearer {key}", "accept": "application/json, text/event-stream"}
    search = {"name": "atex_search", "arguments": {"query": "importer"}}
    bodies = {
        "/": None,
        **dict.fromkeys(f"/v1/pages/{page}" for page in PAGES),
        **dict.fromkeys(f"/v1/{route}/{request_id}" for route in BY_ID),
        **dict.fromkeys(("/v1/memory", "/v1/export")),
        "/v1/lessons": {"title": "Over HTTP", "fix": "Send it."},
        "/metrics": None,
        "/v1/hook": {"kind": "prompt", "text": PROMPT.decode()},
        "/v1/mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search},
    }

    def wrapped(_):
        took = timed(anamnesis.run, "wrap", "true")
        time.sleep(1 + SCALE / 2)  # it leaves the project's files being checked in the background
        return took

    started = time.perf_counter()
    with anamnesis.serving() as (url, _), httpx.Client(headers=headers, timeout=60) as client:
        yield "serve, until it answers", 1_000 * (time.perf_counter() - started)
        yield "status", timed(anamnesis.run, "status")
        yield "wrap true", statistics.median(map(wrapped, range(5)))
        yield "doctor", timed(anamnesis.run, "doctor", "--url", url)

        def call(path, body):
            method = "POST" if body else "GET"
            client.request(method, f"{url}/anamnesis{path}", json=body).raise_for_status()

        for path, body in bodies.items():
            yield f"/anamnesis{path}", statistics.median(timed(call, path, body) for _ in range(9))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch)
        (user / ".claude").mkdir()
        command = Command(user / "home", user / "project")
        cache = str(cache_folder().parent)  # so that the embedder is not fetched again
        command.environment |= {
            "HOME": scratch,
            "XDG_CACHE_HOME": cache,
            "OLLAMA_HOST": Upstream().url,
        }
        a_request = fill(command, user / "home")
        for name, milliseconds in chain(commands(command), routes(command, a_request)):
            print(f"{milliseconds:8.0f} ms  {name}", flush=True)
