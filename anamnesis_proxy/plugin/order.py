"""Our place among the callbacks.

We follow the guardrails, so that we see only masked text and no blocked request. We precede the
rate limiter where we can, so that it counts what is sent and not the raw history.
"""

import asyncio

import litellm
from litellm.integrations.custom_guardrail import CustomGuardrail

START_UP_SECONDS, POLL_SECONDS = 300, 0.02


def follow_guardrails(handler: object) -> None:
    callbacks = litellm.callbacks
    guardrails = [
        n for n, callback in enumerate(callbacks) if isinstance(callback, CustomGuardrail)
    ]
    if guardrails and handler in callbacks[: guardrails[-1]]:
        callbacks.remove(handler)
        callbacks.insert(guardrails[-1], handler)


async def settle(handler: object) -> None:
    """Guardrails register after us during start-up, and the rate limiter after them."""
    for _ in range(int(START_UP_SECONDS / POLL_SECONDS)):
        follow_guardrails(handler)
        if any("MaxParallelRequests" in type(callback).__name__ for callback in litellm.callbacks):
            return
        await asyncio.sleep(POLL_SECONDS)
