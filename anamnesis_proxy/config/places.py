"""Where our data lies, and how a request names its project. It imports little."""

import os
import re
from pathlib import Path

PROJECT_HEADER, RUN_HEADER = "x-anamnesis-project", "x-anamnesis-run"
PROJECT_ID = re.compile(r"[\w.-]{1,96}", re.ASCII)
WORKTREE = ".worktree."  # joins a project's id and a worktree's name
PREFIX = re.compile(r"/anamnesis(?:/run/(\w{1,32}))?(?:/project/([\w.-]{1,96}))?(?=/)", re.ASCII)
"""Before any of the gateway's routes, it stands for the headers, which not every client can set."""


def home() -> Path:
    return Path(os.environ.get("ANAMNESIS_HOME") or usual_home()).expanduser()


def usual_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("anamnesis")


def run_prefix(run: str, project: str) -> str:
    return f"/anamnesis/run/{run}" + f"/project/{project}" * bool(project)
