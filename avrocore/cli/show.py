"""The commands that print what is in a file: cat, schema and info."""

import csv
import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.options import ReadOptions
from avrocore._compile.schema_json import standard_text
from avrocore._container.codecs import BLOCK_READERS
from avrocore._container.header import Header
from avrocore._container.source import blocks, stored_blocks
from avrocore._dataset.hive import with_partition
from avrocore._engine.rows.block_reading import Records
from avrocore._json.avro_writing import json_forms
from avrocore._json.plain_writing import printer, spell
from avrocore._model.canonical import canonical_form, digest
from avrocore._model.json_values import spell_real
from avrocore._model.types import Record
from avrocore._storage.locations import EVERYTHING, NOTHING
from avrocore.cli.streams import STANDARD, inputs, label, partition_types, schema_in, source
from avrocore.errors import READER_SCHEMA, UsageError
from avrocore.limits import DEFAULT_LIMITS

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def cat(args: Namespace) -> None:
    if args.codecs:
        print(*sorted(BLOCK_READERS), sep="\n")
        return
    asked = schema_in(args.reader_schema) if args.reader_schema else None
    files = inputs(args.files or [STANDARD])
    types = partition_types(files)
    wanted = NOTHING if args.schema or args.metadata else EVERYTHING
    table, printed, left = _Csv(), printer(4 if args.pretty else None), args.limit
    for given in files:
        with source(given, bar=not sys.stdout.isatty(), wanted=wanted) as stream:
            name, header = given.name, Header.read(stream, DEFAULT_LIMITS)
            if args.schema or args.metadata:
                print(
                    _indented(header.schema)
                    if args.schema
                    else json.dumps(_metadata(header), indent=4)
                )
                continue
            reader = asked
            if types:
                reader = with_partition(asked or header.schema, types, given.file.partition)
            options = ReadOptions(
                logical_types=not args.raw and "all", to_print=True, julian=header.is_julian()
            )
            if args.format == "avro-json":
                binding = json_forms(header.schema, reader, options)
            else:
                binding = header.schema.reading(reader, options)
            fields = _fields(reader or header.schema, args.fields, name)
            records: Iterator[Any] = islice(
                Records(binding, blocks(stream, header, DEFAULT_LIMITS)), left
            )
            if args.fields:
                records = ({field: record[field] for field in args.fields} for record in records)
            lines = (
                table.lines(records, fields, name)
                if args.format == "csv"
                else map(printed, records)
            )
            count = _write(lines)
            left = None if left is None else left - count
        if left == 0:
            return


def _write(lines: Iterable[str]) -> int:
    count, write = 0, sys.stdout.write
    for count, line in enumerate(lines, 1):  # noqa: B007
        write(line + "\n")
    return count


def _fields(schema: CompiledSchema, wanted: list[str] | None, name: str) -> list[str] | None:
    """The names to print, or None if the values are no records."""
    known = (
        [field.name for field in schema.root.fields] if isinstance(schema.root, Record) else None
    )
    if missing := [field for field in wanted or () if field not in (known or ())]:
        raise UsageError(
            f"{label(name)} has no field {missing[0]!r}; it has {', '.join(known or ['none'])}"
        )
    return wanted or known


class _Csv:
    """One table for all files, with its header on standard output before the first row."""

    def __init__(self) -> None:
        self._columns: list[str] | None = None
        self._writer = csv.writer(self)
        self._printed = printer()

    def write(self, line: str) -> str:
        """What `csv.writer` calls; `writerow` hands the result back."""
        return line.removesuffix("\r\n")

    def lines(self, records: Iterable[Any], fields: list[str] | None, name: str) -> Iterator[str]:
        columns = ["value"] if fields is None else fields
        if self._columns is None:
            self._columns = columns
            print(self._writer.writerow(map(self._cell, columns)))
        elif set(columns) != set(self._columns):
            cause = f"{label(name)} has other fields than the first file"
            raise UsageError(cause).advising(READER_SCHEMA)
        for record in records:
            values = [record] if fields is None else [record[column] for column in self._columns]
            yield self._writer.writerow(map(self._cell, values))

    def _cell(self, value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            value = spell_real(value) if isinstance(value, float) else value
            if not isinstance(value, str):
                return str(value)  # A number, even a negative one, is no formula.
        if not isinstance(value, str | bool | dict | list):
            value = spell(value)
        text = value if isinstance(value, str) else self._printed(value)
        return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _indented(schema: CompiledSchema) -> str:
    return json.dumps(json.loads(standard_text(schema)), indent=4)


def _metadata(header: Header) -> dict[str, str]:
    return {key: value for key, value in header.metadata().items() if key != "avro.schema"}


def schema(args: Namespace) -> None:
    compiled = schema_in(args.source)
    if args.fingerprint or args.algorithm:
        print(digest(canonical_form(compiled.root), args.algorithm or "CRC-64-AVRO").hex())
    else:
        print(canonical_form(compiled.root) if args.canonical else _indented(compiled))


def info(args: Namespace) -> None:
    for given in inputs(args.files or [STANDARD]):
        with source(given) as stream:
            header = Header.read(stream, DEFAULT_LIMITS)
            count = records = stored = largest = 0
            for in_block, data, _ in stored_blocks(stream, header):
                count, records = count + 1, records + in_block
                stored, largest = stored + len(data), max(largest, len(data))
        facts = {
            "file": given.name,
            "schema": header.schema.root.label,
            "codec": header.codec,
            "records": records,
            "blocks": count,
            "header_bytes": header.size,
            "stored_bytes": stored,
            "largest_block_bytes": largest,
            "metadata": _metadata(header),
        }
        print(json.dumps(facts, indent=4))
