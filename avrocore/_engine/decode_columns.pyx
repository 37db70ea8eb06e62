"""The loop that turns bytes into Arrow columns. It holds no GIL and touches no Python object.

Its nodes differ from those of the row loop in these fields:

    NULLABLE      a union of null and a value that the fast path may take; size: the index of null
    PROMOTE       size, scale: the bits read and stored; weight: 1 if a float is read
    TIME          any count; size: the bits read; scale: a factor, or a negated divisor;
                  weight: the end of its range, or 0 if it has none
    DECIMAL       scale: the change of scale; data: 10**precision in 32 bytes;
                  weight: the most bytes, up to 8, that always fit the precision
    ENUM          data: the reader's index for each symbol, or -1, as C integers
    NULL_, LABEL  scale: the bytes of filler that the value makes other columns hold
    LABEL         size: the child of the union's struct that takes the value
    all           type: the `Target`, which words the errors
"""

from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, uint64_t

from avrocore._engine.column cimport append, append_null, extend_nulls, pad
from avrocore._engine.cursor cimport (
    Run,
    aim,
    read_boolean,
    read_bytes,
    read_bytes_or_fixed,
    read_double,
    read_float,
    read_index,
    read_int,
    read_long,
    read_run,
    take,
)
from avrocore._engine.guard cimport (
    BAD_BRANCH,
    BAD_SYMBOL,
    BAD_TEXT,
    BAD_UUID,
    COLUMN_OVERFLOW,
    TOO_MUCH_FILLER,
    UNFIT_VALUE,
    UNRESOLVED,
    Fault,
    check_decimal_size,
    descend,
    fail,
    spend_on_fields,
    spend_on_items,
)
from avrocore._engine.output cimport put_raw, used
from avrocore._engine.program cimport Code
from avrocore._engine.quick_columns cimport append_quickly
from avrocore._engine.shims cimport bytes_at, bytes_size, likely, load32, store64, unlikely
from avrocore._engine.skip cimport skip
from avrocore._engine.text cimport is_ascii, valid_utf8_prefix
from avrocore._engine.uuids cimport UUID_SIZE, parse_any_uuid
from avrocore._engine.wide_decimals cimport WIDEST_DECIMAL, widen_decimal


cdef inline int stop(Reading* reading, const Node* node) noexcept nogil:
    reading.culprit = node
    return STOPPED


cdef int refuse(Reading* reading, const Node* node, Fault fault, int64_t detail) noexcept nogil:
    fail(&reading.cursor.guard, fault, detail)
    return stop(reading, node)


cdef inline int spend_on_filler(Reading* reading, const Node* node, int64_t size) noexcept nogil:
    reading.filler_left -= size
    return refuse(reading, node, TOO_MUCH_FILLER, 0) if unlikely(reading.filler_left < 0) else 0


cdef inline int append_bytes(
    const Node* node, Column* column, Reading* reading, bint is_text
) except -1 nogil:
    cdef const uint8_t* data = NULL
    cdef int64_t size = 0
    if unlikely(read_bytes(&reading.cursor, &data, &size) < 0):
        return stop(reading, node)
    if is_text and unlikely(not is_ascii(data, size)) and valid_utf8_prefix(data, size) < size:
        return refuse(reading, node, BAD_TEXT, 0)
    cdef int64_t end = used(&column.data) + size
    cdef int32_t offset = <int32_t>end
    if unlikely(end > INT32_MAX):
        return refuse(reading, node, COLUMN_OVERFLOW, 0)
    put_raw(&column.data, data, size)
    return append(column, &offset, 4)


cdef int decode(const Node* node, Column* column, Reading* reading) except -1 nogil:
    cdef Cursor* cursor = &reading.cursor
    cdef int64_t number = 0
    cdef int32_t small = 0
    cdef double real = 0
    cdef float single = 0
    if node.code == Code.UNION or node.code == Code.NULLABLE:
        if unlikely(read_index(cursor, node.count, BAD_BRANCH, &number) < 0):
            return stop(reading, node)
        node = &node.children[number]
    if node.code == Code.STRING:
        return append_bytes(node, column, reading, True)
    elif node.code == Code.LONG:
        if likely(read_long(cursor, &number) == 0):
            return append(column, &number, 8)
    elif node.code == Code.INT:
        if likely(read_int(cursor, &number) == 0):
            small = <int32_t>number
            return append(column, &small, 4)
    elif node.code == Code.DOUBLE:
        if likely(read_double(cursor, &real) == 0):
            return append(column, &real, 8)
    elif node.code == Code.FLOAT:
        if likely(read_float(cursor, &single) == 0):
            return append(column, &single, 4)
    elif node.code == Code.NULL_:
        return spend_on_filler(reading, node, node.scale) or append_null(column)
    elif node.code == Code.RECORD:
        return decode_record(node, column, reading)
    elif node.code == Code.ARRAY or node.code == Code.MAP:
        return decode_elements(node, column, reading)
    else:
        return decode_uncommon(node, column, reading)
    return stop(reading, node)


