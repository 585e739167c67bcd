"""Decides what a request shows of its history: when to cut, what goes where, and what returns."""
