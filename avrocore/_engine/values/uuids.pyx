"""UUIDs to and from their bytes and their text."""

from cpython.long cimport PyLong_AsUnsignedLongLongMask
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp

from avrocore._engine.shims cimport (
    FREE_THREADED,
    PyType_GenericAlloc,
    int_from_16_bytes,
    load32,
    set_slot,
    store32,
    store64,
)

from reprlib import repr as brief

from avrocore.errors import UNDERLYING_VALUES, DecodeError

cdef object UUID = None, UNKNOWN_SAFETY, INT_SLOT, SAFETY_SLOT
cdef uint8_t[256] NIBBLES = [
    int(chr(byte), 16) if byte in b"0123456789abcdefABCDEF" else 0xFF for byte in range(256)
]


cdef PyTypeObject* uuid_class() except NULL:
    """Imported on first use, since `uuid` is slow to import."""
    global UUID, UNKNOWN_SAFETY, INT_SLOT, SAFETY_SLOT
    if UUID is None:
        import uuid
        UNKNOWN_SAFETY = uuid.SafeUUID.unknown
        INT_SLOT, SAFETY_SLOT = uuid.UUID.int, uuid.UUID.is_safe
        UUID = uuid.UUID
    return <PyTypeObject*>UUID


if FREE_THREADED:
    uuid_class()  # Later, a thread could see one of its globals set before the others.


cdef bint is_uuid(value) except -1:
    return Py_TYPE(value) == uuid_class()


cdef bint parse_uuid(const uint8_t* text, Py_ssize_t size, uint8_t* raw) noexcept nogil:
    """Read the 8-4-4-4-12 form of RFC 4122."""
    cdef uint8_t high, low, seen = 0
    cdef int i, at
    if size != UUID_TEXT_SIZE or not text[8] == text[13] == text[18] == text[23] == c"-":
        return False
    for i in range(UUID_SIZE):
        at = 2 * i + (i >= 4) + (i >= 6) + (i >= 8) + (i >= 10)  # Past the hyphens.
        high, low = NIBBLES[text[at]], NIBBLES[text[at + 1]]
        seen |= high | low
        raw[i] = <uint8_t>(high << 4 | low)
    return seen < 16


cdef bint parse_any_uuid(const uint8_t* text, Py_ssize_t size, uint8_t* raw) noexcept nogil:
    """Also read what other writers store: no hyphens, braces, or a URN."""
    cdef Py_ssize_t at, digits = 0
    if parse_uuid(text, size, raw):
        return True
    for at in range(9 if size > 9 and memcmp(text, b"urn:uuid:", 9) == 0 else 0, size):
        if text[at] == c"-" or text[at] == c"{" or text[at] == c"}":
            continue
        if NIBBLES[text[at]] > 15 or digits == 2 * UUID_SIZE:
            return False
        raw[digits >> 1] = (raw[digits >> 1] << 4 if digits & 1 else 0) | NIBBLES[text[at]]
        digits += 1
    return digits == 2 * UUID_SIZE


cdef inline uint64_t hex_digits(const uint8_t* raw) noexcept nogil:
    """Those of four bytes, in the order of memory."""
    cdef uint64_t word = load32(raw)
    word = (word | word << 16) & 0x0000FFFF0000FFFFULL
    word = (word | word << 8) & 0x00FF00FF00FF00FFULL
    word = (word >> 4 | word << 8) & 0x0F0F0F0F0F0F0F0FULL  # A digit's value in each byte.
    cdef uint64_t letters = (word + 0x0606060606060606ULL) >> 4 & 0x0101010101010101ULL
    return word + 0x3030303030303030ULL + letters * (c"a" - c"0" - 10)


cdef void format_uuid(const uint8_t* raw, uint8_t* text) noexcept nogil:
    cdef uint64_t second = hex_digits(raw + 4), third = hex_digits(raw + 8)
    store64(text + 28, hex_digits(raw + 12))
    store64(text, hex_digits(raw))
    store32(text + 9, <uint32_t>second)
    store32(text + 14, second >> 32)
    store32(text + 19, <uint32_t>third)
    store32(text + 24, third >> 32)
    text[8] = text[13] = text[18] = text[23] = c"-"


cdef object uuid_value(const uint8_t* raw):
    # UUID.__init__ would cost ten times as much. It sets the same two slots in the same way.
    value = PyType_GenericAlloc(uuid_class(), 0)
    cdef PyObject* safety = <PyObject*>UNKNOWN_SAFETY
    set_slot(<PyObject*>INT_SLOT, value, int_from_16_bytes(raw))
    set_slot(<PyObject*>SAFETY_SLOT, value, <object>safety)
    return value


cdef object uuid_of_text(const uint8_t* text, Py_ssize_t size):
    cdef uint8_t[UUID_SIZE] raw
    if parse_any_uuid(text, size, raw):
        return uuid_value(raw)
    spelled = brief(text[:size].decode("utf-8", "replace"))
    raise DecodeError(f"{spelled} is no UUID").advising(UNDERLYING_VALUES)


cdef int uuid_bytes(value, uint8_t* raw) except -1:
    number = value.int
    cdef uint64_t low = PyLong_AsUnsignedLongLongMask(number)
    cdef uint64_t high = PyLong_AsUnsignedLongLongMask(number >> 64)
    cdef int i
    for i in range(8):
        raw[i] = <uint8_t>(high >> 56 - 8 * i)
        raw[8 + i] = <uint8_t>(low >> 56 - 8 * i)
    return 0
