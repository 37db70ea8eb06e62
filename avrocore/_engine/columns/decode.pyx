"""The general path from bytes to Arrow columns: it reads any value, and finds the cause of a fault.

It holds no GIL and touches no Python object.
"""

from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t
from libc.string cimport memcpy

from avrocore._engine.columns.column cimport add_rows
from avrocore._engine.cursor cimport (
    Run,
    aim,
    read_boolean,
    read_bytes,
    read_bytes_or_fixed,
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
    COLUMNS_TOO_LARGE,
    UNFIT_VALUE,
    UNRESOLVED,
    Fault,
    check_decimal_size,
    descend,
    fail,
    spend_on_fields,
    spend_on_items,
)
from avrocore._engine.output cimport put_raw, reserve, used
from avrocore._engine.program cimport Code
from avrocore._engine.shims cimport bytes_at, bytes_size, load32, store64, unlikely
from avrocore._engine.rows.skip cimport skip
from avrocore._engine.values.iso_text cimport TextForm, parse_infinity, parse_iso
from avrocore._engine.values.text cimport is_utf8
from avrocore._engine.values.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, format_uuid, parse_any_uuid
from avrocore._engine.values.wide_decimals cimport WIDEST_DECIMAL, widen_decimal

from avrocore._model.logical.vendors import INFINITIES

cdef int64_t MINUS_INFINITY = INFINITIES[0], INFINITY = INFINITIES[1]


cdef inline int stop(Reading* reading, const Node* node) noexcept nogil:
    reading.culprit = node
    return STOPPED


cdef int refuse(Reading* reading, const Node* node, Fault fault, int64_t detail) noexcept nogil:
    fail(&reading.cursor.guard, fault, detail)
    return stop(reading, node)


cdef inline int spend_memory(Reading* reading, const Node* node, int64_t size) noexcept nogil:
    reading.memory_left -= size
    return refuse(reading, node, COLUMNS_TOO_LARGE, 0) if unlikely(reading.memory_left < 0) else 0


cdef int decode_rows(
    const Node* root, Column* table, int64_t count, int64_t full, Reading* reading
) except -1 nogil:
    """Add up to `count` rows; fewer once the input and the memory left add up to `full`."""
    cdef int64_t _row
    for _row in range(count):
        if reading.cursor.end - reading.cursor.pos + reading.memory_left <= full:
            break
        if spend_memory(reading, root, table.row_size):
            table.length += 1  # Only to number the row: the builder is spent.
            return STOPPED
        if decode(root, table, add_rows(table, 1), reading):
            return STOPPED
    return 0


cdef int decode_fields(
    const Node* node, Column* column, int64_t row, Reading* reading
) except -1 nogil:
    cdef int i
    if descend(&reading.cursor.guard) < 0 or (
        spend_on_fields(&reading.cursor.guard, node.empty_fields, node.empty_values) < 0
    ):
        return stop(reading, node)
    for i in range(node.count):
        if decode(node.children + i, column.children + node.children[i].column, row, reading):
            return STOPPED
    reading.cursor.guard.depth -= 1
    return 0


cdef int decode_elements(
    const Node* node, Column* column, int64_t row, Reading* reading
) except -1 nogil:
    """A map is a list of structs, each of a key and a value. Its second child reads the key."""
    cdef Cursor* cursor = &reading.cursor
    cdef Column* items = column.children
    cdef Run run = Run(0, -1)
    cdef int64_t item
    if unlikely(descend(&cursor.guard) < 0):
        return stop(reading, node)
    while True:
        if unlikely(read_run(cursor, &run, node.empty_values == 0) < 0):
            return stop(reading, node)
        if run.count == 0:
            break
        if unlikely(node.empty_values != 0) and (
            spend_on_items(&cursor.guard, run.count, node.empty_values) < 0
        ):
            return stop(reading, node)
        if unlikely(run.count > INT32_MAX - items.length):
            return refuse(reading, node, COLUMN_OVERFLOW, 0)
        if unlikely(spend_memory(reading, node, run.count * items.row_size)):
            return STOPPED
        item = add_rows(items, run.count)
        for item in range(item, item + run.count):
            if node.code == Code.ARRAY:
                if decode(node.children, items, item, reading):
                    return STOPPED
            elif decode(node.children + 1, items.children, item, reading) or (
                decode(node.children, items.children + 1, item, reading)
            ):
                return STOPPED
    (<int32_t*>column.values)[row] = <int32_t>items.length
    cursor.guard.depth -= 1
    return 0


