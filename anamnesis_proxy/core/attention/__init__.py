"""Scores every span of a history by how much it matters now."""
