"""Writing a container file, all at once or record by record."""

import io
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import IO, Any, Self

from avrocore._compile.cache import compile_schema
from avrocore._compile.options import WriteOptions
from avrocore._compile.schema_json import plain_form
from avrocore._compile.validator import validator_for
from avrocore._container.codecs import BLOCK_WRITERS
from avrocore._container.reader import Block
from avrocore._container.sink import (
    Sink,
    header_to_append_to,
    new_header,
    position_of,
)
from avrocore._storage.files import PathOrStream, is_path, replacing
from avrocore.errors import DestinationExistsError, UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits
from avrocore.types import Schema

SYNC_INTERVAL = 16_000


class Writer:
    """Writes a container file one record at a time. A rejected record leaves no trace.

    Args:
        fo: A binary stream, or a path, which is written in place. A seekable stream that is not
            at its start is appended to: schema, codec and sync marker then come from its header.
        schema: The schema of the records. When appending, they are converted exactly from it to
            the file's; None means that they have the file's.
        codec: null, deflate, snappy, zstandard, bzip2, xz or lz4.
        sync_interval: A block ends once it holds this many bytes before compression.
        metadata: Entries for the header.
        validator: Check each record with `validate` first, which takes only exact values.
        sync_marker: 16 bytes; random by default.
        compression_level: For deflate and zstandard.
        options: Any of `strict`, `strict_allow_default` and `disable_tuple_notation`.
        append: Carry on the file if it exists. Without this, an existing path is refused.
        limits: Other bounds than the default `Limits`.
    """

    fo: IO[bytes]
    _owned = False
    _closed = True

    def __init__(
        self,
        fo: PathOrStream,
        schema: Schema | None,
        codec: str = "null",
        sync_interval: int = SYNC_INTERVAL,
        metadata: Mapping[str, str | bytes] | None = None,
        validator: object = None,
        sync_marker: bytes | None = None,
        compression_level: int | None = None,
        options: Mapping[str, bool] | None = None,
        *,
        append: bool = False,
        limits: Limits | None = None,
    ) -> None:
        self.options = dict(options or {})
        self._limits = limits = limits or DEFAULT_LIMITS
        chosen = WriteOptions(
            strict=bool(self.options.get("strict")),
            strict_allow_default=bool(self.options.get("strict_allow_default")),
            disable_tuple_notation=bool(self.options.get("disable_tuple_notation")),
            limits=limits,
        )
        if is_path(fo):
            appending = append and os.path.exists(fo) and os.path.getsize(fo) > 0
        else:
            if append or (position_of(fo) == 0 and "a" in str(getattr(fo, "mode", ""))):  # type: ignore[arg-type]
                fo.seek(0, io.SEEK_END)  # type: ignore[union-attr]
            appending = bool(position_of(fo))  # type: ignore[arg-type]
        # The schema of an appender is not stored, and may share a bad default with the file's.
        given = None if schema is None else compile_schema(schema, limits, any_default=appending)
        if not appending:
            if given is None:
                raise UsageError("a new file needs a schema")
            header = new_header(given, codec, compression_level, metadata, sync_marker)
        self._open(fo, append)
        try:
            if appending:
                header = header_to_append_to(self.fo, limits)
            self._sink = Sink(self.fo, header, compression_level, limits)
            stored_as = header.schema if appending and given else None
            given = given or header.schema
            self.io = self._sink.buffer(given.writing(chosen, stored_as), int(sync_interval))
            if not appending:
                self._sink.start()
        except BaseException:
            self._release()
            raise
        self.metadata = header.metadata()
        self.sync_marker = header.sync
        self.compression_level = compression_level
        self.block_writer = BLOCK_WRITERS[header.codec]
        self.validate_fn = None
        if validator:
            self.validate_fn = validator_for(
                given.writing(chosen._replace(validating=True), stored_as)
            )
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._closed = False

    def _open(self, fo: Any, append: bool) -> None:
        self.fo = fo
        if is_path(fo):
            try:
                self.fo = open(fo, "a+b" if append else "xb", buffering=0)  # noqa: SIM115
            except FileExistsError:
                raise DestinationExistsError(
                    f"{os.fspath(fo)} exists: pass append=True to add to it, "
                    "or use writer() to replace it"
                ) from None
            self._owned = True

    @cached_property
    def schema(self) -> Schema:
        """The schema of the file, parsed."""
        return plain_form(self._sink.header.schema, hints=True)[0]  # type: ignore[no-any-return]

    @property
    def block_count(self) -> int:
        """The records that wait for their block to end."""
        return self.io.count

    @property
    def sync_interval(self) -> int:
        return self.io.interval

    @sync_interval.setter
    def sync_interval(self, size: int) -> None:
        self.io.interval = size

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError("the writer is closed")
        self._sink.check_usable()

    def write(self, record: Any) -> None:
        """Add a record to the current block."""
        if self.validate_fn:
            self.validate_fn(record)
        with self._lock:
            if self._closed or self._sink.channel.failed:
                self._check_open()
            self.io.add(record)

    def write_block(self, block: Block) -> None:
        """Add a block from `block_reader`: as it is, or converted exactly if its schema differs."""
        with self._lock:
            self._check_open()
            transcoder = self._sink.transcoder(block._schema)
            self.io.finish()
            self._sink.copy(transcoder, block.num_records, block.bytes_.getvalue(), block.offset)
            self.io.total += block.num_records

    def dump(self) -> None:
        """End the current block."""
        with self._lock:
            self._check_open()
            self.io.end_block()

    def flush(self) -> None:
        """End the current block if it holds records, and flush the stream."""
        with self._lock:
            self._check_open()
            self.io.finish()
            if hasattr(self.fo, "flush"):
                self.fo.flush()

    def close(self) -> None:
        """Flush, and close the file if it was opened from a path."""
        with self._lock:
            try:
                if not self._closed and not self._sink.channel.failed:
                    self.flush()
            finally:
                self._release()

    def _release(self) -> None:
        self._closed = True
        if self._owned:
            self.fo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._closed or self._process != os.getpid():  # A forked copy owns no records.
            return
        count, fate = self.io.count, "are lost"
        if count and self._sink.is_undisturbed():
            with suppress(Exception):
                self.flush()
                fate = "were written only now"
        self._release()
        if count:
            text = f"a Writer was dropped without flush() or close(): {count:,} records {fate}"
            warnings.warn(text, RuntimeWarning, stacklevel=2)


