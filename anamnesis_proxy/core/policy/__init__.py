"""When to cut: the limits, the prices of the cache, and the decision for each request."""
