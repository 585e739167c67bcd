"""A conversation as it has been read: its messages, who wrote them, and what its calls did."""