def writer(
    fo: PathOrStream,
    schema: Schema | None,
    records: Iterable[Any],
    codec: str = "null",
    sync_interval: int = SYNC_INTERVAL,
    metadata: Mapping[str, str | bytes] | None = None,
    validator: object = None,
    sync_marker: bytes | None = None,
    codec_compression_level: int | None = None,
    *,
    strict: bool = False,
    strict_allow_default: bool = False,
    disable_tuple_notation: bool = False,
    limits: Limits | None = None,
) -> None:
    """Write records as a container file. The arguments not listed here are those of `Writer`.

    A path is replaced atomically: after an error, the file that was there is untouched. A stream
    then holds every record before the one that failed.

    Args:
        strict: Refuse a record with an extra key or an absent field.
        strict_allow_default: Refuse an extra key, or an absent field that has no default.
        disable_tuple_notation: In a union, take a tuple as an array, not as `(branch, value)`.
    """
    if isinstance(records, Mapping):
        raise UsageError('"records" argument should be an iterable, not dict')
    options = {
        "strict": strict,
        "strict_allow_default": strict_allow_default,
        "disable_tuple_notation": disable_tuple_notation,
    }
    with (
        replacing(fo) as stream,
        Writer(
            stream,
            schema,
            codec=codec,
            sync_interval=sync_interval,
            metadata=metadata,
            validator=validator,
            sync_marker=sync_marker,
            compression_level=codec_compression_level,
            options=options,
            limits=limits,
        ) as out,
    ):
        if validator:
            for record in records:
                out.write(record)
        else:
            out.io.extend(records)
