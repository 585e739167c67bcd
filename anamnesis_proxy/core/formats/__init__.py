"""The wire formats. Each is read into the same messages, and edited in its own shape."""
