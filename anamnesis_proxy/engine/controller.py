"""Working memory for a program that builds its own prompts. It runs the proxy's attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..core.attention.arrays import Floats
from ..core.attention.scorer import ACTIVE, WARM, Scorer, Signals, unit
from ..core.attention.terms import Bags
from ..core.tuning import Tuning
from ..embedding.vocabulary import count_tokens

Status = Literal["active", "deprecated", "cancelled"]
STUB_CHARS = 80
SALIENCE, FADE = 4.0, 2.5  # at the default rate, Warm after 6 turns and Cold after 36


@dataclass(slots=True)
class Block:
    content: str
    span: int
    pinned: bool
    status: Status = "active"


@dataclass(slots=True)
class _Given:
    """An embedder for a text whose vector the caller has."""

    dim: int
    vector: Floats

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        return unit(self.vector[None])


class AnamnesisController:
    """Vectors are optional: without them, text is matched by its words."""

    def __init__(self, dim: int = 384, decay_rate: float = 0.04) -> None:
        self.dim = dim
        self.blocks: dict[str, Block] = {}
        # A block is Active when it is added, and its neighbours have nothing to do with it.
        tuning = Tuning(
            decay_rate=decay_rate, words=2.5, meaning=2.5, neighbours=0, substance=0, backdrop=1
        )
        self._scorer = Scorer(dim, tuning)
        self._turn = 0

    def add_block(
        self, block_id: str, content: str, vector: ArrayLike | None = None, pinned: bool = False
    ) -> None:
        """Add a block, or replace the one of that id."""
        self.blocks[block_id] = Block(content, self._add(content, vector, SALIENCE), pinned)

    def set_status(self, block_id: str, status: Status) -> None:
        """A deprecated or cancelled block is never shown, however well it matches."""
        if status not in get_args(Status):
            raise ValueError(f"A status is one of {', '.join(get_args(Status))}, not {status!r}.")
        self.blocks[block_id].status = status

    def step_interaction(self, event_text: str, event_vector: ArrayLike | None = None) -> None:
        """One turn passes: the anchors move towards the event, and the rest decays."""
        self._turn += 1
        self._add(event_text, event_vector, salience=0)

    def intensities(self) -> dict[str, float]:
        live = {name: block for name, block in self.blocks.items() if block.status == "active"}
        scores = self._scorer.intensity() if live else np.empty(0)
        return {name: 1.0 if b.pinned else float(scores[b.span]) for name, b in live.items()}

    def assemble_prompt_context(self, max_tokens: int = 2_000) -> str:
        """Pins, then Active blocks whole and Warm ones as a line each. Pins alone may overrun."""
        titles = {"active": "[Active]", "warm": "[Warm]"}
        room = max_tokens - sum(count_tokens(title) + 1 for title in titles.values())
        lines: dict[str, list[tuple[int, str]]] = {tier: [] for tier in titles}
        for name, intensity in sorted(self.intensities().items(), key=lambda item: -item[1]):
            block = self.blocks[name]
            forms = [("active", block.content)] * (intensity > ACTIVE)
            forms += [("warm", f"- {name}: {_stub(block.content)}")] * (intensity >= WARM)
            for tier, text in forms:
                if (tokens := count_tokens(text) + 1) <= room or block.pinned:
                    lines[tier].append((block.span, text))
                    room -= tokens
                    break
        sections = (
            [titles[t], *(text for _, text in sorted(lines[t]))] for t in titles if lines[t]
        )
        return "\n".join(line for section in sections for line in section)

    def _add(self, text: str, vector: ArrayLike | None, salience: float) -> int:
        values = (
            np.zeros(self.dim, np.float32) if vector is None else np.asarray(vector, np.float32)
        )
        if values.shape != (self.dim,) or not np.isfinite(values).all():
            raise ValueError(
                f"A vector must be {self.dim} finite numbers; its shape is {values.shape}."
            )
        self._scorer.add([Signals(text, self._turn, 1.0, salience, FADE)], _Given(self.dim, values))
        return len(self._scorer) - 1


def _stub(content: str) -> str:
    line = content.strip().partition("\n")[0][:STUB_CHARS]
    return line if line == content.strip() else f"{line} …"
