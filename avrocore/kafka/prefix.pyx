"""The usual start of a message. Compiled, since `struct` would add a tenth to a small one."""

from libc.stdint cimport uint8_t, uint32_t


def short_id(message, /):
    """The 4-byte id after a zero byte, or 0 if the message does not start so."""
    cdef bytes start = message if type(message) is bytes else bytes(message[:5])
    cdef const uint8_t* data = start
    if len(start) < 5 or data[0]:
        return 0
    return <uint32_t>data[1] << 24 | <uint32_t>data[2] << 16 | <uint32_t>data[3] << 8 | data[4]
