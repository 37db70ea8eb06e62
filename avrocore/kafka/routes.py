"""Encodes the values for one subject as messages, once the registry has given their schema id."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from avrocore._compile.cache import CompiledSchema
from avrocore._compile.transcode import Transcoder, transcoder_between
from avrocore._datum import Decoder, Encoder
from avrocore._extras import require
from avrocore._model.types import Record
from avrocore.errors import AvroError, UsageError
from avrocore.kafka.protocol import Frame, RegisteredSchema
from avrocore.kafka.tombstones import may_hold_tombstones
from avrocore.limits import DEFAULT_LIMITS

if TYPE_CHECKING:
    import pyarrow

_BYTES = Decoder("bytes")


class Route:
    """Encodes and frames the messages of one subject.

    Args:
        given: The schema of the caller's values.
        stored: The schema in the registry, which the messages are written with. It may differ from
            `given`, as with `use_latest`.
        options: The keyword arguments of `Encoder`.

    Attributes:
        is_plain: Whether a message is just the frame's prefix and the encoded value.
    """

    def __init__(
        self,
        given: CompiledSchema,
        stored: CompiledSchema,
        registered: RegisteredSchema,
        frame: Frame,
        options: dict[str, Any],
    ) -> None:
        self.given, self._stored, self.frame, self._options = given, stored, frame, options
        self.schema_id: Hashable = registered.id
        self.encoder = Encoder(given, **options, _stored_as=stored)
        self._raw_bytes = registered.raw_bytes and stored.root.kind == "bytes"
        self.is_plain = not (self._raw_bytes or frame.header or frame.pack)

    def wrapped(self, datum: bytes) -> bytes:
        """Return the message for a datum that is encoded with the `stored` schema."""
        body, frame = _BYTES.decode(datum) if self._raw_bytes else datum, self.frame
        return frame.prefix + (frame.pack(body) if frame.pack else body)

    def _transcoder(self) -> Transcoder | None:
        limits = self._options["limits"] or DEFAULT_LIMITS
        return (
            self.given.derive(transcoder_between, self._stored, limits, True, True, False) or None
        )

    def framed(self, datum: bytes) -> bytes:
        """Return the message for a datum that is encoded with the `given` schema."""
        transcoder = self._transcoder()
        return self.wrapped(transcoder.datum(datum) if transcoder else datum)

    def messages(
        self, data: Any, schema: CompiledSchema, null_rows: Any = None
    ) -> list["pyarrow.Array"]:
        """Encode a table's rows as messages, and return them in one or more arrays.

        Args:
            schema: The schema to encode with: `given`, or one with the same binary encoding.
            null_rows: Whether a row of nulls is a `"tombstone"` or a `"record"`. None gives the
                default that `Serializer.from_table` describes.
        """
        pa = require("pyarrow", "arrow")
        from avrocore._dataset.writing import Settings
        from avrocore._message_tables.encoding import message_arrays

        if null_rows not in (None, "record", "tombstone"):
            raise UsageError(f'null_rows is "tombstone" or "record", not {null_rows!r}')
        if not isinstance(schema.root, Record):
            null_rows = null_rows or "tombstone"
        elif null_rows is None:
            null_rows = "error" if may_hold_tombstones(data, schema.root) else "record"
        settings = Settings(schema, **{name: one for name, one in self._options.items() if one})
        try:
            if not (self._raw_bytes or self.frame.pack or self._transcoder()):
                return list(message_arrays(data, settings, self.frame.prefix, null_rows))
            return [
                pa.array(
                    [one if one is None else self.framed(one) for one in part.to_pylist()],
                    part.type,
                )
                for part in message_arrays(data, settings, null_rows=null_rows)
            ]
        except AvroError as error:
            error.schema_id = self.schema_id
            raise
