"""What a fact and a lesson may be, how two of them merge, and how they are worded."""
