"""Some clients answer a repeated read with "unchanged: see above". The above must be there."""

from collections.abc import Iterable

from ..formats import habits
from ..formats.message import Part, Voice
from .archive import Archive, Source

LONGEST_STUB = 400


def points_back(part: Part) -> bool:
    is_short_output = part.voice is Voice.OUTPUT and len(part.text) < LONGEST_STUB
    return is_short_output and bool(habits.UNCHANGED_FILE.search(part.text))


def originals(archive: Archive, messages: Iterable[int]) -> list[Source]:
    """The earlier reads that these messages point back at."""
    stubs = (s for index in messages for s in archive.sources_of(index) if s.call)
    found = (_original(archive, stub) for stub in stubs if points_back(archive.part(stub)))
    return list(dict.fromkeys(filter(None, found)))


def _original(archive: Archive, stub: Source) -> Source | None:
    assert stub.call
    reads = [
        source
        for source in reversed(archive.sources)
        if source.message < stub.message
        and source.voice is Voice.OUTPUT
        and source.call
        and (source.call.name, source.call.file) == (stub.call.name, stub.call.file)
        and not points_back(archive.part(source))
    ]
    same_request = (read for read in reads if archive.arguments(read) == archive.arguments(stub))
    return next(same_request, reads[0] if reads and stub.call.file else None)
