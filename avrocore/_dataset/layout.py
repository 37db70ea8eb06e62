"""Fits a plan to a query: which Arrow columns are decoded, and which come from a file's path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self

import pyarrow as pa

from avrocore._columns.layouts import batch_as
from avrocore._columns.shapes import check_selected
from avrocore._columns.tables import BATCH, SCHEMA_KEY, TableOptions, TableReader, column_of
from avrocore._compile.cache import CompiledSchema, compile_schema
from avrocore._compile.schema_json import standard_text
from avrocore._dataset.digests import DIGEST_KEY
from avrocore._dataset.filters import may_pass, tested_columns, tested_ways, verdicts
from avrocore._dataset.keys import filename_key, with_keys
from avrocore._dataset.listing import File
from avrocore._dataset.missed_files import note_scan
from avrocore._dataset.notes import COUNTED_MARK, counted_columns
from avrocore._dataset.opening import Headers
from avrocore._dataset.plan import OnError, Plan, Request, plan_scan, plan_with
from avrocore._dataset.versions import field_names
from avrocore._model.names import is_simple_name
from avrocore._model.types import Record
from avrocore._plan.selection import selection_of, way_to
from avrocore.errors import UsageError
from avrocore.types import Schema

Values = dict[str, bytes]  # The encoded value of each column that a file's path fills in.


class Query(NamedTuple):
    """The columns, filter and `filename` column that a caller asks for, as in `read_table`.

    Attributes:
        digest: The digest of the files' listing, for the result's metadata.
    """

    options: TableOptions
    filter: Any = None
    filename: str | None = None
    digest: bytes | None = None


def plan_columns(
    files: list[File],
    reader_schema: Schema | None,
    query: Query,
    on_error: OnError | None = None,
    stack: ExitStack | None = None,
    *,
    needs_headers: bool = False,
) -> "TableLayout":
    """Plan a query over the files, and return its layout.

    Pass a `stack` if exactly one scan follows, in this process. A file may then stay open on it.
    `needs_headers` reads the headers even if the plan could do without them.
    """
    limits = query.options.limits
    reader = compile_schema(reader_schema, limits) if reader_schema else None
    is_lone = len(files) == 1 and not files[0].partition
    if not (stack and is_lone and query.filter is None and query.filename is None):
        request, query = _request(files, reader, query, on_error, needs_headers)
        return TableLayout(plan_scan(files, request, stack), query)
    # For a lone file, the layout follows from one header, so the last one is reused if it can be.
    # Planning takes as long as decoding a few thousand rows.
    found = (headers := Headers(files, limits, stack)).read([0])
    header = found[0].header if found else None
    last = header.schema.derive(_last_layout) if header else []
    key = reader, query, header and header.meta
    for earlier_key, earlier in last[:]:
        if earlier_key == key:
            return earlier.for_same_headers(found)
    request, query = _request(files, reader, query, on_error, needs_headers)
    layout = TableLayout(plan_with(headers, files, request), query)
    last[:] = [(key, layout.for_same_headers([]))]
    return layout


def _last_layout(_writer: CompiledSchema) -> list[tuple[object, "TableLayout"]]:
    """Make a writer schema's one-item cache: the last lone file's layout, with its cache key."""
    return []


def _request(
    files: list[File],
    reader: CompiledSchema | None,
    query: Query,
    on_error: OnError | None,
    needs_headers: bool,
) -> tuple[Request, Query]:
    """Return the request for the planner, and the query with `filename` among its columns."""
    options, filename, tested = query.options, query.filename, tested_columns(query.filter)
    columns = options.columns
    if columns is not None and filename is not None and filename not in columns:
        query = query._replace(options=options._replace(columns=(*columns, filename)))
    may_prune = any(name == filename or any(name in f.partition for f in files) for name in tested)
    request = Request(
        reader=reader,
        columns=columns and [name for name in columns if name != filename],
        tested=[way for way in tested_ways(query.filter) if way[0] != filename],
        prune=partial(_passing, query) if may_prune else None,
        needs_headers=needs_headers,
        on_error=on_error,
        limits=options.limits,
        vendor=options.converted.vendor,
    )
    return request, query


def _passing(query: Query, plan: Plan) -> list[bool]:
    """Return for each of the plan's files whether it may hold a row that passes the filter."""
    assert plan.schema
    places, tested = Places(plan, query), tested_columns(query.filter)
    own = tuple(name for name in tested if name in field_names(plan.schema))
    others = plan.schema.derive(TableReader, query.options._replace(columns=own)).schema
    known = [name for name in tested if name in places.added]
    # A column that only other versions have gets the type null, which most functions take.
    absent = [pa.field(name, pa.null()) for name in tested if name not in (*own, *known)]
    judge = partial(may_pass, query.filter, others=pa.schema([*others, *absent]))
    return places.judged(plan.files, known, judge)


