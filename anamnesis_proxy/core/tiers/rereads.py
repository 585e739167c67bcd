"""Some clients answer a repeated read with "unchanged: see above". The above must be there."""

from collections.abc import Iterable

from .archive import Archive
from .sources import Source


def originals(archive: Archive, messages: Iterable[int]) -> list[Source]:
    """The earlier reads that these messages point back at."""
    stubs = (s for index in messages for s in archive.sources_with(index) if _is_stub(archive, s))
    return list(dict.fromkeys(filter(None, (_original(archive, stub) for stub in stubs))))


def _is_result(source: Source) -> bool:
    return source.call is not None and source.message == source.call.answered


def _is_stub(archive: Archive, source: Source) -> bool:
    text = archive.history.messages[source.message].parts[source.stretch.part].text
    return _is_result(source) and archive.history.reader.points_back(text)


def _original(archive: Archive, stub: Source) -> Source | None:
    """The latest with the same arguments, or else the latest read of the same file."""
    assert stub.call
    reads = [
        (source, source.call.key)
        for source in reversed(archive.sources)
        if source.message < stub.message
        and source.file == stub.file
        and source.call
        and source.call.action.tool == stub.call.action.tool
        and _is_result(source)
        and not _is_stub(archive, source)
    ]
    same = (source for source, key in reads if key == stub.call.key)
    return next(same, reads[0][0] if reads and stub.file else None)
