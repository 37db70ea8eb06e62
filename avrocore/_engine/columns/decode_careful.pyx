"""Decodes one step with every check: the careful path, behind the flat loop of `decode_flat`.

It can read any value, and finds the cause of a fault. It holds no GIL and touches no Python object.
"""

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy

from avrocore._engine.columns.column cimport Column, add_rows
from avrocore._engine.columns.decode_steps cimport IS_NULLABLE, Kind, bind, end_items
from avrocore._engine.columns.program cimport Code
from avrocore._engine.cursor cimport (
    Run,
    position,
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
    TOO_DEEP,
    UNFIT_VALUE,
    UNRESOLVED,
    check_decimal_size,
    spend_on_fields,
    spend_on_items,
)
from avrocore._engine.output cimport put_raw, reserve, used
from avrocore._engine.rows.skip cimport skip
from avrocore._engine.shims cimport load32, store64, unlikely
from avrocore._engine.values.iso_text cimport TextForm, parse_infinity, parse_iso
from avrocore._engine.values.text cimport is_utf8, put_seeing_ascii
from avrocore._engine.values.uuids cimport UUID_SIZE, UUID_TEXT_SIZE, format_uuid, parse_any_uuid
from avrocore._engine.values.wide_decimals cimport WIDEST_DECIMAL, widen_decimal

from avrocore._model.logical.vendors import INFINITE_DAYS, INFINITIES

cdef int64_t MINUS_INFINITY = INFINITIES[0], INFINITY = INFINITIES[1]
cdef int64_t MINUS_INFINITE_DAY = INFINITE_DAYS[0], INFINITE_DAY = INFINITE_DAYS[1]


cdef inline int spend_memory(Reading* reading, const Operation* op, int64_t size) noexcept nogil:
    reading.memory_left -= size
    return refuse(reading, op, COLUMNS_TOO_LARGE, 0) if unlikely(reading.memory_left < 0) else 0


cdef DecodeStep* take_step(DecodeStep* step, Reading* reading) except? NULL nogil:
    """Run a step with bounds checks. Return the next step, or NULL at a fault."""
    cdef int64_t index = 0
    if step.kind == Kind.FIRST_ITEM:
        step.memo.run = Run(0, -1)
        return next_run(step, reading)
    if step.kind == Kind.TOO_DEEP:
        refuse(reading, step.operation, TOO_DEEP, 0)
        return NULL
    if step.kind == Kind.CHOOSE:
        if read_index(&reading.cursor, step.operand, BAD_BRANCH, &index) == 0:
            return step + 1 + index
        stop(reading, step.operation)
        return NULL
    if step.kind == Kind.OPTIONAL:
        if read_presence(step, reading.row, &index, reading):
            return NULL
        return step + (1 if index else step.jump)
    return NULL if read_simple(step, reading.row, True, reading) else step + step.jump


cdef DecodeStep* next_run(DecodeStep* first, Reading* reading) except? NULL nogil:
    """Start the next run (block) of an array or a map. Return the next step, or NULL at a fault.

    `first` is its FIRST_ITEM step, and `reading.row` must be the row that holds the array or map.
    """
    cdef Run* run = &first.memo.run
    cdef int64_t item = 0
    if open_run(first, run, reading):
        return NULL
    if run.count == 0:
        end_items(first, reading.row)
        return first + first.jump
    if first.column != NULL:
        item = add_rows(first.column.children, run.count)
        if item + run.count > first.operand:
            bind(first, first + first.jump)
    first.memo.outer_row, first.memo.outer_last = reading.row, reading.last
    reading.row, reading.last = item, item + run.count
    return first + 1


cdef int open_run(const DecodeStep* first, Run* run, Reading* reading) noexcept nogil:
    """Read the count of the next run of items, and charge those items to the limits."""
    cdef const Operation* op = first.operation
    cdef Cursor* cursor = &reading.cursor
    cdef const uint8_t* data = NULL
    while True:
        if read_run(cursor, run, op.empty_values == 0) < 0:
            return stop(reading, op)
        if op.empty_values and spend_on_items(&cursor.guard, run.count, op.empty_values) < 0:
            return stop(reading, op)
        if first.column != NULL:
            break
        if run.ends < 0:
            return 0
        if take(cursor, run.ends - position(cursor), &data) < 0:  # Skip the whole run by its size.
            return stop(reading, op)
    if run.count > INT32_MAX - first.column.children.length:
        return refuse(reading, op, COLUMN_OVERFLOW, 0)
    return spend_memory(reading, op, run.count * first.column.children.row_size)


