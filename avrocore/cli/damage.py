"""The commands for damaged files: check and repair."""

from argparse import Namespace

from avrocore._container.reader import reader
from avrocore._container.recovery import recover
from avrocore.cli.main import FAILED_CHECK, MISTAKE, complain
from avrocore.cli.process import say, warn
from avrocore.cli.streams import STANDARD, destination, label, source
from avrocore.errors import AvroError


def check(args: Namespace) -> int:
    status = 0
    for name in args.files or [STANDARD]:
        try:
            with source(name) as stream:
                # Underlying values, since the year 10000 is valid Avro.
                count = sum(1 for _ in reader(stream, logical_types=False))
        except (AvroError, OSError) as error:
            complain(error, args)
            status = max(status, FAILED_CHECK if isinstance(error, AvroError) else MISTAKE)
        else:
            say(f"{label(name)}: {count:,} records, all intact")
    return status


def repair(args: Namespace) -> None:
    with (
        destination(args.destination, [args.source], force=args.force) as out,
        source(args.source, seekable=True) as stream,
    ):
        skipped = recover(stream, out)
    for start, end in skipped:
        warn(f"skipped bytes {start:,} to {end:,}")
    if not skipped:
        warn("every block is intact")
