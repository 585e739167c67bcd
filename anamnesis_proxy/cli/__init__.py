"""The `anamnesis` command. Each command imports what it needs when it runs, to start quickly."""

import gc
import logging
import sys

from ..common.errors import UserError


def main() -> None:
    gc.set_threshold(200_000)  # a command makes few cycles, so they are seldom looked for
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:  # a usage error would exit 2
        from ..editors.hook_command import run

        run(sys.argv[2:])
    try:
        if sys.argv[1:2] == ["wrap"] and not "".join(sys.argv[2:3] or "-").startswith("-"):
            from ..serving.wrap import wrap  # without the rest, it starts sooner

            sys.exit(wrap(sys.argv[2], sys.argv[3:]))
        from .app import app

        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # our own error names the cause
        app(prog_name="anamnesis")
    except (UserError, OSError) as error:
        sys.exit(f"anamnesis: {error}")


def mcp_main() -> None:
    sys.argv.insert(1, "mcp")
    main()
