"""The schema files of a git repository as they were at some revision."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from avrocore.errors import UsageError
from avrocore.repository.files import EXTENSIONS, paths_below

_IMPORT = re.compile(rb'import\s+\w+\s*"([^"\0]+)"')


def _git(folder: str, *words: str, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", "-C", folder, *words], input=given, capture_output=True)
    except FileNotFoundError:
        raise UsageError("git is not installed") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"git: {cause.removeprefix('fatal: ')}")
    return done.stdout


def export(folder: str, revision: str, target: Path) -> Path:
    """Saves them below `target`, and returns the top of the working tree that holds `folder`."""
    top = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n"))
    _export(top, revision, target)
    return Path(top).resolve()


def _export(top: str, revision: str, target: Path) -> None:
    try:
        tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except UsageError:
        raise UsageError(
            f"git knows no revision {revision} in {top}; a shallow clone must fetch it first"
        ) from None
    blobs: dict[Path, bytes] = {}
    links: dict[Path, bytes] = {}
    for entry in filter(None, _git(top, "ls-tree", "-r", "-z", tree.decode().strip()).split(b"\0")):
        facts, _, name = entry.partition(b"\t")
        mode, kind, content = facts.split()
        if ".." in (way := os.fsdecode(name)).split("/"):
            continue
        if kind == b"blob":
            (links if mode == b"120000" else blobs)[target / way] = content
        elif _is_submodule_with_schemas(submodule := os.path.join(top, way)):
            _export(submodule, content.decode(), target / way)
    wanted = [path for path in blobs if path.suffix.lower() in EXTENSIONS]
    while wanted:  # IDL may import a file of any name.
        imported = set()
        for path, data in zip(
            wanted, _contents(top, [blobs.pop(one) for one in wanted]), strict=True
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            imported |= {_beside(path, name) for name in _IMPORT.findall(data)}
        wanted = [path for path in imported if path in blobs]
    for path, data in zip(links, _contents(top, list(links.values())), strict=True):
        if (aim := _beside(path, data)).is_relative_to(target) and aim.exists():
            with suppress(OSError):  # Not every system has links.
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(aim)


def _is_submodule_with_schemas(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git")) and bool(paths_below(folder))


def _beside(path: Path, name: bytes) -> Path:
    return Path(os.path.normpath(path.parent / os.fsdecode(name)))


def _contents(top: str, blobs: list[bytes]) -> Iterator[bytes]:
    data, at = _git(top, "cat-file", "--batch", given=b"".join(one + b"\n" for one in blobs)), 0
    for _ in blobs:
        start = data.index(b"\n", at) + 1
        end = start + int(data[at:start].split()[2])
        yield data[start:end]
        at = end + 1
