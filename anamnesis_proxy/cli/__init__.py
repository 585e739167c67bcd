"""The `anamnesis` command. Each command imports what it needs when it runs, to start quickly."""

import logging
import sys

from ..common.errors import UserError


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:  # a usage error would exit 2
        from ..editors.hook_command import run

        run(sys.argv[2:])
    from .app import app

    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # our own error names the cause

    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"anamnesis: {error}")


def mcp_main() -> None:
    sys.argv.insert(1, "mcp")
    main()
