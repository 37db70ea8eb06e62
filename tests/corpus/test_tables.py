import io

from support.kit import exactly
from support.tables import rows_of

import avrocore
from avrocore import arrow
from avrocore.errors import UsageError

RECURSIVE = {"recursive.avro"}


def test_a_table_holds_the_values_of_the_row_reader(valid_file):
    reader = avrocore.reader(valid_file, logical_types="all")
    rows = exactly(list(reader))
    try:
        table = arrow.read_table(valid_file)
    except UsageError as error:
        assert "recursive" in str(error) and valid_file.name in RECURSIVE
        return
    table.validate(full=True)
    assert exactly(rows_of(table, reader.writer_schema)) == rows
    arrow.write_table(table, out := io.BytesIO())
    assert exactly(list(avrocore.reader(io.BytesIO(out.getvalue()), logical_types="all"))) == rows
