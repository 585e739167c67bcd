"""The hooks that LiteLLM calls. They must stay in this class's own body, or it skips them."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from litellm.integrations.custom_logger import CustomLogger
from msgspec.structs import asdict, replace

from ..caller import Caller
from ..core.formats.message import Json
from ..core.formats.request import offers_provider_tools
from ..core.policy.prices import Usage
from ..engine.rewriter import Rewriter
from ..memory.rules import storable
from ..reports.records import Record
from ..settings import PROJECT_HEADER, Settings
from . import order, routes
from .identity import caller_of
from .profiles import Model, Models
from .recorder import Recorder

METADATA_KEYS = {
    "acompletion": "metadata",
    "completion": "metadata",
    "anthropic_messages": "litellm_metadata",
    "aresponses": "litellm_metadata",
}
PASSTHROUGH, PASSTHROUGH_ROUTE = "pass_through_endpoint", "/anthropic/v1/messages"
LONGEST_ALIAS = 200
THREADS, SWITCH_SECONDS = 16, 0.0003


@dataclass(slots=True)
class Handled:
    """A request, as it was rewritten for the model that is being tried."""

    received: Json
    caller: Caller
    call_type: str
    alias: str
    model: Model
    record: Record
    history: Json  # what we changed in the body


_handled: ContextVar[Handled | None] = ContextVar("anamnesis_handled", default=None)


class AnamnesisLiteLLMHandler(CustomLogger):  # type: ignore[misc]
    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.rewriter = Rewriter(settings)
        self._once = self.rewriter.once
        self._models = Models(self._once)
        self._recorder = Recorder(self.rewriter.chores, self.rewriter.settings)
        routes.install(self.rewriter.settings, self.rewriter.policies, self._recorder)
        self._threads = ThreadPoolExecutor(THREADS, "anamnesis")
        # Whenever the event loop wants the GIL back from one of these threads, it waits this long.
        sys.setswitchinterval(min(sys.getswitchinterval(), SWITCH_SECONDS))
        self._threads.submit(self.rewriter.ready, 0)
        with suppress(RuntimeError):  # outside a proxy there is no loop, and no order to settle
            self._settling = asyncio.get_running_loop().create_task(order.settle(self))

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: object, data: Json, call_type: str
    ) -> Json | None:
        route = user_api_key_dict.request_route or ""
        routed = call_type in METADATA_KEYS
        if not routed and not (call_type == PASSTHROUGH and route.endswith(PASSTHROUGH_ROUTE)):
            return None
        try:
            order.follow_guardrails(self)  # one may have been added since start-up
            handled = await self._handle(data.copy(), caller_of(user_api_key_dict), call_type)
            _handled.set(handled)
            self._recorder.add(handled.record)
            data.update(handled.history)
        except Exception as error:
            self._once.failure(error, "the request was passed on unchanged")
        return data

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: Any) -> Json | None:
        """Fit the request again if the gateway has fallen back to another model."""
        handled = _handled.get()
        # A translated route comes here a second time, in another format.
        if not handled or getattr(call_type, "value", None) != handled.call_type:
            return None
        try:
            alias = (kwargs.get(METADATA_KEYS[handled.call_type]) or {}).get("model_group")
            if alias and alias != handled.alias:
                received = handled.received | {"model": alias}
                again = await self._handle(received, handled.caller, handled.call_type)
                again.record.report.request_id = handled.record.report.request_id
                handled.alias, handled.model, handled.record = alias, again.model, again.record
                handled.history = {key: received[key] for key in handled.history} | again.history
            is_fallback = handled.alias != handled.received.get("model")
            return kwargs | handled.history if is_fallback else None
        except Exception as error:
            self._once.failure(error, "a fallback got the body that was made for the first model")
            return None

    async def async_post_call_response_headers_hook(
        self,
        data: Json,
        user_api_key_dict: object,
        response: object,
        request_headers: object = None,
        litellm_call_info: object = None,
    ) -> dict[str, str] | None:
        if not (handled := _handled.get()):
            return None
        report = handled.record.report
        return {
            "x-anamnesis-tokens-in": str(report.tokens_in),
            "x-anamnesis-tokens-out": str(report.tokens_out),
            "x-anamnesis-action": report.action,
            "x-anamnesis-request-id": report.request_id,
            "x-anamnesis-tiers": ", ".join(f"{t}={n}" for t, n in asdict(report.tiers).items()),
        }

    async def async_log_success_event(
        self, kwargs: Json, response_obj: object, start_time: object, end_time: object
    ) -> None:
        logged = kwargs.get("standard_logging_object") or {}
        if not (handled := _handled.get()) or logged.get("cache_hit"):
            return
        model, report, (usage, is_long) = handled.model, handled.record.report, _usage(logged)
        deployment, may_fetch = (
            logged.get("model_id") or "",
            offers_provider_tools(handled.received),
        )
        if usage.total:
            self._models.observe(model, report.counted, usage.total, may_fetch)
            model.cache_watch.observe(report, usage, model.prices(report, deployment))
        answered = replace(
            handled.record,
            answered=True,
            usage=usage if usage.total else None,
            prices=model.prices(report, deployment, is_long),
            spend=float(logged.get("response_cost") or 0),
        )
        self._recorder.add(answered)

    async def _handle(self, data: Json, caller: Caller, call_type: str) -> Handled:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self._rewrite, data, caller, call_type)

    def _rewrite(self, data: Json, caller: Caller, call_type: str) -> Handled:
        started, routed = time.perf_counter(), call_type in METADATA_KEYS
        alias = str(data.get("model"))
        model = self._models.find(alias, caller.team, routed)
        # On passthrough, LiteLLM gives us no headers, and a client could forge their place.
        project = _headers(data).get(PROJECT_HEADER) if routed else None
        policies = self.rewriter.policies
        settings = policies.resolve(caller, alias, *model.real_names, project_header=project)
        policy, profile = settings.policy, model.profile(data)
        body, report = self.rewriter.rewrite(data, caller, profile=profile, policy=policy)
        if report.history and not (profile.window or policy.window):
            self._once.warn(
                ("window", model.name),
                "The window of %s is unknown, so no request is cut to fit it. Set `window` for it"
                " under callback_settings.anamnesis.models, or its model_info.max_input_tokens.",
                model.name,
            )
        record = Record(
            report,
            sent_at=time.time(),
            model=storable(alias)[:LONGEST_ALIAS],
            prices=model.prices(report),
            seconds=time.perf_counter() - started,
            settings=settings.described(),
            owner=caller.owner,
            user=caller.user,
            key=caller.key,
            answered=False,
        )
        changed = {key: value for key, value in body.items() if value is not data[key]}
        return Handled(data, caller, call_type, alias, model, record, changed)


def _usage(logged: Json) -> tuple[Usage, bool | None]:
    """The input tokens, and whether those written to the cache are kept long, if that is said."""
    usage = (logged.get("metadata") or {}).get("usage_object") or {}
    details = usage.get("prompt_tokens_details") or {}
    written = details.get("cache_creation_tokens") or details.get("cache_write_tokens") or 0
    long = (details.get("cache_creation_token_details") or {}).get("ephemeral_1h_input_tokens")
    is_long = None if long is None or not written else 2 * long > written
    return Usage(
        logged.get("prompt_tokens") or 0, details.get("cached_tokens") or 0, written
    ), is_long


def _headers(data: Json) -> dict[str, str]:
    return (data.get("proxy_server_request") or {}).get("headers") or {}
