"""The block codecs. Each imports its library when first used, and none expands past its cap."""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import IO, Any, NamedTuple

from avrocore._compile.cache import compile_schema
from avrocore._container.frames import sized
from avrocore._engine.channel import write_all
from avrocore._engine.rows.streams import read_datum
from avrocore._extras import require
from avrocore.errors import AvroError, CorruptFileError, UsageError
from avrocore.limits import DEFAULT_LIMITS, Limits

_CUT_OFF = "the compressed data is cut off"
_XZ_DICTIONARIES = (1, 4, 8, 16, 16, 32, 32, 64, 128, 256)  # Of each preset, in units of 256 KiB.
_BLOCK_TYPE, _FIXED_CODE = 0b110, 0b010  # In deflate's first byte.
_TINY_BLOCK = 512
_USUAL_BLOCK = 80_000  # Most writers end a block with the record that passes 64 kB or less.
_per_thread = threading.local()  # Zstandard's contexts are costly to make, and cannot be shared.


class _TooLargeError(Exception):
    """A block expands past its cap."""


def _deflate(data: bytes, level: int | None, wbits: int = -15) -> bytes:
    from zlib_ng import zlib_ng

    return zlib_ng.compress(data, -1 if level is None else level, wbits=wbits)


def _inflate(stored: bytes, cap: int, wbits: int = -15) -> bytes:
    from zlib_ng import zlib_ng

    inflater = zlib_ng.decompressobj(wbits)
    data = inflater.decompress(stored, cap + 1)
    if len(data) > cap:
        raise _TooLargeError
    if not inflater.eof:  # Bytes after the end are let be: some writers leave a checksum there.
        raise ValueError(_CUT_OFF)
    return data


