"""Shows what was saved and what was left out: of live traffic, and of saved conversations."""
