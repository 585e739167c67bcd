"""The settings, and the checks that stop start-up on a wrong one."""

import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from ..common.errors import UserError
from .places import PROJECT_ID, usual_home

SECTION, ENV_PREFIX = "anamnesis", "ANAMNESIS_"


class SettingsError(UserError, ValueError):
    """A setting has a wrong name or value."""


def _mode(value: object) -> object:
    if isinstance(value, bool):  # YAML reads a bare on or off as true or false
        return "on" if value else "off"
    return value.strip().lower() if isinstance(value, str) else value


def _optional(value: object) -> object:
    is_none = isinstance(value, str) and value.strip().lower() in ("", "none", "null")
    return None if is_none else value


def _texts(value: object) -> object:
    """An environment variable holds a JSON list, or one item."""
    if not isinstance(value, str):
        return value
    return from_json(value) if value.lstrip().startswith('["') or value == "[]" else [value]


def _setting_names(names: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for given in names for name in given.split(","))
    if unknown := set(names) - Policy.model_fields.keys():
        raise ValueError(f"{min(unknown)!r} is not a setting that a key could change")
    return names


def _postgres(url: SecretStr | None) -> SecretStr | None:
    if url and not url.get_secret_value().startswith(("postgresql://", "postgres://")):
        raise ValueError("it must start with postgresql://; for SQLite, set `home` instead")
    return url


Tokens = Annotated[Annotated[int, Field(ge=256)] | None, BeforeValidator(_optional)]
Texts = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_texts)]


class Policy(BaseModel):
    """The settings that may differ by model, team and key."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    mode: Annotated[Literal["on", "shadow", "off"], BeforeValidator(_mode)] = "on"
    budget: Tokens = None
    window: Tokens = None
    holdout: Annotated[float, Field(ge=0, le=1)] = 0
    client_compacts_at: Tokens = None
    facts: bool = True
    lessons: bool = True
    capture: bool = False
    pins: Texts = ()
    protected_tools: Texts = ()
    locked: Annotated[Texts, AfterValidator(_setting_names)] = ("capture",)
    project: Annotated[str, Field(pattern=f"^(?:{PROJECT_ID.pattern})?$")] = ""

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, values: object) -> object:
        return lowered(values) if isinstance(values, Mapping) else values


class Settings(Policy, BaseSettings):
    """Arguments outrank `ANAMNESIS_<NAME>` variables, which outrank the defaults."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    embedder: str = "static"
    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=usual_home)
    database_url: Annotated[
        SecretStr | None, BeforeValidator(_optional), AfterValidator(_postgres)
    ] = None
    retention_days: Annotated[float, Field(gt=0)] = 30
    models: dict[str, Policy] = {}
    teams: dict[str, Policy] = {}

    @classmethod
    def from_gateway(cls, callback_settings: Mapping[str, Any] | None) -> Self:
        """A misspelt section would be passed over, and with it a `mode` of shadow."""
        sections = lowered(callback_settings or {})
        if alike := get_close_matches(SECTION, sections.keys() - {SECTION}, cutoff=0.7):
            raise SettingsError(f"callback_settings.{alike[0]} must be named {SECTION}")
        return cls.from_config(sections.get(SECTION))

    @classmethod
    def from_config(cls, section: Mapping[str, Any] | None = None) -> Self:
        """From `callback_settings.anamnesis` of a gateway's YAML, which variables outrank."""
        if not isinstance(section, Mapping | None):
            raise SettingsError("callback_settings.anamnesis must be a mapping of settings")
        try:
            return cls(**lowered(section or {}) | EnvSettingsSource(cls)())
        except ValidationError as error:
            raise SettingsError(describe(error)) from None


def lowered(values: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name).lower(): value for name, value in values.items()}


def describe(error: ValidationError, where: str = "") -> str:
    problems = []
    for problem in error.errors():
        name = ".".join(map(str, problem["loc"])) or "the value"
        if problem["type"] == "extra_forbidden":
            problems.append(f"{name} is not a setting that can stand there")
        elif not where and (variable := ENV_PREFIX + name.upper()) in os.environ:
            problems.append(f"{name} (from {variable}): {problem['msg']}")
        else:
            problems.append(f"{name}: {problem['msg']}")
    return f"Wrong anamnesis setting{where}: {'; '.join(problems)}"
