"""Tells which paths name the same file."""

import posixpath
from collections.abc import Iterator


class Files:
    """A relative path is joined to its folder, or else to the one known file that ends like it."""

    def __init__(self) -> None:
        # Each path and where it was first seen, by its name and by its last two parts.
        self._by_end: dict[str, dict[str, int]] = {}

    def identify(self, path: str, folder: str, message: int) -> str:
        path = posixpath.normpath(posixpath.join(_forward(folder), _forward(path)))
        if path not in (alike := self._by_end.get(_end(path), {})):
            same = [other for other in alike if _ends_like(other, path) or _ends_like(path, other)]
            if len(same) == 1:
                return same[0]
            for end in (_end(path), posixpath.basename(path)):
                self._by_end.setdefault(end, {})[path] = message
        return path

    def has_name(self, name: str) -> bool:
        return name.rpartition("/")[2] in self._by_end

    def ending_in(self, name: str) -> Iterator[str]:
        """The known files that a path, or the end of one, could stand for."""
        alike = self._by_end.get(_end(name), {})
        return (path for path in alike if path == name or path.endswith(f"/{name}"))

    def truncate(self, length: int) -> None:
        """Forget the paths that were first seen from message `length` on."""
        for alike in self._by_end.values():
            while alike and next(reversed(alike.values())) >= length:
                alike.popitem()


def _end(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _forward(path: str) -> str:
    path = path.strip().replace("\\", "/")
    return f"/{path}" if path[1:3] == ":/" else path


def _ends_like(absolute: str, relative: str) -> bool:
    """A bare name could be in any folder."""
    return absolute.startswith("/") and "/" in relative and absolute.endswith(f"/{relative}")
