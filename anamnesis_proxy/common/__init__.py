"""Small helpers that know nothing of conversations or memory."""
