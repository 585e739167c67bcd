"""Finds entries: for a search, and for what a request calls for."""
