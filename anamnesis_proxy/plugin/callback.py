"""The hooks that LiteLLM calls. They must stay in this class's own body, or it skips them."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

from litellm.integrations.custom_logger import CustomLogger
from msgspec.structs import asdict

from ..caller import Caller
from ..core.formats.message import Json
from ..core.formats.request import offers_provider_tools
from ..engine.report import Report
from ..engine.rewriter import Rewriter
from ..memory.rules import storable
from ..reports.prices import Usage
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


class Handled(NamedTuple):
    record: Record
    model: Model
    may_fetch: bool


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
            body, handled = await asyncio.get_running_loop().run_in_executor(
                self._threads, self._rewrite, data, caller_of(user_api_key_dict), routed
            )
            _handled.set(handled)
            data.update(body)
            if routed and isinstance(metadata := data.get(METADATA_KEYS[call_type]), dict):
                _note_savings(metadata, handled.record.report)
        except Exception as error:
            self._once.failure(error, "the request was passed on unchanged")
        return data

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
        if (handled := _handled.get()) and not logged.get("cache_hit"):
            usage = _usage(logged)
            record, model, may_fetch = handled
            self._models.observe(model, record.report.counted, usage.total, may_fetch)
            self._recorder.answered(record, usage)

    def _rewrite(self, data: Json, caller: Caller, routed: bool) -> tuple[Json, Handled]:
        started = time.perf_counter()
        alias = str(data.get("model"))
        model = self._models.find(alias, caller.team, routed)
        # On passthrough, LiteLLM gives us no headers, and a client could forge their place.
        project = _headers(data).get(PROJECT_HEADER) if routed else None
        policies = self.rewriter.policies
        settings = policies.resolve(caller, alias, *model.real_names, project_header=project)
        policy, profile = settings.policy, model.profile(data)
        body, report = self.rewriter.rewrite(data, caller, profile=profile, policy=policy)
        if report.limit and not (profile.window or policy.window):
            self._once.warn(
                ("window", model.name),
                "The window of %s is unknown, so only the budget limits it: up to %d tokens, of"
                " which the system prompt and tools take %d. Set `window` for it under"
                " callback_settings.anamnesis.models, or its model_info.max_input_tokens.",
                *(model.name, report.limit, report.tiers.fixed),
            )
        record = Record(
            report,
            sent_at=time.time(),
            model=storable(alias)[:LONGEST_ALIAS],
            prices=model.prices,
            seconds=time.perf_counter() - started,
            settings=settings.described(),
            owner=caller.owner,
            user=caller.user,
            key=caller.key,
        )
        self._recorder.sent(record)
        return body, Handled(record, model, offers_provider_tools(data))


def _usage(logged: Json) -> Usage:
    usage = (logged.get("metadata") or {}).get("usage_object") or {}
    details = usage.get("prompt_tokens_details") or {}
    return Usage(
        total=logged.get("prompt_tokens") or 0,
        cached=details.get("cached_tokens") or 0,
        written=details.get("cache_creation_tokens") or 0,
    )


def _headers(data: Json) -> dict[str, str]:
    return (data.get("proxy_server_request") or {}).get("headers") or {}


def _note_savings(metadata: Json, report: Report) -> None:
    metadata.pop("compression_savings", None)  # a client can send this key too
    if report.action != "shadow" and report.tokens_out < report.tokens_in:
        metadata["compression_savings"] = {
            "tokens_before": report.tokens_in,
            "tokens_after": report.tokens_out,
            "tokens_saved": report.tokens_in - report.tokens_out,
            "source": "anamnesis",
        }
