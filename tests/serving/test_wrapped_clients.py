"""Real clients under `anamnesis wrap`, through several cuts, against the strict upstream.

Opt in with the folders that hold them: REAL_CLIENTS=node_modules/.bin uv run pytest -k clients
A client that is not there is skipped.
"""

import json
import os
import random
import shutil
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import pytest

from anamnesis_proxy.embedding.vocabulary import litellm_folder

from ..support import provider
from ..support.client import code, prose, readable
from ..support.command import Command
from ..support.files import write
from ..support.offline import FILES, VARIABLES, search_path

pytestmark = pytest.mark.skipif(not os.environ.get("REAL_CLIENTS"), reason="set REAL_CLIENTS")
TASK = "Read every part. Never touch vendor/walrus.py."
PARTS = {f"part_{n}.txt": code(random.Random(n), 120) for n in range(50)}
NOT_STUCK = '{"unproductive_state_analysis": "It goes on.", "unproductive_state_confidence": 0}'
CHAT = "".join(f"{text}\n" for text in [TASK, *(f"Go on with step {n}." for n in range(49))])


class Client(NamedTuple):
    arguments: list[str]
    read: Callable  # from a path to the model's reply
    ending: tuple = ()
    stdin: str = ""


CLIENTS = {
    "claude": Client(
        ["--model=claude-opus-5-5", "--allowedTools=Read", "-p", TASK],
        lambda path: ("Read", {"file_path": path}),
    ),
    "codex": Client(
        ["exec", TASK],
        lambda path: ("exec", f'text((await tools.exec_command({{cmd: "cat {path}"}})).output)'),
    ),
    "opencode": Client(
        ["run", "-m", "anthropic/claude-sonnet-4-5", TASK],
        lambda path: ("read", {"filePath": path}),
    ),
    "cline": Client(
        ["-m", "gpt-4.1", TASK],
        lambda path: ("read_files", {"files": [{"path": path}]}),
        [("submit_and_exit", {"summary": "Every part has been read.", "verified": True})],
    ),
    "gemini": Client(
        ["-m", "gemini-3-pro-preview", "--yolo", "-p", TASK],
        lambda path: ("read_file", {"file_path": path}),
    ),
    "qwen": Client(
        ["-m", "gpt-4.1", "--yolo", "-p", TASK], lambda path: ("read_file", {"file_path": path})
    ),
    "pi": Client(["--model", "openai/gpt-4.1", "-p", TASK], lambda path: ("read", {"path": path})),
    "copilot": Client(
        ["--model", "gpt-4.1", "--allow-all-tools", "-p", TASK],
        lambda path: ("view", {"path": path}),
    ),
    "aider": Client(
        [
            *("--model", "openai/gpt-4.1", "--yes-always", "--no-git", "--no-pretty"),
            *("--max-chat-history-tokens", "900000", "part_0.txt"),
        ],
        lambda path: prose(random.Random(path), 1_200),
        stdin=CHAT,
    ),
}


@pytest.fixture
def anamnesis(tmp_path, upstream):
    user = tmp_path / "user"
    command = Command(tmp_path / "home", user / "project")
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "unused")
    addresses = dict.fromkeys(
        ("ANTHROPIC_API_BASE", "GEMINI_API_BASE", "OLLAMA_HOST"), upstream.url
    )
    command.environment = VARIABLES | keys | addresses
    command.environment |= {
        "HOME": str(user),
        "PATH": search_path(),
        "OPENAI_BASE_URL": f"{upstream.url}/v1",
        "CUSTOM_TIKTOKEN_CACHE_DIR": str(litellm_folder() / "litellm_core_utils" / "tokenizers"),
        "ANAMNESIS_HOME": str(tmp_path / "home"),
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "900000",  # or it compacts in the background
        "ANAMNESIS_EMBEDDER": "none",
        "ANAMNESIS_BUDGET": "32000",
    }
    write(user, FILES)
    write(command.folder, PARTS)
    command.git("init")
    yield command
    command("stop")


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_keeps_its_task_and_its_prefix_through_cuts(anamnesis, upstream, tmp_path, name):
    if not shutil.which(name, path=search_path()):
        pytest.skip(f"{name} is not installed")
    client, main = CLIENTS[name], []
    replies = [*(client.read(str(anamnesis.folder / part)) for part in PARTS), *client.ending]

    def script(body):
        if "responseMimeType" in body.get("generationConfig", {}):
            return NOT_STUCK
        if not client.stdin and f'"name": "{client.read("")[0]}"' not in json.dumps(body):
            return "Done."  # a side request, such as for a title
        main.append(body)
        return replies.pop(0) if replies else "All read."

    upstream.script = script
    done = anamnesis.run("wrap", name, *client.arguments, stdin=client.stdin.encode())
    (tmp_path / "last-request.json").write_text(json.dumps(main[-1]))  # for a person to read
    assert not replies
    assert all(TASK in readable(body) for body in main)
    assert b" requests; sent " in done.stderr.splitlines()[-1]
    assert "Please report" not in (tmp_path / "home" / "proxy.log").read_text()

    # aider moves a reminder along with its newest message.
    prompts = [provider.prompt(provider.history(body)) for body in main]
    settled = [prompt[:-2] if name == "aider" else prompt for prompt in prompts]
    pairs = zip(settled, pairwise(prompts), strict=False)
    breaks = sum(after[: len(before)] != before for before, (_, after) in pairs)
    assert 2 <= breaks <= sum(total["cuts"] for total in anamnesis.json("stats")["team"]) < 15
