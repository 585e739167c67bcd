"""A fastembed model, run on each span. It is exact, and costs milliseconds a span."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

from ..core.attention.arrays import Floats
from ..core.attention.scorer import unit
from ..core.attention.terms import Bags
from .static import BASE_MODEL, cache_folder


class ModelEmbedder:
    def __init__(self, name: str) -> None:
        _register_base_model()
        self.model = TextEmbedding(name, cache_dir=str(cache_folder() / "models"), threads=1)
        self.dim: int = self.model.embedding_size

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        # One at a time: in a batch, a quantised model's result depends on the other texts.
        valid = [text.encode(errors="replace").decode() for text in texts]
        return unit(np.array(list(self.model.embed(valid, batch_size=1)), np.float32))


@cache
def _register_base_model() -> None:
    TextEmbedding.add_custom_model(
        BASE_MODEL,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=BASE_MODEL),
        dim=384,
        model_file="onnx/model_quantized.onnx",
    )
