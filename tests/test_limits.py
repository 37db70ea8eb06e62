import io
from decimal import Decimal

import pytest
from support.kit import (
    LINKED,
    array,
    block,
    decimal,
    decode,
    dump,
    encode,
    field,
    header,
    load,
    record,
    varint,
)
from support.pages import run_python

import avrocore
from avrocore import LimitError, Limits

NULLS = array("null")


def chain(depth):
    value = None
    for _ in range(depth):
        value = {"next": value}
    return value


def test_data_nests_a_thousand_levels_and_no_more():
    data = b"\x02" * 999 + b"\0"
    assert encode(LINKED, decode(LINKED, data)) == encode(LINKED, chain(1000)) == data
    for call in (
        lambda: encode(LINKED, chain(1001)),
        lambda: decode(LINKED, b"\x02" + data),
        lambda: decode(LINKED, b"\x02" + data, record("Link")),
    ):
        with pytest.raises(LimitError, match="max_depth=1,000") as caught:
            call()
        assert len(str(caught.value)) < 400
    assert encode(LINKED, chain(1001), limits=Limits(max_depth=1001)) == b"\x02" + data


def test_a_dict_that_holds_itself_is_refused():
    loop = {}
    loop["next"] = loop
    with pytest.raises(LimitError):
        encode(LINKED, loop)
    assert not avrocore.validate(loop, LINKED, raise_errors=False)


@pytest.mark.parametrize("stack", [128 << 10, 8 << 20])
def test_no_depth_overflows_the_stack_of_a_thread(stack):
    code = f"""
import avrocore, io, threading
link, unlimited = {LINKED}, avrocore.Limits(max_depth=10**9, max_schema_depth=10**9)
loop, schema, data = {{}}, {{"type": "array"}}, bytes([2]) * 10**7
loop["next"], schema["items"] = loop, schema
header = {header(b"[" * 5000)}
def attempt():
    for call in (
        lambda: avrocore.Decoder(link, limits=unlimited).decode(data),
        lambda: avrocore.Decoder(link, link | {{"fields": []}}, limits=unlimited).decode(data),
        lambda: avrocore.Encoder(link, limits=unlimited).encode(loop),
        lambda: avrocore.parse_schema(schema, limits=unlimited),
        lambda: avrocore.reader(io.BytesIO(header)),
    ):
        try:
            call()
        except avrocore.LimitError:
            print("refused")
threading.stack_size({stack})
threading.Thread(target=attempt).start()
"""
    assert run_python("-c", code).split() == ["refused"] * 5


def test_a_schema_nests_a_hundred_levels_and_no_more():
    schema = "long"
    for level in range(100):
        schema = record(f"R{level}", inner=schema)
    assert load(dump(avrocore.parse_schema(schema), [])) == []
    with pytest.raises(LimitError, match="max_schema_depth"):
        avrocore.parse_schema(array(schema))
    data = dump(array(schema), [[]], limits=Limits(max_schema_depth=101))
    with pytest.raises(LimitError, match="max_schema_depth"):
        load(data)


def test_values_that_take_no_bytes_are_counted_before_they_are_built():
    doubling = record("T0", a="null")
    for level in range(70):
        doubling = record(f"T{level + 1}", a=doubling, b=f"T{level}")
    assert load(header(doubling)) == []
    for schema, count, data in [
        (doubling, 1, b""),
        (["int", doubling], 1, b"\x02"),
        (record("R", n="int", d=doubling), 1, b"\0"),
        (record("Tick"), 2**60, b""),
        (array(NULLS), 1, varint(2) + (varint(9_000_000) + b"\0") * 2 + b"\0"),
    ]:
        with pytest.raises(LimitError, match="max_empty_items"):
            load(header(schema) + block(count, data))


def test_a_writer_ends_a_block_before_it_breaks_a_limit():
    limits = Limits(max_empty_items=10, max_block_size=100, max_block_expansion=1)
    for schema, rows in [
        (NULLS, [[None] * 6] * 5),
        ("null", [None] * 25),
        ("bytes", [bytes(60)] * 5),
    ]:
        assert load(dump(schema, rows, codec="deflate", limits=limits), limits=limits) == rows


@pytest.mark.parametrize(
    ("schema", "small", "large"),
    [
        (NULLS, [None], [None] * 11),
        ("bytes", b"a", bytes(200)),
        (decimal(99, 0), Decimal(1), Decimal(10**30)),
    ],
)
def test_a_writer_refuses_what_a_reader_would_and_goes_on(schema, small, large):
    limits = Limits(100, 1, max_empty_items=10, max_decimal_size=8)
    with avrocore.Writer(out := io.BytesIO(), schema, "deflate", limits=limits) as writer:
        writer.write(small)
        with pytest.raises(LimitError):
            writer.write(large)
        writer.write(small)
    assert load(out.getvalue(), limits=limits) == [small] * 2


def test_defaults_that_multiply_are_not_expanded():
    schema = record("L0", n=field("int", default=0))
    for level in range(40):
        schema = record(
            f"L{level + 1}", a=field(schema, default={}), b=field(f"L{level}", default={})
        )
    assert encode(["null", schema], None) == b"\0"
    with pytest.raises(avrocore.EncodeError, match="further defaults"):
        encode(schema, {})


def test_a_limit_holds_for_a_schema_that_was_compiled_under_another():
    deep, shallow = record("R", x=array(array("long"))), Limits(max_schema_depth=2)
    for schema in (deep, avrocore.parse_schema(deep)):
        with pytest.raises(avrocore.LimitError):
            avrocore.parse_schema(schema, limits=shallow)
