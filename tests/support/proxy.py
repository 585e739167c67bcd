"""A real LiteLLM proxy in front of the strict upstream, and the official clients to call it."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import anthropic
import httpx
import openai

from anamnesis_proxy.serving.config import CALLBACK, save
from anamnesis_proxy.serving.gateway import running

PARTS = "tests.support.gateway_parts"
ROUTES = ("chat", "messages", "passthrough", "responses")
SPARES_PRICES = {"input_cost_per_token": 7e-6, "output_cost_per_token": 1e-6}
MODELS = {"chat": "gpt-4o", "responses": "gpt-4o"}  # the others take Claude


def key(**fields):
    return "sk-test-" + json.dumps(fields).encode().hex()


def key_with(**settings):
    return key(metadata={"anamnesis": settings})


ADMIN = key(api_key="litellm_proxy_master_key", user_role="proxy_admin")


def eventually(probe, seconds=10):
    deadline = time.monotonic() + seconds
    while not (result := probe()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


@dataclass
class Proxy:
    url: str
    folder: Path
    process: object

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def call(self, method, path, api_key=ADMIN, headers=None, **options):
        headers = {"authorization": f"Bearer {api_key}"} | (headers or {})
        return httpx.request(method, self.url + path, headers=headers, timeout=60, **options)

    def request(self, route, body, api_key=ADMIN, **options):
        """The official client's raw response."""
        if route in ("chat", "responses"):
            client = openai.OpenAI(base_url=f"{self.url}/v1", api_key=api_key, max_retries=0)
            endpoint = client.chat.completions if route == "chat" else client.responses
        else:
            url = f"{self.url}/anthropic" if route == "passthrough" else self.url
            endpoint = anthropic.Anthropic(base_url=url, api_key=api_key, max_retries=0).messages
        return endpoint.with_raw_response.create(**body, **options)


@contextmanager
def started(
    folder, upstream, settings=None, environment=None, workers=1, plugin=True, general=None
):
    def model(name, real, info=None, **params):
        address = upstream.url if "anthropic" in real or "ollama" in real else f"{upstream.url}/v1"
        params = {"model": real, "api_base": address, "api_key": "unused"} | params
        return {"model_name": name, "litellm_params": params, "model_info": info or {}}

    masking = {"guardrail": f"{PARTS}.Masking", "mode": "pre_call", "default_on": True}
    config = {
        "model_list": [
            model("gpt-4o", "openai/gpt-4o"),
            model("claude-opus-5-5", "anthropic/claude-opus-5-5"),
            model("gemini-3-pro", "gemini/gemini-3-pro-preview"),
            model("gpt-5.5", "openai/gpt-5.5"),
            model("busy", "openai/busy", {"max_input_tokens": 200_000}),
            model("spare", "openai/spare", {"max_input_tokens": 8_000}, **SPARES_PRICES),
            model("narrow", "openai/narrow", {"max_input_tokens": 8_000}),
            model("embedder", "openai/text-embedding-3-small"),
            model("small", "openai/small", {"max_input_tokens": 32_000}),
            model("mixed", "openai/gpt-4o"),
            model("mixed", "openai/tiny", {"max_input_tokens": 4_000}),
            *(
                model(name, f"openai/{name}")
                for name in ("unlisted", "wordy", "truncating", "searching")
            ),
        ],
        "litellm_settings": {"callbacks": [CALLBACK] * plugin + [f"{PARTS}.recorder"]},
        "router_settings": {
            "num_retries": 0,
            "fallbacks": [{"busy": ["spare"]}],
            "context_window_fallbacks": [{"narrow": ["gpt-4o"]}],
        },
        "general_settings": general or {"custom_auth": f"{PARTS}.authenticate"},
        "guardrails": [{"guardrail_name": "masking", "litellm_params": masking}],
        "callback_settings": {"anamnesis": {"home": str(folder / "home")} | (settings or {})},
    }
    environment = {
        "LITELLM_MASTER_KEY": "sk-unused-under-custom-auth",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "ANTHROPIC_API_BASE": upstream.url,
        "ANTHROPIC_API_KEY": "unused",
        "GEMINI_API_BASE": upstream.url,
        "GEMINI_API_KEY": "unused",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "SAVINGS_FILE": str(folder / "savings"),
    } | (environment or {})
    with (
        (folder / "log").open("ab") as log,
        running(save(config, folder), environment, workers=workers, log=log) as gateway,
    ):
        yield Proxy(gateway.url, folder, gateway.process)
