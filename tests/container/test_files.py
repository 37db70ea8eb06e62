import io
import os
import random

import pytest
from support.kit import (
    CODECS,
    MICROS,
    MILLIS,
    MOMENT,
    ROW,
    ROWS,
    SYNC,
    Trickle,
    block,
    decimal,
    dump,
    enum,
    field,
    header,
    load,
    logical,
    record,
    sized,
    varint,
)

import avrocore


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_through_streams_that_trickle(codec):
    avrocore.writer(out := Trickle(), ROW, ROWS, codec=codec, sync_interval=1000)
    reader = avrocore.reader(Trickle(out.data.getvalue()))
    assert (reader.codec, list(reader)) == (codec, ROWS)


def test_the_reader_holds_one_block_at_a_time():
    stream = io.BytesIO(dump(ROW, ROWS, sync_interval=100))
    reader = avrocore.reader(stream)
    after_header = stream.tell()
    next(reader)
    assert stream.tell() - after_header < 150


def test_paths_and_context_managers(tmp_path):
    path = tmp_path / "rows.avro"
    avrocore.writer(path, ROW, ROWS[:2], codec="deflate")
    with pytest.raises(FileExistsError, match="append=True"):
        avrocore.Writer(path, ROW)
    with avrocore.Writer(path, None, append=True) as writer:
        writer.write(ROWS[2])
    with avrocore.reader(str(path)) as reader:
        assert (reader.codec, next(reader), list(reader)) == ("deflate", ROWS[0], ROWS[1:3])
    assert writer.fo.closed and reader.fo.closed
    assert avrocore.is_avro(path) and not avrocore.is_avro(__file__)


def test_append_creates_a_missing_file(tmp_path):
    with avrocore.Writer(tmp_path / "new", ROW, append=True) as writer:
        writer.write(ROWS[0])
    assert list(avrocore.reader(tmp_path / "new")) == ROWS[:1]


def test_bad_arguments_leave_no_file(tmp_path):
    with pytest.raises(ValueError, match="unrecognized codec"):
        avrocore.Writer(tmp_path / "new", ROW, codec="gzip")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and links")
