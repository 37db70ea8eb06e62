"""The commands that guard a repository of schemas: lint, compat and publish."""

import os
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from avrocore import compatibility
from avrocore._compile.cache import CompiledSchema
from avrocore._storage.locations import is_url
from avrocore.cli.main import FAILED_CHECK, MISTAKE, complain, one_line
from avrocore.cli.process import say, warn
from avrocore.cli.schema_sources import schema_in
from avrocore.errors import AvroError, UsageError
from avrocore.repository.earlier import Revision
from avrocore.repository.files import paths_below
from avrocore.repository.library import Library
from avrocore.repository.linting import file_findings
from avrocore.repository.subjects import Kept, kept_in, publications

# For a schema: what it is checked against, each as its name and its versions, oldest first.
Earlier = Callable[[Kept], list[tuple[str, list[CompiledSchema]]]]


def _schema_paths(names: list[str]) -> list[str]:
    if not (paths := list(dict.fromkeys(path for name in names for path in paths_below(name)))):
        raise UsageError(f"no .avsc, .avdl or .avpr file is below {', '.join(names)}")
    return paths


def lint(args: Namespace) -> int:
    paths, library = _schema_paths(args.paths), Library([*args.paths, *args.import_path])
    lines = [f"{path}: {finding}" for path in paths for finding in file_findings(path, library)]
    for line in lines:
        say(one_line(line))
    return FAILED_CHECK if lines else 0


def compat(args: Namespace) -> int:
    if bool(args.against) == bool(args.previous):
        raise UsageError("pass either the earlier versions of a schema, or a folder and --against")
    if args.against:
        return _compat_of_folder(args)
    versions = tuple(schema_in([name], args, any_default=True) for name in args.previous)
    result = compatibility.check(schema_in([args.new], args), versions, args.level)  # type: ignore[arg-type]
    for problem in result.problems:
        say(problem.describe(args.new, args.previous[problem.version]))
    if result:
        say(result)
    return 0 if result else FAILED_CHECK


def _compat_of_folder(args: Namespace) -> int:
    is_transitive = compatibility.level_named(args.level).endswith("_transitive")
    library, status = Library([args.new, *args.import_path]), 0
    schemas: list[Kept] = []
    for path in _schema_paths([args.new]):
        try:
            schemas += kept_in(library, library.file(path))
        except AvroError as error:
            complain(error, args)
            status = MISTAKE
    subjects = _subjects(args, {kept.name for kept in schemas}) if not status else {}
    checked = unsafe = 0
    if is_url(args.against):
        opening = _in_registry(args.against, subjects, is_transitive)
    else:
        opening = _in_git(args, library, is_transitive)
    with opening as earlier:
        for kept in schemas:
            before = earlier(kept)
            lines = [line for one in before for line in _problems(kept, *one, args.level)]
            for line in dict.fromkeys(lines):
                say(one_line(line))
            checked, unsafe = checked + bool(before), unsafe + bool(lines)
    new = len(schemas) - checked
    say(f"{checked - unsafe:,} compatible, {unsafe:,} not, {new:,} with no earlier version")
    return status or (FAILED_CHECK if unsafe else 0)


def _problems(kept: Kept, label: str, versions: list[Any], level: str) -> list[str]:
    new: Any = kept.schema
    found = compatibility.check(new, tuple(versions), level).problems
    return [f"{kept.file.path}: {one.describe(kept.name or 'it', label)}" for one in found]


@contextmanager
def _in_git(args: Namespace, library: Library, is_transitive: bool) -> Iterator[Earlier]:
    if is_transitive:
        raise UsageError("a git revision is one version; a transitive level needs a registry")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.new if os.path.isdir(args.new) else os.path.dirname(args.new) or "."
        revision = Revision(folder, args.against, library, Path(scratch).resolve())

        def earlier(kept: Kept) -> list[tuple[str, list[CompiledSchema]]]:
            try:
                schema = revision.earlier(kept)
            except AvroError as error:  # The change that mends it must be able to pass.
                warn(revision.worded(f"{kept.file.path} is not checked: {error}"))
                return []
            return [(f"that of {args.against}", [schema])] if schema else []

        yield earlier
        for error in revision.library.broken.values():
            warn(revision.worded(f"not checked against: {error}"))
        for name in revision.removed() if folder == args.new else ():
            say(f"{name} is no longer defined")


@contextmanager
def _in_registry(url: str, subjects: dict[str, list[str]], every: bool) -> Iterator[Earlier]:
    from avrocore.cli.registry import connected

    with connected(url) as registry:

        def earlier(kept: Kept) -> list[tuple[str, list[CompiledSchema]]]:
            own = subjects.get(kept.name, [kept.name]) if kept.name else []
            found = ((f"subject {one}", registry.versions(one, every=every)) for one in own)
            return [(label, versions) for label, versions in found if versions]

        yield earlier


def _subjects(args: Namespace, names: set[str | None]) -> dict[str, list[str]]:
    """The subjects of each full name that `--subject` gives any."""
    subjects: dict[str, list[str]] = {}
    for pair in dict.fromkeys(args.subject):
        name, _, subject = pair.partition("=")
        if not subject or name not in names:
            raise UsageError(f"--subject takes NAME=SUBJECT, with a schema's full name, not {pair}")
        if any(subject in others for others in subjects.values()):
            raise UsageError(f"two schemas cannot both be the subject {subject}")
        subjects.setdefault(name, []).append(subject)
    return subjects


def publish(args: Namespace) -> None:
    if not (args.registry or args.dry_run):
        raise UsageError("pass --registry URL, or --dry-run")
    library, schemas = Library([args.folder, *args.import_path]), []
    for path in _schema_paths([args.folder]):
        for kept in kept_in(library, library.file(path)):
            if kept.name:
                schemas.append(kept)
            else:
                warn(f"{path} is left out: its schema has no name to be a subject")
    planned = publications(schemas)
    subjects = {one.name: [one.name] for one in planned}
    subjects |= _subjects(args, set(subjects))
    if args.dry_run:
        for one in planned:
            after = ", ".join(subjects[name][0] for name in one.references)
            for subject in subjects[one.name]:
                say(f"{subject} (refers to {after})" if after else subject)
        return
    from avrocore.cli.registry import connected

    with connected(args.registry) as registry:
        versions: dict[str, int] = {}
        for one in planned:
            references = [(n, subjects[n][0], versions[subjects[n][0]]) for n in one.references]
            for subject in subjects[one.name]:
                versions[subject] = registry.publish(subject, one.text, references)
                say(f"{subject}: version {versions[subject]}")
