"""The loop from a mistake, to a lesson, to an approved rule."""