cdef int note_items(
    const DecodeStep* first, int64_t row, const uint8_t*** starts, Reading* reading
) noexcept nogil:
    """Pass over an array of text in one lane, and append each item's position to `starts`.

    The item count goes to the column at `row`. This handles what `pass_short_texts` cannot.
    """
    cdef Cursor* cursor = &reading.cursor
    cdef const uint8_t* data = NULL
    cdef int64_t count = 0, size = 0, _item
    cdef Run run = Run(0, -1)
    while read_run(cursor, &run, True) == 0:
        if run.count == 0:
            (<int32_t*>first.values)[row] = <int32_t>count
            starts[0] += count
            return 0
        for _item in range(run.count):
            starts[0][count], count = cursor.pos, count + 1
            if read_bytes(cursor, &data, &size) < 0:
                return STOPPED
    return STOPPED


cdef inline int read_presence(
    const DecodeStep* step, int64_t row, int64_t* is_present, Reading* reading
) noexcept nogil:
    """Read the branch index of a nullable value, and mark the row as valid if it is not null."""
    if read_index(&reading.cursor, 2, BAD_BRANCH, is_present) < 0:
        return stop(reading, step.operation)
    is_present[0] ^= step.null_byte >> 1
    if step.column != NULL:
        step.valid[row] = <uint8_t>is_present[0]
    return 0


cdef int read_simple(
    const DecodeStep* step, int64_t row, bint stores, Reading* reading
) except -1 nogil:
    """Read the value of a step that `is_simple`. If `stores` is false, only check its encoding."""
    cdef int64_t is_present = 1
    cdef int i
    if step.kind == Kind.SKIP_BYTES:
        for i in range(step.jump):
            if pass_over(step + i, reading):
                return STOPPED
        return 0
    if step.kind == Kind.MARK_VALID:
        step.valid[row] = 1
        return 0
    if step.kind >= Kind.LONG and step.kind & IS_NULLABLE:
        if read_presence(step, row, &is_present, reading):
            return STOPPED
    if not is_present:
        return 0
    if step.column == NULL or not stores or step.operation.code == Code.RECORD:
        return pass_over(step, reading)
    return store(step.operation, step.column, row, reading)


cdef int pass_over(const DecodeStep* step, Reading* reading) noexcept nogil:
    """Skip a step's value. For a record, only charge its fields that take no bytes to the limit."""
    cdef const Operation* op = step.operation
    cdef Cursor* cursor = &reading.cursor
    cdef const uint8_t* data = NULL
    cdef int64_t number = 0
    cdef int status
    if op.passing != NULL:
        cursor.guard.depth = step.depth
        status = skip(op.passing, cursor)
    elif op.code == Code.RECORD:
        status = spend_on_fields(&cursor.guard, op.empty_fields, op.empty_values)
    elif op.code == Code.LONG:
        status = read_long(cursor, &number)
    elif op.code == Code.INT:
        status = read_int(cursor, &number)
    elif op.code == Code.BOOLEAN:
        status = read_boolean(cursor, &number)
    elif op.code == Code.ENUM:
        status = read_index(cursor, op.symbol_count, BAD_SYMBOL, &number)
    else:
        status = read_bytes_or_fixed(cursor, op.fixed_size, &data, &number)
    return stop(reading, op) if status < 0 else 0


cdef int store(const Operation* op, Column* column, int64_t row, Reading* reading) except -1 nogil:
    cdef const uint8_t* data = NULL
    cdef int64_t size = 0
    if op.code == Code.MISMATCH:
        return refuse(reading, op, UNRESOLVED, 0)
    if op.code == Code.SYMBOL_AS_TEXT or op.code == Code.UUID_AS_TEXT:
        return store_as_text(op, column, row, reading)
    if op.code != Code.STRING and op.code != Code.BYTES:
        return store_fixed_width(op, column.values, row, column.width, reading)
    if read_bytes(&reading.cursor, &data, &size) < 0:
        return stop(reading, op)
    if reading.finds_fault and op.code == Code.STRING and not is_utf8(data, size):
        return refuse(reading, op, BAD_TEXT, 0)
    return append_bytes(op, column, row, reading, data, size)


cdef int store_as_text(
    const Operation* op, Column* column, int64_t row, Reading* reading
) except -1 nogil:
    cdef uint8_t[UUID_TEXT_SIZE] uuid
    cdef const uint8_t* data = NULL
    cdef const int64_t* starts
    cdef int64_t index = 0, size = UUID_TEXT_SIZE
    if op.code == Code.UUID_AS_TEXT:
        if take(&reading.cursor, UUID_SIZE, &data) < 0:
            return stop(reading, op)
        format_uuid(data, uuid)
        data = uuid
    else:
        if read_index(&reading.cursor, op.symbol_count, BAD_SYMBOL, &index) < 0:
            return stop(reading, op)
        starts = <const int64_t*>op.symbols + index
        data, size = op.encoded + starts[0], starts[1] - starts[0]
    if spend_memory(reading, op, size):
        return STOPPED
    return append_bytes(op, column, row, reading, data, size)


