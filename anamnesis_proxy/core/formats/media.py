"""Prices images, documents and sound as providers do. Their base64 is never counted as text."""

import base64
import io
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from .message import Json

if TYPE_CHECKING:
    from pypdf import PageObject

IMAGE, DOCUMENT, RECORDING = "an image", "a document", "a recording"
UPLOAD = "an uploaded file"
LABELS = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), IMAGE),
    **dict.fromkeys(("document", "file", "input_file"), DOCUMENT),
    **dict.fromkeys(("input_audio", "audio_url", "video_url"), RECORDING),
    "container_upload": UPLOAD,
}
PATCH_PIXELS = 28
LOW_DETAIL_TOKENS = 85
LARGEST_IMAGE_TOKENS = 4_784
UNSEEN_TOKENS = 1_600  # for a link, a file id, or data that does not open
PAGE_PICTURE_TOKENS, FULL_PAGE_TEXT_TOKENS = 1_600, 1_400
SAMPLED_PAGES, LARGEST_READ_PAGE = 4, 100_000  # bytes; reading a page takes a while
RECORDING_BYTES_PER_TOKEN = 500
UPLOAD_TOKENS = 30  # the model is told only its name
_HOLDERS = ("source", "image_url", "file", "input_audio", "audio_url", "video_url")
_PAYLOADS = ("data", "file_data", "url", "image_url", "audio_url", "file_url", "file_id")


def payload(block: Json) -> str:
    """The block's data, link or file id."""
    holder = _holder(block)
    return next((holder[key] for key in _PAYLOADS if isinstance(holder.get(key), str)), "")


def tokens(block: Json) -> int:
    if _holder(block).get("detail") == "low":
        return LOW_DETAIL_TOKENS
    return priced(LABELS[block["type"]], payload(block))


def priced(label: str, encoded: str) -> int:
    if label == UPLOAD:
        return UPLOAD_TOKENS
    try:
        data = base64.b64decode(encoded.rpartition("base64,")[2], validate=True)
        return max(1, _PRICES[label](data)) if data else UNSEEN_TOKENS
    except Exception:  # the readers raise many kinds, and every one means "size unknown"
        return UNSEEN_TOKENS


def _holder(block: Json) -> Json:
    return next((block[key] for key in _HOLDERS if isinstance(block.get(key), dict)), block)


def _image_tokens(data: bytes) -> int:
    from PIL import Image

    width, height = Image.open(io.BytesIO(data)).size
    patches = math.ceil(width / PATCH_PIXELS) * math.ceil(height / PATCH_PIXELS)
    return min(max(patches, LOW_DETAIL_TOKENS), LARGEST_IMAGE_TOKENS)


def _document_tokens(data: bytes) -> int:
    if not data.startswith(b"%PDF"):
        return max(len(data) // 4, UNSEEN_TOKENS)
    from pypdf import PdfReader

    pages = PdfReader(io.BytesIO(data)).pages
    step = math.ceil(len(pages) / SAMPLED_PAGES)
    texts = [_page_text_tokens(page) for page in pages[step // 2 :: step]]
    return len(pages) * (PAGE_PICTURE_TOKENS + sum(texts) // len(texts))  # a page is sent as both


def _page_text_tokens(page: "PageObject") -> int:
    with suppress(Exception):
        contents = page.get_contents()
        if contents is None or len(contents.get_data()) <= LARGEST_READ_PAGE:
            return len(page.extract_text().encode()) // 4
    return FULL_PAGE_TEXT_TOKENS


_PRICES: dict[str, Callable[[bytes], int]] = {
    IMAGE: _image_tokens,
    DOCUMENT: _document_tokens,
    RECORDING: lambda data: len(data) // RECORDING_BYTES_PER_TOKEN,
}
