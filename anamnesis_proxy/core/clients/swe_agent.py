"""SWE-agent and mini-swe-agent, which may send a command's output as a user message."""

from .client import Client, Opener, Voice

MINI = Client(
    openers=(
        Opener(r"<returncode>-?\d+</returncode>", Voice.OUTPUT),
        Opener(r'\{\s*"returncode": -?\d+,\s*"output', Voice.OUTPUT),
        Opener(
            r"Please always provide EXACTLY ONE action|The last command <command>", Voice.OUTPUT
        ),
    ),
    boilerplate=r"<returncode>-?\d+</returncode>\n(?:<output>\n)?",
    written_call=r"```((?:mswea_)?bash(?:_command)?) *\n(.*)\n```|<(mswea_bash_command)>(.*)</\3>",
)
FULL = Client(
    prompt="autonomous programmer", openers=(Opener(r"OBSERVATION:|Observation:", Voice.OUTPUT),)
)
