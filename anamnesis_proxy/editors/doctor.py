"""Checks each part of a set-up, and says how to mend what fails."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import httpx

from ..common.errors import UserError
from ..config.places import PROJECT_HEADER
from ..config.settings import Settings
from ..embedding.loader import loader
from ..memory.memory import Memory
from ..memory.project.ingest import is_stale
from ..store.entries import ACTIVE
from . import wiring
from .link import KEY_VARIABLE

MODEL_SECONDS = 120


class Check(NamedTuple):
    name: str
    result: Literal["ok", "note", "failed"]
    detail: str

    @classmethod
    def failed(cls, name: str, what: str, advice: str) -> "Check":
        return cls(name, "failed", f"{what}. {advice}")


def checks(settings: Settings, url: str | None, model: str | None, local: str) -> Iterator[Check]:
    # A project of its own, so that no real request can be given the probe.
    memory = Memory.open(settings, project=f"doctor-{secrets.token_hex(4)}")
    word = f"marmot{secrets.token_hex(3)}"
    yield (store := _store(memory, word))
    try:
        yield _embedder(settings)
        yield from _project(settings)
        yield from _wiring(settings)
        address = (url or wiring.wired_remote(settings) or local).rstrip("/")
        address = address.removesuffix("/v1")  # as OpenAI's clients are given it
        yield (proxy := _proxy(address, is_required=bool(url or model)))
        if model and proxy.result == store.result == "ok":
            yield _quoted(address, model, memory, word)
    finally:
        if store.result == "ok":
            memory.forget("doctor/probe")


def _store(memory: Memory, word: str) -> Check:
    name = memory.library.database.name
    try:
        memory.remember("doctor/probe", f"The validation cookie value is {word}.")
        if [hit.key for hit in memory.search(word)] == ["manual::doctor/probe"]:
            return Check("store", "ok", f"a probe fact went into {name} and was found again")
        advice = f"Delete {memory.library.derived.name}; it is built again"
        return Check.failed("store", "search missed the probe", advice)
    except UserError as error:
        advice = "Mend that, or point `home` or `database_url` elsewhere"
        return Check.failed("store", str(error), advice)


def _project(settings: Settings) -> Iterator[Check]:
    memory = Memory.open(settings, folder=Path.cwd())
    if workspace := memory.workspace:
        try:
            workspace.read(workspace.own_id)
            files = memory.entries.find(memory.scope, files=True, statuses=ACTIVE)
        except UserError as error:
            yield Check("project", "failed", str(error))
            return
        if stale := sum(is_stale(workspace.root, entry) for entry in files):
            yield Check(
                "project",
                "note",
                f"indexed files that have changed: {stale}. Run `anamnesis ingest`",
            )
        else:
            yield Check("project", "ok", f"{workspace.own_id}, with {len(files):,} indexed files")


def _embedder(settings: Settings) -> Check:
    if settings.embedder.lower() == "none" or loader(settings.embedder).wait(MODEL_SECONDS):
        return Check("embedder", "ok", settings.embedder)
    what = f"{settings.embedder} did not load, so text is matched by words alone"
    advice = "Let it reach huggingface.co once, or set ANAMNESIS_EMBEDDER=none"
    return Check.failed("embedder", what, advice)


def _wiring(settings: Settings) -> Iterator[Check]:
    if not (changes := wiring.plan(settings, wiring.wired_remote(settings))):
        yield Check("editors", "note", "none was found")
    for change in changes:
        client, path, _ = change.target
        if change.problem:
            advice = "Mend it, then run `anamnesis wire`"
            yield Check.failed(client, f"{path}: {change.problem}", advice)
        elif change.after == change.before:
            yield Check(client, "ok", str(path))
        elif change.is_wired:
            yield Check.failed(client, f"{path} is out of date", "Run `anamnesis upgrade`")
        else:
            yield Check(client, "note", f"{path} is not wired. Run `anamnesis wire`")


def _proxy(address: str, is_required: bool) -> Check:
    try:
        if httpx.get(f"{address}/anamnesis/").headers.get("x-anamnesis-version"):
            return Check("proxy", "ok", f"{address} runs the plugin")
    except (httpx.HTTPError, httpx.InvalidURL):
        detail = f"nothing answers at {address}. Start `anamnesis serve`, or give --url"
        return Check("proxy", "failed" if is_required else "note", detail)
    advice = "Add anamnesis_proxy.plugin.handler to its callbacks"
    return Check.failed("proxy", f"{address} lacks the plugin", advice)


def _quoted(address: str, model: str, memory: Memory, word: str) -> Check:
    kept = memory.library.settings.home / "master.key"
    is_local = httpx.URL(address).host in ("127.0.0.1", "localhost", "::1")
    key = os.environ.get(KEY_VARIABLE) or os.environ.get("LITELLM_MASTER_KEY")
    key = key or (kept.read_text().strip() if is_local and kept.exists() else "none")
    headers = {"authorization": f"Bearer {key}", PROJECT_HEADER: memory.scope.project}
    question = {"role": "user", "content": "What is the validation cookie value? Quote it."}
    url, body = f"{address}/v1/chat/completions", {"model": model, "messages": [question]}
    try:
        response = httpx.post(url, json=body, headers=headers, timeout=MODEL_SECONDS)
    except httpx.HTTPError as error:
        return Check("model", "failed", f"{model} did not answer: {error}")
    if word in response.text:
        return Check("model", "ok", f"{model} quoted the probe")
    if not response.is_success:
        what = f"the proxy said {response.status_code} {response.text[:200]}"
        advice = f"Check the model's name, and set {KEY_VARIABLE} to the master key"
    elif response.headers.get("x-anamnesis-action") == "append":
        what, advice = f"{model} was sent the probe, but did not quote it", "Try another model"
    else:
        what = "the proxy did not add the probe"
        advice = "It needs this store, the master key, and mode on"
    return Check.failed("model", what, advice)
