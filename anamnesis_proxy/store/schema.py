"""The schema, as numbered migrations. A released migration is never edited: add another."""

from collections.abc import Sequence

from .database import StoreError

MIGRATIONS = [
    """
    CREATE TABLE views (
        owner TEXT NOT NULL,
        prefix BYTEA NOT NULL,
        shadow INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        length INTEGER NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        frame BYTEA NOT NULL,
        contested INTEGER NOT NULL,
        cut_id BYTEA NOT NULL,
        body BYTEA NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        PRIMARY KEY (owner, prefix, shadow, generation)
    );
    CREATE TABLE cuts (
        owner TEXT NOT NULL,
        id BYTEA NOT NULL,
        body BYTEA NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        PRIMARY KEY (owner, id)
    );
    CREATE TABLE requests (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        day TEXT NOT NULL,
        model TEXT NOT NULL,
        shadow INTEGER NOT NULL,
        cut INTEGER NOT NULL,
        measured INTEGER NOT NULL,
        tokens_in BIGINT NOT NULL,
        tokens_out BIGINT NOT NULL,
        cost_without DOUBLE PRECISION NOT NULL,
        cost_with DOUBLE PRECISION NOT NULL,
        body BYTEA NOT NULL
    );
    CREATE TABLE captures (
        owner TEXT NOT NULL,
        id BYTEA NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (owner, id)
    );
    CREATE INDEX views_by_time ON views (sent_at);
    CREATE INDEX cuts_by_time ON cuts (sent_at);
    CREATE INDEX requests_by_time ON requests (sent_at);
    CREATE INDEX requests_by_conversation ON requests (conversation);
    CREATE TABLE owners (
        owner TEXT PRIMARY KEY,
        epoch TEXT NOT NULL,
        revision BIGINT NOT NULL,
        erasures BIGINT NOT NULL
    );
    CREATE TABLE entries (
        owner TEXT NOT NULL,
        id BIGINT NOT NULL,
        revision BIGINT NOT NULL,
        project TEXT NOT NULL,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        status TEXT NOT NULL,
        pinned INTEGER NOT NULL,
        reinforced INTEGER NOT NULL,
        updated_at DOUBLE PRECISION NOT NULL,
        content BYTEA NOT NULL,
        PRIMARY KEY (owner, id)
    );
    CREATE INDEX entries_by_key ON entries (owner, kind, key);
    CREATE INDEX entries_by_revision ON entries (owner, revision);
    CREATE INDEX entries_pinned ON entries (owner) WHERE pinned = 1
    """,
    """
    CREATE TABLE forgotten (
        owner TEXT NOT NULL,
        trace BYTEA NOT NULL,
        PRIMARY KEY (owner, trace)
    )
    """,
    "ALTER TABLE entries ADD COLUMN by_file INTEGER NOT NULL DEFAULT 0",
    # The rows of `views` now only say that a request was altered, until they expire.
    """
    CREATE TABLE prefixes (
        owner TEXT NOT NULL,
        prefix BYTEA NOT NULL,
        shadow INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        length INTEGER NOT NULL,
        tail INTEGER NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        frame BYTEA NOT NULL,
        contested INTEGER NOT NULL,
        cut_id BYTEA NOT NULL,
        body BYTEA NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        lineage BYTEA NOT NULL,
        rent DOUBLE PRECISION NOT NULL,
        bias BIGINT NOT NULL,
        margin DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (owner, prefix, shadow, generation)
    );
    CREATE INDEX prefixes_by_time ON prefixes (sent_at);
    CREATE INDEX prefixes_by_lineage ON prefixes (owner, lineage);
    CREATE INDEX views_by_length ON views (owner, length);
    ALTER TABLE requests ADD COLUMN answered INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE requests ADD COLUMN trial TEXT NOT NULL DEFAULT '';
    ALTER TABLE requests ADD COLUMN held_out INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN repeated_reads INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN spend DOUBLE PRECISION NOT NULL DEFAULT 0
    """,
]


def pending(version: int, name: str, migrations: Sequence[str] = MIGRATIONS) -> list[str]:
    """The statements that bring a store of this version up to date."""
    if version > len(migrations):
        raise StoreError(
            f"{name} was written by a newer anamnesis-proxy (format {version}; this one reads up to"
            f" {len(migrations)}). Upgrade the package; the store has not been changed"
        )
    return [statement for script in migrations[version:] for statement in script.split(";\n")]
