"""People's text files, read and written back in their own encoding and line endings."""

from typing import NamedTuple

from .errors import UserError

BOM = "\ufeff"
# Codecs that leave a byte-order mark in the text, so that it can be written back as it was.
CODECS = {"ascii": "utf-8", "utf-8-sig": "utf-8", "utf-16": "utf-16"}


class TextFile(NamedTuple):
    text: str = ""  # without a byte-order mark
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes, name: object = "The file") -> "TextFile":
        from chardet import detect

        encoding = (
            detect(data, max_bytes=len(data) + 1, exclude_encodings=["utf-7"])["encoding"] or ""
        )
        codec = CODECS.get(encoding.lower(), encoding)
        codec = (
            {b"\xff\xfe": "utf-16-le"}.get(data[:2], "utf-16-be") if codec == "utf-16" else codec
        )
        try:
            text = data.decode(codec)
        except (LookupError, UnicodeDecodeError):
            raise UserError(f"{name} is not text.") from None
        return cls(
            text.removeprefix(BOM), codec, BOM.encode(codec) if text.startswith(BOM) else b""
        )

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def encoded(self, text: str) -> bytes:
        """Other text, as this file would hold it."""
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            sign = error.object[error.start]
            raise UserError(
                f"A file in {self.encoding} cannot hold {sign!r}. Save it as UTF-8."
            ) from None
