import pickle

import pytest
from support import kit
from support.kit import MICROS, MILLIS, ROW, ROWS, optional, record

import avrocore
from avrocore.errors import FramingError, UnknownSchemaError, UsageError
from avrocore.messages import SchemaStore, SingleObjectDecoder, SingleObjectEncoder


def test_the_layout():
    assert SingleObjectEncoder("int").encode(1).hex() == "c301" + "8f5c393f1ad57572" + "02"


def test_a_store_may_grow_after_a_miss():
    store = SchemaStore()
    decoder = SingleObjectDecoder(store, record("Row", id="long", note=optional("int")))
    message = SingleObjectEncoder(ROW).encode(ROWS[1])
    with pytest.raises(UnknownSchemaError, match=message[2:10].hex()):
        decoder.decode(message)
    assert store.add(ROW) == store.add(ROW | {"doc": "the same"}) == message[2:10]
    assert decoder.decode(memoryview(message)) == {"id": 1, "note": None}


@pytest.mark.parametrize(
    ("message", "text"), [(b"\xc3\x01abc", "too short"), (bytes(12), "wrong magic")]
)
def test_a_bad_header(message, text):
    with pytest.raises(FramingError, match=text):
        SingleObjectDecoder([ROW]).decode(message)


def test_schemas_that_a_fingerprint_cannot_tell_apart_are_refused():
    with pytest.raises(UsageError, match="misread"):
        SchemaStore([record("R", at=MILLIS), record("R", at=MICROS)])


def test_encoders_and_decoders_pickle_with_their_schemas_and_options():
    known = {}
    avrocore.parse_schema(kit.enum("E", "A"), known)
    nan = kit.field(["string", "double"], default=float("nan"))
    writer = avrocore.parse_schema(kit.record("R", e="E", day=kit.DATE), known)
    reader = kit.record("R", day=kit.DATE, added=nan)
    encoder = avrocore.Encoder(writer, strict=True)
    decoder = avrocore.Decoder(writer, reader, logical_types=False)
    single = SingleObjectEncoder(writer), SingleObjectDecoder([writer])
    reader["fields"].clear()
    encode, decode, single = pickle.loads(pickle.dumps((encoder.encode, decoder.decode, single)))
    assert repr(decode(encode({"e": "A", "day": 3}))) == "{'day': 3, 'added': nan}"
    assert single[1].decode(single[0].encode({"e": "A", "day": 3}))["e"] == "A"
    with pytest.raises(avrocore.EncodeError, match="more fields"):
        encode({"e": "A", "day": 3, "other": 1})