class Places:
    """The columns that come from a file's path: its partition keys, and the `filename` column.

    Attributes:
        keys: All these columns, by name.
        added: The names of those that are not fields of the schema, so that only the path gives
            their values.
    """

    def __init__(self, plan: Plan, query: Query) -> None:
        self._filename, self._converted = query.filename, query.options.converted
        self.keys = {key.name: key for key in plan.keys}
        if (name := query.filename) is not None:
            if name in self.keys or (plan.schema and name in field_names(plan.schema)):
                raise UsageError(f"the data has a column {name!r}; pass another filename")
            self.keys[name] = filename_key(name)
        self.added = [name for name, key in self.keys.items() if not key.is_field]

    def text(self, file: File, name: str) -> str | None:
        return file.path if name == self._filename else self.keys[name].text_in(file.partition)

    def datum(self, file: File, name: str) -> bytes:
        return self.keys[name].datum(self.text(file, name))

    def field(self, name: str) -> pa.Field:
        options = TableOptions(None, self._converted)
        return self.keys[name].type.derive(TableReader, options).schema[0].with_name(name)

    def column(self, name: str, count: int, data: bytes) -> pa.Array:
        return column_of(self.keys[name].type, self._converted, [(count, data)])

    def judged(
        self, files: list[File], names: list[str], judge: Callable[[pa.Table], Iterable[Any]]
    ) -> list[bool]:
        """Return for each file whether `judge` accepts its values in the columns `names`.

        `judge` gets a table with a row for each distinct set of values, and returns a verdict for
        each row.
        """
        if not (names and files):
            return [True] * len(files)
        rows = [tuple(self.text(file, name) for name in names) for file in files]
        distinct = list(dict.fromkeys(rows))
        columns = [
            self.column(name, len(texts), b"".join(map(self.keys[name].datum, texts)))
            for name, texts in zip(names, zip(*distinct, strict=True), strict=True)
        ]
        table = pa.table(columns, schema=pa.schema(map(self.field, names)))
        passing = set(compress(distinct, judge(table)))
        return [row in passing for row in rows]


