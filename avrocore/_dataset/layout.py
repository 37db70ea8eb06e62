"""The columns of a dataset: those that are decoded, and those that a file's place gives."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import pyarrow as pa

from avrocore._columns.shapes import check_selected
from avrocore._columns.tables import TableOptions, TableReader
from avrocore._compile.cache import CompiledSchema
from avrocore._dataset.filters import check_filter, may_pass, mentioned, verdicts
from avrocore._dataset.hive import value_of
from avrocore._dataset.listing import File
from avrocore._dataset.messages import table_of
from avrocore._dataset.typed_keys import stored_value
from avrocore._dataset.versions import field_names
from avrocore._plan.selection import selection_of, way_to
from avrocore.errors import UsageError

Constant = tuple[pa.Field, pa.Scalar]
_MOST_ROWS = 1 << 20  # In a batch with a repeated text, which must stay below Arrow's 2 GiB.


class Query(NamedTuple):
    """What a caller asks of some files, as in `read_table`."""

    options: TableOptions
    filter: Any = None
    filename: str | None = None


class Places:
    """The columns that have one value in each file: partition keys, and the file's name."""

    def __init__(self, keys: Mapping[str, str], filename: str | None) -> None:
        self._keys, self._filename = keys, filename
        types = {"long": pa.int64(), "string": pa.string()}
        self.fields = {key: pa.field(key, types[kind]) for key, kind in keys.items()}
        if filename is not None:
            self.fields[filename] = pa.field(filename, pa.string())

    def value(self, file: File, name: str) -> str | int | None:
        if name != self._filename:
            return value_of(file.partition.get(name), self._keys[name])
        return (path := file.location.name) and path.encode(errors="backslashreplace").decode()

    def constant(self, file: File, name: str) -> Constant:
        return (field := self.fields[name]), pa.scalar(self.value(file, name), field.type)

    def table(self, files: Sequence[File], names: Sequence[str]) -> pa.Table:
        """One row for each file."""
        columns = {name: [self.value(file, name) for file in files] for name in names}
        return pa.table(columns, schema=pa.schema([self.fields[name] for name in names]))

    def added_to(self, batch: pa.RecordBatch, file: File) -> pa.RecordBatch:
        return _with_constants(batch, [self.constant(file, name) for name in self.fields])

    def pruned(self, files: list[File], filter: Any, others: pa.Schema | None) -> list[File] | None:
        """The files that may hold a row that passes. `others` and None are as for `may_pass`."""
        if not (files and (names := mentioned(filter, self.fields))):
            return files
        known = self.table(files, names)
        if others is not None and not others:
            return list(compress(files, verdicts(filter, known).to_pylist()))
        flags = may_pass(filter, known, others)
        return None if flags is None else list(compress(files, flags))


