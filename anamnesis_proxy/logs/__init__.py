"""Reads the conversations that clients have saved.

A client's log is one file here with a `LogFormat`, listed in `reading.py`.
"""
