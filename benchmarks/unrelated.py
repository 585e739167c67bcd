"""Made-up facts and lessons of other companies' systems, in the words that engineers use."""

import random

SYSTEMS = """atlas beacon cobalt dynamo ember falcon glacier harbor iris juniper kestrel lantern
meadow nimbus onyx pelican quartz raven sierra tundra umber violet willow
xenon yarrow zephyr""".split()  # noqa: SIM905
PARTS = """scheduler importer gateway indexer exporter renderer notifier resolver collector
dashboard worker cluster bucket pipeline""".split()  # noqa: SIM905
FACTS = (
    "The {0} {1} writes its log files to /var/log/{0} and rotates them every {2} hours.",
    "Changes to the {0} {1} need a review from the {3} team before they are merged.",
    "The {0} {1} reads its configuration from {3}.toml and fails when the file is missing.",
    "Integration tests for the {0} {1} take {2} minutes and run only on the main branch.",
    "The {0} {1} times out after {2} seconds when the {3} service does not respond.",
    "Version {2} of the {0} {1} removed support for the old {3} protocol.",
    "The {0} {1} keeps at most {2} connections open and closes idle ones first.",
    "Errors in the {0} {1} are reported to the {3} channel with the commit hash.",
)
LESSONS = (
    (
        "{0} {1} cannot find its schema",
        "SchemaError: {3} table is missing",
        "Run the {0} migration.",
    ),
    (
        "Flaky test in the {0} {1}",
        "The test failed with a timeout in {3}",
        "Await the {3} fixture.",
    ),
    (
        "{0} {1} build fails on a clean checkout",
        "undefined: {3}Client",
        "Generate the {3} code first.",
    ),
    ("Permission denied in the {0} {1}", "cannot open /srv/{3}", "Add the user to the {3} group."),
)


def facts(count):
    """(key, text) pairs."""
    chance = random.Random(1)
    return [(f"note/{n}", chance.choice(FACTS).format(*_slots(chance))) for n in range(count)]


def lessons(count):
    """(title, problem, fix) triples, with distinct titles."""
    chance, found = random.Random(2), {}
    while len(found) < count:
        slots = _slots(chance)
        lesson = [text.format(*slots) for text in chance.choice(LESSONS)]
        found[lesson[0]] = lesson
    return list(found.values())


def _slots(chance):
    return (
        chance.choice(SYSTEMS),
        chance.choice(PARTS),
        chance.randrange(2, 90),
        chance.choice(SYSTEMS),
    )
