"""Puts what we add from memory through the request's own guardrails, which ran before us."""

import asyncio
import threading
from typing import Any

import litellm
from cachetools import TLRUCache
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.types.guardrails import GuardrailEventHooks

from ..common.log import Once
from ..core.formats.message import Json
from ..memory.retrieval.request_memory import Screen
from .gateway import server

CACHED_CHARS = 16 << 20
PASSED_SECONDS, REFUSED_SECONDS = 300, 5  # a refusal may be a failure, which passes
TIMEOUT_SECONDS = 10
LOGGED = ("standard_logging_guardrail_information", "applied_guardrails")


class Guardrails:
    def __init__(self, once: Once) -> None:
        self._verdicts: TLRUCache[tuple[object, ...], str] = TLRUCache(
            CACHED_CHARS,
            lambda _, text, now: now + (PASSED_SECONDS if text else REFUSED_SECONDS),
            getsizeof=lambda text: 2 * len(text) + 500,
        )
        self._lock, self._once = threading.Lock(), once

    def screen_for(self, auth: Any, data: Json) -> Screen | None:
        """Call it on the event loop, and what it returns on another thread."""
        guardrails = [c for c in litellm.callbacks if isinstance(c, CustomGuardrail)]
        if not guardrails or not server():
            return None
        loop = asyncio.get_running_loop()

        def screen(text: str) -> str | None:
            event = GuardrailEventHooks.pre_call
            chosen = tuple(
                g.guardrail_name for g in guardrails if g.should_run_guardrail(data, event)
            )
            key = (auth.api_key, chosen, text)
            with self._lock:
                passed = self._verdicts.get(key)
            if passed is None:
                work = asyncio.run_coroutine_threadsafe(_passed(auth, data, text), loop)
                verdict = work.result()
                if not verdict:
                    said = "The guardrails %s refused some memory, or failed. It was left out."
                    self._once.warn(("guardrails", chosen), said, ", ".join(map(str, chosen)))
                with self._lock:
                    self._verdicts[key] = passed = verdict
            return passed or None

        return screen


async def _passed(auth: Any, data: Json, text: str) -> str:
    """The text as a user's message would leave the guardrails. Empty if they refuse it, or fail."""
    metadata = (data.get("metadata") or {}) | (data.get("litellm_metadata") or {})
    own = {
        name: value.copy() if isinstance(value, dict | list) else value
        for name, value in metadata.items()
        if name not in LOGGED
    }
    probe: Json = {
        name: data[name] for name in ("model", "guardrails", "litellm_call_id") if name in data
    }
    probe |= {"messages": [{"role": "user", "content": text}], "metadata": own}
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            hook = server().proxy_logging_obj.pre_call_hook
            checked = await hook(auth, probe, "acompletion", guardrails_only=True)
        passed = checked["messages"][-1]["content"]
    except Exception:  # each guardrail refuses in its own way
        return ""
    is_rerouted = checked.get("model") != data.get("model") or "mock_response" in checked
    return passed if isinstance(passed, str) and not is_rerouted else ""
