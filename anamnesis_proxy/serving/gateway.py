"""Starts a LiteLLM proxy, waits until it answers, and stops it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import httpx

from ..common.errors import UserError

START_SECONDS, STOP_SECONDS = 180, 15
# The copies that LiteLLM ships. Its prices are fetched unless told not to: they lack new models.
SHIPPED_HEADERS = {"LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
SHIPPED_PRICES = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


class Gateway(NamedTuple):
    url: str
    process: subprocess.Popen[bytes]


def free_port(host: str = "127.0.0.1", port: int = 0) -> int:
    """That port, or any. LiteLLM would move from a busy one to another without a word."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None


@contextmanager
def running(
    config: Path,
    environment: Mapping[str, str],
    host: str = "127.0.0.1",
    port: int = 0,
    workers: int = 1,
    log: IO[bytes] | None = None,
) -> Iterator[Gateway]:
    port = free_port(host, port)
    command = [
        *(sys.executable, "-P", "-m", "litellm.proxy.proxy_cli", "--config", str(config)),
        *("--host", host, "--port", str(port), "--num_workers", str(workers)),
        *("--timeout_worker_healthcheck", "60", "--telemetry", "False"),
    ]
    process = subprocess.Popen(
        command,
        env=SHIPPED_HEADERS | os.environ | dict(environment),
        stdin=subprocess.DEVNULL,
        stdout=log or subprocess.DEVNULL,  # a banner, and a line for each request
        stderr=log,
    )
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    gateway = Gateway(str(httpx.URL(scheme="http", host=reachable, port=port)), process)
    try:
        if not _comes_alive(gateway):
            said = Path(log.name).read_text(errors="replace")[-2_000:] if log else "See above."
            raise UserError(f"The LiteLLM proxy did not start. {said}")
        yield gateway
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()


def _comes_alive(gateway: Gateway) -> bool:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while gateway.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{gateway.url}/health/liveliness").is_success:
                    return True
            time.sleep(0.1)
    return False
