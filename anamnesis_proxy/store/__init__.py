"""The one store: its databases, its schema, and the ledger of views."""
