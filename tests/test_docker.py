"""Without a Docker engine: the image's own commands, in a clean environment."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from anamnesis_proxy.serving.gateway import free_port

from .support.proxy import eventually

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()


def instructions(pattern):
    return re.findall(rf"^{pattern} (.*)", DOCKERFILE, re.MULTILINE)


@pytest.mark.skipif(not os.environ.get("CI"), reason="it installs everything anew; set CI=true")
def test_the_images_commands_install_start_and_pass_the_health_check(tmp_path):
    for *sources, target in map(str.split, instructions("COPY")):
        folder = Path(target.replace("$APP", str(tmp_path)))
        folder.mkdir(parents=True, exist_ok=True)
        for source in (ROOT / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, folder, dirs_exist_ok=True)
            else:
                shutil.copy(source, folder)
    python = Path(sys.base_prefix) / "bin"
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"} | {
        "APP": str(tmp_path),
        "PATH": f"{tmp_path}/venv/bin:{python}:/usr/bin:/bin",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "ANAMNESIS_HOME": str(tmp_path / "data"),
        "HOST": "127.0.0.1",
        "PORT": str(free_port()),
    }
    options = {"shell": True, "env": environment, "cwd": tmp_path}
    for command in instructions("RUN"):
        if not command.startswith("useradd"):
            subprocess.run(command, check=True, **options)
    assert list((tmp_path / "cache").glob("anamnesis/word-vectors-*.npz"))

    (health,) = instructions(r"HEALTHCHECK \S+ CMD")
    with subprocess.Popen(instructions("CMD")[0], **options) as server:
        try:
            assert eventually(
                lambda: subprocess.run(health, capture_output=True, **options).returncode == 0, 120
            )
        finally:
            server.terminate()


def test_the_compose_file_listens_on_loopback_and_ships_no_secret():
    text = (ROOT / "docker" / "compose.yaml").read_text()
    services = yaml.safe_load(text)["services"]
    assert [name for name, service in services.items() if "profiles" not in service] == ["proxy"]
    assert [port for service in services.values() for port in service.get("ports", [])] == [
        "127.0.0.1:4000:4000"
    ]
    assert not re.search(
        r"(KEY|PASSWORD)(=[^\s$]|:-[^}])", text + (ROOT / "docker" / ".env.example").read_text()
    )
    assert instructions("USER") == ["10001"]