def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "rows.avro", tmp_path / "link"
    path.write_bytes(b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    avrocore.writer(link, ROW, ROWS)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert list(avrocore.reader(path)) == ROWS


def test_a_stream_of_the_caller_stays_open():
    with avrocore.Writer(stream := io.BytesIO(), ROW) as writer:
        writer.write(ROWS[0])
    stream.seek(0)
    with avrocore.reader(stream) as reader:
        assert list(reader) == ROWS[:1]
    assert not stream.closed


def test_metadata_survives_a_copy_even_if_binary():
    given = {"origin": "é", "digest": b"\xff\xfe"}
    first = avrocore.reader(io.BytesIO(dump(ROW, [], metadata=given)))
    second = avrocore.reader(io.BytesIO(dump("int", [1], metadata=first.metadata)))
    assert (second.metadata["origin"], second._header["meta"]["digest"]) == ("é", b"\xff\xfe")
    assert (list(second), len(given)) == ([1], 2)


def test_appending_refuses_to_drop_a_field():
    stream = io.BytesIO(dump(record("A", part=["null", ROW]), []))
    stream.seek(0, io.SEEK_END)
    wider = record("B", part=record("Row", id="long", name="string", extra="int"))
    with pytest.raises(ValueError, match=r"no field \$\.part\.extra"):
        avrocore.writer(stream, wider, [])


def test_blocks_tell_their_place_and_follow_a_seek():
    stream = io.BytesIO(data := dump(ROW, ROWS, sync_interval=1000))
    reader = avrocore.block_reader(stream)
    first, second = next(reader), next(reader)
    assert second.offset == first.offset + first.size
    assert list(first) == list(first) == ROWS[: first.num_records]
    stream.seek(first.offset)
    assert sum(one.size for one in reader) == len(data) - first.offset


def test_a_block_of_another_schema_is_written_record_by_record():
    moment = MOMENT.replace(microsecond=0)
    old, new = record("R", a="int", at=MILLIS), record("R", at=MICROS, a="long")
    [one] = avrocore.block_reader(io.BytesIO(dump(old, [{"a": 1, "at": moment}])))
    with avrocore.Writer(out := io.BytesIO(), new) as writer:
        writer.write_block(one)
    assert load(out.getvalue()) == [{"a": 1, "at": moment}]


@pytest.mark.parametrize(
    ("schema", "data", "expected"),
    [
        (record("", n="long"), varint(1), {"n": 1}),
        ({"type": "record", "name": "NoFields"}, b"", {}),
        (record("R", s=field("string", default=None)), sized(b"x"), {"s": "x"}),
        (decimal(64, 127), sized(b"\x05"), b"\x05"),
        (enum("E", "not a name", default="?"), varint(0), "not a name"),
        (["int", "int"], varint(1) + varint(4), 4),
        ([["null", "int"], "string"], varint(0) + varint(1) + varint(4), 4),
        (record("R", a=enum("E", "A"), b={"type": "E"}), b"\0\0", {"a": "A", "b": "A"}),
    ],
)
def test_odd_headers_of_other_writers_are_read(schema, data, expected):
    assert load(header(schema) + block(1, data)) == [expected]


def test_records_that_take_no_bytes_are_counted():
    assert load(dump(record("Tick"), [{}] * 3)) == [{}] * 3


def test_the_header_is_standard_json_that_stands_alone():
    known = {}
    avrocore.parse_schema(record("Part", x=field("double", default=float("nan"))), known)
    data = dump(avrocore.parse_schema(record("Kit", part="Part"), known), [{"part": {"x": 1.0}}])
    assert b'"default": "NaN"' in data and b"__" not in data[:-40]
    assert load(data) == [{"part": {"x": 1.0}}]


def test_a_resolved_block_keeps_its_branches_and_its_instants():
    twins = [record("Opened", door="int"), record("Closed", door="int")]
    old = record("R", event=twins, at=logical("long", "timestamp-nanos"))
    new = record("R", event=twins, at=MICROS, note=field(["null", "int"], default=None))
    row = {"event": ("Closed", {"door": 1}), "at": MOMENT}
    [one] = avrocore.block_reader(io.BytesIO(dump(old, [row])))
    with avrocore.Writer(out := io.BytesIO(), new) as writer:
        writer.write_block(one)
    assert load(out.getvalue(), return_record_name=True) == [row | {"note": None}]


def test_a_file_in_append_mode_is_appended_to_wherever_it_stands(tmp_path):
    avrocore.writer(path := tmp_path / "rows.avro", "int", [1])
    with open(path, "a+b") as file:
        file.seek(0)
        avrocore.writer(file, "int", [2])
    assert list(avrocore.reader(path)) == [1, 2]


@pytest.mark.parametrize(
    ("codec", "fast"), [("xz", 0), ("bzip2", 1), ("zstandard", 1), ("deflate", 1)]
)
def test_the_level_reaches_the_codec(codec, fast):
    values = [str(random.Random(n % 20_000).random()) for n in range(40_000)]
    quick, small = (
        dump("string", values, codec=codec, sync_interval=10**7, codec_compression_level=n)
        for n in (fast, 9)
    )
    assert len(small) < len(quick) and load(small) == load(quick) == values


def test_a_zstandard_frame_has_its_checksum():
    data = bytearray(dump("bytes", [random.Random(1).randbytes(1000)], codec="zstandard"))
    data[-500] ^= 4
    with pytest.raises(avrocore.CorruptFileError):
        load(bytes(data))


@pytest.mark.parametrize("codec", CODECS)
def test_a_block_of_no_records_and_no_bytes(codec):
    data = dump(ROW, ROWS, codec=codec, sync_marker=SYNC) + block(0, b"")
    assert load(data) == ROWS and avrocore.recover(io.BytesIO(data), io.BytesIO()) == []
    with pytest.raises(avrocore.CorruptFileError):
        load(data + block(1, b""))


def test_a_bad_level_is_refused_at_once():
    with pytest.raises(ValueError, match="no compression level 10"):
        avrocore.Writer(io.BytesIO(), "int", "deflate", compression_level=10)