cdef inline const uint8_t* decode_at(
    const Node* node, Column* column, Reading* reading, const uint8_t* pos
) except? NULL nogil:
    """The position after the value at `pos`, or NULL at a fault. The cursor's own is left behind."""
    cdef const uint8_t* after = append_quickly(
        node, column, pos, reading.cursor.end, reading.safe_end
    )
    if likely(after != NULL):
        return after
    reading.cursor.pos = pos
    if node.code == Code.ARRAY or node.code == Code.MAP:
        return NULL if decode_elements(node, column, reading) else reading.cursor.pos
    if node.code == Code.NULLABLE and column.length >> 3 >= used(&column.nulls):
        extend_nulls(column, column.length)  # The fast path needs room there.
    return NULL if decode(node, column, reading) else reading.cursor.pos


cdef int decode_record(const Node* node, Column* column, Reading* reading) except -1 nogil:
    cdef const Node* field = node.children
    cdef const Node* end = field + node.count
    if unlikely(descend(&reading.cursor.guard) < 0) or (
        unlikely(node.weight != 0)
        and spend_on_fields(&reading.cursor.guard, node.size, node.weight) < 0
    ):
        return stop(reading, node)
    cdef const uint8_t* pos = reading.cursor.pos
    cdef Column* columns = column.children
    while field < end:
        pos = decode_at(field, columns + field.column, reading, pos)
        if unlikely(pos == NULL):
            return STOPPED
        field += 1
    reading.cursor.pos = pos
    column.length += 1
    reading.cursor.guard.depth -= 1
    return 0


cdef int decode_elements(const Node* node, Column* column, Reading* reading) except -1 nogil:
    """A map is a list of structs, each of a key and a value. Its second child reads the key."""
    cdef Cursor* cursor = &reading.cursor
    cdef Column* items = column.children
    cdef Column* target = items.children + 1 if node.code == Code.MAP else items
    cdef Run run = Run(0, -1)
    cdef const uint8_t* pos
    cdef int64_t _item
    if unlikely(descend(&cursor.guard) < 0):
        return stop(reading, node)
    while True:
        if unlikely(read_run(cursor, &run, node.weight == 0) < 0):
            return stop(reading, node)
        if run.count == 0:
            break
        if unlikely(node.weight != 0) and spend_on_items(&cursor.guard, run.count, node.weight) < 0:
            return stop(reading, node)
        pos = cursor.pos
        for _item in range(run.count):
            if node.code == Code.MAP:
                items.length += 1
                pos = decode_at(node.children + 1, items.children, reading, pos)
                if unlikely(pos == NULL):
                    return STOPPED
            pos = decode_at(node.children, target, reading, pos)
            if unlikely(pos == NULL):
                return STOPPED
        cursor.pos = pos
    if unlikely(items.length > INT32_MAX):
        return refuse(reading, node, COLUMN_OVERFLOW, 0)
    cdef int32_t offset = <int32_t>items.length
    cursor.guard.depth -= 1
    return append(column, &offset, 4)