class Layout:
    """Makes the rows that were asked for out of those that are decoded. It pickles.

    Args:
        keys: The type of each partition key. One that is a field of the reader too is no column of
            its own: it only fills in for files that lack the field.
        metadata: Entries for the schema of the table.

    Attributes:
        table: Reads the fields that the columns and the filter need.
        tests_rows: Whether batches must pass through `chosen`.
    """

    def __init__(
        self,
        reader: CompiledSchema,
        query: Query,
        keys: Mapping[str, str],
        metadata: Mapping[bytes, bytes],
    ) -> None:
        self.reader, self.query, self._keys, self._metadata = reader, query, keys, metadata
        own, columns = field_names(reader), query.options.columns
        if query.filename is not None and query.filename in (*own, *keys):
            raise UsageError(f"the data has a column {query.filename!r}; pass another filename")
        self.shared_keys = [key for key in keys if key in own]
        self.places = Places({k: kind for k, kind in keys.items() if k not in own}, query.filename)
        added = self.places.fields
        known = [*own, *added]
        self._names = known if columns is None else list(selection_of(columns, known) or ())
        check_selected(self._names, known, ())
        self._decoded = columns and tuple(name for name in columns if name not in added)
        self.table = self._table(self._decoded)
        self.schema = self.table.schema
        if added or metadata:
            fields = [added.get(name) or self.schema.field(name) for name in self._names]
            self.schema = pa.schema(fields, {**metadata, **self.schema.metadata})
        self._tested = mentioned(query.filter, own)
        if self._tested and self._decoded is not None:
            self._decoded += tuple(self._tested)
            self.table = self._table(self._decoded)
        self._tested_places = mentioned(query.filter, added)
        self._added = [name for name in added if name in (*self._names, *self._tested_places)]
        self._others = pa.schema([self.table.schema.field(name) for name in self._tested])
        # Pruning alone settles a filter that is only of places.
        self.tests_rows = query.filter is not None and bool(self._tested or not self._tested_places)
        decoded = self.table.schema.names
        self._completed = [*decoded, *self._added] if self.tests_rows else self._names
        if query.filter is not None:
            fields = [*self._others, *(added[name] for name in self._tested_places)]
            verdicts(query.filter, pa.Table.from_batches([], pa.schema(fields)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self.reader, self.query, self._keys, self._metadata)

    def _table(self, columns: tuple[str, ...] | None) -> TableReader:
        return self.reader.derive(TableReader, self.query.options._replace(columns=columns))

    def narrowed(self, columns: Sequence[str] | None, filter: Any = None) -> Self:
        """With fewer of its columns or rows. The reader schema was chosen for no others."""
        query = self.query
        if filter is not None:
            check_filter(filter)
            verdicts(filter, pa.Table.from_batches([], self.schema))
            query = query._replace(filter=filter if query.filter is None else query.filter & filter)
        if columns is not None:
            names = tuple(one for name in columns for one in self._within(name))
            query = query._replace(options=query.options._replace(columns=names))
        return type(self)(self.reader, query, self._keys, self._metadata)

    def _within(self, name: str) -> list[str]:
        before = self.query.options.columns
        if before is None or any(f"{name}.".startswith(f"{one}.") for one in before):
            return [name]
        if below := [one for one in before if one.startswith(f"{name}.")]:
            return below
        raise UsageError(f"no column is named {name!r}; there are {', '.join(before)}")

    def pruned(self, files: list[File]) -> list[File]:
        found = self.places.pruned(files, self.query.filter, self._others)
        return files if found is None else found

    def for_file(self, file: File, writer: CompiledSchema) -> tuple[TableReader, list[Constant]]:
        """What decodes the file, and the value of each other column."""
        values = [self.places.constant(file, name) for name in self._added]
        lacking = [key for key in self.shared_keys if key in file.partition]
        lacking = [
            k for k in lacking if k in self.table.schema.names and k not in field_names(writer)
        ]
        if not lacking:
            return self.table, values
        values += [self._typed_constant(key, file.partition[key]) for key in lacking]
        own = field_names(self.reader)
        columns = own if self._decoded is None else self._decoded
        return self._table(
            tuple(one for one in columns if way_to(one, own)[0] not in lacking)
        ), values

    def _typed_constant(self, key: str, text: str | None) -> Constant:
        type, data = stored_value(self.reader, key, text)
        table = type.derive(TableReader, self.query.options._replace(columns=None))
        column = table_of(table, table.program(type), [data], None).column(0)
        return self.table.schema.field(key), column[0]

    def completed(self, batch: pa.RecordBatch, values: list[Constant]) -> list[pa.RecordBatch]:
        """A decoded batch with the values from `for_file`, ready for `chosen` if that is needed."""
        if not values:
            return [batch]
        parts = (batch.slice(start, _MOST_ROWS) for start in range(0, len(batch), _MOST_ROWS))
        return [_with_constants(part, values).select(self._completed) for part in parts]

    def chosen(self, batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
        """The rows that pass the filter, in the columns that were asked for."""
        rows = pa.Table.from_batches(batches)
        passes, wanted = verdicts(self.query.filter, rows), rows.select(self._names)
        if not self._names:
            return list(wanted.slice(0, passes.true_count).to_batches())
        # A struct that the filter needed whole is cut down again.
        wanted = wanted if wanted.schema == self.schema else wanted.cast(self.schema)
        return list(wanted.filter(passes).to_batches())


def _with_constants(batch: pa.RecordBatch, values: list[Constant]) -> pa.RecordBatch:
    for field, value in values:
        batch = batch.append_column(field, _repeated(value, len(batch)))
    return batch


def _repeated(value: pa.Scalar, count: int) -> pa.Array:
    """pyarrow 20 cannot repeat a value of an extension type."""
    if not isinstance(value.type, pa.BaseExtensionType):
        return pa.repeat(value, count)
    stored = value.value if value.is_valid else pa.scalar(None, value.type.storage_type)
    return pa.ExtensionArray.from_storage(value.type, pa.repeat(stored, count))
