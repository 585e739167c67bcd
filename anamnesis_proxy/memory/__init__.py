"""Long-term memory: facts and lessons, how they are found, and how they move in and out."""
