"""`anamnesis demo`: a long conversation, a small budget, and a fact from its first turn."""

import random
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from rich.console import Console
from rich.table import Table

from ..common.errors import UserError
from ..core.formats.message import Json
from .config import save, stand_in_config
from .gateway import SHIPPED_PRICES, running
from .launch import STAND_IN

BUDGET, TURNS, SHOWN_EVERY = 6_000, 60, 12
FACT = "The staging database listens on port 6543."
QUESTION = "Remind me, which port did I give for the staging database?"
PARTS = ("billing", "search", "upload", "invoice", "session", "report", "mailer", "export")
VERBS = ("load", "check", "merge", "render", "queue", "expire", "retry", "parse")
TIERS = ("fixed", "recent", "excerpts", "warm", "recalled", "cold")
LEGEND = "Tokens by tier. Recent turns and excerpts are Active; Cold ones are not sent."


def play() -> None:
    console, key = Console(highlight=False), f"sk-{secrets.token_urlsafe(24)}"
    console.print(f"Turn 1 says: [bold]{FACT}[/]\nStarting a LiteLLM proxy, budget {BUDGET:,}…")
    table = Table("Turn", "Action", "In", "Out", *map(str.title, TIERS), box=None, pad_edge=False)
    with TemporaryDirectory() as folder:
        config = stand_in_config() | {"callback_settings": {"anamnesis": {"budget": BUDGET}}}
        environment = {"LITELLM_MASTER_KEY": key, "ANAMNESIS_HOME": folder}
        with (
            Path(folder, "log").open("wb") as log,
            running(save(config, Path(folder)), environment | SHIPPED_PRICES, log=log) as gateway,
            httpx.Client(
                base_url=gateway.url,
                headers={"authorization": f"Bearer {key}"},
                timeout=60,
                trust_env=False,
            ) as client,
        ):
            for turn, messages in enumerate(requests(), 1):
                body = {"model": STAND_IN, "messages": messages}
                response = client.post("/v1/chat/completions", json=body).raise_for_status()
                if turn % SHOWN_EVERY == 1 or response.headers["x-anamnesis-action"] == "cut":
                    table.add_row(str(turn), *_row(response.headers))
    answer = response.json()["choices"][0]["message"]["content"]
    console.print(f"\n{LEGEND}", table, sep="\n")
    console.print(f"\nTurn {turn} asks: [bold]{QUESTION}[/]")
    print(answer)
    if FACT not in answer:
        raise UserError("The fact from the first turn did not reach the model.")


def requests() -> list[list[Json]]:
    """Each request of a made-up coding session."""
    chance = random.Random(0)
    messages: list[Json] = [
        {"role": "system", "content": "You are a careful coding assistant."},
        {"role": "user", "content": f"Hello! Some background before we start.\n{FACT}"},
    ]
    sent = [messages.copy()]
    messages.append({"role": "assistant", "content": "Noted."})
    for turn in range(2, TURNS + 1):
        path = f"src/{chance.choice(PARTS)}/{chance.choice(VERBS)}_{turn}.py"
        read = {"name": "read_file", "arguments": f'{{"path": "{path}"}}'}
        call = {"id": f"call_{turn}", "type": "function", "function": read}
        messages += [
            {"role": "user", "content": f"Please review {path}."},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": _source_file(chance)},
        ]
        sent.append(messages.copy())
        messages.append({"role": "assistant", "content": f"I found no fault in {path}."})
    return [*sent, [*messages, {"role": "user", "content": QUESTION}]]


def _source_file(chance: random.Random) -> str:
    names = [f"{chance.choice(VERBS)}_{chance.choice(PARTS)}" for _ in range(24)]
    return "\n".join(
        f"def {name}(item):\n    return {chance.choice(names)}(item, {chance.randrange(100)})\n"
        for name in names
    )


def _row(headers: httpx.Headers) -> list[str]:
    tiers = dict(pair.split("=") for pair in headers["x-anamnesis-tiers"].split(", "))
    sizes = [headers["x-anamnesis-tokens-in"], headers["x-anamnesis-tokens-out"]]
    sizes += [tiers[name] for name in TIERS]
    return [headers["x-anamnesis-action"], *(f"{int(size):,}" for size in sizes)]
