"""Opening a path or taking a stream, and replacing a file only when its successor is whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias, TypeGuard

from avrocore.errors import UsageError

Path: TypeAlias = str | os.PathLike[str]
PathOrStream: TypeAlias = Path | IO[bytes] | Any


def is_path(target: PathOrStream) -> TypeGuard[Path]:
    return isinstance(target, str) or (
        hasattr(target, "__fspath__") and not hasattr(target, "tell")
    )


def check_distinct(source: PathOrStream, destination: PathOrStream) -> None:
    """Refuse to write a copy over its own source."""
    same = source is destination
    with suppress(OSError, AttributeError):
        one, other = (os.stat(x if is_path(x) else x.fileno()) for x in (source, destination))  # type: ignore[union-attr]
        same = stat.S_ISREG(one.st_mode) and os.path.samestat(one, other)
    if same:
        raise UsageError("the destination is the source; name another file")


@contextmanager
def reading(source: PathOrStream) -> Iterator[IO[bytes]]:
    if is_path(source):
        with open(source, "rb") as stream:
            yield stream
    else:
        yield source  # type: ignore[misc]


def partial_name(path: str, paths: Any = os.path) -> str:
    """A hidden name beside the path, for a file that is not yet whole."""
    folder, name = paths.split(path)
    return str(paths.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.partial"))


@contextmanager
def replacing(destination: PathOrStream) -> Iterator[IO[bytes]]:
    """A stream whose bytes appear at a path all at once, and only if no error occurs."""
    if not is_path(destination):
        yield destination  # type: ignore[misc]
        return
    mode = None
    with suppress(FileNotFoundError):
        mode = os.stat(destination).st_mode
    # A pipe or a device cannot be replaced, and open() has the right error for a folder.
    if not os.path.basename(destination) or (mode is not None and not stat.S_ISREG(mode)):
        with open(destination, "wb") as stream:
            yield stream
        return
    path = os.path.realpath(destination)
    partial = partial_name(path)
    permissions = 0o666 if mode is None else stat.S_IMODE(mode)
    try:
        with open(partial, "xb", opener=lambda p, flags: os.open(p, flags, permissions)) as stream:
            if mode is not None:
                os.chmod(partial, permissions)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(partial, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.filename == partial:
            error.filename = os.fspath(destination)
        raise
