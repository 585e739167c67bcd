"""Works out the settings of one request, from the layers that apply to it."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from pydantic import ValidationError

from ..common.log import Once
from .caller import Caller
from .places import PROJECT_HEADER
from .settings import ENV_PREFIX, Policy, Settings, SettingsError, describe, lowered

HEADERS = {"mode": "x-anamnesis-mode", "budget": "x-anamnesis-budget", "project": PROJECT_HEADER}
TEAM_METADATA = "team metadata"
TEAM_PREFIX = f"{ENV_PREFIX}TEAM_"
_TOGGLE = re.compile(rf"{TEAM_PREFIX}(.+)_({'|'.join(Policy.model_fields).upper()})")


class Layer(NamedTuple):
    origin: str
    policy: Policy
    is_callers: bool = False  # a key's metadata or a header, which the operator did not write


class Resolved(NamedTuple):
    policy: Policy
    origins: dict[str, str]
    ignored: list[str]  # what was wrong with the request's headers
    keeps_pins: bool = False  # only a header has switched the mode from on

    def described(self) -> dict[str, tuple[str, str]]:
        """Each setting's value, and where it came from. Pins are only counted."""
        values = vars(self.policy) | {"pins": len(self.policy.pins)}
        return {name: (str(values[name]), self.origins[name]) for name in Policy.model_fields}


class Policies:
    def __init__(self, settings: Settings, once: Once) -> None:
        self._settings = settings
        self._once = once
        self._own_origins = dict.fromkeys(Policy.model_fields, "default")
        for name in settings.model_fields_set:
            variable = ENV_PREFIX + name.upper()
            self._own_origins[name] = variable if os.environ.get(variable) else "YAML"
        self._toggles = _team_toggles(once)

    def resolve(self, caller: Caller, *models: str, headers: Mapping[str, str] = {}) -> Resolved:
        asked, ignored = _from_headers(headers)
        layers = [*self._layers(caller, models), *([Layer("header", asked, True)] if asked else [])]
        locked, pins = self._settings.locked, self._settings.pins
        for origin, layer, _ in (layer for layer in layers if not layer.is_callers):
            if "locked" in layer.model_fields_set:  # a team's admin may lock more, but not less
                locked = (*locked, *layer.locked) if origin == TEAM_METADATA else layer.locked
            pins = layer.pins if "pins" in layer.model_fields_set else pins

        policy: Policy = self._settings
        origins, was_on, added = self._own_origins, False, tuple[str, ...]()
        for origin, layer, is_callers in layers:
            names = layer.model_fields_set - ({*locked, "locked"} if is_callers else set())
            added += layer.pins if is_callers and "pins" in names else ()
            was_on = policy.mode == "on"
            values = {name: getattr(layer, name) for name in names}
            policy = policy.model_copy(update=values | {"pins": (*pins, *added), "locked": locked})
            origins = origins | dict.fromkeys(names, origin)
        refused = sorted(asked.model_fields_set.intersection(locked)) if asked else []
        ignored += (f"{HEADERS[name]}: the operator has locked {name}" for name in refused)
        return Resolved(policy, origins, ignored, was_on and origins["mode"] == "header")

    def _layers(self, caller: Caller, models: tuple[str, ...]) -> Iterator[Layer]:
        """What lies over the process's own settings, weakest first."""
        for pattern, layer in self._settings.models.items():
            if any(fnmatchcase(model.lower(), pattern.lower()) for model in models):
                yield Layer(f"models.{pattern}", layer)
        names = [name for name in (caller.team_alias, caller.team) if name and caller.team]
        for entry in filter(None, map(self._teams_entry, names)):
            yield Layer(f"teams.{entry}", self._settings.teams[entry])
        for origin, values in zip((TEAM_METADATA, "key metadata"), caller.metadata, strict=False):
            if values is not None:
                layer = self._checked(values, f" in the {origin} of {caller.owner}")
                yield Layer(origin, layer, is_callers=origin != TEAM_METADATA)
        for name in map(team_name, names):
            if name in self._toggles:
                yield Layer(f"{TEAM_PREFIX}{name}_*", self._toggles[name])

    def _teams_entry(self, name: str) -> str | None:
        """Letter case aside, an entry is for the team of exactly its name."""
        if name in (teams := self._settings.teams):
            return name
        for entry in (entry for entry in teams if team_name(entry) == team_name(name)):
            if entry.casefold() == name.casefold():
                return entry
            self._once.warn((entry, name), "teams.%s does not apply to the team %r.", entry, name)
        return None

    def _checked(self, values: object, where: str) -> Policy:
        """The good values. A wrong one is logged, and costs that caller that setting alone."""
        try:
            return Policy.model_validate(values)
        except ValidationError as error:
            problem = describe(error, where)
            self._once.warn(problem, "%s. It is ignored.", problem)
            if not isinstance(values, dict):
                return Policy()
            wrong = {detail["loc"][0] for detail in error.errors()}
            good = {name: value for name, value in lowered(values).items() if name not in wrong}
            return Policy.model_validate(good)


def _from_headers(headers: Mapping[str, str]) -> tuple[Policy | None, list[str]]:
    """What they set, and what is wrong with the others."""
    given = {name: value for name in HEADERS if (value := headers.get(HEADERS[name], "").strip())}
    try:
        return Policy.model_validate(given) if given else None, []
    except ValidationError as error:
        wrong = {str(problem["loc"][0]): problem["msg"] for problem in error.errors()}
        good = {name: value for name, value in given.items() if name not in wrong}
        return Policy.model_validate(good), [f"{HEADERS[name]}: {wrong[name]}" for name in wrong]


def team_name(name: str) -> str:
    return re.sub(r"[\W_]", "_", name.upper())


def _team_toggles(once: Once) -> dict[str, Policy]:
    values: dict[str, dict[str, str]] = {}
    for variable, value in os.environ.items():
        name = variable.upper()
        if not name.startswith(ENV_PREFIX) or not value:
            continue
        if toggle := _TOGGLE.fullmatch(name):
            values.setdefault(toggle[1], {})[toggle[2].lower()] = value
        elif name.removeprefix(ENV_PREFIX).lower() not in Settings.model_fields:
            once.warn(name, "%s is not a setting, and is ignored.", variable)
    toggles = {}
    for team, settings in values.items():
        try:
            toggles[team] = Policy.model_validate(settings)
        except ValidationError as error:
            raise SettingsError(describe(error, f" in {TEAM_PREFIX}{team}_*")) from None
    return toggles
