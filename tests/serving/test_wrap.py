"""`wrap`, `status` and `stop`, with a small script for a client."""

import os
import signal
import subprocess
import sys

import pytest

from anamnesis_proxy.common import ollama

from ..support.client import readable
from ..support.command import PROGRAM
from ..support.files import write

CLIENT = """
import json, os, sys, urllib.request
turns = [{"role": role, "content": f"{n} " + "word " * 300} for n in range(20) for role in ("user", "assistant")]
body = {"model": "gpt-4o", "messages": [*turns, {"role": "user", "content": input()}]}
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"], sys.argv[1:])
sys.exit(7)
"""  # noqa: E501
SLEEPER = "trap 'exit 9' TERM INT; echo up; while :; do sleep 0.05; done"


def test_wrap_starts_a_proxy_gives_the_projects_memory_and_passes_all_through(anamnesis, upstream):
    anamnesis.environment |= {"OPENAI_API_KEY": "real", "OPENAI_BASE_URL": f"{upstream.url}/v1"}
    anamnesis.environment |= {"OLLAMA_HOST": upstream.url, "ANAMNESIS_BUDGET": "3000"}
    fact = "key: vault\ntext: The vault code is quokka-7.\n"
    write(anamnesis.folder, {".anamnesis/project": "atlas", ".anamnesis/facts/a.yaml": fact})
    assert b"No proxy" in anamnesis.run("status", code=1).stdout
    try:
        for code in ("quokka-7", "wombat-8", None):
            if code:
                write(anamnesis.folder, {".anamnesis/facts/a.yaml": fact.replace("quokka-7", code)})
            done = anamnesis.run(
                "wrap",
                sys.executable,
                "-c",
                CLIENT,
                "--help",
                stdin=f"What is the vault code? ({len(upstream.bodies)})\n".encode(),
                code=7,
            )
            assert done.stdout == b"Done. ['--help']\n"
            assert done.stderr.splitlines()[-1].startswith(b"anamnesis: 1 request; sent ")
        assert len(done.stderr.splitlines()) == 1
        assert "quokka-7" in readable(upstream.bodies[0])
        assert "wombat-8" in readable(upstream.bodies[1])
        assert upstream.headers[-1]["authorization"] == "Bearer real"

        for number in (signal.SIGTERM, signal.SIGINT):
            options = {
                "env": anamnesis.environment,
                "stdout": subprocess.PIPE,
                "start_new_session": True,
            }
            with subprocess.Popen(
                [PROGRAM, "wrap", "sh", "-c", SLEEPER], cwd=anamnesis.folder, **options
            ) as wrapped:
                wrapped.stdout.readline()
                wrapped.send_signal(number)
                assert wrapped.wait(20) == 9
        process = anamnesis.json("status")["process"]
        os.kill(process, 0)
    finally:
        assert anamnesis("stop") == "Stopped.\n"
    assert b"No proxy" in anamnesis.run("status", code=1).stdout
    assert "not installed" in anamnesis.error("wrap", "no-such-client")


@pytest.mark.parametrize(
    ("given", "address"),
    [
        (":11435", "127.0.0.1:11435"),
        ("[::]", "[::1]:11434"),
        ("::1", "[::1]:11434"),
        ("0.0.0.0", "127.0.0.1:11434"),
        ("box:80", "box:80"),
    ],
)
def test_ollamas_address_is_read_as_ollama_reads_it(monkeypatch, given, address):
    monkeypatch.delenv("OLLAMA_API_BASE", raising=False)
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert ollama.default_address() == f"http://{address}"
