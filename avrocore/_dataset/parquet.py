"""Converts between Avro and Parquet where pyarrow alone would change or omit some of the data."""

import io
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from avrocore._columns.layouts import leaves
from avrocore._columns.tables import SCHEMA_KEY, TableOptions
from avrocore._compile.cache import CompiledSchema, compile_foreign
from avrocore._compile.options import LogicalTypes, OutOfRange
from avrocore._compile.schema_json import compile_as_foreign
from avrocore._dataset.layout import Query, TableLayout
from avrocore._dataset.plan import Plan
from avrocore._dataset.sources import with_range_index
from avrocore._model.logical import DURATION
from avrocore._model.render import Renderer
from avrocore.errors import AvroError, EncodeError
from avrocore.limits import DEFAULT_LIMITS, Limits

# Parquet has no group without fields, so such a record gets this one.
_STAND_IN = {"name": "_empty", "type": "null", "default": None}


def layout_for(
    plan: Plan, logical_types: LogicalTypes, limits: Limits, out_of_range: OutOfRange = "error"
) -> TableLayout:
    """Return the layout in which the plan's rows are written to Parquet.

    pyarrow writes no intervals, so a `duration` stays 12 bytes, which is Parquet's encoding too.
    """
    options = TableOptions.of(None, logical_types, limits, out_of_range)
    query = Query(options.converting(without=[DURATION]))
    assert plan.schema
    return TableLayout(
        plan._replace(schema=plan.schema.derive(_with_stand_ins, bool(plan.keys))), query
    )


def _with_stand_ins(schema: CompiledSchema, has_keys: bool) -> Any:
    renderer = Renderer()
    whole = renderer.render(schema.root)
    for definition in renderer.definitions.values():
        if definition.get("fields") == [] and not (has_keys and definition is whole):
            definition["fields"] = [_STAND_IN]
    return compile_as_foreign(whole)


def original_schema(columns: pa.Schema) -> CompiledSchema | None:
    """Return the Avro schema that a Parquet file was made from, or None if unknown or outdated.

    The schema in the metadata counts only if `layout_for` still gives these columns for it.
    """
    with suppress(AvroError, KeyError, pa.ArrowException, OSError):
        schema = compile_foreign((columns.metadata or {})[SCHEMA_KEY], DEFAULT_LIMITS)
        # Compare after a trip through Parquet, since old pyarrow reads a map's enums as text.
        for logical_types in (True, "vendor"):
            layout = layout_for(Plan([], schema), logical_types, DEFAULT_LIMITS)
            pq.ParquetWriter(empty := io.BytesIO(), layout.schema).close()
            if pq.ParquetFile(empty).schema_arrow.equals(columns):
                return schema
    return None


def open_rows(stream: IO[bytes], int96_unit: str) -> tuple[pa.RecordBatchReader, int]:
    """Return a reader of a Parquet file's rows, and their number."""
    file = pq.ParquetFile(stream, coerce_int96_timestamp_unit=int96_unit)
    reader = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
    return with_range_index(reader, file.metadata.num_rows), file.metadata.num_rows


def int96_units(stream: IO[bytes], units: list[str]) -> list[str]:
    """Return those of `units` ("ns", "us") that hold every INT96 timestamp of the file exactly.

    pyarrow lets nanoseconds overflow outside the years 1677 to 2262, and truncates to microseconds.
    """
    fine, coarse = (pq.ParquetFile(stream, coerce_int96_timestamp_unit=one) for one in ("ns", "us"))
    pairs = zip(fine.schema_arrow, coarse.schema_arrow, strict=True)
    names = [one.name for one, other in pairs if one.type != other.type]
    if not names:
        return units
    holds = {"ns": True, "us": True}
    batches = (file.iter_batches(columns=names, use_threads=False) for file in (fine, coarse))
    for one, other in zip(*batches, strict=True):
        columns = (leaves(batch.to_struct_array()) for batch in (one, other))
        for nanos, micros in zip(*columns, strict=True):
            if nanos.type != micros.type:
                nanos, micros = nanos.view(pa.int64()), micros.view(pa.int64())
                holds["ns"] &= not pc.any(pc.greater_equal(pc.abs(micros), 2**63 // 1000)).as_py()
                # The product overflows just as the nanoseconds did.
                holds["us"] &= not pc.any(pc.not_equal(pc.multiply(micros, 1000), nanos)).as_py()
    if not (units := [unit for unit in units if holds[unit]]):
        raise EncodeError(
            "no Avro type holds both the years and the nanoseconds of its INT96 times"
        )
    return units