class TableLayout:
    """Turns decoded batches into a query's result: adds the paths' columns, and filters rows.

    It can be pickled.

    Attributes:
        schema: The Arrow schema of the result.
        tests_rows: Whether batches must be filtered. They need not be if the filter tests only
            columns that come from paths, since pruning the files settles it.
    """

    def __init__(self, plan: Plan, query: Query) -> None:
        assert plan.schema
        self.plan, self.query, self._reader = plan, query, plan.schema
        self.places = places = Places(plan, query)
        self._own = field_names(plan.schema)
        known, columns = dict.fromkeys([*self._own, *places.added]), query.options.columns
        names = list(known if columns is None else selection_of(columns, known) or ())
        check_selected(names, known, ())
        tested = tested_columns(query.filter)
        if absent := [name for name in tested if name not in known]:
            raise UsageError(f"the filter has a column {absent[0]!r}; there are {', '.join(known)}")
        self.tests_rows = query.filter is not None and not (
            tested and all(name in places.added for name in tested)
        )
        self._decoded = columns and tuple(name for name in columns if name not in places.added)
        self.schema = self._needed = self._schema(names)
        if self.tests_rows:
            if self._decoded is not None:
                self._decoded += tuple(name for name in tested if name not in places.added)
            self._needed = self._schema(list(dict.fromkeys([*names, *tested])))
            verdicts(query.filter, pa.Table.from_batches([], self._needed))
        self._keys = [key for key in places.keys.values() if key.name in self._needed.names]

    def __reduce__(self) -> tuple[Any, ...]:
        return TableLayout, (self.plan, self.query)

    def table(self, without: tuple[str, ...] = ()) -> TableReader:
        """Return the reader that decodes the needed fields, except those in `without`.

        `without` names the columns that a file's folders fill in.
        """
        columns = self._decoded
        if without := tuple(name for name in without if name in self._own):
            columns = tuple(self._own) if columns is None else columns
            columns = tuple(one for one in columns if way_to(one, self._own)[0] not in without)
        options = self.query.options._replace(columns=columns, merged=self.plan.is_merged)
        return self._reader.derive(TableReader, options)

    def _schema(self, names: list[str]) -> pa.Schema:
        decoded, added = self.table().schema, self.places.added
        digest = {DIGEST_KEY: self.query.digest} if self.query.digest else {}
        if not (added or self.plan.metadata):
            return decoded.with_metadata(decoded.metadata | digest) if digest else decoded
        entries = self.plan.metadata.items()
        metadata = {key.encode("utf-8", "surrogateescape"): value for key, value in entries}
        metadata |= decoded.metadata | digest
        typed = tuple(k for k in self.plan.keys if k.is_stored and is_simple_name(k.name))
        # Include the keys' stored types, so that writing the table back keeps them.
        if isinstance(self._reader.root, Record):
            whole = self._reader.derive(with_keys, typed)
            metadata[SCHEMA_KEY] = whole.derive(standard_text).encode()
        fields = {field.name: field for field in (*decoded, *map(self.places.field, added))}
        for name in counted_columns(self.plan.metadata) & fields.keys():
            fields[name] = fields[name].with_metadata({COUNTED_MARK: b""})
        return pa.schema([fields[name] for name in names], metadata)

    def no_rows(self) -> pa.RecordBatch:
        """Return an empty batch from our own builder: pyarrow cannot make one of every type."""
        table = self.table()
        decoded = table.finish(table.take_builder())
        columns = dict(zip(decoded.schema.names, decoded.columns, strict=True))
        columns |= {name: self.places.column(name, 0, b"") for name in self.places.added}
        return batch_as(pa.record_batch(columns), self.schema)

    def narrowed(self, columns: Sequence[str] | None, filter: Any = None) -> Self:
        """Return a layout for the same plan, with only these columns and with a further filter."""
        plan, query = self.plan, self.query
        if filter is not None:
            tested_columns(filter)
            verdicts(filter, pa.Table.from_batches([], self.schema))
            query = query._replace(filter=filter if query.filter is None else query.filter & filter)
            plan = plan._replace(files=list(compress(plan.files, _passing(query, plan))))
        if columns is not None:
            names = tuple(one for name in columns for one in self._within(name))
            query = query._replace(options=query.options._replace(columns=names))
        return type(self)(plan, query)

    def with_files(self, files: list[File]) -> Self:
        return type(self)(self.plan._replace(files=files), self.query)

    def for_same_headers(self, files: list[File]) -> Self:
        """Return a cheap copy for other files, whose headers must be like those of the plan's."""
        twin = object.__new__(type(self))
        twin.__dict__ = {**self.__dict__, "plan": Plan(files, *self.plan[1:])}
        return twin

    def _within(self, name: str) -> list[str]:
        """Return the selected column paths that are left when the query is narrowed to `name`."""
        before = self.query.options.columns
        if before is None or any(f"{name}.".startswith(f"{one}.") for one in before):
            return [name]
        if below := [one for one in before if one.startswith(f"{name}.")]:
            return below
        raise UsageError(f"no column is named {name!r}; there are {', '.join(before)}")

    def values(self, file: File, writer: CompiledSchema) -> Values:
        """Return the encoded value of each needed column that the file's path fills in."""
        filled = self.plan.filled_in(file, writer, self._keys)
        return {key.name: self.places.datum(file, key.name) for key in filled}

    def completed(
        self, batch: pa.RecordBatch, runs: list[tuple[Values, int]]
    ) -> Iterator[tuple[pa.RecordBatch, int]]:
        """Add the paths' columns to a decoded batch, filter it, and yield the result in parts.

        Each part comes with the size in bytes of the added columns. A batch may span files, so
        `runs` has the paths' values and the row count for each stretch of its rows.
        """
        if not runs[0][0]:
            yield self._chosen(batch), 0
            return
        start = 0
        for part in _parts(runs):
            rows = batch.slice(start, count := sum(count for _, count in part))
            added = {
                name: self.places.column(name, count, b"".join([one[name] * n for one, n in part]))
                for name in runs[0][0]
            }
            columns = dict(zip(rows.schema.names, rows.columns, strict=True)) | added
            arrays = [columns[name] for name in self._needed.names]
            rows, start = pa.RecordBatch.from_arrays(arrays, schema=self._needed), start + count
            yield self._chosen(rows), sum(one.get_total_buffer_size() for one in added.values())

    def _chosen(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Return the rows that pass the filter, with only the columns that were asked for."""
        if not self.tests_rows:
            return batch
        passes = verdicts(self.query.filter, pa.Table.from_batches([batch]))
        wanted = batch_as(batch, self.schema)  # A struct that the filter needed whole is cut down.
        return wanted.filter(passes) if self.schema else wanted.slice(0, passes.true_count)


def _parts(runs: list[tuple[Values, int]]) -> Iterator[list[tuple[Values, int]]]:
    """Cut the runs into parts, so that the repeated values of a part do not outgrow a batch."""
    width = max(sum(len(datum) + 8 for datum in values.values()) for values, _ in runs)
    most = room = max(BATCH // width, 1)
    part = []
    for values, count in runs:
        while count:
            part.append((values, taken := min(count, room)))
            count, room = count - taken, room - taken
            if not room:
                yield part
                part, room = [], most
    if part:
        yield part


class Rescans:
    """Gives a layout for each scan of files that are scanned many times.

    The sizes and bytes that were fetched while planning serve only the first scan, since the files
    may change.
    """

    def __init__(self, layout: TableLayout) -> None:
        self.layout = layout.with_files([one._replace(header=None) for one in layout.plan.files])

    def next(self) -> TableLayout:
        note_scan(self.layout.query.digest)
        layout = self.layout
        if any(file.location.listed_size is not None for file in layout.plan.files):
            files = [File(one.location.afresh(), one.partition) for one in layout.plan.files]
            self.layout = layout.with_files(files)
        return layout
