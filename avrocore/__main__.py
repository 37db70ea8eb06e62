"""The command line: prints container files as JSON."""

import argparse
import datetime as dt
import json
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from avrocore._version import __version__
from avrocore.read import BLOCK_READERS, reader


class CleanJSONEncoder(json.JSONEncoder):
    """Spells dates and times in ISO form, decimals and UUIDs as text, and bytes as Latin-1."""

    def default(self, o: Any) -> Any:
        if isinstance(o, dt.date | dt.time):
            return o.isoformat()
        if isinstance(o, Decimal | UUID):
            return str(o)
        return o.decode("latin-1") if isinstance(o, bytes) else super().default(o)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="avrocore", description="Print Avro files as JSON lines.")
    parser.add_argument("file", nargs="*", help="files to read; - or none for standard input")
    parser.add_argument("--schema", action="store_true", help="print the schema")
    parser.add_argument("--metadata", action="store_true", help="print the header's metadata")
    parser.add_argument("--codecs", action="store_true", help="list the codecs")
    parser.add_argument("--version", action="version", version=f"avrocore {__version__}")
    parser.add_argument("-p", "--pretty", action="store_true", help="indent the JSON")
    args = parser.parse_args(list(argv or sys.argv)[1:])
    if args.codecs:
        print(*sorted(BLOCK_READERS), sep="\n")
        return
    for name in args.file or ["-"]:
        with reader(sys.stdin.buffer if name == "-" else name) as records:
            schema = records.metadata.pop("avro.schema")
            if args.schema or args.metadata:
                print(json.dumps(json.loads(schema) if args.schema else records.metadata, indent=4))
                continue
            for record in records:
                print(json.dumps(record, cls=CleanJSONEncoder, indent=4 if args.pretty else None))


if __name__ == "__main__":
    main()
