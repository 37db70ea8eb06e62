"""The layout of a container file: its header, and the frame around each block."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t

from avrocore._engine.cursor cimport (
    Cursor,
    Run,
    Source,
    aim,
    position,
    raise_fault,
    read_bytes,
    read_long,
    read_run,
    read_up_to,
)
from avrocore._engine.guard cimport CUT_SHORT, STREAM_FAILED, fault_error

from avrocore._engine.rows.streams import varint
from avrocore.errors import RECOVER, CorruptFileError, TruncatedFileError

MAGIC = b"Obj\x01"
SYNC_SIZE = 16
cdef str NO_HEADER = "cannot read header - is it an avro file?"


cdef int raise_damage(Cursor* cursor, str what) except -1:
    if cursor.guard.fault == STREAM_FAILED:
        raise_fault(cursor)
    if cursor.guard.fault == CUT_SHORT:
        raise TruncatedFileError(f"{what} is cut off")
    raise CorruptFileError(f"{what} is damaged: {fault_error(&cursor.guard, None)}")


def read_header(stream, bint after_magic):
    """The metadata, the sync marker and the header's size. Reads nothing beyond the header."""
    cdef Cursor cursor
    cdef Run run = Run(0, -1)
    cdef const uint8_t* data = NULL
    cdef int64_t size = 0
    cdef dict metadata = {}
    magic = MAGIC if after_magic else read_up_to(stream, 4)
    if magic != MAGIC:
        found = f"It starts with {magic!r}, not {MAGIC!r}" if magic else "It is empty"
        raise CorruptFileError(f"{NO_HEADER} {found}")
    cdef Source source = Source.__new__(Source)
    source.attach(&cursor, stream)
    while run.count or read_run(&cursor, &run, True) == 0:
        if run.count == 0:
            sync = read_up_to(stream, SYNC_SIZE)
            if len(sync) < SYNC_SIZE:
                raise TruncatedFileError(f"{NO_HEADER} The header is cut off")
            return metadata, sync, len(magic) + position(&cursor) + len(sync)
        if read_bytes(&cursor, &data, &size) < 0:
            break
        key = PyUnicode_DecodeUTF8(<const char*>data, size, "surrogateescape")
        if read_bytes(&cursor, &data, &size) < 0:
            break
        metadata[key] = PyBytes_FromStringAndSize(<const char*>data, size)
        run.count -= 1
    raise_damage(&cursor, f"{NO_HEADER} The header")


@cython.final
cdef class Frames:
    """Yields each block's record count and stored bytes, once its sync marker has been seen.

    `offset` is where the next block starts.
    """

    cdef object stream
    cdef bytes sync
    cdef public int64_t offset

    def __cinit__(self, stream, bytes sync not None, int64_t offset):
        self.stream = stream
        self.sync = sync
        self.offset = offset

    def __iter__(self):
        return self

    def __next__(self):
        cdef Cursor cursor
        cdef int64_t count = 0, size = 0
        cdef Source source = Source.__new__(Source)
        source.attach(&cursor, self.stream)
        if read_long(&cursor, &count) < 0 or read_long(&cursor, &size) < 0:
            if cursor.guard.fault == CUT_SHORT and position(&cursor) == 0:
                raise StopIteration
            raise_damage(&cursor, self.describe())
        if (count, size) == (-40, 49) and read_up_to(self.stream, 2) == MAGIC[2:]:  # Of "Ob".
            raise CorruptFileError(
                f"another file starts at byte {self.offset:,}: Avro files were joined end to end"
            ).advising(RECOVER)
        if count < 0 or size < 0:
            raise CorruptFileError(f"{self.describe()} claims {count:,} records in {size:,} bytes")
        stored = read_up_to(self.stream, size)
        sync = read_up_to(self.stream, len(self.sync))
        if len(stored) < size or len(sync) < len(self.sync):
            raise TruncatedFileError(f"{self.describe()} is cut off")
        if sync != self.sync:
            raise CorruptFileError(f"{self.describe()} lacks the expected sync marker")
        self.offset += position(&cursor) + size + len(sync)
        return count, stored

    cdef str describe(self):
        return f"the block at byte {self.offset:,}"


def sized(data):
    return varint(len(data)) + data


def header(dict metadata, bytes sync):
    """The header for metadata whose keys and values are bytes."""
    entries = [sized(key) + sized(value) for key, value in metadata.items()]
    return b"".join([MAGIC, varint(len(entries)), *entries, varint(0), sync])


def frame_starts(bytes data not None, Py_ssize_t smallest):
    """Every place in the data from which a frame of `smallest` bytes or more would just fill it."""
    cdef Cursor cursor
    cdef int64_t count = 0, size = 0
    cdef Py_ssize_t start
    cdef list starts = []
    for start in range(len(data) - smallest):
        aim(&cursor, <const char*>data + start, len(data) - start)
        if read_long(&cursor, &count) == 0 and read_long(&cursor, &size) == 0:
            if count > 0 and size == cursor.end - cursor.pos:
                starts.append(start)
    return starts


def frame_size(bytes data not None):
    """The size, up to its sync marker, that the frame at the start claims; None if it has none."""
    cdef Cursor cursor
    cdef int64_t count = 0, size = 0
    aim(&cursor, <const char*>data, len(data))
    if read_long(&cursor, &count) < 0 or read_long(&cursor, &size) < 0 or not 0 <= size < 2**62:
        return None
    return position(&cursor) + size
