"""Tells which paths name the same file."""

import posixpath


class Files:
    """A relative path is joined to its folder, or else to the one known file that ends like it."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, int]] = {}  # each path, and where it was first seen

    def identify(self, path: str, folder: str, message: int) -> str:
        path = posixpath.normpath(posixpath.join(_forward(folder), _forward(path)))
        alike = self._by_name.setdefault(posixpath.basename(path), {})
        if path not in alike:
            same = [other for other in alike if _ends_like(other, path) or _ends_like(path, other)]
            if len(same) == 1:
                return same[0]
            alike[path] = message
        return path

    def ending_in(self, name: str) -> list[str]:
        """The known files that a path, or the end of one, could stand for."""
        alike = self._by_name.get(posixpath.basename(name), {})
        return [path for path in alike if path == name or path.endswith(f"/{name}")]

    def truncate(self, length: int) -> None:
        """Forget the paths that were first seen from message `length` on."""
        for alike in self._by_name.values():
            while alike and next(reversed(alike.values())) >= length:
                alike.popitem()


def _forward(path: str) -> str:
    path = path.strip().replace("\\", "/")
    return f"/{path}" if path[1:3] == ":/" else path


def _ends_like(absolute: str, relative: str) -> bool:
    """A bare name could be in any folder."""
    return absolute.startswith("/") and "/" in relative and absolute.endswith(f"/{relative}")
