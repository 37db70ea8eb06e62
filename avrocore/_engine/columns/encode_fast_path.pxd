"""The fast path of the loop that writes columns: the common values, without most branches."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from avrocore._engine.output cimport spread_varint, varint_tails, zigzag
from avrocore._engine.program cimport Code
from avrocore._engine.shims cimport load32, load64, store64, unlikely

cdef enum:
    FAST_PATH_BYTES = 48  # The bytes of output that the fast path may touch.


# All that the fast path needs of a node and its array, in one cache line. The buffers start at the
# array's offset, except for the bits of `validity`.
cdef struct View:
    Code code
    uint8_t tag_size  # 1 for a nullable value, whose branch index comes first.
    uint8_t null_tag
    const uint8_t* validity  # NULL if no value is null.
    int64_t offset
    const uint8_t* values
    const uint8_t* data
    int64_t data_size
    uint64_t symbols


cdef inline uint8_t* put_common(const View* view, int64_t row, uint8_t* to) noexcept nogil:
    """The position after the value, or NULL to decline."""
    cdef uint64_t present = <uint64_t>-1, bits  # All ones, or for a null all zeros.
    cdef uint32_t start, size
    cdef int tails
    if view.validity != NULL:
        present = -<uint64_t>(view.validity[view.offset + row >> 3] >> (view.offset + row & 7) & 1)
        if unlikely(present | view.tag_size == 0):
            return NULL
    to[0] = view.null_tag ^ <uint8_t>(present & 2)
    to += view.tag_size
    if view.code == Code.STRING:
        start = load32(view.values + 4 * row)
        size = load32(view.values + 4 * row + 4) - start & <uint32_t>present
        if unlikely(size > 32 or start + 32LL > view.data_size):
            return NULL
        to[0] = <uint8_t>(2 * size)
        memcpy(to + 1, view.data + start, 32)
        return to + (present & 1) + size
    elif view.code == Code.DOUBLE:
        memcpy(to, view.values + 8 * row, 8)
        return to + (present & 8)
    elif view.code == Code.FLOAT:
        memcpy(to, view.values + 4 * row, 4)
        return to + (present & 4)
    elif view.code == Code.LONG:
        bits = zigzag(<int64_t>load64(view.values + 8 * row)) & present
        if unlikely(bits >> 56):
            return NULL
    elif view.code == Code.INT or view.code == Code.ENUM:
        bits = zigzag(<int32_t>load32(view.values + 4 * row)) & present
        if unlikely(view.code == Code.ENUM and (bits & 1 or bits >> 1 >= view.symbols)):
            return NULL
    else:
        return NULL
    tails = varint_tails(bits)
    store64(to, spread_varint(bits, tails))
    return to + (present & tails + 1)