cdef inline int append_bytes(
    const Operation* op, Column* column, int64_t row, Reading* reading, const uint8_t* data,
    int64_t size,
) except -1 nogil:
    if unlikely(used(&column.data) + size > INT32_MAX):
        return refuse(reading, op, COLUMN_OVERFLOW, 0)
    reserve(&column.data, size + 64)  # The flat loop needs that much to spare.
    if not column.is_text or column.checked_bytes != used(&column.data):
        put_raw(&column.data, data, size)
    elif put_seeing_ascii(&column.data, data, size):
        column.checked_bytes += size
    (<int32_t*>column.values)[row] = <int32_t>used(&column.data)
    return 0


cdef inline int store_fixed_width(
    const Operation* op, uint8_t* values, int64_t row, Py_ssize_t width, Reading* reading
) noexcept nogil:
    cdef Cursor* cursor = &reading.cursor
    cdef uint8_t* to = values + row * width if width else NULL
    cdef const uint8_t* data = NULL
    cdef int64_t number = 0, other = 0
    cdef float single = 0
    cdef Code code = op.code
    if code == Code.DECIMAL:
        if read_bytes_or_fixed(cursor, op.fixed_size, &data, &number) == 0:
            return store_decimal(op, to, width, reading, data, number, op.added_scale)
    elif code == Code.VARIABLE_DECIMAL:
        if read_int(cursor, &other) == 0 and read_bytes(cursor, &data, &number) == 0:
            return store_decimal(op, to, width, reading, data, number, op.added_scale - other)
    elif code == Code.TEMPORAL_TEXT:
        if read_bytes(cursor, &data, &number) == 0:
            if not parse_iso(data, number, <TextForm>op.text_form, &other):
                if not (op.takes_infinity and parse_infinity(data, number, &other)):
                    return refuse(reading, op, UNFIT_VALUE, 0)
                other >>= 64 - 8 * width
            store_number(op, to, width, other)
            return 0
    elif code == Code.UUID_TEXT:
        if read_bytes(cursor, &data, &number) == 0:
            return 0 if parse_any_uuid(data, number, to) else refuse(reading, op, BAD_UUID, 0)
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
        if read_index(cursor, op.symbol_count, BAD_SYMBOL, &number) == 0:
            (<int32_t*>to)[0] = (<const int32_t*>op.symbols)[number]
            return refuse(reading, op, UNRESOLVED, number) if (<int32_t*>to)[0] < 0 else 0
    elif code == Code.INTERVAL:
        if take(cursor, 12, &data) == 0:
            memcpy(to, data, 8)
            store64(to + 8, load32(data + 8) * 1_000_000ULL)
            return refuse(reading, op, UNFIT_VALUE, 0) if (data[3] | data[7]) & 0x80 else 0
    elif code == Code.FLOAT_AS_DOUBLE:
        if read_float(cursor, &single) == 0:
            (<double*>to)[0] = single
            return 0
    elif (read_int(cursor, &number) if op.bits == 32 else read_long(cursor, &number)) == 0:
        return 0 if store_number(op, to, width, number) else refuse(reading, op, UNFIT_VALUE, 0)
    return stop(reading, op)


cdef bint store_number(
    const Operation* op, uint8_t* to, Py_ssize_t width, int64_t number
) noexcept nogil:
    """Convert and store an integer, and return whether the column can hold it."""
    if op.code == Code.SCALED:
        if op.refuses_infinity and not (
            MINUS_INFINITE_DAY < number < INFINITE_DAY if width == 4
            else MINUS_INFINITY < number < INFINITY
        ):
            return False
        if op.divisor != 1:
            if number % op.divisor:
                return False
            number //= op.divisor
        elif -op.largest <= number <= op.largest:
            number *= op.multiplier
        else:
            return False
        if op.units_per_day and not 0 <= number < op.units_per_day:
            return False
    if op.code == Code.INTEGER_AS_REAL:
        if op.rounds_to_float:
            (<float*>to)[0] = <float>number
        else:
            (<double*>to)[0] = <double>number
    elif width == 4:
        (<int32_t*>to)[0] = <int32_t>number
    else:
        (<int64_t*>to)[0] = number
    return True


cdef inline int store_decimal(
    const Operation* op, uint8_t* to, Py_ssize_t width, Reading* reading, const uint8_t* data,
    int64_t size, int64_t shift,
) noexcept nogil:
    cdef uint8_t[WIDEST_DECIMAL] wide
    if check_decimal_size(&reading.cursor.guard, size) < 0:
        return stop(reading, op)
    if not widen_decimal(data, size, shift, op.bounds, wide):
        return refuse(reading, op, UNFIT_VALUE, 0)
    memcpy(to, wide, width)
    return 0
