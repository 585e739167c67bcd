"""The caller of one of our routes, after LiteLLM's own check of the key."""

from typing import Annotated, Any

from fastapi import Depends
from litellm.proxy.auth.user_api_key_auth import user_api_key_auth

from ..config.caller import Caller
from .identity import caller_of


def _caller(auth: Annotated[Any, Depends(user_api_key_auth)]) -> Caller:
    return caller_of(auth)


Authenticated = Annotated[Caller, Depends(_caller)]
