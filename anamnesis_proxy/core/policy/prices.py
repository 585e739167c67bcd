"""What input costs under a provider's prompt cache. The planner and every report use this model."""

from msgspec import Struct


class Usage(Struct, frozen=True):
    """Input tokens, by how they were billed."""

    total: int
    cached: int = 0
    written: int = 0


class Prices(Struct, frozen=True):
    """For each token: in dollars, or as multiples of the plain input price."""

    fresh: float = 0.0
    read: float = 0.0
    write: float = 0.0
    dearer: "tuple[tuple[int, Prices], ...]" = ()  # for a request over each size, smallest first
    least_cached: int = 1_024  # a shorter prefix is not cached

    def at(self, tokens: float) -> "Prices":
        return next((prices for size, prices in reversed(self.dearer) if tokens > size), self)

    def cost(self, tokens: float, cached: float) -> float:
        """Of a request that starts with `cached` tokens from the cache, and writes the rest."""
        prices = self.at(tokens)
        return cached * prices.read + (tokens - cached) * prices.write

    def paid(self, usage: Usage) -> float:
        prices, fresh = self.at(usage.total), max(usage.total - usage.cached - usage.written, 0)
        return fresh * prices.fresh + usage.cached * prices.read + usage.written * prices.write

    def scaled(self, factor: float) -> "Prices":
        dearer = tuple((size, prices.scaled(factor)) for size, prices in self.dearer)
        return Prices(
            self.fresh * factor, self.read * factor, self.write * factor, dearer, self.least_cached
        )

    def uncached(self) -> "Prices":
        """Where nothing is ever cached, every token has the plain price."""
        dearer = tuple((size, prices.uncached()) for size, prices in self.dearer)
        return Prices(self.fresh, self.fresh, self.fresh, dearer, self.least_cached)
