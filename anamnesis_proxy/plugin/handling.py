"""Takes one of the gateway's calls through the rewriter, and learns from its answer."""

import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..config.places import RUN_HEADER
from ..core.formats.message import Json
from ..core.formats.request import offers_provider_tools
from ..core.policy.prices import Usage
from ..engine.host import Host
from ..engine.report import Report
from ..engine.rewriter import Rewriter
from ..memory.entries.rules import storable
from ..reports.records import Record
from .calls import Call
from .profiles import Model, Models

LONGEST_NAME = 200


@dataclass(slots=True)
class Handled:
    """A call, as it was rewritten for the model that is being tried."""

    call: Call
    alias: str
    model: Model
    record: Record
    history: Json  # what we changed in the body
    ignored: list[str]  # what was wrong with its headers
    host: Host = field(default_factory=Host)

    def follow(self, fallback: "Handled") -> None:
        """It stays one request, with one id."""
        fallback.record.report.request_id = self.record.report.request_id
        self.alias, self.model, self.record = fallback.alias, fallback.model, fallback.record
        self.history = {key: self.call.received[key] for key in self.history} | fallback.history


class Handling:
    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter, self._once = rewriter, rewriter.once
        self._models = Models(rewriter.once)

    def rewrite(self, call: Call, host: Host) -> Handled:
        started, data, caller = time.perf_counter(), call.received, call.caller
        model = self._models.find(call.alias, caller.team, call.is_routed)
        settings = self._rewriter.policies.resolve(
            caller, call.alias, *model.real_names, headers=call.headers
        )
        body, report = data, Report(cause=call.unread)
        if not call.unread:
            policy, profile = settings.policy, model.profile(data)
            host = host._replace(keeps_pins=settings.keeps_pins)
            body, report = self._rewriter.rewrite(
                data, caller, profile=profile, policy=policy, host=host
            )
            if report.history and not (profile.window or policy.window):
                self._once.warn(
                    ("window", model.name),
                    "The window of %s is unknown, so no request is cut to fit it. Set `window` for"
                    " it under callback_settings.anamnesis.models, or its"
                    " model_info.max_input_tokens.",
                    model.name,
                )
        record = Record(
            report,
            sent_at=time.time(),
            model=storable(call.alias)[:LONGEST_NAME],
            prices=model.prices(report),
            seconds=time.perf_counter() - started,
            settings=settings.described(),
            owner=caller.owner,
            user=caller.user,
            key=caller.key,
            call_id=storable(call.id)[:LONGEST_NAME],
            run=storable(call.headers.get(RUN_HEADER, ""))[:LONGEST_NAME],
            answered=False,
        )
        changed = {key: value for key, value in body.items() if value is not data[key]}
        return Handled(call, call.alias, model, record, changed, settings.ignored)

    def answered(self, handled: Handled, logged: Json) -> Record:
        model, report, (usage, is_long) = handled.model, handled.record.report, _usage(logged)
        deployment = logged.get("model_id") or ""
        if usage.total and report.action != "passed":
            may_fetch = offers_provider_tools(handled.call.received)
            self._models.observe(model, report.counted, usage.total, may_fetch)
            model.cache_watch.observe(report, usage, model.prices(report, deployment))
        return replace(
            handled.record,
            answered=True,
            usage=usage if usage.total else None,
            prices=model.prices(report, deployment, is_long),
            spend=float(logged.get("response_cost") or 0),
        )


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
