"""The stored view of a history, and how it is laid on a request."""
