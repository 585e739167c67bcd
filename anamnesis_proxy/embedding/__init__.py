"""Loads what counting and attention need from disk: the vocabulary and the embedding model."""
