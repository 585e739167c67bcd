"""Asks a real small model for facts that lie far outside its window.

With the model in a local Ollama: uv run python -m benchmarks.model smollm2:360m
"""

import random
import re
import secrets
import sys
import tempfile
from pathlib import Path

import httpx

from anamnesis_proxy import Memory, Settings
from anamnesis_proxy.common import ollama
from anamnesis_proxy.serving.config import CALLBACK, save
from anamnesis_proxy.serving.gateway import running

from . import unrelated
from .reworded import PAIRS

WINDOW, REPLY = 2_048, 40
FACTS_PER_CONVERSATION, EXCHANGES = 10, 130
PROJECT = "stored"


def said(role, content):
    return {"role": role, "content": content}


def conversation(pairs, seed):
    """Talk of other systems, five windows long. The facts are told in its first quarter."""
    chance, others = random.Random(seed), [text for _, text in unrelated.facts(1_000)]
    exchanges = []
    for _ in range(EXCHANGES):
        texts = chance.sample(others, 3)
        subject = re.search(rf"\w+ (?:{'|'.join(unrelated.PARTS)})", texts[0])[0]
        exchanges.append((f"What should I know about the {subject}?", " ".join(texts)))
    for pair in pairs:
        told = (f"Something for your notes. {pair.fact}", "Noted, thank you.")
        exchanges.insert(chance.randrange(1, EXCHANGES // 4), told)
    return [m for ask, reply in exchanges for m in (said("user", ask), said("assistant", reply))]


def cases(pairs):
    """Each pair, with the history that it is asked after."""
    for first in range(0, len(pairs), FACTS_PER_CONVERSATION):
        group = pairs[first : first + FACTS_PER_CONVERSATION]
        history = conversation(group, seed=first)
        yield from ((pair, history) for pair in group)


def is_right(pair, answer):
    return bool(re.search(pair.answer, answer, re.IGNORECASE))


def report(client, model, name, messages_for, headers=None):
    right = 0
    for pair, history in cases(PAIRS):
        body = {"model": model, "messages": messages_for(pair, history)}
        body |= {"temperature": 0, "max_tokens": REPLY}
        response = client.post("/v1/chat/completions", json=body, headers=headers)
        right += is_right(
            pair, response.raise_for_status().json()["choices"][0]["message"]["content"]
        )
    print(f"{name}: {right} of {len(PAIRS)}", flush=True)


def late(pair, history):
    return [*history, said("user", pair.question)]


def alone(pair, history):
    return [said("user", f"{pair.fact}\n\n{pair.question}")]


def unprompted(pair, history):
    return [said("user", pair.question)]


def main(model, home):
    params = {"model": f"ollama_chat/{model}", "api_base": ollama.default_address()}
    names = ("ours", "bare")
    config = {
        "model_list": [
            {"model_name": n, "litellm_params": params | {"num_ctx": WINDOW}} for n in names
        ],
        "litellm_settings": {"callbacks": [CALLBACK]},
        "callback_settings": {"anamnesis": {"models": {"bare": {"mode": "off"}}}},
    }
    memory, key = Memory.open(Settings(home=home), project=PROJECT), f"sk-{secrets.token_hex(16)}"
    for pair in PAIRS:
        memory.remember(pair.key, pair.fact)
    environment = {"LITELLM_MASTER_KEY": key, "ANAMNESIS_HOME": str(home)}
    with (
        running(save(config, home), environment) as gateway,
        httpx.Client(
            base_url=gateway.url, headers={"authorization": f"Bearer {key}"}, timeout=300
        ) as client,
    ):
        report(client, "bare", "The fact alone in a short prompt", alone)
        report(client, "bare", "Ollama's own recency window", late)
        report(client, "ours", "With us", late)
        report(
            client, "ours", "With us, as stored facts", unprompted, {"x-anamnesis-project": PROJECT}
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
