"""`serve`, `demo` and the examples, as a newcomer runs them."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from anamnesis_proxy.serving.gateway import free_port

from .support.command import PROGRAM
from .test_project import write

ROOT = Path(__file__).parents[1]


@contextmanager
def serving(anamnesis, *options):
    """Gives the address, and all that `serve` printed."""
    port = free_port()
    command = [PROGRAM, "serve", "--port", str(port), *options]
    with subprocess.Popen(
        command, env=anamnesis.environment, cwd=anamnesis.folder, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            printed = ""
            while "Ctrl+C" not in printed and (line := server.stdout.readline()):
                printed += line
            yield f"http://127.0.0.1:{port}", printed
        finally:
            server.terminate()
    assert free_port(port=port)


def example(anamnesis, name, first=""):
    script = f"{first}\n{sys.executable} {ROOT / 'examples' / name}"
    return subprocess.check_output(["sh", "-c", script], env=anamnesis.environment, text=True)


def test_serve_offers_what_is_at_hand_and_its_printed_lines_work(anamnesis, upstream, tmp_path):
    upstream.loaded = [{"name": "qwen3:latest"}]
    anamnesis.environment |= {"OLLAMA_HOST": upstream.url, "OPENAI_API_KEY": "unused"}
    with serving(anamnesis) as (url, printed):
        assert re.search(r"Models: gpt-\*, .*qwen3, stand-in\n", printed)
        assert "ANTHROPIC_DEFAULT_SONNET_MODEL=qwen3" in printed
        exports = "\n".join(re.findall(r"export .*", printed))
        for name in ("openai_sdk.py", "anthropic_sdk.py"):
            assert re.match(
                r"Stand-in model: I received 1 .*\nAction: untouched",
                example(anamnesis, name, exports),
            )
        assert httpx.get(f"{url}/v1/models").is_error
        checks = anamnesis.run("doctor", "--url", url, "--model", "stand-in").stdout.decode()
        assert "stand-in quoted the probe" in checks
    key = tmp_path / "home" / "master.key"
    assert (key.stat().st_mode & 0o777, key.read_text() in printed) == (0o600, False)


def test_serve_adds_the_plugin_to_the_users_own_file(anamnesis):
    model = "{model_name: mine, litellm_params: {model: openai/x, api_key: x, mock_response: Hi}}"
    write(anamnesis.folder, {"own.yaml": f"\ufeffmodel_list:\r\n\r\n- {model}\r\n"})
    anamnesis.environment["LITELLM_MASTER_KEY"] = key = "sk-" + "k" * 30
    with serving(anamnesis, "--config", "own.yaml") as (url, _):
        body = {"model": "mine", "messages": [{"role": "user", "content": "Hello"}]}
        response = httpx.post(
            f"{url}/v1/chat/completions", json=body, headers={"authorization": f"Bearer {key}"}
        )
    assert response.headers["x-anamnesis-action"] == "untouched"


def test_a_wrong_setting_stops_serve_by_name(anamnesis):
    write(anamnesis.folder, {"own.yaml": "callback_settings: {anamnesis: {budgte: 1}}"})
    assert "budgte is not a setting" in anamnesis.error("serve", "--config", "own.yaml")


def test_the_demo_brings_the_first_turns_fact_to_the_model(anamnesis):
    assert anamnesis("demo").rstrip().endswith("yours: The staging database listens on port 6543.")


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("library.py", "Still there: True\n"),
        (
            "controller.py",
            "TLS 1.3.\n[Warm]\n- ingress: The ingress controller runs in the edge namespace.\n",
        ),
        ("team_toggles.py", "research shadow\nhelp-desk append\n"),
    ],
)
def test_the_examples_run(anamnesis, name, ending):
    assert example(anamnesis, name).endswith(ending)