cdef int decode(const Node* node, Column* column, int64_t row, Reading* reading) except -1 nogil:
    cdef Cursor* cursor = &reading.cursor
    cdef int64_t index = 0
    while node.code == Code.UNION or node.code == Code.NULLABLE:
        if unlikely(read_index(cursor, node.count, BAD_BRANCH, &index) < 0):
            return stop(reading, node)
        node = &node.children[index]
    if node.code == Code.NULL_:
        return 0
    if node.code == Code.SKIP:
        return stop(reading, node) if skip(node.children, cursor) < 0 else 0
    if node.code == Code.DEFAULT:
        return decode_default(node, column, row, reading)
    if column.nullable:
        column.valid[row] = 1
    if node.code == Code.RECORD:
        return decode_fields(node, column, row, reading)
    if node.code == Code.BRANCH:
        return decode(node.children, column.children + node.children.column, row, reading)
    if node.code == Code.ARRAY or node.code == Code.MAP:
        return decode_elements(node, column, row, reading)
    if node.code == Code.MISMATCH:
        return refuse(reading, node, UNRESOLVED, 0)
    if node.code == Code.STRING or node.code == Code.BYTES:
        return store_bytes(node, column, row, reading)
    if node.code == Code.SYMBOL_AS_TEXT or node.code == Code.UUID_AS_TEXT:
        return store_as_text(node, column, row, reading)
    return store_fixed_width(node, column.values, row, column.width, reading)


cdef int decode_default(
    const Node* node, Column* column, int64_t row, Reading* reading
) except -1 nogil:
    cdef Cursor outer = reading.cursor
    if spend_memory(reading, node, bytes_size(node.encoded)):
        return STOPPED
    aim(&reading.cursor, bytes_at(node.encoded), bytes_size(node.encoded))
    cdef int status = decode(node.children, column, row, reading)
    outer.guard = reading.cursor.guard
    reading.cursor = outer
    return status


cdef inline int store_bytes(
    const Node* node, Column* column, int64_t row, Reading* reading
) except -1 nogil:
    cdef const uint8_t* data = NULL
    cdef int64_t size = 0
    if unlikely(read_bytes(&reading.cursor, &data, &size) < 0):
        return stop(reading, node)
    # Text that starts inside a character could hide a fault from the check in bulk.
    if node.code == Code.STRING and size and (reading.checks_text or data[0] & 0xC0 == 0x80):
        if not is_utf8(data, size):
            return refuse(reading, node, BAD_TEXT, 0)
    return append_bytes(node, column, row, reading, data, size)


cdef int store_as_text(
    const Node* node, Column* column, int64_t row, Reading* reading
) except -1 nogil:
    cdef uint8_t[UUID_TEXT_SIZE] uuid
    cdef const uint8_t* data = NULL
    cdef const int64_t* starts
    cdef int64_t index = 0, size = UUID_TEXT_SIZE
    if node.code == Code.UUID_AS_TEXT:
        if take(&reading.cursor, UUID_SIZE, &data) < 0:
            return stop(reading, node)
        format_uuid(data, uuid)
        data = uuid
    else:
        if read_index(&reading.cursor, node.symbol_count, BAD_SYMBOL, &index) < 0:
            return stop(reading, node)
        starts = <const int64_t*>bytes_at(node.symbols) + index
        data, size = <const uint8_t*>bytes_at(node.encoded) + starts[0], starts[1] - starts[0]
    if spend_memory(reading, node, size):
        return STOPPED
    return append_bytes(node, column, row, reading, data, size)


cdef inline int append_bytes(
    const Node* node, Column* column, int64_t row, Reading* reading, const uint8_t* data,
    int64_t size,
) except -1 nogil:
    if unlikely(used(&column.data) + size > INT32_MAX):
        return refuse(reading, node, COLUMN_OVERFLOW, 0)
    reserve(&column.data, size + 64)  # The flat loop needs that much to spare.
    put_raw(&column.data, data, size)
    (<int32_t*>column.values)[row] = <int32_t>used(&column.data)
    return 0


