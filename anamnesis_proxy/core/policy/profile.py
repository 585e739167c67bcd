"""What is known of the model that a request goes to."""

import re
from dataclasses import KW_ONLY, dataclass

from .prices import Prices

# Models that take their thinking back whatever precedes it. Any other may check.
_UNBOUND_THINKING = re.compile(
    r"(?i)claude-(?:3|4|(?:opus|sonnet|haiku)-4|(?:opus|sonnet|fable|mythos)-5(?![.-]\d\b))"
    r"|^(?!.*claude).*(?:deepseek|kimi|moonshot|gemini|qwen|glm|minimax)"
)


@dataclass(frozen=True, slots=True)
class Profile:
    """The cache's prices are multiples of the input price. A local model's are both 0."""

    model: str = ""
    window: int | None = None
    cache_read: float = 0.1
    cache_write: float = 1.25
    cache_seconds: float = 300.0
    _: KW_ONLY
    ratio: float = 1.0  # the provider's count of tokens, over ours
    dearer: tuple[tuple[int, Prices], ...] = ()  # the prices of long requests
    long_lived: Prices | None = None  # those of a request that asks for an hour or more
    caches_marked: bool = True  # False where usage has shown that nothing is cached
    caches_unmarked: bool = True
    needs_marks: bool = False  # a cached prefix is found only where a mark or a request ended
    stores_marked: bool = False  # each marked prefix is a stored cache, which is paid for

    @property
    def binds_thinking(self) -> bool:
        return not _UNBOUND_THINKING.search(self.model)

    @property
    def prices(self) -> Prices:
        return Prices(1.0, self.cache_read, self.cache_write, self.dearer)
