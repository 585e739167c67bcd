"""Watch every team in shadow mode, and switch one on. A gateway reads the same variables."""

import os

from anamnesis_proxy import Rewriter, Settings

os.environ["ANAMNESIS_MODE"] = "shadow"
os.environ["ANAMNESIS_TEAM_HELP_DESK_MODE"] = "on"

rewriter = Rewriter(Settings(pins=["Answer in plain words."]))
body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello!"}]}
for team in ("research", "help-desk"):
    print(team, rewriter.rewrite(body, team=team).report.action)
