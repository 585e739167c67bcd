"""A project on disk: its entry files, the files that are indexed, and git."""
