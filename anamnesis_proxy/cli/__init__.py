"""The `anamnesis` command. Each command imports what it needs when it runs, to start quickly."""

import sys

import typer

from ..errors import UserError
from . import facts, lessons, project, proxy

app = typer.Typer(
    help="Working memory for every LLM client behind a LiteLLM proxy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so users' text
)
for group in (proxy, facts, lessons, project):
    app.add_typer(group.app)


def main() -> None:
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"anamnesis: {error}")
