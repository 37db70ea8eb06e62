"""Schema builders and wire bytes that do not depend on the code under test."""

import datetime as dt
import io
import json

import avrocore

SYNC = bytes(range(16))
MOMENT = dt.datetime(2021, 3, 4, 5, 6, 7, 891234, dt.UTC)


def field(schema, **attributes):
    return ({"type": schema, **attributes},)


def record(name, /, **fields):
    listed = [
        {"name": key, **(spec[0] if isinstance(spec, tuple) else {"type": spec})}
        for key, spec in fields.items()
    ]
    return {"type": "record", "name": name, "fields": listed}


def enum(name, *symbols, **attributes):
    return {"type": "enum", "name": name, "symbols": list(symbols), **attributes}


def fixed(name, size, **attributes):
    return {"type": "fixed", "name": name, "size": size, **attributes}


def array(items):
    return {"type": "array", "items": items}


def mapping(values):
    return {"type": "map", "values": values}


def logical(kind, name, /, **attributes):
    return {"type": kind, "logicalType": name, **attributes}


def decimal(precision, scale):
    return logical("bytes", "decimal", precision=precision, scale=scale)


def optional(schema):
    return field(["null", schema], default=None)


def lookalikes(depth):
    """Nested unions with a value. At each level two records look alike until their last field."""
    schema, value = "long", 1
    for level in range(depth):
        again = [f"A{level - 1}", f"B{level - 1}"] if level else "long"
        schema = [record(f"A{level}", c=schema, t="int"), record(f"B{level}", c=again, t="string")]
        value = {"c": value, "t": "text"}
    return schema, value


DATE = logical("int", "date")
TIME_MILLIS, TIME_MICROS = logical("int", "time-millis"), logical("long", "time-micros")
MILLIS, MICROS, NANOS = (logical("long", f"timestamp-{u}") for u in ("millis", "micros", "nanos"))
LOCAL_MICROS = logical("long", "local-timestamp-micros")
UUID_TEXT, UUID_FIXED = logical("string", "uuid"), fixed("Id", 16, logicalType="uuid")
BIG_DECIMAL = logical("bytes", "big-decimal")
DURATION = fixed("Span", 12, logicalType="duration")
HOOKED = logical("bytes", "hooked")
LINKED = record("Link", next=["null", "Link"])
ROW = record("Row", id="long", name="string")
ROWS = [{"id": i, "name": f"row {i}"} for i in range(500)]
CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz", "lz4"]


def varint(number):
    number = (number << 1) ^ (number >> 63)
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def sized(data):
    return varint(len(data)) + data


def header(schema, codec="null", **extra):
    text = schema if isinstance(schema, bytes) else json.dumps(schema).encode()
    entries = {"avro.schema": text, "avro.codec": codec.encode(), **extra}
    pairs = b"".join(sized(key.encode()) + sized(value) for key, value in entries.items())
    return b"Obj\x01" + varint(len(entries)) + pairs + b"\0" + SYNC


def block(count, data):
    return varint(count) + sized(data) + SYNC


def encode(schema, value, **options):
    return avrocore.Encoder(schema, **options).encode(value)


def decode(schema, data, reader_schema=None, **options):
    return avrocore.Decoder(schema, reader_schema, **options).decode(data)


def trip(schema, value, reader_schema=None, **options):
    return decode(schema, encode(schema, value), reader_schema, **options)


def dump(schema, rows, **options):
    avrocore.writer(out := io.BytesIO(), schema, rows, **options)
    return out.getvalue()


def load(data, reader_schema=None, **options):
    return list(avrocore.reader(io.BytesIO(data), reader_schema, **options))


def exactly(value):
    """A form of the value in which 1, 1.0 and True differ, and NaN equals NaN."""
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(exactly, value))
    return type(value), repr(value) if isinstance(value, float | avrocore.Duration) else value


class Trickle(io.RawIOBase):
    """An unseekable stream that moves a few bytes a call, and can run out of room."""

    def __init__(self, data=b"", step=7, room=1 << 30):
        self.data, self.step, self.room = io.BytesIO(data), step, room

    def readable(self):
        return True

    def writable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.step])

    def write(self, data):
        if self.data.tell() + len(data[: self.step]) > self.room:
            raise OSError(28, "No space left on device")
        return self.data.write(data[: self.step])
