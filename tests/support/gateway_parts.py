"""What the tests' gateway loads beside the plugin: its keys, a guardrail and a spend recorder."""

import json
import os
from pathlib import Path

from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy._types import ProxyException, UserAPIKeyAuth


async def authenticate(request, api_key):
    """A key is "sk-test-" and the hex of its own fields, so that a test can make any caller."""
    if not api_key or not api_key.startswith("sk-test-"):
        raise ProxyException("Unknown key", "auth_error", "api_key", 401)
    fields = json.loads(bytes.fromhex(api_key.removeprefix("sk-test-")))
    return UserAPIKeyAuth(**{"api_key": api_key} | fields)


class Masking(CustomGuardrail):
    async def async_pre_call_hook(self, user_api_key_dict, cache, data, call_type):
        for message in data.get("messages") if call_type == "acompletion" else []:
            if isinstance(message, dict) and isinstance(message.get("content"), str):
                if "top secret" in message["content"]:
                    raise ValueError("Refused by the guardrail.")
                message["content"] = message["content"].replace("hunter2", "[masked]")
        return data


class Recorder(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        params = kwargs["litellm_params"]
        metadata = (params.get("metadata") or {}) | (params.get("litellm_metadata") or {})
        with Path(os.environ["SAVINGS_FILE"]).open("a") as file:
            print(json.dumps(metadata.get("compression_savings")), file=file)
        with Path(os.environ["SAVINGS_FILE"]).with_name("logged").open("a") as file:
            print(kwargs["standard_logging_object"]["metadata"]["spend_logs_metadata"], file=file)


recorder = Recorder()
