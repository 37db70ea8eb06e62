"""The tables of `docs/options.md`: an option works where they name it, and is refused elsewhere."""

import io
from decimal import Decimal
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support import kit, paths
from support.pages import ROOT

import avrocore
from avrocore import Limits

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

ORDER = kit.record(
    "Order",
    id="long",
    day=kit.logical("int", "date"),
    at={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"},
    price=kit.decimal(9, 2),
)
ROWS = [{"id": id, "day": 1, "at": 5, "price": Decimal("1234.50")} for id in (1, 2)]
NEWER = ORDER | {"fields": [*ORDER["fields"], {"name": "tier", "type": "int", "default": 7}]}
TABLE = pa.table({"id": range(3000), "text": [f"{n * n:x} {n % 7}" for n in range(3000)]})
TEXTS = kit.record("Order", id="long", text="string")


class Locked(MemoryFileSystem):
    """A store that opens only with the right `storage_options`."""

    protocol = "locked"

    def __init__(self, token=None):
        if token != "right":
            raise PermissionError("wrong token")
        super().__init__()

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("locked:/"))


fsspec.register_implementation("locked", Locked, clobber=True)
TOKEN = {"token": "right"}


def refused(cause):
    return pytest.raises(Exception, match=cause)


def ids(rows):
    return [row["id"] for row in rows]


# Each function tries one option. `read(rows, damaged, **options)` reads rows that were just stored.


def try_reader_schema(read):
    assert [row["tier"] for row in read(reader_schema=NEWER)] == [7, 7]


def try_columns(read):
    assert read(columns=["id"]) == [{"id": 1}, {"id": 2}]


def try_filter(read):
    assert ids(read(filter=pc.field("id") > 1)) == [2]


def try_n_rows(read):
    assert ids(read(n_rows=1)) == [1]


def try_filename(read):
    assert {Path(row["file"]).name for row in read(filename="file")} == {"good.avro"}


def try_on_error(read):
    assert ids(read(damaged=True, on_error=lambda *_: None)) == [1, 2]
    with refused("cut off|ends|short"):
        read(damaged=True)


def try_logical_types(read):
    [raw, _], [usual, _] = read(logical_types=False), read()
    assert (raw["day"], str(usual["day"])[:10], usual["at"]) == (1, "1970-01-02", 5)
    assert str(read(logical_types="vendor")[0]["at"]).endswith("00:00:00.000005")


def try_out_of_range(read):
    assert read([ROWS[0] | {"day": 2**31 - 1}], out_of_range="null")[0]["day"] is None
    with refused("out.of.range"):
        read(out_of_range="skip")


def try_limits(read):
    with refused("max_decimal_size=2"):
        read(limits=Limits(max_decimal_size=2))


def try_threads(read):
    assert ids(read(threads=2)) == [1, 2]
    with refused("threads"):
        read(threads=0)


def try_storage_options(read):
    assert ids(read(storage_options=TOKEN)) == [1, 2]


# `write(schema, **options)` writes TABLE, and returns the bytes of each file that is there then.


def blocks_in(files):
    return [block for data in files.values() for block in avrocore.block_reader(io.BytesIO(data))]


def try_writing_codec(write):
    assert {block.codec for block in blocks_in(write(codec="xz"))} == {"xz"}


def try_writing_compression_level(write):
    quick, small = (blocks_in(write(codec="deflate", compression_level=n)) for n in (0, 9))
    assert sum(block.size for block in quick) > 1.2 * sum(block.size for block in small)


def try_writing_sync_interval(write):
    assert len(blocks_in(write(sync_interval=1000))) > 5 * len(blocks_in(write()))


def try_writing_metadata(write):
    [data] = write(metadata={"owner": "shop"}).values()
    assert avrocore.reader(io.BytesIO(data)).metadata["owner"] == "shop"


def try_writing_ignore_extra(write):
    write(narrow := kit.record("Order", id="long"), ignore_extra=True)
    with refused("text"):
        write(narrow)


def with_field(**field):
    return TEXTS | {"fields": [*TEXTS["fields"], {"name": "note", **field}]}


def try_writing_strict(write):
    with refused("note"):
        write(schema := with_field(type="int", default=1), strict=True)
    write(schema)


