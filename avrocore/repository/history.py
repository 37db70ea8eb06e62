"""The schema files of a git repository as they were at some revision."""

import os
import subprocess
from pathlib import Path, PurePosixPath

from avrocore.errors import UsageError
from avrocore.repository.files import EXTENSIONS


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
    try:
        tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except UsageError:
        raise UsageError(
            f"git knows no revision {revision}; a shallow clone must fetch it first"
        ) from None
    blobs = []
    for entry in filter(None, _git(top, "ls-tree", "-r", "-z", tree.decode().strip()).split(b"\0")):
        facts, _, name = entry.partition(b"\t")
        mode, _, blob = facts.split()
        path = PurePosixPath(os.fsdecode(name))
        if mode.startswith(b"100") and path.suffix.lower() in EXTENSIONS and ".." not in path.parts:
            blobs.append((blob, target / path))
    data, at = _git(top, "cat-file", "--batch", given=b"".join(b"%s\n" % b for b, _ in blobs)), 0
    for _, saved in blobs:
        start = data.index(b"\n", at) + 1
        size = int(data[at:start].split()[2])
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(data[start : start + size])
        at = start + size + 1
    return Path(top).resolve()