cdef inline int store_fixed_width(
    const Node* node, uint8_t* values, int64_t row, Py_ssize_t width, Reading* reading
) noexcept nogil:
    cdef Cursor* cursor = &reading.cursor
    cdef uint8_t* to = values + row * width if width else NULL
    cdef const uint8_t* data = NULL
    cdef int64_t number = 0, other = 0
    cdef float single = 0
    cdef Code code = node.code
    if code == Code.DECIMAL:
        if read_bytes_or_fixed(cursor, node.fixed_size, &data, &number) == 0:
            return store_decimal(node, to, width, reading, data, number, node.added_scale)
    elif code == Code.VARIABLE_DECIMAL:
        if read_int(cursor, &other) == 0 and read_bytes(cursor, &data, &number) == 0:
            return store_decimal(node, to, width, reading, data, number, node.added_scale - other)
    elif code == Code.TEMPORAL_TEXT:
        if read_bytes(cursor, &data, &number) == 0:
            if not parse_iso(data, number, <TextForm>node.text_form, &other):
                if not (node.out_of_range and parse_infinity(data, number, &other)):
                    return refuse(reading, node, UNFIT_VALUE, 0)
                other >>= 64 - 8 * width
            return store_number(node, to, width, reading, other)
    elif code == Code.UUID_TEXT:
        if read_bytes(cursor, &data, &number) == 0:
            return 0 if parse_any_uuid(data, number, to) else refuse(reading, node, BAD_UUID, 0)
    elif code == Code.FIXED or code == Code.FLOAT or code == Code.DOUBLE:
        if take(cursor, width, &data) == 0:
            if width:
                memcpy(to, data, width)
            return 0
    elif code == Code.BOOLEAN:
        if read_boolean(cursor, &number) == 0:
            to[0] = <uint8_t>number
            return 0
    elif code == Code.ENUM:
        if read_index(cursor, node.symbol_count, BAD_SYMBOL, &number) == 0:
            (<int32_t*>to)[0] = (<const int32_t*>bytes_at(node.symbols))[number]
            return refuse(reading, node, UNRESOLVED, number) if (<int32_t*>to)[0] < 0 else 0
    elif code == Code.INTERVAL:
        if take(cursor, 12, &data) == 0:
            memcpy(to, data, 8)
            store64(to + 8, load32(data + 8) * 1_000_000ULL)
            return refuse(reading, node, UNFIT_VALUE, 0) if (data[3] | data[7]) & 0x80 else 0
    elif code == Code.FLOAT_AS_DOUBLE:
        if read_float(cursor, &single) == 0:
            (<double*>to)[0] = single
            return 0
    elif code == Code.INT or node.bits == 32:
        if read_int(cursor, &number) == 0:
            return store_number(node, to, width, reading, number)
    elif read_long(cursor, &number) == 0:
        return store_number(node, to, width, reading, number)
    return stop(reading, node)


cdef inline int store_number(
    const Node* node, uint8_t* to, Py_ssize_t width, Reading* reading, int64_t number
) noexcept nogil:
    if node.code == Code.SCALED:
        if node.divisor != 1:
            if number % node.divisor:
                return refuse(reading, node, UNFIT_VALUE, number)
            number //= node.divisor
        elif -(INT64_MAX // node.multiplier) <= number <= INT64_MAX // node.multiplier:
            number *= node.multiplier
        else:
            return refuse(reading, node, UNFIT_VALUE, number)
        if node.refuses_infinity and not MINUS_INFINITY < number < INFINITY:
            return refuse(reading, node, UNFIT_VALUE, number)
        if node.units_per_day and not 0 <= number < node.units_per_day:
            return refuse(reading, node, UNFIT_VALUE, number)
    if node.code == Code.INTEGER_AS_REAL:
        if node.rounds_to_float:
            (<float*>to)[0] = <float>number
        else:
            (<double*>to)[0] = <double>number
    elif width == 4:
        (<int32_t*>to)[0] = <int32_t>number
    else:
        (<int64_t*>to)[0] = number
    return 0


cdef inline int store_decimal(
    const Node* node, uint8_t* to, Py_ssize_t width, Reading* reading, const uint8_t* data,
    int64_t size, int64_t shift,
) noexcept nogil:
    cdef uint8_t[WIDEST_DECIMAL] wide
    if check_decimal_size(&reading.cursor.guard, size) < 0:
        return stop(reading, node)
    if not widen_decimal(data, size, shift, <const uint8_t*>bytes_at(node.bounds), wide):
        return refuse(reading, node, UNFIT_VALUE, 0)
    memcpy(to, wide, width)
    return 0
