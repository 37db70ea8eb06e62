"""Single messages."""

import io
import os

import pytest
from support.kit import ROW, ROWS, encode

import avrocore

MESSAGE = encode(ROW, ROWS[7])


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview])
def test_decode_takes_any_buffer(wrap):
    assert avrocore.Decoder(ROW).decode(wrap(MESSAGE)) == ROWS[7]


def test_decode_refuses_trailing_bytes():
    with pytest.raises(avrocore.DecodeError, match="2 bytes are left"):
        avrocore.Decoder(ROW).decode(MESSAGE + b"..")


def test_a_prefix_needs_no_copy():
    framed = avrocore.Encoder(ROW).encode_after(b"id", ROWS[7])
    assert framed == b"id" + MESSAGE
    assert avrocore.Decoder(ROW).decode_from(framed, 2) == ROWS[7]
    with pytest.raises(avrocore.AvroError, match="outside"):
        avrocore.Decoder(ROW).decode_from(framed, -1)


@pytest.mark.parametrize("size", range(len(MESSAGE)))
def test_a_cut_message_is_an_eof_error(size):
    with pytest.raises(EOFError):
        avrocore.schemaless_reader(io.BytesIO(MESSAGE[:size]), ROW)


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_pipe_is_left_exactly_after_the_datum(buffering):
    readable, writable = os.pipe()
    with open(readable, "rb", buffering=buffering) as pipe, open(writable, "wb", 0) as feed:
        feed.write(MESSAGE * 2 + b"!")  # The pipe stays open: reading further would hang.
        assert [avrocore.schemaless_reader(pipe, ROW) for _ in range(2)] == [ROWS[7]] * 2
        assert pipe.read(1) == b"!"
        assert avrocore.schemaless_reader(pipe, "null") is None


def test_a_subclass_that_overrides_read_is_asked():
    class Doubling(io.BytesIO):
        def read(self, size):
            return bytes(2 * byte for byte in super().read(size))

    assert avrocore.schemaless_reader(Doubling(b"\x02"), "int") == 2


def test_a_refused_datum_writes_nothing():
    with pytest.raises(TypeError):
        avrocore.schemaless_writer(out := io.BytesIO(), ROW, {"id": 1, "name": 2})
    assert out.getvalue() == b""


def test_the_error_of_a_stream_comes_through():
    class Broken:
        def read(self, size):
            raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        avrocore.schemaless_reader(Broken(), ROW)
    with pytest.raises(avrocore.AvroError, match='mode "rb"'):
        avrocore.schemaless_reader(io.StringIO("text"), ROW)


def test_streams_with_huge_buffers(tmp_path):
    (path := tmp_path / "messages").write_bytes(data := MESSAGE * 20_000)
    viewed = io.BytesIO(data)
    with open(path, "rb", buffering=1 << 20) as file, viewed.getbuffer():
        for stream in (file, viewed):
            assert [avrocore.schemaless_reader(stream, ROW) for _ in range(9)] == [ROWS[7]] * 9
            assert stream.tell() == 9 * len(MESSAGE)


def test_a_key_that_comes_twice_in_json_data_is_refused():
    with pytest.raises(avrocore.DecodeError, match="line 2.*'a' comes twice"):
        list(
            avrocore.json_reader(
                io.StringIO('{}\n{"a": 1, "a": 2}'), {"type": "map", "values": "int"}
            )
        )
