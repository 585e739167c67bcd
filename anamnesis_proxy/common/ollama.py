"""Asks an Ollama server what it has. A server that is not there has nothing."""

import os
import re
from contextlib import suppress
from typing import Any

import httpx

PORT = 11434
TIMEOUT_SECONDS, LOAD_SECONDS = 0.5, 60
_HOST = re.compile(r"(\[.*\]|[^:]*|.*)(?::(\d+))?")
_ANY_ADDRESS = {
    "": "127.0.0.1",
    "0.0.0.0": "127.0.0.1",
    "[::]": "[::1]",
}


def default_address() -> str:
    address = os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST") or "127.0.0.1"
    if "://" in address:
        return address
    host, port = _HOST.fullmatch(address.strip()).groups()  # type: ignore[union-attr]
    host = f"[{host}]" if ":" in host and "[" not in host else host
    return f"http://{_ANY_ADDRESS.get(host, host)}:{port or PORT}"


def installed_models(address: str) -> list[str]:
    return [model["name"] for model in _listed(address, "tags", "models")]


def capabilities(address: str, name: str) -> list[str]:
    """Such as "tools" and "thinking". It refuses a request for one that the model lacks."""
    return _listed(address, "show", "capabilities", {"model": name})


def loaded_window(address: str, name: str) -> int | None:
    """The context that the model runs with. Its trained maximum is usually far larger."""
    running = _listed(address, "ps", "models")
    loaded = (m for m in running if m["name"] in (name, f"{name}:latest"))
    return next((model.get("context_length") for model in loaded), None)


def load(address: str, name: str) -> None:
    """As its first request would. Only a loaded model tells its window."""
    with suppress(httpx.HTTPError, httpx.InvalidURL):
        timeout = httpx.Timeout(LOAD_SECONDS, connect=TIMEOUT_SECONDS)
        httpx.post(_url(address, "generate"), json={"model": name}, timeout=timeout)


def _listed(address: str, route: str, key: str, body: object = None) -> list[Any]:
    try:
        method = "POST" if body else "GET"
        response = httpx.request(method, _url(address, route), json=body, timeout=TIMEOUT_SECONDS)
        return list(response.raise_for_status().json()[key])
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError):
        return []


def _url(address: str, route: str) -> str:
    return f"{address.rstrip('/').removesuffix('/v1')}/api/{route}"
