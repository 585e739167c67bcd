"""What holds for any client: the usual names of tools and of their arguments."""

import re

from .client import Client, Purpose, Voice

CLIENT = Client(
    tags={"tool_response": Voice.OUTPUT},  # the chat templates of open models
    tools={
        **dict.fromkeys(("ask_user", "ask_question", "ask_human", "question"), Purpose.ASK),
        **dict.fromkeys(("todo_write", "write_todos"), Purpose.TODO),
        "exit_plan_mode": Purpose.PLAN,
        "activate_skill": Purpose.SKILL,
    },
    verdicts=(
        (
            r"(?i:(?:the )?user (?:has )?(?:rejected|denied|declined|refused))",
            "refused by the user",
        ),
    ),
)
ERROR = re.compile(r'(?i)error\b|\{\s*"(?:(?:ok|success)":\s*false|error":\s*["{])')

# The words of a tool's name. One that says neither is taken to change something.
READING_WORDS = frozenset(
    "cat describe fetch find get glob grep list lookup ls query read recall resolve retrieve search"  # noqa: SIM905
    " show view webfetch websearch".split()
)
CHANGING_WORDS = frozenset(
    "add create delete edit post remove replace run send set update write".split()  # noqa: SIM905
)
OWN_TOOLS = ("*atex_recall", "*atex_search", "*lesson_recall")  # after the client's own prefix
RULES_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", ".cursorrules", ".clinerules")
SKILL_FILE = "SKILL.md"
HOOK_MARKER = "<anamnesis-memory>"  # what our editor hooks put into a client's history

# Arguments, by their key.
PATH_KEY = re.compile(r"(?i)(?:\w*_)?(?:file_?paths?|path|file_?name|files?)")
SHELL_KEY = re.compile(r"(?i)commands?|cmd")
FOLDER_KEY = re.compile(r"(?i)workdir|cwd|directory")
PATTERN_KEY = re.compile(r"(?i)pattern|query|regex|glob")
OLD_TEXT_KEY = re.compile(r"(?i)old\w*|search|original\w*")
NEW_TEXT_KEY = re.compile(r"(?i)new\w*|replace(?:ment)?|contents?|file_text|code\w*|diff")
WHOLE_FILE_KEY = re.compile(r"(?i)contents?|file_text")
