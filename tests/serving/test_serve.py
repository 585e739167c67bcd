"""`serve`, `demo` and the examples, as a newcomer runs them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import anthropic
import httpx
import pytest

from anamnesis_proxy.serving.config import discovered_config

from ..support.client import Client
from ..support.files import write
from ..support.proxy import eventually

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _no_real_ollama(anamnesis, upstream):
    anamnesis.environment["OLLAMA_HOST"] = upstream.url


def example(anamnesis, name, first=""):
    script = f"{first}\n{sys.executable} {ROOT / 'examples' / name}"
    return subprocess.check_output(["sh", "-c", script], env=anamnesis.environment, text=True)


def test_serve_offers_what_is_at_hand_and_its_printed_lines_work(anamnesis, upstream, tmp_path):
    upstream.installed = [{"name": "tiny"}, {"name": "qwen3:latest", "capabilities": ["tools"]}]
    anamnesis.environment["OPENAI_API_KEY"] = "unused"
    with anamnesis.serving() as (url, printed):
        assert re.search(r"Models: +gpt-\*, .*qwen3, tiny, stand-in\n", printed)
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
    with anamnesis.serving("--config", "own.yaml") as (url, _):
        body = {"model": "mine", "messages": [{"role": "user", "content": "Hello"}]}
        response = httpx.post(
            f"{url}/v1/chat/completions", json=body, headers={"authorization": f"Bearer {key}"}
        )
    assert response.headers["x-anamnesis-action"] == "untouched"


def test_a_subscriptions_login_is_passed_on_and_never_kept(anamnesis, upstream, tmp_path):
    login = "sk-ant-oat01-made-up"
    anamnesis.environment |= {"ANTHROPIC_API_BASE": upstream.url, "ANAMNESIS_BUDGET": "3000"}
    with anamnesis.serving() as (_, printed):
        file = Path(re.search(r"claude --settings (.*)", printed)[1])
        variables = json.loads(file.read_text())["env"]
        name, _, value = variables["ANTHROPIC_CUSTOM_HEADERS"].partition(": ")
        client = anthropic.Anthropic(base_url=variables["ANTHROPIC_BASE_URL"], auth_token=login)
        body = Client("messages").ask("Go.").work(40).body()
        response = client.messages.with_raw_response.create(**body, extra_headers={name: value})
        assert response.headers["x-anamnesis-action"] == "cut"
        assert eventually(lambda: anamnesis.json("stats")["team"])
        assert file.stat().st_mode & 0o777 == 0o600
    (sent,) = upstream.headers
    assert sent["authorization"] == f"Bearer {login}"
    assert value.removeprefix("Bearer ") not in str(sent)
    assert not file.exists()
    assert not any(login.encode() in path.read_bytes() for path in (tmp_path / "home").iterdir())


def test_serve_does_not_take_its_own_lines_for_a_provider(anamnesis):
    key = "sk-" + "k" * 30
    anamnesis.environment |= {"LITELLM_MASTER_KEY": key, "OPENAI_API_KEY": key}
    anamnesis.environment["OPENAI_BASE_URL"] = "http://127.0.0.1:4000/v1"
    with anamnesis.serving() as (_, printed):
        assert "Models:    stand-in\n" in printed


def test_only_an_ollama_model_that_can_think_is_asked_to(upstream, monkeypatch):
    upstream.installed = [{"name": "plain"}, {"name": "wise", "capabilities": ["thinking"]}]
    monkeypatch.setenv("OLLAMA_API_BASE", upstream.url)
    params = {m["model_name"]: m["litellm_params"] for m in discovered_config()["model_list"]}
    assert "thinking" in params["plain"]["additional_drop_params"]
    assert "additional_drop_params" not in params["wise"]


def test_a_wrong_setting_stops_serve_by_name(anamnesis):
    write(
        anamnesis.folder, {"own.yaml": "callback_settings: {Anamnesis: {Mode: Shadow, budgte: 1}}"}
    )
    assert "setting: budgte is not a setting that can stand there\n" in anamnesis.error(
        "serve", "--config", "own.yaml"
    )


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
