"""What keeps the real clients from calling their makers."""

import json
import os
from pathlib import Path

_ON = """CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY
OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_LSP_DOWNLOAD
OPENCODE_DISABLE_DEFAULT_PLUGINS CLINE_NO_AUTO_UPDATE CLINE_TELEMETRY_DISABLED
PI_OFFLINE PI_SKIP_VERSION_CHECK"""
VARIABLES = dict.fromkeys(_ON.split(), "1") | {
    "PI_TELEMETRY": "0",
    "COPILOT_OFFLINE": "true",
    "COPILOT_AUTO_UPDATE": "false",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "AIDER_ANALYTICS": "false",
    "AIDER_CHECK_UPDATE": "false",
    "AIDER_SHOW_RELEASE_NOTES": "false",
}
_GEMINI = {
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False},
}
FILES = {
    ".claude/settings.json": "{}",
    ".codex/config.toml": "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
    "[features]\nplugins = false\napps = false\n",
    ".gemini/settings.json": json.dumps(_GEMINI),
    ".qwen/settings.json": json.dumps(_GEMINI),
    ".npmrc": "offline=true",
    ".aider/caches/model_prices_and_context_window.json": '{"none": {}}',
}


def search_path():
    folders = (Path(folder).resolve() for folder in os.environ["REAL_CLIENTS"].split(os.pathsep))
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])