def try_writing_strict_allow_default(write):
    write(with_field(type="int", default=1), strict_allow_default=True)
    with refused("note"):
        write(with_field(type=["null", "int"]), strict_allow_default=True)


def try_writing_limits(write):
    schema = with_field(type=kit.array(kit.array("int")), default=[])
    with refused("max_schema_depth=2"):
        write(schema, limits=Limits(max_schema_depth=2))


def try_writing_threads(write):
    assert write(threads=2)
    with refused("threads"):
        write(threads=0)


def try_writing_storage_options(write):
    assert sum(block.num_records for block in blocks_in(write(storage_options=TOKEN))) == len(TABLE)


def try_writing_partition_by(write):
    few = TABLE.slice(0, 2)
    assert [Path(name).parent.name for name in write(table=few, partition_by="id")] == [
        "id=0",
        "id=1",
    ]


def try_writing_max_rows_per_file(write):
    assert len(write(max_rows_per_file=1000)) == 3


def try_writing_mode(write):
    modes = "append", "append", "overwrite"
    assert [len(write(to="same", mode=mode)) for mode in modes] == [1, 2, 1]


def try_writing_basename(write):
    assert [Path(name).name[:6] for name in write(basename="batch7")] == ["batch7"]


def file_reading(call):
    def read(rows=ROWS, damaged=False, **options):
        data, folder = kit.dump(ORDER, rows), str(Path.cwd())
        if "storage_options" in options:
            Locked(**TOKEN).pipe(f"{folder}/good.avro", data)
            return call([f"locked:/{folder}/good.avro"], **options)
        Path("good.avro").write_bytes(data)
        Path("bad.avro").write_bytes(data[:-20])
        return call([f"{folder}/bad.avro"] * damaged + [f"{folder}/good.avro"], **options)

    return read


def message_reading(call):
    def read(rows=ROWS, damaged=False, **options):
        datums = [kit.encode(ORDER, row) for row in rows]
        return call(ORDER, [datums[0][:-1]] * damaged + datums, **options)

    return read


def file_writing(call):
    made = []

    def write(schema=TEXTS, table=TABLE, to=None, **options):
        made.append(path := str(Path.cwd() / (to or f"out{len(made)}")))
        is_remote = "storage_options" in options
        call(schema, table, f"locked:/{path}" if is_remote else path, **options)
        store = Locked(**TOKEN) if is_remote else fsspec.filesystem("file")
        return {name: store.cat(name) for name in sorted(store.find(path))}

    return write


def message_writing(call):
    return lambda schema=TEXTS, **options: call(schema, TABLE.slice(0, 2), **options)


SECTIONS = {
    "Reading files": (paths.FILE_READERS, file_reading, "try_"),
    "Reading messages": (paths.MESSAGE_READERS, message_reading, "try_"),
    "Writing files": (paths.FILE_WRITERS, file_writing, "try_writing_"),
    "Writing messages": (paths.MESSAGE_WRITERS, message_writing, "try_writing_"),
}


def table_of(section):
    """For each column of the section's table, its cell for each option."""
    text = (ROOT / "docs/options.md").read_text("utf-8").split(f"## {section}\n")[1]
    lines = text[text.index("| Option") :].split("\n\n")[0].splitlines()
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {
        column: {row[0].strip("`"): row[place].replace("`", "") for row in rows}
        for place, column in enumerate(heading[1:], 1)
    }


CASES = [
    pytest.param(section, column, call, option, id=f"{section}-{column}{number}-{option}")
    for section, (calls, *_) in SECTIONS.items()
    for column, cells in table_of(section).items()
    for number, call in enumerate(calls[column])
    for option in [*cells, "unheard_of"]
]


@pytest.mark.parametrize(("section", "column", "call", "option"), CASES)
def test_an_option(request, monkeypatch, section, column, call, option):
    if column == "Spark" and "messages" in section:
        request.getfixturevalue("spark")
    cells, (_, using, prefix) = table_of(section)[column], SECTIONS[section]
    spellings = {name: cell for name, cell in cells.items() if cell not in ("", "✓")}
    monkeypatch.setattr(paths, "SPELLINGS", spellings)
    if cells.get(option):
        globals()[prefix + option](using(call))
    else:
        with refused("unexpected keyword|no option|unrecognized arguments"):
            using(call)(**{option: {} if option == "storage_options" else "1"})
