"""Takes one request through the core, with its ledger and its memory."""
