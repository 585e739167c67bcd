"""The errors that a person can mend."""


class UserError(Exception):
    """Its message names the cause, and needs no traceback."""
