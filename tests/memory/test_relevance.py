"""What a prompt calls for among a project's files and facts."""

import pytest

from anamnesis_proxy.memory.project import secrets
from benchmarks import injection, prompts

from ..support.files import write

FILES = {
    "README.md": "# Ledger\n\nRun the tests, then commit your change and push the branch.\n\n"
    "## Retention\n\nOld invoices are kept for 90 days by default, and are then archived.\n\n"
    "## Signing in\n\nThe console has one account, whose name is the machine's own.\n\n"
    "    password: 'hunter2-s3cret'\n    recovery: tangerine\n",
    "docs/常见问题.md": "# 常见问题\n\n减少内存占用的办法是关闭词组缓存，这样就可以继续运行。\n",
    "docs/ship.md": "# Shipping to Kubernetes\n\nRun these steps in order, as the operator:\n\n"
    "```sh\n# first the image\nmake image\n```\n",
    "git.py": "def commit_and_push(branch):\n    '''Undo the last change, or open a PR.'''\n",
    "tax.py": "def rounding(invoice):\n    '''Invoices are rounded to whole cents.'''\n",
}


@pytest.fixture
def added(tmp_path_factory, embedder):
    write(project := tmp_path_factory.mktemp("ledger"), FILES)
    return injection.asker(tmp_path_factory.mktemp("home"), project)


def test_p32_routine_prompts_and_acknowledgements_get_nothing(added):
    assert [prompt for prompt in [*prompts.ROUTINE, "继续", "可以"] if added(prompt)] == []


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("SECRET_KEY = 'django-insecure-x7$k2(m9!q'", True),
        ('password       = "Xk29fjq81Lmz"', True),
        (f"private_key: {'a1' * 32}", True),
        ("run --token abcd1234efgh", True),
        ("-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nlQ\n-----END PGP PRIVATE KEY BLOCK-----", True),
        ("# the token utf8-string", False),
        ('password = "${DB_PASSWORD1}"', False),
    ],
)
def test_secrets_are_told_from_talk_of_them(text, is_secret):
    assert secrets.without_secret_paragraphs(text) == ("[secret]" if is_secret else text)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the default retention period?", "90 days"),
        ("how long are invoices kept", "90 days"),
        ("How is it shipped to Kubernetes?", "make image"),
        ("Who does releases?\n" + "a pasted line\n" * 500, "platform team"),
        ("Who does releases?", "platform team"),
        ("如何减少内存占用？", "关闭词组缓存"),
        ("Wann wird die Staging-Datenbank zurückgesetzt?", "Sonntag"),
    ],
)
def test_a_question_gets_its_passage_or_fact_and_no_code(added, question, answer):
    assert answer in added(question)
    assert "def " not in added(question)


def test_a_manual_loses_only_the_paragraph_that_holds_a_secret(added):
    text = added("Which account does the console have?")
    assert "the machine's own" in text
    assert "hunter2" not in text
    assert "tangerine" not in text