cdef int decode_uncommon(const Node* node, Column* column, Reading* reading) except -1 nogil:
    cdef Cursor* cursor = &reading.cursor
    cdef const uint8_t* data = NULL
    cdef uint8_t[WIDEST_DECIMAL] wide
    cdef int64_t number = 0
    cdef int32_t small = 0
    cdef double real = 0
    cdef float single = 0
    cdef Column* branch
    cdef Code code = node.code
    if code == Code.ENUM:
        if read_index(cursor, node.size, BAD_SYMBOL, &number) == 0:
            small = (<const int32_t*>bytes_at(node.data))[number]
            return refuse(reading, node, UNRESOLVED, number) if small < 0 else append(column, &small, 4)
    elif code == Code.LABEL:
        branch = column.children + node.size
        if spend_on_filler(reading, node, node.scale):
            return STOPPED
        if branch.length < column.length:
            pad(branch, column.length - branch.length)
        column.length += 1
        return decode(node.children, branch, reading)
    elif code == Code.BOOLEAN:
        if read_boolean(cursor, &number) == 0:
            wide[0] = <uint8_t>number
            return append(column, wide, 1)
    elif code == Code.DECIMAL:
        if read_bytes_or_fixed(cursor, node.size, &data, &number) == 0:
            return append_decimal(node, column, reading, data, number)
    elif code == Code.UUID_TEXT:
        if read_bytes(cursor, &data, &number) == 0:
            if not parse_any_uuid(data, number, wide):
                return refuse(reading, node, BAD_UUID, 0)
            return append(column, wide, UUID_SIZE)
    elif code == Code.SKIP:
        if skip(node.children, cursor) == 0:
            return 0
    elif code == Code.BYTES:
        return append_bytes(node, column, reading, False)
    elif code == Code.FIXED:
        if take(cursor, node.size, &data) == 0:
            column.length += 1
            return put_raw(&column.values, data, node.size)
    elif code == Code.PROMOTE and node.weight:
        if read_float(cursor, &single) == 0:
            real = single
            return append(column, &real, 8)
    elif code == Code.TIME or code == Code.PROMOTE:
        if (read_int(cursor, &number) if node.size == 32 else read_long(cursor, &number)) == 0:
            return append_number(node, column, reading, number)
    elif code == Code.DURATION:
        if take(cursor, 12, &data) == 0:
            if (load32(data) | load32(data + 4)) > INT32_MAX:
                return refuse(reading, node, UNFIT_VALUE, 0)
            put_raw(&column.values, data, 8)
            number = load32(data + 8) * 1_000_000LL
            return append(column, &number, 8)
    elif code == Code.DEFAULT:
        return decode_default(node, column, reading)
    elif code == Code.UNION or code == Code.NULLABLE:
        return decode(node, column, reading)
    else:
        return refuse(reading, node, UNRESOLVED, 0)
    return stop(reading, node)


cdef inline int append_number(
    const Node* node, Column* column, Reading* reading, int64_t number
) except -1 nogil:
    cdef float single = <float>number
    cdef double real = <double>number
    if node.code == Code.PROMOTE:
        return append(column, &single, 4) if node.scale == 32 else append(column, &real, 8)
    if node.code == Code.TIME:
        if node.scale < 0:
            if number % node.scale:
                return refuse(reading, node, UNFIT_VALUE, number)
            number //= -node.scale
        elif -(INT64_MAX // node.scale) <= number <= INT64_MAX // node.scale:
            number *= node.scale
        else:
            return refuse(reading, node, UNFIT_VALUE, number)
        if node.weight and not 0 <= number < node.weight:
            return refuse(reading, node, UNFIT_VALUE, number)
    cdef int32_t small = <int32_t>number
    return append(column, &small, 4) if column.width == 4 else append(column, &number, 8)


cdef inline int append_decimal(
    const Node* node, Column* column, Reading* reading, const uint8_t* data, int64_t size
) except -1 nogil:
    cdef uint8_t[WIDEST_DECIMAL] wide
    cdef uint64_t bits
    cdef int64_t i
    if check_decimal_size(&reading.cursor.guard, size) < 0:
        return stop(reading, node)
    if 0 < size <= node.weight and node.scale == 0 and column.width == 16:
        bits = <uint64_t>-1 if data[0] & 0x80 else 0  # So few bytes always fit the precision.
        store64(&wide[8], bits)
        for i in range(size):
            bits = bits << 8 | data[i]
        store64(wide, bits)
        return append(column, wide, 16)
    if not widen_decimal(data, size, node.scale, <const uint8_t*>bytes_at(node.data), wide):
        return refuse(reading, node, UNFIT_VALUE, 0)
    return append(column, wide, column.width)


cdef int decode_default(const Node* node, Column* column, Reading* reading) except -1 nogil:
    cdef Cursor outer = reading.cursor
    cdef const uint8_t* safe_end = reading.safe_end
    if spend_on_filler(reading, node, 8 + bytes_size(node.data)):
        return STOPPED
    aim(&reading.cursor, bytes_at(node.data), bytes_size(node.data))
    reading.safe_end = reading.cursor.start
    cdef int status = decode(node.children, column, reading)
    reading.safe_end = safe_end
    outer.guard = reading.cursor.guard
    reading.cursor = outer
    return status


cdef int decode_row(const Node* root, Column* table, Reading* reading) except -1 nogil:
    if root.code == Code.RECORD:
        return decode_record(root, table, reading)
    return decode(root, table, reading)
