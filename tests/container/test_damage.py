"""Damaged and oversized files end in a clear error, after the blocks that are whole."""

import bz2
import io
import lzma
import tempfile
import tracemalloc

import pytest
import zstandard
from support.kit import (
    CODECS,
    ROW,
    ROWS,
    SYNC,
    array,
    block,
    decimal,
    dump,
    enum,
    header,
    load,
    mapping,
    record,
    sized,
    varint,
)

import avrocore
from avrocore import CorruptFileError, DecodeError, LimitError, Limits

BODY = b"".join(varint(i) + sized(b"row %d" % i) for i in range(100))
HEAD, BLOCK = header(ROW), block(100, BODY)


def test_a_file_cut_anywhere_yields_its_whole_blocks_and_raises():
    data = dump(ROW, ROWS[:30], sync_interval=50)
    blocks = list(avrocore.block_reader(io.BytesIO(data)))
    for size in set(range(len(data))) - {one.offset for one in blocks}:
        got = []
        with pytest.raises(CorruptFileError):
            got.extend(avrocore.reader(io.BytesIO(data[:size])))
        assert got == ROWS[: sum(b.num_records for b in blocks if b.offset + b.size <= size)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PAR1" + HEAD[4:], "is it an avro file"),
        (b"Obj\x01\0" + SYNC, "holds no schema"),
        (HEAD + BLOCK + BLOCK[:-1] + b"?", "expected sync marker; the 100 records before it"),
        (HEAD + block(99, BODY), "bytes follow the block's last record"),
        (HEAD + block(0, BODY), "bytes follow the block's last record"),
        (HEAD + block(101, BODY), "runs past the end of its block"),
        (HEAD + block(2**40, BODY), "cannot hold"),
        (HEAD + block(-100, BODY), "claims -100 records"),
        (HEAD + varint(1) + varint(-1), "in -1 bytes"),
        (HEAD + b"\xff" * 11, "varint runs past"),
        (header("long", "snappy") + block(1, b"\1\0\0BAD!"), "fails its CRC"),
        (header("long", "snappy") + block(1, b"\xff\xff\xff\x7f\0\0BAD!"), "claims to expand"),
        (header("long", "lz4") + block(1, b"\xff\xff\xff\x0f\0"), "claims to expand"),
    ],
)
def test_damage_to_the_frame(data, message):
    with pytest.raises(CorruptFileError, match=message):
        load(data)


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize(
    ("schema", "data", "message"),
    [
        ("string", varint(-1), "length or count is -1"),
        ("bytes", varint(2**40), "past the end"),
        ("long", b"\xff" * 9 + b"\x02", "past 64 bits"),
        ("int", varint(2**31), "beyond 32 bits"),
        ("boolean", b"\x02", "holds the byte 2"),
        (["null", "long"], varint(-1), "no branch with index -1"),
        (["null", "long", "int"], varint(3), "no branch with index 3"),
        (enum("E", "A"), varint(1), "no symbol with index 1"),
        (array("int"), varint(2**50), "past the end"),
        (array("int"), varint(-(2**63)) + b"\0", "length or count"),
        (mapping("null"), varint(-1) + varint(-1), "length or count"),
        (array("int"), varint(-2) + varint(1) + b"\0\0\0", "stated byte size"),
    ],
)
def test_damage_to_a_value_even_if_it_is_skipped(schema, data, message, dropped):
    with pytest.raises(DecodeError, match=rf"\$\.x in record 1.*{message}"):
        load(header(record("R", x=schema)) + block(1, data), record("R") if dropped else None)


def test_a_run_must_have_its_stated_size():
    with pytest.raises(DecodeError, match="stated byte size"):
        load(header(array("int")) + block(1, varint(-1) + varint(2) + b"\x02\0"))


def stored_block(codec, data):
    file = dump("bytes", [data], codec=codec, sync_marker=SYNC)
    stream = io.BytesIO(file[file.index(SYNC) + 17 :])
    return avrocore.schemaless_reader(stream, "bytes")


@pytest.mark.parametrize("codec", CODECS[1:])
def test_cut_compressed_data_is_noticed(codec):
    with pytest.raises(CorruptFileError, match=f"{codec} block is damaged"):
        load(header("bytes", codec) + block(1, stored_block(codec, BODY)[:-5]))


@pytest.mark.parametrize("codec", CODECS[1:])
def test_a_block_expands_only_up_to_the_limit(codec):
    data = dump("bytes", [bytes(100_000)], codec=codec)
    with pytest.raises(LimitError, match=r"Limits\(max_block_size=\.\.\.\)"):
        load(data, limits=Limits(max_block_size=100_000, max_block_expansion=2))
    assert load(data, limits=Limits(max_block_size=100_003, max_block_expansion=2))
    assert load(data, limits=Limits(max_block_size=10, max_block_expansion=10**6))


@pytest.mark.parametrize(
    ("codec", "compress"),
    [
        ("zstandard", zstandard.ZstdCompressor(write_content_size=False).compress),
        ("zstandard", zstandard.compress),
        ("bzip2", bz2.compress),
        ("xz", lzma.compress),
    ],
)
def test_a_block_may_hold_several_frames(codec, compress):
    assert load(header(ROW, codec) + block(200, compress(BODY) * 2)) == ROWS[:100] * 2


@pytest.mark.parametrize(
    "data",
    [
        HEAD + varint(1) + varint(2**40),
        b"Obj\x01" + varint(1) + varint(2**40),
        header(array(array("long"))) + block(1, varint(100_000) * 2 + b"\xff" * 100_000),
        header(array("null")) + block(1, varint(2**40) + b"\0"),
        header(decimal(9, 2)) + block(1, sized(b"\x7f" * 5000)),
    ],
)
def test_a_claimed_size_allocates_nothing(data):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        tracemalloc.start()
        try:
            with pytest.raises(avrocore.AvroError):
                list(avrocore.reader(file))
            assert tracemalloc.get_traced_memory()[1] < 3 << 20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("cut", [0, 5])
def test_files_that_were_joined_end_to_end(cut):
    first = dump("long", [1, 2], sync_interval=1)
    other, last = dump("string", ["x"]), dump("long", [4])
    joined = first[: len(first) - cut] + dump("long", [3], codec="deflate") + other + last
    if not cut:
        with pytest.raises(avrocore.CorruptFileError, match="joined end to end.*recover"):
            load(joined)
    skipped = avrocore.recover(io.BytesIO(joined), out := io.BytesIO())
    assert load(out.getvalue()) == ([1, 3, 4] if cut else [1, 2, 3, 4])
    assert (len(skipped), joined[slice(*skipped[-1])]) == (1 + bool(cut), other)
