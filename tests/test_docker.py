"""The files for deployment, without a Docker engine or a cluster."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from anamnesis_proxy import Settings
from anamnesis_proxy.plugin.metrics import COUNTERS
from anamnesis_proxy.serving.gateway import free_port

from .support.proxy import eventually

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()
COMPOSE = (ROOT / "docker" / "compose.yaml").read_text()


def instructions(pattern):
    return re.findall(rf"^{pattern} (.*)", DOCKERFILE, re.MULTILINE)


@pytest.mark.skipif(not os.environ.get("CI"), reason="it installs anew; set CI=true")
def test_the_images_commands_install_start_and_pass_the_health_check(tmp_path):
    """In the place of LiteLLM's image stands an environment with LiteLLM, and without pip."""
    for *sources, target in (line.split() for line in instructions("COPY") if "--from" not in line):
        folder = Path(target.replace("$APP", str(tmp_path)))
        folder.mkdir(parents=True, exist_ok=True)
        for source in (ROOT / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, folder, dirs_exist_ok=True)
            else:
                shutil.copy(source, folder)
    environment = os.environ | {
        "APP": str(tmp_path),
        "ANAMNESIS_HOME": str(tmp_path / "data"),
        "HOST": "127.0.0.1",
        "PORT": str(free_port()),
    }
    options = {"shell": True, "env": environment, "cwd": tmp_path}
    version = re.search(r"litellm:v([\d.]+)", DOCKERFILE)[1]
    base = f"uv pip install -q -p .venv 'litellm[proxy]=={version}'"
    for command in (f"uv venv -q --python {sys.executable}", base, *instructions("RUN")):
        subprocess.run(command, check=True, **options)
    assert list(tmp_path.glob(f".venv/lib/*/site-packages/litellm-{version}.dist-info"))

    (health,) = instructions(r"HEALTHCHECK \S+ CMD")
    (command,) = yaml.safe_load(COMPOSE)["services"]["proxy"]["command"]
    with subprocess.Popen(command.replace("$$", "$"), **options) as server:
        try:
            assert eventually(
                lambda: subprocess.run(health, capture_output=True, **options).returncode == 0, 120
            )
        finally:
            server.terminate()


def test_the_alerts_and_the_grafana_dashboard_use_metrics_that_exist():
    offered = {f"{name}_total" for name in COUNTERS} | {"team_info", "rewrite_seconds_bucket"}
    for name in ("alerts.yaml", "grafana-dashboard.json"):
        used = set(re.findall(r"anamnesis_(\w+)", (ROOT / "deploy" / name).read_text()))
        assert set() < used <= offered


def test_the_helm_values_hold_valid_settings():
    config = yaml.safe_load((ROOT / "deploy" / "helm-values.yaml").read_text())["proxy_config"]
    assert Settings.from_gateway(config["callback_settings"]).mode == "shadow"


def test_the_compose_file_listens_on_loopback_and_ships_no_secret():
    services = yaml.safe_load(COMPOSE)["services"]
    assert [name for name, service in services.items() if "profiles" not in service] == ["proxy"]
    assert [port for service in services.values() for port in service.get("ports", [])] == [
        "127.0.0.1:4000:4000"
    ]
    assert not re.search(
        r"(KEY|PASSWORD)(=[^\s$]|:-[^}])", COMPOSE + (ROOT / "docker" / ".env.example").read_text()
    )
