"""The errors that a person can mend."""


class UserError(Exception):
    """Its message names the cause, and needs no traceback."""


class NotFoundError(UserError):
    """What was asked for is not there, or is not the asker's to see."""
