"""What the wire does not say: whose words a text is, what a call did, and how it ended.

A family of clients is one file here with a `Client`, listed in `reader.py`.
"""