def _inflate_block(stored: bytes, cap: int) -> bytes:
    """libdeflate is faster, but must be given room in advance and does not say why it fails.

    It also takes the unused symbols of the fixed Huffman code, and of a code with only one symbol,
    as tiny blocks have. zlib knows those for damage.
    """
    libdeflate, state = _loaded("deflate"), vars(_per_thread)
    room = max(state.get("inflated", 0) * 5 // 4, 4 * len(stored), _USUAL_BLOCK)
    data = None
    if min(len(stored), cap) >= _TINY_BLOCK and stored[0] & _BLOCK_TYPE != _FIXED_CODE:
        with suppress(libdeflate.DeflateError):  # Too little room, or damage: zlib tells which.
            data = bytes(libdeflate.deflate_decompress(stored, min(room, cap, 2**31 - 1)))
    data = _inflate(stored, cap) if data is None else data
    state["inflated"] = len(data)
    return data


def _drain_streams(start: Callable[[], Any], stored: bytes, cap: int, capped: bool = True) -> bytes:
    """Expand streams that follow one another.

    The input goes in small steps, since each stream's end copies the rest of its step. A step also
    bounds a decompressor that is not `capped`: Zstandard expands one to 32 MiB at most.
    """
    pieces, stream = [], None
    for at in range(0, len(stored), 1024):
        step = stored[at : at + 1024]
        while step:
            stream = stream or start()
            pieces.append(stream.decompress(step, cap + 1) if capped else stream.decompress(step))
            if (cap := cap - len(pieces[-1])) < 0:
                raise _TooLargeError
            step, stream = (stream.unused_data, None) if stream.eof else (b"", stream)
    if stream is not None:
        raise ValueError(_CUT_OFF)
    return b"".join(pieces)


def _nearest_level(level: int | None, least: int, usual: int) -> int:
    """fastavro ignores the level of these codecs, so its users may pass any."""
    return usual if level is None or level < 0 else min(max(level, least), 9)


def _bzip2(data: bytes, level: int | None) -> bytes:
    import bz2

    return bz2.compress(data, _nearest_level(level, least=1, usual=9))


def _unbzip2(stored: bytes, cap: int) -> bytes:
    import bz2

    return _drain_streams(bz2.BZ2Decompressor, stored, cap)


def _xz(data: bytes, level: int | None) -> bytes:
    import lzma

    # A dictionary larger than the block gains nothing, and costs time to set up.
    preset = _nearest_level(level, least=0, usual=6)
    size = min(max(len(data), 4096), _XZ_DICTIONARIES[preset] << 18)
    return lzma.compress(
        data, filters=[{"id": lzma.FILTER_LZMA2, "preset": preset, "dict_size": size}]
    )


def _unxz(stored: bytes, cap: int) -> bytes:
    import lzma

    memory = min(max(cap, 128 << 20), 1 << 62)  # The strongest preset needs 65 MiB.
    return _drain_streams(lambda: lzma.LZMADecompressor(memlimit=memory), stored, cap)


def _check_claim(claimed: int, cap: int, most_possible: int) -> None:
    """These libraries allocate the size that a block states, so it is checked first."""
    if claimed > most_possible:
        raise ValueError(f"it claims to expand to {claimed:,} bytes")
    if claimed > cap:
        raise _TooLargeError


_loaded = cache(import_module)  # An import statement would add a tenth to a small block.


def checksum(data: bytes) -> bytes:
    return int(_loaded("zlib_ng.zlib_ng").crc32(data)).to_bytes(4, "big")


def _snappy(data: bytes, _level: int | None) -> bytes:
    return bytes(_loaded("snappy").compress(data) + checksum(data))


def _unsnappy(stored: bytes, cap: int) -> bytes:
    claimed = 0
    for place, byte in enumerate(stored[:5]):
        claimed |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    _check_claim(claimed, cap, 22 * len(stored))
    data: bytes = _loaded("snappy").uncompress(stored[:-4])
    if checksum(data) != stored[-4:]:
        raise ValueError("it fails its CRC")
    return data


def _lz4(data: bytes, _level: int | None) -> bytes:
    return bytes(require("lz4.block", "lz4").compress(data))


def _unlz4(stored: bytes, cap: int) -> bytes:
    _check_claim(int.from_bytes(stored[:4], "little"), cap, 256 * len(stored))
    return bytes(require("lz4.block", "lz4").decompress(stored))


def _zstandard(data: bytes, level: int | None) -> bytes:
    import zstandard

    compressors = vars(_per_thread).setdefault("compressors", {})
    if level not in compressors:
        compressors[level] = zstandard.ZstdCompressor(
            3 if level is None else level, write_checksum=True
        )
    return bytes(compressors[level].compress(data))


def _unzstandard(stored: bytes, cap: int) -> bytes:
    import zstandard

    if not hasattr(_per_thread, "decompressor"):
        _per_thread.decompressor = zstandard.ZstdDecompressor()
    try:
        if 0 < zstandard.frame_content_size(stored) <= min(cap, 64 * len(stored)):
            return bytes(_per_thread.decompressor.decompress(stored, allow_extra_data=False))
    except zstandard.ZstdError:
        pass  # Several frames, or damage: the general way tells which.
    return _drain_streams(_per_thread.decompressor.decompressobj, stored, cap, capped=False)


class Codec(NamedTuple):
    """`expand` takes the stored bytes and a cap on the result."""

    name: str
    compress: Callable[[bytes, int | None], bytes]
    expand: Callable[[bytes, int], bytes]

    def decompress(self, stored: bytes, limits: Limits, offset: int | None = None) -> bytes:
        """`offset` is that of the block, for errors."""
        error: AvroError
        if not stored:  # Some writers compress nothing for a block of no records.
            return stored
        try:
            return self.expand(stored, min(limits.block_allowance(len(stored)), 1 << 62))
        except _TooLargeError:
            what = f"a block that expands more than {limits.max_block_expansion} times"
            error, cause = limits.exceeded("max_block_size", what), None
        except (AvroError, MemoryError, ImportError):
            raise
        except Exception as failure:  # Every library has exceptions of its own.
            reason = str(failure) or type(failure).__name__
            error, cause = CorruptFileError(f"a {self.name} block is damaged: {reason}"), failure
        error.offset = offset
        raise error from cause

    def read_block(self, fo: IO[bytes]) -> io.BytesIO:
        stored = read_datum(compile_schema("bytes").reading(), fo)
        return io.BytesIO(self.decompress(stored, DEFAULT_LIMITS))

    def write_block(self, fo: IO[bytes], data: bytes, level: int | None = None) -> None:
        write_all(fo, sized(self.compress(data, level)))


# Deflate with zlib's header and checksum, which messages use and files do not.
ZLIB = Codec("zlib", partial(_deflate, wbits=15), partial(_inflate, wbits=15))
_BUILT_IN = {
    codec.name: codec
    for codec in (
        Codec("null", lambda data, _level: data, lambda stored, _cap: stored),
        Codec("deflate", _deflate, _inflate_block),
        Codec("snappy", _snappy, _unsnappy),
        Codec("zstandard", _zstandard, _unzstandard),
        Codec("bzip2", _bzip2, _unbzip2),
        Codec("xz", _xz, _unxz),
        Codec("lz4", _lz4, _unlz4),
    )
}
# fastavro's registries. An entry reads or writes a block's length and its stored bytes.
BLOCK_READERS: dict[str, Callable[..., Any]] = {n: c.read_block for n, c in _BUILT_IN.items()}
BLOCK_WRITERS: dict[str, Callable[..., Any]] = {n: c.write_block for n, c in _BUILT_IN.items()}


def _as_stored(stored: bytes, _limits: Limits, _offset: int) -> bytes:
    return stored


def decompressor(name: str) -> Callable[[bytes, Limits, int], bytes]:
    entry = BLOCK_READERS.get(name)
    if entry is None:
        raise UsageError(f"Unrecognized codec: {name!r}; known are {', '.join(BLOCK_READERS)}")
    if isinstance(codec := getattr(entry, "__self__", None), Codec):
        return _as_stored if codec.name == "null" else codec.decompress
    return lambda stored, _limits, _offset: (
        stored and bytes(entry(io.BytesIO(sized(stored))).read())
    )


def compressor(name: str) -> Callable[[bytes, int | None], bytes] | None:
    """None if blocks are stored as they are."""
    entry = BLOCK_WRITERS.get(name)
    if entry is None:
        raise UsageError(f"unrecognized codec: {name!r}; known are {', '.join(BLOCK_WRITERS)}")
    if isinstance(codec := getattr(entry, "__self__", None), Codec):
        # Import its library now: a signal handler that closes a writer cannot finish an import.
        codec.compress(b"", 1)
        return None if codec.name == "null" else codec.compress

    def compress(data: bytes, level: int | None) -> bytes:
        entry(out := io.BytesIO(), data, level)
        out.seek(0)
        return bytes(read_datum(compile_schema("bytes").reading(), out))

    return compress
