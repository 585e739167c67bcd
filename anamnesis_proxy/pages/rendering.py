"""Renders the pages. They load nothing from outside, and all text in them is escaped."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..common.words import counted
from ..reports import figures


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


def link(*path: object, **query: object) -> str:
    """An address within the dashboard."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return "#/" + "/".join(quote(str(step), safe="") for step in path) + f"?{given}" * bool(given)


def _content_policy(script: str) -> str:
    """Only our own script runs, whatever a fact or a message holds."""
    digest = base64.b64encode(hashlib.sha256(_asset(script).encode()).digest()).decode()
    scripts = f"script-src 'sha256-{digest}'"
    return f"default-src 'none'; {scripts}; style-src 'unsafe-inline'; connect-src 'self'"


def _asset(name: str) -> str:
    return Markup((files(__package__) / "templates" / name).read_text("utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, content_policy=_content_policy, link=link)
    environment.filters.update(dollars=figures.dollars, short=figures.short, counted=counted)
    environment.filters["zipped"] = lambda names: [(name, name) for name in names]
    environment.filters["number"] = "{:,}".format
    environment.filters["when"] = lambda at: f"{datetime.fromtimestamp(at, UTC):%d %b %Y, %H:%M}"
    return environment
