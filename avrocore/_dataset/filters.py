"""A `pyarrow.compute` expression as a filter of rows, and of the files that cannot hold any."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import and_

import pyarrow as pa
import pyarrow.compute as pc

from avrocore.errors import UsageError


def check_filter(filter: object) -> None:
    if not isinstance(filter, pc.Expression) or "FieldPath(" in str(filter):
        raise UsageError(
            'a filter is an expression over named columns, such as pyarrow.compute.field("day") > 1'
        )


def mentioned(filter: pc.Expression | None, names: Iterable[str]) -> list[str]:
    """The names that the filter may refer to. pyarrow tells no more than its text."""
    text = "" if filter is None else str(filter)
    return [
        name
        for name in names
        if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    ]


def verdicts(filter: pc.Expression, rows: pa.Table) -> pa.Array:
    """For each row, whether it passes. Null means no."""
    from pyarrow import acero

    steps = [
        acero.Declaration("table_source", acero.TableSourceNodeOptions(rows)),
        acero.Declaration("project", acero.ProjectNodeOptions([filter])),
    ]
    try:
        result = acero.Declaration.from_sequence(steps).to_table(use_threads=False)[0]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        cause = str(error).partition("\n")[0].partition(") in ")
        raise UsageError(f"the filter does not fit the columns: {cause[0]}{cause[1][:1]}") from None
    if result.type != pa.bool_():
        raise UsageError(f"the filter gives {result.type}, not true or false")
    return result.combine_chunks()


def may_pass(filter: pc.Expression, known: pa.Table, others: pa.Schema | None) -> list[bool] | None:
    """For each row of `known`, whether any values of the `others` could let it pass.

    Without their schema, they get the type null, which most functions take. If one does not, the
    result is None.
    """
    from pyarrow import dataset, fs

    if others is None:
        words = set(re.findall(r"\w+", str(filter))) - set(known.column_names)
        others = pa.schema([(word, pa.null()) for word in words])
    rows = list(zip(*(column.to_pylist() for column in known.columns), strict=True))
    distinct = list(dict.fromkeys(rows))
    fragments = dataset.FileSystemDataset.from_paths(  # They are only names, and are not opened.
        [str(index) for index in range(len(distinct))],
        pa.schema([*known.schema, *others]),
        dataset.IpcFileFormat(),
        fs.LocalFileSystem(),
        [reduce(and_, map(_has_value, known.schema, row)) for row in distinct],
    )
    try:  # A filter of the type null would count as false.
        possible = {
            distinct[int(one.path)] for one in fragments.get_fragments(filter & pc.scalar(True))
        }
    except pa.ArrowException:
        return None
    return [row in possible for row in rows]


def _has_value(field: pa.Field, value: object) -> pc.Expression:
    column = pc.field(field.name)
    return column.is_null() if value is None else column == pa.scalar(value, field.type)
