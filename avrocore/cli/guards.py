"""The commands that take every schema below a folder: lint and publish."""

from argparse import Namespace
from collections import Counter
from collections.abc import Collection

from avrocore.cli.main import FAILED_CHECK, one_line
from avrocore.cli.process import say, warn
from avrocore.errors import UsageError
from avrocore.repository.files import paths_below
from avrocore.repository.library import Library
from avrocore.repository.linting import file_findings
from avrocore.repository.subjects import kept_in, publications


def schema_paths(names: list[str]) -> list[str]:
    if not (paths := list(dict.fromkeys(path for name in names for path in paths_below(name)))):
        raise UsageError(f"no .avsc, .avdl or .avpr file is below {', '.join(names)}")
    return paths


def lint(args: Namespace) -> int:
    paths, library = schema_paths(args.paths), Library([*args.paths, *args.import_path])
    lines = [f"{path}: {finding}" for path in paths for finding in file_findings(path, library)]
    for line in lines:
        say(one_line(line))
    return FAILED_CHECK if lines else 0


def subjects_named(args: Namespace, names: Collection[str]) -> dict[str, list[str]]:
    """The subjects of each full name that `--subject` gives any."""
    subjects: dict[str, list[str]] = {}
    for pair in dict.fromkeys(args.subject):
        name, _, subject = pair.partition("=")
        if not subject or name not in names:
            raise UsageError(f"--subject takes NAME=SUBJECT, with a schema's full name, not {pair}")
        subjects.setdefault(name, []).append(subject)
    uses = Counter(subject for name in names for subject in subjects.get(name, [name]))
    if shared := [subject for subject, count in uses.items() if count > 1]:
        raise UsageError(f"two schemas cannot both be the subject {shared[0]}")
    return subjects


def publish(args: Namespace) -> None:
    if not (args.registry or args.dry_run):
        raise UsageError("pass --registry URL, or --dry-run")
    library, schemas = Library([args.folder, *args.import_path]), []
    for path in schema_paths([args.folder]):
        for kept in kept_in(library, library.file(path)):
            if kept.name:
                schemas.append(kept)
            else:
                warn(f"{path} is left out: its schema has no name to be a subject")
    planned = publications(schemas)
    subjects = {one.name: [one.name] for one in planned}
    subjects |= subjects_named(args, subjects)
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
